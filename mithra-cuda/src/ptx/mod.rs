//! From a job's kernel and reducers to PTX. It is not public API.
//!
//! The text depends only on the job's shape. Parameters, seeds and tables travel beside it, so
//! changing them compiles nothing.

mod cost;
mod counters;
mod draws;
mod emitter;
mod integers;
mod item;
mod lanes;
mod lists;
mod points;
mod private;
mod reduce;
mod rules;
mod tallies;
mod value;

use mithra_core::plumbing::{Bits, Launch, Statement, each_statement};

pub use cost::Cost;
use emitter::Emitter;
use item::Items;
#[cfg(any(doc, feature = "driver"))]
pub use tallies::TALLY_HEADER;
use value::{F64, U32};

/// The name of every module's one kernel.
pub const ENTRY: &str = "job";
/// The threads in a warp.
pub const WARP: u64 = 32;
/// The most threads in a block.
pub const BLOCK: u64 = 256;
/// The most units that one thread reduces.
const LONGEST_RUN: u64 = 1 << 10;

/// The first arguments of every kernel, which each launch sets. Each is 64 bits wide.
#[derive(Clone, Copy, Debug)]
pub enum Header {
    /// The address of [`Module::data`].
    Data,
    /// The address of [`Module::spill`].
    Spill,
    /// The address that the columns' offsets are from.
    Columns,
    /// The address of the [tallies](TALLY_HEADER), which start as zeros.
    Tallies,
    /// The address of the lists, which start as zeros.
    Lists,
    /// The address of each block's state, or of each item's outputs.
    Results,
    /// The address of the threads' [scratch](Module::scratch).
    Scratch,
    /// The path of the launch's first item.
    FirstPath,
    /// The items in the launch: at most 2^31.
    Items,
    /// The units that each thread reduces: a power of two.
    Run,
    /// A bit for each window that the tallies have room for.
    Windows,
    /// The buckets in each table of quantiles: a power of two.
    Buckets,
}

impl Header {
    /// How many of them, from the first, are addresses.
    pub const ADDRESSES: usize = Self::FirstPath as usize;
    const LEN: usize = Self::Buckets as usize + 1;
}

/// Where a reducer leaves its words.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// This many words of each block's state.
    State(usize),
    /// A list of this many counters.
    Counters(usize),
    /// A list of [`Header::Buckets`] + 1 buckets, each of four words: a key, a count, the greatest
    /// bits and the complement of the least. The first counts the values that found no room.
    /// With the word of the arguments, or of the spill, for the low bits that a key ignores.
    Buckets(usize),
}

/// A kernel, with the values that it runs on.
#[derive(Debug)]
pub struct Module {
    /// The PTX.
    pub text: String,
    /// The kernel's one parameter: room for the `Header`, then the job's numbers.
    pub arguments: Vec<u64>,
    /// The numbers for which the parameter had no room.
    pub spill: Vec<u64>,
    /// Tables and bin edges.
    pub data: Vec<u64>,
    /// The source's columns that it reads. Each has a word of the arguments, or after them of the
    /// spill, for the offset in bytes of the launch's first row.
    pub columns: Vec<(usize, usize)>,
    /// Whether it leaves states, and not outputs.
    pub reduces: bool,
    /// The consecutive items that a thread takes at a time.
    pub unit: u64,
    /// The most units that a thread may reduce.
    pub longest_run: u64,
    /// The bytes of the launch's buffer that each thread has to itself.
    pub scratch: usize,
    /// One for each reducer.
    pub parts: Vec<Part>,
}

/// The most words in a state, which every thread holds several times over.
const STATE_WORDS: usize = 192;
/// A thread runs a whole leaf, so a kernel that costs more than this would leave a GPU idle.
const LEAF_COST: u64 = 256;
/// Up to this many operations, straight code is emitted four times over, for the paths that share a
/// Philox block.
const UNROLLED: u64 = 512;
/// Up to this many, the turning of a loop is a cost too: a thread then takes eight paths at a time,
/// or four steps.
const LIGHT: u64 = 128;

/// Whether it has a branch, or a loop that ends on a condition. Left to itself, the assembler spills
/// the state of those to fit one more block.
fn diverges(launch: &Launch<'_>) -> bool {
    let mut found = false;
    each_statement(&launch.kernel.program.body, &mut |statement| {
        found |= matches!(statement, Statement::Repeat(inner) if inner.exit.is_some());
    });
    found
}

impl Module {
    /// A kernel that writes each item's outputs, one item to a thread.
    pub fn mapping(launch: &Launch<'_>) -> Self {
        let code = Emitter::new(diverges(launch));
        let items = Items::new(&code, launch);
        let row =
            code.special("%ctaid.x").times(code.special("%ntid.x")).plus(code.special("%tid.x"));
        code.when(row.below(code.header::<U32>(Header::Items)), || {
            let outputs = items.run(row, 1).remove(0);
            let address = code.address(Header::Results).plus(row.scaled(8 * outputs.len()));
            for (i, output) in outputs.into_iter().enumerate() {
                code.store::<F64>("global", address, 8 * i, output);
            }
        });
        Self { columns: items.columns(), ..code.finish() }
    }

    /// Whether the job's aggregator runs on a device.
    pub fn can_reduce(launch: &Launch<'_>) -> bool {
        launch.reducers.as_ref().is_some_and(|reducers| {
            reducers.iter().map(|reducer| reducer.words()).sum::<usize>() <= STATE_WORDS
                && (launch.leaf == 1 || launch.kernel.program.cost() <= LEAF_COST)
        })
    }

    /// A kernel in which each block reduces one node of the tree, if [`can_reduce`](Self::can_reduce).
    pub fn reducing(launch: &Launch<'_>) -> Option<Self> {
        let reducers = launch.reducers.as_ref().filter(|_| Self::can_reduce(launch))?;
        let code = Emitter::new(diverges(launch));
        let items = Items::new(&code, launch);
        let unit = Self::unit(launch);
        let (longest_run, parts) = reduce::emit(&code, &items, reducers, unit, launch.leaf);
        Some(Self {
            columns: items.columns(),
            reduces: true,
            unit,
            longest_run,
            parts,
            ..code.finish()
        })
    }

    /// The [`unit`](Self::unit) of the job's reducing kernel.
    pub fn unit(launch: &Launch<'_>) -> u64 {
        let program = &launch.kernel.program;
        let together = launch.leaf == 1
            && program
                .body
                .iter()
                .all(|statement| matches!(statement, Statement::Let(_) | Statement::Add(_)))
            && launch.feed.first_path.is_multiple_of(4);
        match Cost::of(program, &program.body).operations {
            ..=LIGHT if together && program.columns == 0 => 8,
            ..=UNROLLED if together => 4,
            _ => launch.leaf,
        }
    }
}
