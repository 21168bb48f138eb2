//! Gathers the evidence of work as it is finished.

use std::ops::Range;
use std::time::Instant;

use super::witness::{Effort, Examiner, PROMPT};
use crate::aggregate::Aggregate;
use crate::error::Result;
use crate::fingerprint::Evidence;
use crate::map::Map;
use crate::source::Source;

/// With this many witnesses, one more is not worth a wait.
const ENOUGH: usize = 4;

/// Adds to the evidence of one run. Only what is done is hashed or asked again, so an item that
/// failed may be mended, and the source may grow.
pub(super) struct Recorder<'a> {
    pub(super) evidence: &'a mut Evidence,
    /// The positions since the last witness was taken, and when that was.
    unwitnessed: (u64, Instant),
    repeatable: bool,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(evidence: &'a mut Evidence) -> Self {
        Self { evidence, unwitnessed: (0, Instant::now()), repeatable: true }
    }

    /// Covers what is new of `done`, while this many cores wait for it.
    pub(super) fn record<W: Source, M: Map<W::Item>, A: Aggregate<M::Value>>(
        &mut self,
        examiner: &Examiner<'_, M, A, A::State>,
        (window, done): (&W, Vec<Range<u64>>),
        cores: u64,
    ) -> Result<()> {
        let Self { evidence, unwitnessed: (positions, since), repeatable } = self;
        let new = Vec::from_iter(done.into_iter().flat_map(|range| evidence.gaps(range)));
        *positions += new.iter().map(|range| range.end - range.start).sum::<u64>();
        let (effort, mut hashed) =
            (Effort { positions: *positions, elapsed: since.elapsed() }, true);
        for range in &new {
            let digest = window.digest(range.clone()).inspect_err(|_| evidence.spoilt = true)?;
            hashed &= digest.is_some();
            evidence.add_input(range.clone(), digest);
        }
        let each = effort.each(cores);
        if new.is_empty() || !*repeatable || evidence.witnesses.len() >= ENOUGH && each > PROMPT {
            return Ok(());
        }
        let Some(mut witnesses) = examiner.spread((window, &new), effort, each) else {
            (*repeatable, evidence.witnesses) = (false, Vec::new());
            return Ok(());
        };
        if !witnesses.is_empty() {
            let all = examiner.throughout((window, if hashed { &[] } else { &new }), effort);
            // An item that is slow would hold up a save.
            if all.is_empty() && witnesses.len() >= 2 * ENOUGH {
                witnesses.extend(examiner.long((window, &new), effort));
            }
            witnesses.extend(all);
            (*positions, *since) = (0, Instant::now());
        }
        evidence.add_witnesses(witnesses);
        Ok(())
    }
}
