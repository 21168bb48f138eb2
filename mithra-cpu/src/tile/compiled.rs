//! A program with its values placed in registers.

use std::ops::Range;

use mithra_core::plumbing::{NetId, Op, Site, TableId, Unary};

use super::chain::Link;

/// Where a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// A register: one number for each item of the tile.
    Register(usize),
    /// One number, for a value that all items share.
    Shared(usize),
    /// One of the four registers that hold a block of draws, as the step has it.
    Drawn(usize),
}

#[derive(Debug)]
pub(super) enum Instruction {
    /// Runs these of the code's links.
    Chain(Range<usize>),
    /// Computes a value into a register.
    Set(Place, Value),
    /// Draws inside a loop, into the four registers of a [`Place::Drawn`].
    DrawSteps(usize, Site),
    Clear(Array),
    Store {
        array: Array,
        index: Place,
        value: Place,
    },
    /// A loop: its number among the code's loops, and its body.
    Repeat(usize, Vec<Instruction>),
}

/// What is worth a loop of its own.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Index,
    Column(usize),
    /// A draw outside any loop.
    Draw(Site),
    Table(TableId, Place),
    Point(NetId, Place),
    Load(Array, Place),
    Function(Unary, Place),
    /// e^(a x + b), given x and the shared places of a and b.
    ExpOfLine(Place, [usize; 2]),
}

/// Consecutive registers, one for each entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Array {
    pub(super) first: usize,
    pub(super) len: usize,
}

/// The values of a loop that change with its step, and not with the item.
#[derive(Debug)]
pub(super) struct Steps {
    pub(super) count: u32,
    /// The shared place of the step's number. Those of `ops` follow it.
    pub(super) first: usize,
    /// Their operands are shared places.
    pub(super) ops: Vec<Op>,
}

#[derive(Debug, Default)]
pub(super) struct Compiled {
    pub(super) instructions: Vec<Instruction>,
    pub(super) links: Vec<Link<Place>>,
    pub(super) loops: Vec<Steps>,
    /// All are registers.
    pub(super) outputs: Vec<Place>,
    pub(super) registers: usize,
    /// The first value of each shared place.
    pub(super) shared: Vec<f64>,
    /// The first register of each drawn place.
    pub(super) drawn: Vec<usize>,
}
