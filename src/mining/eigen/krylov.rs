//! Rayleigh and Ritz's method, on a basis that grows by the residuals until they are small.

use super::{Pair, Problem, Times, add, jacobi, length, random};
use crate::Result;
use crate::mining::lanes::dot;

/// Orthonormal vectors, each with its product by the matrix.
#[derive(Default)]
struct Basis {
    vectors: Vec<Vec<f64>>,
    products: Vec<Vec<f64>>,
}

/// The greatest pairs, as many as the `guesses`. It has no cap: the basis is given more room at each
/// restart, so at worst it spans the whole space, where the answer is exact.
pub(super) fn solve(
    problem: &Problem,
    guesses: &[Pair],
    times: &mut impl Times,
) -> Result<Vec<Pair>> {
    let (len, count) = (problem.sizes.len(), guesses.len());
    // A random vector leans to the large rows, so that what is orthogonal to it stays clear of them.
    let fresh = |number| {
        random(len, count + number).iter().zip(&problem.sizes).map(|(x, size)| x * size).collect()
    };
    let start = |(number, (value, vector)): (usize, &Pair)| {
        if *value > 0.0 { vector.clone() } else { fresh(number) }
    };
    let (mut basis, mut room, mut values) = (Basis::default(), 4 * count + 24, Vec::new());
    let mut block = Vec::from_iter(guesses.iter().enumerate().map(start));
    while basis.extend(block, times)? {
        values = basis.diagonalise();
        let residual = |(i, &value): (usize, &f64)| {
            let mut residual = basis.products[i].clone();
            basis.project_out(&mut residual);
            (length(&residual) > problem.allowed(value, &basis.vectors[i])).then_some(residual)
        };
        block = values.iter().enumerate().take(count).filter_map(residual).collect();
        if basis.vectors.len() + block.len() > room {
            basis.vectors.truncate(room / 2);
            basis.products.truncate(room / 2);
            room += count;
        }
    }
    let mut pairs = Vec::from_iter(values.into_iter().zip(basis.vectors).take(count));
    pairs.retain(|(value, vector)| *value > problem.rounding(vector));
    pairs.resize(count, (0.0, vec![0.0; len]));
    Ok(pairs)
}

impl Basis {
    fn project_out(&self, vector: &mut [f64]) {
        for other in &self.vectors {
            let shadow = dot(vector, other);
            add(vector, -shadow, other);
        }
    }

    /// Adds whatever is new in some vectors, and says whether anything was.
    fn extend(&mut self, block: Vec<Vec<f64>>, times: &mut impl Times) -> Result<bool> {
        let known = self.vectors.len();
        for mut vector in block {
            // If a second pass still takes much away, all that the first left was rounding.
            let [once, twice] = [(); 2].map(|()| {
                self.project_out(&mut vector);
                length(&vector)
            });
            if twice > 0.5 * once {
                self.vectors.push(vector.iter().map(|x| x / twice).collect());
            }
        }
        let grown = self.vectors.len() > known;
        if grown {
            self.products.extend(times(&self.vectors[known..])?);
        }
        Ok(grown)
    }

    /// Turns it into the best eigenvectors that it spans, and gives their values, greatest first.
    fn diagonalise(&mut self) -> Vec<f64> {
        let len = self.vectors.len();
        let entry = |i: usize, j: usize| dot(&self.vectors[i.min(j)], &self.products[i.max(j)]);
        let pairs =
            jacobi::pairs((0..len).map(|i| (0..len).map(|j| entry(i, j)).collect()).collect());
        for rows in [&mut self.vectors, &mut self.products] {
            let mix = |(_, weights): &Pair| {
                let mut sum = vec![0.0; rows[0].len()];
                weights.iter().zip(&*rows).for_each(|(&weight, row)| add(&mut sum, weight, row));
                sum
            };
            *rows = pairs.iter().map(mix).collect();
        }
        pairs.into_iter().map(|(value, _)| value).collect()
    }
}
