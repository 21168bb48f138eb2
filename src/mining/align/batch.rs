//! Many targets at once, each in a lane of its own.

use std::ops::Range;

use fearless_simd::Simd;

use super::Scoring;
use super::cells::{Cells, PADDING, greatest};

/// The targets' columns that one sweep of the query takes, so that four chains are in flight and
/// its row is read a quarter as often.
const STRIP: usize = 4;
/// The strips whose scores are held at a time.
const HELD_STRIPS: usize = 1 << 9;

/// The best score of each query with each target, query by query, unless one passes `limit`.
pub(super) fn align<S: Simd, V: Cells<S>>(
    simd: S,
    scoring: &Scoring,
    queries: &[&[u8]],
    targets: &[&[u8]],
    limit: u32,
) -> Option<Vec<u32>> {
    let (mut scores, zero) = (vec![0; queries.len() * targets.len()], V::all(simd, 0));
    for (lane, batch) in (0..).step_by(V::LEN).zip(targets.chunks(V::LEN)) {
        let strips = batch.iter().map(|target| target.len()).max().unwrap_or(0).div_ceil(STRIP);
        let (mut profile, mut profiled) = (Vec::new(), None);
        for (query, scores) in queries.iter().zip(scores.chunks_exact_mut(targets.len())) {
            // For each residue of the query: its score in the last column, and that with a gap open.
            let (mut row, mut best) = (vec![[zero; 2]; query.len()], zero);
            for first in (0..strips).step_by(HELD_STRIPS) {
                if profiled.replace(first) != Some(first) {
                    profile =
                        profile_of(simd, scoring, batch, first..strips.min(first + HELD_STRIPS));
                }
                for strip in profile.chunks_exact(scoring.matrix.len()) {
                    best = simd.vectorize(
                        #[inline(always)]
                        || sweep(simd, scoring, query, strip, &mut row, best),
                    );
                }
                if greatest(best) > limit {
                    return None;
                }
            }
            let found = &best.as_slice()[..batch.len()];
            scores[lane..]
                .iter_mut()
                .zip(found)
                .for_each(|(score, &best)| *score = best.into() as u32);
        }
    }
    Some(scores)
}

/// For each strip and each residue of a query, the score in each column and lane.
fn profile_of<S: Simd, V: Cells<S>>(
    simd: S,
    scoring: &Scoring,
    targets: &[&[u8]],
    strips: Range<usize>,
) -> Vec<[V; STRIP]> {
    let letters = scoring.matrix.len();
    let mut profile = vec![[V::all(simd, PADDING); STRIP]; strips.len() * letters];
    for (strip, by_letter) in strips.zip(profile.chunks_exact_mut(letters)) {
        for (lane, target) in targets.iter().enumerate() {
            for (column, &residue) in target.iter().skip(strip * STRIP).take(STRIP).enumerate() {
                for (cells, &score) in
                    by_letter.iter_mut().zip(&scoring.matrix[usize::from(residue)])
                {
                    cells[column].as_mut_slice()[lane] = score.into();
                }
            }
        }
    }
    profile
}

/// Gotoh's recurrence down one strip.
#[inline(always)]
fn sweep<S: Simd, V: Cells<S>>(
    simd: S,
    scoring: &Scoring,
    query: &[u8],
    strip: &[[V; STRIP]],
    row: &mut [[V; 2]],
    mut best: V,
) -> V {
    let (zero, open, extend) =
        (V::all(simd, 0), V::all(simd, scoring.open), V::all(simd, scoring.extend));
    let (mut diagonal, mut down) = ([zero; STRIP], [zero; STRIP]);
    for (&residue, [left, across]) in query.iter().zip(row) {
        let (scores, mut cell, mut gap) = (&strip[usize::from(residue)], *left, *across);
        macro_rules! columns {
            ($($i:literal)*) => {$(
                let matched = (std::mem::replace(&mut diagonal[$i], cell) + scores[$i]).max(zero);
                // The best alignment never ends in a gap.
                best = best.max(matched);
                cell = matched.max(down[$i]).max(gap);
                let opened = cell - open;
                (gap, down[$i]) = ((gap - extend).max(opened), (down[$i] - extend).max(opened));
            )*};
        }
        columns!(0 1 2 3);
        (*left, *across) = (cell, gap);
    }
    best
}
