//! The form of a program: typed values in SSA form, with structured loops.

use std::sync::Arc;

pub use super::ids::{ArrayId, Id, NetId, ParamId, RuleId, TableId, TallyId};
pub use super::tally::TallyShape;
pub use crate::math::integer::Integral;
pub use crate::math::operation::{Binary, Definition, Ternary, Type, Unary};
use crate::random::DigitalNet;
use crate::random::site::{Distribution, Site};

/// The user's line that traced something. A kernel that was read from its stored form has none.
pub(crate) type Origin = Option<super::SourceLine>;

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
    /// An integer literal.
    IntLiteral(i64),
    /// The item's path index, as an integer.
    IntIndex,
    /// The item's entry in a stored column of integers.
    IntColumn(usize),
    /// The number of a table's entries.
    Length(TableId),
    /// A random draw.
    Draw(Site),
    /// The number of a [`Loop`]'s step.
    Step,
    /// A part of a [`Loop`]'s state, within a step or after the last.
    State(Type),
    /// An entry of a parameter table.
    Table(TableId, Id),
    /// How many entries of a rising table are at most a number, leaving out the first and the last.
    Cell(TableId, Id),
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
    /// A function with an integer among its operands or as its result. Places that it has no use for
    /// repeat its last operand.
    Integral(Integral, [Id; 3]),
    /// A condition, a number to report, and the value that it gives. That is at fault, as a read
    /// outside a table is, unless the condition holds.
    Require(RuleId, [Id; 3]),
}

/// A pattern for every operation that has no operands.
macro_rules! inputs {
    () => {
        Op::Literal(_)
            | Op::Param(_)
            | Op::Index
            | Op::Column(_)
            | Op::IntLiteral(_)
            | Op::IntIndex
            | Op::IntColumn(_)
            | Op::Length(_)
            | Op::Draw(_)
            | Op::Step
            | Op::State(_)
    };
}
pub(crate) use inputs;

impl Op {
    /// `op`, given as many operands as it takes.
    pub(crate) fn integral(op: Integral, operands: &[Id]) -> Self {
        Self::Integral(op, std::array::from_fn(|i| operands[i.min(operands.len() - 1)]))
    }

    /// The values that it reads.
    pub fn operands(&self) -> &[Id] {
        match self {
            inputs!() => &[],
            Self::Table(_, a)
            | Self::Cell(_, a)
            | Self::Point(_, a)
            | Self::Load(_, a)
            | Self::Unary(_, a) => std::slice::from_ref(a),
            Self::Binary(_, operands) => operands,
            Self::Ternary(_, operands) | Self::Require(_, operands) => operands,
            Self::Integral(op, operands) => &operands[..op.definition().operands.len()],
        }
    }

