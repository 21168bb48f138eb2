//! The Brownian bridge.

use std::collections::VecDeque;

use crate::kernel::Array;
use crate::{Error, Tracer, Var};

/// The steps of a Brownian motion, drawn coarsest first: its end, its middle, its quarters and so on.
///
/// The steps are independent standard normals, as if drawn in order. But the first few draws now
/// decide most of the path, and those are where a quasi-random sequence is best.
///
/// ```
/// use mithra::monte_carlo::{Bridge, MonteCarlo, Sequence};
/// use mithra::prelude::*;
///
/// let end_squared = Kernel::trace(|k| {
///     let bridge = Bridge::draw(k, 64, 1);
///     k.repeat(64, Var::from(0.0), |walk, step| walk + bridge.normals(step)[0]).powi(2)
/// })?;
/// let estimate = MonteCarlo::new(&end_squared).with_sequence(Sequence::Sobol).run(1 << 16, &mithra::auto())?;
/// assert!((estimate.value.mean - 64.0).abs() < 0.05);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bridge {
    /// For each motion, its position after each number of steps.
    motions: Vec<Array>,
}

impl Bridge {
    /// The most steps, over all motions.
    pub const MAX_STEPS: u64 = 16_000;

    /// Draws independent `motions` of `steps` equal steps, taking turns. Tracing fails unless
    /// there are 1 to 256 motions, with 1 to [`MAX_STEPS`](Self::MAX_STEPS) steps in all.
    pub fn draw(k: &Tracer, steps: u32, motions: usize) -> Self {
        let all = u64::from(steps).saturating_mul(motions as u64);
        if !(1..=Self::MAX_STEPS).contains(&all) || motions > 256 {
            let rule =
                format!("it must be from 1 to {}, over at most 256 motions", Self::MAX_STEPS);
            k.fail(Error::invalid("the bridge's number of steps", all, rule));
            return Self::draw(k, 1, motions.clamp(1, 256));
        }
        let plan = plan(steps);
        let [left, middle, right, left_weight, right_weight, spread] =
            std::array::from_fn(|field| {
                k.table(
                    &format!("bridge.{steps}.{field}"),
                    &Vec::from_iter(plan.iter().map(|point| point[field])),
                )
            });
        let motions = Vec::from_iter((0..motions).map(|_| k.array(steps as usize + 1)));
        k.repeat(steps, (), |(), i| {
            for motion in &motions {
                let between = left_weight.get(i) * motion.get(left.get(i))
                    + right_weight.get(i) * motion.get(right.get(i));
                motion.set(middle.get(i), between + spread.get(i) * k.normal());
            }
        });
        Self { motions }
    }

    /// Each motion's step number `step`, from 0.
    #[track_caller]
    pub fn normals(&self, step: impl Into<Var>) -> Vec<Var> {
        let step = step.into();
        self.motions.iter().map(|motion| motion.get(step + 1.0) - motion.get(step)).collect()
    }
}

/// For each draw: the points on its left, at it and on its right; the weights of the two that are
/// known; and its spread about them.
fn plan(steps: u32) -> Vec<[f64; 6]> {
    let end = f64::from(steps);
    let (mut plan, mut open) =
        (vec![[0.0, end, 0.0, 0.0, 0.0, end.sqrt()]], VecDeque::from([(0.0, end)]));
    while let Some((left, right)) = open.pop_front() {
        let middle = f64::midpoint(left, right).floor();
        if middle > left {
            let (before, after, span) = (middle - left, right - middle, right - left);
            plan.push([
                left,
                middle,
                right,
                after / span,
                before / span,
                (before * after / span).sqrt(),
            ]);
            open.extend([(left, middle), (middle, right)]);
        }
    }
    plan
}
