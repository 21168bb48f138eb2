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
            std::array::from_fn(|i| rounded::<Q>(tables[reads[i % reads.len()].0][entry]))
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

fn rounded<Q: Quad>(value: f64) -> Q::Lane {
    Q::Lane::default().constant(value)
}

/// Finds a number's cell among knots. It is put in one of some even buckets, which leaves few knots
/// to compare it with.
pub(super) struct Search<'a, Q: Quad> {
    knots: &'a [f64],
    /// The first knot, and the buckets to the unit.
    scale: [Q::Lane; 2],
    /// For each bucket, the inner knots before it, and then the next one or NaN.
    buckets: Vec<[Q::Lane; 2]>,
    /// The most knots in a bucket.
    crowding: usize,
}

impl<'a, Q: Quad> Search<'a, Q> {
    /// Past this many for each knot, more buckets cost more than they save.
    const MOST_BUCKETS: usize = 32;

    pub(super) fn new(knots: &'a [f64]) -> Self {
        let (low, high) = (rounded::<Q>(knots[0]), rounded::<Q>(knots[knots.len() - 1]));
        let inner = knots.get(1..knots.len() - 1).unwrap_or_default();
        let mut len = 2 * knots.len();
        loop {
            let density = Q::Lane::nearest_to(len as u64) / (high - low);
            let (mut counts, mut before) = (vec![0_usize; len], 0);
            // Rounding keeps order, so a knot in an earlier bucket than a number's is below it.
            inner.iter().for_each(|&knot| {
                counts[entry(((rounded::<Q>(knot) - low) * density).into(), len)] += 1
            });
            let crowding = counts.iter().copied().max().unwrap_or(0);
            if crowding <= 1 || len >= (Self::MOST_BUCKETS * knots.len()).min(1 << 16) {
                let bucket = |count: &usize| {
                    before += count;
                    [
                        (before - count) as f64,
                        inner.get(before - count).copied().unwrap_or(f64::NAN),
                    ]
                    .map(rounded::<Q>)
                };
                return Self {
                    knots,
                    scale: [low, density],
                    buckets: counts.iter().map(bucket).collect(),
                    crowding,
                };
            }
            len *= 2;
        }
    }

    pub(super) fn find(&self, memory: &mut Memory<Q>, to: Place, from: Place) {
        let (level, last) = (memory.level, self.knots.len().saturating_sub(2) as f64);
        memory.compute(
            to,
            from,
            #[inline(always)]
            |x| {
                let (low, density) =
                    (Q::splat_lane(level, self.scale[0]), Q::splat_lane(level, self.scale[1]));
                let [before, next] = ((x - low) * density).look_up_rows(&self.buckets);
                let mut cell = Q::select(next.at_most(x), before + x.constant(1.0), before);
                for power in
                    (0..usize::BITS - self.crowding.saturating_sub(1).leading_zeros()).rev()
                {
                    let probe =
                        (cell + x.constant(f64::from(1 << power))).lowered_to(x.constant(last));
                    cell = Q::select(probe.look_up(self.knots).at_most(x), probe, cell);
                }
                cell
            },
        );
    }
}
