//! Correlated normals.

use crate::least_squares::cholesky;
use crate::{Error, Result, Tracer, Var};

/// What a computed matrix may be off by.
const ROUNDING: f64 = 1e-7;
/// The most that correlations are shrunk by, to undo their rounding to a few decimals.
const MOST_SHRINK: f64 = 1e-3;

/// A correlation matrix, checked and factored. It may be singular.
///
/// ```
/// use mithra::monte_carlo::Correlation;
/// use mithra::prelude::*;
///
/// let correlation = Correlation::new(&[1.0, 0.6, 0.6, 1.0])?;
/// let pair = Kernel::trace(|k| correlation.mix(k, "rho", &[k.normal(), k.normal()]))?;
/// let found = Job::over(0..100_000).apply(pair).aggregate(Covariance).run(&mithra::auto())?;
/// assert!((found.correlation(0, 1).unwrap() - 0.6).abs() < 0.01);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Correlation {
    factor: Vec<Vec<f64>>,
}

impl Correlation {
    /// Takes a square matrix, row by row.
    ///
    /// A singular one is often not quite positive semi-definite once it has been rounded. If its last
    /// decimal explains that, its correlations are shrunk by just enough, and by 0.1% at most.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless it is symmetric and positive semi-definite, with ones on its diagonal.
    pub fn new(matrix: &[f64]) -> Result<Self> {
        let len = matrix.len().isqrt();
        if len == 0 || len * len != matrix.len() {
            let entries = format!("a list of {} numbers", matrix.len());
            return Err(Error::invalid(
                "correlation",
                entries,
                "it must be a square matrix, row by row",
            ));
        }
        let at = |i: usize, j: usize| matrix[i * len + j];
        for (i, j) in (0..len).flat_map(|i| (0..len).map(move |j| (i, j))) {
            let rule = match at(i, j) {
                x if x.is_nan() || x.abs() > 1.0 + ROUNDING => "it must be from -1 to 1".to_owned(),
                x if i == j && (x - 1.0).abs() > ROUNDING => {
                    "it must be 1 on the diagonal".to_owned()
                }
                x if j < i && (x - at(j, i)).abs() > ROUNDING => {
                    format!("it must equal [{j}][{i}], {}", at(j, i))
                }
                _ => continue,
            };
            return Err(Error::invalid(format!("correlation[{i}][{j}]"), at(i, j), rule));
        }
        let allowed = (last_decimal(matrix) * (len as f64).sqrt()).min(MOST_SHRINK);
        let shrinks = (0..12).rev().map(|halvings| allowed / f64::from(1 << halvings));
        for shrink in [0.0].into_iter().chain(shrinks) {
            let shrunk = |i, j| at(i, j) * if i == j { 1.0 } else { 1.0 - shrink };
            let (factor, missed) = cholesky(len, shrunk, 1e-14);
            if missed <= ROUNDING {
                return Ok(Self { factor });
            }
        }
        let rule = "it must be, since no variables have such correlations all at once; if they were \
                    rounded, give more decimals";
        Err(Error::invalid("correlation", "not positive semi-definite", rule))
    }

    /// The number of variables.
    pub fn dimensions(&self) -> usize {
        self.factor.len()
    }

    /// Correlated standard normals, from as many independent ones. The first is unchanged. The
    /// factor becomes the kernel's table `name`.
    pub fn mix(&self, k: &Tracer, name: &str, normals: &[Var]) -> Vec<Var> {
        if normals.len() != self.dimensions() {
            let rule =
                format!("it must be {}, the size of the correlation matrix", self.dimensions());
            k.fail(Error::invalid("the number of normals", normals.len(), rule));
        }
        let (table, mut entries) = (k.table(name, &self.factor.concat()), (0..).map(f64::from));
        let mix = |row: &Vec<f64>| {
            normals.iter().take(row.len()).zip(&mut entries).map(|(&z, at)| table.get(at) * z).sum()
        };
        self.factor.iter().map(mix).collect()
    }
}

/// The unit of the last decimal that any entry has, from the third to the sixth.
fn last_decimal(matrix: &[f64]) -> f64 {
    let holds_all = |&scale: &f64| matrix.iter().all(|x| (x * scale).round() / scale == *x);
    1.0 / [1e3, 1e4, 1e5].into_iter().find(holds_all).unwrap_or(1e6)
}
