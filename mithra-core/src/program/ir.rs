//! The form of a program: typed values in SSA form, with structured loops.

use std::panic::Location;

pub use super::ids::{ArrayId, Id, NetId, ParamId, TableId};
pub use crate::math::operation::{Binary, Definition, Ternary, Type, Unary};
use crate::random::DigitalNet;
use crate::random::site::Site;

/// The user's line that traced something. A kernel that was read from its stored form has none.
pub(crate) type Origin = Option<&'static Location<'static>>;

/// How a value is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A literal, as the bits of an `f64`.
    Literal(u64),
    /// A parameter.
    Param(ParamId),
    /// The item's path index.
    Index,
    /// The item's entry in a stored column.
    Column(usize),
    /// A random draw.
    Draw(Site),
    /// The number of a [`Loop`]'s step.
    Step,
    /// A part of a [`Loop`]'s state, within a step or after the last.
    State,
    /// An entry of a parameter table.
    Table(TableId, Id),
    /// The item's coordinate in a net, in a dimension that is the same for all items.
    Point(NetId, Id),
    /// An entry of a per-item array.
    Load(ArrayId, Id),
    /// A function of one value.
    Unary(Unary, Id),
    /// A function of two values.
    Binary(Binary, [Id; 2]),
    /// A function of three values.
    Ternary(Ternary, [Id; 3]),
}

/// A pattern for every operation that has no operands.
macro_rules! inputs {
    () => {
        Op::Literal(_)
            | Op::Param(_)
            | Op::Index
            | Op::Column(_)
            | Op::Draw(_)
            | Op::Step
            | Op::State
    };
}
pub(crate) use inputs;

impl Op {
    /// The values that it reads.
    pub fn operands(&self) -> &[Id] {
        match self {
            inputs!() => &[],
            Self::Table(_, a) | Self::Point(_, a) | Self::Load(_, a) | Self::Unary(_, a) => {
                std::slice::from_ref(a)
            }
            Self::Binary(_, operands) => operands,
            Self::Ternary(_, operands) => operands,
        }
    }

    /// The same operation on other values.
    #[must_use]
    pub fn with_operands(self, mut other: impl FnMut(Id) -> Id) -> Self {
        match self {
            inputs!() => self,
            Self::Table(table, a) => Self::Table(table, other(a)),
            Self::Point(net, a) => Self::Point(net, other(a)),
            Self::Load(array, a) => Self::Load(array, other(a)),
            Self::Unary(op, a) => Self::Unary(op, other(a)),
            Self::Binary(op, operands) => Self::Binary(op, operands.map(other)),
            Self::Ternary(op, operands) => Self::Ternary(op, operands.map(other)),
        }
    }

    /// Its name, types and cost.
    #[inline]
    pub fn definition(self) -> Definition {
        let (name, operands, cost): (_, &[Type], _) = match self {
            Self::Literal(_) => ("literal", &[], 1),
            Self::Param(_) => ("param", &[], 1),
            Self::Index => ("index", &[], 1),
            Self::Column(_) => ("column", &[], 1),
            Self::Draw(site) => (site.distribution.name(), &[], 32),
            Self::Step => ("step", &[], 1),
            Self::State => ("state", &[], 1),
            Self::Table(..) => ("table", &[Type::Number], 1),
            Self::Point(..) => ("point", &[Type::Number], 64),
            Self::Load(..) => ("load", &[Type::Number], 1),
            Self::Unary(op, _) => return op.definition(),
            Self::Binary(op, _) => return op.definition(),
            Self::Ternary(op, _) => return op.definition(),
        };
        Definition { name, operands, result: Type::Number, cost }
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
    /// What it is.
    pub ty: Type,
    /// What it changes with.
    pub varies: Varies,
    /// Whether it is a read whose index must be in range, or an index that must be exact. Engines
    /// clamp and round either way: the check is a transform of the program.
    pub(crate) checked: bool,
    pub(crate) origin: Origin,
}

impl Node {
    /// Whether a [`Statement::Let`] computes it, and not the host or a loop.
    pub(crate) fn has_statement(&self) -> bool {
        self.varies != Varies::Never && !matches!(self.op, Op::Step | Op::State)
    }
}

/// One step of a program.
#[derive(Clone, Debug)]
pub enum Statement {
    /// Computes a value.
    Let(Id),
    /// Makes an array of zeros, which lasts until the end of the block.
    Clear(ArrayId),
    /// Writes an entry of an array.
    Store(Store),
    /// Runs a loop.
    Repeat(Loop),
}

/// A write to an array.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    /// The array.
    pub array: ArrayId,
    /// The entry.
    pub index: Id,
    /// What is written.
    pub value: Id,
    /// As for a [`Node`].
    pub(crate) checked: bool,
    pub(crate) origin: Origin,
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

/// What a kernel does for one item.
#[derive(Clone, Debug, Default)]
pub struct Ir {
    /// Every value made, live or not. Operands come before their users.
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
    pub(crate) sites: [[u32; 2]; 2],
}

impl Ir {
    /// Every value, with its id.
    pub(crate) fn values(&self) -> impl Iterator<Item = (Id, &Node)> {
        self.nodes.iter().enumerate().map(|(index, node)| (Id::new(index), node))
    }

    /// The type of what `op` gives, and what that changes with.
    #[inline]
    pub(crate) fn infer(&self, op: Op) -> (Type, Varies) {
        let varies = match op {
            Op::Literal(_) | Op::Param(_) => Varies::Never,
            Op::Step => Varies::ByStep,
            Op::Index | Op::Column(_) | Op::Draw(_) | Op::State | Op::Point(..) | Op::Load(..) => {
                Varies::ByItem
            }
            Op::Table(..) | Op::Unary(..) | Op::Binary(..) | Op::Ternary(..) => op
                .operands()
                .iter()
                .fold(Varies::Never, |most, &id| most.max(self.nodes[id].varies)),
        };
        match op {
            Op::Unary(Unary::Frozen, a) => (self.nodes[a].ty, varies),
            _ => (op.definition().result, varies),
        }
    }

    /// Adds a value, which is in no block yet.
    #[inline]
    pub(crate) fn push(&mut self, op: Op, checked: bool, origin: Origin) -> Id {
        let (ty, varies) = self.infer(op);
        self.nodes.push(Node { op, ty, varies, checked, origin });
        Id::new(self.nodes.len() - 1)
    }

    /// The sum of `weight` over what one run of these statements runs.
    pub(crate) fn total(statements: &[Statement], weight: &impl Fn(&Statement) -> u64) -> u64 {
        let of = |statement: &Statement| match statement {
            Statement::Repeat(inner) => Self::total(&inner.body, weight)
                .saturating_add(weight(statement))
                .saturating_mul(inner.steps.into()),
            _ => weight(statement),
        };
        statements.iter().map(of).fold(0, u64::saturating_add)
    }

    /// The draws that one run of these statements makes.
    pub(crate) fn draws(&self, statements: &[Statement]) -> u64 {
        let is_draw = |id: Id| matches!(self.nodes[id].op, Op::Draw(_));
        Self::total(statements, &|s| matches!(*s, Statement::Let(id) if is_draw(id)).into())
    }

    /// A rough count of the operations for one item.
    pub fn cost(&self) -> u64 {
        Self::total(&self.body, &|_| 1).saturating_add(1)
    }
}

/// Calls `visit` on each statement, those in loops included.
pub(crate) fn walk<'a>(statements: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in statements {
        visit(statement);
        if let Statement::Repeat(inner) = statement {
            walk(&inner.body, visit);
        }
    }
}
