//! Whether a job repays what a GPU takes to open, to compile for and to copy to.
//!
//! The constants are rounded from an H200 and its host, and are good to a factor of two or three.
//! A wrong choice costs time, never a bit.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, Mutex, PoisonError};

use mithra_core::backend::Task;
use mithra_core::plumbing::{Internals, Launch};

use super::{NO_KERNEL, columns};
use crate::driver;
use crate::ptx::{Cost, Module};

/// Seconds to start the driver and to open a device.
const OPENING: f64 = 0.5;
/// Seconds that the least job takes on a device that is ready.
const LAUNCHING: f64 = 4e-4;
/// Seconds for one of [`Cost`]'s operations: on a core with SIMD, on a core without, and on one
/// thread of a GPU.
const ON_CORE: f64 = 4e-11;
const ON_SCALAR: f64 = 1e-9;
const ON_THREAD: f64 = 5e-9;
/// Seconds for a byte to be staged and to cross the bus.
const COPYING: f64 = 5e-11;
/// At this many kernels, what they have forgone is forgotten.
const REMEMBERED: usize = 1 << 12;

/// Seconds for the driver to compile a kernel of which there are `copies`. Past a few thousand
/// operations, the assembler's time grows with their square.
fn compiling(launch: &Launch<'_>, copies: u64) -> f64 {
    let size = (cost(launch).size * copies) as f64;
    0.05 + 1.5e-4 * size + 8e-8 * size * size
}

pub(super) fn cost(launch: &Launch<'_>) -> Cost {
    Cost::of(&launch.kernel.program, &launch.kernel.program.body)
}

/// The items that the host runs, one at a time, sooner than a module is compiled for them.
pub(super) fn cheaper_on_host(launch: &Launch<'_>) -> u64 {
    (compiling(launch, 1) / (ON_SCALAR * cost(launch).operations as f64)) as u64
}

/// Adds to the seconds that a GPU would have saved on jobs with this kernel, and gives the total.
/// So many short jobs, such as the rounds of a fit, repay a start together.
fn forgone(launch: &Launch<'_>, seconds: f64) -> f64 {
    static FORGONE: LazyLock<Mutex<HashMap<u64, f64>>> = LazyLock::new(Mutex::default);
    let mut shape = DefaultHasher::new();
    launch.kernel.program.nodes.iter().for_each(|node| node.op.hash(&mut shape));
    (cost(launch).operations, launch.kernel.precision).hash(&mut shape);
    launch.reducers.iter().flatten().for_each(|one| std::mem::discriminant(one).hash(&mut shape));

    let mut all = FORGONE.lock().unwrap_or_else(PoisonError::into_inner);
    if all.len() >= REMEMBERED {
        all.clear();
    }
    let total = all.entry(shape.finish()).or_default();
    *total += seconds;
    *total
}

/// Notes that the GPUs have this job's kernel.
pub(super) fn compiled(launch: &Launch<'_>) {
    forgone(launch, f64::INFINITY);
}

/// Whether `positions` of a job should run on a GPU and not on `threads` of the CPU, or else why
/// not. It starts no driver.
pub fn gains_from_gpu(task: &Task<'_>, positions: u64, threads: usize) -> Result<(), String> {
    let is_open = driver::is_open().map_err(|failure| failure.to_string())?;
    let launch = task.launch().ok_or(NO_KERNEL)?;
    let (program, reduces) = (&launch.kernel.program, Module::can_reduce(launch));
    let (operations, items) = (cost(launch).operations as f64, positions as f64);

    let saved = items * operations * ON_CORE / threads as f64 - LAUNCHING - operations * ON_THREAD;
    if saved <= 0.0 {
        return Err("the job is too small to gain from one".into());
    }
    let read = launch.feed.columns.iter().take(program.columns);
    let read =
        read.map(|&column| columns::entry_bytes(column)).sum::<usize>() as f64 * items * COPYING;
    let (once, each) = if launch.feed.copies.is_some() { (read, 0.0) } else { (0.0, read) };
    let written = if reduces { 0.0 } else { 8.0 * program.outputs.len() as f64 * items * COPYING };
    if saved <= each + written {
        return Err("copying its values would take longer than computing them".into());
    }
    let start =
        compiling(launch, if reduces && launch.leaf == 1 { Module::unit(launch) } else { 1 })
            + if is_open { once } else { once + OPENING };
    if forgone(launch, saved - each - written) < start {
        return Err(format!(
            "the CPU is done sooner than one could start and compile, in about {start:.1} s"
        ));
    }
    Ok(())
}
