//! Work on a source that is no part of a job, on all cores.

use std::ops::Range;
use std::sync::LazyLock;

use crate::error::Result;

/// The cores that this process may use. Spark and Slurm tasks are held to theirs by rayon's variable.
pub fn cores() -> u64 {
    // The system reads several files to answer.
    static CORES: LazyLock<usize> = LazyLock::new(|| {
        let granted = std::env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.parse().ok());
        let all = std::thread::available_parallelism().ok();
        all.into_iter().chain(granted).min().map_or(1, usize::from)
    });
    *CORES as u64
}

/// Adds up the digests of parts of `positions`, on all cores if they are many.
pub fn summed(
    positions: Range<u64>,
    digest: &(dyn Fn(Range<u64>) -> Result<u64> + Sync),
) -> Result<Option<u64>> {
    const LEAST_SHARE: u64 = 1 << 20;
    let Range { start, end } = positions;
    let share = (end - start).div_ceil(cores()).max(LEAST_SHARE);
    let part = |first: u64| digest(first..end.min(first.saturating_add(share)));
    std::thread::scope(|scope| {
        let firsts = (start..end).step_by(share as usize).skip(1);
        let others = Vec::from_iter(firsts.map(|first| scope.spawn(move || part(first))));
        let sum = others.into_iter().try_fold(part(start)?, |sum, other| {
            let other = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            other.map(|other| sum.wrapping_add(other))
        });
        sum.map(Some)
    })
}
