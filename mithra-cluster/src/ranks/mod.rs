//! Processes that run one program in step, each on its own part of the data.
//!
//! Every exchange has one form: each rank sends a message, and gets those of all. A rank that ends,
//! well or badly, says so in one last exchange. That meets whichever the others come to next, so
//! none is ever left waiting.

mod launch;
#[cfg(feature = "mpi")]
mod mpi;
mod part;
mod threads;

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use mithra_core::plumbing::rank_failed;
use mithra_core::{Error, Leaf, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::encoding::{decode, encode};
use launch::Launch;
pub use part::Part;

/// A message's last byte.
const VALUE: u8 = 0;
const FINISHED: u8 = 1;
const FAILED: u8 = 2;

/// What carries the messages.
trait Link: Send {
    /// Every rank's message, in order. If it fails, it does so on all or has sent nothing.
    fn exchange(&mut self, message: Vec<u8>) -> Result<Vec<Vec<u8>>>;
}

/// The link, or once it is closed the rank that is to blame and why.
type Connection = Result<Box<dyn Link>, (usize, String)>;

/// The processes of an MPI job, as one of them sees them. Clones are cheap.
///
/// All run the same program. A method that is *collective* must be called by all, in the same order.
/// If one rank fails or panics, the others' next such call gives [`Error::Rank`] with its message.
///
/// ```
/// use mithra::cluster::Ranks;
/// use mithra::prelude::*;
///
/// // Under `mpirun -n 8`, each rank makes and keeps an eighth of the numbers.
/// let sum = Ranks::world(|ranks| {
///     let part = ranks.part(1_000_000, Leaf::ITEM);
///     let (first, roots) = (part.range().start, Vec::from_iter(part.range().map(|n| (n as f64).sqrt())));
///     let job = Job::over(0..part.total()).map(|n| roots[(n - first) as usize]).aggregate(Sum);
///     part.run(&job, &mithra::auto())
/// })?;
/// assert_eq!(sum, Job::over(0..1_000_000).map(|n| (n as f64).sqrt()).aggregate(Sum).run(&Serial)?);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Ranks {
    rank: usize,
    /// With the number of ranks, if there are several.
    others: Option<(usize, Arc<Mutex<Connection>>)>,
}

impl Ranks {
    /// This process by itself.
    pub fn alone() -> Self {
        Self::default()
    }

    /// Runs `body` as a rank of the MPI job that started this process, or alone if none did. It
    /// starts and ends MPI, so call it once. With `MITHRA_ALONE=1` in the environment it is always
    /// alone.
    ///
    /// # Errors
    ///
    /// That of `body` on this rank or another. [`Error::Backend`] if MPI cannot start or allows no
    /// threads, or if a launcher started several ranks and the feature `mpi` is off or is for another
    /// MPI.
    pub fn world<T, E>(body: impl FnOnce(&Self) -> Result<T, E>) -> Result<T, E>
    where
        E: Display + From<Error>,
    {
        let Some(launch) = Launch::of_this_process() else { return body(&Self::alone()) };
        #[cfg(feature = "mpi")]
        {
            let (_universe, link, (rank, size)) = mpi::start()?;
            // MPI takes each process for a job of its own, if it does not know the launcher.
            let cause = format!(
                "MPI says rank {rank} of {size}; use the launcher of the MPI that it was built with"
            );
            launch.check((rank, size), &cause)?;
            let threads = link.check_threads();
            Self::join(Box::new(link), rank, size, |ranks| {
                threads.map_err(E::from).and_then(|()| body(ranks))
            })
        }
        #[cfg(not(feature = "mpi"))]
        {
            launch.check((0, 1), "it was built without `--features mpi`")?;
            body(&Self::alone())
        }
    }

