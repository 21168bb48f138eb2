//! Bae, Qiu and Fox's deterministic annealing of SMACOF.
//!
//! At a temperature T in L dimensions, each dissimilarity is less by the *shift* T√(2L), and no less
//! than 0. So the farthest pairs are placed first, while points can still pass through each other.

use serde::{Deserialize, Serialize};

use super::{Dissimilarities, Embedding, Mds, Model, by_row, evaluate};
use crate::mining::lanes::{dot, square_between};
use crate::random::Draws;
use crate::{NativeBackend, Result, Watched};

/// The first shift is this share of the largest dissimilarity, and each later one of the last.
const COOLING: f64 = 0.92;
/// It ends at this share of the mean dissimilarity.
const FROZEN: f64 = 0.04;
/// A temperature ends when a step is this share of the positions' size, in squares.
const SETTLED: f64 = 1e-5;
const MOST_ROUNDS_EACH: u64 = 30;
/// Heat flattens the positions onto a line, which no step of SMACOF leaves. So each cooling shakes
/// them by this share of their size.
const SHAKE: f64 = 1e-2;
/// A plain fit whose stress is about this share of the squared dissimilarities leaves nothing to find.
const EXACT: f64 = 1e-12;

#[derive(Serialize, Deserialize)]
struct Annealed {
    now: Model,
    /// The plain fit, once that has ended.
    plain: Option<Model>,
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
        let (plain, shift, rounds) = (old.plain.clone(), old.shift, old.rounds + 1);
        if old.is_settled && !old.is_last() {
            if plain.is_none() && old.now.stress <= exact {
                return Ok(Annealed { now: old.now.clone(), plain: Some(old.now.clone()), ..*old });
            }
            let shift = COOLING * if plain.is_none() { hottest } else { shift };
            let shift = if shift > coldest { shift } else { 0.0 };
            let now = evaluate(matrix, shaken(&old.now.next, shift.to_bits()), shift, backend)?;
            let plain = plain.or_else(|| Some(old.now.clone()));
            return Ok(Annealed { now, plain, shift, rounds: 1, is_settled: false });
        } else if shift > 0.0 {
            let now = evaluate(matrix, old.now.next.clone(), shift, backend)?;
            let moved = now.positions.iter().zip(&now.next).map(|(a, b)| square_between(a, b));
            let is_settled =
                moved.sum::<f64>() <= SETTLED * squares(&now.next) || rounds >= MOST_ROUNDS_EACH;
            return Ok(Annealed { now, plain, shift, rounds, is_settled });
        }
        let now = old.now.improved(matrix, backend)?;
        // Only a fit that has beaten the plain one gets more rounds than that did.
        let is_ahead = plain.as_ref().is_some_and(|plain| now.stress < plain.stress);
        let is_settled =
            old.now.is_settled(&now, tolerance) || !is_ahead && rounds >= Mds::DEFAULT_ROUNDS;
        let now = plain.clone().filter(|_| is_settled && !is_ahead).unwrap_or(now);
        Ok(Annealed { now, plain, shift, rounds, is_settled })
    };
    let initial = Annealed { now: initial, plain: None, shift: 0.0, rounds: 0, is_settled: false };
    let found = rounds
        .with(|rounds| rounds.among(matrix.part().ranks()).depending_on(tolerance))
        .of(|round, model: &Annealed| model.now.embedding(round.done, false))
        .run(initial, step, |_, new| new.is_settled && new.is_last())?;
    let Annealed { now, plain, .. } = found.model;
    let best = plain.filter(|plain| plain.stress <= now.stress).unwrap_or(now);
    Ok(best.embedding(found.rounds, found.converged))
}

impl Annealed {
    fn is_last(&self) -> bool {
        self.plain.is_some() && self.shift == 0.0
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
