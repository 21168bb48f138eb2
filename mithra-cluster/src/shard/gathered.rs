//! The shard lines that have reached one reducer.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::time::Instant;

use mithra_core::plumbing::{PARTIAL, PLAIN_RUST, complete_report, refused};
use mithra_core::{Defect, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::bundle::{Bundle, Witnesses};
use super::hadoop::Reducer;
use super::header::{Planned, changed, not_as_before};
use super::line::{ShardLine, malformed};
use super::pieces::Pieces;
use super::work::Checked;
use super::{Partitions, Program, Shardable, write_line};
use crate::encoding::{Refusal, encode};

/// A job's result, with the parameters that it was planned with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reduced<P, T> {
    /// The job's parameters.
    pub parameters: P,
    /// What a local run gives, for the keys of this reducer's partitions.
    pub output: T,
    /// Whether those are all the keys.
    pub whole: bool,
}

impl<P, T> Reduced<P, T> {
    /// The result of a local run.
    pub fn whole(parameters: P, output: T) -> Self {
        Self { parameters, output, whole: true }
    }
}

type Wanted<'a, P, W> = (&'a Planned<P, W>, Vec<u32>);

/// Shard lines that have been read and merged. See [`Program::gather`].
pub struct Gathered<P, W: Shardable> {
    /// Known from the first line that has a header.
    planned: Option<Planned<P, W>>,
    /// By partition.
    bundles: BTreeMap<u32, Bundle<W::State>>,
    /// The lines before that one, each with its number.
    early: Vec<(ShardLine, u64)>,
    pieces: Pieces,
    /// Those of all the lines so far.
    witnesses: Witnesses,
    partitions: Partitions,
    /// Which of Hadoop's this is, if it answers for what it is dealt.
    reducer: Option<Reducer>,
    started: Instant,
}

impl<P: Serialize + DeserializeOwned, W: Shardable> Gathered<P, W> {
    pub(super) fn new(partitions: Partitions) -> Self {
        let reducer = Reducer::this().filter(|_| partitions == Partitions::Present);
        let (planned, bundles, early, pieces, witnesses) = Default::default();
        Self {
            planned,
            bundles,
            early,
            pieces,
            witnesses,
            partitions,
            reducer,
            started: Instant::now(),
        }
    }

    pub(super) fn add(
        &mut self,
        program: &Program<'_, P, W>,
        line: ShardLine,
        number: u64,
    ) -> Result<()> {
        if let (None, Some(header)) = (&self.planned, &line.header) {
            self.planned = Some(Planned::read(program, (line.plan, header), number, false)?);
            for (line, number) in std::mem::take(&mut self.early) {
                self.add(program, line, number)?;
            }
        }
        let Some(planned) = &self.planned else {
            self.early.push((line, number));
            return Ok(());
        };
        let partition = line.partition;
        let bundle = planned.check(&line).and_then(|()| match &self.partitions {
            _ if partition >= planned.partitions => Err(malformed()),
            Partitions::Only(wanted) if !wanted.contains(&partition) => Ok(None),
            _ => {
                // A piece is enough to make the partition present.
                self.bundles.entry(partition).or_insert_with(Bundle::new);
                self.pieces.add(line)?.map(|line| Bundle::decode(&line, &planned.cuts)).transpose()
            }
        });
        let Some(bundle) = bundle.map_err(|refusal| refusal.at_line(number))? else {
            return Ok(());
        };
        let mut new = Vec::new();
        for (&positions, witness) in &bundle.witnesses {
            match self.witnesses.insert(positions, witness.clone()) {
                Some(known) if known.agrees_with(witness) => {}
                Some(_) => {
                    let part = format!("{PLAIN_RUST} positions {:?}", witness.positions);
                    return Err(not_as_before(part).at_line(number));
                }
                None => new.push(witness.clone()),
            }
        }
        planned.work.confirm(new).map_err(|error| match error {
            Error::Refused { place, defect, reason, .. } if place == PARTIAL => {
                Refusal(defect, reason).at_line(number)
            }
            error => error,
        })?;
        let held = self.bundles.entry(partition).or_insert_with(Bundle::new);
        held.absorb(bundle, &planned.work, number)
    }

    /// Writes what it has merged of a partition, and forgets that.
    pub(super) fn write_merged(&mut self, partition: u32, output: &mut impl Write) -> Result<()> {
        let merged = self.bundles.remove(&partition).filter(|bundle| bundle.shards() > 0);
        let Some((planned, bundle)) = self.planned.as_ref().zip(merged) else { return Ok(()) };
        planned.write_shard_lines(output, partition, &encode(&bundle)?, bundle.marks.into_keys())
    }

    /// Writes the lines that it could not merge, for want of a header or of other pieces.
    pub(super) fn write_unmerged(&mut self, output: &mut impl Write) -> Result<()> {
        let mut lines = self.early.drain(..).map(|(line, _)| line).chain(self.pieces.take_loose());
        lines.try_for_each(|line| write_line(output, line.text()))
    }

    /// Writes the plan line of each shard that is missing, and returns how many there are.
    ///
    /// # Errors
    ///
    /// [`Error::Io`]; [`Error::Refused`] if there was no line to learn the plan from; and
    /// [`Error::Invalid`] for a partition that the plan lacks.
    pub fn write_owed(&self, mut output: impl Write) -> Result<u32> {
        let Some((planned, wanted)) = self.wanted()? else { return Ok(0) };
        self.owed(planned, &wanted).try_fold(0, |count, (shard, _)| {
            write_line(&mut output, planned.plan_line(shard, None)).map(|()| count + 1)
        })
    }

