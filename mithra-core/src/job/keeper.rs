//! What a run asks of whatever stores its work as it goes.

use std::sync::OnceLock;

use super::Progress;
use super::witness::StateDigest;
use crate::control::Observer;
use crate::error::Result;
use crate::fingerprint::Evidence;
use crate::tree::Partial;

/// Saves the work that it was made from, once it is given the evidence of that.
pub type Draft<'a> = Box<dyn FnOnce(&Evidence) + Send + 'a>;

/// What stores a job's work as it goes.
pub trait Keeper<S>: Sync {
    /// The digest of a state's serde form.
    fn digest(&self) -> StateDigest<S>;
    /// Is shown the first state that the run has. An error ends the run.
    fn admit(&self, state: &S) -> Result<()>;
    /// Is shown the work as a `Snapshot` is, and drafts a save if one is due.
    fn draft(&self, partial: &Partial<S>) -> Option<Draft<'_>>;
    /// Whether another run has taken its place over, which stops this one.
    fn is_lost(&self) -> bool;
}

/// The caller's control, and a stop for work that cannot be kept.
pub(super) struct Watch<'a> {
    control: &'a dyn Observer,
    is_lost: &'a (dyn Fn() -> bool + Sync),
    admitted: OnceLock<Result<()>>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(control: &'a dyn Observer, is_lost: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { control, is_lost, admitted: OnceLock::new() }
    }

    pub(super) fn verdict(self) -> Result<()> {
        self.admitted.into_inner().unwrap_or(Ok(()))
    }

    pub(super) fn admits<S>(&self, keeper: &dyn Keeper<S>, partial: &Partial<S>) -> bool {
        let verdict = self.admitted.get().or_else(|| {
            partial.first_state().map(|state| self.admitted.get_or_init(|| keeper.admit(state)))
        });
        verdict.is_none_or(Result::is_ok)
    }
}

impl Observer for Watch<'_> {
    fn is_cancelled(&self) -> bool {
        self.control.is_cancelled()
            || (self.is_lost)()
            || matches!(self.admitted.get(), Some(Err(_)))
    }

    fn tell(&self, progress: Progress) {
        self.control.tell(progress);
    }
}
