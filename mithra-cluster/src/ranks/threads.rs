//! Messages between threads that stand in for ranks.

use std::sync::{Arc, Barrier, Mutex, PoisonError};

use mithra_core::Result;

use super::Link;

pub(super) struct Seat {
    rank: usize,
    table: Arc<(Mutex<Vec<Vec<u8>>>, Barrier)>,
}

pub(super) fn links(size: usize) -> impl Iterator<Item = Seat> {
    let table = Arc::new((Mutex::new(vec![Vec::new(); size]), Barrier::new(size)));
    (0..size).map(move |rank| Seat { rank, table: table.clone() })
}

impl Link for Seat {
    fn exchange(&mut self, message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let (messages, barrier) = &*self.table;
        let lock = || messages.lock().unwrap_or_else(PoisonError::into_inner);
        lock()[self.rank] = message;
        barrier.wait();
        let all = lock().clone();
        barrier.wait();
        Ok(all)
    }
}
