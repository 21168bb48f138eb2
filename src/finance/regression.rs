//! A conditional mean, fitted by least squares on the host and read in a kernel.

use super::Market;
use crate::math::{self, Real};
use crate::{Error, Result, Var, least_squares};

/// The most variables, or functions, that may be regressed on.
const MOST_VARIABLES: usize = 256;
/// Each term needs this many samples. Any later ones are left out.
const SAMPLES_A_TERM: usize = 24;
/// The samples that place the knots, and that are multiplied out together.
const PLACING: usize = 1024;
const BLOCK: usize = 128;

/// The functions of some variables that a mean is made of: a constant, products up to a degree, and for
/// the first few variables quadratic splines, whose knots are at quantiles of the sample.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Basis {
    variables: usize,
    degree: usize,
    splines: usize,
    knots: usize,
}

impl Basis {
    /// With no more than the variables themselves, if it is `linear`.
    pub(super) fn new(variables: usize, linear: bool) -> Result<Self> {
        let (degree, splines, knots) = match variables {
            _ if variables > MOST_VARIABLES => {
                let rule = format!("it must be at most {MOST_VARIABLES}");
                return Err(Error::invalid(
                    "the number of a regression's variables",
                    variables,
                    rule,
                ));
            }
            _ if linear || variables == 0 => (1, 0, 0),
            1 => (2, 1, 6),
            2 | 3 => (3, variables, 4),
            4..=8 => (2, 1, 6),
            _ => (1, 1, 6),
        };
        Ok(Self { variables, degree, splines, knots })
    }

    pub(super) fn variables(&self) -> usize {
        self.variables
    }

    /// The numbers that place it: each variable's bounds, centre and scale, and then the knots.
    fn placing(&self) -> usize {
        4 * self.variables + self.splines * self.knots
    }

    fn len(&self) -> usize {
        let products =
            (1..=self.degree).fold(1, |all, degree| all * (self.variables + degree) / degree);
        products + self.splines * self.knots
    }

    /// Those of a [`Fit`].
    fn numbers(&self) -> usize {
        self.placing() + self.len() + 2
    }

    /// Its terms at `x`, the plainest first. A variable stays within the sample's bounds.
    #[inline]
    fn terms<R: Real>(&self, x: &[R], place: impl Fn(usize) -> R, terms: &mut Vec<R>) {
        terms.clear();
        terms.push(R::literal(1.0));
        for (i, &x) in x.iter().enumerate().take(self.variables) {
            let within = math::min(math::max(x, place(4 * i)), place(4 * i + 1));
            terms.push((within - place(4 * i + 2)) * place(4 * i + 3));
        }
        let pairs = (1..=self.variables).flat_map(|i| (1..=i).map(move |j| (i, j)));
        for (i, j) in pairs.clone().filter(|_| self.degree > 1) {
            terms.push(terms[i] * terms[j]);
        }
        for (i, j) in pairs.filter(|_| self.degree > 2) {
            (1..=j).for_each(|k| terms.push(terms[i] * terms[j] * terms[k]));
        }
        for knot in 0..self.splines * self.knots {
            let past = terms[1 + knot / self.knots] - place(4 * self.variables + knot);
            terms.push(math::max(past, R::literal(0.0)) * past);
        }
    }
}

/// One fitted mean: the numbers that place its basis, a coefficient for each term, and the least and the
/// most that the samples' values were.
#[derive(Clone, Debug)]
pub(super) struct Fit {
    basis: Basis,
    numbers: Vec<f64>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum()
}

impl Fit {
    /// That which is 0 everywhere.
    pub(super) fn zero(basis: Basis) -> Self {
        Self { basis, numbers: vec![0.0; basis.numbers()] }
    }

