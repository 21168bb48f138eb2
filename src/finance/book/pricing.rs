//! Every trade of a book, by one method.

use std::time::{Duration, Instant};

use super::{Book, Trade};
use crate::aggregate::Collect;
use crate::finance::Pricing;
use crate::monte_carlo::{Estimate, Goal, Sequence};
use crate::{Backend, Cpu, Error, Job, NativeBackend, Result, data};

const DEFAULT_PATHS: u64 = 1 << 20;
/// Up to this many paths, one trade cannot keep all cores busy, so each core takes its own.
const SMALL_TRADE: u64 = 1 << 16;
/// The small trades that are priced before any is handed over.
const BATCH: usize = 1024;

/// How to price each trade of a [`Book`]. By default that is as [`Pricing`] does, with 2²⁰ paths.
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is run"]
pub struct BookPricing {
    paths: Option<u64>,
    tolerance: Option<f64>,
    sequence: Sequence,
    seed: u64,
    reduce_variance: bool,
    greeks: bool,
}

/// The result of one trade.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Valuation {
    /// The trade's line in the file, from 1.
    pub line: u64,
    /// Its price and any Greeks, or what is wrong with it.
    pub estimate: data::Result<Estimate>,
    /// The time that it took.
    pub elapsed: Duration,
}

impl Default for BookPricing {
    fn default() -> Self {
        let (paths, tolerance, sequence) = (None, None, Sequence::Philox);
        Self { paths, tolerance, sequence, seed: 0, reduce_variance: true, greeks: false }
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

    /// See [`Pricing::with_greeks`].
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
        self.run_with(book, backend, keep).map(|()| all)
    }

    /// [`run`](Self::run), which hands each result to `take` as it comes.
    ///
    /// # Errors
    ///
    /// As for `run`, and the first of `take`.
    pub fn run_with<E: From<Error>>(
        &self,
        book: &Book,
        backend: &dyn NativeBackend,
        mut take: impl FnMut(Valuation) -> Result<(), E>,
    ) -> Result<(), E> {
        let trades = Vec::from_iter(book.trades());
        if trades.len() == 1 || self.paths.is_none_or(|paths| paths > SMALL_TRADE) {
            return trades.iter().try_for_each(|trade| take(self.value(trade, backend)));
        }
        let core = Cpu::new()?.with_threads(1)?;
        trades.chunks(BATCH).try_for_each(|batch| {
            let job = Job::over(batch).map(|trade| self.value(trade, &core)).aggregate(Collect);
            job.run(backend)?.into_iter().try_for_each(&mut take)
        })
    }

    /// Prices one trade, on any backend.
    pub fn value(&self, trade: &Trade<'_>, backend: &dyn Backend) -> Valuation {
        let goal = match self.tolerance {
            Some(half) => Goal::absolute(half).capped(self.paths.unwrap_or(Goal::DEFAULT_CAP)),
            None => Goal::paths(self.paths.unwrap_or(DEFAULT_PATHS)),
        };
        let started = Instant::now();
        let estimate = trade.build(self.seed, backend).and_then(|(model, product)| {
            let pricing = Pricing::new(model, &*product)
                .with_sequence(self.sequence)
                .with_seed(self.seed)
                .with_variance_reduction(self.reduce_variance);
            let pricing = if self.greeks { pricing.with_greeks() } else { pricing };
            pricing.run(goal, backend).map_err(|error| trade.locate(error.into()))
        });
        Valuation { line: trade.record().line(), estimate, elapsed: started.elapsed() }
    }
}
