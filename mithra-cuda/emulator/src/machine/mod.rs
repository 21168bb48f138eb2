//! Runs a launch: one block at a time, and within a block one warp at a time.

mod access;
mod block;
mod collective;
pub mod global;
mod local;
mod paths;
mod registers;
mod shared;
mod trap;
mod warp;

use std::sync::{Arc, Mutex};

use crate::ptx::kernel::Kernel;
use crate::status::{Code, LAUNCH_TIMEOUT, violation};
use block::Block;
use global::AddressSpace;
use trap::Stop;

pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub parameters: Vec<u8>,
}

/// What the blocks of a running launch have in common.
struct Run<'a> {
    launch: &'a Launch,
    kernel: &'a Kernel,
    global: &'a AddressSpace,
    /// Thread-instructions executed so far.
    work: u64,
    work_limit: u64,
}

/// Storage left by finished launches. Allocating it afresh would dominate a small one.
static SPARE_BLOCKS: Mutex<Vec<Block>> = Mutex::new(Vec::new());

impl Launch {
    pub fn blocks(&self) -> u64 {
        self.grid.iter().copied().map(u64::from).product()
    }

    /// Returns the thread-instructions executed, and the error that ended the launch early.
    pub fn run(&self, global: &AddressSpace, work_limit: u64) -> (u64, Option<Code>) {
        let mut run = Run { launch: self, kernel: &self.kernel, global, work: 0, work_limit };
        let mut block = SPARE_BLOCKS.lock().unwrap().pop().unwrap_or_default();
        // Hardware promises no order, and backwards is the one least likely to be assumed.
        let error = (0..self.blocks()).rev().find_map(|index| {
            Some(match block.run(&mut run, index).err()? {
                Stop::Watchdog => LAUNCH_TIMEOUT,
                Stop::Trap { trap, warp, pc } => {
                    let Kernel { name, source, instructions, .. } = run.kernel;
                    let line = crate::ptx::quote(source, instructions[pc].line);
                    let thread = 32 * warp + trap.lane;
                    let place = format!("kernel {name}, block {index}, thread {thread}, {line}");
                    violation(trap.code, format!("{place}: {}", trap.reason))
                }
            })
        });
        SPARE_BLOCKS.lock().unwrap().push(block);
        (run.work, error)
    }
}