    /// Fits `count` samples. Given one's number, `sample` fills in its variables and its `hedges`, and
    /// gives its value. A hedge has a mean of 0 whatever the variables are, and only takes noise away.
    pub(super) fn new(
        basis: Basis,
        hedges: usize,
        count: usize,
        sample: impl Fn(usize, &mut [f64], &mut [f64]) -> f64,
    ) -> Self {
        let mut fit = Self::zero(basis);
        if count == 0 {
            return fit;
        }
        let (mut x, mut hedge) = (vec![0.0; basis.variables], vec![0.0; hedges]);
        let mut columns = vec![Vec::new(); basis.variables];
        for i in 0..count.min(PLACING) {
            sample(i, &mut x, &mut hedge);
            columns.iter_mut().zip(&x).for_each(|(column, &x)| column.push(x));
        }
        columns.into_iter().enumerate().for_each(|(i, column)| fit.place(i, column));

        // A row has the terms, each hedge alone and times the first variable, and the value.
        let used = basis.len().min(count.div_ceil(SAMPLES_A_TERM));
        let len = if used == basis.len() { used + 2 * hedges } else { used };
        let (mut sums, mut block) = (vec![0.0; len * (len + 1)], vec![[0.0; BLOCK]; len + 1]);
        let (mut row, mut bounds) =
            (Vec::new(), vec![[f64::INFINITY, f64::NEG_INFINITY]; basis.variables]);
        let mut values = [f64::INFINITY, f64::NEG_INFINITY];
        for first in (0..count).step_by(BLOCK) {
            block.iter_mut().for_each(|column| column.fill(0.0));
            for i in first..count.min(first + BLOCK) {
                let value = sample(i, &mut x, &mut hedge);
                (block[len][i - first], values) =
                    (value, [values[0].min(value), values[1].max(value)]);
                bounds
                    .iter_mut()
                    .zip(&x)
                    .for_each(|([low, high], &x)| (*low, *high) = (low.min(x), high.max(x)));
                basis.terms(&x, |i| fit.numbers[i], &mut row);
                let lean = row.get(1).copied().unwrap_or(0.0);
                row.extend(hedge.iter().flat_map(|&hedge| [hedge, hedge * lean]));
                block[..len]
                    .iter_mut()
                    .zip(&row)
                    .for_each(|(column, &term)| column[i - first] = term);
            }
            for (i, sums) in sums.chunks_exact_mut(len + 1).enumerate() {
                (0..=i).chain([len]).for_each(|j| sums[j] += dot(&block[i], &block[j]));
            }
        }
        let solution = least_squares::solve(
            len,
            |i, j| sums[i * (len + 1) + j],
            |i| sums[i * (len + 1) + len],
        );
        if solution.iter().all(|coefficient| coefficient.is_finite()) {
            fit.numbers[basis.placing()..][..used].copy_from_slice(&solution[..used]);
        }
        bounds
            .iter()
            .enumerate()
            .for_each(|(i, bounds)| fit.numbers[4 * i..][..2].copy_from_slice(bounds));
        fit.numbers[basis.numbers() - 2..].copy_from_slice(&values);
        fit.numbers
            .iter_mut()
            .filter(|number| !number.is_finite())
            .for_each(|number| *number = 0.0);
        fit
    }

    /// Centres and scales a variable, and gives it any knots, by some of its `values`.
    fn place(&mut self, variable: usize, mut values: Vec<f64>) {
        values.sort_by(f64::total_cmp);
        let (Basis { variables, splines, knots, .. }, count) = (self.basis, values.len());
        let (centre, range) = (values[count / 2], values[count - 1] - values[0]);
        let scale = if range > 1e-9 * (1.0 + centre.abs()) { 4.0 / range } else { 0.0 };
        self.numbers[4 * variable..][..4].copy_from_slice(&[
            f64::NEG_INFINITY,
            f64::INFINITY,
            centre,
            scale,
        ]);
        for knot in (0..knots).filter(|_| variable < splines) {
            let quantile = values[(2 * knot + 1) * count / (2 * knots)];
            self.numbers[4 * variables + variable * knots + knot] = (quantile - centre) * scale;
        }
    }

    /// The mean at `x`. `terms` is only room to work in.
    pub(super) fn at(&self, x: &[f64], terms: &mut Vec<f64>) -> f64 {
        mean(self.basis, x, |i| self.numbers[i], terms)
    }
}

#[inline]
fn mean<R: Real>(basis: Basis, x: &[R], number: impl Fn(usize) -> R, terms: &mut Vec<R>) -> R {
    basis.terms(x, &number, terms);
    let weighted =
        terms.iter().enumerate().skip(1).map(|(i, &term)| term * number(basis.placing() + i));
    let sum = weighted.fold(number(basis.placing()), |sum, term| sum + term);
    math::min(math::max(sum, number(basis.numbers() - 2)), number(basis.numbers() - 1))
}

/// A fit for each date of a walk.
#[derive(Clone, Debug)]
pub(super) struct Regressions {
    basis: Basis,
    numbers: Vec<f64>,
}

impl Regressions {
    pub(super) fn new(basis: Basis, fits: &[Fit]) -> Self {
        Self { basis, numbers: fits.iter().flat_map(|fit| fit.numbers.iter().copied()).collect() }
    }

    /// The mean at date number `turn`.
    pub(super) fn trace(&self, market: &Market<'_>, turn: Var, x: &[Var]) -> Var {
        let table = market.table("regression.fits", &self.numbers).clamped();
        let first = turn * self.basis.numbers() as f64;
        mean(self.basis, x, |i| table.get(first + i as f64), &mut Vec::new())
    }
}
