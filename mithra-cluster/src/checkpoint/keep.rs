//! What a run asks of its checkpoint, whatever kind of work it keeps.

use mithra_core::plumbing::Fingerprint;
use mithra_core::{Partial, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Checkpoint, Saver};
use crate::encoding::{Refusal, encode, unstorable};

/// A [`Checkpoint`], to the runs of our own crates.
pub trait Keep {
    /// Ties the file to a job with this many trees, and gives them.
    fn load_trees<S>(&mut self, job: Fingerprint, count: usize) -> Result<Vec<Partial<S>>>
    where
        S: DeserializeOwned;

    /// Runs `work` on what was loaded, and saves before, meanwhile and after.
    fn keep<T: Serialize + DeserializeOwned, R>(
        &mut self,
        body: &mut T,
        work: impl FnOnce(&mut T, &Saver<'_>) -> Result<R>,
    ) -> Result<R>;

    /// For a run that was cancelled, and so has nothing to show but its last save.
    fn check_saved(&mut self) -> Result<()>;
}

impl Keep for Checkpoint {
    fn load_trees<S>(&mut self, job: Fingerprint, count: usize) -> Result<Vec<Partial<S>>>
    where
        S: DeserializeOwned,
    {
        let fresh = || Vec::from_iter((0..count).map(|_| Partial::new()));
        let trees = self.load(job)?.unwrap_or_else(fresh);
        if trees.len() != count {
            return Err(self.refused(Refusal::other_job("number of replicates")));
        }
        self.resumed = trees.iter().fold(0, |done, tree| done.saturating_add(tree.done()));
        Ok(trees)
    }

    fn keep<T: Serialize + DeserializeOwned, R>(
        &mut self,
        body: &mut T,
        work: impl FnOnce(&mut T, &Saver<'_>) -> Result<R>,
    ) -> Result<R> {
        // A disk that is already full should cost no work.
        self.write(&encode(body)?)?;
        let (interval, mut proven) = (self.interval, false);
        let mut write = |bytes: Result<Vec<u8>>| {
            let save = |bytes: Vec<u8>| {
                // Some types can be written and never read. One look at a real state finds most.
                if !proven {
                    postcard::from_bytes::<T>(&bytes).map_err(unstorable)?;
                    proven = true;
                }
                self.write(&bytes)
            };
            self.failure = bytes.and_then(save).err();
        };
        let outcome = Saver::scope(interval, &mut write, |saver| work(body, saver));
        write(encode(body));
        outcome
    }

    fn check_saved(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}
