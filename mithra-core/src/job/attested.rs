//! Work that outlives a call: it carries evidence of its job, and no other job takes it up.

use std::any::type_name;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;

use super::audit::{Audit, overlap};
use super::keeper::{Draft, Keeper, Watch};
use super::recorder::Recorder;
use super::stored::Stored;
use super::witness::{Effort, StateDigest};
use super::{Control, Job, Report};
use crate::aggregate::Aggregate;
use crate::backend::Backend;
use crate::error::Result;
use crate::fingerprint::{Evidence, Witness};
use crate::finish::Finish;
use crate::law::Admits;
use crate::map::Map;
use crate::source::excerpt::Excerpts;
use crate::source::known::numbers_in;
use crate::source::{Input, Source, cores};
use crate::tree::{Partial, Snapshot};

/// Some work and its evidence. There is none for work that version 1 stored.
pub type Work<'a, S> = (&'a mut Partial<S>, &'a mut Option<Evidence>);

/// Some work, with its evidence inside it.
pub fn with_evidence<S>(mut partial: Partial<S>, evidence: Option<Evidence>) -> Partial<S> {
    partial.evidence = evidence;
    partial
}

/// Every [`Job`] that can run.
pub trait Attested: Stored {
    /// A digest of the type of its values.
    fn value_type(&self) -> u64;

    /// Its source, if that is files.
    fn files(&self) -> Option<&dyn Excerpts>;

    /// The digest of some of its items, if they can be hashed. Those of adjacent ranges add up.
    fn input_digest(&self, positions: Range<u64>) -> Result<Option<u64>>;

    /// Refuses the work of another job, as far as can be told without reading a stream.
    fn examine(
        &self,
        work: Work<'_, Self::State>,
        digest: Option<StateDigest<Self::State>>,
    ) -> Result<()>;

    /// [`Stored::advance`], on work that it first examines and then adds the evidence of.
    fn advance_attested(
        &self,
        backend: &dyn Backend,
        wanted: Range<u64>,
        work: Work<'_, Self::State>,
        control: &Control<'_>,
        keeper: Option<&dyn Keeper<Self::State>>,
    ) -> Result<Report>;

    /// Witnesses within `common`, which are the same wherever they are taken. If items cannot be
    /// hashed and the job is quick, there are also some for all of `own`.
    fn witnesses(
        &self,
        ranges: [Range<u64>; 2],
        effort: Effort,
        digest: StateDigest<Self::State>,
    ) -> Result<Vec<Witness>>;

    /// Refuses witnesses that it does not bear out.
    fn confirm(&self, witnesses: Vec<Witness>, digest: StateDigest<Self::State>) -> Result<()>;
}

