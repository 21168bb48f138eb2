//! The primitives of the maths functions, as nodes of a graph.

use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

use mithra_core::plumbing::{
    Bits, Float, Format, Function, Lane, Mask, Table, Unary, Words, exp_of_moderate, exp_unclamped,
    is_moderate, scale_in_halves,
};

use super::graph::{Address, Graph, Home, Id, Mended, Op, Pieces, Width, Word};
use super::simplify::{ALWAYS, AT_MOST, EQUAL, LESS};

/// Whether an `L` has 64 bits.
const fn is_wide<L>() -> bool {
    size_of::<L>() == 8
}

macro_rules! vectors {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name<'a, L>(&'a Graph, pub(super) Id, PhantomData<L>);

        impl<'a, L> $name<'a, L> {
            pub(super) fn of(graph: &'a Graph, id: Id) -> Self {
                Self(graph, id, PhantomData)
            }

            /// An operation on this and on some others.
            fn then(&self, op: Op, others: &[Id]) -> Self {
                let mut operands = [self.1; 4];
                operands[1..=others.len()].copy_from_slice(others);
                Self::of(self.0, self.0.operation(op, is_wide::<L>(), &operands[..=others.len()]))
            }
        }
    )*};
}

vectors! {
    /// A vector of `L`.
    Floats,
    /// A vector of integers as wide as `L`.
    Integers,
    /// The result of comparing two vectors of `L`.
    Masks
}

/// Some tables side by side, in a routine's data.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    start: u32,
    len: usize,
    /// A power of two, or 0 if each is a column that one instruction can read.
    stride: usize,
}

/// Lanes of either width, packed into words.
fn packed<L: Lane>(lanes: impl Iterator<Item = L>) -> Vec<u64> {
    let lanes = Vec::from_iter(lanes.map(L::to_word));
    let word = |lanes: &[u64]| lanes.iter().rfold(0, |word, lane| word << 32 | lane);
    lanes.chunks(8 / size_of::<L>()).map(word).collect()
}

impl Graph {
    pub(crate) fn constant<L: Lane>(&self, value: L) -> Floats<'_, L> {
        Floats::of(self, self.literal(value.to_word(), is_wide::<L>()))
    }

    /// The caller's shared number with this index.
    pub(crate) fn shared<L: Lane>(&self, index: usize) -> Floats<'_, L> {
        Floats::of(self, self.read(Home::Shared((index * size_of::<L>()) as u32, is_wide::<L>())))
    }

    /// What is at an address as a turn starts.
    pub(crate) fn load<L: Lane>(&self, address: Address) -> Floats<'_, L> {
        Floats::of(self, self.read(Home::Stream(address)))
    }

    pub(crate) fn argument(&self, word: Word) -> Integers<'_, f64> {
        Integers::of(self, self.read(Home::Word(word)))
    }

    /// The vector that has `lane(i)` in lane i.
    pub(crate) fn integers(&self, lane: impl Fn(usize) -> usize) -> Integers<'_, f64> {
        Integers::of(self, self.vector((0..8).map(|i| lane(i) as u64).collect()))
    }

    /// Keeps some columns of `len` entries, which `entry(row, column)` gives.
    pub(crate) fn rows<L: Lane>(
        &self,
        (len, columns): (usize, usize),
        entry: impl Fn(usize, usize) -> L,
    ) -> Rows {
        let lanes = self.width as usize / size_of::<L>();
        let at = |row: usize, column: usize| entry(row.min(len - 1), column.min(columns - 1));
        // AVX2 can permute only singles by a vector of indices.
        let (stride, words) = if len <= lanes && (self.width == Width::Avx512 || !is_wide::<L>()) {
            (0, packed((0..lanes * columns).map(|i| at(i % lanes, i / lanes))))
        } else {
            // The last row is read as 16 bytes too.
            let stride = columns.next_power_of_two();
            (stride, packed((0..len * stride + 4).map(|i| at(i / stride, i % stride))))
        };
        Rows { start: self.nodes.borrow_mut().data.constant(&words), len, stride }
    }
}

impl<'a, L: Lane> Floats<'a, L> {
    /// Writes it, which each address may be once in a turn.
    pub(crate) fn store(self, address: Address) {
        if self.0.node(self.1).op != Op::Read(Home::Stream(address)) {
            self.then(Op::Write(Home::Stream(address)), &[]);
        }
    }

