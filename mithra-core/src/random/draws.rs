//! The random stream for a plain Rust map.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::site::{Distribution, Scalar, Sharing, Site};

/// The random draws of one path, for a plain Rust map.
///
/// The n-th call of [`normal`](Self::normal) gives what a kernel's first `normal()` inside
/// [`repeat`](crate::Tracer::repeat) gives at step n, and likewise for uniforms. A path's draws
/// depend on the seed and its index alone, so it may take as many as it needs.
///
/// ```
/// use mithra::prelude::*;
///
/// // Rejection sampling: the mean distance from the centre of a disc is 2/3.
/// let distance = Job::over(0..100_000)
///     .map(|path| {
///         let mut draws = Draws::new(42, path);
///         loop {
///             let (x, y) = (draws.uniform(), draws.uniform());
///             if x * x + y * y < 1.0 {
///                 break (x * x + y * y).sqrt();
///             }
///         }
///     })
///     .aggregate(Mean)
///     .run(&mithra::auto())?;
/// assert!((distance.unwrap() - 2.0 / 3.0).abs() < 0.005);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Draws<F = f64> {
    seed: u64,
    path: u64,
    site: u16,
    /// For each distribution: the draws made so far, and the current block.
    streams: [(u64, [F; 4]); 3],
    steering: Option<Arc<dyn Steering>>,
}

/// What a method of sampling puts in the place of a closure's draws.
pub trait Steering: std::fmt::Debug + Send + Sync + RefUnwindSafe {
    /// What stands for a normal or a uniform. Those of site 0 have a `dimension`, which counts them.
    fn replace(&self, value: f64, is_normal: bool, dimension: Option<u64>) -> f64;
}

/// [`Draws::new`], under a method of sampling.
pub fn steered(seed: u64, path: u64, steering: Arc<dyn Steering>) -> Draws {
    Draws { steering: Some(steering), ..Draws::new(seed, path) }
}

impl Draws<f64> {
    /// The draws of `path` under `seed`.
    #[inline]
    pub fn new(seed: u64, path: u64) -> Self {
        Self { seed, path, site: 0, streams: Default::default(), steering: None }
    }
}

impl Draws<f32> {
    /// The draws of `path` under `seed`, as a kernel in `f32` gets them.
    #[inline]
    pub fn new_f32(seed: u64, path: u64) -> Self {
        Self { seed, path, site: 0, streams: Default::default(), steering: None }
    }
}

impl<F: Scalar> Draws<F> {
    /// An independent stream of the same path, from its start.
    ///
    /// Site 1 gives the draws of a kernel's second `normal()` and second `uniform()` inside
    /// `repeat`, and so on.
    #[inline]
    #[must_use]
    pub fn site(&self, site: u16) -> Self {
        Self { site, streams: Default::default(), steering: self.steering.clone(), ..*self }
    }

    /// The next standard normal. Its magnitude is below 7.6.
    #[inline]
    pub fn normal(&mut self) -> F {
        self.steer(Distribution::Normal)
    }

    /// The next uniform, strictly between 0 and 1.
    #[inline]
    pub fn uniform(&mut self) -> F {
        self.steer(Distribution::Uniform)
    }

    #[inline]
    pub(super) fn word(&mut self) -> u32 {
        self.next(Distribution::Word).to_word() as u32
    }

    #[inline]
    pub(super) fn bits(&mut self) -> u64 {
        u64::from(self.word()) << 32 | u64::from(self.word())
    }

    #[inline(always)]
    fn steer(&mut self, distribution: Distribution) -> F {
        let draw = self.next(distribution);
        let Some(steering) = &self.steering else { return draw };
        let dimension = (self.site == 0).then(|| self.streams[0].0 + self.streams[1].0 - 1);
        draw.constant(steering.replace(
            draw.into(),
            distribution == Distribution::Normal,
            dimension,
        ))
    }

    #[inline(always)]
    fn next(&mut self, distribution: Distribution) -> F {
        let (made, block) = &mut self.streams[distribution as usize];
        if made.is_multiple_of(4) {
            let site = Site { distribution, sharing: Sharing::Steps, number: self.site.into() };
            *block = site.block(self.seed, (self.path, *made / 4));
        }
        let draw = block[*made as usize % 4];
        *made += 1;
        draw
    }
}
