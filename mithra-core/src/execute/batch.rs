//! Values held in memory. They may be sorted stably by the table of a keyed state that takes them.

use std::sync::{Mutex, PoisonError};

use super::node::with_tallies;
use crate::aggregate::Aggregate;
use crate::aggregate::roles::keys::is_keyed;
use crate::aggregate::roles::{Folder, Keys, Sorted, TABLES, TallySums};
use crate::backend::Fork;
use crate::law::Law;

pub(super) struct Batch<V> {
    /// For each table, its values with their positions. Unless it is sorted, there is one.
    runs: Vec<Vec<(u64, V)>>,
    /// If it is sorted: the table of each value, in the order of the input.
    order: Vec<u8>,
    /// What its positions added to the kernel's tallies.
    pub(super) tallies: TallySums,
}

impl<V: Send> Batch<V> {
    /// For the values of so many positions.
    pub(super) fn new(positions: u64, sorted: bool) -> Self {
        let tables = if sorted { TABLES } else { 1 };
        // Growing them all from nothing would cost as much as filling them.
        let share = (positions / TABLES as u64).min(256) as usize;
        let runs = std::iter::repeat_with(|| Vec::with_capacity(share + share / 2)).take(tables);
        Self { runs: runs.collect(), order: Vec::new(), tallies: TallySums::default() }
    }

    fn is_sorted(&self) -> bool {
        self.runs.len() == TABLES
    }

    fn in_order(&self, mut add: impl FnMut(&V, u64)) {
        if !self.is_sorted() {
            return self.runs[0].iter().for_each(|(position, value)| add(value, *position));
        }
        let mut runs: [_; TABLES] = std::array::from_fn(|table| self.runs[table].iter());
        let values = self.order.iter().filter_map(|&table| runs[usize::from(table)].next());
        values.for_each(|(position, value)| add(value, *position));
    }

    pub(super) fn len(&self) -> usize {
        self.runs.iter().map(Vec::len).sum()
    }

    #[inline(always)]
    pub(super) fn push<A: Aggregate<V>>(&mut self, aggregate: &A, position: u64, value: V) {
        let mut table = 0;
        if const { is_keyed::<V, A>() } && self.is_sorted() {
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
        for batch in &mut batches {
            *state = with_tallies(aggregate, state.take(), std::mem::take(&mut batch.tallies));
        }
        batches.retain(|batch| batch.len() > 0);
        if batches.is_empty() {
            return;
        }
        let state = state.get_or_insert_with(|| aggregate.empty());
        if const { is_keyed::<V, A>() } && batches.iter().all(Self::is_sorted) {
            return aggregate.keys().add_sorted(state, Batches { batches, fork });
        }
        if const { is_keyed::<V, A>() && A::Law::ASSOCIATIVE }
            && !batches.iter().any(Self::is_sorted)
        {
            // Its folder overlaps the searches of a large table.
            let mut folder = aggregate.folder(aggregate.leaf());
            folder.resume(std::mem::replace(state, aggregate.empty()), batches[0].runs[0][0].0);
            for run in batches.into_iter().flat_map(|batch| batch.runs) {
                run.into_iter().for_each(|(position, value)| folder.keep(value, position));
            }
            return *state = folder.finish();
        }
        for batch in batches {
            batch.in_order(|value, position| aggregate.add(state, value, position));
        }
    }
}

struct Batches<'a, V> {
    batches: Vec<Batch<V>>,
    fork: Fork<'a>,
}

impl<V: Send> Sorted<V> for Batches<'_, V> {
    fn in_order(&self, mut add: impl FnMut(&V, u64)) {
        self.batches.iter().for_each(|batch| batch.in_order(&mut add));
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
