//! The shard lines that have reached one reducer.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Write;
use std::str::FromStr;
use std::time::Instant;

use mithra_core::plumbing::{complete_report, refused};
use mithra_core::{Defect, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::bundle::Bundle;
use super::header::Planned;
use super::line::{ShardLine, malformed};
use super::{Program, Shardable, write_line};

/// The partitions of the keys that a reducer answers for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partitions {
    /// Every one, so that any lost line is an error.
    #[default]
    All,
    /// These, from 0. Lines of others are passed over.
    Only(BTreeSet<u32>),
    /// Those that it is sent a line of, as under Hadoop. The loss of *every* line of a partition
    /// then goes unnoticed here.
    Present,
}

/// Reads `all`, `present`, or numbers such as `0,3`.
impl FromStr for Partitions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split(',').map(|number| number.trim().parse()).collect();
        match (text, numbers) {
            ("all", _) => Ok(Self::All),
            ("present", _) => Ok(Self::Present),
            (_, Ok(numbers)) => Ok(Self::Only(numbers)),
            _ => {
                let rule = "it must be all, present, or numbers such as 0,3";
                Err(Error::invalid("partitions", format_args!("{text:?}"), rule))
            }
        }
    }
}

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

type Wanted<'a, P, W> = (&'a Planned<P, W>, Vec<u32>);

/// Shard lines that have been read and merged. See [`Program::gather`].
pub struct Gathered<P, W: Shardable> {
    /// Known from the first line.
    pub(super) planned: Option<Planned<P, W>>,
    /// By partition.
    pub(super) bundles: BTreeMap<u32, Bundle<W::State>>,
    partitions: Partitions,
    started: Instant,
}

impl<P: Serialize + DeserializeOwned, W: Shardable> Gathered<P, W> {
    pub(super) fn new(partitions: Partitions) -> Self {
        Self { planned: None, bundles: BTreeMap::new(), partitions, started: Instant::now() }
    }

    pub(super) fn add(
        &mut self,
        program: &Program<'_, P, W>,
        line: &ShardLine<'_>,
        number: u64,
    ) -> Result<()> {
        let planned = match &mut self.planned {
            Some(planned) => planned,
            none => none.insert(Planned::read(program, line.header, number)?),
        };
        let bundle = planned.check(line.header).and_then(|()| match &self.partitions {
            _ if line.partition >= planned.partitions => Err(malformed()),
            Partitions::Only(wanted) if !wanted.contains(&line.partition) => Ok(None),
            _ => Bundle::decode(&line.body, &planned.cuts).map(Some),
        });
        let Some(bundle) = bundle.map_err(|refusal| refusal.at_line(number))? else {
            return Ok(());
        };
        self.bundles.entry(line.partition).or_insert_with(Bundle::new).absorb(
            bundle,
            &planned.work,
            number,
        )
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
            write_line(&mut output, planned.plan_line(shard)).map(|()| count + 1)
        })
    }

    /// The result. It is `None` only for [`Partitions::Present`] and no lines.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] for a missing shard, which names its range; [`Error::Invalid`] for a
    /// partition that the plan lacks; and the aggregator's.
    pub fn finish(mut self) -> Result<Option<Reduced<P, W::Output>>> {
        let Some((planned, wanted)) = self.wanted()? else { return Ok(None) };
        self.check_complete(planned, &wanted)?;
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
            (None, Partitions::Present) => return Ok(None),
            (None, _) => {
                let reason = "it has no shard lines, so every shard is missing; did `plan` and `map` succeed?";
                return Err(refused("the input", Defect::Missing, reason));
            }
        };
        let wanted = match &self.partitions {
            Partitions::All => Vec::from_iter(0..planned.partitions),
            Partitions::Only(wanted) => wanted.iter().copied().collect(),
            Partitions::Present => self.bundles.keys().copied().collect(),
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
