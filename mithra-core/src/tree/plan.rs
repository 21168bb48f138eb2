//! Tree or ordered fold.

use std::fmt;
use std::ops::Range;

/// How a job's values are combined. The aggregator's law and leaf decide it, never the backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Plan {
    /// Leaves are folded left, and joined by the one tree.
    Tree {
        /// The positions in a leaf: a power of two.
        leaf: u64,
    },
    /// All values are folded left, in input order.
    Fold,
}

impl Plan {
    /// The positions in a leaf. An ordered fold is one endless leaf, of `u64::MAX`.
    pub fn leaf(self) -> u64 {
        match self {
            Self::Tree { leaf } => leaf,
            Self::Fold => u64::MAX,
        }
    }

    /// The part of its leaf that comes before `position`.
    pub(crate) fn before(self, position: u64) -> Range<u64> {
        position - position % self.leaf()..position
    }

    /// The range of the other child of `range`'s parent, if `range` is a complete node.
    pub(super) fn sibling(self, range: &Range<u64>) -> Option<Range<u64>> {
        let size = range.end - range.start;
        let start = range.start ^ size;
        (size >= self.leaf()).then_some(start..start.checked_add(size)?)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tree { leaf: 1 } => f.write_str("a tree"),
            Self::Tree { leaf } => write!(f, "a tree with leaves of {leaf}"),
            Self::Fold => f.write_str("an ordered fold"),
        }
    }
}
