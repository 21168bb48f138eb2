//! The shapes in which loops carry several values.

use super::int::Int;
use super::var::{Condition, Var};
use crate::sealed::Sealed;

/// What [`repeat`](crate::Tracer::repeat) can carry: a [`Var`], an [`Int`], a [`Condition`], or
/// tuples, arrays and `Vec`s of them. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a loop, a branch or `choose` cannot carry `{Self}`",
    note = "its state is made of `Var`s, `Int`s and `Condition`s; start from a number with `Var::from(0.0)`"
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

impl Shape for Int {
    fn flatten(&self, vars: &mut Vec<Var>) {
        vars.push(self.0);
    }

    fn rebuild(&self, vars: &mut impl Iterator<Item = Var>) -> Self {
        Int(self.0.rebuild(vars))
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