    /// The result. It is `None` only for [`Partitions::Present`] and no lines, outside Hadoop.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] for a missing shard, which names its range, or input that has changed;
    /// [`Error::Invalid`] for a partition that the plan lacks; and the aggregator's.
    pub fn finish(mut self) -> Result<Option<Reduced<P, W::Output>>> {
        let Some((planned, wanted)) = self.wanted()? else { return Ok(None) };
        self.check_complete(planned, &wanted)?;
        self.check_input(planned, wanted.len() == planned.partitions as usize)?;
        let Some(Planned { parameters, work, cuts, partitions, .. }) = self.planned.take() else {
            return Ok(None);
        };
        let mut report =
            complete_report("cluster", work.tree_plan(), cuts.total(), self.started.elapsed());
        report.notes.push(format!(
            "{} shard{}",
            cuts.shards,
            if cuts.shards == 1 { "" } else { "s" }
        ));
        let trees = self.bundles.into_values().flat_map(|bundle| bundle.into_trees(cuts.trees()));
        let output = work.conclude(trees.collect(), &report)?;
        Ok(Some(Reduced { parameters, output, whole: wanted.len() == partitions as usize }))
    }

    /// The plan and the partitions to answer for, unless there are rightly none.
    fn wanted(&self) -> Result<Option<Wanted<'_, P, W>>> {
        let planned = match (&self.planned, &self.partitions) {
            (Some(planned), _) => planned,
            _ if !self.early.is_empty() => {
                let reason = "it is missing, and its lines have the job's parameters; map the plan's first line";
                return Err(refused("shard 0", Defect::Missing, reason));
            }
            (None, Partitions::Present) if self.reducer.is_none() => return Ok(None),
            (None, Partitions::Present) => {
                let reason = "it has no shard lines, so its partition is lost, or the job has more reducers than the plan has partitions";
                return Err(refused("the input", Defect::Missing, reason));
            }
            (None, _) => {
                let reason = "it has no shard lines, so every shard is missing; did `plan` and `map` succeed?";
                return Err(refused("the input", Defect::Missing, reason));
            }
        };
        let wanted = match &self.partitions {
            Partitions::All => Vec::from_iter(0..planned.partitions),
            Partitions::Only(wanted) => wanted.iter().copied().collect(),
            Partitions::Present => {
                let dealt = |&partition: &u32| {
                    self.bundles.contains_key(&partition)
                        || self
                            .reducer
                            .is_some_and(|reducer| reducer.is_sent(&planned.key(partition)))
                };
                (0..planned.partitions).filter(dealt).collect()
            }
        };
        match wanted.last().filter(|&&last| last >= planned.partitions) {
            Some(last) => {
                let rule =
                    format!("it must be below {}, the plan's partitions", planned.partitions);
                Err(Error::invalid("partition", last, rule))
            }
            None => Ok(Some((planned, wanted))),
        }
    }

    /// Each shard that some partition lacks, with the first such partition.
    fn owed(&self, planned: &Planned<P, W>, wanted: &[u32]) -> impl Iterator<Item = (u32, u32)> {
        let shards = planned.cuts.shards;
        let bundles = wanted.iter().map(|partition| (*partition, self.bundles.get(partition)));
        let short = Vec::from_iter(
            bundles.filter(|(_, bundle)| bundle.is_none_or(|b| b.shards() < shards as usize)),
        );
        (0..shards).filter_map(move |shard| {
            let lacking = short.iter().find(|(_, bundle)| bundle.is_none_or(|b| !b.has(shard)));
            lacking.map(|&(partition, _)| (shard, partition))
        })
    }

    /// The mappers must have read what was planned. So must this machine hold, if it has the input
    /// and is the only reducer: several would each read it all.
    fn check_input(&self, planned: &Planned<P, W>, alone: bool) -> Result<()> {
        let (Planned { work, cuts, .. }, Some(input)) = (planned, planned.input()) else {
            return Ok(());
        };
        let mapped = self.bundles.values().all(|bundle| bundle.input() == Some(input));
        let here = (alone && work.is_whole()).then(|| work.input_digest(0..cuts.total()));
        match mapped && here.transpose()?.flatten().is_none_or(|here| here == input) {
            true => Ok(()),
            false => Err(changed("input").at("the shards")),
        }
    }

    fn check_complete(&self, planned: &Planned<P, W>, wanted: &[u32]) -> Result<()> {
        let mut owed = self.owed(planned, wanted);
        let Some((shard, partition)) = owed.next() else { return Ok(()) };
        let mut reason = String::from("it is missing");
        if planned.partitions > 1 {
            reason += &format!(" from partition {partition} of {}", planned.partitions);
        }
        if let others @ 1.. = owed.count() {
            reason += &format!(", as are {others} more of the {} shards", planned.cuts.shards);
        }
        reason += "; map the plan lines that `reduce --owed FILE` writes";
        if self.partitions == Partitions::All && !self.bundles.contains_key(&partition) {
            reason += ", and one reducer of several needs `--only`";
        }
        let place = format!("shard {shard} (positions {:?})", planned.cuts.range(shard));
        Err(refused(place, Defect::Missing, reason))
    }
}

impl<P, W: Shardable> fmt::Debug for Gathered<P, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gathered").field("partitions", &self.bundles.keys()).finish_non_exhaustive()
    }
}
