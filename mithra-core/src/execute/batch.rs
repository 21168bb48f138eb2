//! Values held in memory, sorted stably by the part of a keyed state that takes them.

use std::sync::{Mutex, PoisonError};

use crate::aggregate::{Aggregate, KEY_PARTS};
use crate::backend::Fork;

pub(super) struct Batch<V> {
    /// For each part, its values with their positions.
    parts: Vec<Vec<(u64, V)>>,
    len: usize,
}

impl<V: Send> Batch<V> {
    pub(super) fn new<A: Aggregate<V>>() -> Self {
        let parts = if A::KEYED { KEY_PARTS } else { 1 };
        Self { parts: std::iter::repeat_with(Vec::new).take(parts).collect(), len: 0 }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn push(&mut self, aggregate: &impl Aggregate<V>, position: u64, value: V) {
        self.parts[aggregate.route(&value)].push((position, value));
        self.len += 1;
    }

    /// Moves the values into `state`, and keeps the memory.
    pub(super) fn flush<A: Aggregate<V>>(&mut self, aggregate: &A, state: &mut A::State) {
        if std::mem::take(&mut self.len) > 0 {
            // Parts have about as many keys as each other.
            let mut keys = 0;
            for (values, part) in self.parts.iter_mut().zip(aggregate.parts(state)) {
                aggregate.add_batch(part, values, keys.min(values.len()));
                keys = aggregate.keys(part);
                values.clear();
            }
        }
    }

    /// Moves the values of consecutive batches into `state`, each part on any thread of `fork`.
    pub(super) fn fold<A: Aggregate<V>>(
        mut batches: Vec<Self>,
        aggregate: &A,
        state: &mut Option<A::State>,
        fork: Fork<'_>,
    ) {
        batches.retain(|batch| batch.len > 0);
        if batches.is_empty() {
            return;
        }
        let parts = aggregate.parts(state.get_or_insert_with(|| aggregate.empty()));
        let queue = Mutex::new(parts.iter_mut().enumerate().map(|(i, part)| {
            (
                part,
                batches
                    .iter_mut()
                    .map(|batch| std::mem::take(&mut batch.parts[i]))
                    .collect::<Vec<_>>(),
            )
        }));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        fork(&|| {
            while let Some((part, runs)) = next() {
                runs.into_iter().for_each(|values| aggregate.add_batch(part, &values, 0));
            }
        });
    }
}