    /// The lower or the upper half of a vector of singles as doubles, or else the doubles themselves.
    pub(crate) fn widen(self, half: usize) -> Floats<'a, f64> {
        let singles = || if half == 0 { self } else { self.then(Op::UpperHalf, &[]) };
        Floats::of(self.0, if is_wide::<L>() { self.1 } else { singles().then(Op::Widen, &[]).1 })
    }

    /// A function of this, and perhaps of `other`. Unless the caller is `sure` that no lane needs its
    /// rare cases, a routine for those is called when one does.
    pub(crate) fn call(self, function: Function, other: Self, sure: bool) -> Self {
        let graph = self.0;
        let usual = match function {
            Function::Unary(Unary::Exp) if graph.width == Width::Avx2 && !graph.thorough => {
                Self::rarely(is_moderate(self * self).not(), exp_of_moderate(self), || self)
            }
            Function::Unary(Unary::Exp) if sure => exp_unclamped(self),
            Function::Unary(op) => op.apply(self),
            Function::Binary(op) => op.apply(self, other),
            Function::Ternary(op) => unreachable!("{op:?} has no rare cases"),
        };
        match graph.doubt.take().filter(|&mask| !sure && graph.truth(mask) != Some(false)) {
            Some(mask) => {
                // An instruction can test only a mask that another has made.
                let always = || graph.push(Op::Compare(ALWAYS), is_wide::<L>(), &[self.1; 2]);
                let mask = if graph.truth(mask).is_some() { always() } else { mask };
                let op = Op::Mend(graph.number_of(function));
                Self::of(graph, graph.push(op, is_wide::<L>(), &[mask, usual.1, self.1, other.1]))
            }
            None => usual,
        }
    }

    /// One column's [entry](mithra_core::plumbing::entry) in the rows that this names.
    pub(crate) fn look_up(self, rows: Rows, column: usize) -> Self {
        let (graph, per_piece) = (self.0, 16 / size_of::<L>());
        // A NaN does not raise the zero. No index is then outside the data.
        let last = self.constant((rows.len - 1) as f64);
        let within = self.constant(0.0).raised_to(self).lowered_to(last);
        if rows.stride == 0 {
            let index = within.floor() + self.constant(L::FORMAT.integers());
            let table = Home::Data(rows.start + column as u32 * graph.width as u32);
            return index.then(Op::Permute, &[graph.read(table)]);
        }
        let (indices, shift) =
            (within.then(Op::Indices, &[]), (rows.stride * size_of::<L>()).ilog2() as u8);
        let start = rows.start + 16 * (column / per_piece) as u32;
        let pieces = |lane| indices.then(Op::Pieces(Pieces { start, shift, lane }), &[]);
        let mix = |a: Self, b: Self, pattern| a.then(Op::Shuffle(pattern), &[b.1]);
        let pair =
            |lane| mix(pieces(lane), pieces(lane + 1), [0x44, 0xEE][2 * column / per_piece % 2]);
        if is_wide::<L>() { pair(0) } else { mix(pair(0), pair(2), [0x88, 0xDD][column % 2]) }
    }

    fn compare(self, predicate: u8, other: Self) -> Masks<'a, L> {
        Masks::of(self.0, self.then(Op::Compare(predicate), &[other.1]).1)
    }
}

impl Graph {
    fn number_of(&self, function: Function) -> Mended {
        let mended = &mut self.nodes.borrow_mut().mended;
        if !mended.contains(&function) {
            mended.push(function);
        }
        mended.iter().take_while(|&&other| other != function).count() as Mended
    }
}

impl Floats<'_, f64> {
    pub(crate) fn lanes(self) -> usize {
        self.0.width as usize / 8
    }

    /// The even lanes of this and of `next` in turn, and the odd ones. Or `by_block`, their
    /// [blocks](Integers::blocks).
    pub(crate) fn unzip(self, next: Self, by_block: bool) -> [Self; 2] {
        let ops =
            if by_block { [false, true].map(Op::Blocks) } else { [0x44, 0xEE].map(Op::Shuffle) };
        ops.map(|op| self.then(op, &[next.1]))
    }

    /// The vector that has lane `from(i)` of this in lane i.
    pub(crate) fn permuted(self, from: impl Fn(usize) -> usize) -> Self {
        let halves = self.0.integers(|lane| 2 * from(lane) * (1 << 32 | 1) + (1 << 32));
        Self::of(self.0, self.0.push(Op::Permute, false, &[halves.1, self.1]))
    }
}

impl<'a> Integers<'a, f64> {
    /// The even blocks of 16 bytes of this and then of `next`, or else the odd ones.
    pub(crate) fn blocks(self, next: Self, odd: bool) -> Self {
        self.then(Op::Blocks(odd), &[next.1])
    }

    /// The high halves of the lanes, and the low ones. Each 16 bytes have two of this vector's, and then
    /// two of `other`'s.
    pub(crate) fn halves<L>(self, other: Self) -> [Integers<'a, L>; 2] {
        [0xDD, 0x88].map(|pattern| self.then(Op::Shuffle(pattern), &[other.1]).cast())
    }

    /// The same bits.
    pub(crate) fn cast<L>(self) -> Integers<'a, L> {
        Integers::of(self.0, self.1)
    }
}

