//! Points in `f32`, which keep a coordinate that is far from zero as its distance from an origin.

use serde::{Deserialize, Serialize};

use super::{Points, Stored};
use crate::cluster::Part;
use crate::{Error, Precision, Result};

/// A coordinate gets an origin if it is farther from zero than this many times its range, and so
/// would waste 10 of its 24 bits.
const FAR: f64 = 1024.0;

/// How one coordinate is stored.
#[derive(Clone, Copy, Debug)]
pub(in crate::mining) struct Frame {
    /// What has been taken from every value.
    pub(in crate::mining) origin: f64,
    /// Whether rounding may have made different values equal.
    pub(in crate::mining) rounded: bool,
}

impl Frame {
    /// Unlike 0, adding −0 changes no bit of any number.
    pub(super) const PLAIN: Self = Self { origin: -0.0, rounded: false };
}

/// The least and the greatest of some values.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Extent(f64, f64);

impl Extent {
    const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    fn with(self, x: f64) -> Self {
        self.join(Self(x, x))
    }

    fn join(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn range(self) -> f64 {
        self.1 - self.0
    }

    /// The point of it that is nearest to zero.
    fn foot(self) -> f64 {
        self.0.max(self.1.min(0.0))
    }

    /// Once this is so, no more values can undo it.
    fn is_near(self) -> bool {
        self.range() > 0.0 && self.foot().abs() <= FAR * self.range()
    }
}

/// Each coordinate's frame, given its extent on this rank. It is collective.
fn choose_frames(part: &Part, own: Vec<Extent>) -> Result<Vec<Frame>> {
    let join = |a: Vec<Extent>, b| a.into_iter().zip(b).map(|(a, b)| Extent::join(a, b)).collect();
    let extents = part.ranks().reduce(own, join)?;
    let widest = extents.iter().map(|extent| extent.range()).fold(0.0, f64::max);
    let frame = |extent: &Extent| {
        let (foot, varies) = (extent.foot(), extent.range() > 0.0);
        // A constant is judged by the other coordinates, unless it loses nothing.
        let lossy = f64::from(foot as f32) != foot && foot.abs() > FAR * widest;
        let far = foot.is_finite() && if varies { !extent.is_near() } else { lossy };
        Frame { origin: if far { foot } else { Frame::PLAIN.origin }, rounded: varies }
    };
    Ok(extents.iter().map(frame).collect())
}

/// Moves columns that are far from zero to their origins, which is exact. It is collective.
pub(super) fn recentre(part: &Part, columns: &mut [Vec<f32>]) -> Result<Vec<Frame>> {
    let extent = |column: &Vec<f32>| {
        let grow = |extent: Extent, &x: &f32| match extent.with(x.into()) {
            grown if grown.is_near() => Err(grown),
            grown => Ok(grown),
        };
        column.iter().try_fold(Extent::EMPTY, grow).unwrap_or_else(|near| near)
    };
    let mut frames = choose_frames(part, columns.iter().map(extent).collect())?;
    for (column, frame) in columns.iter_mut().zip(&mut frames) {
        frame.rounded = false;
        if frame.origin != 0.0 {
            column.iter_mut().for_each(|x| *x -= frame.origin as f32);
        }
    }
    Ok(frames)
}

/// Makes [`Points`] of either precision from rows of `f64`, one at a time.
///
/// For `f32` it holds in `f64` only the coordinates that are far from zero, and only until it is
/// finished. [`Points::with_precision`] says what is kept of them.
///
/// ```
/// use mithra::Precision;
/// use mithra::cluster::Ranks;
/// use mithra::mining::{Points, PointsBuilder};
///
/// let mut builder = PointsBuilder::new(2, Precision::F32);
/// builder.push(&[1_700_000_001.0, 0.5])?;
/// builder.push(&[1_700_000_002.0, 1.5])?;
/// let points = builder.finish(Ranks::alone().part(2, Points::LEAF))?;
/// assert_eq!(points.get(1), Some(vec![1_700_000_002.0, 1.5]));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone)]
pub struct PointsBuilder {
    columns: Vec<Growing>,
    precision: Precision,
}

/// A column. Its values move to `singles` once it is known to need no origin.
#[derive(Clone)]
struct Growing {
    doubles: Vec<f64>,
    singles: Vec<f32>,
    extent: Extent,
    inexact: bool,
}

impl Growing {
    fn narrow(&mut self, origin: f64) {
        for x in std::mem::take(&mut self.doubles) {
            self.push_single(x - origin);
        }
    }

    fn push_single(&mut self, x: f64) {
        self.singles.push(x as f32);
        self.inexact |= f64::from(x as f32) != x;
    }

    fn push(&mut self, x: f64) {
        self.extent = self.extent.with(x);
        if !self.singles.is_empty() {
            return self.push_single(x);
        }
        self.doubles.push(x);
        if self.extent.is_near() {
            self.narrow(0.0);
        }
    }
}

impl PointsBuilder {
    /// For points of this many coordinates.
    pub fn new(dimensions: usize, precision: Precision) -> Self {
        let (doubles, singles) = (Vec::new(), Vec::new());
        let column = Growing { doubles, singles, extent: Extent::EMPTY, inexact: false };
        Self { columns: vec![column; dimensions], precision }
    }

    /// Adds a point.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for one of another length, or with a coordinate that is not finite in the
    /// precision.
    pub fn push(&mut self, point: &[f64]) -> Result<()> {
        if point.len() != self.columns.len() {
            let rule = format!("it must be {}", self.columns.len());
            return Err(Error::invalid("the point's length", point.len(), rule));
        }
        let single = self.precision == Precision::F32;
        let most = if single { f32::MAX.into() } else { f64::MAX };
        if let Some(x) = point.iter().find(|x| x.is_nan() || x.abs() > most) {
            let rule = format!("it must be finite in {}", self.precision);
            return Err(Error::invalid("a coordinate", format_args!("{x:e}"), rule));
        }
        for (column, &x) in self.columns.iter_mut().zip(point) {
            if single { column.push(x) } else { column.doubles.push(x) }
        }
        Ok(())
    }

    /// The points, as this rank's `part` of them all. It is collective.
    ///
    /// # Errors
    ///
    /// As for [`Points::from_part`].
    pub fn finish(self, part: Part) -> Result<Points> {
        let Self { mut columns, precision } = self;
        if precision != Precision::F32 {
            return Points::from_part(part, columns.into_iter().map(|own| own.doubles).collect());
        }
        let mut frames = choose_frames(&part, columns.iter().map(|own| own.extent).collect())?;
        columns.iter_mut().zip(&frames).for_each(|(column, frame)| column.narrow(frame.origin));
        let inexact = part.ranks().gather(Vec::from_iter(columns.iter().map(|own| own.inexact)))?;
        for (i, frame) in frames.iter_mut().enumerate() {
            frame.rounded &= inexact.iter().any(|rank| rank.get(i) == Some(&true));
        }
        Points::new(part, Stored::F32(columns.into_iter().map(|own| own.singles).collect()), frames)
    }
}

impl std::fmt::Debug for PointsBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PointsBuilder").field("precision", &self.precision).finish_non_exhaustive()
    }
}
