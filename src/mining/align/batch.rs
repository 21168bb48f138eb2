//! Many targets at once, each in a lane of its own.

use super::Scoring;
use super::cells::{Cells, LANES, PADDING, Score};
use crate::SimdLevel;

/// The targets' columns that one sweep of the query takes, so that four chains are in flight and
/// its row is read a quarter as often.
const STRIP: usize = 4;
/// The strips whose scores are held at a time.
const HELD_STRIPS: usize = 1 << 9;

/// For a strip and a residue of the query, the score in each column and lane.
type Profile<S> = Vec<[Cells<S>; STRIP]>;

/// The best score of each query with each of up to [`LANES`] targets, query by query.
pub(super) fn align<S: Score>(scoring: &Scoring, queries: &[&[u8]], targets: &[&[u8]]) -> Vec<u32> {
    let strips = targets.iter().map(|target| target.len()).max().unwrap_or(0).div_ceil(STRIP);
    let (mut profile, mut profiled, mut scores) = (Vec::new(), None, Vec::new());
    for query in queries {
        // For each residue of the query: its score in the last column, and that with a gap open.
        let (mut row, mut best) = (vec![[Cells::<S>::all(0); 2]; query.len()], Cells::all(0));
        for first in (0..strips).step_by(HELD_STRIPS) {
            if profiled.replace(first) != Some(first) {
                profile = profile_of(scoring, targets, first..strips.min(first + HELD_STRIPS));
            }
            for strip in profile.chunks_exact(scoring.matrix.len()) {
                best = SimdLevel::current().vectorize(
                    #[inline(always)]
                    || sweep(scoring, query, strip, &mut row, best),
                );
            }
        }
        scores.extend(best.0[..targets.len()].iter().map(|&score| score.into() as u32));
    }
    scores
}

fn profile_of<S: Score>(
    scoring: &Scoring,
    targets: &[&[u8]],
    strips: std::ops::Range<usize>,
) -> Profile<S> {
    let letters = scoring.matrix.len();
    let mut profile = vec![[Cells::all(PADDING); STRIP]; strips.len() * letters];
    for (strip, by_letter) in strips.zip(profile.chunks_exact_mut(letters)) {
        for (lane, target) in targets.iter().enumerate().take(LANES) {
            for (column, &residue) in target.iter().skip(strip * STRIP).take(STRIP).enumerate() {
                for (cells, &score) in
                    by_letter.iter_mut().zip(&scoring.matrix[usize::from(residue)])
                {
                    cells[column].0[lane] = score.into();
                }
            }
        }
    }
    profile
}

/// Gotoh's recurrence down one strip.
#[inline(always)]
fn sweep<S: Score>(
    scoring: &Scoring,
    query: &[u8],
    strip: &[[Cells<S>; STRIP]],
    row: &mut [[Cells<S>; 2]],
    mut best: Cells<S>,
) -> Cells<S> {
    let (zero, open, extend) =
        (Cells::all(0), Cells::all(-scoring.open), Cells::all(-scoring.extend));
    let (mut diagonal, mut down) = ([zero; STRIP], [zero; STRIP]);
    for (&residue, [left, across]) in query.iter().zip(row) {
        let (scores, mut cell, mut gap) = (&strip[usize::from(residue)], *left, *across);
        macro_rules! columns {
            ($($i:literal)*) => {$(
                let matched = std::mem::replace(&mut diagonal[$i], cell).plus(scores[$i]).max(zero);
                // The best alignment never ends in a gap.
                best = best.max(matched);
                cell = matched.max(down[$i]).max(gap);
                let opened = cell.plus(open);
                (gap, down[$i]) = (gap.plus(extend).max(opened), down[$i].plus(extend).max(opened));
            )*};
        }
        columns!(0 1 2 3);
        (*left, *across) = (cell, gap);
    }
    best
}
