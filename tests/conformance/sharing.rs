//! Jobs that run at once on one backend never wait for each other's threads.

use std::sync::mpsc::{channel, sync_channel};
use std::sync::{Mutex, RwLock};
use std::time::Duration;

use mithra::prelude::*;

use crate::backends::cpu;

/// Runs `test` on a pool of its own and on rayon's, and fails where it would hang.
fn on_shared_backends(test: fn(&Cpu)) {
    for backend in [cpu(3), Cpu::new().unwrap()] {
        let (finished, wait) = channel();
        std::thread::spawn(move || {
            test(&backend);
            finished.send(())
        });
        wait.recv_timeout(Duration::from_secs(300)).expect("the jobs must finish");
    }
}

#[test]
fn small_job_ends_while_another_holds_every_thread() {
    on_shared_backends(|backend| {
        let (gate, (arrived, arrivals)) = (RwLock::new(()), channel());
        let closed = gate.write().unwrap();
        std::thread::scope(|scope| {
            // Two jobs, as one leaves a thread of rayon's pool free.
            for _ in 0..2 {
                let wait = |_| drop((arrived.send(()), gate.read()));
                scope.spawn(move || Job::over(0..1000).map(wait).aggregate(Count).run(backend));
            }
            assert_eq!(arrivals.iter().take(backend.threads() + 1).count(), backend.threads() + 1);
            assert_eq!(Job::over(0..10).aggregate(Sum).run(backend).unwrap(), 45);
            drop(closed);
        });
    });
}

#[test]
fn job_may_feed_another_through_a_bounded_channel() {
    on_shared_backends(|backend| {
        const ITEMS: u64 = 200_000;
        let (sender, receiver) = sync_channel(64);
        let receiver = Mutex::new(receiver);
        std::thread::scope(|scope| {
            let send = move |n| sender.send(n).unwrap();
            scope.spawn(|| Job::over(0..ITEMS).map(send).aggregate(Count).run(backend).unwrap());
            let items = Stream::new(std::iter::from_fn(|| receiver.lock().unwrap().recv().ok()));
            assert_eq!(
                Job::over(items).aggregate(Sum).run(backend).unwrap(),
                ITEMS * (ITEMS - 1) / 2
            );
        });
    });
}