impl<S, M, A, F> Attested for Job<S, M, A, F>
where
    S: Input,
    M: Map<S::Item>,
    A: Aggregate<M::Value, Law: Admits<S::Order>>,
    F: Finish<A::Output>,
{
    fn value_type(&self) -> u64 {
        numbers_in(type_name::<M::Value>())
    }

    fn files(&self) -> Option<&dyn Excerpts> {
        self.source.whole()?.excerpts()
    }

    fn input_digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        let held = |source: &&S::Window| overlap(&positions, &source.held()) == positions;
        self.source.whole().filter(held).map_or(Ok(None), |source| source.digest(positions))
    }

    fn examine(
        &self,
        work: Work<'_, A::State>,
        digest: Option<StateDigest<A::State>>,
    ) -> Result<()> {
        self.begin_audit(work, digest).map(drop)
    }

    fn advance_attested(
        &self,
        backend: &dyn Backend,
        wanted: Range<u64>,
        (partial, evidence): Work<'_, A::State>,
        control: &Control<'_>,
        keeper: Option<&dyn Keeper<A::State>>,
    ) -> Result<Report> {
        let examiner = self.examiner(keeper.map(Keeper::digest));
        let mut audit = self.begin_audit((partial, evidence), examiner.digest)?;
        let mut recorder = Recorder::new(evidence.get_or_insert_with(|| self.no_evidence()));
        let is_lost = || keeper.is_some_and(Keeper::is_lost);
        let watch = Watch::new(control, &is_lost);
        let run = self.start(backend, wanted, partial, &watch);

        // Work that is done is gone through too: to check it, or to give it the evidence it lacks.
        let done = overlap(&(0..partial.end()), &self.source.readable());
        let span = match partial.gaps(run.wanted.clone()).first() {
            Some(gap) if done.is_empty() => gap.start..run.wanted.end,
            Some(gap) => gap.start.min(done.start)..run.wanted.end.max(done.end),
            None => done,
        };
        let each_window = |window: &S::Window, positions: Range<u64>| {
            audit.read(&examiner, (window, &positions)).inspect_err(|_| {
                // A stream may have shown a gap before the items that gave it away.
                recorder.evidence.spoilt |= partial.done() > run.before;
            })?;
            recorder.evidence.owner = audit.is_done().then(|| self.account().clone());
            let missing = overlap(&positions, &run.wanted);
            let mut execute = |snapshot: Option<Snapshot<'_, A::State>>| {
                self.execute(&run, (window, missing.clone()), partial, snapshot)
            };
            let outcome = catch_unwind(AssertUnwindSafe(|| match keeper {
                Some(keeper) if audit.is_done() => std::thread::scope(|scope| {
                    // The map may not run while the workers wait, so another thread takes the
                    // witnesses.
                    let (drafts, due) = mpsc::channel::<(Draft<'_>, _)>();
                    let (recorder, examiner) = (&mut recorder, &examiner);
                    scope.spawn(move || {
                        for (save, done) in due {
                            if recorder.record(examiner, (window, done), 1).is_ok() {
                                save(recorder.evidence);
                            }
                        }
                    });
                    execute(Some(&|partial: &Partial<A::State>| {
                        if watch.admits(keeper, partial)
                            && let Some(draft) = keeper.draft(partial)
                        {
                            _ = drafts.send((draft, partial.ranges(positions.clone())));
                        }
                    }))
                }),
                _ => execute(None),
            }));
            let done = partial.ranges(positions);
            let recorded = recorder.record(&examiner, (window, done), cores());
            outcome
                .unwrap_or_else(|panic| resume_unwind(panic))
                .and_then(|on| recorded.map(|()| on))
        };
        let outcome = if span.is_empty() { Ok(()) } else { self.source.windows(span, each_window) };
        if keeper.is_some() {
            self.note_stored(recorder.evidence);
        }
        // A stream may have ended before the work does.
        let report =
            outcome.and_then(|()| self.check(partial)).map(|()| self.report(run, partial))?;
        watch.verdict().map(|()| report)
    }

    fn witnesses(
        &self,
        [common, own]: [Range<u64>; 2],
        effort: Effort,
        digest: StateDigest<A::State>,
    ) -> Result<Vec<Witness>> {
        let (Some(source), examiner) = (self.source.whole(), self.examiner(Some(digest))) else {
            return Ok(Vec::new());
        };
        let common = [overlap(&common, &source.held())];
        let mut witnesses =
            examiner.spread((source, &common), effort, effort.each(cores())).unwrap_or_default();
        if !witnesses.is_empty() && source.digest(own.start..own.start)?.is_none() {
            witnesses.extend(examiner.throughout((source, &[own]), effort));
        }
        Ok(witnesses)
    }

    fn confirm(&self, witnesses: Vec<Witness>, digest: StateDigest<A::State>) -> Result<()> {
        let (Some(source), examiner) = (self.source.whole(), self.examiner(Some(digest))) else {
            return Ok(());
        };
        // Each shard may bring more, so there is no first one that is always checked.
        let mut audit =
            Audit::of_witnesses(witnesses.into_iter().filter(|_| examiner.may_check_more()));
        audit.read(&examiner, (source, &source.held()))
    }
}
