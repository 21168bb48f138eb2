//! What a run asks of its checkpoint, whatever kind of work it keeps.

use std::io::{self, Write};

use mithra_core::plumbing::{Fingerprint, Version};
use mithra_core::{Defect, Error, Partial, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Checkpoint, Saver, Spool};
use crate::encoding::Refusal;

/// Gives a job's fingerprint, as a format has it.
pub type Identity<'a> = &'a dyn Fn(Version) -> Result<Fingerprint>;

/// A [`Checkpoint`], to the runs of our own crates.
pub trait Keep {
    /// Ties the file to a job with this many trees and no plain Rust, and gives them.
    fn load_trees<S>(&mut self, job: Identity<'_>, count: usize) -> Result<Vec<Partial<S>>>
    where
        S: DeserializeOwned;

    /// Ties the file to a list of finished results from settings and input with these digests, and gives them.
    fn load_results<T: DeserializeOwned>(&mut self, settings: u64, input: u64) -> Result<Vec<T>>;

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
    fn load_trees<S>(&mut self, job: Identity<'_>, count: usize) -> Result<Vec<Partial<S>>>
    where
        S: DeserializeOwned,
    {
        self.load_witnessed::<S, ()>(job, count).map(|(trees, _)| trees)
    }

    fn load_results<T: DeserializeOwned>(&mut self, settings: u64, input: u64) -> Result<Vec<T>> {
        let stored = self.load::<Vec<T>, ()>(&|_| Ok(Fingerprint::of_rounds(settings, input)))?;
        let results = stored.map_or(Vec::new(), |(results, _)| results);
        self.resumed = results.len() as u64;
        Ok(results)
    }

    fn keep<T: Serialize + DeserializeOwned, R>(
        &mut self,
        body: &mut T,
        work: impl FnOnce(&mut T, &Saver<'_>) -> Result<R>,
    ) -> Result<R> {
        self.keep_if(body, work, |_, _| true)
    }

    fn check_saved(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl Checkpoint {
    /// [`Keep::load_trees`], with any witnesses that follow them.
    pub(super) fn load_witnessed<S: DeserializeOwned, W: DeserializeOwned>(
        &mut self,
        job: Identity<'_>,
        count: usize,
    ) -> Result<(Vec<Partial<S>>, Option<W>)> {
        let fresh = || (Vec::from_iter((0..count).map(|_| Partial::new())), None);
        let (trees, witnesses) = self.load(job)?.unwrap_or_else(fresh);
        if trees.len() != count {
            return Err(self.refused(Refusal::other_job("number of replicates")));
        }
        self.resumed = trees.iter().fold(0, |done, tree| done.saturating_add(tree.done()));
        Ok((trees, witnesses))
    }

    /// [`Keep::keep`], with no last save of a body that is not `sound`.
    pub(super) fn keep_if<T: Serialize + DeserializeOwned, R>(
        &mut self,
        body: &mut T,
        work: impl FnOnce(&mut T, &Saver<'_>) -> Result<R>,
        sound: impl FnOnce(&T, &Result<R>) -> bool,
    ) -> Result<R> {
        // Some types can be written and never read, and some only for a few of their values.
        let save = |this: &mut Self, bytes: Spool<'_>| {
            bytes.read_back::<T>().and_then(|()| this.write(&bytes))
        };
        let (interval, folder) = (self.interval, &self.file.scratch_folder());
        // A disk that is already full should cost no work.
        save(self, Spool::of(body, folder)?)?;
        self.failure = None;
        let mut write = |bytes: Result<Spool<'_>>| {
            let failure = bytes.and_then(|bytes| save(self, bytes)).err();
            let is_lost = matches!(failure, Some(Error::Refused { defect: Defect::InUse, .. }));
            if let (None, Some(failure), false) = (&self.failure, &failure, is_lost) {
                let path = self.path.display();
                // It is no error, which would cost the result, and no caller need ask for it.
                _ = writeln!(io::stderr(), "warning: {failure}; {path} keeps its last good save");
            }
            self.failure = failure;
            is_lost
        };
        let outcome = Saver::scope((interval, folder), &mut write, |saver| work(body, saver));
        if sound(body, &outcome) {
            write(Spool::of(body, folder));
        }
        outcome
    }
}
