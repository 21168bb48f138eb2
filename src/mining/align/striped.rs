//! One target, cut into as many stretches as there are lanes. It suits a few long sequences.
//!
//! The layout is Farrar's. Gaps that cross from one stretch to the next are found by a scan, after
//! Daily and others, and are brought in as the next row is read, so each row takes one pass.

use fearless_simd::Simd;

use super::Scoring;
use super::cells::{Cells, PADDING, greatest};

/// The residues of a query between looks at whether the scores still fit.
const BETWEEN_CHECKS: usize = 1 << 10;

/// The best score of each query with the target, unless one passes `limit`.
pub(super) fn align<S: Simd, V: Cells<S>>(
    simd: S,
    scoring: &Scoring,
    queries: &[&[u8]],
    target: &[u8],
    limit: u32,
) -> Option<Vec<u32>> {
    let (len, zero) = (target.len().div_ceil(V::LEN).max(1), V::all(simd, 0));
    let scores_of = |scores: &Vec<i16>| {
        let score =
            |at: usize| target.get(at).map_or(PADDING, |&residue| scores[usize::from(residue)]);
        Vec::from_iter((0..len).map(|i| V::from_fn(simd, |lane| score(lane * len + i).into())))
    };
    let profile = Vec::from_iter(scoring.matrix.iter().map(scores_of));
    let score = |query: &&[u8]| {
        let mut state = State { row: vec![[zero; 2]; len], entering: zero, last: zero, best: zero };
        for residues in query.chunks(BETWEEN_CHECKS) {
            simd.vectorize(
                #[inline(always)]
                || {
                    for &residue in residues {
                        state.advance(simd, scoring, &profile[usize::from(residue)]);
                    }
                },
            );
            if greatest(state.best) > limit {
                return None;
            }
        }
        Some(greatest(state.best))
    };
    queries.iter().map(score).collect()
}

/// The last row of the table.
struct State<V> {
    /// Each place's score, leaving aside gaps from an earlier stretch; and that with a gap open
    /// from above.
    row: Vec<[V; 2]>,
    /// The score of such a gap as it enters each stretch.
    entering: V,
    /// The score of the place before each stretch.
    last: V,
    best: V,
}

impl<V> State<V> {
    /// Moves on by one residue of the query.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, scoring: &Scoring, scores: &[V])
    where
        V: Cells<S>,
    {
        let (zero, open, extend) =
            (V::all(simd, 0), V::all(simd, scoring.open), V::all(simd, scoring.extend));
        let (mut diagonal, mut entered, mut along, mut best) =
            (self.last, self.entering, zero, self.best);
        for ([cell, down], &score) in self.row.iter_mut().zip(scores) {
            let above = (*cell).max(entered);
            entered = (entered - extend).max(zero);
            *down = (*down - extend).max(above - open);
            let matched = (std::mem::replace(&mut diagonal, above) + score).max(zero);
            let own = matched.max(*down);
            (best, *cell) = (best.max(matched), own.max(along));
            along = (along - extend).max(own - open);
        }
        self.best = best;

        let (ends, extend) = (self.row[self.row.len() - 1][0], i64::from(scoring.extend));
        let (stretch, mut gap, mut last) = (self.row.len() as i64 * extend, 0, 0);
        for lane in 0..V::LEN {
            // Only a score that has wrapped can fail to fit, and then the result is not used.
            self.entering.as_mut_slice()[lane] = gap.try_into().unwrap_or_default();
            self.last.as_mut_slice()[lane] = last.try_into().unwrap_or_default();
            last = (gap - stretch + extend).max(ends.as_slice()[lane].into().into());
            gap = (gap - stretch).max(along.as_slice()[lane].into().into()).max(0);
        }
    }
}
