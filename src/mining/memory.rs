//! Whether a matrix fits, asked before it is allocated.

use mithra_cluster::plumbing::free_memory;

use crate::{Error, Result};

/// Refuses `bytes` more than this machine has free, or than its container or batch job may use. `what` needs
/// them, and `remedy` needs fewer.
pub(super) fn check_room(what: impl Into<String>, bytes: u128, remedy: &str) -> Result<()> {
    // Asking would cost a small job more than its work.
    let Some(free) = (bytes > 1 << 24).then(free_memory).flatten().map(u128::from) else {
        return Ok(());
    };
    if bytes <= free {
        return Ok(());
    }
    let gigabytes = |bytes: u128| format!("{:.1} GB", bytes as f64 / 1e9);
    let rule = format!("it must fit in the {} that is free; {remedy}", gigabytes(free));
    Err(Error::invalid(what, gigabytes(bytes), rule))
}
