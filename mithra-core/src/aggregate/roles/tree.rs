//! The folder of an aggregator that has no parts.

use std::mem::{needs_drop, replace, take};
use std::ops::Range;

use super::{Folder, GROUP, Group};
use crate::aggregate::Aggregate;
use crate::tree::{Leaf, Stack, join};

/// Folds each leaf, and joins the leaves in the job's tree. An exact aggregator skips the tree.
///
/// It is `NEUTRAL` if merging with an empty state keeps every bit. A position with no value then
/// needs no branch, which a filter would make hard to predict.
pub(in crate::aggregate) struct Tree<'a, A: ?Sized, S, const NEUTRAL: bool = false> {
    aggregate: &'a A,
    /// The bits in which the positions of a leaf differ. An exact aggregator has one endless leaf.
    mask: u64,
    /// The positions of `state`. All before them are on the stack.
    pub(in crate::aggregate) open: Range<u64>,
    pub(in crate::aggregate) state: S,
    /// The subtrees of four leaves in the current group.
    fours: Option<Box<[Option<S>; GROUP / 4]>>,
    stack: Stack<S>,
}

impl<'a, A: ?Sized, S, const NEUTRAL: bool> Tree<'a, A, S, NEUTRAL> {
    pub(in crate::aggregate) fn new<V>(aggregate: &'a A, leaf: Leaf) -> Self
    where
        A: Aggregate<V, State = S>,
    {
        let mask = if aggregate.leaf() == Leaf::ANY { u64::MAX } else { leaf.positions() - 1 };
        Self {
            aggregate,
            mask,
            open: 0..0,
            state: aggregate.empty(),
            fours: None,
            stack: Stack::new(),
        }
    }

    /// The state to which the values at `position` are added.
    #[inline(always)]
    pub(in crate::aggregate) fn state_at<V>(&mut self, position: u64) -> &mut S
    where
        A: Aggregate<V, State = S>,
    {
        if !self.is_small_and_exact() && position >= self.open.end {
            self.close();
            self.open = position & !self.mask..(position | self.mask).saturating_add(1);
        }
        &mut self.state
    }

    /// The compiler can mostly tell, and then keeps the state in registers.
    #[inline(always)]
    fn is_small_and_exact<V>(&self) -> bool
    where
        A: Aggregate<V>,
    {
        (const { is_small::<S>() }) && self.aggregate.leaf() == Leaf::ANY
    }

    /// Moves the open leaf to the stack.
    #[inline]
    fn close<V>(&mut self)
    where
        A: Aggregate<V, State = S>,
    {
        let open = take(&mut self.open);
        if !open.is_empty() {
            let state = replace(&mut self.state, self.aggregate.empty());
            self.stack.push(open.start, state, |left, right| self.aggregate.merge(left, right));
        }
    }
}

/// Whether values of a type can live in registers.
pub(crate) const fn is_small<T>() -> bool {
    size_of::<T>() <= 256 && !needs_drop::<T>()
}

impl<V, A: Aggregate<V> + ?Sized, const NEUTRAL: bool> Folder<V>
    for Tree<'_, A, A::State, NEUTRAL>
{
    type State = A::State;
    type Leaf = Option<A::State>;

    fn resume(&mut self, state: A::State, position: u64) {
        *self.state_at(position) = state;
    }

    #[inline(always)]
    fn add(&mut self, value: &V, position: u64) {
        self.aggregate.add(self.state_at(position), value, position);
    }

    #[inline(always)]
    fn add_group<'v>(&mut self, group: impl Group<'v, V>, first: u64)
    where
        V: 'v,
    {
        let aggregate = self.aggregate;
        // The constant comes first, so that a way that a job cannot take is not compiled for it.
        if const { is_small::<A::State>() }
            && !self.is_small_and_exact()
            && self.mask == 0
            && self.open.is_empty()
        {
            let state = tree_of_group(aggregate, group, first);
            self.stack.push(first, state, |left, right| aggregate.merge(left, right));
        } else if self.is_small_and_exact() || self.mask >= GROUP as u64 - 1 {
            aggregate.add_group(self.state_at(first), group, first);
        } else {
            (0..GROUP).for_each(|i| self.add(group(i), first + i as u64));
        }
    }

    #[inline(always)]
    fn add_to_leaf(&mut self, leaf: &mut Self::Leaf, value: &V, position: u64) {
        let aggregate = self.aggregate;
        if aggregate.leaf() == Leaf::ANY {
            return self.add(value, position);
        }
        // Without a branch, the compiler would compute the values that a filter drops too.
        std::hint::black_box(());
        aggregate.add(leaf.get_or_insert_with(|| aggregate.empty()), value, position);
    }

    #[inline(always)]
    fn join_leaves(&mut self, [a, b, c, d]: [Self::Leaf; 4], first: u64) {
        let (aggregate, place) = (self.aggregate, first as usize % GROUP);
        if aggregate.leaf() == Leaf::ANY {
            return;
        }
        let merge = |left: &mut A::State, right| aggregate.merge(left, right);
        let filled = |state: Option<_>| state.or_else(|| NEUTRAL.then(|| aggregate.empty()));
        let join = |left, right| join(filled(left), filled(right), merge);
        let fours = self.fours.get_or_insert_with(Box::default);
        fours[place / 4] = join(join(a, b), join(c, d));
        if place + 4 == GROUP
            && let Some(state) = eight(|i| fours[i].take(), join)
        {
            self.stack.push(first - place as u64, state, merge);
        }
    }

    fn finish(&mut self) -> A::State {
        let aggregate = self.aggregate;
        if self.is_small_and_exact() {
            return replace(&mut self.state, aggregate.empty());
        }
        self.close();
        let state = self.stack.finish(|left, right| aggregate.merge(left, right));
        state.unwrap_or_else(|| aggregate.empty())
    }
}

#[inline(always)]
fn tree_of_group<'v, V: 'v, A: Aggregate<V> + ?Sized>(
    aggregate: &A,
    group: impl Group<'v, V>,
    first: u64,
) -> A::State {
    let leaf = |i: usize| {
        let mut state = aggregate.empty();
        aggregate.add(&mut state, group(i), first + i as u64);
        state
    };
    let join = |mut left, right| {
        aggregate.merge(&mut left, right);
        left
    };
    eight(
        #[inline(always)]
        |i| join(join(leaf(4 * i), leaf(4 * i + 1)), join(leaf(4 * i + 2), leaf(4 * i + 3))),
        join,
    )
}

/// The tree over eight subtrees, unrolled so that its states stay in registers.
#[inline(always)]
fn eight<T>(mut part: impl FnMut(usize) -> T, join: impl Fn(T, T) -> T) -> T {
    let left = join(join(part(0), part(1)), join(part(2), part(3)));
    join(left, join(join(part(4), part(5)), join(part(6), part(7))))
}
