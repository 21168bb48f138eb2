//! A program with its values placed in registers.

use mithra_core::plumbing::{Binary, Site, Ternary, Unary};

/// Where a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// A register: one number for each item of the tile.
    Register(usize),
    /// One quad, for a value that all items share.
    Shared(usize),
    /// One of the four registers that hold a block of draws, as the step has it.
    Drawn(usize),
}

#[derive(Debug)]
pub(super) enum Instruction {
    /// Computes a value into a place.
    Set(Place, Value),
    /// Draws inside a loop, into the four registers of a [`Place::Drawn`].
    DrawSteps(usize, Site),
    Clear(Array),
    Store {
        array: Array,
        index: Place,
        value: Place,
    },
    Repeat {
        steps: u32,
        step: Place,
        body: Vec<Instruction>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Copy(Place),
    Index,
    Column(usize),
    /// A draw outside any loop.
    Draw(Site),
    Table(usize, Place),
    Point(usize, Place),
    Load(Array, Place),
    Unary(Unary, Place),
    Binary(Binary, [Place; 2]),
    Ternary(Ternary, [Place; 3]),
}

/// Consecutive registers, one for each entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Array {
    pub(super) first: usize,
    pub(super) len: usize,
}

#[derive(Debug, Default)]
pub(super) struct Code {
    pub(super) instructions: Vec<Instruction>,
    /// All are registers.
    pub(super) outputs: Vec<Place>,
    pub(super) registers: usize,
    /// The first value of each shared place.
    pub(super) shared: Vec<f64>,
    /// The first register of each drawn place.
    pub(super) drawn: Vec<usize>,
}
