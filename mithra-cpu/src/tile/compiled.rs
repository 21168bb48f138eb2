//! A program with its values placed in registers.

use std::ops::Range;

use mithra_core::plumbing::{
    Binary, Distribution, Integral, NetId, Op, Site, TableId, TallyId, Unary,
};

use super::chain::Link;

/// Where a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// A register: one number for each item of the tile.
    Register(usize),
    /// One number, for a value that all items share.
    Shared(usize),
    /// One of the four registers that hold a block of draws, as the step has it.
    Drawn(usize),
}

/// Where an integer's low and high halves are, in `f32`. Any other value has one place, twice.
pub(super) type Halves = [Place; 2];

/// The most tables that are read together.
pub(super) const ABREAST: usize = 4;

#[derive(Debug)]
pub(super) enum Instruction {
    /// Runs these of the code's links.
    Chain(Range<usize>),
    /// Computes a value into a register.
    Set(Place, Value),
    /// Computes an integer, or a value from integers.
    SetWords(Halves, Words),
    /// Reads one of the code's groups of tables at an index.
    Tables(usize, Place),
    /// Draws inside a loop, into the four registers of a [`Place::Drawn`].
    DrawSteps(usize, Site),
    Clear(Array),
    Store {
        array: Array,
        index: Place,
        value: Place,
    },
    Add {
        tally: TallyId,
        bin: Place,
        weight: Place,
    },
    /// A loop: its number among the code's loops, and its body.
    Repeat(usize, Vec<Instruction>),
    /// A stretch that is worth [compiling](super::fused): its number, and its instructions.
    Fused(usize, Vec<Instruction>),
}

/// What is worth a loop of its own.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Index,
    Column(usize),
    /// A draw outside any loop.
    Draw(Site),
    /// A search in one of the code's tables of knots.
    Cell(usize, Place),
    Point(NetId, Place),
    Load(Array, Place),
    Function(Unary, Place),
    FunctionOfTwo(Binary, [Place; 2]),
    /// e^(a x + b), given x and the shared places of a and b.
    ExpOfLine(Place, [usize; 2]),
}

/// What works on the bits of lanes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Words {
    Index,
    Column(usize),
    Function(Integral, [Halves; 3]),
}

/// Consecutive registers, one for each entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Array {
    pub(super) first: usize,
    pub(super) len: usize,
}

/// The values of a loop that change with its step, and not with the item.
#[derive(Debug)]
pub(super) struct Steps {
    pub(super) count: u32,
    pub(super) stride: u64,
    /// The shared place of the step's number. Those of `ops` follow it.
    pub(super) first: usize,
    /// Their operands are shared places.
    pub(super) ops: Vec<Op>,
    pub(super) packing: Option<Packing>,
    pub(super) sifting: Option<Sifting>,
    /// The shared place of the condition of a branch that all items take, or none.
    pub(super) gate: Option<usize>,
    /// If its body is compiled to take [`STEPS`] at once, the first of the shared places for those.
    pub(super) unrolled: Option<usize>,
}

/// The steps that a loop whose whole body is compiled takes at once.
pub(super) const STEPS: usize = 4;

impl Steps {
    /// Those of the step's number and of `ops`.
    pub(super) fn places(&self) -> Range<usize> {
        self.first..self.first + 1 + self.ops.len()
    }

    /// Where a shared value is for one of the steps that are taken at once.
    pub(super) fn place_in(&self, step: usize, place: usize) -> usize {
        let own = self.unrolled.filter(|_| self.places().contains(&place));
        own.map_or(place, |first| first + step * self.places().len() + place - self.first)
    }
}

/// How the items that are in a loop, or take a branch, get registers of their own.
#[derive(Debug)]
pub(super) struct Packing {
    pub(super) enter: Place,
    pub(super) again: Option<Place>,
    /// Each register within that outlasts a step, with the place outside that it starts from.
    pub(super) entries: Vec<[Place; 2]>,
    /// Each register of the state, with that outside in which it ends.
    pub(super) exits: Vec<[Place; 2]>,
    /// The drawn places within, but for those of loops that are packed again.
    pub(super) drawn: Vec<usize>,
}

/// What moves with an item, in a loop that is [left out](super::sifted) for those with a state of zeros.
#[derive(Debug)]
pub(super) struct Sifting {
    pub(super) state: Vec<Place>,
    /// Those, and all others that it reads from before itself.
    pub(super) registers: Vec<Place>,
    /// Nothing reads these afterwards.
    pub(super) arrays: Vec<Array>,
}

#[derive(Debug, Default)]
pub(super) struct Compiled {
    pub(super) instructions: Vec<Instruction>,
    pub(super) links: Vec<Link<Place>>,
    pub(super) loops: Vec<Steps>,
    /// All are registers.
    pub(super) outputs: Vec<Halves>,
    pub(super) registers: usize,
    /// Those of them that are entries of arrays.
    pub(super) entries: usize,
    /// The first bits of each shared place.
    pub(super) shared: Vec<u64>,
    /// Tables of one length that are read together, each with where its entry goes.
    pub(super) tables: Vec<Vec<(TableId, Place)>>,
    pub(super) knots: Vec<TableId>,
    /// The first register of each drawn place, and what it holds.
    pub(super) drawn: Vec<usize>,
    pub(super) distributions: Vec<Distribution>,
}
