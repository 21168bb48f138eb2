//! One pass over new points, which checks them and notes what the fits need to know.

use serde::{Deserialize, Serialize};

use super::{Points, Stored};
use crate::{Error, Precision, Result, SimdLevel};

/// It is the same however the points are shared among ranks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::mining) struct Survey {
    /// The greatest magnitude of a coordinate, from its origin.
    pub(in crate::mining) largest: f64,
    /// A power of two that every coordinate is a multiple of.
    pub(in crate::mining) resolution: f64,
}

impl Survey {
    pub(super) fn of(points: &Points) -> Result<Self> {
        let (least, most) = Self::limits(points.precision());
        let own = match &points.stored {
            Stored::F64(columns) => Self::of_columns(columns),
            Stored::F32(columns) => Self::of_columns(columns),
        };
        let is_bad = |x: f64| x.is_nan() || x.abs() > most;
        let first_bad = |row| {
            let place = (row - points.part.range().start) as usize;
            let i = points.each_column().position(|column| is_bad(column.get(place)))?;
            Some((row, i, points.get(row)?[i]))
        };
        if is_bad(own.largest)
            && let Some((row, i, x)) = points.part.range().find_map(first_bad)
        {
            let rule = format!("in {} it must be from -{most:e} to {most:e}", points.precision());
            return Err(Error::invalid(
                format!("coordinate {i} of point {row}"),
                format_args!("{x:e}"),
                rule,
            ));
        }
        let whole = points.part.ranks().reduce(own, |a, b| Self {
            largest: a.largest.max(b.largest),
            resolution: a.resolution.min(b.resolution),
        })?;
        match whole {
            Self { largest, .. } if 0.0 < largest && largest < least => {
                let rule = format!(
                    "in {} it must be at least {least:e}, so scale the points up",
                    points.precision()
                );
                let moved = points.frames.iter().any(|frame| frame.origin != 0.0);
                let field = if moved { "the points' spread" } else { "the largest coordinate" };
                Err(Error::invalid(field, format_args!("{largest:e}"), rule))
            }
            whole => Ok(whole),
        }
    }

    /// The magnitudes between which squared distances neither vanish nor overflow.
    pub(in crate::mining) fn limits(precision: Precision) -> (f64, f64) {
        if precision == Precision::F32 {
            (1e-12, 1e15)
        } else {
            (1.0 / crate::mining::LARGEST, crate::mining::LARGEST)
        }
    }

    /// Magnitudes are compared by their bits, which vectorises, and makes NaN the largest.
    fn of_columns<T: Copy + Into<f64>>(columns: &[Vec<T>]) -> Self {
        SimdLevel::current().vectorize(
            #[inline(always)]
            || {
                let (mut largest, mut finest) = (0, f64::MAX.to_bits());
                for column in columns {
                    for &x in column {
                        let size: f64 = x.into().abs();
                        let bits = size.to_bits();
                        // Clearing the lowest set bit of the mantissa takes off just that much.
                        let rest = if bits << 12 == 0 { 0 } else { bits & (bits - 1) };
                        let lowest = (size - f64::from_bits(rest)).to_bits();
                        finest = finest.min(if bits == 0 { u64::MAX } else { lowest });
                        largest = largest.max(bits);
                    }
                }
                Self { largest: f64::from_bits(largest), resolution: f64::from_bits(finest) }
            },
        )
    }
}
