//! The verb `map`: from a plan line to its shard lines.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::time::Instant;

use mithra_core::plumbing::Effort;
use mithra_core::{Backend, Control, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Shardable;
use super::bundle::Bundle;
use super::header::{Planned, changed};
use super::line::PlanLine;
use super::work::Checked;
use crate::encoding::{Refusal, encode, read_back};

impl<P: Serialize + DeserializeOwned, W: Shardable> Planned<P, W> {
    /// Runs the shard of the plan line with this number, and writes its lines. For the `first` that
    /// a mapper runs, it makes sure that they can be read.
    pub(super) fn map(
        &self,
        (line, number, first): (PlanLine, u64, bool),
        output: &mut impl Write,
        backend: &dyn Backend,
        status: &mut (impl FnMut(fmt::Arguments<'_>) + Send),
    ) -> Result<()> {
        let (Self { work, cuts, partitions, .. }, PlanLine { shard, range, .. }) = (self, &line);
        if *shard >= cuts.shards || cuts.range(*shard) != *range {
            return Err(Refusal::other_job("number of positions").at_line(number));
        }
        let input = work.input_digest(range.clone())?;
        if line.input.is_some_and(|planned| input != Some(planned)) {
            return Err(changed(format_args!("input, within positions {range:?}")).at_line(number));
        }

        let mut dealt = Vec::from_iter((0..*partitions).map(|_| BTreeMap::new()));
        let (shards, name, len) = (cuts.shards, backend.name(), range.end - range.start);
        let (started, mut before) = (Instant::now(), 0);
        for (tree, positions) in cuts.parts(range.clone()) {
            let control = Control::new().on_progress(|at| {
                let done = before + at.done;
                status(format_args!(
                    "shard {shard} of {shards} on {name}: {done} of {len} positions"
                ));
            });
            let partial = work.run_tree((tree, positions), backend, &control)?;
            drop(control);
            before += partial.done();
            for (trees, partial) in dealt.iter_mut().zip(work.deal(partial, *partitions)) {
                trees.insert(tree, partial);
            }
        }
        let effort = Effort { positions: len, elapsed: started.elapsed() };
        let witnesses = work.witnesses(range.clone(), effort)?;
        let mut proven = !first;
        for (partition, trees) in (0..).zip(dealt) {
            let body = encode(&Bundle::of((*shard, cuts, input), trees, &witnesses))?;
            // Some types can be written and never read. Better to learn that before all is run.
            if !std::mem::replace(&mut proven, true) {
                read_back::<Bundle<W::State>>(&body)?;
            }
            self.write_shard_lines(output, partition, &body, [*shard])?;
        }
        Ok(())
    }
}
