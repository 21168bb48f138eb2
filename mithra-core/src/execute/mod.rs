//! The typed work behind a [`Task`]: from a range of positions to a piece of the tree.

mod batch;
mod keyed;
mod ledger;
mod node;
mod values;

use std::ops::Range;

use crate::aggregate::Aggregate;
use crate::backend::{Backend, Fork, Mode, Monitor, Step, Task, Work};
use crate::error::{Error, Result};
use crate::map::Map;
use crate::program::launch::{Engine, Launch};
use crate::program::reducer::Reducer;
use crate::source::Source;
use crate::tree::{Partial, Piece, Plan, Snapshot};
use batch::Batch;
use ledger::Ledger;
use node::Builder;
use values::{Fault, Values};

/// A job over the part of its source that can be read now.
pub(crate) struct Execution<'a, S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> {
    source: &'a S,
    map: &'a M,
    aggregate: &'a A,
    plan: Plan,
    monitor: &'a Monitor<'a>,
    launch: Option<Launch<'a>>,
    ledger: Ledger<'a, A::State, Batch<M::Value>>,
}

impl<'a, S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> Execution<'a, S, M, A> {
    pub(crate) fn new(
        (source, map, aggregate): (&'a S, &'a M, &'a A),
        plan: Plan,
        monitor: &'a Monitor<'a>,
        partial: &'a mut Partial<A::State>,
        snapshot: Option<Snapshot<'a, A::State>>,
    ) -> Result<Self> {
        let mut launch = None;
        if let Some((kernel, feed)) = map.kernel().zip(source.feed()) {
            kernel.check(feed)?;
            let (width, mut reducers) = (kernel.program.outputs.len(), Vec::new());
            let lowered = M::KERNEL_ALONE
                && plan != Plan::Fold
                && aggregate.lower(0..width, &mut reducers).is_some();
            let guarded = kernel.guarded(feed.first_path.saturating_add(source.extent()));
            reducers.extend(guarded.map(|_| Reducer::Sum(width)));
            launch = Some(Launch {
                kernel: guarded.unwrap_or(kernel),
                guarded: guarded.is_some(),
                feed,
                reducers: lowered.then_some(reducers),
                leaf: plan.leaf(),
            });
        }
        Ok(Self {
            source,
            map,
            aggregate,
            plan,
            monitor,
            launch,
            ledger: Ledger::new(partial, plan, snapshot),
        })
    }

    /// Has `backend` run what is missing of `positions`. Returns false if the run was cancelled.
    pub(crate) fn run(&self, backend: &dyn Backend, positions: Range<u64>) -> Result<bool> {
        let Self { monitor, plan, .. } = *self;
        let task =
            Task { work: self, monitor, plan, keyed: A::KEYED, launch: self.launch.as_ref() };
        let gaps = || self.ledger.gaps(positions.start..positions.end.min(monitor.limit()));
        // After a failure, all that comes before it must still run: an earlier item may fail too.
        loop {
            monitor.restart(self.ledger.restart());
            for gap in gaps() {
                if !task.is_stopped() {
                    backend.execute(&task, gap)?;
                }
            }
            if !monitor.has_failed() || monitor.is_halted() {
                break;
            }
        }
        match (monitor.take_failure(), gaps().first()) {
            // Cancelled before it was known to be the first. A resumed run will meet it again.
            (_, Some(_)) if monitor.is_halted() => Ok(false),
            (Some(error), _) => Err(error),
            (None, Some(gap)) => {
                Err(Error::backend(backend.name(), format!("it left out positions {gap:?}")))
            }
            (None, None) => Ok(!monitor.is_halted()),
        }
    }

    /// Keeps a piece, of which `new` positions were not done before.
    fn keep(&self, piece: Piece<A::State>, new: u64) {
        self.ledger.store(piece, |left, right| self.aggregate.merge(left, right));
        self.monitor.advance(new);
    }
}

impl<S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> Work for Execution<'_, S, M, A> {
    fn stepper<'a>(&'a self, engine: Option<Box<dyn Engine + 'a>>) -> Box<dyn Step + 'a> {
        let values = Values::new(self.source, self.map, self.launch.as_ref().zip(engine));
        Box::new(Stepper { execution: self, builder: Builder::new(values, self.aggregate) })
    }

    fn missing(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        self.ledger.restart();
        self.ledger.gaps(positions)
    }

    fn fold_parked(&self, fork: Fork<'_>) {
        while let Some((mut piece, batches, end)) = self.ledger.take_ready() {
            Batch::fold(batches, self.aggregate, &mut piece.state, fork);
            let from = std::mem::replace(&mut piece.range.end, end);
            self.keep(piece, end - from);
        }
    }
}

struct Stepper<'a, 'e, S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> {
    execution: &'a Execution<'e, S, M, A>,
    builder: Builder<'a, S, M, A>,
}

impl<S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> Stepper<'_, '_, S, M, A> {
    fn try_step(&mut self, range: Range<u64>, mode: Mode) -> Result<u64, Fault> {
        let Execution { aggregate, plan, ledger, .. } = self.execution;
        let len = range.end - range.start;
        if len >= plan.leaf() {
            let state = self.builder.node(range.clone())?;
            self.execution.keep(Piece { range, state }, len);
            return Ok(0);
        }
        // A Φ that fails while its values go straight into a state spoils that state. A tree then
        // loses part of one leaf, but an ordered fold would lose everything.
        let direct = mode == Mode::Fold && *plan != Plan::Fold;
        let mut held = 0;
        if let Some(mut piece) = direct.then(|| ledger.take_before(range.start)).flatten() {
            piece.range.end = range.end;
            piece.state = self.builder.fold(range, piece.state)?;
            self.execution.keep(piece, len);
        } else {
            let mut batch = Batch::new::<A>();
            self.builder
                .values
                .each(range.clone(), |position, value| batch.push(*aggregate, position, value))?;
            held = batch.len() as u64;
            ledger.park(range, batch);
        }
        if mode == Mode::Fold {
            self.execution.fold_parked(&|work| work());
        }
        Ok(held)
    }
}

impl<S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> Step for Stepper<'_, '_, S, M, A> {
    fn step(&mut self, positions: Range<u64>, mode: Mode) -> Result<u64> {
        let (position, error) = match self.try_step(positions, mode) {
            Ok(held) => return Ok(held),
            Err(Fault::Engine(error)) => return Err(*error),
            Err(Fault::Source(position, error)) => (position, *error),
            Err(Fault::Map(position, cause)) => (
                position,
                Error::Item { position, place: self.execution.source.describe(position), cause },
            ),
        };
        self.execution.monitor.fail(position, error);
        Ok(0)
    }
}
