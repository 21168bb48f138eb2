//! The backend: who runs on which device, and what happens when one fails.

mod budget;
mod columns;
mod engine;
mod launch;
mod pool;
mod tallies;
mod worth;

use std::ops::Range;

use mithra_core::backend::Task;
use mithra_core::plumbing::{Internals, WorkerPool, schedule};
use mithra_core::{Backend, Error, Result, Serial};

use crate::driver::{self, Gpu};
use pool::DevicePool;
pub use worth::gains_from_gpu;

const NAME: &str = "cuda";

/// Every visible NVIDIA GPU. It needs the driver, and no toolkit.
///
/// The map must be a [`Kernel`](mithra_core::Kernel). `CUDA_VISIBLE_DEVICES` chooses the devices. All
/// values of this type share their contexts and compiled modules.
#[derive(Clone, Debug)]
pub struct Cuda {
    gpus: &'static [Gpu],
}

impl Cuda {
    /// Finds the driver and the GPUs.
    ///
    /// # Errors
    ///
    /// [`Error::Backend`], which says what is missing. After a GPU has faulted, the driver allows
    /// the process no more work on any, and this says so too.
    pub fn new() -> Result<Self> {
        Ok(Self { gpus: driver::gpus().map_err(|failure| Error::backend(NAME, failure))? })
    }

    /// The number and model of each GPU.
    pub fn devices(&self) -> impl Iterator<Item = &str> {
        self.gpus.iter().map(|gpu| gpu.name.as_str())
    }
}

impl Backend for Cuda {
    fn name(&self) -> &str {
        NAME
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        execute_with(self, None, task, positions)
    }
}

/// Runs `positions` on the GPUs and on `helpers`, until it is done or all of them have failed.
pub fn execute_with(
    cuda: &Cuda,
    helpers: Option<&dyn WorkerPool>,
    task: &Task<'_>,
    positions: Range<u64>,
) -> Result<()> {
    let Some(launch) = task.launch() else {
        task.note(format!("on the host, as {NO_KERNEL}"));
        return match helpers {
            Some(helpers) => schedule(task, helpers, positions),
            None => Serial.execute(task, positions),
        };
    };
    let mut pool = DevicePool::new(cuda.gpus, launch, helpers);
    let mut gaps = vec![positions.clone()];
    loop {
        pool.recover(task).map_err(|failures| Error::backend(NAME, failures))?;
        let attempt = gaps.into_iter().try_for_each(|gap| schedule(task, &pool, gap));
        if attempt.is_ok() || task.is_stopped() {
            if pool.modules.were_wanted() {
                worth::compiled(launch);
            }
            return Ok(());
        }
        gaps = task.missing(positions.clone());
    }
}

const NO_KERNEL: &str = "a GPU needs a kernel straight after a range or `Columns`";
