//! Sums that neither wrap nor depend on the machine.

use std::any::type_name;
use std::fmt::Debug;

use num_traits::Zero;

use super::roles::{Digest, Folder, GROUP, Group, Outputs, Reduction, Tree};
use super::{Aggregate, Number};
use crate::error::{Error, Result};
use crate::law::{Associative, Commutative, Law};
use crate::math::canonical;
use crate::program::reducer::Reducer;
use crate::tree::Leaf;

/// Adds up integers or floats, and gives the same type.
///
/// Integers accumulate wide, so only the total must fit: if it does not, the job ends with
/// [`Error::Overflow`]. Floats accumulate in `f64`, pairwise. NaN and infinities propagate.
///
/// ```
/// # use mithra::prelude::*;
/// assert_eq!(Job::over(&[100_i8, 100, -90]).aggregate(Sum).run(&Serial)?, 110);
///
/// let error = Job::over(&[100_i8, 100]).aggregate(Sum).run(&Serial).unwrap_err();
/// assert_eq!(error.to_string(), "the sum 200 does not fit in i8");
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum;

/// A [`Number`] as [`Sum`] sees it. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`Sum` cannot add values of type `{Self}`",
    note = "for vectors use `Each(Sum)`, and for your own type `PlainSum` or `.reduce(…)`"
)]
pub trait Summand: Number + Widen<Narrow = <Self as Summand>::Total> {
    /// The number's type, without any reference.
    type Total;
    /// [`Commutative`] for integers, and [`Associative`] for floats.
    type Law: Law;
}

#[diagnostic::do_not_recommend]
impl<T: Number + Widen> Summand for T {
    type Total = T::Narrow;
    type Law = <T::Wide as Accumulator>::Law;
}

/// The way from a number to its running total, and back.
pub trait Widen: Sized {
    type Wide: Accumulator;
    type Narrow;

    fn widen(&self) -> Self::Wide;
    fn total(wide: Self::Wide) -> Result<Self::Narrow>;

    /// Adds a few values, in a way that vectorises if there is one.
    #[inline(always)]
    fn add_few<'a>(sum: Self::Wide, values: impl Iterator<Item = &'a Self>) -> Self::Wide
    where
        Self: 'a,
    {
        values.fold(sum, |sum, value| sum.plus(value.widen()))
    }
}

/// A running total.
pub trait Accumulator: Copy + Debug + Send + Sync {
    type Law: Law;
    const ZERO: Self;
    const LEAF: Leaf = Leaf::ANY;
    fn plus(self, other: Self) -> Self;
    fn from_float(_: f64) -> Option<Self> {
        None
    }
}

impl Accumulator for f64 {
    type Law = Associative;
    // Unlike +0, this changes nothing that it is added to, so the compiler drops the addition.
    const ZERO: f64 = -0.0;
    const LEAF: Leaf = Leaf::ITEM;
    inlined! {
        fn plus(self, other: f64) -> f64 { self + other }
        fn from_float(sum: f64) -> Option<f64> { Some(sum) }
    }
}

impl Accumulator for i128 {
    type Law = Commutative;
    const ZERO: i128 = 0;
    inlined! {
        fn plus(self, other: i128) -> i128 { self + other }
    }
}

/// 256 bits in two's complement, the high half first.
impl Accumulator for (i128, u128) {
    type Law = Commutative;
    const ZERO: Self = (0, 0);

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let (low, carry) = self.1.overflowing_add(other.1);
        (self.0 + other.0 + i128::from(carry), low)
    }
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Widen for $float {
            type Narrow = $float;
            type Wide = f64;
            inlined! {
                fn widen(&self) -> f64 { self.to_f64() }
                fn total(wide: f64) -> Result<$float> { Ok(canonical(wide + 0.0) as $float) }
            }
        }
    )*};
}
floats!(f32, f64);

