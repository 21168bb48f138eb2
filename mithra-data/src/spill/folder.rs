//! Lends the open table to `ByKey`'s own folder, and takes it back whenever the budget is due a look.

use std::mem::{ManuallyDrop, replace, take};
use std::ops::Range;

use mithra_core::aggregate::Pair;
use mithra_core::aggregate::roles::Folder;
use mithra_core::plumbing::{Groups, Stack};
use mithra_core::{Aggregate, Leaf};

use super::segment::{Body, Value};
use super::state::Spilled;
use super::{Inner, Key, Spilling, Storable};

pub struct SpillingFolder<'a, K, V, A: Aggregate<V>, F> {
    aggregate: &'a Spilling<A>,
    /// The bits in which the positions of a leaf differ.
    mask: u64,
    /// The positions of `state`. All before them are on the stack.
    leaf: Range<u64>,
    state: Spilled<K, V, A>,
    stack: Stack<Spilled<K, V, A>>,
    /// The open segment is in `folder` if it is a table, and otherwise in `values`.
    is_table: bool,
    folder: F,
    values: Vec<Value<K, V>>,
    /// The values that it may take before the next look, of how many.
    credit: u64,
    granted: u64,
}

impl<'a, K: Key, V: Storable, A: Inner<V>, F> SpillingFolder<'a, K, V, A, F> {
    pub fn new(aggregate: &'a Spilling<A>, folder: F, leaf: Leaf) -> Self {
        let is_exact = aggregate.inner().leaf() == Leaf::ANY;
        Self {
            aggregate,
            mask: if is_exact { u64::MAX } else { leaf.positions() - 1 },
            leaf: 0..0,
            state: Spilled::new(),
            stack: Stack::new(),
            is_table: false,
            folder,
            values: Vec::new(),
            credit: 0,
            granted: 0,
        }
    }

    fn leaf_at(&self, position: u64) -> Range<u64> {
        position & !self.mask..(position | self.mask).saturating_add(1)
    }

    /// Puts the open segment back, and has the state reviewed.
    fn take_back<P>(&mut self)
    where
        F: Folder<P, State = Groups<K, A::State>>,
    {
        if self.granted > 0 {
            let state = self.state.get_mut();
            *state.open(self.aggregate) = match self.is_table {
                true => Body::Table(self.folder.finish()),
                false => Body::Values(take(&mut self.values)),
            };
            state.review(self.aggregate, take(&mut self.granted) - take(&mut self.credit));
        }
    }

    /// Moves the leaf to the stack.
    fn close(&mut self) {
        let (leaf, aggregate) = (take(&mut self.leaf), self.aggregate);
        if !leaf.is_empty() {
            let state = replace(&mut self.state, Spilled::new());
            self.stack.push(leaf.start, state, |left, mut right| {
                left.get_mut().merge(aggregate, right.get_mut());
            });
        }
    }

    #[inline(always)]
    fn spend<P>(&mut self, position: u64)
    where
        F: Folder<P, State = Groups<K, A::State>>,
    {
        if self.credit == 0 || position >= self.leaf.end {
            self.turn(position);
        }
        self.credit -= 1;
    }

    #[inline(always)]
    fn hold(&mut self, pair: (K, V), position: u64) {
        let pairs = std::iter::once(ManuallyDrop::new(pair)).map(ManuallyDrop::into_inner);
        self.values.extend(pairs.map(|(key, value)| (key, position, value)));
    }

    /// Gets ready for the values from `position` on.
    #[cold]
    fn turn<P>(&mut self, position: u64)
    where
        F: Folder<P, State = Groups<K, A::State>>,
    {
        self.take_back();
        if position >= self.leaf.end {
            self.state.get_mut().rest(self.aggregate);
            self.close();
            self.leaf = self.leaf_at(position);
        }
        self.granted = self.aggregate.0.budget.credit();
        self.credit = self.granted;
        let open = self.state.get_mut().open(self.aggregate);
        self.is_table = open.table().is_some();
        match open {
            Body::Table(table) => self.folder.resume(replace(table, Groups::new()), position),
            Body::Values(values) => self.values = take(values),
            _ => unreachable!("an open segment is in memory"),
        }
    }
}

impl<P, A, F> Folder<P> for SpillingFolder<'_, P::Key, P::Value, A, F>
where
    P: Pair<Key: Key, Value: Storable + Clone>,
    A: Inner<P::Value>,
    F: Folder<P, State = Groups<P::Key, A::State>>,
{
    type State = Spilled<P::Key, P::Value, A>;
    type Leaf = ();
    const KEEPS: bool = true;

    fn resume(&mut self, state: Self::State, position: u64) {
        (self.state, self.leaf) = (state, self.leaf_at(position));
    }

    #[inline]
    fn add(&mut self, pair: &P, position: u64) {
        self.spend(position);
        match self.is_table {
            true => self.folder.add(pair, position),
            false => self.hold(pair.pair().clone(), position),
        }
    }

    #[inline(always)]
    fn keep(&mut self, pair: P, position: u64) {
        // As in that folder, a value that no panic drops can stay in registers.
        let pair = ManuallyDrop::new(pair);
        self.spend(position);
        match (self.is_table, ManuallyDrop::into_inner(pair)) {
            (true, pair) => self.folder.keep(pair, position),
            (false, pair) => self.hold(pair.into_pair(), position),
        }
    }

    fn finish(&mut self) -> Self::State {
        self.take_back();
        self.close();
        let aggregate = self.aggregate;
        let merge = |left: &mut Self::State, mut right: Self::State| {
            left.get_mut().merge(aggregate, right.get_mut());
        };
        self.stack.finish(merge).unwrap_or_else(Spilled::new)
    }
}
