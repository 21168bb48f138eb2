//! The random stream for a plain Rust map.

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
    streams: [(u64, [F; 4]); 2],
}

impl Draws<f64> {
    /// The draws of `path` under `seed`.
    #[inline]
    pub fn new(seed: u64, path: u64) -> Self {
        Self { seed, path, site: 0, streams: Default::default() }
    }
}

impl Draws<f32> {
    /// The draws of `path` under `seed`, as a kernel in `f32` gets them.
    #[inline]
    pub fn new_f32(seed: u64, path: u64) -> Self {
        Self { seed, path, site: 0, streams: Default::default() }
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
        Self { site, streams: Default::default(), ..*self }
    }

    /// The next standard normal. Its magnitude is below 7.6.
    #[inline]
    pub fn normal(&mut self) -> F {
        self.next(Distribution::Normal)
    }

    /// The next uniform, strictly between 0 and 1.
    #[inline]
    pub fn uniform(&mut self) -> F {
        self.next(Distribution::Uniform)
    }

    #[inline(always)]
    fn next(&mut self, distribution: Distribution) -> F {
        let (made, block) = &mut self.streams[distribution as usize];
        if made.is_multiple_of(4) {
            // The step word wraps after 2^34 draws; the laps go above the site's number, so a
            // path repeats itself only after 2^42.
            let lap = u32::from((*made >> 34) as u8);
            let number = lap << 16 | u32::from(self.site);
            let site = Site { distribution, sharing: Sharing::Steps, number };
            *block = site.block(self.seed, (self.path, (*made / 4) as u32));
        }
        let draw = block[*made as usize % 4];
        *made += 1;
        draw
    }
}
