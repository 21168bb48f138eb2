//! The typed work behind a [`Task`]: from a range of positions to a piece of the tree.

mod batch;
mod node;
mod results;
mod values;

use std::ops::Range;
use std::sync::Arc;

use crate::aggregate::Aggregate;
use crate::aggregate::roles::keys::is_keyed;
use crate::aggregate::roles::{Folder, Outputs, Reduction};
use crate::backend::{Backend, Fork, Mode, Monitor, Step, Task, Work};
use crate::error::{Error, Result};
use crate::law::Law;
use crate::map::{Code, FirstKernel, Map};
use crate::program::launch::{Engine, Feed, Launch};
use crate::program::tally::TallyLayout;
use crate::source::Source;
use crate::tree::{Partial, Piece, Plan, Snapshot};
use batch::Batch;
use node::Builder;
use results::Results;
use values::{Fault, Values};

/// A job over the part of its source that can be read now.
pub(crate) struct Execution<'a, S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> {
    source: &'a S,
    map: &'a M,
    aggregate: &'a A,
    plan: Plan,
    monitor: &'a Monitor<'a>,
    launch: Option<Launch<'a>>,
    reduction: Option<Reduction<'a, A::State>>,
    results: Results<'a, A::State, Batch<M::Value>>,
}

impl<'a, S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> Execution<'a, S, M, A> {
    pub(crate) fn new(
        (source, map, aggregate): (&'a S, &'a M, &'a A),
        feed: Option<Feed<'a>>,
        plan: Plan,
        monitor: &'a Monitor<'a>,
        partial: &'a mut Partial<A::State>,
        snapshot: Option<Snapshot<'a, A::State>>,
    ) -> Result<Self> {
        let (mut launch, mut reduction) = (None, None);
        if let Some((FirstKernel(kernel), feed)) = map.kernel().zip(feed) {
            kernel.check(feed)?;
            let width = kernel.program.outputs.len();
            let guarded = kernel.guarded(feed.first_path.saturating_add(source.extent()));
            // Reducers read floats.
            if M::KERNEL_ALONE && A::Law::ASSOCIATIVE && !kernel.program.has_integer_outputs() {
                let lend = move |x, take: &mut dyn FnMut(&M::Value)| {
                    let _ = map.after_kernel(&vec![x; width], |value| take(&value));
                };
                reduction = aggregate.reduction(&Outputs { range: 0..width, lend: Arc::new(lend) });
            }
            if guarded.is_some() {
                reduction = reduction.map(|reduction| reduction.guarded_by(width));
            }
            let shapes = &kernel.program.tallies;
            let tallies = !shapes.is_empty() && aggregate.tallies(&mut aggregate.empty()).is_some();
            launch = Some(Launch {
                kernel: guarded.unwrap_or(kernel).tabulated(source.extent()),
                tallies: tallies.then(|| TallyLayout::of(shapes)),
                guarded: guarded.is_some(),
                feed,
                reducers: reduction.as_ref().map(|reduction| reduction.reducers().to_vec()),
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
            reduction,
            results: Results::new(partial, plan, snapshot),
        })
    }

    /// Has `backend` run what is missing of `positions`. Returns false if the run was cancelled.
    pub(crate) fn run(&self, backend: &dyn Backend, positions: Range<u64>) -> Result<bool> {
        let Self { monitor, plan, .. } = *self;
        let keyed = is_keyed::<M::Value, A>();
        let launch = self.launch.as_ref();
        let task = Task {
            work: self,
            monitor,
            plan,
            positions: positions.clone(),
            keyed,
            unmapped: M::Code::UNMAPPED,
            stretch: if launch.is_some() { 0 } else { self.source.stretch() },
            launch,
            is_cancelled: &|| false,
        };
        let gaps = || self.results.gaps(positions.start..positions.end.min(monitor.limit()));
        // After a failure, all that comes before it must still run: an earlier item may fail too.
        loop {
            monitor.restart(self.results.restart());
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
        self.results.store(piece, |left, right| self.aggregate.merge(left, right));
        self.monitor.advance(new);
    }
}

impl<S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> Work for Execution<'_, S, M, A> {
    fn stepper<'a>(&'a self, engine: Option<Box<dyn Engine + 'a>>) -> Box<dyn Step + 'a> {
        let values = Values::new(self.source, self.map, self.launch.as_ref().zip(engine));
        let (aggregate, reduction) = (self.aggregate, self.reduction.as_ref());
        let folder = A::Law::ASSOCIATIVE.then(|| aggregate.folder(aggregate.leaf()));
        Box::new(Stepper {
            execution: self,
            builder: Builder { values, aggregate, reduction, folder },
        })
    }

    fn missing(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        self.results.restart();
        self.results.gaps(positions)
    }

    fn fold_parked(&self, fork: Fork<'_>) {
        while let Some((mut piece, batches, end)) = self.results.take_ready() {
            Batch::fold(batches, self.aggregate, &mut piece.state, fork);
            let from = std::mem::replace(&mut piece.range.end, end);
            self.keep(piece, end - from);
        }
    }
}

struct Stepper<'a, 'e, S: Source, M: Map<S::Item>, A: Aggregate<M::Value>, F> {
    execution: &'a Execution<'e, S, M, A>,
    builder: Builder<'a, S, M, A, F>,
}

impl<S: Source, M: Map<S::Item>, A: Aggregate<M::Value>, F> Stepper<'_, '_, S, M, A, F>
where
    F: Folder<M::Value, State = A::State>,
{
    fn try_step(&mut self, range: Range<u64>, mode: Mode) -> Result<u64, Fault> {
        let Execution { aggregate, plan, results, .. } = self.execution;
        let len = range.end - range.start;
        if A::Law::ASSOCIATIVE && len >= plan.leaf() {
            let state = self.builder.node(range.clone())?;
            self.execution.keep(Piece { range, state }, len);
            return Ok(0);
        }
        let mut held = 0;
        // A map that fails while its values go straight into a state spoils that state. A tree then
        // loses part of one leaf, but an ordered fold would lose everything.
        if A::Law::ASSOCIATIVE
            && mode != Mode::Park
            && let Some(mut piece) = results.take_before(range.start)
        {
            piece.range.end = range.end;
            piece.state = self.builder.fold(range, piece.state)?;
            self.execution.keep(piece, len);
        } else {
            let mut batch =
                Batch::new(len, is_keyed::<M::Value, A>() && mode != Mode::FoldUnsorted);
            self.builder.values.forget_additions();
            self.builder
                .values
                .each(range.clone(), |position, value| batch.push(*aggregate, position, value))?;
            batch.tallies = self.builder.values.tallies(range.clone());
            held = batch.len() as u64;
            results.park(range, batch);
        }
        if mode != Mode::Park {
            self.execution.fold_parked(&|work| work());
        }
        Ok(held)
    }
}

impl<S: Source, M: Map<S::Item>, A: Aggregate<M::Value>, F> Step for Stepper<'_, '_, S, M, A, F>
where
    F: Folder<M::Value, State = A::State>,
{
    fn step(&mut self, positions: Range<u64>, mode: Mode) -> Result<u64> {
        let (position, error) = match self.try_step(positions, mode) {
            Ok(held) => return self.execution.aggregate.fault().map_or(Ok(held), Err),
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
