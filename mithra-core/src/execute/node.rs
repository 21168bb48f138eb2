//! ⊕ over a range's values: a left fold, or a node of the tree.

use std::ops::Range;

use super::keyed::Filler;
use super::values::{Fault, GROUP, Values};
use crate::aggregate::Aggregate;
use crate::law::Law;
use crate::map::Map;
use crate::program::launch::Launch;
use crate::program::reducer::{Reduced, Sample};
use crate::source::Source;
use crate::tree::{Leaf, Stack, cut, join};

/// The positions that the host goes through to find a value that an engine could not reduce.
const SEARCHED: u64 = 1 << 16;

/// Larger states are not worth keeping on the stack.
const SMALL_STATE: usize = 256;

pub(super) struct Builder<'a, S: Source, M: Map<S::Item>, A> {
    pub(super) values: Values<'a, S, M>,
    aggregate: &'a A,
    filler: Filler<M::Value>,
    /// What the engine made of the last node.
    words: Vec<u64>,
}

impl<'a, S: Source, M: Map<S::Item>, A: Aggregate<M::Value>> Builder<'a, S, M, A> {
    pub(super) fn new(values: Values<'a, S, M>, aggregate: &'a A) -> Self {
        Self { values, aggregate, filler: Filler::Direct, words: Vec::new() }
    }

    /// The state of a complete node, unless it has no values.
    pub(super) fn node(&mut self, node: Range<u64>) -> Result<Option<A::State>, Fault> {
        let aggregate = self.aggregate;
        if M::KERNEL_ALONE
            && let Some(launch) = self.values.reduce(node.clone(), &mut self.words)?
        {
            if let Some(state) = self.raise(node.start, launch) {
                return Ok(Some(state));
            }
            // The engine is far the faster, so it keeps the parts that have no bad value.
            let middle = node.start.midpoint(node.end);
            if middle - node.start >= SEARCHED.max(aggregate.leaf().positions()) {
                let halves = (self.node(node.start..middle)?, self.node(middle..node.end)?);
                return Ok(join(halves.0, halves.1, |left, right| aggregate.merge(left, right)));
            }
        }
        match aggregate.leaf() {
            Leaf::ANY => self.fold(node, None),
            Leaf::ITEM if A::MAY_BE_ITEMWISE && A::Law::ASSOCIATIVE => self.tree_of_items(node),
            leaf => {
                let mut stack = Stack::new();
                for leaf in cut(node, leaf.positions()) {
                    if let Some(state) = self.fold(leaf.clone(), None)? {
                        stack.push(leaf.start, state, |left, right| aggregate.merge(left, right));
                    }
                }
                Ok(stack.finish(|left, right| aggregate.merge(left, right)))
            }
        }
    }

    /// The state of the node at `start`, if the engine's words tell all of it.
    fn raise(&self, start: u64, launch: &Launch<'_>) -> Option<A::State> {
        let width = launch.width();
        let merge = |left: &mut A::State, right| self.aggregate.merge(left, right);
        let sample: Sample<'_, M::Value> = &|number, take| self.values.sample(width, number, take);
        let (mut stack, mut reduced) =
            (Stack::new(), Reduced { piece: start..start, words: &self.words });
        while let Some(position) = reduced.next_piece() {
            stack.push(position, self.aggregate.raise(width, &mut reduced, sample)?, merge);
            if launch.guarded && reduced.float()? != 0.0 {
                return None;
            }
        }
        stack.finish(merge)
    }

