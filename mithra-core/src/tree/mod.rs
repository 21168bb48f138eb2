//! The one reduction tree.
//!
//! Positions are cut into leaves of a power of two, each folded left. The leaves are joined by a
//! binary tree that splits at the largest power of two below their number. Its complete subtrees,
//! the *nodes*, are therefore the aligned ranges of a power of two, whatever the total. Nothing
//! about the machine enters it, so whoever computes a node gets the same bits.

mod leaf;
mod ordered;
mod partial;
mod plan;
mod stack;
mod stored;

use std::ops::Range;

pub use leaf::Leaf;
pub(crate) use ordered::Ordered;
pub use partial::Partial;
pub(crate) use partial::Piece;
pub use plan::Plan;
pub use stack::Stack;
pub(crate) use stack::join;

/// Is shown a running job's work, after each step at which all of it is in one place. The run's
/// other threads may be waiting, so it should mostly return at once.
pub type Snapshot<'a, S> = &'a (dyn Fn(&Partial<S>) + Sync);

/// The length of the largest node that starts `range` and lies within it. It must not be empty.
#[inline]
pub fn first_node(range: &Range<u64>) -> u64 {
    1 << (range.end - range.start).ilog2().min(range.start.trailing_zeros())
}

/// Cuts `range` at the multiples of `size`.
pub fn cut(range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let end = (start - start % size).saturating_add(size).min(range.end);
        (start < end).then(|| std::mem::replace(&mut start, end)..end)
    })
}
