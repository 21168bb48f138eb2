//! Takes a book's trades through their pricing, in order, and keeps those that are done.

use std::time::Duration;

use mithra_cluster::plumbing::{Keep, Saver};

use super::{Book, BookPricing, Trade, Valuation};
use crate::aggregate::Collect;
use crate::cluster::Checkpoint;
use crate::finance::Exposure;
use crate::job::Cancel;
use crate::monte_carlo::Estimate;
use crate::{Backend, Cpu, Error, Job, NativeBackend, Result};

/// Up to this many paths, one trade cannot keep all cores busy, so each core takes its own.
const SMALL_TRADE: u64 = 1 << 17;
/// The small trades that are priced before any is handed over.
const BATCH: usize = 256;

/// What a checkpoint has of each trade so far. One that was refused is read again, for its error.
type Saved = Option<(Estimate, Vec<Exposure>, Duration)>;

/// A pricing of a book that can be saved and cancelled. See [`BookPricing::start`].
#[derive(Debug)]
#[must_use = "it does nothing until it is run"]
pub struct BookRun<'a> {
    pub(super) pricing: &'a BookPricing,
    pub(super) book: &'a Book,
    pub(super) checkpoint: Option<&'a mut Checkpoint>,
    pub(super) cancel: Cancel,
}

impl<'a> BookRun<'a> {
    /// Takes the trades that a checkpoint has as done, and saves there each that is finished. The file is
    /// refused if a cell, the market or the method has changed.
    pub fn saved_in(self, checkpoint: impl Into<Option<&'a mut Checkpoint>>) -> Self {
        Self { checkpoint: checkpoint.into(), ..self }
    }

    /// Ends the run when `cancel` is set, with no result for the trades that are not finished.
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Hands each trade's result to `take` as it comes, in the file's order. Small trades are priced side by
    /// side, each on one core.
    ///
    /// # Errors
    ///
    /// If the backend cannot start, a checkpoint's, and the first of `take`. A trade's own error is in its
    /// [`Valuation`].
    pub fn run<E: From<Error>>(
        self,
        backend: &dyn NativeBackend,
        take: impl FnMut(Valuation) -> Result<(), E>,
    ) -> Result<(), E> {
        let (pricing, cancel) = (self.pricing, self.cancel.clone());
        if self.book.trades().len() == 1 || pricing.paths.is_none_or(|paths| paths > SMALL_TRADE) {
            return self.run_in_turn(backend, take);
        }
        let core = Cpu::new()?.with_threads(1)?;
        let price = |batch: &[Trade<'_>]| {
            let job = Job::over(batch).map(|trade| pricing.finished(trade, &cancel, &core));
            job.aggregate(Collect).run(backend)
        };
        self.each(BATCH, price, take)
    }

    /// The same with one trade at a time, as a GPU takes them.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_in_turn<E: From<Error>>(
        self,
        backend: &dyn Backend,
        take: impl FnMut(Valuation) -> Result<(), E>,
    ) -> Result<(), E> {
        let (pricing, cancel) = (self.pricing, self.cancel.clone());
        self.each(1, |one| Ok(vec![pricing.finished(&one[0], &cancel, backend)]), take)
    }

    /// `price` gives `None` for a trade that was cancelled.
    fn each<E: From<Error>>(
        self,
        batch: usize,
        price: impl Fn(&[Trade<'_>]) -> Result<Vec<Option<Valuation>>>,
        mut take: impl FnMut(Valuation) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut work = |saved: &mut Vec<Saved>, saver: Option<&Saver<'_>>| -> Result<bool, E> {
            let mut trades = self.book.trades();
            for (done, trade) in saved.iter().zip(&mut trades) {
                let known = |(estimate, exposures, elapsed)| {
                    trade.valuation(Ok((estimate, exposures)), elapsed)
                };
                let again = || Ok::<_, Error>(price(&[trade])?.remove(0));
                let Some(valuation) =
                    done.clone().map_or_else(again, |done| Ok(Some(known(done))))?
                else {
                    return Ok(false);
                };
                take(valuation)?;
            }
            while trades.len() > 0 {
                for valuation in price(&Vec::from_iter(trades.by_ref().take(batch)))? {
                    let Some(valuation) = valuation else { return Ok(false) };
                    if let Some(saver) = saver {
                        let estimate = valuation.estimate.as_ref().ok();
                        saved.push(estimate.map(|found| {
                            (found.clone(), valuation.exposures.clone(), valuation.elapsed)
                        }));
                        saver.offer(|| &*saved);
                    }
                    take(valuation)?;
                }
                if saver.is_some_and(Saver::is_lost) {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        let Some(checkpoint) = self.checkpoint else {
            return work(&mut Vec::new(), None).map(drop);
        };
        let mut saved = checkpoint.load_results(self.pricing.digest(), self.book.digest())?;
        let finished =
            checkpoint.keep(&mut saved, |saved, saver| Ok(work(saved, Some(saver))))??;
        Ok(if finished { Ok(()) } else { checkpoint.check_saved() }?)
    }
}
