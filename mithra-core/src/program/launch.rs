//! What a job asks of whatever runs its kernel.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::ir::Ir;
use super::parameters::Parameters;
use super::reducer::Reducer;
use super::tally::{Additions, TallyLayout};
use super::{Column, Precision, evaluate};
use crate::error::{Error, Result};

/// A program with its run-time values.
#[derive(Clone, Debug)]
pub struct Bound {
    /// The lowered program. It is shared by every copy of a kernel, whatever its parameters.
    pub program: Arc<Ir>,
    /// By id: the value of each node that never varies, not yet rounded to the precision. That of an
    /// integer has its bits.
    pub constants: Vec<f64>,
    /// The parameter tables. None is empty.
    pub tables: Vec<Arc<[f64]>>,
    /// The key of the random stream.
    pub seed: u64,
    /// The format of the arithmetic.
    pub precision: Precision,
    /// What it was lowered from.
    pub(crate) traced: Arc<Ir>,
    pub(crate) parameters: Arc<Parameters>,
    /// What [`guarded`](Self::guarded) has made: for exact indices, and for rounded ones.
    pub(super) guards: [OnceLock<Option<Arc<Bound>>>; 2],
    /// What [`tabulated`](Self::tabulated) has made.
    pub(super) tabulated: OnceLock<Option<Arc<Bound>>>,
}

/// What a source gives a kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Feed<'a> {
    /// The path index of position 0.
    pub first_path: u64,
    /// The stored columns.
    pub columns: &'a [Column<'a>],
    /// The position of their first row.
    pub first_row: u64,
    /// Where a backend may keep copies of them, if they are cached.
    pub copies: Option<&'a Copies>,
}

/// What backends have made of some columns. It is dropped with them.
pub type Copies = Mutex<Vec<Box<dyn Any + Send>>>;

impl Bound {
    pub(crate) fn new(
        [traced, program]: [Arc<Ir>; 2],
        parameters: Arc<Parameters>,
        seed: u64,
        precision: Precision,
    ) -> Self {
        let (constants, tables) =
            (evaluate::constants(&program, &parameters), parameters.tables.values.clone());
        let (guards, tabulated) = Default::default();
        Self { program, constants, tables, seed, precision, traced, parameters, guards, tabulated }
    }

    pub(crate) fn check(&self, feed: Feed<'_>) -> Result<()> {
        let (has, needs) = (feed.columns.len(), self.program.columns);
        if has >= needs {
            let floats =
                self.program.integer_columns.iter().find(|&&i| !feed.columns[i].has_integers());
            return floats.map_or(Ok(()), |i| {
                Err(Error::invalid(
                    format!("column {i}"),
                    "of floats",
                    "`int_column` reads it, so it must be of integers",
                ))
            });
        }
        let rule = format!("the kernel reads column {}, so it must be at least {needs}", needs - 1);
        Err(Error::invalid("the source's number of columns", has, rule))
    }
}

/// A kernel, its source and what is wanted of its outputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// The kernel.
    pub kernel: &'a Bound,
    /// Its inputs.
    pub feed: Feed<'a>,
    /// The reductions that stand for the aggregator, if it has such a form.
    pub reducers: Option<Vec<Reducer>>,
    /// The positions that those fold left before the tree takes over.
    pub leaf: u64,
    /// That of the kernel's tallies, if the aggregator wants them.
    pub tallies: Option<TallyLayout>,
    /// Whether the kernel is [guarded](Bound::guarded), so that its last output and the last
    /// reducer are not the job's.
    pub(crate) guarded: bool,
}

impl Launch<'_> {
    /// The number of outputs that are the job's.
    pub(crate) fn width(&self) -> usize {
        self.kernel.program.outputs.len() - usize::from(self.guarded)
    }
}

/// Runs a [`Launch`] for one thread.
pub trait Engine {
    /// The positions that cost no more than one does: a power of two.
    fn grain(&self) -> u64 {
        1
    }

    /// Whether it runs on a core of the host, and so about as fast as the run's other such engines.
    fn on_host(&self) -> bool {
        true
    }

    /// Appends the outputs of the items at `positions`, item by item. That of an integer has its bits.
    fn outputs(&mut self, positions: Range<u64>, outputs: &mut Vec<f64>) -> Result<()>;

    /// Appends the words of a node of the tree, and returns true. Returning false leaves the node to
    /// the aggregator.
    ///
    /// It may cut the node into smaller ones, the *pieces*. Each has its number of positions, then
    /// the words of each reducer. A list starts with its length. Lists merge exactly, so one piece
    /// may carry those of the others, which are then empty.
    fn reduce(&mut self, node: Range<u64>, words: &mut Vec<u64>) -> Result<bool> {
        let _ = (node, words);
        Ok(false)
    }

    /// Takes what the positions that it was asked for have added to the [tallies](Launch::tallies),
    /// since this was last called.
    fn take_additions(&mut self) -> Additions;
}
