//! How many positions are folded left before the tree takes over.

/// The size of the tree's leaves, which an aggregator chooses.
///
/// It is part of the job: for an inexact aggregator, another size gives other last bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    log2: Option<u32>,
}

impl Leaf {
    /// Each position is a leaf. It suits small states, and rounds least.
    pub const ITEM: Self = Self { log2: Some(0) };

    /// `merge` is exact, so any grouping gives the same bits and a backend may fold as long as it
    /// likes. This is the fastest choice. Keep `empty()` cheap.
    pub const ANY: Self = Self { log2: None };

    /// Leaves of `positions`, rounded up to a power of two and capped at 2^32.
    ///
    /// Choose this when a state is costly to make or merge: 256 suits one of 8 KB.
    #[inline]
    pub const fn of(positions: u32) -> Self {
        Self { log2: Some((positions as u64).next_power_of_two().ilog2()) }
    }

    /// The positions in a leaf. For [`Leaf::ANY`] it is 1, as work may be cut anywhere.
    #[inline]
    pub const fn positions(self) -> u64 {
        match self.log2 {
            Some(log2) => 1 << log2,
            None => 1,
        }
    }

    /// The leaf of two aggregators that run together: the larger.
    #[must_use]
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { log2: self.log2.max(other.log2) }
    }
}
