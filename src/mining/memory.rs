//! Whether a matrix fits, asked before it is allocated.

use crate::{Error, Result};

/// Refuses `bytes` more than this machine has free. `what` needs them, and `remedy` needs fewer.
pub(super) fn check_room(what: impl Into<String>, bytes: u128, remedy: &str) -> Result<()> {
    let gigabytes = |bytes: u128| format!("{:.1} GB", bytes as f64 / 1e9);
    // Where nothing tells what is free, the allocator may still know that it is too much.
    let reserves = || {
        usize::try_from(bytes).is_ok_and(|bytes| Vec::<u8>::new().try_reserve_exact(bytes).is_ok())
    };
    let rule = match free_bytes().filter(|&free| free < bytes) {
        Some(free) => format!("it must fit in the {} that is free; {remedy}", gigabytes(free)),
        None if reserves() => return Ok(()),
        None => format!("it must fit in memory; {remedy}"),
    };
    Err(Error::invalid(what, gigabytes(bytes), rule))
}

/// What Linux says is available, or the limit of this process's control group if that is less.
fn free_bytes() -> Option<u128> {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let (info, groups) = (read("/proc/meminfo"), read("/proc/self/cgroup"));
    let line = info.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let available = line.trim().strip_suffix(" kB")?.parse::<u128>().ok()? * 1024;
    let own = groups.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or("/");
    let limits = std::path::Path::new(own)
        .ancestors()
        .map(|group| format!("{}/memory.max", group.display()));
    let limits = limits.chain(["/memory/memory.limit_in_bytes".into()]);
    limits
        .filter_map(|file| read(&format!("/sys/fs/cgroup{file}")).trim().parse().ok())
        .chain([available])
        .min()
}
