//! Runs a job from a checkpoint, which keeps its partial and the evidence of that.

use mithra_core::plumbing::{
    Attested, Draft, Evidence, Keeper, PARTIAL, StateDigest, digest_unordered, with_evidence,
};
use mithra_core::{Backend, Control, Error, Partial, Report, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Checkpoint, Keep, Saver};
use crate::encoding::{Refusal, STATE, encode, read_back};

impl Checkpoint {
    pub(super) fn resume_job<J: Attested<State: Serialize + DeserializeOwned>>(
        &mut self,
        job: &J,
        backend: &dyn Backend,
        control: &Control<'_>,
    ) -> Result<(Partial<J::State>, Report)> {
        let mut body =
            self.load_witnessed::<_, Evidence>(&|version| job.fingerprint(version), 1)?;
        let ran =
            job.examine((&mut body.0[0], &mut body.1), Some(digest_unordered)).and_then(|()| {
                self.keep_if(
                    &mut body,
                    |(trees, evidence), saver| {
                        let work = (&mut trees[0], evidence);
                        job.advance_attested(backend, 0..u64::MAX, work, control, Some(saver))
                    },
                    |(_, evidence), ran| {
                        !matches!(ran, Err(Error::Invalid { field, .. }) if field == STATE)
                            && evidence.as_ref().is_none_or(|evidence| !evidence.spoilt)
                    },
                )
            });
        let report = ran.map_err(|error| match error {
            Error::Refused { place, defect, reason, .. } if place == PARTIAL => {
                self.refused(Refusal(defect, reason))
            }
            error => error,
        })?;
        if !report.complete {
            self.check_saved()?;
        }
        Ok((with_evidence(body.0.remove(0), body.1), report))
    }
}

impl<S: Serialize + DeserializeOwned> Keeper<S> for Saver<'_> {
    fn digest(&self) -> StateDigest<S> {
        digest_unordered
    }

    fn admit(&self, state: &S) -> Result<()> {
        read_back::<S>(&encode(state)?)
    }

    fn draft(&self, partial: &Partial<S>) -> Option<Draft<'_>> {
        let trees = self.encode_if_due(|| vec![partial])?;
        Some(Box::new(move |evidence| {
            self.send(trees.and_then(|bytes| bytes.and(&Some(evidence))));
        }))
    }

    fn is_lost(&self) -> bool {
        Saver::is_lost(self)
    }
}
