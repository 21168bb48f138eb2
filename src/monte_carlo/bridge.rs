//! The Brownian bridge.

use std::collections::VecDeque;
use std::hash::Hasher;

use mithra_core::plumbing::Digest;

use crate::kernel::{Array, Table};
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
    /// For each step, 1 over the root of its length, unless all are 1 long.
    scales: Option<Table>,
}

impl Bridge {
    /// The most steps, over all motions.
    pub const MAX_STEPS: u64 = 16_000;

    /// Draws independent `motions` of `steps` equal steps, taking turns. Tracing fails unless
    /// there are 1 to 256 motions, with 1 to [`MAX_STEPS`](Self::MAX_STEPS) steps in all.
    pub fn draw(k: &Tracer, steps: u32, motions: usize) -> Self {
        if !Self::fits(k, steps.into(), motions) {
            return Self::draw(k, 1, motions.clamp(1, 256));
        }
        Self::through(k, &steps.to_string(), &Vec::from_iter((0..=steps).map(f64::from)), motions)
    }

    /// The same for steps that end at these `times`, which must rise from above 0. Each step is still
    /// given as a standard normal.
    pub fn draw_at(k: &Tracer, times: &[f64], motions: usize) -> Self {
        let times = [&[0.0], times].concat();
        let bad = times.windows(2).position(|step| !(step[0] < step[1] && step[1].is_finite()));
        if let Some(i) = bad {
            let rule = "it must be finite, positive and above the one before it";
            k.fail(Error::invalid(format!("times[{i}]"), times[i + 1], rule));
        }
        if bad.is_some() || !Self::fits(k, times.len() as u64 - 1, motions) {
            return Self::draw(k, 1, motions.clamp(1, 256));
        }
        let name = format!("{:016x}", Digest::default().floats(times.iter().copied()).finish());
        let scales = Vec::from_iter(times.windows(2).map(|step| 1.0 / (step[1] - step[0]).sqrt()));
        let scales = Some(k.table(&format!("bridge.{name}.scales"), &scales));
        Self { scales, ..Self::through(k, &name, &times, motions) }
    }

    fn fits(k: &Tracer, steps: u64, motions: usize) -> bool {
        let all = steps.saturating_mul(motions as u64);
        let fits = (1..=Self::MAX_STEPS).contains(&all) && motions <= 256;
        if !fits {
            let rule =
                format!("it must be from 1 to {}, over at most 256 motions", Self::MAX_STEPS);
            k.fail(Error::invalid("the bridge's number of steps", all, rule));
        }
        fits
    }

    /// The first of the `times` is 0.
    fn through(k: &Tracer, name: &str, times: &[f64], motions: usize) -> Self {
        let (plan, steps) = (plan(times), times.len() as u32 - 1);
        let [left, middle, right, left_weight, right_weight, spread] =
            std::array::from_fn(|field| {
                k.table(
                    &format!("bridge.{name}.{field}"),
                    &Vec::from_iter(plan.iter().map(|point| point[field])),
                )
            });
        let motions = Vec::from_iter((0..motions).map(|_| k.array(times.len())));
        k.repeat(steps, (), |(), i| {
            for motion in &motions {
                let between = left_weight.get(i) * motion.get(left.get(i))
                    + right_weight.get(i) * motion.get(right.get(i));
                motion.set(middle.get(i), between + spread.get(i) * k.normal());
            }
        });
        Self { motions, scales: None }
    }

    /// Each motion's step number `step`, from 0.
    #[track_caller]
    pub fn normals(&self, step: impl Into<Var>) -> Vec<Var> {
        let step = step.into();
        let rises = self.motions.iter().map(|motion| motion.get(step + 1.0) - motion.get(step));
        rises.map(|rise| self.scales.map_or(rise, |scales| rise * scales.get(step))).collect()
    }
}

/// For each draw: the points on its left, at it and on its right; the weights of the two that are
/// known; and its spread about them.
fn plan(times: &[f64]) -> Vec<[f64; 6]> {
    let end = times.len() - 1;
    let (mut plan, mut open) =
        (vec![[0.0, end as f64, 0.0, 0.0, 0.0, times[end].sqrt()]], VecDeque::from([(0, end)]));
    while let Some((left, right)) = open.pop_front() {
        if right > left + 1 {
            let half = times[left].midpoint(times[right]);
            let middle =
                (times.partition_point(|&time| time <= half) - 1).clamp(left + 1, right - 1);
            let (before, after) = (times[middle] - times[left], times[right] - times[middle]);
            let (span, [a, b, c]) =
                (times[right] - times[left], [left, middle, right].map(|i| i as f64));
            plan.push([a, b, c, after / span, before / span, (before * after / span).sqrt()]);
            open.extend([(left, middle), (middle, right)]);
        }
    }
    plan
}
