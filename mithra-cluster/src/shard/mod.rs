//! A job as four verbs that speak Hadoop Streaming's line protocol.

mod bundle;
mod gathered;
mod header;
mod line;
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

use crate::encoding::{Refusal, encode, unstorable};
use bundle::Bundle;
pub use gathered::{Gathered, Partitions, Reduced};
use header::Planned;
pub use line::MAX_LINE_BYTES;
use line::{PlanLine, ShardLine, each_line};
pub use work::{Sealed, Shardable};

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
    /// Lines are refused if they are from another `name`. It stands for the job's plain Rust, which
    /// mithra cannot see, so change it when that changes.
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
        Ok(Reduced { output: work.conclude(trees, &report)?, parameters, whole: true })
    }

    /// Writes a plan line for each shard, and returns how many: `shards`, or fewer if the job has
    /// fewer [leaves](mithra_core::Plan::leaf). A keyed job's keys are spread over `partitions`.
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
        let planned = Planned::new(self, parameters, shards, partitions)?;
        (0..planned.cuts.shards)
            .try_for_each(|shard| write_line(&mut output, planned.plan_line(shard)))?;
        Ok(planned.cuts.shards)
    }

    /// Runs the shard of each plan line, and writes a shard line for each of its partitions.
    ///
    /// `status` is told what is going on, many times a second.
    ///
    /// # Errors
    ///
    /// The job's; [`Error::Io`]; and [`Error::Refused`] for a line that is corrupt or another
    /// program's, a job that has changed since it was planned, or a result past [`MAX_LINE_BYTES`].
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
        let (mut latest, mut proven) = (None::<Planned<P, W>>, false);
        each_line(input, |text, number| {
            let PlanLine { shard, range, header } =
                PlanLine::parse(text).map_err(|refusal| refusal.at_line(number))?;
            let planned = match latest.take().filter(|planned| planned.header == header) {
                Some(planned) => planned,
                None => Planned::read(self, header, number)?,
            };
            let Planned { work, cuts, partitions, .. } = latest.insert(planned);
            if shard >= cuts.shards || cuts.range(shard) != range {
                return Err(Refusal::other_job("number of positions").at_line(number));
            }

            let mut dealt = Vec::from_iter((0..*partitions).map(|_| BTreeMap::new()));
            let (shards, name, len, mut before) =
                (cuts.shards, backend.name(), range.end - range.start, 0);
            for (tree, positions) in cuts.parts(range) {
                let control = Control::new().on_progress(|at| {
                    let done = before + at.done;
                    status(format_args!(
                        "shard {shard} of {shards} on {name}: {done} of {len} positions"
                    ));
                });
                let partial = work.run_tree((tree, positions), &backend, &control)?;
                drop(control);
                before += partial.done();
                for (trees, partial) in dealt.iter_mut().zip(work.deal(partial, *partitions)) {
                    trees.insert(tree, partial);
                }
            }
            for (partition, trees) in (0..).zip(dealt) {
                let body = encode(&Bundle::of(shard, cuts, trees)?)?;
                // Some types can be written and never read. Better to learn that before all is run.
                if !std::mem::replace(&mut proven, true) {
                    postcard::from_bytes::<Bundle<W::State>>(&body).map_err(unstorable)?;
                }
                write_line(&mut output, ShardLine { partition, body, header }.text())?;
            }
            // So that a mapper that is killed has handed over the shards that it finished.
            output.flush().map_err(unwritten)
        })
    }

    /// Merges shard lines into one for each partition, or several if one would be too long. They
    /// keep each shard's range and digest.
    ///
    /// # Errors
    ///
    /// As for [`gather`](Self::gather).
    pub fn combine(&self, input: impl BufRead, mut output: impl Write) -> Result<()> {
        let mut write = |gathered: &mut Gathered<P, W>, partition| {
            let (Some(planned), Some(bundle)) =
                (&gathered.planned, gathered.bundles.remove(&partition))
            else {
                return Ok(());
            };
            write_line(
                &mut output,
                ShardLine { partition, body: encode(&bundle)?, header: &planned.header }.text(),
            )
        };
        let (mut gathered, mut held) = (Gathered::new(Partitions::Present), BTreeMap::new());
        each_line(input, |text, number| {
            let line = ShardLine::parse(text).map_err(|refusal| refusal.at_line(number))?;
            let bytes = held.entry(line.partition).or_insert(0);
            if *bytes + text.len() > MAX_LINE_BYTES / 2 {
                *bytes = 0;
                write(&mut gathered, line.partition)?;
            }
            *bytes += text.len();
            gathered.add(self, &line, number)
        })?;
        held.into_keys().try_for_each(|partition| write(&mut gathered, partition))
    }

    /// The job's result, from the shard lines of all its partitions.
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
            gathered.add(self, &line, number)
        })?;
        Ok(gathered)
    }

    fn build(&self, parameters: &P) -> Result<W> {
        (self.build)(parameters)
    }
}

fn write_line(output: &mut impl Write, mut line: String) -> Result<()> {
    if line.len() > MAX_LINE_BYTES {
        let reason = format!(
            "it would have {} bytes, past the limit of {MAX_LINE_BYTES}; plan more shards or partitions",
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
