//! One device's part in one run: how much it may take on, and how it recovers.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use crate::driver::{Failure, Gpu};

/// The operations in a launch, for each multiprocessor. Workers size their steps by the clock, to
/// about 25 ms; this is the bound that holds whatever the clock says. By its published rates, a
/// consumer GPU needs under a second for it in `f64`, and a watchdog allows two or more.
const LAUNCH_WORK: u64 = 1 << 27;
/// An item runs on one thread and cannot be cut, so a watchdog limits it too.
const ITEM_WORK: u64 = 1 << 22;
/// A row's number is 32 bits.
const MOST_ITEMS: u64 = 1 << 31;

pub(super) struct Post {
    pub(super) gpu: &'static Gpu,
    /// The host threads that feed it.
    pub(super) lanes: usize,
    /// The operations for one item.
    cost: u64,
    /// The items in a launch that memory is not known to refuse.
    room: u64,
    /// The failure of its largest launch since it last recovered, and that launch's items.
    failure: Mutex<Option<(u64, Failure)>>,
}

impl Post {
    pub(super) fn new(gpu: &'static Gpu, lanes: usize, cost: u64) -> Self {
        let refused = (gpu.watchdog && cost > ITEM_WORK).then_some((1, Failure::ItemTooLong(cost)));
        Self { gpu, lanes, cost, room: MOST_ITEMS, failure: Mutex::new(refused) }
    }

    /// The most items in a launch: a power of two.
    pub(super) fn most_items(&self) -> u64 {
        let work = (self.gpu.multiprocessors * LAUNCH_WORK).min(self.gpu.safe_work.load(Relaxed));
        // Fewer threads than fill the device finish no sooner.
        let filling = if self.gpu.watchdog { 1 } else { self.filling() };
        1 << (work / self.cost).max(filling).min(self.room).ilog2()
    }

    /// The items that give each multiprocessor about a block: a power of two.
    pub(super) fn filling(&self) -> u64 {
        (self.gpu.multiprocessors * crate::ptx::BLOCK).next_power_of_two()
    }

    pub(super) fn fail(&self, items: u64, failure: Failure) {
        // A killed launch takes the context's other launches with it. The largest is the suspect.
        let mut known = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if known.as_ref().is_none_or(|(most, _)| *most < items) {
            *known = Some((items, failure));
        }
    }

    /// After a failure, says how it will carry on with less, or gives the failure back if it cannot.
    pub(super) fn recover(&mut self) -> Result<Option<&'static str>, Failure> {
        let failure = self.failure.get_mut().unwrap_or_else(PoisonError::into_inner).take();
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
        if failure.is_timeout() && items > 1 {
            self.room = (items / 4).max(1);
            self.gpu.safe_work.fetch_min(self.room.saturating_mul(self.cost), Relaxed);
            return Ok(Some("met its watchdog, and took shorter launches"));
        }
        Err(failure)
    }
}
