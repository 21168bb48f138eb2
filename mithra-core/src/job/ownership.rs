//! Decides whether some work is a job's own.

use std::any::TypeId;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Job;
use super::attested::{Attested, Work};
use super::audit::{Audit, PARTIAL, other_job, reordered};
use super::witness::{Examiner, StateDigest};
use crate::aggregate::Aggregate;
use crate::error::{Defect, Result, refused};
use crate::fingerprint::value::digest_at;
use crate::fingerprint::{Account, Evidence, Version};
use crate::finish::Finish;
use crate::law::{Admits, Unordered};
use crate::map::Map;
use crate::source::{Input, Source};
use crate::tree::Partial;

impl<S, M, A, F> Job<S, M, A, F>
where
    S: Input,
    M: Map<S::Item>,
    A: Aggregate<M::Value, Law: Admits<S::Order>>,
    F: Finish<A::Output>,
{
    /// Checks all that it can now, and returns what must wait for a stream's items.
    pub(super) fn begin_audit(
        &self,
        (partial, evidence): Work<'_, A::State>,
        digest: Option<StateDigest<A::State>>,
    ) -> Result<Audit<A::State>> {
        self.check(partial)?;
        evidence.take_if(|_| partial.is_empty());
        let unordered = typeid::of::<S::Order>() == TypeId::of::<Unordered>();
        let Some(evidence) = evidence else {
            let unknown = unordered && !partial.is_empty();
            return if unknown { Err(reordered()) } else { Ok(Audit::of_witnesses([])) };
        };
        if evidence.spoilt {
            return Err(refused(PARTIAL, Defect::OtherJob, "its input changed while it was run"));
        } else if self.owns(evidence) {
            return Ok(Audit::of_witnesses([]));
        }
        // The items that this very stream has passed cannot be shown again, and need not be.
        if unordered && digest_at(0, evidence) == self.account().stored.load(Relaxed) {
            evidence.owner = Some(self.account().clone());
            return Ok(Audit::of_witnesses([]));
        }
        let ours = self.no_evidence();
        let other_type = (evidence.value_type != ours.value_type).then_some("type of value");
        if let Some(part) = evidence.job.difference(&ours.job).or(other_type) {
            return Err(other_job(part));
        }
        let mut audit = Audit::new(evidence, self.source.readable(), unordered);
        // Only the very same items in the very same order will do.
        if unordered && audit.hashed() < partial.done() {
            return Err(reordered());
        }
        if let Some(source) = self.source.whole() {
            audit.read(&self.examiner(digest), (source, &source.held()))?;
            evidence.owner = Some(self.account().clone());
        }
        Ok(audit)
    }

    /// [`Attested::examine`] for work that is used with no run, and so with no items of a stream.
    pub(super) fn accept(&self, partial: &mut Partial<A::State>) -> Result<()> {
        match partial.with_evidence(|work| self.begin_audit(work, None))? {
            audit if audit.is_unordered() => Err(reordered()),
            _ => Ok(()),
        }
    }

    /// Adds the evidence of work that is merged. Both have been accepted.
    pub(super) fn merge_evidence(&self, ours: &mut Evidence, theirs: Evidence) {
        ours.owner.take_if(|_| !self.owns(&theirs));
        for (start, (end, digest)) in theirs.inputs {
            for gap in ours.gaps(start..end) {
                let again = || self.input_digest(gap.clone()).ok().flatten();
                let digest = if gap == (start..end) { digest } else { again() };
                ours.add_input(gap, digest);
            }
        }
        ours.add_witnesses(theirs.witnesses);
    }

    /// Notes evidence that will come back from a file with no owner.
    pub(super) fn note_stored(&self, evidence: &Evidence) {
        if self.owns(evidence) {
            self.account().stored.store(digest_at(0, evidence), Relaxed);
        }
    }

    pub(super) fn no_evidence(&self) -> Evidence {
        let job = self.fingerprint_over(&Default::default(), Version::Current);
        Evidence::new(job.without_source(), self.value_type())
    }

    fn owns(&self, evidence: &Evidence) -> bool {
        evidence.owner.as_ref().is_some_and(|owner| Arc::ptr_eq(owner, self.account()))
    }

    pub(super) fn account(&self) -> &Arc<Account> {
        self.account.get_or_init(Arc::default)
    }

    pub(super) fn examiner(
        &self,
        digest: Option<StateDigest<A::State>>,
    ) -> Examiner<'_, M, A, A::State> {
        Examiner { map: &self.map, aggregate: &self.aggregate, digest, account: self.account() }
    }
}
