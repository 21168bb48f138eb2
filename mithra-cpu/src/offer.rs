//! Work that is offered to a pool's threads for as long as the caller is at it too.
//!
//! A rayon scope waits for every task, so a job would wait for threads that another job holds, and
//! two jobs that feed each other would deadlock. Here a task that starts too late does nothing.

#![allow(unsafe_code, reason = "a task may outlive the work, which it then never touches")]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

type Work<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
struct Offer {
    state: Mutex<State>,
    all_left: Condvar,
}

#[derive(Default)]
struct State {
    /// `None` once the offer is withdrawn.
    work: Option<Work<'static>>,
    /// The threads that are at the work.
    busy: usize,
    panic: Option<Box<dyn Any + Send>>,
}

impl Offer {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_up(&self, member: usize) {
        let mut state = self.lock();
        let Some(work) = state.work else { return };
        state.busy += 1;
        drop(state);
        let outcome = catch_unwind(AssertUnwindSafe(|| work(member)));
        let mut state = self.lock();
        state.busy -= 1;
        if state.busy == 0 && state.work.is_none() {
            self.all_left.notify_one();
        }
        state.panic = state.panic.take().or(outcome.err());
    }
}

/// Withdraws the offer, and waits for those who took it up, after a panic too.
struct Withdraw<'a>(&'a Offer);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.work = None;
        drop(self.0.all_left.wait_while(state, |state| state.busy > 0));
    }
}

/// Runs `work(0)`, and gives `spawn` a task for each other number below `count`. It waits only for
/// the tasks that have started by the time that `work(0)` returns. A panic reaches the caller.
pub(crate) fn offer(count: usize, work: Work<'_>, spawn: impl Fn(Box<dyn FnOnce() + Send>)) {
    let offer = Arc::new(Offer::default());
    let withdraw = Withdraw(&offer);
    // SAFETY: a task uses the work only while it is counted as busy, and can become so only while
    // the offer stands. `withdraw` ends both before this function is left.
    offer.lock().work = Some(unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) });
    for member in 1..count {
        let offer = offer.clone();
        spawn(Box::new(move || offer.take_up(member)));
    }
    work(0);
    drop(withdraw);
    if let Some(panic) = offer.lock().panic.take() {
        resume_unwind(panic);
    }
}
