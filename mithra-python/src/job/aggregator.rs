//! An aggregator from its description, and its output as Python's objects.

use mithra::aggregate::{Ranked, TracedVec};
use mithra::prelude::*;
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::any::{Any, Output};
use super::pick::{Integer, Keyed, Number, Numbers, Weighted, Whole};
use crate::arguments::{Arguments, unknown};
use crate::kernel::Kernel;
use crate::{Object, Outcome};

#[pyclass(frozen, module = "mithra._native")]
pub struct Aggregator {
    pub(super) any: Any,
    /// Whether it reads integers as they are.
    pub(super) exact: bool,
    /// What its output is read by: the shares of each `Quantiles`, and the width of each `ExactSums`.
    pub(super) reading: Reading,
}

#[derive(Clone, Default)]
pub(super) struct Reading {
    parts: Vec<Reading>,
    shares: Vec<f64>,
    width: usize,
}

#[pymethods]
impl Aggregator {
    /// `outputs` are the first of those that it reads, their number, and whether that is an integer.
    #[new]
    fn new(name: &str, outputs: (usize, usize, bool), settings: &Object<'_>) -> Outcome<Self> {
        let (a, (first, len, is_integer)) = (&mut Arguments::of(settings)?, outputs);
        let (number, integer, numbers) =
            (Number(first), Integer(first), Numbers(first..first + len));
        let (mut reading, mut exact) = (Reading::default(), false);
        let mut part = |a: &mut Arguments<'_>| {
            let part = a.get::<Bound<'_, Self>>()?;
            exact |= part.get().exact;
            reading.parts.push(part.get().reading.clone());
            Ok(part.get().any.clone())
        };
        let any = match (name, is_integer) {
            ("all", _) => Any::All(Whole, a.list(part)?.into()),
            ("by_key", _) => Any::ByKey(Keyed(first, is_integer), ByKey(part(a)?).into()),
            ("count", _) => Any::Count(Whole, Count.into()),
            ("tallies", _) => Any::Tallies(Whole, Tallies.into()),
            ("sum", false) => Any::Sum(number, Sum.into()),
            ("sum", true) => Any::IntegerSum(integer, Sum.into()),
            ("min", false) => Any::Min(number, Min.into()),
            ("min", true) => Any::IntegerMin(integer, Min.into()),
            ("max", false) => Any::Max(number, Max.into()),
            ("max", true) => Any::IntegerMax(integer, Max.into()),
            ("top_k", false) => Any::TopK(number, TopK(a.get()?).into()),
            ("top_k", true) => Any::IntegerTopK(integer, TopK(a.get()?).into()),
            ("collect", false) => Any::Collect(number, Collect.into()),
            ("collect", true) => Any::IntegerCollect(integer, Collect.into()),
            ("mean", _) => Any::Mean(number, Mean.into()),
            ("moments", _) => Any::Moments(number, Moments.into()),
            ("histogram", _) => Any::Histogram(number, histogram(a)?.into()),
            ("weighted", _) => {
                Any::WeightedHistogram(Weighted(first), histogram(a)?.weighted().into())
            }
            ("covariance", _) => Any::Covariance(numbers, Covariance.into()),
            ("traced", _) => Any::Traced(numbers, traced(len, a)?.into()),
            ("quantiles", _) => {
                reading.shares = a.floats()?;
                Any::Quantiles(number, Quantiles.into())
            }
            ("exact_sums", _) => {
                reading.width = len - 1;
                Any::ExactSums(numbers, ExactSums::new(a.get()?, len - 1, a.get()?)?.into())
            }
            _ => return Err(unknown(name)),
        };
        exact |= matches!(
            any,
            Any::ByKey(Keyed(_, true), _)
                | Any::IntegerSum(..)
                | Any::IntegerMin(..)
                | Any::IntegerMax(..)
                | Any::IntegerTopK(..)
                | Any::IntegerCollect(..)
        );
        Ok(Self { any, exact, reading })
    }
}

/// From a number of bins and the ends of their range, or from none and their edges.
fn histogram(a: &mut Arguments<'_>) -> Outcome<Histogram> {
    Ok(match a.get::<Option<usize>>()? {
        Some(bins) => Histogram::new(a.get()?..=a.get()?, bins)?,
        None => Histogram::with_edges(a.floats()?)?,
    })
}

