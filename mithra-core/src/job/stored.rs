//! What checkpoints and shards need of a job. None of it is public API.

use super::Job;
use crate::aggregate::Aggregate;
use crate::error::{Error, Result};
use crate::fingerprint::{Digest, Fingerprint, Kernels};
use crate::finish::Finish;
use crate::law::Admits;
use crate::map::Map;
use crate::source::Input;
use crate::tree::{Partial, join};

/// Is shown a running job's work, after each step at which all of it is in one place. The run's
/// other threads may be waiting, so it should mostly return at once.
pub type Snapshot<'a, S> = &'a (dyn Fn(&Partial<S>) + Sync);

#[doc(hidden)]
impl<S, M, A, F> Job<S, M, A, F>
where
    S: Input,
    M: Map<S::Item>,
    A: Aggregate<M::Value, Law: Admits<S::Order>>,
    F: Finish<A::Output>,
{
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        let (mut source, mut kernels, mut aggregator) =
            (Digest::default(), Kernels::default(), Digest::default());
        self.source.identify_input(&mut source)?;
        self.map.identify(&mut kernels);
        self.aggregate.identify(aggregator.word(self.plan().leaf()));
        Ok(Fingerprint::new(&source, &kernels, &aggregator))
    }

    pub fn extent(&self) -> Option<u64> {
        self.source.known_extent()
    }

    /// The same positions for each partition, with its keys alone.
    pub fn partition(&self, partial: Partial<A::State>, partitions: u32) -> Vec<Partial<A::State>> {
        match partitions {
            1 => vec![partial],
            _ => partial.split(partitions, |state| self.aggregate.partition(state, partitions)),
        }
    }

    /// The result for the keys of some partitions, each of which must be complete.
    pub fn output_of_partitions(&self, partitions: Vec<Partial<A::State>>) -> Result<F::Output> {
        let (merge, mut root) = (|left: &mut _, right| self.aggregate.merge(left, right), None);
        for mut partial in partitions {
            self.check(&mut partial)?;
            if let Some(missing) = partial.gaps(0..self.extent().unwrap_or(u64::MAX)).first() {
                return Err(Error::Incomplete { missing: missing.clone() });
            }
            root = join(root, partial.into_root(merge), merge);
        }
        let output = self.aggregate.output(root.unwrap_or_else(|| self.aggregate.empty()))?;
        Ok(self.finish.finish(output))
    }
}
