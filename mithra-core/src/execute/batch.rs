//! Values held in memory, sorted stably by the table of a keyed state that takes them.

use std::sync::{Mutex, PoisonError};

use crate::aggregate::Aggregate;
use crate::aggregate::roles::keys::is_keyed;
use crate::aggregate::roles::{Keys, Sorted, TABLES};
use crate::backend::Fork;

pub(super) struct Batch<V> {
    /// For each table, its values with their positions. Without keys there is one.
    runs: Vec<Vec<(u64, V)>>,
    /// With keys: the table of each value, in the order of the input.
    order: Vec<u8>,
}

impl<V: Send> Batch<V> {
    /// For the values of so many positions.
    pub(super) fn new<A: Aggregate<V>>(positions: u64) -> Self {
        let tables = if is_keyed::<V, A>() { TABLES } else { 1 };
        // Growing them all from nothing would cost as much as filling them.
        let share = (positions / TABLES as u64).min(256) as usize;
        let runs = std::iter::repeat_with(|| Vec::with_capacity(share + share / 2)).take(tables);
        Self { runs: runs.collect(), order: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.runs.iter().map(Vec::len).sum()
    }

    #[inline(always)]
    pub(super) fn push<A: Aggregate<V>>(&mut self, aggregate: &A, position: u64, value: V) {
        let mut table = 0;
        if const { is_keyed::<V, A>() } {
            table = aggregate.keys().route(&value);
            self.order.push(table as u8);
        }
        self.runs[table].push((position, value));
    }

    /// Moves the values of consecutive batches into `state`, each table on any thread of `fork`.
    pub(super) fn fold<A: Aggregate<V>>(
        mut batches: Vec<Self>,
        aggregate: &A,
        state: &mut Option<A::State>,
        fork: Fork<'_>,
    ) {
        batches.retain(|batch| batch.len() > 0);
        if batches.is_empty() {
            return;
        }
        let state = state.get_or_insert_with(|| aggregate.empty());
        if const { is_keyed::<V, A>() } {
            return aggregate.keys().add_sorted(state, Batches { batches, fork });
        }
        for batch in batches {
            batch.runs[0]
                .iter()
                .for_each(|(position, value)| aggregate.add(state, value, *position));
        }
    }
}

struct Batches<'a, V> {
    batches: Vec<Batch<V>>,
    fork: Fork<'a>,
}

impl<V: Send> Sorted<V> for Batches<'_, V> {
    fn in_order(&self, mut add: impl FnMut(&V, u64)) {
        for Batch { runs, order } in &self.batches {
            let mut runs: [_; TABLES] = std::array::from_fn(|table| runs[table].iter());
            let values = order.iter().filter_map(|&table| runs[usize::from(table)].next());
            values.for_each(|(position, value)| add(value, *position));
        }
    }

    fn by_table<T: Send>(mut self, tables: &mut [T], add: impl Fn(&mut T, &[(u64, &V)]) + Sync) {
        let queue = Mutex::new(tables.iter_mut().enumerate().map(|(i, table)| {
            let runs = self.batches.iter_mut().map(|batch| std::mem::take(&mut batch.runs[i]));
            (table, Vec::from_iter(runs))
        }));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        (self.fork)(&|| {
            while let Some((table, runs)) = next() {
                let mut lent = Vec::with_capacity(runs.iter().map(Vec::len).sum());
                runs.iter().for_each(|run| lent.extend(run.iter().map(|(at, value)| (*at, value))));
                add(table, &lent);
            }
        });
    }
}
