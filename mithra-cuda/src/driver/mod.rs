//! Everything that calls the driver: devices, contexts, modules and launches.

#![allow(unsafe_code, reason = "the driver is a C library")]

mod api;
mod context;
mod failure;
mod lane;
mod memory;

use std::ffi::CStr;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use cust::sys::CUdevice;
use cust::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};

use context::Context;
pub use failure::Failure;
pub use lane::{Call, Lane};
pub use memory::DeviceWords;

/// The words on its device that an idle lane may hold: 64 MB.
const IDLE_WORDS: usize = 1 << 23;
/// The least compute capability that runs our PTX.
const OLDEST: i32 = 7;

/// One visible device. All jobs share its context, modules and idle lanes.
pub struct Gpu {
    /// Its number and model, such as "GPU 0 (NVIDIA H100)".
    pub name: String,
    pub(crate) multiprocessors: u64,
    /// Whether a long launch is killed, as on a device that drives a display.
    pub(crate) watchdog: bool,
    device: CUdevice,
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

static GPUS: OnceLock<Result<Vec<Gpu>, Failure>> = OnceLock::new();

/// The devices that can run jobs: at least one. The first call starts the driver.
pub fn gpus() -> Result<&'static [Gpu], Failure> {
    Failure::sticky()?;
    GPUS.get_or_init(discover).as_deref().map_err(Clone::clone)
}

/// Whether the devices are open already, or what is known to be wrong. It starts no driver.
pub(crate) fn is_open() -> Result<bool, Failure> {
    api::library()?;
    Ok(GPUS.get().is_some() && gpus()?.iter().any(|gpu| gpu.lock().context.is_some()))
}

fn discover() -> Result<Vec<Gpu>, Failure> {
    api::library()?;
    let mut count = 0;
    // SAFETY: the flags must be 0, and the count is written.
    unsafe {
        api::cuInit(0).during("starting the driver")?;
        api::cuDeviceGetCount(&mut count).during("listing the GPUs")?;
    }
    let gpus = (0..count).filter_map(|number| describe(number).transpose());
    let gpus = gpus.collect::<Result<Vec<_>, _>>()?;
    if gpus.is_empty() { Err(Failure::TooOld) } else { Ok(gpus) }
}

/// A device, unless it is too old.
fn describe(number: i32) -> Result<Option<Gpu>, Failure> {
    const DOING: &str = "listing the GPUs";
    let (mut device, mut name) = (0, [0_u8; 256]);
    // SAFETY: the number is below the count, and the name has room for what is asked.
    unsafe {
        api::cuDeviceGet(&mut device, number).during(DOING)?;
        api::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device).during(DOING)?;
    }
    let get = |attribute| {
        let mut value = 0;
        // SAFETY: the device is one that the driver gave.
        unsafe { api::cuDeviceGetAttribute(&mut value, attribute, device) }.during(DOING)?;
        Ok(value)
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
    let gpu = Gpu {
        name: format!("GPU {number} ({name})"),
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1) as u64,
        watchdog: get(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
        device,
        open: Mutex::default(),
    };
    Ok((get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? >= OLDEST).then_some(gpu))
}

impl Gpu {
    fn lock(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An idle lane, or a new one.
    pub fn lane(&self) -> Result<Lane, Failure> {
        Failure::sticky()?;
        let open = &mut *self.lock();
        if let Some(lane) = open.idle.pop() {
            return Ok(lane);
        }
        Lane::new(match &open.context {
            Some(context) => context,
            None => open.context.insert(Arc::new(Context::new(self.device)?)),
        })
    }

    /// Keeps a lane that has not failed for the next job.
    pub fn keep(&self, mut lane: Lane) {
        lane.shrink(IDLE_WORDS);
        let mut open = self.lock();
        if open.context.as_ref().is_some_and(|context| lane.is_in(context)) {
            open.idle.push(lane);
        }
    }

    /// Frees the idle lanes' memory.
    pub(crate) fn free_memory(&self) {
        self.lock().idle.clear();
    }

    /// Gives up the context, which a failure may have spoiled. The next lane makes another.
    pub(crate) fn close(&self) {
        *self.lock() = Open::default();
    }
}
