//! One target, cut into as many stretches as there are lanes. It suits a few long sequences.
//!
//! The layout is Farrar's. Gaps that cross from one stretch to the next are found by a scan, after
//! Daily and others, so the time does not depend on the residues.

use super::Scoring;
use super::cells::{Cells, LANES, PADDING, Score};
use crate::SimdLevel;

/// The best score of each query with the target.
pub(super) fn align<S: Score>(scoring: &Scoring, queries: &[&[u8]], target: &[u8]) -> Vec<u32> {
    let len = target.len().div_ceil(LANES).max(1);
    let scores_of = |scores: &Vec<i16>| {
        let score =
            |at: usize| target.get(at).map_or(PADDING, |&residue| scores[usize::from(residue)]);
        Vec::from_iter(
            (0..len).map(|i| Cells(std::array::from_fn(|lane| S::from(score(lane * len + i))))),
        )
    };
    let profile = Vec::from_iter(scoring.matrix.iter().map(scores_of));
    let score = |query: &&[u8]| {
        let (mut row, mut best) = (vec![[Cells::all(0); 2]; len], Cells::all(0));
        SimdLevel::current().vectorize(
            #[inline(always)]
            || {
                for &residue in *query {
                    best = advance(scoring, &profile[usize::from(residue)], &mut row, best);
                }
            },
        );
        best.0.into_iter().map(|score: S| score.into() as u32).max().unwrap_or(0)
    };
    queries.iter().map(score).collect()
}

/// Moves on by one residue of the query. `row` has each place's score, and that with a gap open.
#[inline(always)]
fn advance<S: Score>(
    scoring: &Scoring,
    scores: &[Cells<S>],
    row: &mut [[Cells<S>; 2]],
    mut best: Cells<S>,
) -> Cells<S> {
    let (zero, open, extend) =
        (Cells::<S>::all(0), Cells::all(-scoring.open), Cells::all(-scoring.extend));
    let (mut diagonal, mut along) = (zero, zero);
    diagonal.0[1..].copy_from_slice(&row[row.len() - 1][0].0[..LANES - 1]);
    for ([cell, down], &score) in row.iter_mut().zip(scores) {
        let matched = std::mem::replace(&mut diagonal, *cell).plus(score).max(zero);
        (best, *cell) = (best.max(matched), matched.max(*down));
        along = along.plus(extend).max(cell.plus(open));
    }

    let (stretch, mut carried) = (row.len() as i64 * i64::from(scoring.extend), 0);
    for leaving in &mut along.0 {
        let entering = S::narrowed(carried as i32);
        carried =
            (carried - stretch).max(std::mem::replace(leaving, entering).into().into()).max(0);
    }
    for [cell, down] in row {
        let opened = cell.plus(open);
        *cell = cell.max(along);
        (*down, along) = (down.plus(extend).max(cell.plus(open)), along.plus(extend).max(opened));
    }
    best
}
