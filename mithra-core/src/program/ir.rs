//! The traced program: a small SSA form with structured loops.

pub use crate::math::operation::{Binary, Ternary, Unary};
use crate::random::DigitalNet;
use crate::random::site::Site;

/// Names a value: its index in [`Program::nodes`].
pub type Id = usize;

/// How a value is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A literal, as the bits of an `f64`.
    Literal(u64),
    /// A parameter, by its number.
    Param(usize),
    /// The item's path index.
    Index,
    /// The item's entry in a stored column.
    Column(usize),
    /// A random draw.
    Draw(Site),
    /// A value that a [`Loop`] sets: its step or its state.
    Looped,
    /// An entry of a parameter table.
    Table(usize, Id),
    /// The item's coordinate in a net, in a dimension that is the same for all items.
    Point(usize, Id),
    /// An entry of a per-item array.
    Load(usize, Id),
    /// A function of one value.
    Unary(Unary, Id),
    /// A function of two values.
    Binary(Binary, [Id; 2]),
    /// A function of three values.
    Ternary(Ternary, [Id; 3]),
}

impl Op {
    /// The values that it reads.
    pub fn operands(&self) -> &[Id] {
        match self {
            Self::Table(_, a) | Self::Point(_, a) | Self::Load(_, a) | Self::Unary(_, a) => {
                std::slice::from_ref(a)
            }
            Self::Binary(_, operands) => operands,
            Self::Ternary(_, operands) => operands,
            _ => &[],
        }
    }

    /// The same operation on other values.
    #[must_use]
    pub fn with_operands(self, mut other: impl FnMut(Id) -> Id) -> Self {
        match self {
            Self::Table(table, a) => Self::Table(table, other(a)),
            Self::Point(net, a) => Self::Point(net, other(a)),
            Self::Load(array, a) => Self::Load(array, other(a)),
            Self::Unary(op, a) => Self::Unary(op, other(a)),
            Self::Binary(op, operands) => Self::Binary(op, operands.map(other)),
            Self::Ternary(op, operands) => Self::Ternary(op, operands.map(other)),
            _ => self,
        }
    }
}

/// The entry that `index` names among `len`: rounded toward zero and clamped, NaN giving 0.
#[inline(always)]
pub fn entry(index: f64, len: usize) -> usize {
    (index as usize).min(len - 1)
}

/// What a value changes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Varies {
    /// Parameters alone. It is computed once, on the host, in `f64`.
    Never,
    /// A loop's step: it is the same for every item.
    ByStep,
    /// The item.
    ByItem,
}

/// A value's definition.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// How it is made.
    pub op: Op,
    /// What it changes with.
    pub varies: Varies,
    /// Whether it is a read whose index must be in range, or an index that must be exact. Engines
    /// clamp and round either way: the check is a transform of the program.
    pub checked: bool,
}

/// One step of a program.
#[derive(Clone, Debug)]
pub enum Statement {
    /// Computes a value.
    Let(Id),
    /// Fills an array with zeros.
    Clear(usize),
    /// Writes an entry of an array.
    Store {
        /// The array's number.
        array: usize,
        /// The entry.
        index: Id,
        /// What is written.
        value: Id,
        /// As for a [`Node`].
        checked: bool,
    },
    /// Runs a loop.
    Repeat(Loop),
}

/// A loop with a fixed number of steps.
///
/// A draw in it takes its step from all the loops around it: `outer * steps + inner`.
#[derive(Clone, Debug)]
pub struct Loop {
    /// How many times the body runs.
    pub steps: u32,
    /// The step's number, from 0.
    pub step: Id,
    /// The state. All of it moves on at once, at the end of a step.
    pub carried: Vec<Carried>,
    /// What each step does.
    pub body: Vec<Statement>,
}

/// One number of a loop's state.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    /// Its value before the loop.
    pub initial: Id,
    /// Its name within a step.
    pub current: Id,
    /// Its value for the next step.
    pub next: Id,
    /// Its name after the loop.
    pub last: Id,
}

/// What every backend runs for one item.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Every value traced, live or not. Operands come before their users.
    pub nodes: Vec<Node>,
    /// The work for each item. Values that never vary are not in it.
    pub body: Vec<Statement>,
    /// The results.
    pub outputs: Vec<Id>,
    /// The length of each per-item array.
    pub arrays: Vec<usize>,
    /// How many stored columns the source must have.
    pub columns: usize,
    /// The nets that it reads, each with whether it is scrambled.
    pub nets: Vec<(DigitalNet, bool)>,
    /// How many draw sites were traced, by sharing and distribution.
    pub sites: [[u32; 2]; 2],
}

impl Program {
    /// How a value is made. The ids after the values' stand for the arrays, and give `None`.
    pub(crate) fn op(&self, id: Id) -> Option<Op> {
        self.nodes.get(id).map(|node| node.op)
    }

    /// A rough count of the operations for one item.
    pub fn cost(&self) -> u64 {
        fn block(statements: &[Statement]) -> u64 {
            statements.iter().fold(1, |total, statement| {
                total.saturating_add(match statement {
                    Statement::Repeat(inner) => {
                        block(&inner.body).saturating_mul(inner.steps.into())
                    }
                    _ => 1,
                })
            })
        }
        block(&self.body)
    }
}
