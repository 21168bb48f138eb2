//! A file that keeps a run's finished work.

mod file;
mod format;
mod job;
mod keep;
mod saver;
mod spool;

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use mithra_core::law::Admits;
use mithra_core::map::RunsOn;
use mithra_core::plumbing::{
    Fingerprint, Rereadable, Slot, Version, digest, is_address, refused, storage,
    unreachable_address, without_secrets,
};
use mithra_core::source::Input;
use mithra_core::{
    Aggregate, Backend, Control, Defect, Error, Finish, Job, Map, Partial, Report, Result,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::encoding::{Refusal, encode};
use file::HeldFile;
pub use keep::Keep;
pub use saver::Saver;
use spool::{Spool, Values};

/// A file that keeps a run's finished work through a crash.
///
/// A later run takes it up on any backend, over a longer range too, and ends in the bits of a run
/// that never stopped. A save is atomic, synced and checksummed, and the run does not wait for it.
/// The job's state must be serialisable, as those of the built-in aggregators are.
///
/// ```
/// use mithra::cluster::Checkpoint;
/// use mithra::prelude::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("roots.ckpt");
///
/// let roots = |count| Job::over(0..count).map(|n| (n as f64).sqrt()).aggregate(Sum);
/// Checkpoint::open(&path, "roots, version 1")?.run(&roots(1000), &mithra::auto())?;
///
/// // Later, in another process.
/// let mut checkpoint = Checkpoint::open(&path, "roots, version 1")?;
/// assert_eq!(checkpoint.run(&roots(5000), &Serial)?, roots(5000).run(&Serial)?);
/// assert_eq!(checkpoint.resumed(), 1000);
/// # Ok::<(), mithra::Error>(())
/// ```
pub struct Checkpoint {
    /// As the user wrote it.
    path: PathBuf,
    file: Box<dyn Slot>,
    name: u64,
    interval: Duration,
    /// The job that the file holds, if there is a file.
    job: Option<Fingerprint>,
    resumed: u64,
    failure: Option<Error>,
}

impl Checkpoint {
    /// The time between saves, unless it is given another.
    pub const DEFAULT_INTERVAL: Duration = Duration::from_secs(10);

    /// Takes hold of a file, which need not exist, until this value is dropped.
    ///
    /// With the feature `cloud`, it may be an address such as `s3://bucket/run.ckpt`. A store has no
    /// locks, so each save is a conditional write: a later run takes the object over, and the earlier
    /// one stops at its next save.
    ///
    /// Work is resumed only by the job that did it. mithra hashes kernels, built-in aggregators,
    /// files, and items that are numbers or text. It knows plain Rust, and items of your own types,
    /// by running a few again. `name` is hashed too, and is any serialisable value: with
    /// `("risk", &trades)`, no change to one trade of a long job can slip between those few.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if another run holds the file, and [`Error::Io`] if its folder cannot be
    /// written.
    pub fn open(path: impl AsRef<Path>, name: impl Serialize) -> Result<Self> {
        let (given, path) = (path.as_ref(), without_secrets(path.as_ref()));
        let name =
            digest(&name).map_err(|cause| Error::invalid("name", cause, "it must serialise"))?;
        let file = match (is_address(given), storage()) {
            (true, Some(storage)) => storage.slot(given).map(Some),
            (true, None) => Err(unreachable_address(given)),
            (false, _) => HeldFile::hold(given).map(|file| Some(Box::new(file?) as _)),
        };
        let file = file.map_err(|cause| failed("open", &path, cause))?;
        let in_use = || Refusal::new(Defect::InUse, "another run is using it").at(place(&path));
        let (file, interval) = (file.ok_or_else(in_use)?, Self::DEFAULT_INTERVAL);
        Ok(Self { path, file, name, interval, job: None, resumed: 0, failure: None })
    }

    /// Sets the time between saves. They are further apart if the disk is slower than that, or if
    /// encoding the state would take over a tenth of the run.
    #[must_use]
    pub fn with_interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// Runs whatever the file lacks of `job`, to its end.
    ///
    /// # Errors
    ///
    /// Those of [`resume`](Self::resume) and of [`Job::output`].
    pub fn run<S, M, A, F, B>(&mut self, job: &Job<S, M, A, F>, backend: &B) -> Result<F::Output>
    where
        S: Input,
        M: Map<S::Item, Code: RunsOn<B>>,
        A: Aggregate<M::Value, Law: Admits<S::Order>, State: Serialize + DeserializeOwned>,
        F: Finish<A::Output>,
        B: Backend + ?Sized,
    {
        job.output(self.resume(job, backend, &Control::new())?.0)
    }

    /// Like [`Job::resume`], from the work in the file. It saves as it goes, and once more when the
    /// run ends, fails or is cancelled.
    ///
    /// # Errors
    ///
    /// The job's. [`Error::Refused`] for a file that is truncated, corrupt, from another job or from
    /// a newer release, which is left as it is. [`Error::Io`] if the file cannot be written at the
    /// start, or after a cancel. [`Error::Invalid`], at the first state, if that cannot be read
    /// back. Any other save that fails stops nothing: see [`failure`](Self::failure).
    pub fn resume<S, M, A, F, B>(
        &mut self,
        job: &Job<S, M, A, F>,
        backend: &B,
        control: &Control<'_>,
    ) -> Result<(Partial<A::State>, Report)>
    where
        S: Input,
        M: Map<S::Item, Code: RunsOn<B>>,
        A: Aggregate<M::Value, Law: Admits<S::Order>, State: Serialize + DeserializeOwned>,
        F: Finish<A::Output>,
        B: Backend + ?Sized,
    {
        self.resume_job(job, &backend, control)
    }

    /// How much the file held when the last run took it up: a job's positions, a simulation's
    /// samples, or an iteration's rounds.
    pub fn resumed(&self) -> u64 {
        self.resumed
    }

    pub(crate) fn note_resumed(&mut self, resumed: u64) {
        self.resumed = resumed;
    }

    /// Why the latest save failed, if it did. The file then holds the last good one.
    ///
    /// A full disk does not stop a run, as that would lose more than going on does. When saves
    /// begin to fail, the run says why on standard error.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// Ties the file to a job, and gives the work that it holds, and any witnesses that follow that.
    pub(crate) fn load<T: DeserializeOwned, W: DeserializeOwned>(
        &mut self,
        job: keep::Identity<'_>,
    ) -> Result<Option<(T, Option<W>)>> {
        let name = self.name;
        let named = |version| {
            let mut job = job(version)?;
            job.name ^= name;
            Ok::<_, Error>(job)
        };
        let job = named(Version::Current)?;
        let unsealed = |mut file: Box<dyn Rereadable>| Ok((format::unseal(&mut *file)?, file));
        let read = self.file.open().and_then(|file| file.map(unsealed).transpose());
        let read = read.map_err(|cause| failed("read", &self.path, cause))?;
        let then = match read {
            Some((Ok((Version::One, _)), _)) => named(Version::One)?,
            _ => job,
        };
        let stored = |(head, file): (Result<(Version, u64), Refusal>, _)| {
            let mut values = Values::new(file, head?.1);
            let owner = values
                .next::<Fingerprint>()
                .map_err(|_| Refusal::new(Defect::Corrupt, "it is corrupt: it names no job"))?;
            if let Some(part) = owner.difference(&then) {
                return Err(Refusal::other_job(part));
            }
            let body = values
                .next()
                .and_then(|work| Ok((work, if values.is_done() { None } else { values.next()? })));
            body.ok()
                .filter(|_| values.is_done())
                .ok_or_else(|| Refusal::other_job("type of state"))
        };
        let body = read.map(stored).transpose().map_err(|refusal| self.refused(refusal))?;
        self.job = Some(job);
        Ok(body)
    }

    fn write(&mut self, body: &Spool<'_>) -> Result<()> {
        let job =
            encode(&self.job.expect("a file is loaded, and so checked, before it is written"))?;
        let mut bytes = format::seal(job.chain(body.reader()?), job.len() as u64 + body.len());
        self.file.replace(&mut bytes).map_err(|cause| match cause.kind() {
            io::ErrorKind::ResourceBusy => {
                Refusal::new(Defect::InUse, "another run has taken it over").at(place(&self.path))
            }
            _ => failed("save", &self.path, cause),
        })
    }

    pub(crate) fn refused(&self, Refusal(defect, reason): Refusal) -> Error {
        let reason = format!("{reason}; to start afresh, delete it or name another file");
        refused(place(&self.path), defect, reason)
    }
}

fn place(path: &Path) -> String {
    format!("checkpoint {}", path.display())
}

fn failed(verb: &str, path: &Path, cause: io::Error) -> Error {
    Error::io(format_args!("{verb} {}", place(path)), cause)
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("path", &self.path)
            .field("interval", &self.interval)
            .finish_non_exhaustive()
    }
}
