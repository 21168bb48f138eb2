//! Fills a keyed state in the way that suits its size. All ways give the same bits.

use super::batch::Batch;
use crate::aggregate::Aggregate;

/// From this many keys, values are added a run at a time, which hides cache misses.
const MANY_KEYS: usize = 1 << 12;
const RUN: usize = 256;

/// From this many, they are first sorted into parts whose tables fit the cache.
const CROWD: usize = 1 << 17;
const SORTED_BYTES: usize = 1 << 25;

/// It only ever moves down this list, as a job's next range is likely to be like its last.
#[derive(Default)]
pub(super) enum Filler<V> {
    #[default]
    Direct,
    Runs(Vec<(u64, V)>),
    Sorted(Batch<V>),
}

impl<V: Send> Filler<V> {
    #[inline(always)]
    pub(super) fn add<A: Aggregate<V>>(
        &mut self,
        aggregate: &A,
        state: &mut A::State,
        position: u64,
        value: V,
    ) {
        let full = match self {
            Self::Direct => {
                aggregate.add(state, &value, position);
                aggregate.keys(state) >= MANY_KEYS
            }
            Self::Runs(run) => {
                run.push((position, value));
                run.len() >= RUN
            }
            Self::Sorted(batch) => {
                batch.push(aggregate, position, value);
                batch.len() >= SORTED_BYTES / size_of::<(u64, V)>()
            }
        };
        if full {
            self.flush(aggregate, state);
        }
    }

    /// Moves any waiting values into `state`.
    #[inline(never)]
    pub(super) fn flush<A: Aggregate<V>>(&mut self, aggregate: &A, state: &mut A::State) {
        match self {
            Self::Direct if aggregate.keys(state) >= MANY_KEYS => *self = Self::Runs(Vec::new()),
            Self::Direct => {}
            Self::Runs(run) => {
                aggregate.add_batch(state, run, 0);
                run.clear();
                if aggregate.keys(state) >= CROWD {
                    *self = Self::Sorted(Batch::new::<A>());
                }
            }
            Self::Sorted(batch) => batch.flush(aggregate, state),
        }
    }
}
