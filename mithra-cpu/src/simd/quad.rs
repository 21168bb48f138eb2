//! Four vectors that move in step, which keeps four chains of instructions in flight.
//!
//! A quad holds consecutive items, four to a lane: item `4 * lane + row`. A lane thus has the four
//! paths that share a block of Philox, and the lowest two levels of the tree need no shuffles.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;
use mithra_core::plumbing::{
    Bits, Float, Format, Function, Mask, Polar, Scalar, Table, Words, fine_uniform,
    scale_in_halves, uniform,
};

use super::Level;

/// Those of `f32` under AVX-512.
const MOST_LANES: usize = 16;

/// An array of `$body` for each row, as one primitive of the level `S`.
#[rustfmt::skip]
macro_rules! rows {
    ($row:ident => $body:expr) => {
        S::primitive(#[inline(always)] || [
            { let $row = 0; $body },
            { let $row = 1; $body },
            { let $row = 2; $body },
            { let $row = 3; $body },
        ])
    };
}

/// A quad of `f64` or `f32`.
pub(crate) trait Quad: Float + 'static {
    type Level: Level;
    type Lane: Scalar;
    const LANES: usize;
    const ITEMS: usize = 4 * Self::LANES;
    /// How many quads of 64-bit lanes have as many items.
    const WIDE: usize;

    fn splat(level: Self::Level, value: f64) -> Self;
    fn splat_lane(level: Self::Level, value: Self::Lane) -> Self;
    /// Reads `ITEMS` consecutive items.
    fn load(level: Self::Level, items: &[Self::Lane]) -> Self;
    fn all(mask: Self::Mask) -> bool;
    /// A bit for each slot whose number is not 0.
    fn nonzero(self) -> u64;
    /// The numbers of some quads by *slot*, which is their order in memory: row after row.
    fn slots(quads: &[Self]) -> &[Self::Lane];
    fn slots_mut(quads: &mut [Self]) -> &mut [Self::Lane];
    /// The slot of an item, counted from the start of a quad.
    #[inline(always)]
    fn slot(item: usize) -> usize {
        item - item % Self::ITEMS + item % 4 * Self::LANES + item % Self::ITEMS / 4
    }
    fn row(&self, row: usize) -> &[Self::Lane];
    fn row_mut(&mut self, row: usize) -> &mut [Self::Lane];
    /// Rows `skip..skip + 4` of the eight in `self` and `next`.
    fn shifted(self, next: Self, skip: usize) -> Self;
    /// The items, in order, as `WIDE` quads of doubles: this is the one numbered `part`.
    #[inline(always)]
    fn widen(self, part: usize) -> Doubles<Self::Level> {
        Doubles([
            self.widen_row(part, 0),
            self.widen_row(part, 1),
            self.widen_row(part, 2),
            self.widen_row(part, 3),
        ])
    }
    /// One row of that.
    fn widen_row(&self, part: usize, row: usize) -> <Self::Level as Simd>::f64s;
    /// One of its items.
    #[inline(always)]
    fn item(&self, item: usize) -> f64 {
        self.row(item % 4)[item / 4].into()
    }
    /// Calls `visit` with each row and lane, and with the [`entry`](mithra_core::plumbing::entry)
    /// of `len` that the number there names.
    #[inline(always)]
    fn each_entry(self, len: usize, mut visit: impl FnMut(usize, usize, usize)) {
        for part in 0..Self::WIDE {
            let (index, integers) = (self.widen(part), f64::FORMAT.integers());
            let (zero, last) = (index.constant(0.0), index.constant((len - 1) as f64));
            // Adding that leaves an integer in the low bits. A NaN does not raise the zero.
            let shifted = zero.raised_to(index).lowered_to(last).floor() + index.constant(integers);
            let entries = shifted.to_bits().minus(index.constant(integers).to_bits());
            for (row, entries) in entries.0.iter().enumerate() {
                for (lane, &entry) in entries.as_slice().iter().enumerate() {
                    visit(row, part * Self::LANES / Self::WIDE + lane, entry as usize);
                }
            }
        }
    }
    /// The entries of `table` that its numbers name.
    #[inline(always)]
    fn look_up(mut self, table: &[f64]) -> Self {
        self.each_entry(table.len(), |row, lane, entry| {
            self.row_mut(row)[lane] = Self::Lane::default().constant(table[entry]);
        });
        self
    }
    /// The same for two or four tables that lie side by side.
    fn look_up_rows<const N: usize>(self, rows: &[[Self::Lane; N]]) -> [Self; N];
    /// The two normals in one of Philox's two words, from `WIDE` quads of blocks.
    fn polar(blocks: &[[Longs<Self::Level>; 2]], word: usize) -> Polar<Self>;
    /// The two halves of that word, as the bits of numbers.
    fn words(blocks: &[[Longs<Self::Level>; 2]], word: usize) -> [Self; 2];
    /// The uniforms of `WIDE` quads of 64-bit fractions.
    fn points(fractions: &[Longs<Self::Level>]) -> Self;
}