    /// The same operation on other values.
    #[must_use]
    pub fn with_operands(self, mut other: impl FnMut(Id) -> Id) -> Self {
        match self {
            inputs!() => self,
            Self::Table(table, a) => Self::Table(table, other(a)),
            Self::Cell(table, a) => Self::Cell(table, other(a)),
            Self::Point(net, a) => Self::Point(net, other(a)),
            Self::Load(array, a) => Self::Load(array, other(a)),
            Self::Unary(op, a) => Self::Unary(op, other(a)),
            Self::Binary(op, operands) => Self::Binary(op, operands.map(other)),
            Self::Ternary(op, operands) => Self::Ternary(op, operands.map(other)),
            Self::Integral(op, operands) => Self::Integral(op, operands.map(other)),
            Self::Require(rule, operands) => Self::Require(rule, operands.map(other)),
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
            Self::IntLiteral(_) => ("int_literal", &[], 1),
            Self::IntIndex => ("int_index", &[], 1),
            Self::IntColumn(_) => ("int_column", &[], 1),
            Self::Length(_) => ("length", &[], 1),
            Self::Cell(..) => ("cell", &[Type::Number], 16),
            Self::Require(..) => ("require", &[Type::Condition, Type::Number], 1),
            Self::Integral(op, _) => return op.definition(),
            Self::Draw(site) => (site.distribution.name(), &[], 32),
            Self::Step => ("step", &[], 1),
            Self::State(_) => ("state", &[], 1),
            Self::Table(..) => ("table", &[Type::Number], 1),
            Self::Point(..) => ("point", &[Type::Number], 64),
            Self::Load(..) => ("load", &[Type::Number], 1),
            Self::Unary(op, _) => return op.definition(),
            Self::Binary(op, _) => return op.definition(),
            Self::Ternary(op, _) => return op.definition(),
        };
        let result = match self {
            Self::IntLiteral(_) | Self::IntIndex | Self::IntColumn(_) => Type::Integer,
            Self::Draw(site) if site.distribution == Distribution::Word => Type::Integer,
            Self::State(ty) => ty,
            _ => Type::Number,
        };
        Definition { name, operands, result, cost }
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
    /// A loop's step: it is the same for every item. No integer has this, nor what is made of one.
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
        self.varies != Varies::Never && !matches!(self.op, Op::Step | Op::State(_))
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
    /// Adds a weight to a bin of a tally.
    Add(Addition),
    /// Runs a loop, or a branch.
    Repeat(Loop),
}

/// A weight for a tally.
#[derive(Clone, Copy, Debug)]
pub struct Addition {
    /// The tally.
    pub tally: TallyId,
    /// The [`entry`] among all of its bins.
    pub bin: Id,
    /// What is added.
    pub weight: Id,
    pub(crate) origin: Origin,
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

/// A loop. A branch is one of a single step, which only some items take.
///
/// A draw in it takes its step from all the loops around it: `outer * stride + inner`.
#[derive(Clone, Debug)]
pub struct Loop {
    /// How many times the body runs, at most.
    pub steps: u32,
    /// What lets an item take fewer steps.
    pub exit: Option<Exit>,
    /// The step's number, from 0.
    pub step: Id,
    /// The state. All of it moves on at once, at the end of a step.
    pub carried: Vec<Carried>,
    /// What each step does.
    pub body: Vec<Statement>,
}

/// The conditions on which an item takes a [`Loop`]'s steps.
#[derive(Clone, Copy, Debug)]
pub struct Exit {
    /// Whether it takes the first.
    pub enter: Id,
    /// After each, whether it takes another. A branch has none.
    pub again: Option<Id>,
    /// What is broken if it would take more than there are. Engines just stop.
    pub(crate) cap: Option<RuleId>,
}

impl Loop {
    /// The steps of the random stream that one run of it takes. Where items may leave, each run
    /// starts a block of four.
    pub fn stride(&self) -> u64 {
        u64::from(self.steps).next_multiple_of(if self.exit.is_some() { 4 } else { 1 })
    }

    /// A guess at the steps that an item takes.
    pub fn likely_steps(&self) -> u32 {
        if self.exit.is_some() { self.steps.min(16) } else { self.steps }
    }

    /// The values that decide its steps.
    pub fn conditions(&self) -> impl Iterator<Item = Id> + use<> {
        self.exit.into_iter().flat_map(|exit| [Some(exit.enter), exit.again]).flatten()
    }
}

/// What an error says of a value, or of a loop's steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rule {
    pub(crate) field: Arc<str>,
    pub(crate) text: Arc<str>,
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
    /// Those of them that must hold integers.
    pub(crate) integer_columns: Vec<usize>,
    /// Its tallies, whose bins lie end to end.
    pub tallies: Vec<TallyShape>,
    pub(crate) rules: Vec<Rule>,
    /// The nets that it reads, each with whether it is scrambled.
    pub nets: Vec<(DigitalNet, bool)>,
    /// How many draw sites were traced, by sharing and distribution.
    pub(crate) sites: [[u32; 3]; 2],
}

impl Ir {
    /// Every value, with its id.
    pub(crate) fn values(&self) -> impl Iterator<Item = (Id, &Node)> {
        self.nodes.iter().enumerate().map(|(index, node)| (Id::new(index), node))
    }

