//! A job as four verbs that speak Hadoop Streaming's line protocol.

pub(crate) mod bundle;
mod files;
mod gathered;
mod hadoop;
mod header;
mod line;
mod map;
mod partitions;
mod peek;
mod pieces;
mod work;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{BufRead, Write};
use std::time::Instant;

use mithra_core::map::RunsOn;
use mithra_core::plumbing::{complete_report, refused};
use mithra_core::{Backend, Control, Defect, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use gathered::{Gathered, Reduced};
pub use hadoop::Reducer;
use header::Planned;
pub use line::MAX_LINE_BYTES;
use line::{PlanLine, ShardLine, each_line};
pub use partitions::Partitions;
pub use peek::peek_parameters;
pub use work::{Shardable, Work};

/// A job that any machine can build from its parameters, and so run a shard of.
///
/// [`plan`](Self::plan) writes a line for each shard, [`map`](Self::map) turns those into shard
/// lines, [`combine`](Self::combine) merges some on the way, and [`reduce`](Self::reduce) gives the
/// bits of a local run. Lines may come in any order, twice, or combined. With the feature `cli`,
/// `mithra::cli::main` makes these the verbs of a command.
///
/// ```
/// use mithra::cluster::Program;
/// use mithra::prelude::*;
///
/// let roots = |&count: &u64| Ok(Job::over(0..count).map(|n| (n as f64).sqrt()).aggregate(Sum));
/// let program = Program::new("roots, version 1", roots);
///
/// let (mut plan, mut shards) = (Vec::new(), Vec::new());
/// program.plan(&1_000_000, 8, 1, &mut plan)?;
/// program.map(&plan[..], &mut shards, &mithra::auto(), |_| {})?;
/// assert_eq!(program.reduce(&shards[..])?.output, roots(&1_000_000)?.run(&Serial)?);
/// # Ok::<(), mithra::Error>(())
/// ```
pub struct Program<'a, P, W> {
    name: String,
    build: Build<'a, P, W>,
}

type Build<'a, P, W> = Box<dyn Fn(&P) -> Result<W> + 'a>;

impl<'a, P: Serialize + DeserializeOwned, W: Shardable> Program<'a, P, W> {
    /// `build` must give the same job for the same parameters, on every machine.
    ///
    /// Lines are refused if they are from another `name`. So are those of other kernels, aggregators
    /// or data, and those whose plain Rust gave other results for a few items that every mapper runs.
    pub fn new(name: impl Into<String>, build: impl Fn(&P) -> Result<W> + 'a) -> Self {
        Self { name: name.into(), build: Box::new(build) }
    }

    /// The program's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs the whole job here, with no lines.
    ///
    /// # Errors
    ///
    /// The job's.
    pub fn run<B: Backend + ?Sized>(
        &self,
        parameters: P,
        backend: &B,
    ) -> Result<Reduced<P, W::Output>>
    where
        W::Code: RunsOn<B>,
    {
        let (work, started) = (self.build(&parameters)?, Instant::now());
        let extents = work.extents();
        let run = |(tree, &extent)| work.run_tree((tree, 0..extent), &backend, &Control::new());
        let trees = extents.iter().enumerate().map(run).collect::<Result<_>>()?;
        let report = complete_report(
            backend.name(),
            work.tree_plan(),
            extents.iter().sum(),
            started.elapsed(),
        );
        Ok(Reduced::whole(parameters, work.conclude(trees, &report)?))
    }

    /// Writes a plan line for each shard, and returns how many: `shards`, or fewer if the job has
    /// fewer [leaves](mithra_core::Plan::leaf). A keyed job's keys are spread over `partitions`.
    ///
    /// It reads the input once, to hash it.
    ///
    /// # Errors
    ///
    /// Those of building the job; [`Error::Io`]; and [`Error::Invalid`] unless there are 1 to 2^24
    /// shards and 1 to 2^16 partitions, or just 1 for a job without keys.
    pub fn plan(
        &self,
        parameters: &P,
        shards: u32,
        partitions: u32,
        mut output: impl Write,
    ) -> Result<u32> {
        let (planned, inputs) = Planned::new(self, parameters, shards, partitions)?;
        for (shard, input) in (0..).zip(inputs) {
            write_line(&mut output, planned.plan_line(shard, input))?;
        }
        Ok(planned.cuts.shards)
    }

