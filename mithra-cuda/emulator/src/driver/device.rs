//! The devices, their memory budgets and their injected faults.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use super::{Handle, journal};
use crate::machine::Launch;
use crate::machine::global::AddressSpace;
use crate::settings::{DeviceSettings, settings};
use crate::status::{self, Code, Outcome, violation};

static DEVICES: OnceLock<Outcome<Vec<Device>>> = OnceLock::new();

/// The watchdog's error or a kernel's, which the driver gives for all further work in the process.
static STICKY: OnceLock<Code> = OnceLock::new();

pub fn initialise() -> Outcome {
    let devices = DEVICES.get_or_init(|| match settings().init_error {
        Some(code) => Err(code),
        None if settings().devices.is_empty() => Err(status::NO_DEVICE),
        None => Ok(settings().devices.iter().map(Device::new).collect()),
    });
    devices.as_ref().map(drop).map_err(|&code| code)
}

pub fn all() -> Outcome<&'static [Device]> {
    match DEVICES.get() {
        Some(devices) => devices.as_deref().map_err(|_| status::NOT_INITIALIZED),
        None => Err(violation(status::NOT_INITIALIZED, "cuInit has not been called")),
    }
}

pub fn find(ordinal: i32) -> Outcome<&'static Device> {
    all()?.get(ordinal as usize).ok_or(status::INVALID_DEVICE)
}

pub struct Device {
    pub settings: &'static DeviceSettings,
    pub memory_used: AtomicUsize,
    pub pinned_used: AtomicUsize,
    /// The stream of each copy that is queued or running.
    copies: Mutex<Vec<Handle>>,
    launches: AtomicU64,
    lost: AtomicBool,
}

impl Device {
    fn new(settings: &'static DeviceSettings) -> Self {
        let (memory_used, pinned_used, copies, launches, lost) = Default::default();
        Self { settings, memory_used, pinned_used, copies, launches, lost }
    }

    pub fn record(&self, event: std::fmt::Arguments) {
        journal::record(self.settings.number, event);
    }

    /// Logs an error on its way to the caller.
    pub fn fault(&self, code: Code) -> Code {
        self.record(format_args!("fault code={code}"));
        code
    }

    pub fn check(&self) -> Outcome {
        let lost = self.lost.load(SeqCst).then_some(self.settings.lose_with);
        STICKY.get().copied().or(lost).map_or(Ok(()), Err)
    }

    /// Adds `bytes` to `used`, unless that would pass `limit`.
    pub fn reserve(&self, used: &AtomicUsize, limit: usize, bytes: usize) -> Outcome {
        let add = |used: usize| used.checked_add(bytes).filter(|&total| total <= limit);
        let reserved = used.fetch_update(SeqCst, SeqCst, add);
        reserved.map(drop).map_err(|_| self.fault(status::OUT_OF_MEMORY))
    }

    pub fn announce_copy(&'static self, stream: Handle) -> PendingCopy {
        self.copies.lock().unwrap().push(stream);
        PendingCopy { device: self, stream }
    }

    pub fn launch(&self, launch: &Launch, memory: &AddressSpace, stream: Handle) -> Outcome {
        let earlier = self.launches.fetch_add(1, SeqCst);
        if self.settings.lose_after.is_some_and(|allowed| earlier >= allowed) {
            self.lost.store(true, SeqCst);
            if let code @ (status::ILLEGAL_ADDRESS | status::LAUNCH_FAILED) =
                self.settings.lose_with
            {
                STICKY.get_or_init(|| code);
            }
            return Err(self.fault(self.settings.lose_with));
        }
        let copying = || self.copies.lock().unwrap().iter().any(|&other| other != stream);
        let (start, copying_at_start) = (Instant::now(), copying());
        let (work, error) = launch.run(memory, self.settings.work_limit.unwrap_or(u64::MAX));
        if let Some(factor) = self.settings.slowdown {
            std::thread::sleep(start.elapsed().mul_f64((factor - 1.0).max(0.0)));
        }
        let (blocks, overlapped) = (launch.blocks(), u8::from(copying_at_start || copying()));
        self.record(format_args!(
            "launch blocks={blocks} work={work} stream={stream} overlapped={overlapped}"
        ));
        error.map_or(Ok(()), |code| {
            if code == status::LAUNCH_TIMEOUT {
                STICKY.get_or_init(|| code);
            }
            Err(self.fault(code))
        })
    }
}

/// Counts as a copy in flight until it is dropped.
pub struct PendingCopy {
    device: &'static Device,
    stream: Handle,
}

impl Drop for PendingCopy {
    fn drop(&mut self) {
        let mut copies = self.device.copies.lock().unwrap();
        if let Some(index) = copies.iter().position(|&stream| stream == self.stream) {
            copies.swap_remove(index);
        }
    }
}
