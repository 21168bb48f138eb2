//! Everything that touches cust: devices, contexts, modules and launches.

#![allow(unsafe_code, reason = "the driver is a C library")]

mod context;
mod failure;
mod lane;
mod loader;
mod resident;

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use cust::device::{Device, DeviceAttribute};

use context::Context;
use failure::During;
pub use failure::Failure;
pub use lane::{Call, Lane};
pub(crate) use loader::library;
pub use resident::Resident;

/// The least compute capability that runs our PTX.
const OLDEST: i32 = 7;

/// One visible device. All jobs share its context, modules and idle lanes.
pub struct Gpu {
    /// Its number and model, such as "GPU 0 (NVIDIA H100)".
    pub name: String,
    pub(crate) multiprocessors: u64,
    /// Whether a long launch is killed, as on a device that drives a display.
    pub(crate) watchdog: bool,
    /// The operations in a launch that the watchdog is not known to kill.
    pub(crate) safe_work: AtomicU64,
    device: Device,
    open: Mutex<Open>,
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Default)]
struct Open {
    context: Option<Arc<Context>>,
    idle: Vec<Lane>,
}

/// The devices that can run jobs: at least one. The first call starts the driver.
pub fn gpus() -> Result<&'static [Gpu], Failure> {
    static GPUS: LazyLock<Result<Vec<Gpu>, Failure>> = LazyLock::new(discover);
    GPUS.as_deref().map_err(Clone::clone)
}

fn discover() -> Result<Vec<Gpu>, Failure> {
    library()?;
    cust::init(cust::CudaFlags::empty()).during("starting the driver")?;
    let mut gpus = Vec::new();
    for (number, device) in Device::devices().during("listing the GPUs")?.enumerate() {
        let describe = || {
            let device = device?;
            let get = |attribute| device.get_attribute(attribute);
            let gpu = Gpu {
                name: format!("GPU {number} ({})", device.name()?),
                multiprocessors: get(DeviceAttribute::MultiprocessorCount)?.max(1) as u64,
                watchdog: get(DeviceAttribute::KernelExecTimeout)? != 0,
                safe_work: AtomicU64::new(u64::MAX),
                device,
                open: Mutex::default(),
            };
            Ok((get(DeviceAttribute::ComputeCapabilityMajor)? >= OLDEST).then_some(gpu))
        };
        gpus.extend(describe().during("listing the GPUs")?);
    }
    if gpus.is_empty() { Err(Failure::TooOld) } else { Ok(gpus) }
}

impl Gpu {
    fn lock(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An idle lane, or a new one.
    pub fn lane(&self) -> Result<Lane, Failure> {
        let open = &mut *self.lock();
        if let Some(lane) = open.idle.pop() {
            return Ok(lane);
        }
        Lane::new(match &open.context {
            Some(context) => context.clone(),
            None => open.context.insert(Arc::new(Context::new(self.device)?)).clone(),
        })
    }

    /// Keeps a lane that has not failed for the next job.
    pub fn keep(&self, lane: Lane) {
        let mut open = self.lock();
        if open.context.as_ref().is_some_and(|context| lane.is_in(context)) {
            open.idle.push(lane);
        }
    }

    /// Frees the idle lanes' memory.
    pub(crate) fn free_memory(&self) {
        self.lock().idle.clear();
    }

    /// Gives up the context, which a failed launch has spoiled. The next lane makes another.
    pub(crate) fn close(&self) {
        *self.lock() = Open::default();
    }
}
