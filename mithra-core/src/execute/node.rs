//! The state of a range: a node of the tree, or a part of a leaf.

use std::ops::Range;

use super::values::{Fault, Values};
use crate::aggregate::Aggregate;
use crate::aggregate::roles::{Folder, GROUP, Reduction, TallySums, is_small};
use crate::law::Law;
use crate::map::Map;
use crate::source::Source;
use crate::tree::{Leaf, join};

/// The positions that the host goes through to find a value that an engine could not reduce.
const SEARCHED: u64 = 1 << 16;

pub(super) struct Builder<'a, S: Source, M: Map<S::Item>, A: Aggregate<M::Value>, F> {
    pub(super) values: Values<'a, S, M>,
    pub(super) aggregate: &'a A,
    pub(super) reduction: Option<&'a Reduction<'a, A::State>>,
    /// An ordered fold has none.
    pub(super) folder: Option<F>,
}

impl<S: Source, M: Map<S::Item>, A: Aggregate<M::Value>, F> Builder<'_, S, M, A, F>
where
    F: Folder<M::Value, State = A::State>,
{
    /// The state of a complete node, unless it has no values.
    pub(super) fn node(&mut self, node: Range<u64>) -> Result<Option<A::State>, Fault> {
        let aggregate = self.aggregate;
        let merge = |left: &mut A::State, right| aggregate.merge(left, right);
        self.values.forget_additions();
        if M::KERNEL_ALONE
            && let Some(reduction) = self.reduction
            && let Some(words) = self.values.reduce(node.clone())?
        {
            if let Some(state) = reduction.read(node.start, words, merge) {
                return Ok(with_tallies(aggregate, Some(state), self.values.tallies(node)));
            }
            // The engine is far the faster, so it keeps the parts that have no bad value.
            let middle = node.start.midpoint(node.end);
            if middle - node.start >= SEARCHED.max(aggregate.leaf().positions()) {
                let halves = (self.node(node.start..middle)?, self.node(middle..node.end)?);
                return Ok(join(halves.0, halves.1, merge));
            }
        }
        self.fold(node, None)
    }

    /// The same on the host; or for a part of a leaf, its state after what came `before`.
    pub(super) fn fold(
        &mut self,
        range: Range<u64>,
        before: Option<A::State>,
    ) -> Result<Option<A::State>, Fault> {
        let (folder, mut filled) = (self.folder.as_mut().expect("it has a law"), before.is_some());
        before.into_iter().for_each(|state| folder.resume(state, range.start));
        self.values.forget_additions();
        let all = range.clone();
        let whole_groups = (range.start | range.end).is_multiple_of(GROUP as u64);
        // The constants come first, so that a way that a job cannot take is not compiled for it.
        let outcome = if const { Values::<S, M>::MAY_BE_DENSE && !F::KEEPS }
            && self.values.is_dense()
            && whole_groups
        {
            filled = true;
            self.values.groups(
                const { A::Law::COMMUTATIVE && size_of::<A::State>() <= size_of::<i128>() },
                range,
                #[inline(always)]
                |first, group| folder.add_group(|i| &group[i], first),
            )
        } else if const {
            S::DENSE && !Values::<S, M>::MAY_BE_DENSE && !F::KEEPS && is_small::<F::Leaf>()
        } && self.aggregate.leaf() == Leaf::ITEM
            && whole_groups
        {
            self.values.fours(range, folder).map(|any| filled = any)
        } else {
            self.values.each(
                range,
                #[inline(always)]
                |position, value| {
                    filled = true;
                    folder.keep(value, position);
                },
            )
        };
        // After a failure too, so that the next range starts afresh.
        let state = folder.finish();
        outcome.map(|()| {
            with_tallies(self.aggregate, filled.then_some(state), self.values.tallies(all))
        })
    }
}

/// A state with more in its tallies. Positions that gave no values may have added to them.
pub(super) fn with_tallies<V, A: Aggregate<V>>(
    aggregate: &A,
    mut state: Option<A::State>,
    sums: TallySums,
) -> Option<A::State> {
    if !sums.is_empty() {
        let kept = aggregate.tallies(state.get_or_insert_with(|| aggregate.empty()));
        kept.expect("the launch has tallies only if the aggregator keeps them").merge(sums);
    }
    state
}
