//! How much memory this process may still take.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The bytes that this machine has free, or that its container or batch job may use, if fewer.
/// Some systems do not tell.
pub fn free_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own = sysinfo::get_current_pid().ok();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(own.as_slice()),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let limit = own
        .and_then(|own| system.process(own)?.cgroup_limits())
        .map_or(u64::MAX, |limits| limits.total_memory);
    Some(system.available_memory().min(limit))
}
