//! Values whose types are known only at run time.

use super::outputs::{FromOutputs, Outputs};
use super::shapes::Shape;
use super::{Condition, Int, Var};
use crate::math::canonical;

/// Any traced value, for code that learns types only as it runs, such as an interpreter of formulas.
/// It can be a part of a loop's state, and a kernel may return a `Vec` of them.
///
/// A loop's body must return each with the type that it was given, and so must both sides of a choice.
///
/// ```
/// use mithra::kernel::Value;
///
/// let kernel = mithra::Kernel::trace(|k| vec![Value::Int(k.int_index() << 60), Value::Var(k.index())])?;
/// let outputs = kernel.evaluate(3)?;
/// assert_eq!((outputs[0].integer(), outputs[1].number()), (3 << 60, 3.0));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// A number.
    Var(Var),
    /// An integer.
    Int(Int),
    /// A condition. As an output it is the number 0 or 1.
    Condition(Condition),
}

/// What a [`Value`] gives for one item. [`Kernel::integer_outputs`](crate::Kernel::integer_outputs)
/// says how to read it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Word(f64);

impl Word {
    /// From one of the outputs that [`Map::after_kernel`](crate::Map::after_kernel) is given.
    #[inline]
    pub fn new(output: f64) -> Self {
        Self(output)
    }

    /// The value of a number or a condition.
    #[inline]
    pub fn number(self) -> f64 {
        canonical(self.0)
    }

    /// The value of an integer.
    #[inline]
    pub fn integer(self) -> i64 {
        self.0.to_bits() as i64
    }
}

impl Shape for Value {
    fn flatten(&self, vars: &mut Vec<Var>) {
        match self {
            Self::Var(var) => var.flatten(vars),
            Self::Int(int) => int.flatten(vars),
            Self::Condition(condition) => condition.flatten(vars),
        }
    }

    fn rebuild(&self, vars: &mut impl Iterator<Item = Var>) -> Self {
        match self {
            Self::Var(var) => Self::Var(var.rebuild(vars)),
            Self::Int(int) => Self::Int(int.rebuild(vars)),
            Self::Condition(condition) => Self::Condition(condition.rebuild(vars)),
        }
    }
}

impl Outputs for Vec<Value> {
    type Value = Vec<Word>;
}

impl FromOutputs for Vec<Word> {
    fn suits(_: &[bool]) -> bool {
        true
    }

    fn from_outputs(outputs: &[f64]) -> Self {
        outputs.iter().copied().map(Word).collect()
    }
}