macro_rules! integers {
    ($($word:ty: $($integer:ty),*;)*) => {$($(
        impl Widen for $integer {
            type Narrow = $integer;
            type Wide = i128;

            #[inline(always)]
            fn widen(&self) -> i128 {
                *self as i128
            }

            fn total(wide: i128) -> Result<$integer> {
                wide.try_into().map_err(|_| overflow::<$integer>(format!("the sum {wide}")))
            }

            #[inline(always)]
            fn add_few<'a>(sum: i128, values: impl Iterator<Item = &'a Self>) -> i128 {
                // The top halves sum exactly, and tell how often the whole words wrapped.
                let (wrapped, tops) = values.fold((0_u64, 0 as $word), |(wrapped, tops), &value| {
                    (wrapped.wrapping_add(value as u64), tops + (value as $word >> 32))
                });
                let bottoms = wrapped.wrapping_sub((tops as u64) << 32);
                sum + (i128::from(tops) << 32) + i128::from(bottoms)
            }
        }
    )*)*};
}
integers! {
    i64: i8, i16, i32, i64, isize;
    u64: u8, u16, u32, u64, usize;
}

macro_rules! long_integers {
    ($($integer:ty => $high:expr),*) => {$(
        impl Widen for $integer {
            type Narrow = $integer;
            type Wide = (i128, u128);

            #[inline(always)]
            fn widen(&self) -> (i128, u128) {
                ($high(*self), *self as u128)
            }

            fn total(wide: (i128, u128)) -> Result<$integer> {
                let total = wide.1 as $integer;
                if total.widen() == wide { Ok(total) } else { Err(overflow::<$integer>("the sum".into())) }
            }
        }
    )*};
}
long_integers!(i128 => |value: i128| value >> 127, u128 => |_| 0);

fn overflow<T>(what: String) -> Error {
    Error::Overflow { what, target: type_name::<T>() }
}

impl<T: Widen> Widen for &T {
    type Narrow = T::Narrow;
    type Wide = T::Wide;
    inlined! {
        fn widen(&self) -> T::Wide { T::widen(self) }
        fn total(wide: T::Wide) -> Result<T::Narrow> { T::total(wide) }
        fn add_few<'a>(sum: T::Wide, values: impl Iterator<Item = &'a Self>) -> T::Wide where Self: 'a {
            T::add_few(sum, values.copied())
        }
    }
}

impl<V: Summand> Aggregate<V> for Sum {
    type State = V::Wide;
    type Law = V::Law;
    type Output = V::Total;

    inlined! {
        fn empty(&self) -> V::Wide { V::Wide::ZERO }
        fn add(&self, sum: &mut V::Wide, value: &V, _: u64) { *sum = sum.plus(value.widen()) }
        fn merge(&self, left: &mut V::Wide, right: V::Wide) { *left = left.plus(right) }
        fn output(&self, sum: V::Wide) -> Result<V::Total> { V::total(sum) }
        fn leaf(&self) -> Leaf { V::Wide::LEAF }
    }

    #[inline(always)]
    fn add_group<'v>(&self, sum: &mut V::Wide, group: impl Group<'v, V>, _: u64)
    where
        V: 'v,
    {
        *sum = V::add_few(*sum, (0..GROUP).map(group));
    }

    fn folder(&self, leaf: Leaf) -> impl Folder<V, State = V::Wide> {
        Tree::<_, _, true>::new::<V>(self, leaf)
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, V::Wide>> {
        let sum = |_, words: &[u64]| V::Wide::from_float(f64::from_bits(words[0]));
        Some(Reduction::of(Reducer::Sum(outputs.range.start), sum))
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Sum");
    }
}

/// Adds up any type with `+` and a [`Zero`], such as complex numbers, with that type's own
/// rounding and overflow.
///
/// ```
/// # use mithra::prelude::*;
/// use std::num::Wrapping;
/// let checksum = Job::over(0..1000).map(|n| Wrapping(n as u8)).aggregate(PlainSum).run(&Serial)?;
/// assert_eq!(checksum.0, (499_500 % 256) as u8);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PlainSum;

impl<V: Zero + Clone + Send> Aggregate<V> for PlainSum {
    type State = V;
    type Law = Associative;
    type Output = V;

    inlined! {
        fn empty(&self) -> V { V::zero() }
        fn add(&self, sum: &mut V, value: &V, _: u64) { self.merge(sum, value.clone()) }
        fn merge(&self, left: &mut V, right: V) { *left = std::mem::replace(left, V::zero()) + right }
        fn output(&self, sum: V) -> Result<V> { Ok(sum) }
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("PlainSum");
    }
}
