//! Jobs: whole, in parts, and from the work that they have kept.

mod aggregator;
mod any;
mod input;
mod pick;

use std::marker::PhantomData;
use std::ops::Range;

use mithra::aggregate::roles::forward_aggregate;
use mithra::map::{Identity, Then};
use mithra::source::Columns;
use mithra::{Aggregate, Associative, Error, Law, NoLaw, Partial, Result};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::gate::{Ended, Gate, Raised};
use crate::kernel::Kernel;
use crate::{Object, Outcome};
pub use aggregator::Aggregator;
use any::{Any, Output, State};
use input::{Borrowed, Item, Items, Program};

/// An aggregator under the weakest law of its parts.
struct Under<'a, L>(&'a Any, PhantomData<L>);

impl<L: Law> Aggregate<Item> for Under<'_, L> {
    type State = State;
    type Law = L;
    type Output = Output;
    forward_aggregate!(Item, self => *self.0);

    fn output(&self, state: State) -> Result<Output> {
        self.0.output(state)
    }
}

type Typed<'a, L> = mithra::Job<Items<'a>, Then<Identity, Program<'a>>, Under<'a, L>>;

/// Work that has been kept, as it is pickled.
type Kept = Vec<u8>;

fn encode(partial: &Partial<State>) -> Kept {
    postcard::to_stdvec(partial).expect("every state can be stored")
}

fn decode(kept: &[u8]) -> Result<Partial<State>> {
    let rule = "it must be the work of a job, as that gave it";
    postcard::from_bytes(kept).map_err(|_| Error::invalid("partial", "corrupt", rule))
}

#[pyclass(frozen, module = "mithra._native")]
pub struct Job {
    kernel: Py<Kernel>,
    aggregator: Py<Aggregator>,
    is_associative: bool,
    /// The paths, or the rows that the columns hold.
    range: Range<u64>,
    /// Any columns, with the rows of the whole table.
    columns: Option<(Py<PyAny>, u64)>,
}

/// Runs `$body` with `$job` under its own law.
macro_rules! typed {
    ($own:ident, $items:ident, $job:ident => $body:expr) => {
        if $own.is_associative {
            let $job = $own.typed::<Associative>($items);
            $body
        } else {
            let $job = $own.typed::<NoLaw>($items);
            $body
        }
    };
}

impl Job {
    fn with_items<T>(
        &self,
        py: Python<'_>,
        body: impl FnOnce(Items<'_>) -> Outcome<T>,
    ) -> Outcome<T> {
        let Some((arrays, total)) = &self.columns else {
            return body(Items::Paths(self.range.clone()));
        };
        let arrays: Vec<Borrowed<'_>> = arrays.extract(py)?;
        let columns = arrays.iter().map(Borrowed::column).collect::<PyResult<Vec<_>>>()?;
        body(Items::Rows(&Columns::new(columns)?.part(self.range.clone(), *total)?))
    }

    fn typed<'a, L: Law>(&'a self, items: Items<'a>) -> Typed<'a, L> {
        let Aggregator { any, exact, .. } = self.aggregator.get();
        let program = Program::new(items.clone(), &self.kernel.get().0, *exact);
        mithra::Job::over(items).apply(program).aggregate(Under(any, PhantomData))
    }

    fn object<'py>(&self, py: Python<'py>, output: Output) -> Outcome<Object<'py>> {
        self.aggregator.get().reading.object(py, output)
    }
}

#[pymethods]
impl Job {
    #[new]
    fn new(
        kernel: Py<Kernel>,
        aggregator: Py<Aggregator>,
        is_associative: bool,
        range: (u64, u64),
        columns: Option<(Py<PyAny>, u64)>,
    ) -> Self {
        Self { kernel, aggregator, is_associative, range: range.0..range.1, columns }
    }

    /// The positions in a leaf.
    fn leaf(&self) -> u64 {
        self.aggregator.get().any.leaf().positions()
    }

    /// Its output, or else the work that is done and what interrupted it.
    fn run<'py>(
        &self,
        py: Python<'py>,
        settings: &Object<'py>,
        kept: Option<PyBackedBytes>,
    ) -> Outcome<(Option<Object<'py>>, Option<Kept>, Option<Raised>)> {
        let gate = Gate::new(settings)?;
        let run = |items: Items<'_>| {
            let (backend, control) = (&gate.chosen, &gate.control());
            let mut partial = kept.as_deref().map_or(Ok(Partial::new()), decode)?;
            let output = typed!(self, items, job => gate.saving(|checkpoint| {
                let Some(checkpoint) = checkpoint else {
                    return Ok(job.run_or_keep(backend, &mut partial, control)?);
                };
                let report;
                (partial, report) = checkpoint.resume(&job, backend, control)?;
                Ok(report.complete.then(|| job.output(std::mem::take(&mut partial))).transpose()?)
            }))?;
            Ok(output.map_or_else(|| (None, Some(encode(&partial))), |output| (Some(output), None)))
        };
        let (found, raised) = self.with_items(py, |items| gate.run_keeping(py, || run(items)))?;
        let (output, kept) = found.unwrap_or_default();
        Ok((output.map(|output| self.object(py, output)).transpose()?, kept, raised))
    }

    fn run_part(
        &self,
        py: Python<'_>,
        settings: &Object<'_>,
        start: u64,
        end: u64,
    ) -> Outcome<Ended<Kept>> {
        let gate = Gate::new(settings)?;
        let run = |items: Items<'_>| {
            let (job, mut partial) = (self.typed::<Associative>(items), Partial::new());
            job.run_part(&gate.chosen, start..end, &mut partial, &gate.control())?;
            Ok(encode(&partial))
        };
        self.with_items(py, |items| gate.run_keeping(py, || run(items)))
    }

    fn merge(
        &self,
        py: Python<'_>,
        settings: &Object<'_>,
        parts: Vec<PyBackedBytes>,
    ) -> Outcome<Kept> {
        let gate = Gate::new(settings)?;
        let merge = |items: Items<'_>| {
            let (job, mut all) = (self.typed::<Associative>(items), Partial::new());
            for part in parts.iter().take_while(|_| !gate.cancel.is_cancelled()) {
                job.merge(&mut all, decode(part)?)?;
            }
            Ok(encode(&all))
        };
        self.with_items(py, |items| gate.run(py, || merge(items)))
    }

    /// The output of some work, which must be all there is if it is to be `whole`.
    fn output<'py>(
        &self,
        py: Python<'py>,
        settings: &Object<'py>,
        kept: &[u8],
        whole: bool,
    ) -> Outcome<Object<'py>> {
        let gate = Gate::new(settings)?;
        let output = |items: Items<'_>| {
            let partial = decode(kept)?;
            Ok(
                typed!(self, items, job => if whole { job.output(partial) } else { job.output_so_far(partial) })?,
            )
        };
        self.object(py, self.with_items(py, |items| gate.run(py, || output(items)))?)
    }

    /// The positions that some work lacks, below `end`.
    #[staticmethod]
    fn gaps(kept: &[u8], end: u64) -> Outcome<Vec<(u64, u64)>> {
        Ok(decode(kept)?.gaps(0..end).into_iter().map(|gap| (gap.start, gap.end)).collect())
    }
}
