//! Work on files that comes before a job, on threads of its own. A backend's may all be busy.

use std::panic::resume_unwind;
use std::sync::{Mutex, PoisonError};

/// What `work` makes of each item, in order, on up to so many `threads`.
pub fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    threads: u64,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items);
    let (len, queue) = (items.len(), Mutex::new(items.into_iter().enumerate()));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let share = || Vec::from_iter(std::iter::from_fn(next).map(|(i, item)| (i, work(item))));
    let mut made = std::thread::scope(|scope| {
        let others = Vec::from_iter((1..len.min(threads as usize)).map(|_| scope.spawn(share)));
        let mut made = share();
        for other in others {
            made.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        made
    });
    made.sort_unstable_by_key(|&(i, _)| i);
    made.into_iter().map(|(_, result)| result).collect()
}
