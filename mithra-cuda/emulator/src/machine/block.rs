//! Runs the warps of one block from barrier to barrier.

use super::Run;
use super::shared::SharedMemory;
use super::trap::{Stop, undefined};
use super::warp::Warp;
use crate::ptx::kernel::{Space, Special};

#[derive(Default)]
pub struct Block {
    warps: Vec<Warp>,
    shared: SharedMemory,
}

impl Block {
    pub fn run(&mut self, run: &mut Run, index: u64) -> Result<(), Stop> {
        let threads = run.launch.block.iter().product::<u32>() as usize;
        let count = threads.div_ceil(32);
        self.warps.resize_with(count.max(self.warps.len()), Warp::default);
        self.shared.reset(run.kernel.bytes_in(Space::Shared));
        let warps = &mut self.warps[..count];
        for (position, warp) in warps.iter_mut().enumerate() {
            warp.index = position;
            warp.alive = u32::MAX >> (32 * (position + 1)).saturating_sub(threads);
            start(warp, run, index);
        }
        loop {
            for warp in &mut *warps {
                warp.run(run, &mut self.shared)?;
            }
            if warps.iter().all(|warp| warp.alive == 0) {
                return Ok(());
            } else if warps.iter().all(|warp| warp.ready.all().is_empty()) {
                pass_barrier(warps, threads)?;
                self.shared.block_barrier();
            }
        }
    }
}

fn start(warp: &mut Warp, run: &Run, block: u64) {
    let (kernel, launch) = (run.kernel, run.launch);
    (warp.turn, warp.overtaken) = (0, false);
    for paths in [&mut warp.ready, &mut warp.at_collective, &mut warp.at_barrier] {
        paths.clear();
    }
    warp.ready.add(0, warp.alive);
    warp.local.reset(kernel.bytes_in(Space::Local));
    warp.registers.reset(kernel.register_names.len());
    let first = 32 * warp.index;
    for &(slot, special) in &kernel.specials {
        let values = match special {
            Special::Thread(axis) => {
                std::array::from_fn(|lane| coordinate((first + lane) as u64, launch.block, axis))
            }
            Special::BlockSize(axis) => [launch.block[axis].into(); 32],
            Special::Block(axis) => [coordinate(block, launch.grid, axis); 32],
            Special::GridSize(axis) => [launch.grid[axis].into(); 32],
            Special::Lane => std::array::from_fn(|lane| lane as u64),
            Special::LowerLanes => std::array::from_fn(|lane| (1 << lane) - 1),
        };
        warp.registers.write(slot, u32::MAX, &values);
    }
}

fn coordinate(index: u64, sizes: [u32; 3], axis: usize) -> u64 {
    sizes[..axis].iter().fold(index, |rest, &size| rest / u64::from(size)) % u64::from(sizes[axis])
}

/// Once nothing can run, every thread must be waiting at one and the same `bar.sync`.
fn pass_barrier(warps: &mut [Warp], threads: usize) -> Result<(), Stop> {
    let stop = |warp, pc, mask: u32, reason: &str| {
        let trap = undefined(mask.trailing_zeros() as usize, format_args!("{reason}"));
        Err(Stop::Trap { trap, warp, pc })
    };
    for warp in &*warps {
        if let Some(path) = warp.at_collective.all().first() {
            let reason = "the member mask names threads that have exited or never arrive";
            return stop(warp.index, path.pc, path.mask, reason);
        }
    }
    let first = warps.iter().find_map(|warp| Some((warp.index, *warp.at_barrier.all().first()?)));
    let (first, path) = first.expect("a live thread that cannot run is waiting");
    let mut arrived = 0;
    for warp in warps {
        let mask = warp.at_barrier.take_at(path.pc);
        warp.ready.add(path.pc + 1, mask);
        arrived += mask.count_ones() as usize;
    }
    if arrived < threads {
        let reason = format!("divergent barrier: only {arrived} of {threads} threads reach it");
        return stop(first, path.pc, path.mask, &reason);
    }
    Ok(())
}
