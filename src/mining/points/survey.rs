//! One pass over new points, which checks them and notes what the fits need to know.

use serde::{Deserialize, Serialize};

use super::Points;
use crate::{Error, Precision, Result};

/// It is the same however the points are shared among ranks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::mining) struct Survey {
    /// The greatest magnitude of a coordinate.
    pub(in crate::mining) largest: f64,
    /// A power of two that every coordinate is a multiple of.
    pub(in crate::mining) resolution: f64,
}

impl Survey {
    pub(super) fn of(points: &Points) -> Result<Self> {
        let (least, most) = Self::limits(points.precision());
        let mut own = Self { resolution: f64::MAX, ..Self::default() };
        let mut first_bad = None::<(u64, usize, f64)>;
        for (i, column) in points.each_column().enumerate() {
            for (place, row) in points.part.range().enumerate() {
                let x = column.get(place);
                if (x.is_nan() || x.abs() > most) && first_bad.is_none_or(|(first, ..)| row < first)
                {
                    first_bad = Some((row, i, x));
                }
                own.add(x);
            }
        }
        if let Some((row, i, x)) = first_bad {
            let rule = format!("in {} it must be from -{most:e} to {most:e}", points.precision());
            return Err(Error::invalid(
                format!("coordinate {i} of point {row}"),
                format_args!("{x:e}"),
                rule,
            ));
        }
        let whole = points.part.ranks().gather(own)?.into_iter().reduce(|a, b| Self {
            largest: a.largest.max(b.largest),
            resolution: a.resolution.min(b.resolution),
        });
        match whole.unwrap_or(own) {
            Self { largest, .. } if 0.0 < largest && largest < least => {
                let rule = format!(
                    "in {} it must be at least {least:e}, so scale the points up",
                    points.precision()
                );
                Err(Error::invalid("the largest coordinate", format_args!("{largest:e}"), rule))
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

    #[inline]
    fn add(&mut self, x: f64) {
        let (size, bits) = (x.abs(), x.abs().to_bits());
        // Clearing the lowest set bit of the mantissa takes off just that much.
        let lowest = if bits << 12 == 0 { size } else { size - f64::from_bits(bits & (bits - 1)) };
        self.resolution = if size > 0.0 { self.resolution.min(lowest) } else { self.resolution };
        self.largest = self.largest.max(size);
    }
}
