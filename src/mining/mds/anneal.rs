//! Bae, Qiu and Fox's deterministic annealing of SMACOF.
//!
//! At a temperature T in L dimensions, each dissimilarity is less by the *shift* T√(2L), and no less
//! than 0. So the farthest pairs are placed first, while points can still pass through each other.

use serde::{Deserialize, Serialize};

use super::{Dissimilarities, Embedding, Mds, Model, by_row, evaluate};
use crate::mining::lanes::{dot, square_between};
use crate::random::Draws;
use crate::{NativeBackend, Result, Watched};

/// After the plain fit, the best so far is heated to each of these shares of the largest dissimilarity.
/// The first forgets the start, and the others mend what that has left poor.
const HEATS: [f64; 3] = [1.0, 0.6, 0.35];
/// Each shift is this share of the last.
const COOLING: f64 = 0.92;
/// It ends at this share of the mean dissimilarity.
const FROZEN: f64 = 0.04;
/// A temperature ends when a step is this share of the positions' size, in squares.
const SETTLED: f64 = 1e-5;
const MOST_ROUNDS_EACH: u64 = 30;
/// Heat flattens the positions onto a line, which no step of SMACOF leaves. So each cooling shakes
/// them by this share of their size.
const SHAKE: f64 = 1e-2;
/// A fit whose stress is about this share of the squared dissimilarities leaves nothing to find.
const EXACT: f64 = 1e-12;

#[derive(Serialize, Deserialize)]
struct Annealed {
    now: Model,
    /// The best fit before this heat, and the heats that have begun.
    best: Option<Model>,
    heats: usize,
    shift: f64,
    /// The rounds at this shift, and whether they are to end.
    rounds: u64,
    is_settled: bool,
}

pub(super) fn run(
    initial: Model,
    tolerance: f64,
    matrix: &Dissimilarities,
    backend: &dyn NativeBackend,
    rounds: Watched<'_, Embedding>,
) -> Result<Embedding> {
    let largest = |numbers: &[f64]| numbers.iter().copied().fold(0.0, f64::max);
    let mean = |numbers: &[f64]| numbers.iter().sum::<f64>() / numbers.len() as f64;
    let of_rows = by_row(matrix, backend, |_, row| vec![largest(row), mean(row)])?;
    let (hottest, coldest) = (largest(&of_rows[0]), FROZEN * mean(&of_rows[1]));

    let exact = EXACT * dot(&of_rows[1], &of_rows[1]) * matrix.count() as f64;
    let step = |old: &Annealed| {
        let (best, heats, shift, rounds) = (old.best.clone(), old.heats, old.shift, old.rounds + 1);
        if old.is_settled && !old.is_last() {
            let (shift, heats, best) = match shift > 0.0 {
                true => (shift, heats, best),
                false if old.now.stress <= exact => {
                    return Ok(Annealed { now: old.now.clone(), best, heats: HEATS.len(), ..*old });
                }
                false => (HEATS[heats] * hottest, heats + 1, Some(old.now.clone())),
            };
            let shift = if COOLING * shift > coldest { COOLING * shift } else { 0.0 };
            let now = evaluate(matrix, shaken(&old.now.next, shift.to_bits()), shift, backend)?;
            return Ok(Annealed { now, best, heats, shift, rounds: 1, is_settled: false });
        } else if shift > 0.0 {
            let now = evaluate(matrix, old.now.next.clone(), shift, backend)?;
            let moved = now.positions.iter().zip(&now.next).map(|(a, b)| square_between(a, b));
            let is_settled =
                moved.sum::<f64>() <= SETTLED * squares(&now.next) || rounds >= MOST_ROUNDS_EACH;
            return Ok(Annealed { now, best, heats, shift, rounds, is_settled });
        }
        let now = old.now.improved(matrix, backend)?;
        // Only a fit that has beaten the best gets more rounds than a plain one.
        let is_ahead = best.as_ref().is_some_and(|best| now.stress < best.stress);
        let is_settled =
            old.now.is_settled(&now, tolerance) || !is_ahead && rounds >= Mds::DEFAULT_ROUNDS;
        let now = best.clone().filter(|_| is_settled && !is_ahead).unwrap_or(now);
        Ok(Annealed { now, best, heats, shift, rounds, is_settled })
    };
    let initial =
        Annealed { now: initial, best: None, heats: 0, shift: 0.0, rounds: 0, is_settled: false };
    let found = rounds
        .with(|rounds| rounds.among(matrix.part().ranks()).depending_on(tolerance))
        .of(|round, model: &Annealed| model.now.embedding(round.done, false))
        .run(initial, step, |_, new| new.is_settled && new.is_last())?;
    let Annealed { now, best, .. } = found.model;
    let best = best.filter(|best| best.stress <= now.stress).unwrap_or(now);
    Ok(best.embedding(found.rounds, found.converged))
}

impl Annealed {
    fn is_last(&self) -> bool {
        self.heats == HEATS.len() && self.shift == 0.0
    }
}

fn squares(columns: &[Vec<f64>]) -> f64 {
    columns.iter().map(|column| dot(column, column)).sum()
}

fn shaken(columns: &[Vec<f64>], seed: u64) -> Vec<Vec<f64>> {
    let size = SHAKE * (squares(columns) / (columns.len() * columns[0].len()) as f64).sqrt();
    let shake = |(axis, column): (u64, &Vec<f64>)| {
        let mut draws = Draws::new(seed, axis);
        column.iter().map(|x| x + size * draws.normal()).collect()
    };
    (0..).zip(columns).map(shake).collect()
}
