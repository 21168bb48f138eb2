//! A conditional mean, fitted by least squares on the host and read in a kernel.

use fearless_simd::{Level, dispatch};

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

    /// Its terms at `N` points, the plainest first, given each variable at them. A variable stays within
    /// the sample's bounds.
    #[inline(always)]
    fn terms<R: Real, const N: usize>(
        &self,
        x: impl Iterator<Item = [R; N]>,
        place: impl Fn(usize) -> R,
        terms: &mut Vec<[R; N]>,
    ) {
        terms.clear();
        terms.push([R::literal(1.0); N]);
        for (i, mut x) in x.enumerate().take(self.variables) {
            let [low, high, centre, scale] = [0, 1, 2, 3].map(|part| place(4 * i + part));
            for x in &mut x {
                *x = (math::min(math::max(*x, low), high) - centre) * scale;
            }
            terms.push(x);
        }
        let pairs = (1..=self.variables).flat_map(|i| (1..=i).map(move |j| (i, j)));
        for (i, j) in pairs.clone().filter(|_| self.degree > 1) {
            terms.push(times(terms[i], &terms[j]));
        }
        for (i, j) in pairs.filter(|_| self.degree > 2) {
            for k in 1..=j {
                terms.push(times(times(terms[i], &terms[j]), &terms[k]));
            }
        }
        for knot in 0..self.splines * self.knots {
            let (mut x, at) = (terms[1 + knot / self.knots], place(4 * self.variables + knot));
            for x in &mut x {
                let past = *x - at;
                *x = math::max(past, R::literal(0.0)) * past;
            }
            terms.push(x);
        }
    }
}

#[inline(always)]
fn times<R: Real, const N: usize>(mut a: [R; N], b: &[R; N]) -> [R; N] {
    for (a, &b) in a.iter_mut().zip(b) {
        *a = *a * b;
    }
    a
}

/// What a mean is fitted to, in columns of one length.
pub(super) struct Observations {
    pub(super) variables: Vec<Vec<f64>>,
    /// Each has a mean of 0 whatever the variables are, and only takes noise away.
    pub(super) hedges: Vec<Vec<f64>>,
    pub(super) values: Vec<f64>,
}

/// Some rows of some columns.
pub(super) fn pick(columns: &[Vec<f64>], rows: &[usize]) -> Vec<Vec<f64>> {
    columns.iter().map(|column| rows.iter().map(|&row| column[row]).collect()).collect()
}

/// The entries from `first`, with zeros past the end.
#[inline(always)]
fn block(column: &[f64], first: usize) -> [f64; BLOCK] {
    column[first..]
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|i| column.get(first + i).copied().unwrap_or(0.0)))
}

fn extremes(column: &[f64]) -> [f64; 2] {
    let widen = |[low, high]: [f64; 2], &x: &f64| {
        [if x < low { x } else { low }, if x > high { x } else { high }]
    };
    column.iter().fold([f64::INFINITY, f64::NEG_INFINITY], widen)
}

/// One fitted mean: the numbers that place its basis, a coefficient for each term, and the least and the
/// most that the samples' values were.
#[derive(Clone, Debug)]
pub(super) struct Fit {
    basis: Basis,
    numbers: Vec<f64>,
}

#[inline(always)]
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

    pub(super) fn new(basis: Basis, seen: &Observations) -> Self {
        let (mut fit, count) = (Self::zero(basis), seen.values.len());
        if count == 0 {
            return fit;
        }
        for (i, column) in seen.variables.iter().enumerate() {
            fit.place(i, column[..count.min(PLACING)].to_vec());
        }
        let used = basis.len().min(count.div_ceil(SAMPLES_A_TERM));
        let len = if used == basis.len() { used + 2 * seen.hedges.len() } else { used };
        let sums = dispatch!(Level::new(), _ => fit.sums_of_products(seen, len));
        let solution = least_squares::solve(
            len,
            |i, j| sums[i * (len + 1) + j],
            |i| sums[i * (len + 1) + len],
        );
        if solution.iter().all(|coefficient| coefficient.is_finite()) {
            fit.numbers[basis.placing()..][..used].copy_from_slice(&solution[..used]);
        }
        for (i, column) in seen.variables.iter().enumerate() {
            fit.numbers[4 * i..][..2].copy_from_slice(&extremes(column));
        }
        fit.numbers[basis.numbers() - 2..].copy_from_slice(&extremes(&seen.values));
        fit.numbers
            .iter_mut()
            .filter(|number| !number.is_finite())
            .for_each(|number| *number = 0.0);
        fit
    }

    /// Those of the first `len` regressors, with each earlier one and last with the value. The regressors
    /// are the terms, and then each hedge alone and times the first variable.
    #[inline(always)]
    fn sums_of_products(&self, seen: &Observations, len: usize) -> Vec<f64> {
        let (mut sums, mut columns) = (vec![0.0; len * (len + 1)], Vec::new());
        for first in (0..seen.values.len()).step_by(BLOCK) {
            let x = seen.variables.iter().map(|column| block(column, first));
            self.basis.terms(x, |i| self.numbers[i], &mut columns);
            let lean = columns.get(1).copied().unwrap_or([0.0; BLOCK]);
            for hedge in &seen.hedges {
                let hedge = block(hedge, first);
                columns.extend([hedge, times(hedge, &lean)]);
            }
            columns.truncate(len);
            columns.push(block(&seen.values, first));
            let filled = BLOCK.min(seen.values.len() - first);
            columns.iter_mut().for_each(|column| column[filled..].fill(0.0));
            for (i, sums) in sums.chunks_exact_mut(len + 1).enumerate() {
                for j in (0..=i).chain([len]) {
                    sums[j] += dot(&columns[i], &columns[j]);
                }
            }
        }
        sums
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

    /// The mean at each of the points that were `seen`.
    pub(super) fn at(&self, seen: &Observations) -> Vec<f64> {
        dispatch!(Level::new(), _ => self.means(seen))
    }

    #[inline(always)]
    fn means(&self, seen: &Observations) -> Vec<f64> {
        let (count, mut terms) = (seen.values.len(), Vec::new());
        let mut means = Vec::with_capacity(count + BLOCK);
        for first in (0..count).step_by(BLOCK) {
            let x = seen.variables.iter().map(|column| block(column, first));
            means.extend(mean(self.basis, x, |i| self.numbers[i], &mut terms));
        }
        means.truncate(count);
        means
    }
}

#[inline(always)]
fn mean<R: Real, const N: usize>(
    basis: Basis,
    x: impl Iterator<Item = [R; N]>,
    number: impl Fn(usize) -> R,
    terms: &mut Vec<[R; N]>,
) -> [R; N] {
    basis.terms(x, &number, terms);
    let mut sums = [number(basis.placing()); N];
    for (i, terms) in terms.iter().enumerate().skip(1) {
        let coefficient = number(basis.placing() + i);
        for (sum, &term) in sums.iter_mut().zip(terms) {
            *sum = *sum + term * coefficient;
        }
    }
    let [least, most] = [2, 1].map(|back| number(basis.numbers() - back));
    for sum in &mut sums {
        *sum = math::min(math::max(*sum, least), most);
    }
    sums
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
        let x = x.iter().map(|&x| [x]);
        mean(self.basis, x, |i| table.get(first + i as f64), &mut Vec::new())[0]
    }
}
