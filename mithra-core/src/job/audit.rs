//! Checks the evidence of finished work against a job.

use std::ops::Range;
use std::time::Instant;

use super::witness::{Examiner, Replay, charge};
use crate::aggregate::Aggregate;
use crate::error::{Defect, Error, Result, refused};
use crate::fingerprint::{Evidence, Witness};
use crate::map::Map;
use crate::source::Source;

/// The place that a refusal of a `Partial` names.
pub const PARTIAL: &str = "partial";

/// What is still to be checked. A stream shows its items a window at a time.
pub(super) struct Audit<S> {
    /// Each range with its digest, less that of its items so far.
    inputs: Vec<(Range<u64>, u64)>,
    witnesses: Vec<(Witness, Option<Replay<S>>)>,
    /// Whether a witness has been checked.
    begun: bool,
    unordered: bool,
}

impl<S> Audit<S> {
    pub(super) fn of_witnesses(witnesses: impl IntoIterator<Item = Witness>) -> Self {
        let witnesses = witnesses.into_iter().map(|witness| (witness, None)).collect();
        Self { inputs: Vec::new(), witnesses, begun: false, unordered: false }
    }

    /// Leaves out what is not within `readable`, as on another machine.
    pub(super) fn new(evidence: &Evidence, readable: Range<u64>, unordered: bool) -> Self {
        let within = |range: &Range<u64>| !range.is_empty() && overlap(range, &readable) == *range;
        let inputs = evidence.inputs.iter().filter_map(|(&start, &(end, digest))| {
            Some((start..end, digest?)).filter(|(range, _)| within(range))
        });
        let witnesses = evidence.witnesses.iter().filter(|witness| within(&witness.positions));
        Self { inputs: inputs.collect(), unordered, ..Self::of_witnesses(witnesses.cloned()) }
    }

    pub(super) fn is_done(&self) -> bool {
        self.inputs.is_empty() && self.witnesses.is_empty()
    }

    pub(super) fn is_unordered(&self) -> bool {
        self.unordered
    }

    /// The positions whose items it is yet to compare.
    pub(super) fn hashed(&self) -> u64 {
        self.inputs.iter().fold(0, |sum, (range, _)| sum.saturating_add(range.end - range.start))
    }

    /// Checks what lies within `positions`, which follow those of the last call.
    pub(super) fn read<W: Source, M: Map<W::Item>, A: Aggregate<M::Value, State = S>>(
        &mut self,
        examiner: &Examiner<'_, M, A, S>,
        (window, positions): (&W, &Range<u64>),
    ) -> Result<()> {
        let unordered = self.unordered;
        let differs = |part: &str, range: &Range<u64>| match unordered {
            true => reordered(),
            false => other_job(format_args!("{part} positions {range:?}")),
        };
        let reaches =
            |range: &Range<u64>| Some(overlap(range, positions)).filter(|r| !r.is_empty());
        for (range, mut rest) in std::mem::take(&mut self.inputs) {
            if let Some(part) = reaches(&range) {
                let Some(digest) = window.digest(part)? else {
                    return Err(other_job("type of item"));
                };
                rest = rest.wrapping_sub(digest);
            }
            if range.end > positions.end {
                self.inputs.push((range, rest));
            } else if rest != 0 {
                return Err(differs("input, within", &range));
            }
        }
        for (witness, mut replay) in std::mem::take(&mut self.witnesses) {
            let (range, started) = (&witness.positions, Instant::now());
            let differs = || differs(PLAIN_RUST, range);
            if let Some(part) = reaches(range) {
                if std::mem::replace(&mut self.begun, true) && !examiner.may_check_more() {
                    continue;
                }
                let replay = replay.get_or_insert_with(|| Replay::at(range.start));
                examiner.feed(replay, (window, part), |_| true).ok_or_else(differs)?;
            }
            if range.end > positions.end {
                self.witnesses.push((witness, replay));
            } else if !replay.is_some_and(|replay| examiner.conclude(replay).agrees_with(&witness))
            {
                return Err(differs());
            }
            charge(&examiner.account.checking, started);
        }
        Ok(())
    }
}

/// What a witness that differs shows, before the words for its positions.
pub const PLAIN_RUST: &str =
    "plain Rust, what that captures, or its input: it gives other results at";

pub(super) fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

pub(super) fn other_job(part: impl std::fmt::Display) -> Error {
    refused(
        PARTIAL,
        Defect::OtherJob,
        format!("it is from another job, which differs in its {part}"),
    )
}

pub(super) fn reordered() -> Error {
    let reason = "it is from another job or another unordered stream, so there is no telling which \
                  items are done; to resume, sort them into a `Vec`";
    refused(PARTIAL, Defect::OtherJob, reason)
}