    /// The type of what `op` gives, and what that changes with.
    #[inline]
    pub(crate) fn infer(&self, op: Op) -> (Type, Varies) {
        let operands = op.operands().iter().map(|&id| self.nodes[id].varies);
        let (most, ty) = (operands.max().unwrap_or(Varies::Never), op.definition().result);
        match op {
            Op::Literal(_) | Op::Param(_) | Op::IntLiteral(_) | Op::Length(_) => (ty, most),
            Op::Step => (ty, Varies::ByStep),
            Op::Index | Op::Column(_) | Op::IntIndex | Op::IntColumn(_) => (ty, Varies::ByItem),
            Op::Draw(_) | Op::State(_) | Op::Point(..) | Op::Load(..) => (ty, Varies::ByItem),
            Op::Integral(..) if most == Varies::ByStep => (ty, Varies::ByItem),
            Op::Require(_, [.., a]) if most == Varies::ByStep && self.is_integer(a) => {
                (Type::Integer, Varies::ByItem)
            }
            Op::Unary(Unary::Frozen, a) | Op::Require(_, [.., a]) => (self.nodes[a].ty, most),
            Op::Table(..) | Op::Cell(..) | Op::Integral(..) => (ty, most),
            Op::Unary(..) | Op::Binary(..) | Op::Ternary(..) => (ty, most),
        }
    }

    /// Whether a value is an integer.
    #[inline]
    pub fn is_integer(&self, id: Id) -> bool {
        self.nodes[id].ty == Type::Integer
    }

    pub(crate) fn has_integer_outputs(&self) -> bool {
        self.outputs.iter().any(|&id| self.is_integer(id))
    }

    /// Whether it searches this table, which must then rise.
    pub(crate) fn has_knots(&self, table: TableId) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::Cell(knots, _) if knots == table))
    }

    /// Adds a value, which is in no block yet.
    #[inline]
    pub(crate) fn push(&mut self, op: Op, checked: bool, origin: Origin) -> Id {
        let (ty, varies) = self.infer(op);
        self.nodes.push(Node { op, ty, varies, checked, origin });
        Id::new(self.nodes.len() - 1)
    }

    /// The sum of `weight` over what one run of these statements runs, if loops take these `steps`.
    fn total(
        statements: &[Statement],
        steps: fn(&Loop) -> u32,
        weight: &impl Fn(&Statement) -> u64,
    ) -> u64 {
        let of = |statement: &Statement| match statement {
            Statement::Repeat(inner) => Self::total(&inner.body, steps, weight)
                .saturating_add(weight(statement))
                .saturating_mul(steps(inner).into()),
            _ => weight(statement),
        };
        statements.iter().map(of).fold(0, u64::saturating_add)
    }

    /// The most draws that one run of these statements makes.
    pub(crate) fn draws(&self, statements: &[Statement]) -> u64 {
        let is_draw = |id: Id| matches!(self.nodes[id].op, Op::Draw(_));
        let weight = |s: &Statement| matches!(*s, Statement::Let(id) if is_draw(id)).into();
        Self::total(statements, |inner| inner.steps, &weight)
    }

    /// A rough count of the operations for one item.
    pub fn cost(&self) -> u64 {
        Self::total(&self.body, Loop::likely_steps, &|_| 1).saturating_add(1)
    }

    /// The same count, of the values that `counts` alone.
    pub(crate) fn cost_of(&self, counts: impl Fn(Id) -> bool) -> u64 {
        Self::total(&self.body, Loop::likely_steps, &|s| {
            matches!(*s, Statement::Let(id) if counts(id)).into()
        })
    }

    /// The arrays that it still makes.
    pub(crate) fn live_arrays(&self) -> Vec<ArrayId> {
        let mut arrays = Vec::new();
        walk(&self.body, &mut |statement| {
            if let &Statement::Clear(array) = statement {
                arrays.push(array);
            }
        });
        arrays
    }
}

/// Calls `visit` on each statement, those in loops included.
pub fn walk<'a>(statements: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in statements {
        visit(statement);
        if let Statement::Repeat(inner) = statement {
            walk(&inner.body, visit);
        }
    }
}