macro_rules! operators {
    ($($op:ident $method:ident),*) => {$(
        impl<L> $op for Floats<'_, L> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.then(Op::$op, &[other.1])
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<L: Lane> Neg for Floats<'_, L> {
    type Output = Self;

    fn neg(self) -> Self {
        self.then(Op::Xor, &[self.constant(-0.0).1])
    }
}

#[rustfmt::skip]
impl<'a, L: Lane> Float for Floats<'a, L> {
    type Bits = Integers<'a, L>;
    type Mask = Masks<'a, L>;
    const FORMAT: &'static Format = L::FORMAT;

    fn constant(self, value: f64) -> Self { self.0.constant(L::default().constant(value)) }
    fn mul_add(self, a: Self, b: Self) -> Self { self.then(Op::MulAdd(false, false), &[a.1, b.1]) }
    fn sqrt(self) -> Self { self.then(Op::Sqrt, &[]) }
    fn floor(self) -> Self { self.then(Op::Round(9), &[]) }
    fn nearest(self) -> Self { self.then(Op::Round(8), &[]) }
    fn less(self, other: Self) -> Masks<'a, L> { self.compare(LESS, other) }
    fn at_most(self, other: Self) -> Masks<'a, L> { self.compare(AT_MOST, other) }
    fn equal(self, other: Self) -> Masks<'a, L> { self.compare(EQUAL, other) }
    fn select(mask: Masks<'a, L>, yes: Self, no: Self) -> Self { Self::of(mask.0, mask.then(Op::Blend, &[no.1, yes.1]).1) }
    fn to_bits(self) -> Integers<'a, L> { Integers::of(self.0, self.1) }
    fn from_bits(bits: Integers<'a, L>) -> Self { Self::of(bits.0, bits.1) }
    fn raised_to(self, floor: Self) -> Self { floor.then(Op::Max, &[self.1]) }
    fn lowered_to(self, ceiling: Self) -> Self { ceiling.then(Op::Min, &[self.1]) }

    fn abs(self) -> Self {
        self.then(Op::And, &[self.to_bits().constant(u64::MAX >> (65 - L::FORMAT.width)).1])
    }

    fn lookup(table: &'static Table, index: Integers<'a, L>) -> Self {
        let (graph, index) = (index.0, Self::from_bits(index));
        let singles = |index: Id, eight: [f32; 8]| {
            let twice = graph.vector(packed(eight.into_iter().chain(eight)));
            graph.push(Op::Permute, false, &[index, twice])
        };
        match (is_wide::<L>(), graph.width) {
            (false, _) => Self::of(graph, singles(index.1, table.singles)),
            (true, Width::Avx512) => index.then(Op::Permute, &[graph.vector(packed(table.doubles.into_iter()))]),
            // Eight doubles are two tables of eight words.
            (true, Width::Avx2) => {
                let index = index.then(Op::Shuffle(0xA0), &[index.1]).1;
                let halves = [table.low_halves, table.high_halves];
                let [low, high] = halves.map(|half| singles(index, half.map(f32::from_bits)));
                Self::of(graph, low).then(Op::Alternate, &[high])
            }
        }
    }

    fn rarely(mask: Masks<'a, L>, usual: Self, rare: impl FnOnce() -> Self) -> Self {
        let graph = mask.0;
        if graph.thorough {
            return Self::select(mask, rare(), usual);
        }
        let any = graph.doubt.get().map_or(mask, |earlier| mask.then(Op::Either, &[earlier]));
        graph.doubt.set(Some(any.1));
        usual
    }

    fn scale(self, exponent: Self, eighths: Integers<'a, L>) -> Self {
        match self.0.width {
            Width::Avx512 => self.then(Op::Scale, &[exponent.1]),
            Width::Avx2 => scale_in_halves(self, eighths),
        }
    }
}

#[rustfmt::skip]
impl<L: Copy> Bits for Integers<'_, L> {
    fn constant(self, value: u64) -> Self { Self::of(self.0, self.0.literal(value, is_wide::<L>())) }
    fn plus(self, other: Self) -> Self { self.then(Op::Plus, &[other.1]) }
    fn minus(self, other: Self) -> Self { self.then(Op::Minus, &[other.1]) }
    fn and(self, other: Self) -> Self { self.then(Op::And, &[other.1]) }
    fn or(self, other: Self) -> Self { self.then(Op::Or, &[other.1]) }
    fn xor(self, other: Self) -> Self { self.then(Op::Xor, &[other.1]) }
    fn shl(self, by: u32) -> Self { self.then(Op::Shl(by as u8), &[]) }
    fn shr(self, by: u32) -> Self { self.then(Op::Shr(by as u8), &[]) }
}

impl Words for Integers<'_, f64> {
    fn widening_mul(self, other: Self) -> Self {
        self.then(Op::WideningMul, &[other.1])
    }
}

#[rustfmt::skip]
impl<L: Copy> Mask for Masks<'_, L> {
    fn and(self, other: Self) -> Self { self.then(Op::Both, &[other.1]) }
    fn or(self, other: Self) -> Self { self.then(Op::Either, &[other.1]) }
    fn not(self) -> Self { self.then(Op::Not, &[]) }
}
