//! Values in order of a position.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

/// A `BTreeMap<u64, T>` whose tree is the same for every `T`. Each job has states of its own type,
/// and a tree for each would be a tenth of the code that it compiles.
#[derive(Clone)]
pub(crate) struct Ordered<T> {
    slots: BTreeMap<u64, usize>,
    values: Vec<Option<T>>,
    free: Vec<usize>,
}

impl<T> Ordered<T> {
    pub(crate) fn new() -> Self {
        Self { slots: BTreeMap::new(), values: Vec::new(), free: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub(crate) fn insert(&mut self, position: u64, value: T) {
        self.remove(position);
        let slot = self.free.pop().unwrap_or(self.values.len());
        self.values.resize_with(self.values.len().max(slot + 1), || None);
        self.values[slot] = Some(value);
        self.slots.insert(position, slot);
    }

    pub(crate) fn remove(&mut self, position: u64) -> Option<T> {
        let slot = self.slots.remove(&position)?;
        self.free.push(slot);
        self.values[slot].take()
    }

    pub(crate) fn range(
        &self,
        positions: impl RangeBounds<u64>,
    ) -> impl DoubleEndedIterator<Item = &T> {
        self.slots.range(positions).filter_map(|(_, &slot)| self.values[slot].as_ref())
    }

    pub(crate) fn into_values(mut self) -> impl Iterator<Item = T> {
        self.slots.into_values().filter_map(move |slot| self.values[slot].take())
    }
}
