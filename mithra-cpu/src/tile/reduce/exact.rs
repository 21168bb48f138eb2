//! Exact sums by group. A tile's outputs are turned into rows, and each row is added as vectors.

use fearless_simd::prelude::*;
use mithra_core::plumbing::{Float, Grid};

use super::{Machine, TileReducer};
use crate::simd::{Doubles, Level, Quad};

/// The most lanes of doubles at any level.
const MOST_LANES: usize = 8;

pub(super) struct ExactSums<'a, S: Level> {
    level: S,
    /// The output that names the group. The entries follow it.
    output: usize,
    grid: &'a Grid,
    counts: Vec<u64>,
    /// By vector of entries, group and limb. Each holds its limb's shift once for each value too.
    sums: Vec<S::u64s>,
    refused: bool,
    /// For each item of the tile, in the order of its lanes: its group, and a vector of its entries.
    groups: Vec<u32>,
    rows: Vec<S::f64s>,
}

impl<'a, S: Level> ExactSums<'a, S> {
    pub(super) fn new(level: S, output: usize, grid: &'a Grid) -> Self {
        let (counts, sums, refused, groups, rows) = Default::default();
        Self { level, output, grid, counts, sums, refused, groups, rows }
    }

    #[inline(always)]
    fn find_groups<Q: Quad<Level = S>>(&mut self, numbers: &[Q]) {
        self.groups.resize(numbers.len() * Q::ITEMS, 0);
        let (last, mut named) = ((self.grid.groups - 1) as f64, true);
        for (i, groups) in self.groups.chunks_exact_mut(Doubles::<S>::ITEMS).enumerate() {
            let given = numbers[i / Q::WIDE].widen(i % Q::WIDE);
            let zero = given.constant(0.0);
            let fit =
                Doubles::select(zero.at_most(given), given.lowered_to(given.constant(last)), zero);
            // Adding this leaves an integer in the low bits.
            let shifted = fit + given.constant(f64::FORMAT.integers());
            for (row, groups) in groups.chunks_exact_mut(S::f64s::LEN).enumerate() {
                named &= (shifted.0[row] - f64::FORMAT.integers()).simd_eq(given.0[row]).all_true();
                for (group, &bits) in groups.iter_mut().zip(shifted.to_bits().0[row].as_slice()) {
                    *group = bits as u32;
                }
            }
        }
        self.refused |= !named;
        self.groups.iter().for_each(|&group| self.counts[group as usize] += 1);
    }

    /// Fills `rows` from a vector's worth of outputs.
    #[inline(always)]
    fn transpose<Q: Quad<Level = S>>(&mut self, columns: [&[Q]; MOST_LANES]) {
        let (lanes, zero) = (S::f64s::LEN, S::f64s::splat(self.level, 0.0));
        self.rows.resize(self.groups.len(), zero);
        let mut fit = zero.simd_eq(zero);
        for (i, rows) in self.rows.chunks_exact_mut(lanes).enumerate() {
            let (double, mut square) = (i / 4, [zero; MOST_LANES]);
            for lane in 0..lanes {
                square[lane] = columns[lane][double / Q::WIDE].widen_row(double % Q::WIDE, i % 4);
                fit &= square[lane].abs().simd_le(self.grid.largest);
            }
            for _ in 0..lanes.ilog2() {
                let before = square;
                for pair in 0..lanes / 2 {
                    (square[2 * pair], square[2 * pair + 1]) =
                        before[pair].interleave(before[pair + lanes / 2]);
                }
            }
            rows.copy_from_slice(&square[..lanes]);
        }
        self.refused |= !fit.all_true();
    }
}

/// This is `Grid::split`, less the subtraction that `finish` makes once.
#[inline(always)]
fn add_rows<S: Level>((rows, groups): (&[S::f64s], &[u32]), shifts: &[f64], sums: &mut [S::u64s]) {
    for (&(mut rest), &group) in rows.iter().zip(groups) {
        let limbs = &mut sums[group as usize * shifts.len()..][..shifts.len()];
        for (sum, &shift) in limbs.iter_mut().zip(shifts) {
            let shifted = rest + shift;
            rest -= shifted - shift;
            *sum += shifted.bitcast::<S::u64s>();
        }
    }
}

impl<Q: Quad> TileReducer<Q> for ExactSums<'_, Q::Level> {
    fn add(&mut self, machine: &Machine<'_, Q>) {
        let (lanes, Grid { groups, width, shifts, .. }) = (Doubles::<Q::Level>::LANES, self.grid);
        // Not before now, since a small job with many groups never comes here.
        self.counts.resize(*groups, 0);
        let len = width.div_ceil(lanes) * shifts.len() * groups;
        self.sums.resize(len, SimdBase::splat(self.level, 0));
        self.level.vectorize(
            #[inline(always)]
            || {
                self.find_groups(machine.output(self.output));
                for vector in 0..width.div_ceil(lanes) {
                    // Lanes past the last entry repeat it, and are never read.
                    let column = |lane| {
                        machine.output(self.output + (*width).min(1 + vector * lanes + lane))
                    };
                    self.transpose(std::array::from_fn(column));
                    let sums = &mut self.sums[vector * groups * shifts.len()..];
                    let rows = (&self.rows[..], &self.groups[..]);
                    // The usual numbers of limbs have loops that are unrolled.
                    match shifts[..] {
                        [a, b] => add_rows::<Q::Level>(rows, &[a, b], sums),
                        [a, b, c] => add_rows::<Q::Level>(rows, &[a, b, c], sums),
                        _ => add_rows::<Q::Level>(rows, shifts, sums),
                    }
                }
            },
        );
    }

    fn finish(&mut self, words: &mut Vec<u64>) {
        let (lanes, Grid { groups, width, shifts, .. }) = (Doubles::<Q::Level>::LANES, self.grid);
        words.push(self.grid.words() as u64);
        for (group, &count) in self.counts.iter().enumerate() {
            words.push(count);
            for (limb, shift) in shifts.iter().enumerate() {
                let sum = |entry: usize| {
                    self.sums[(entry / lanes * groups + group) * shifts.len() + limb][entry % lanes]
                };
                words.extend(
                    (0..*width)
                        .map(|entry| sum(entry).wrapping_sub(count.wrapping_mul(shift.to_bits()))),
                );
            }
        }
        words.push(std::mem::take(&mut self.refused).into());
        self.counts.fill(0);
        self.sums.fill(SimdBase::splat(self.level, 0));
    }
}