fn traced(width: usize, a: &mut Arguments<'_>) -> Outcome<TracedVec<Associative>> {
    let mut part = || a.get::<Bound<'_, Kernel>>().map(|own| own.get().0.clone().into_vector());
    Ok(TracedVec::new(Associative, width, &part()?, &part()?)?)
}

fn ranked<V>(best: impl IntoIterator<Item = Ranked<V>>) -> Vec<(V, u64)> {
    best.into_iter().map(|best| (best.value, best.position)).collect()
}

impl Reading {
    pub(super) fn object<'py>(&self, py: Python<'py>, output: Output) -> Outcome<Object<'py>> {
        macro_rules! give {
            ($found:expr) => {
                $found.into_bound_py_any(py)?
            };
        }
        Ok(match output {
            Output::All(all) => {
                let all = self.parts.iter().zip(all).map(|(part, output)| part.object(py, output));
                give!(all.collect::<Outcome<Vec<_>>>()?)
            }
            Output::ByKey(groups) => {
                let (keys, all): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
                let all = all.into_iter().map(|output| self.parts[0].object(py, output));
                give!((keys.into_pyarray(py), all.collect::<Outcome<Vec<_>>>()?))
            }
            Output::Count(count) => give!(count),
            Output::Sum(sum) => give!(sum),
            Output::IntegerSum(sum) => give!(sum),
            Output::Mean(mean) => give!(mean),
            Output::Moments(all) => {
                give!((all.count(), all.mean(), all.variance(), all.stddev(), all.stderr()))
            }
            Output::Min(best) | Output::Max(best) => give!(ranked(best)),
            Output::IntegerMin(best) | Output::IntegerMax(best) => give!(ranked(best)),
            Output::TopK(best) => give!(ranked(best)),
            Output::IntegerTopK(best) => give!(ranked(best)),
            Output::Collect(all) => give!(all.into_pyarray(py)),
            Output::IntegerCollect(all) => give!(all.into_pyarray(py)),
            Output::Histogram(bins) => {
                let counts = Vec::from_iter(bins.counts.into_iter().map(|count| count as i64));
                give!((
                    bins.edges.into_pyarray(py),
                    counts.into_pyarray(py),
                    bins.below,
                    bins.above,
                    bins.nans
                ))
            }
            Output::WeightedHistogram(bins) => {
                let [edges, sums, squares] =
                    [bins.edges, bins.sums, bins.squares].map(|all| all.into_pyarray(py));
                give!((edges, sums, squares, bins.below, bins.above, bins.nans))
            }
            Output::Quantiles(sketch) => {
                let all = self.shares.iter().map(|&share| sketch.quantile(share));
                give!(all.collect::<mithra::Result<Vec<_>>>()?)
            }
            Output::Covariance(all) => {
                let entries = || 0..all.dimensions();
                let pairs = || entries().flat_map(|i| entries().map(move |j| (i, j)));
                give!((
                    all.count(),
                    Vec::from_iter(entries().map(|i| all.mean(i))),
                    Vec::from_iter(pairs().map(|(i, j)| all.covariance(i, j))),
                    Vec::from_iter(pairs().map(|(i, j)| all.correlation(i, j))),
                ))
            }
            Output::ExactSums(all) => {
                let counts =
                    Vec::from_iter((0..).map_while(|group| all.count(group).map(|n| n as i64)));
                let [sums, means] = [mithra::aggregate::Sums::sum, mithra::aggregate::Sums::mean]
                    .map(|of| {
                        let cells = 0..counts.len() * self.width;
                        let cell = |i| of(&all, i / self.width, i % self.width).unwrap_or(f64::NAN);
                        Vec::from_iter(cells.map(cell)).into_pyarray(py)
                    });
                give!((counts.into_pyarray(py), sums, means))
            }
            Output::Traced(state) => give!(state),
            Output::Tallies(all) => give!(Vec::from_iter(all.tallies.into_iter().map(|tally| {
                let lists =
                    [tally.sums, tally.means, tally.stderrs].map(|all| all.into_pyarray(py));
                (tally.name, tally.shape, lists)
            }))),
        })
    }
}
