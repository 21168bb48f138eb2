//! One device's part in one run: how much it may take on, and how it recovers.

use std::sync::{Mutex, PoisonError};

use crate::driver::{Failure, Gpu};
use crate::ptx::Cost;

/// The operations in a launch, for each multiprocessor, under a watchdog. Workers size their steps by
/// the clock, to about 25 ms; this is the bound that holds whatever the clock says, since a launch
/// that is killed ends the process's use of GPUs. By its published rates, a consumer GPU needs about
/// 0.1 s for it in `f64`, and a watchdog allows two seconds or more.
const WATCHED_WORK: u64 = 1 << 28;
/// It may take this many times as long if every item runs every loop to its cap.
const AT_CAPS: u64 = 8;
/// An item runs on one thread and cannot be cut, so a watchdog limits it too.
const ITEM_WORK: u64 = 1 << 24;
/// The operations, for each multiprocessor, that take about as long as a launch does to start.
const LEAST_WORK: u64 = 1 << 22;
/// A row's number is 32 bits.
const MOST_ITEMS: u64 = 1 << 31;

pub(super) struct Budget {
    pub(super) gpu: &'static Gpu,
    /// The host threads that feed it.
    pub(super) lanes: usize,
    /// The operations for one item.
    cost: Cost,
    /// Whether every item's columns or outputs cross the bus.
    streams: bool,
    /// The items in a launch that memory is not known to refuse.
    room: u64,
    /// The failure of its largest launch since it last recovered, and that launch's items.
    failure: Mutex<Option<(u64, Failure)>>,
}

impl Budget {
    pub(super) fn new(gpu: &'static Gpu, lanes: usize, cost: Cost, streams: bool) -> Self {
        let refused =
            (gpu.watchdog && cost.most > ITEM_WORK).then_some((1, Failure::ItemTooLong(cost.most)));
        Self { gpu, lanes, cost, streams, room: MOST_ITEMS, failure: Mutex::new(refused) }
    }

    /// The most items in a launch: a power of two.
    pub(super) fn most_items(&self) -> u64 {
        let watched = self.gpu.multiprocessors * WATCHED_WORK
            / self.cost.operations.max(self.cost.most / AT_CAPS);
        1 << if self.gpu.watchdog { self.room.min(watched.max(1)) } else { self.room }.ilog2()
    }

    /// The items that take no longer than fewer would: a power of two.
    pub(super) fn grain(&self) -> u64 {
        // Each multiprocessor gets a block at least.
        let each =
            if self.streams { 0 } else { LEAST_WORK / self.cost.operations }.max(crate::ptx::BLOCK);
        (self.gpu.multiprocessors * each).next_power_of_two().min(self.most_items())
    }

    pub(super) fn fail(&self, items: u64, failure: Failure) {
        // Of several that are short of memory, the largest is the one to halve.
        let mut known = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if known.as_ref().is_none_or(|(most, _)| *most < items) {
            *known = Some((items, failure));
        }
    }

    /// After a failure, says how it will carry on with less, or gives the failure back if it cannot.
    pub(super) fn recover(&mut self) -> Result<Option<&'static str>, Failure> {
        let failure = self.failure.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        Failure::sticky()?;
        let Some((items, failure)) = failure else { return Ok(None) };
        if failure.is_out_of_memory() {
            self.gpu.free_memory();
            match (items, self.lanes) {
                (0 | 1, 1) => return Err(failure),
                (0 | 1, _) => self.lanes = 1,
                _ => self.room = items / 2,
            }
            return Ok(Some("was short of memory, and took smaller chunks"));
        }
        if !matches!(failure, Failure::ItemTooLong(_)) {
            self.gpu.close();
        }
        Err(failure)
    }
}