    /// Runs the shard of each plan line, and writes a shard line for each of its partitions, or
    /// several if that is long.
    ///
    /// `status` is told what is going on, many times a second.
    ///
    /// # Errors
    ///
    /// The job's; [`Error::Io`]; and [`Error::Refused`] for a line that is corrupt or another
    /// program's, or a job or input that has changed since it was planned.
    pub fn map<B: Backend + ?Sized>(
        &self,
        input: impl BufRead,
        mut output: impl Write,
        backend: &B,
        mut status: impl FnMut(fmt::Arguments<'_>) + Send,
    ) -> Result<()>
    where
        W::Code: RunsOn<B>,
    {
        let mut latest = None::<Planned<P, W>>;
        each_line(input, |text, number| {
            let line = PlanLine::parse(text).map_err(|refusal| refusal.at_line(number))?;
            let first = latest.is_none();
            // The last job lasts until the next is built, which may take over its place in a
            // compressed file.
            let planned = match latest.take() {
                Some(known) if known.plan == line.plan && known.header == line.header => known,
                _last => Planned::read(self, (line.plan, &line.header), number, true)?,
            };
            latest.insert(planned).map(
                (line, number, first),
                &mut output,
                &backend,
                &mut status,
            )?;
            // So that a mapper that is killed has handed over the shards that it finished.
            output.flush().map_err(unwritten)
        })
    }

    /// Merges the shard lines of each partition. They keep each shard's range and digest. Lines
    /// pass as they are if none of them has the job's parameters.
    ///
    /// # Errors
    ///
    /// As for [`gather`](Self::gather).
    pub fn combine(&self, input: impl BufRead, mut output: impl Write) -> Result<()> {
        /// The text of a partition that is merged at a time, which bounds the memory.
        const HELD_BYTES: usize = 1 << 27;
        let (mut gathered, mut held) = (Gathered::new(Partitions::All), BTreeMap::new());
        each_line(input, |text, number| {
            let line = ShardLine::parse(text).map_err(|refusal| refusal.at_line(number))?;
            let bytes = held.entry(line.partition).or_insert(0);
            if *bytes + text.len() > HELD_BYTES {
                *bytes = 0;
                gathered.write_merged(line.partition, &mut output)?;
            }
            *bytes += text.len();
            gathered.add(self, line, number)
        })?;
        held.into_keys().try_for_each(|partition| gathered.write_merged(partition, &mut output))?;
        gathered.write_unmerged(&mut output)
    }

    /// The job's result, from the shard lines of all its partitions. It needs no input files, but
    /// refuses any text files that are here and have changed.
    ///
    /// # Errors
    ///
    /// Those of [`gather`](Self::gather) and [`Gathered::finish`].
    pub fn reduce(&self, input: impl BufRead) -> Result<Reduced<P, W::Output>> {
        Ok(self.gather(input, Partitions::All)?.finish()?.expect("no lines are an error here"))
    }

    /// The first half of [`reduce`](Self::reduce), for a reducer of some partitions, or one that
    /// asks which shards are owed.
    ///
    /// # Errors
    ///
    /// [`Error::Io`], and [`Error::Refused`] for a line that is corrupt, too long, from another job
    /// or a newer release, or a duplicate whose result differs.
    pub fn gather(&self, input: impl BufRead, partitions: Partitions) -> Result<Gathered<P, W>> {
        let mut gathered = Gathered::new(partitions);
        each_line(input, |text, number| {
            let line = ShardLine::parse(text).map_err(|refusal| refusal.at_line(number))?;
            gathered.add(self, line, number)
        })?;
        Ok(gathered)
    }

    /// The job for these parameters.
    ///
    /// # Errors
    ///
    /// Those of building it.
    pub fn build(&self, parameters: &P) -> Result<W> {
        (self.build)(parameters)
    }
}

fn write_line(output: &mut impl Write, mut line: String) -> Result<()> {
    if line.len() > MAX_LINE_BYTES {
        let reason = format!(
            "it would have {} bytes, past the limit of {MAX_LINE_BYTES}; the job's parameters must be smaller",
            line.len()
        );
        return Err(refused("the next line", Defect::TooLong, reason));
    }
    line.push('\n');
    output.write_all(line.as_bytes()).map_err(unwritten)
}

fn unwritten(cause: std::io::Error) -> Error {
    Error::io("write the output", cause)
}

impl<P, W> fmt::Debug for Program<'_, P, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("name", &self.name).finish_non_exhaustive()
    }
}
