//! The shapes in which loops carry, and kernels return, several numbers.

use super::var::{Condition, Var};
use crate::sealed::Sealed;

/// What [`repeat`](crate::Tracer::repeat) can carry: a [`Var`], a [`Condition`], or tuples, arrays
/// and `Vec`s of them. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a loop cannot carry `{Self}`",
    note = "its state is made of `Var`s and `Condition`s; start from a number with `Var::from(0.0)`"
)]
pub trait LoopState: Shape {}
#[diagnostic::do_not_recommend]
impl<S: Shape> LoopState for S {}

/// Some numbers in a shape. No user can name it.
pub trait Shape: Sized {
    fn flatten(&self, vars: &mut Vec<Var>);

    /// The same shape, filled from `vars`.
    fn rebuild(&self, vars: &mut impl Iterator<Item = Var>) -> Self;

    fn flattened(&self) -> Vec<Var> {
        let mut vars = Vec::new();
        self.flatten(&mut vars);
        vars
    }
}

impl Shape for Var {
    fn flatten(&self, vars: &mut Vec<Var>) {
        vars.push(*self);
    }

    fn rebuild(&self, vars: &mut impl Iterator<Item = Var>) -> Self {
        vars.next().expect("there is a value for each that was flattened")
    }
}

impl Shape for Condition {
    fn flatten(&self, vars: &mut Vec<Var>) {
        vars.push((*self).into());
    }

    fn rebuild(&self, vars: &mut impl Iterator<Item = Var>) -> Self {
        Condition::carried(Var::from(*self).rebuild(vars))
    }
}

impl<T: Shape, const N: usize> Shape for [T; N] {
    fn flatten(&self, vars: &mut Vec<Var>) {
        self.iter().for_each(|part| part.flatten(vars));
    }

    fn rebuild(&self, vars: &mut impl Iterator<Item = Var>) -> Self {
        self.each_ref().map(|part| part.rebuild(vars))
    }
}

impl<T: Shape> Shape for Vec<T> {
    fn flatten(&self, vars: &mut Vec<Var>) {
        self.iter().for_each(|part| part.flatten(vars));
    }

    fn rebuild(&self, vars: &mut impl Iterator<Item = Var>) -> Self {
        self.iter().map(|part| part.rebuild(vars)).collect()
    }
}

impl Sealed for () {}
impl Shape for () {
    fn flatten(&self, _: &mut Vec<Var>) {}
    fn rebuild(&self, _: &mut impl Iterator<Item = Var>) {}
}

macro_rules! tuple {
    ($($part:ident $i:tt),+) => {
        impl<$($part),+> Sealed for ($($part,)+) {}
        impl<$($part: Shape),+> Shape for ($($part,)+) {
            fn flatten(&self, vars: &mut Vec<Var>) {
                $(self.$i.flatten(vars);)+
            }

            fn rebuild(&self, vars: &mut impl Iterator<Item = Var>) -> Self {
                ($(self.$i.rebuild(vars),)+)
            }
        }
    };
}
for_tuples!(tuple);

/// What a kernel's closure can return: a [`Var`], or an array or `Vec` of them. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot return `{Self}`",
    note = "return a `Var`, or for several outputs an array `[a, b]` or a `Vec<Var>`"
)]
pub trait Outputs: LoopState {
    /// What each item then gives: `f64`, `[f64; N]` or `Vec<f64>`, in either precision.
    type Value: KernelValue;
}

impl Outputs for Var {
    type Value = f64;
}

impl<const N: usize> Outputs for [Var; N] {
    type Value = [f64; N];
}

impl Outputs for Vec<Var> {
    type Value = Vec<f64>;
}

/// What a kernel gives for one item: `f64`, `[f64; N]` or `Vec<f64>`. The trait is sealed.
pub trait KernelValue: FromOutputs + Send {}
impl KernelValue for f64 {}
impl<const N: usize> KernelValue for [f64; N] {}
impl KernelValue for Vec<f64> {}

/// No user can name it.
pub trait FromOutputs {
    /// The number of outputs, if the type tells it.
    const LEN: Option<usize>;
    fn from_outputs(outputs: &[f64]) -> Self;
}

impl FromOutputs for f64 {
    const LEN: Option<usize> = Some(1);

    #[inline]
    fn from_outputs(outputs: &[f64]) -> f64 {
        crate::math::canonical(outputs[0])
    }
}

impl<const N: usize> FromOutputs for [f64; N] {
    const LEN: Option<usize> = Some(N);

    #[inline]
    fn from_outputs(outputs: &[f64]) -> Self {
        std::array::from_fn(|i| crate::math::canonical(outputs[i]))
    }
}

impl FromOutputs for Vec<f64> {
    const LEN: Option<usize> = None;

    fn from_outputs(outputs: &[f64]) -> Self {
        outputs.iter().copied().map(crate::math::canonical).collect()
    }
}