    /// Runs `body` as each of `size` ranks, on threads of this process and with no MPI. It is for
    /// testing a program.
    ///
    /// # Panics
    ///
    /// If a rank does.
    pub fn simulate<T, E>(
        size: usize,
        body: impl Fn(&Self) -> Result<T, E> + Sync,
    ) -> Vec<Result<T, E>>
    where
        T: Send,
        E: Display + From<Error> + Send,
    {
        std::thread::scope(|scope| {
            let start = |(rank, link)| {
                let body = &body;
                scope.spawn(move || Self::join(Box::new(link), rank, size, body))
            };
            let threads = Vec::from_iter(threads::links(size).enumerate().map(start));
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
                .collect()
        })
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.others.as_ref().map_or(1, |(size, _)| *size)
    }

    /// Whether this is rank 0, which is the one to print and to save.
    pub fn is_first(&self) -> bool {
        self.rank == 0
    }

    /// This rank's share of `total` positions, for jobs whose leaf is at most `leaf`. It may be empty.
    pub fn part(&self, total: u64, leaf: Leaf) -> Part {
        Part::new(self.clone(), total, leaf)
    }

    /// Every rank's `value`, in order. It is collective.
    ///
    /// # Errors
    ///
    /// [`Error::Rank`] if another has failed, or has not made the same call.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Result<Vec<T>> {
        if self.others.is_none() {
            return Ok(vec![value]);
        }
        let (messages, mut own) = (self.exchange(encode(&value)?, VALUE)?, Some(value));
        let value = |(rank, message): (usize, Vec<u8>)| {
            let theirs = || decode(&message).map_err(|_| rank_failed(rank, OUT_OF_STEP));
            own.take_if(|_| rank == self.rank).map_or_else(theirs, Ok)
        };
        messages.into_iter().enumerate().map(value).collect()
    }

    /// Runs `body`, and tells the others how it ended.
    fn join<T, E>(
        link: Box<dyn Link>,
        rank: usize,
        size: usize,
        body: impl FnOnce(&Self) -> Result<T, E>,
    ) -> Result<T, E>
    where
        E: Display + From<Error>,
    {
        let ranks = Self { rank, others: Some((size, Arc::new(Mutex::new(Ok(link))))) };
        let outcome = catch_unwind(AssertUnwindSafe(|| body(&ranks)));
        let last = match &outcome {
            Ok(Ok(_)) => ranks.exchange(Vec::new(), FINISHED),
            Ok(Err(error)) => ranks.exchange(error.to_string().into(), FAILED),
            Err(panic) => {
                let text = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                ranks.exchange(
                    format!("it panicked: {}", text.unwrap_or("with no message")).into(),
                    FAILED,
                )
            }
        };
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        Ok(last.map(|_| value)?)
    }

    /// Every rank's message, if all are of this kind. Anything but values closes the link.
    fn exchange(&self, mut message: Vec<u8>, kind: u8) -> Result<Vec<Vec<u8>>> {
        let Some((_, connection)) = &self.others else { return Ok(vec![message]) };
        let mut connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
        message.push(kind);
        let link = connection.as_mut().map_err(|(rank, why)| rank_failed(*rank, why))?;
        let mut messages = link.exchange(message)?;
        let kinds = Vec::from_iter(messages.iter_mut().map(|message| message.pop()));
        let sender = |kind| kinds.iter().position(|&sent| sent == Some(kind));
        let (rank, why) = match (sender(FAILED), sender(FINISHED), sender(VALUE)) {
            (None, None, _) => return Ok(messages),
            (Some(rank), ..) => (rank, String::from_utf8_lossy(&messages[rank]).into_owned()),
            (_, Some(rank), Some(_)) => (rank, OUT_OF_STEP.into()),
            (_, Some(rank), None) => {
                *connection = Err((rank, "it has ended".into()));
                return Ok(messages);
            }
        };
        *connection = Err((rank, why.clone()));
        Err(rank_failed(rank, why))
    }
}

const OUT_OF_STEP: &str = "it is out of step: every rank must make the same collective calls";

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.rank, self.size())
    }
}
