//! The ways in which a kernel is stopped early.

use crate::status::{Code, LAUNCH_FAILED};

/// A rule that one lane broke.
pub struct Trap {
    pub code: Code,
    pub lane: usize,
    pub reason: String,
}

/// Boxed to keep the results of the hot paths small.
pub type Checked<T = ()> = Result<T, Box<Trap>>;

pub enum Stop {
    Watchdog,
    Trap { trap: Box<Trap>, warp: usize, pc: usize },
}

/// Something that hardware would detect too.
#[cold]
pub fn fault(code: Code, lane: usize, reason: std::fmt::Arguments) -> Box<Trap> {
    Box::new(Trap { code, lane, reason: reason.to_string() })
}

/// Something that hardware would let pass with unpredictable results.
#[cold]
pub fn undefined(lane: usize, reason: std::fmt::Arguments) -> Box<Trap> {
    fault(LAUNCH_FAILED, lane, reason)
}
