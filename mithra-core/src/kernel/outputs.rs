//! What a kernel's closure returns, and what each item then gives.

use super::{Condition, Int, LoopState, Var};
use crate::math::canonical;

/// What a kernel's closure can return: a [`Var`], an [`Int`] or a [`Condition`]; an array or `Vec` of
/// one of those; or a tuple of any. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot return `{Self}`",
    note = "return a `Var`, `Int` or `Condition`, or for several outputs an array `[a, b]`, a `Vec` or a flat tuple"
)]
pub trait Outputs: LoopState {
    /// What each item then gives: `f64`, `i64` or `bool` in the same shape, in either precision.
    type Value: KernelValue;
}

/// What a kernel gives for one item: `f64`, `i64` or `bool`, or an array, `Vec` or tuple of them. The
/// trait is sealed.
pub trait KernelValue: FromOutputs + Send {}
impl<V: FromOutputs + Send> KernelValue for V {}

/// No user can name it, nor the next two.
pub trait FromOutputs {
    /// Whether it has outputs of which just these are integers.
    fn suits(integers: &[bool]) -> bool;
    fn from_outputs(outputs: &[f64]) -> Self;
}

/// One traced output.
pub trait Output: LoopState {
    type Entry: Entry;
}

/// What that gives.
pub trait Entry: Send {
    const IS_INTEGER: bool;
    fn from_output(output: f64) -> Self;
}

macro_rules! entries {
    ($($traced:ty => $entry:ty, $is_integer:literal, |$output:ident| $value:expr;)*) => {$(
        impl Output for $traced {
            type Entry = $entry;
        }

        impl Outputs for $traced {
            type Value = $entry;
        }

        impl Entry for $entry {
            const IS_INTEGER: bool = $is_integer;
            inlined! { fn from_output($output: f64) -> Self { $value } }
        }

        impl FromOutputs for $entry {
            inlined! {
                fn suits(integers: &[bool]) -> bool { integers == [$is_integer] }
                fn from_outputs(outputs: &[f64]) -> Self { Self::from_output(outputs[0]) }
            }
        }
    )*};
}

entries! {
    Var => f64, false, |output| canonical(output);
    Int => i64, true, |output| output.to_bits() as i64;
    Condition => bool, false, |output| output != 0.0;
}

impl<T: Output, const N: usize> Outputs for [T; N] {
    type Value = [T::Entry; N];
}

impl<E: Entry, const N: usize> FromOutputs for [E; N] {
    fn suits(integers: &[bool]) -> bool {
        integers == [E::IS_INTEGER; N]
    }

    #[inline]
    fn from_outputs(outputs: &[f64]) -> Self {
        std::array::from_fn(|i| E::from_output(outputs[i]))
    }
}

impl<T: Output> Outputs for Vec<T> {
    type Value = Vec<T::Entry>;
}

impl<E: Entry> FromOutputs for Vec<E> {
    fn suits(integers: &[bool]) -> bool {
        !integers.contains(&!E::IS_INTEGER)
    }

    fn from_outputs(outputs: &[f64]) -> Self {
        outputs.iter().copied().map(E::from_output).collect()
    }
}

macro_rules! tuple {
    ($($part:ident $i:tt),+) => {
        impl<$($part: Output),+> Outputs for ($($part,)+) {
            type Value = ($($part::Entry,)+);
        }

        impl<$($part: Entry),+> FromOutputs for ($($part,)+) {
            inlined! {
                fn suits(integers: &[bool]) -> bool { integers == [$($part::IS_INTEGER),+] }
                fn from_outputs(outputs: &[f64]) -> Self { ($($part::from_output(outputs[$i]),)+) }
            }
        }
    };
}
for_tuples!(tuple);
