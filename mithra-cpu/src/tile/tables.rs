//! Reads of tables, and searches among knots.

use fearless_simd::Simd;
use mithra_core::plumbing::{Float, Lane, TableId, entry};

use super::compiled::{ABREAST, Place};
use super::memory::Memory;
use crate::simd::Quad;

/// Tables that are read at one index. Several are laid side by side, so that an item reads one row.
pub(super) struct Group<'a, Q: Quad> {
    first: &'a [f64],
    rows: Vec<[Q::Lane; ABREAST]>,
}

impl<'a, Q: Quad> Group<'a, Q> {
    pub(super) fn new(tables: &'a [std::sync::Arc<[f64]>], reads: &[(TableId, Place)]) -> Self {
        let first = &tables[reads[0].0];
        let row = |entry: usize| {
            std::array::from_fn(|i| rounded(tables[reads[i % reads.len()].0][entry]))
        };
        Self {
            first,
            rows: if reads.len() > 1 { (0..first.len()).map(row).collect() } else { Vec::new() },
        }
    }

    pub(super) fn read(&self, memory: &mut Memory<Q>, reads: &[(TableId, Place)], index: Place) {
        if let [(_, to)] = *reads {
            return memory.compute(
                to,
                index,
                #[inline(always)]
                |quad| quad.look_up(self.first),
            );
        }
        let to: [usize; ABREAST] = std::array::from_fn(|i| memory.start(reads[i % reads.len()].1));
        let (index, len, quads, rows) =
            (memory.start(index), memory.len, &mut memory.quads[..], &self.rows[..]);
        memory.level.vectorize(
            #[inline(always)]
            move || {
                for i in 0..len {
                    [quads[to[0] + i], quads[to[1] + i], quads[to[2] + i], quads[to[3] + i]] =
                        quads[index + i].look_up_rows(rows);
                }
            },
        );
    }
}

pub(super) fn rounded<L: Lane>(value: f64) -> L {
    L::default().constant(value)
}

/// Finds a number's cell among knots. It is put in one of some even buckets, which leaves few knots
/// to compare it with.
pub(super) struct Search<'a, L> {
    pub(super) knots: &'a [f64],
    /// The first knot, and the buckets to the unit.
    scale: [L; 2],
    /// For each bucket, the inner knots before it, and then the next one or NaN.
    pub(super) buckets: Vec<[L; 2]>,
    /// The most knots in a bucket.
    crowding: usize,
    /// The distance between neighbours, if the knots can be computed from it and need no look-up.
    pub(super) spacing: Option<L>,
}

impl<'a, L: Lane> Search<'a, L> {
    /// Past this many for each knot, more buckets cost more than they save.
    const MOST_BUCKETS: usize = 32;

    pub(super) fn new(knots: &'a [f64]) -> Self {
        let (low, high) = (rounded::<L>(knots[0]), rounded::<L>(knots[knots.len() - 1]));
        let inner = knots.get(1..knots.len() - 1).unwrap_or_default();
        let spacing = (high - low) / L::nearest_to(knots.len() as u64 - 1);
        let is_even = |(i, &knot): (u64, &f64)| {
            let (number, computed) =
                Self::nearest_knot(rounded::<L>(knot), [low, spacing], inner.len());
            number.equal(L::nearest_to(i)) && computed.equal(rounded(knot))
        };
        if !inner.is_empty() && (1..).zip(inner).all(is_even) {
            let (scale, spacing) = ([low; 2], Some(spacing));
            return Self { knots, scale, buckets: Vec::new(), crowding: 0, spacing };
        }
        let mut len = 2 * knots.len();
        loop {
            let density = L::nearest_to(len as u64) / (high - low);
            let (mut counts, mut before) = (vec![0_usize; len], 0);
            // Rounding keeps order, so a knot in an earlier bucket than a number's is below it.
            inner.iter().for_each(|&knot| {
                counts[entry(((rounded::<L>(knot) - low) * density).into(), len)] += 1
            });
            let crowding = counts.iter().copied().max().unwrap_or(0);
            if crowding <= 1 || len >= (Self::MOST_BUCKETS * knots.len()).min(1 << 16) {
                let bucket = |count: &usize| {
                    before += count;
                    [
                        (before - count) as f64,
                        inner.get(before - count).copied().unwrap_or(f64::NAN),
                    ]
                    .map(rounded::<L>)
                };
                let buckets = counts.iter().map(bucket).collect();
                return Self { knots, scale: [low, density], buckets, crowding, spacing: None };
            }
            len *= 2;
        }
    }

    /// The number of the one of `inner` even knots that is nearest to `x`, and that knot.
    #[inline(always)]
    fn nearest_knot<F: Float>(x: F, [low, spacing]: [L; 2], inner: usize) -> (F, F) {
        let [low, spacing, density] = [low.into(), spacing.into(), 1.0 / spacing.into()];
        let number = ((x - x.constant(low)) * x.constant(density)).nearest();
        let number = x.constant(1.0).raised_to(number).lowered_to(x.constant(inner as f64));
        (number, number.mul_add(x.constant(spacing), x.constant(low)))
    }

    /// The cell of `x` among knots that have a `spacing`.
    #[inline(always)]
    pub(super) fn even_cell<F: Float>(&self, x: F, spacing: L) -> F {
        // Each knot is its own nearest, so a number between two has one of them.
        let (number, knot) = Self::nearest_knot(x, [self.scale[0], spacing], self.knots.len() - 2);
        F::select(knot.at_most(x), number, number - x.constant(1.0))
    }

    /// The cell of `x` on any lanes, given how to read a bucket and a knot. Mark those `#[inline(always)]`.
    #[inline(always)]
    pub(super) fn cell<F: Float>(
        &self,
        x: F,
        bucket: impl Fn(F) -> [F; 2],
        knot: impl Fn(F) -> F,
    ) -> F {
        let (one, last) = (x.constant(1.0), self.knots.len().saturating_sub(2));
        if let Some(spacing) = self.spacing {
            return self.even_cell(x, spacing);
        }
        let (low, density) = (x.constant(self.scale[0].into()), x.constant(self.scale[1].into()));
        let [before, next] = bucket((x - low) * density);
        let mut cell = F::select(next.at_most(x), before + one, before);
        for power in (0..usize::BITS - self.crowding.saturating_sub(1).leading_zeros()).rev() {
            let probe =
                (cell + x.constant(f64::from(1 << power))).lowered_to(x.constant(last as f64));
            cell = F::select(knot(probe).at_most(x), probe, cell);
        }
        cell
    }

    pub(super) fn find<Q: Quad<Lane = L>>(&self, memory: &mut Memory<Q>, to: Place, from: Place) {
        memory.compute(
            to,
            from,
            #[inline(always)]
            |x| {
                self.cell(
                    x,
                    #[inline(always)]
                    |index| index.look_up_rows(&self.buckets),
                    #[inline(always)]
                    |index| index.look_up(self.knots),
                )
            },
        );
    }
}