    /// Adds the values of `range` to `before`, in order.
    pub(super) fn fold(
        &mut self,
        range: Range<u64>,
        before: Option<A::State>,
    ) -> Result<Option<A::State>, Fault> {
        let aggregate = self.aggregate;
        let mut filled = before.is_some();
        let mut state = before.unwrap_or_else(|| aggregate.empty());
        let whole_groups = (range.start | range.end).is_multiple_of(GROUP as u64);
        if A::KEYED {
            // Out of `self`, so that a failure drops the values with the state.
            let mut filler = std::mem::take(&mut self.filler);
            self.values.each(range, |position, value| {
                filled = true;
                filler.add(aggregate, &mut state, position, value);
            })?;
            filler.flush(aggregate, &mut state);
            self.filler = filler;
        } else if Values::<S, M>::MAY_BE_DENSE && self.values.is_dense() && whole_groups {
            filled = true;
            self.values
                .groups(range, |first, group| aggregate.add_all(&mut state, group, first))?;
        } else {
            self.values.each(range, |position, value| {
                filled = true;
                aggregate.add(&mut state, &value, position);
            })?;
        }
        Ok(filled.then_some(state))
    }

    fn tree_of_items(&mut self, node: Range<u64>) -> Result<Option<A::State>, Fault> {
        let aggregate = self.aggregate;
        let merge = |left: &mut A::State, right| aggregate.merge(left, right);
        let (mut stack, mut aside) = (Stack::new(), aggregate.empty());
        // The constants come first, so that a way that a job cannot take is not compiled for it.
        let long = node.end - node.start >= GROUP as u64;
        if const { size_of::<A::State>() <= SMALL_STATE && Values::<S, M>::MAY_BE_DENSE }
            && long
            && self.values.is_dense()
        {
            self.values.groups(node, |first, group| {
                stack.push(first, tree_of_group(aggregate, &mut aside, first, group), merge);
            })?;
        } else if const {
            size_of::<A::State>() <= SMALL_STATE && S::DENSE && !Values::<S, M>::MAY_BE_DENSE
        } && long
        {
            let join = |left, right| join(left, right, merge);
            let mut fours = [const { None }; GROUP / 4];
            self.values.fours(
                node,
                #[inline(always)]
                |leaf, position, value| {
                    let leaf = leaf.get_or_insert_with(|| aggregate.empty());
                    aggregate.add_to_leaf(leaf, &mut aside, &value, position);
                },
                #[inline(always)]
                |first, [a, b, c, d]| {
                    let place = first as usize % GROUP;
                    fours[place / 4] = join(join(a, b), join(c, d));
                    if place + 4 == GROUP {
                        let [a, b, c, d, e, f, g, h] = std::mem::take(&mut fours);
                        let halves = (join(join(a, b), join(c, d)), join(join(e, f), join(g, h)));
                        if let Some(state) = join(halves.0, halves.1) {
                            stack.push(first - place as u64, state, merge);
                        }
                    }
                },
            )?;
        } else {
            self.values.each(node, |position, value| match stack.at(position) {
                Some(leaf) => aggregate.add_to_leaf(leaf, &mut aside, &value, position),
                None => {
                    stack.push(position, leaf_of(aggregate, &mut aside, position, &value), merge)
                }
            })?;
        }
        Ok(stack.finish(merge).map(|mut state| {
            aggregate.take_aside(&mut state, aside);
            state
        }))
    }
}

#[inline(always)]
fn leaf_of<V, A: Aggregate<V>>(
    aggregate: &A,
    aside: &mut A::State,
    position: u64,
    value: &V,
) -> A::State {
    let mut leaf = aggregate.empty();
    aggregate.add_to_leaf(&mut leaf, aside, value, position);
    leaf
}

/// The tree over a group, unrolled so that its states stay in registers.
#[inline(always)]
fn tree_of_group<V, A: Aggregate<V>>(
    aggregate: &A,
    aside: &mut A::State,
    first: u64,
    group: &[V; GROUP],
) -> A::State {
    let join = |mut left, right| {
        aggregate.merge(&mut left, right);
        left
    };
    let mut four = |at: usize| {
        let mut leaf =
            |i: usize| leaf_of(aggregate, aside, first + (at + i) as u64, &group[at + i]);
        join(join(leaf(0), leaf(1)), join(leaf(2), leaf(3)))
    };
    let mut sixteen =
        |at: usize| join(join(four(at), four(at + 4)), join(four(at + 8), four(at + 12)));
    join(sixteen(0), sixteen(16))
}
