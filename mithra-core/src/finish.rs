//! The finish: from the aggregate to the job's result.

/// The finish: the last step of a job. It runs once, on the calling thread.
///
/// Most jobs need none, or pass a closure to [`Job::finish`](crate::Job::finish). Implement this
/// for a finish with a name, and pass it to [`Job::finish_with`](crate::Job::finish_with).
///
/// ```
/// use mithra::prelude::*;
///
/// struct Share(u64);
///
/// impl Finish<u64> for Share {
///     type Output = f64;
///     fn finish(&self, count: u64) -> f64 {
///         count as f64 / self.0 as f64
///     }
/// }
///
/// let job = Job::over(0..8).filter(|n| n % 4 == 0).aggregate(Count).finish_with(Share(8));
/// assert_eq!(job.run(&Serial)?, 0.25);
/// # Ok::<(), mithra::Error>(())
/// ```
pub trait Finish<T> {
    /// The job's result.
    type Output;

    /// Turns the aggregator's output into the job's result.
    fn finish(&self, aggregate: T) -> Self::Output;
}

impl<T> Finish<T> for crate::map::Identity {
    type Output = T;

    fn finish(&self, aggregate: T) -> T {
        aggregate
    }
}

impl<T, R, F: Fn(T) -> R> Finish<T> for crate::map::OneToOne<F> {
    type Output = R;

    fn finish(&self, aggregate: T) -> R {
        self.0(aggregate)
    }
}
