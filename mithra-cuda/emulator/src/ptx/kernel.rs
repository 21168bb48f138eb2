//! A decoded kernel, in the form that the machine runs.

use std::sync::Arc;

use super::types::Type;
use crate::arithmetic::Operation;
use crate::arithmetic::lanes::Lanes;

/// A register's index among those that the kernel uses.
pub type Slot = usize;

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    /// The whole module's text.
    pub source: Arc<str>,
    pub instructions: Vec<Instruction>,
    pub register_names: Vec<String>,
    pub specials: Vec<(Slot, Special)>,
    /// Each distinct immediate, repeated in every lane.
    pub constants: Vec<Lanes>,
    pub variables: Vec<Variable>,
    pub max_threads: Option<usize>,
    pub required_block: Option<[u32; 3]>,
}

impl Kernel {
    pub fn variables_in(&self, space: Space) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(move |variable| variable.space == space)
    }

    /// The size of the parameter block, a block's shared memory or a thread's local memory.
    pub fn bytes_in(&self, space: Space) -> usize {
        self.variables_in(space).last().map_or(0, |last| last.offset + last.bytes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Local,
    Param,
}

pub struct Variable {
    pub space: Space,
    /// The address that the kernel sees.
    pub address: u64,
    /// Where it is stored within its space.
    pub offset: usize,
    pub bytes: usize,
}

impl Variable {
    /// Addresses are this far apart, so that overrunning one array cannot land in the next.
    pub const SPACING: u64 = 1 << 20;
}

/// A read-only register. Those with a field have one for each axis.
#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    LowerLanes,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Slot),
    Constant(usize),
}

impl Operand {
    /// Fills the places that an instruction does not use. Every kernel's first constant is zero.
    pub const ZERO: Self = Self::Constant(0);
}

pub struct Instruction {
    pub line: usize,
    /// A predicate, and the value that it must have.
    pub guard: Option<(Slot, bool)>,
    pub action: Action,
}

pub enum Action {
    Compute { operation: Operation, to: Slot, from: [Operand; 3] },
    Access(Box<Access>),
    Collective(Box<Collective>),
    Branch { target: usize, uniform: bool },
    Barrier,
    Exit,
}

/// A load, store or atomic.
pub struct Access {
    pub space: Space,
    pub ty: Type,
    pub base: Operand,
    pub offset: u64,
    /// Addresses wrap at the width of the base register.
    pub address_mask: u64,
    pub volatile: bool,
    pub effect: Effect,
}

pub enum Effect {
    Load(Vec<Slot>),
    Store(Vec<Operand>),
    Atomic { update: Update, to: Option<Slot>, from: [Operand; 2] },
}

/// An atomic's new value, from the old one and two operands.
pub type Update = fn(u64, u64, u64) -> u64;

/// A `.sync` instruction, which waits for the lanes in `members`.
pub struct Collective {
    pub members: Operand,
    pub exchange: Exchange,
}

pub enum Exchange {
    Barrier,
    Match { to: Slot, from: Operand },
    Ballot { to: Slot, from: Operand },
    Shuffle { mode: Shuffle, to: Slot, in_range: Option<Slot>, from: [Operand; 3] },
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}
