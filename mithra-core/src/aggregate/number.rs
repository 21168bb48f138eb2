//! The values that statistics take.

use num_traits::AsPrimitive;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sealed::Sealed;

/// A primitive integer, float or `bool`, or a reference to one. Statistics take it as the nearest
/// `f64`, so the mean of `bool`s is a share. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number",
    note = "for an `Option` use `IfSome`, for a vector use `Each` or `At`, and for a field use `Project`"
)]
pub trait Number: Sealed {
    /// The nearest `f64`.
    fn to_f64(&self) -> f64;
}

macro_rules! numbers {
    ($($float:ty),*; $($integer:ty),*) => {
        $(impl Sealed for $integer {})*
        numbers!($($float,)* $($integer),*);
    };
    ($($number:ty),*) => {$(
        impl Number for $number {
            #[inline(always)]
            fn to_f64(&self) -> f64 {
                self.as_()
            }
        }
    )*};
}
numbers!(f32, f64; i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

impl Sealed for bool {}
impl Number for bool {
    #[inline(always)]
    fn to_f64(&self) -> f64 {
        f64::from(*self)
    }
}

impl<T: Number> Number for &T {
    #[inline(always)]
    fn to_f64(&self) -> f64 {
        T::to_f64(self)
    }
}

/// A tally of the values that were NaN or infinite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct NonFinite {
    count: u64,
    first: u64,
}

impl Default for NonFinite {
    fn default() -> Self {
        Self::NONE
    }
}

impl NonFinite {
    pub(super) const NONE: Self = Self { count: 0, first: u64::MAX };

    #[inline(always)]
    pub(super) fn add(&mut self, finite: bool, position: u64) {
        self.merge(if finite { Self::NONE } else { Self { count: 1, first: position } });
    }

    #[inline(always)]
    pub(super) fn merge(&mut self, other: Self) {
        self.count = self.count.wrapping_add(other.count);
        self.first = self.first.min(other.first);
    }

    pub(super) fn check(self) -> Result<()> {
        match self {
            Self { count: 0, .. } => Ok(()),
            Self { count, first } => Err(Error::NonFinite {
                count,
                first,
                cure: "to skip them, add .filter(|x| x.is_finite())",
            }),
        }
    }
}