macro_rules! operators {
    ($quad:ident: $($op:ident $method:ident),*) => {$(
        impl<S: Level> $op for $quad<S> {
            type Output = Self;
            inlined! {
                fn $method(self, other: Self) -> Self { Self(rows!(i => $op::$method(self.0[i], other.0[i]))) }
            }
        }
    )*};
}

macro_rules! quads {
    (
        $floats:ident($vector:ident of $lane:ty), $bits:ident($words:ident of $word:ty), $mask:ident($masks:ident),
        $lookup:ident, $scale:ident, $raise:ident, $lower:ident, $abreast:ident
    ) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub(crate) struct $floats<S: Level>(pub(crate) [S::$vector; 4]);

        #[derive(Clone, Copy)]
        pub(crate) struct $bits<S: Level>(pub(crate) [S::$words; 4]);

        #[derive(Clone, Copy)]
        pub(crate) struct $mask<S: Level>([S::$masks; 4]);

        operators!($floats: Add add, Sub sub, Mul mul, Div div);

        impl<S: Level> Neg for $floats<S> {
            type Output = Self;
            inlined! {
                fn neg(self) -> Self { Self(rows!(i => -self.0[i])) }
            }
        }

        impl<S: Level> Float for $floats<S> {
            type Bits = $bits<S>;
            type Mask = $mask<S>;
            const FORMAT: &'static Format = <$lane as Float>::FORMAT;
            const CALLS_APART: bool = S::SCALAR;

            #[inline(never)]
            fn call_apart(function: Function, operands: &[Self]) -> Self {
                let (mut result, all) = ([operands[0]], Self::slots(operands));
                for (slot, value) in Self::slots_mut(&mut result).iter_mut().enumerate() {
                    let lanes = [0, 1, 2].map(|i| all[i % operands.len() * Self::ITEMS + slot]);
                    *value = <$lane>::call_apart(function, &lanes);
                }
                result[0]
            }

            inlined! {
                fn constant(self, value: f64) -> Self { Self::splat(self.0[0].token(), value) }
                fn mul_add(self, a: Self, b: Self) -> Self { Self(rows!(i => self.0[i].mul_add_precise(a.0[i], b.0[i]))) }
                fn sqrt(self) -> Self { Self(rows!(i => self.0[i].sqrt())) }
                fn abs(self) -> Self { Self(rows!(i => self.0[i].abs())) }
                fn floor(self) -> Self { Self(rows!(i => self.0[i].floor())) }
                fn nearest(self) -> Self { Self(rows!(i => self.0[i].round_ties_even())) }
                fn less(self, other: Self) -> $mask<S> { $mask(rows!(i => self.0[i].simd_lt(other.0[i]))) }
                fn at_most(self, other: Self) -> $mask<S> { $mask(rows!(i => self.0[i].simd_le(other.0[i]))) }
                fn equal(self, other: Self) -> $mask<S> { $mask(rows!(i => self.0[i].simd_eq(other.0[i]))) }
                fn select(mask: $mask<S>, yes: Self, no: Self) -> Self { Self(rows!(i => mask.0[i].select(yes.0[i], no.0[i]))) }
                fn to_bits(self) -> $bits<S> { $bits(rows!(i => self.0[i].bitcast())) }
                fn from_bits(bits: $bits<S>) -> Self { Self(rows!(i => bits.0[i].bitcast())) }
                fn lookup(table: &'static Table, index: $bits<S>) -> Self {
                    Self(rows!(i => index.0[i].token().$lookup(table, index.0[i])))
                }
                fn abreast(self) -> Self { Self(self.0[0].token().$abreast(self.0)) }
                fn raised_to(self, floor: Self) -> Self { Self(rows!(i => self.0[i].token().$raise(self.0[i], floor.0[i]))) }
                fn lowered_to(self, ceiling: Self) -> Self { Self(rows!(i => self.0[i].token().$lower(self.0[i], ceiling.0[i]))) }
                fn rarely(mask: $mask<S>, usual: Self, rare: impl FnOnce() -> Self) -> Self {
                    let [a, b, c, d] = mask.0;
                    if ((a | b) | (c | d)).any_true() { Self::select(mask, rare(), usual) } else { usual }
                }
                fn scale(self, exponent: Self, eighths: $bits<S>) -> Self {
                    if S::SCALES {
                        Self(rows!(i => self.0[i].token().$scale(self.0[i], exponent.0[i])))
                    } else {
                        scale_in_halves(self, eighths)
                    }
                }
            }
        }

        impl<S: Level> Bits for $bits<S> {
            inlined! {
                fn constant(self, value: u64) -> Self { Self([S::$words::splat(self.0[0].token(), value as $word); 4]) }
                fn plus(self, other: Self) -> Self { Self(rows!(i => self.0[i] + other.0[i])) }
                fn minus(self, other: Self) -> Self { Self(rows!(i => self.0[i] - other.0[i])) }
                fn and(self, other: Self) -> Self { Self(rows!(i => self.0[i] & other.0[i])) }
                fn or(self, other: Self) -> Self { Self(rows!(i => self.0[i] | other.0[i])) }
                fn xor(self, other: Self) -> Self { Self(rows!(i => self.0[i] ^ other.0[i])) }
                fn shl(self, by: u32) -> Self { Self(rows!(i => self.0[i] << by)) }
                fn shr(self, by: u32) -> Self { Self(rows!(i => self.0[i] >> by)) }
            }
        }

        impl<S: Level> Mask for $mask<S> {
            inlined! {
                fn and(self, other: Self) -> Self { Self(rows!(i => self.0[i] & other.0[i])) }
                fn or(self, other: Self) -> Self { Self(rows!(i => self.0[i] | other.0[i])) }
                fn not(self) -> Self { Self(rows!(i => !self.0[i])) }
            }
        }
    };
}

