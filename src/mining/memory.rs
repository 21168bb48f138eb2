//! Whether a matrix fits, asked before it is allocated.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// Refuses `bytes` more than this machine has free, or than its container or batch job may use. `what` needs
/// them, and `remedy` needs fewer.
pub(super) fn check_room(what: impl Into<String>, bytes: u128, remedy: &str) -> Result<()> {
    // Asking would cost a small job more than its work, and sysinfo cannot tell on every system.
    let Some(Ok(mut system)) = (bytes > 1 << 24).then(System::new) else { return Ok(()) };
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
    let free = u128::from(system.available_memory().min(limit));
    if bytes <= free {
        return Ok(());
    }
    let gigabytes = |bytes: u128| format!("{:.1} GB", bytes as f64 / 1e9);
    let rule = format!("it must fit in the {} that is free; {remedy}", gigabytes(free));
    Err(Error::invalid(what, gigabytes(bytes), rule))
}
