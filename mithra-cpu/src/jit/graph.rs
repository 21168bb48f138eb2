//! The body of a loop, as vector operations in SSA form.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use mithra_core::plumbing::Function;

/// The instruction set, by the bytes in its vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Avx2 = 32,
    Avx512 = 64,
}

/// A value, by the number of the node that makes it.
pub(super) type Id = u32;

/// Memory that the caller lends, through which the loop moves by a stride in each turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stream {
    Tile,
    Items,
    Folds,
}

/// Eight bytes of a routine's own data, which its caller may set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word(pub(super) u32);

/// Where a vector is. No two addresses of a graph may overlap, if either is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) stream: Stream,
    /// In bytes.
    pub(crate) offset: u32,
    /// More bytes, which are known only at run time.
    pub(crate) moved: Option<Word>,
}

/// Where a value can be read from. Offsets are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Home {
    /// These bits in every 64.
    Literal(u64),
    /// The same of a word of the data.
    Word(Word),
    /// One of the caller's shared numbers in every lane: its offset, and whether it is a double.
    Shared(u32, bool),
    /// A vector in the data.
    Data(u32),
    Stream(Address),
}

/// What a node does. Most are one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    /// It takes no instruction until another needs it in a register.
    Read(Home),
    Write(Home),
    Add,
    Sub,
    Mul,
    Div,
    /// The second operand on a tie or a NaN, as is the next.
    Max,
    Min,
    Sqrt,
    /// By x86's number of a direction.
    Round(u8),
    /// a b + c, with whether the product is negated, and whether c is.
    MulAdd(bool, bool),
    Scale,
    Plus,
    Minus,
    And,
    Or,
    Xor,
    /// Any bitwise function of three, by its truth table.
    Logic(u8),
    Shl(u8),
    Shr(u8),
    WideningMul,
    /// By x86's number of a predicate. It gives a mask.
    Compare(u8),
    Both,
    Either,
    Not,
    /// Of a mask, the value where it is clear, and that where it is set.
    Blend,
    /// Of indices, and the vector whose lanes they name.
    Permute,
    /// `vshufps`, which works within each 16 bytes.
    Shuffle(u8),
    /// The even 32-bit lanes of the first operand, and the odd ones of the second.
    Alternate,
    /// The even blocks of 16 bytes of two vectors, or else the odd ones.
    Blocks(bool),
    UpperHalf,
    /// The doubles of the singles in a vector's lower half.
    Widen,
    /// The 32-bit integers of some floats, left in memory.
    Indices,
    /// A vector of 16 bytes from each of several rows of a table.
    Pieces(Pieces),
    /// Of a mask, a function's usual value, and its operands. It is that value unless the mask has a
    /// lane set, and then the function's by its whole formula.
    Mend(Mended),
}

/// Which pieces of which rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pieces {
    /// The offset in the data of the piece of row 0.
    pub(super) start: u32,
    /// The logarithm of a row's bytes.
    pub(super) shift: u8,
    /// The first of the indices that is used. Each further piece takes that 16 bytes of lanes later.
    pub(super) lane: u8,
}

/// A function's place in [`Nodes::mended`].
pub(super) type Mended = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) op: Op,
    /// Whether its lanes have 64 bits, and not 32.
    pub(super) wide: bool,
    count: u8,
    operands: [Id; 4],
}

impl Node {
    pub(super) fn new(op: Op, wide: bool, given: &[Id]) -> Self {
        let operands = std::array::from_fn(|i| given.get(i).copied().unwrap_or(0));
        Self { op, wide, count: given.len() as u8, operands }
    }

    pub(super) fn operands(&self) -> &[Id] {
        &self.operands[..self.count.into()]
    }

    pub(super) fn is_mask(&self) -> bool {
        matches!(self.op, Op::Compare(_) | Op::Both | Op::Either | Op::Not)
    }
}

/// What a [`Graph`] has recorded.
#[derive(Default)]
pub(super) struct Nodes {
    /// Operands come before their users.
    pub(super) all: Vec<Node>,
    /// By node: how far into its strand it comes, and that strand's [delay](Graph::delay).
    pub(super) ranks: Vec<[u32; 2]>,
    pub(super) numbers: HashMap<Node, Id>,
    pub(super) data: Data,
    pub(super) mended: Vec<Function>,
}

