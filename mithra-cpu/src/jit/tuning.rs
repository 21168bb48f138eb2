//! What suits this processor's code. None of it changes a result.

use std::arch::x86_64::__cpuid;
use std::sync::LazyLock;

use super::graph::Width;

/// Each was found by timing.
#[derive(Clone, Copy)]
pub(crate) struct Tuning {
    /// The greatest weight of a turn whose code stays in the cache of decoded instructions.
    pub(crate) most_weight: u64,
    /// The values that may wait at once, in quarters of the registers. A few spills cost less than the
    /// waits that they save.
    pub(super) room: i32,
    /// A constant is loaded into a register if it is used again within this many instructions.
    pub(super) constant_wait: u32,
}

impl Tuning {
    pub(crate) fn of(width: Width) -> Self {
        static FROM_ZEN_5: LazyLock<bool> = LazyLock::new(|| {
            let (vendor, signature) = (__cpuid(0).ebx.to_le_bytes(), __cpuid(1).eax);
            vendor == *b"Auth" && (signature >> 8 & 0xF) + (signature >> 20 & 0xFF) >= 0x1A
        });
        // Zen 5 starts twice the arithmetic that Zen 4 does, so decoding and loads hold it back sooner.
        match (width, *FROM_ZEN_5) {
            (Width::Avx512, false) => Self { most_weight: 600, room: 5, constant_wait: 0 },
            (Width::Avx512, true) => Self { most_weight: 300, room: 5, constant_wait: 64 },
            (Width::Avx2, false) => Self { most_weight: 300, room: 3, constant_wait: 16 },
            (Width::Avx2, true) => Self { most_weight: 300, room: 6, constant_wait: 16 },
        }
    }
}
