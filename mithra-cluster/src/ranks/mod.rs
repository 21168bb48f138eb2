//! Processes that run one program in step, each on its own part of the data.

mod collective;
mod launch;
#[cfg(feature = "mpi")]
mod mpi;
mod part;
mod threads;

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mithra_core::{Error, Leaf, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use collective::{Connection, Link, Word, panicked};
use launch::Launch;
pub use part::Part;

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

    /// Every rank's `value`, in order. It is collective, and its traffic grows with the ranks.
    ///
    /// # Errors
    ///
    /// [`Error::Rank`] if another has failed, or has not made the same call.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Result<Vec<T>> {
        self.reduce(vec![value], |mut left, right| {
            left.extend(right);
            left
        })
    }

    /// Merges every rank's `value` in order, and gives the result to all. It is collective, and a
    /// rank sends and receives six values at most.
    ///
    /// The grouping follows the number of ranks, so `merge` should be exact. For a sum of floats, run
    /// a job on a [`Part`].
    ///
    /// ```
    /// let longest = mithra::cluster::Ranks::simulate(5, |ranks| ranks.reduce(ranks.rank(), usize::max));
    /// assert!(longest.into_iter().all(|longest| longest.unwrap() == 4));
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`gather`](Self::gather).
    pub fn reduce<T: Serialize + DeserializeOwned>(
        &self,
        value: T,
        mut merge: impl FnMut(T, T) -> T,
    ) -> Result<T> {
        self.exchange(value, |left, right| Ok(merge(left, right)), |all| all)
    }

    /// Whether `condition` holds on any rank. It is collective.
    ///
    /// # Errors
    ///
    /// As for [`gather`](Self::gather).
    pub fn any(&self, condition: bool) -> Result<bool> {
        self.reduce(condition, |left, right| left || right)
    }

    /// The bytes that this rank has sent and received so far.
    pub fn traffic(&self) -> u64 {
        self.connection().map_or(0, |connection| connection.traffic)
    }

    /// [`reduce`](Self::reduce), with what the first rank makes of the result in its place.
    fn exchange<T, U>(
        &self,
        value: T,
        merge: impl FnMut(T, T) -> Result<T>,
        conclude: impl FnOnce(T) -> U,
    ) -> Result<U>
    where
        T: Serialize + DeserializeOwned,
        U: Serialize + DeserializeOwned,
    {
        let Some(mut connection) = self.connection() else { return Ok(conclude(value)) };
        let result = connection.exchange(Word::Value(value), merge, conclude)?;
        Ok(result.expect("this rank has not finished"))
    }

    fn connection(&self) -> Option<MutexGuard<'_, Connection>> {
        Some(self.others.as_ref()?.1.lock().unwrap_or_else(PoisonError::into_inner))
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
        let connection = Arc::new(Mutex::new(Connection::new(link, rank, size)));
        let ranks = Self { rank, others: Some((size, connection)) };
        let outcome = catch_unwind(AssertUnwindSafe(|| body(&ranks)));
        let word = match &outcome {
            Ok(Ok(_)) => Word::Finished(rank),
            Ok(Err(error)) => Word::Failed(rank, error.to_string()),
            Err(panic) => Word::Failed(rank, panicked(&**panic)),
        };
        let last = ranks.connection().map(|mut own| own.exchange(word, |(), ()| Ok(()), |()| ()));
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        Ok(last.transpose().map(|_| value)?)
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.rank, self.size())
    }
}