quads!(Doubles(f64s of f64), Longs(u64s of u64), LongMask(mask64s), lookup_f64, scale_f64, raise_f64, lower_f64, abreast_f64);
quads!(Singles(f32s of f32), Ints(u32s of u32), IntMask(mask32s), lookup_f32, scale_f32, raise_f32, lower_f32, abreast_f32);

impl<S: Level> Words for Longs<S> {
    inlined! {
        fn abreast(self) -> Self { if S::ROOMY { self } else { Doubles::from_bits(self).abreast().to_bits() } }
        fn widening_mul(self, other: Self) -> Self { Self(rows!(i => self.0[i].token().widening_mul(self.0[i], other.0[i]))) }
    }
}

/// The part of [`Quad`] that is the same in both precisions.
macro_rules! layout {
    ($vector:ident of $lane:ty) => {
        type Level = S;
        type Lane = $lane;
        const LANES: usize = S::$vector::LEN;

        inlined! {
            fn splat(level: S, value: f64) -> Self { Self([S::$vector::splat(level, value as $lane); 4]) }
            fn splat_lane(level: S, value: $lane) -> Self { Self([S::$vector::splat(level, value); 4]) }
            fn load(level: S, items: &[$lane]) -> Self {
                let [a, b, c, d] = rows!(i => S::$vector::from_slice(level, &items[i * Self::LANES..][..Self::LANES]));
                let ((even, odd), (next_even, next_odd)) = (a.deinterleave(b), c.deinterleave(d));
                let ((first, third), (second, fourth)) = (even.deinterleave(next_even), odd.deinterleave(next_odd));
                Self([first, second, third, fourth])
            }
            fn all(mask: Self::Mask) -> bool { let [a, b, c, d] = mask.0; ((a & b) & (c & d)).all_true() }
            fn nonzero(self) -> u64 {
                let [a, b, c, d] = rows!(i => (!self.0[i].simd_eq(0.0)).to_bitmask() << (i * Self::LANES));
                a | b | c | d
            }
            #[allow(unsafe_code, reason = "a slot must be found with one addition")]
            fn slots(quads: &[Self]) -> &[$lane] {
                const { assert!(size_of::<Self>() == Self::ITEMS * size_of::<$lane>()) };
                // SAFETY: a vector is laid out as the array of its lanes, and a quad as four vectors.
                unsafe { std::slice::from_raw_parts(quads.as_ptr().cast(), quads.len() * Self::ITEMS) }
            }
            #[allow(unsafe_code, reason = "a slot must be found with one addition")]
            fn slots_mut(quads: &mut [Self]) -> &mut [$lane] {
                let len = Self::slots(quads).len();
                // SAFETY: as for `slots`, and any bits make a vector.
                unsafe { std::slice::from_raw_parts_mut(quads.as_mut_ptr().cast(), len) }
            }
            fn row(&self, row: usize) -> &[$lane] { self.0[row].as_slice() }
            fn row_mut(&mut self, row: usize) -> &mut [$lane] { self.0[row].as_mut_slice() }
            fn shifted(self, next: Self, skip: usize) -> Self {
                Self(rows!(i => if skip + i < 4 { self.0[skip + i] } else { next.0[(skip + i) % 4] }))
            }
        }

        /// Whole rows are copied and then dealt out. A gather for each table is several times slower.
        #[inline(always)]
        fn look_up_rows<const N: usize>(self, rows: &[[$lane; N]]) -> [Self; N] {
            const { assert!(N == 2 || N == 4) };
            let (level, mut entries) = (self.0[0].token(), [[0; MOST_LANES]; 4]);
            self.each_entry(rows.len(), #[inline(always)] |row, lane, entry| entries[row][lane] = entry);
            let dealt = rows!(i => {
                let mut found = [[0.0; N]; MOST_LANES];
                for lane in 0..Self::LANES {
                    found[lane] = rows[entries[i][lane]];
                }
                let found = found.as_flattened();
                if N == 4 {
                    Self::load(level, found).0
                } else {
                    let first = S::$vector::from_slice(level, &found[..Self::LANES]);
                    let (even, odd) = first.deinterleave(S::$vector::from_slice(level, &found[Self::LANES..][..Self::LANES]));
                    [even, odd, even, odd]
                }
            });
            let columns = rows!(table => Self(rows!(i => dealt[i][table])));
            *columns.first_chunk().expect("there are at most four")
        }
    };
}

impl<S: Level> Quad for Doubles<S> {
    layout!(f64s of f64);
    const WIDE: usize = 1;

    #[inline(always)]
    fn points(fractions: &[Longs<S>]) -> Self {
        fine_uniform(fractions[0])
    }

    #[inline(always)]
    fn widen_row(&self, _: usize, row: usize) -> S::f64s {
        self.0[row]
    }

    #[inline(always)]
    fn polar(blocks: &[[Longs<S>; 2]], word: usize) -> Polar<Self> {
        Polar::of_word(blocks[0][word])
    }

    #[inline(always)]
    fn words(blocks: &[[Longs<S>; 2]], word: usize) -> [Self; 2] {
        let word = blocks[0][word];
        [Self::from_bits(word.shr(32)), Self::from_bits(word.and(word.constant(u32::MAX.into())))]
    }
}

impl<S: Level> Quad for Singles<S> {
    layout!(f32s of f32);
    const WIDE: usize = 2;

    #[inline(always)]
    fn points(fractions: &[Longs<S>]) -> Self {
        uniform(halves(fractions[0], fractions[1])[0])
    }

    #[inline(always)]
    fn widen_row(&self, part: usize, row: usize) -> S::f64s {
        if part == 0 { self.0[row].widen().0 } else { self.0[row].widen().1 }
    }

    #[inline(always)]
    fn polar(blocks: &[[Longs<S>; 2]], word: usize) -> Polar<Self> {
        let [high, low] = halves(blocks[0][word], blocks[1][word]);
        Polar::of_halves(high, low)
    }

    #[inline(always)]
    fn words(blocks: &[[Longs<S>; 2]], word: usize) -> [Self; 2] {
        let [high, low] = halves(blocks[0][word], blocks[1][word]);
        [Self::from_bits(high), Self::from_bits(low)]
    }
}

/// The high halves of the lanes of `a` and then `b`, and their low halves.
#[inline(always)]
fn halves<S: Level>(a: Longs<S>, b: Longs<S>) -> [Ints<S>; 2] {
    let split = rows!(i => a.0[i].bitcast::<S::u32s>().deinterleave(b.0[i].bitcast::<S::u32s>()));
    let (even, odd) = (Ints(rows!(i => split[i].0)), Ints(rows!(i => split[i].1)));
    if cfg!(target_endian = "little") { [odd, even] } else { [even, odd] }
}

impl<S: Level> Doubles<S> {
    /// Quad i of the result has row i of each.
    #[inline(always)]
    pub(crate) fn transpose(quads: [Self; 4]) -> [Self; 4] {
        rows!(i => Self(rows!(j => quads[j].0[i])))
    }

    /// Writes its items in order.
    #[inline(always)]
    pub(crate) fn store(self, items: &mut [f64]) {
        let [first, second, third, fourth] = self.0;
        let ((even, next_even), (odd, next_odd)) =
            (first.interleave(third), second.interleave(fourth));
        let ((a, b), (c, d)) = (even.interleave(odd), next_even.interleave(next_odd));
        rows!(i => [a, b, c, d][i].store_slice(&mut items[i * Self::LANES..][..Self::LANES]));
    }

    /// Takes the lanes of `self` and `next` as one sequence, row after row, and returns its even
    /// and its odd members in the same form.
    #[inline(always)]
    pub(crate) fn unzip(self, next: Self) -> [Self; 2] {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, next.0);
        let split = [a.deinterleave(b), c.deinterleave(d), e.deinterleave(f), g.deinterleave(h)];
        [Self(rows!(i => split[i].0)), Self(rows!(i => split[i].1))]
    }
}

impl<S: Level> Longs<S> {
    /// `row * by_row + lane * by_lane` in each lane.
    #[inline(always)]
    pub(crate) fn ramp(level: S, by_row: u64, by_lane: u64) -> Self {
        let lanes = S::u64s::from_fn(level, |lane| lane as u64 * by_lane);
        Self(rows!(i => lanes + i * by_row))
    }

    /// Each row from `words`, where they start `by_row` apart.
    #[inline(always)]
    pub(crate) fn load(level: S, words: &[u64], by_row: usize) -> Self {
        Self(rows!(i => S::u64s::from_slice(level, &words[i * by_row..][..S::u64s::LEN])))
    }
}
