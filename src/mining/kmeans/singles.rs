//! Centres in the points' own format, and whether that is fine enough for them.

use super::{Centres, Data};
use crate::mining::lanes::squares_to;
use crate::mining::points::Survey;
use crate::mining::{check_rows, transposed};
use crate::{Error, Precision, Result};

/// Between centres that are fewer steps of `f32` apart, rounding decides where the points go.
const FEWEST_STEPS: f64 = 4.0;

impl Data<'_> {
    /// Centres as the columns have them: each coordinate less its origin.
    pub(super) fn stored(&self, centres: &[Vec<f64>]) -> Centres {
        let frames = &self.points.frames;
        let moved = |centre: &Vec<f64>| {
            let less = |(&x, origin): (&f64, f64)| if origin == 0.0 { x } else { x - origin };
            centre.iter().zip(frames.iter().map(|frame| frame.origin)).map(less).collect()
        };
        centres.iter().map(moved).collect()
    }

    /// Coordinate `i` of a centre, from a stored value that is first rounded as the kernels round it.
    pub(super) fn restored(&self, i: usize, x: f64) -> f64 {
        let x = if self.precision == Precision::F32 { f64::from(x as f32) } else { x };
        self.points.frames[i].origin + x
    }

    /// A user's centres, rounded.
    pub(super) fn checked(&self, centres: &[Vec<f64>]) -> Result<Centres> {
        check_rows("centres", centres, centres.len(), self.points.dimensions())?;
        let (stored, (_, most)) = (self.stored(centres), Survey::limits(self.precision));
        let mut both = centres.iter().flatten().zip(stored.iter().flatten());
        if let Some((x, _)) = both.find(|(_, x)| x.abs() > most) {
            let rule =
                format!("for points in {} it must be from -{most:e} to {most:e}", self.precision);
            return Err(Error::invalid("a centre's coordinate", format_args!("{x:e}"), rule));
        }
        let rounded =
            |centre: &Vec<f64>| (0..).zip(centre).map(|(i, &x)| self.restored(i, x)).collect();
        Ok(stored.iter().map(rounded).collect())
    }

    /// Refuses clusters that may be the work of rounding the points. No origin helps a coordinate
    /// whose detail is both near zero and far from it.
    pub(super) fn check_resolved(&self, centres: &[Vec<f64>], sizes: &[u64]) -> Result<()> {
        let frames = &self.points.frames;
        if !frames.iter().any(|frame| frame.rounded) {
            return Ok(());
        }
        let stored = self.stored(centres);
        let (columns, mut squares) = (transposed(&stored), vec![0.0; centres.len()]);
        let mut is_crowded = |number: usize| {
            let rounded = stored[number].iter().zip(frames).filter(|(_, frame)| frame.rounded);
            let steps = rounded.map(|(x, _)| FEWEST_STEPS * f64::from(f32::EPSILON) * x);
            let least: f64 = steps.map(|step| step * step).sum();
            squares_to(&stored[number], &columns, 0, &mut squares[..number]);
            squares[..number].iter().any(|&square| square < least)
        };
        let problem = match (0..centres.len()).find(|&number| is_crowded(number)) {
            _ if sizes.contains(&0) => "it tells fewer points apart than there are clusters".into(),
            Some(number) => format!("it can hardly tell cluster {number} from the next"),
            None => return Ok(()),
        };
        Err(Error::invalid("the points' precision", self.precision, problem + ", so use f64"))
    }
}