/// A routine's constants, tables, arguments and spilled values.
#[derive(Default)]
pub(super) struct Data {
    pub(super) words: Vec<u64>,
    /// The offsets of those that are shared.
    known: HashMap<Vec<u64>, u32>,
    /// The single words that have been put among the first.
    near: usize,
}

impl Data {
    /// The first words are kept for single ones. Code finds the data by the middle of those, so that
    /// under AVX-512 their offsets take one byte and not four.
    const NEAR: usize = 128;
    pub(super) const ORIGIN: usize = 8 * Self::NEAR / 2;

    /// The offset of some new words. More than one start a line of the cache.
    pub(super) fn push(&mut self, words: &[u64]) -> u32 {
        self.words.resize(self.words.len().max(Self::NEAR), 0);
        if let (&[word], ..Self::NEAR) = (words, self.near) {
            self.words[self.near] = word;
            self.near += 1;
            return 8 * (self.near as u32 - 1);
        }
        let start = self.words.len().next_multiple_of(words.len().next_power_of_two().min(8));
        self.words.resize(start, 0);
        self.words.extend(words);
        8 * start as u32
    }

    /// The same for words that never change.
    pub(super) fn constant(&mut self, words: &[u64]) -> u32 {
        self.known.get(words).copied().unwrap_or_else(|| {
            let offset = self.push(words);
            *self.known.entry(words.into()).or_insert(offset)
        })
    }
}

/// Records one turn of a loop. An operation that it has seen is not recorded again.
pub(crate) struct Graph {
    pub(crate) width: Width,
    pub(super) nodes: RefCell<Nodes>,
    rank: Cell<u32>,
    delay: Cell<u32>,
    /// Whether a formula's rare cases are recorded in full. If not, they are left out, and this is the
    /// mask of the lanes that have needed them.
    pub(super) thorough: bool,
    pub(super) doubt: Cell<Option<Id>>,
}

impl Graph {
    pub(crate) fn new(width: Width) -> Self {
        let (nodes, rank, delay, doubt) = Default::default();
        Self { width, nodes, rank, delay, thorough: false, doubt }
    }

    /// A new argument.
    pub(crate) fn word(&self) -> Word {
        Word(self.nodes.borrow_mut().data.push(&[0]))
    }

    /// Starts a strand of work that does not depend on those before.
    pub(crate) fn restart(&self) {
        self.rank.set(0);
    }

    /// Has what follows run later, by this percentage of a strand's length. Strands that are out of step
    /// want different parts of the processor at any one time.
    pub(crate) fn delay(&self, percent: usize) {
        self.delay.set(percent as u32);
    }

    /// Calls `record` for each of `N` rows that do not depend on each other, to be run side by side.
    pub(crate) fn abreast<T, const N: usize>(&self, mut record: impl FnMut(usize) -> T) -> [T; N] {
        let (first, mut last) = (self.rank.get(), 0);
        let rows = std::array::from_fn(|row| {
            self.rank.set(first);
            let result = record(row);
            last = self.rank.get().max(last);
            result
        });
        self.rank.set(last);
        rows
    }

    pub(super) fn node(&self, id: Id) -> Node {
        self.nodes.borrow().all[id as usize]
    }

    pub(super) fn push(&self, op: Op, wide: bool, operands: &[Id]) -> Id {
        let (nodes, node) = (&mut *self.nodes.borrow_mut(), Node::new(op, wide, operands));
        if !operands.is_empty() {
            self.rank.set(self.rank.get() + 1);
        }
        *nodes.numbers.entry(node).or_insert_with(|| {
            nodes.ranks.push([self.rank.get(), self.delay.get()]);
            nodes.all.push(node);
            nodes.all.len() as Id - 1
        })
    }

    pub(super) fn read(&self, home: Home) -> Id {
        self.push(Op::Read(home), true, &[])
    }

    /// A vector of these bits in each lane.
    pub(super) fn literal(&self, bits: u64, wide: bool) -> Id {
        self.read(Home::Literal(if wide { bits } else { bits << 32 | bits & 0xFFFF_FFFF }))
    }

    /// A vector that starts with these words.
    pub(super) fn vector(&self, mut words: Vec<u64>) -> Id {
        words.resize(8, 0);
        let offset = self.nodes.borrow_mut().data.constant(&words);
        self.read(Home::Data(offset))
    }
}
