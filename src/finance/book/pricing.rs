//! Every trade of a book, by one method.

use std::hash::Hasher;
use std::time::{Duration, Instant};

use mithra_core::plumbing::Digest;

use super::{Book, BookRun, Markets, Trade};
use crate::backend::Cancellable;
use crate::finance::{Exposure, Pricing};
use crate::job::Cancel;
use crate::monte_carlo::{Estimate, Goal, Sequence};
use crate::{Backend, NativeBackend, Result, data};

const DEFAULT_PATHS: u64 = 1 << 20;
/// That of the quantile of a swaption's exposures.
const CONFIDENCE: f64 = 0.975;

/// How to price each trade of a [`Book`]. By default that is as [`Pricing`] does, with 2²⁰ paths.
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is run"]
pub struct BookPricing {
    pub(super) paths: Option<u64>,
    tolerance: Option<f64>,
    sequence: Sequence,
    seed: u64,
    reduce_variance: bool,
    greeks: bool,
    total: bool,
}

/// The result of one trade.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Valuation {
    /// The trade's line in the file, from 1.
    pub line: u64,
    /// Its [id](Trade::id).
    pub id: Option<String>,
    /// Its [quantity](Trade::quantity), if the file gives one.
    pub quantity: Option<f64>,
    /// For a dated trade, the names of its model's assets.
    pub underlyings: Vec<String>,
    /// Whether its dates have passed, so that it is worth 0.
    pub expired: bool,
    /// The price and any Greeks of one unit, or what is wrong with it.
    pub estimate: data::Result<Estimate>,
    /// For the family of swaptions, those of the swap at each year when it can be entered.
    pub exposures: Vec<Exposure>,
    /// The time that it took.
    pub elapsed: Duration,
}

impl Default for BookPricing {
    fn default() -> Self {
        let (paths, tolerance, sequence) = (None, None, Sequence::Philox);
        Self {
            paths,
            tolerance,
            sequence,
            seed: 0,
            reduce_variance: true,
            greeks: false,
            total: false,
        }
    }
}

impl BookPricing {
    /// The default method.
    pub fn new() -> Self {
        Self::default()
    }

    /// The paths of each trade, or with a tolerance the most.
    ///
    /// # Errors
    ///
    /// Those of [`Goal::check`].
    pub fn with_paths(self, paths: u64) -> Result<Self> {
        Goal::paths(paths).check().map(|_| Self { paths: Some(paths), ..self })
    }

    /// Stops each trade when half of its price's 95% interval is within this.
    ///
    /// # Errors
    ///
    /// Those of [`Goal::check`].
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        Goal::absolute(tolerance).check().map(|_| Self { tolerance: Some(tolerance), ..self })
    }

    /// See [`Pricing::with_sequence`].
    pub fn with_sequence(self, sequence: Sequence) -> Self {
        Self { sequence, ..self }
    }

    /// The key of the random stream, which is the same for every trade.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// See [`Pricing::with_variance_reduction`].
    pub fn with_variance_reduction(self, reduce_variance: bool) -> Self {
        Self { reduce_variance, ..self }
    }

    /// Has each valuation keep what a [`Total`](super::Total) needs, and refuses a row with a bad quantity.
    pub fn with_total(self) -> Self {
        Self { total: true, ..self }
    }

    /// See [`Pricing::with_greeks`], or for a dated book [`Pricing::with_risks`]. A swaption's risk by its
    /// volatility is then called `sigma`.
    pub fn with_greeks(self) -> Self {
        Self { greeks: true, ..self }
    }

    /// Prices every trade, in the file's order.
    ///
    /// # Errors
    ///
    /// Only if the backend cannot start. A trade's own error is in its [`Valuation`].
    pub fn run(&self, book: &Book, backend: &dyn NativeBackend) -> Result<Vec<Valuation>> {
        let mut all = Vec::new();
        let keep = |valuation| {
            all.push(valuation);
            Ok(())
        };
        self.start(book).run(backend, keep).map(|()| all)
    }

    /// A run that hands each result over as it comes, and can be saved and cancelled.
    pub fn start<'a>(&'a self, book: &'a Book) -> BookRun<'a> {
        BookRun { pricing: self, book, checkpoint: None, cancel: Cancel::new() }
    }

    /// Prices one trade, on any backend.
    pub fn value(&self, trade: &Trade<'_>, backend: &dyn Backend) -> Valuation {
        let started = Instant::now();
        let found = self.estimate(trade, backend).map_err(|error| trade.locate(error));
        trade.valuation(found, started.elapsed())
    }

    /// The same, unless it is cancelled first.
    pub(super) fn finished(
        &self,
        trade: &Trade<'_>,
        cancel: &Cancel,
        backend: &dyn Backend,
    ) -> Option<Valuation> {
        let goes_on = || !cancel.is_cancelled();
        let is_whole = |found: &Valuation| {
            goes_on() || found.estimate.as_ref().is_ok_and(|found| found.report.complete)
        };
        goes_on().then(|| self.value(trade, &Cancellable::new(backend, cancel))).filter(is_whole)
    }

    fn estimate(
        &self,
        trade: &Trade<'_>,
        backend: &dyn Backend,
    ) -> data::Result<(Estimate, Vec<Exposure>)> {
        let goal = match self.tolerance {
            Some(half) => Goal::absolute(half).capped(self.paths.unwrap_or(Goal::DEFAULT_CAP)),
            None => Goal::paths(self.paths.unwrap_or(DEFAULT_PATHS)),
        };
        let ((model, product), is_dated) =
            (trade.build(self.seed, backend)?, matches!(trade.markets, Markets::Dated(_)));
        if self.total {
            trade.quantity_in_sum()?;
        } else if is_dated && trade.record().has_column("quantity") {
            trade.quantity()?;
        }
        // What a rule loses should stay small beside the price's error. Greeks feel its faults more.
        let share = if self.greeks { 1 } else { 4 };
        let fitting = self.paths.unwrap_or(DEFAULT_PATHS).div_ceil(share).clamp(1 << 12, 1 << 17);
        let mut pricing = Pricing::new(model, &*product)
            .with_sequence(self.sequence)
            .with_seed(self.seed)
            .with_variance_reduction(self.reduce_variance)
            .with_fitting_paths(fitting);
        pricing.batched = self.total;
        let pricing = match (self.greeks, is_dated) {
            (false, _) => pricing,
            (true, false) => pricing.with_greeks(),
            (true, true) => pricing.with_risks(),
        };
        let mut estimate = pricing.run(goal, backend)?;
        if is_dated && self.greeks && trade.underlyings()?.is_empty() {
            let volatility = estimate.gradient.iter_mut().filter(|risk| risk.name == "volatility");
            volatility.for_each(|risk| risk.name = "sigma".into());
        }
        let Some((swap, dates)) = trade.yearly_swap()? else { return Ok((estimate, Vec::new())) };
        let mut pricing = pricing;
        pricing.product = &swap;
        let exposures = pricing.exposures(&dates, CONFIDENCE, estimate.paths, backend)?;
        Ok((estimate, exposures))
    }

    /// That by which a checkpoint knows the method.
    pub(super) fn digest(&self) -> u64 {
        let Self { paths, tolerance, sequence, seed, reduce_variance, greeks, total } = *self;
        let (mut digest, flags) =
            (Digest::default(), [reduce_variance, greeks, total].map(u64::from));
        let numbers = [paths.unwrap_or(0), tolerance.map_or(0, f64::to_bits), seed];
        numbers
            .into_iter()
            .chain(flags)
            .fold(digest.bytes(sequence.to_string()), Digest::word)
            .finish()
    }
}
