//! What can be cut into shards.

use std::ops::Range;

use mithra_core::law::Splittable;
use mithra_core::map::Code;
use mithra_core::plumbing::{
    Attested, Effort, Excerpts, Fingerprint, Stored, Version, Witness, digest_unordered, is_by_key,
    is_keyed,
};
use mithra_core::source::Source;
use mithra_core::{Aggregate, Backend, Control, Finish, Job, Map, Partial, Plan, Report, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A [`Job`] that can be cut into shards, or a Monte Carlo `FixedRun`. The trait is sealed.
///
/// The job's aggregator must have a law and a serialisable state, and its source may not be an
/// iterator:
///
/// ```compile_fail,E0277
/// # use mithra::{cluster::Program, prelude::*};
/// Program::new("last", |&count: &u64| Ok(Job::over(0..count).fold(0, |last, n| *last = *n)));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be cut into shards",
    note = "give a `Job` over a range, a `Vec` or files, or a Monte Carlo `FixedRun`"
)]
pub trait Shardable: Work<Outcome = <Self as Shardable>::Output> {
    /// Its result.
    type Output;
    /// How its map is written, which decides the backends that can run it.
    type Code: Code;
}

/// What shards ask of a [`Shardable`]. Only mithra's own crates can name it.
pub trait Work {
    /// Its [`Shardable::Output`].
    type Outcome;
    /// That of a node of its trees.
    type State: Serialize + DeserializeOwned;
    /// Whether it has keys, and so can be partitioned.
    const KEYED: bool = false;
    /// Whether its aggregator is a `ByKey`, so that each partition has a whole result for its keys.
    const BY_KEY: bool = false;

    /// What tells it from other work.
    fn job_fingerprint(&self, version: Version) -> Result<Fingerprint>;

    /// The rest of what identifies it. Work that is all kernels, over no data, needs none of that.
    fn attested(&self) -> Option<&dyn Attested<State = Self::State, Output = Self::Outcome>> {
        None
    }

    /// The positions of each of its trees. There is at least one tree.
    fn extents(&self) -> Vec<u64>;

    /// The plan of every tree.
    fn tree_plan(&self) -> Plan;

    /// Runs some positions of one tree.
    fn run_tree(
        &self,
        part: (usize, Range<u64>),
        backend: &dyn Backend,
        control: &Control<'_>,
    ) -> Result<Partial<Self::State>>;

    /// Adds other work on one tree to `partial`.
    fn merge_tree(
        &self,
        tree: usize,
        partial: &mut Partial<Self::State>,
        other: Partial<Self::State>,
    ) -> Result<()>;

    /// One partial for each partition.
    fn deal(&self, partial: Partial<Self::State>, partitions: u32) -> Vec<Partial<Self::State>> {
        let _ = partitions;
        vec![partial]
    }

    /// Takes the trees of each partition in turn.
    fn conclude(
        &self,
        partials: Vec<Partial<Self::State>>,
        report: &Report,
    ) -> Result<Self::Outcome>;
}

/// What shards ask of work that may have data and plain Rust.
pub(super) trait Checked: Shardable {
    fn value_type(&self) -> u64 {
        self.attested().map_or(0, Attested::value_type)
    }

    fn files(&self) -> Option<&dyn Excerpts> {
        self.attested()?.files()
    }

    /// Whether all of its input is at hand.
    fn is_whole(&self) -> bool {
        self.files().is_none_or(Excerpts::is_whole)
    }

    fn input_digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        self.attested().map_or(Ok(None), |job| job.input_digest(positions))
    }

    /// What a mapper reports, after this `effort` on its `own` positions.
    fn witnesses(&self, own: Range<u64>, effort: Effort) -> Result<Vec<Witness>> {
        let Some(job) = self.attested() else { return Ok(Vec::new()) };
        let common = self.files().map_or(0..u64::MAX, Excerpts::common);
        job.witnesses([common, own], effort, digest_unordered)
    }

    fn confirm(&self, witnesses: Vec<Witness>) -> Result<()> {
        let job = self.attested().filter(|_| self.is_whole());
        job.map_or(Ok(()), |job| job.confirm(witnesses, digest_unordered))
    }
}

impl<W: Shardable> Checked for W {}

impl<S: Source, M: Map<S::Item>, A, F> Shardable for Job<S, M, A, F>
where
    Self: Work,
{
    type Output = <Self as Work>::Outcome;
    type Code = M::Code;
}

impl<S, M, A, F> Work for Job<S, M, A, F>
where
    S: Source,
    M: Map<S::Item>,
    A: Aggregate<M::Value, Law: Splittable, State: Serialize + DeserializeOwned>,
    F: Finish<A::Output>,
{
    type Outcome = F::Output;
    type State = A::State;
    const KEYED: bool = is_keyed::<M::Value, A>();
    const BY_KEY: bool = is_by_key::<M::Value, A>();

    fn job_fingerprint(&self, version: Version) -> Result<Fingerprint> {
        self.fingerprint(version)
    }

    fn attested(&self) -> Option<&dyn Attested<State = A::State, Output = F::Output>> {
        Some(self)
    }

    fn extents(&self) -> Vec<u64> {
        Vec::from_iter(self.extent())
    }

    fn tree_plan(&self) -> Plan {
        self.plan()
    }

    fn run_tree(
        &self,
        (_, positions): (usize, Range<u64>),
        backend: &dyn Backend,
        control: &Control<'_>,
    ) -> Result<Partial<A::State>> {
        let mut partial = Partial::new();
        self.advance(backend, positions, &mut partial, control, None).map(|_| partial)
    }

    fn merge_tree(
        &self,
        _: usize,
        partial: &mut Partial<A::State>,
        other: Partial<A::State>,
    ) -> Result<()> {
        self.absorb(partial, other)
    }

    fn deal(&self, partial: Partial<A::State>, partitions: u32) -> Vec<Partial<A::State>> {
        self.partition(partial, partitions)
    }

    fn conclude(&self, partials: Vec<Partial<A::State>>, _: &Report) -> Result<F::Output> {
        self.output_of_partitions(partials)
    }
}
