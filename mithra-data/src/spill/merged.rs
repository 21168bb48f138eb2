//! Reads segments side by side, and makes each key's merges in the order of the tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::mem::replace;
use std::vec;

use mithra_core::{Aggregate, Result};

use super::run::Reader;
use super::segment::{Body, Segment, Value, sorted};
use super::{Key, Storable};

enum Source<K, V, S> {
    Table(vec::IntoIter<(K, S)>),
    Values(vec::IntoIter<Value<K, V>>),
    SpilledTable(Reader<(K, S)>),
    SpilledValues(Reader<Value<K, V>>),
}

enum Entry<V, S> {
    State(S),
    Value(u64, V),
}

impl<K: Key, V: Storable, S: Storable> Source<K, V, S> {
    /// It takes what is in memory, and leaves what is on the disk.
    fn of(body: &mut Body<K, V, S>) -> Self {
        match body {
            Body::Table(table) => {
                let table = replace(table, mithra_core::plumbing::Groups::new());
                Self::Table(table.into_sorted_on_all_cores().into_iter())
            }
            Body::Values(values) => Self::Values(sorted(std::mem::take(values)).into_iter()),
            Body::SpilledTable(run) => Self::SpilledTable(run.reader()),
            Body::SpilledValues(run) => Self::SpilledValues(run.reader()),
        }
    }

    #[inline]
    fn next(&mut self) -> Result<Option<(K, Entry<V, S>)>> {
        let state = |(key, state)| (key, Entry::State(state));
        let value = |(key, position, value)| (key, Entry::Value(position, value));
        Ok(match self {
            Self::Table(entries) => entries.next().map(state),
            Self::Values(entries) => entries.next().map(value),
            Self::SpilledTable(entries) => entries.next()?.map(state),
            Self::SpilledValues(entries) => entries.next()?.map(value),
        })
    }
}

pub struct Merged<K, V, S> {
    sources: Vec<Source<K, V, S>>,
    rises: Vec<u32>,
    /// The next key of each source that has one, with that source's number.
    keys: BinaryHeap<Reverse<(K, usize)>>,
    /// What goes with those.
    entries: Vec<Option<Entry<V, S>>>,
    /// The subtrees of one key that wait for their right siblings, each with its rise.
    waiting: Vec<(u32, S)>,
}

impl<K: Key, V: Storable, S: Storable> Merged<K, V, S> {
    pub fn new(segments: &mut [Segment<K, V, S>]) -> Result<Self> {
        let rises = segments.iter().map(|segment| segment.rise).collect();
        let mut sources = Vec::from_iter(segments.iter_mut().map(|own| Source::of(&mut own.body)));
        let (mut keys, mut entries) = (BinaryHeap::new(), Vec::new());
        for (number, source) in sources.iter_mut().enumerate() {
            let (key, entry) = source.next()?.unzip();
            keys.extend(key.map(|key| Reverse((key, number))));
            entries.push(entry);
        }
        Ok(Self { sources, rises, keys, entries, waiting: Vec::new() })
    }

    /// The next key, with the state that it has at the root.
    #[inline]
    pub fn next(&mut self, aggregate: &impl Aggregate<V, State = S>) -> Result<Option<(K, S)>> {
        let opened = |entry| match entry {
            Entry::State(state) => state,
            Entry::Value(position, value) => {
                let mut state = aggregate.empty();
                aggregate.add(&mut state, &value, position);
                state
            }
        };
        let Some((key, mut last, entry)) = self.pop()? else { return Ok(None) };
        let (mut state, mut own_rise) = (opened(entry), u32::MAX);
        loop {
            let is_same = self.keys.peek().is_some_and(|next| next.0.0 == key);
            let next = if is_same { self.pop()? } else { None };
            let between =
                next.as_ref().map(|&(_, at, _)| &self.rises[replace(&mut last, at) + 1..at + 1]);
            let rise = between.map_or(u32::MAX, |rises| rises.iter().copied().max().unwrap_or(0));
            while own_rise < rise
                && let Some((left_rise, left)) = self.waiting.pop()
            {
                let right = replace(&mut state, left);
                aggregate.merge(&mut state, right);
                own_rise = left_rise;
            }
            match next {
                None => return Ok(Some((key, state))),
                Some((.., Entry::Value(position, value))) if rise == 0 => {
                    aggregate.add(&mut state, &value, position);
                }
                Some((.., entry)) => {
                    let left = (replace(&mut own_rise, rise), replace(&mut state, opened(entry)));
                    self.waiting.push(left);
                }
            }
        }
    }

    /// The least key, the number of its source, and its entry.
    #[inline]
    #[allow(clippy::type_complexity)]
    fn pop(&mut self) -> Result<Option<(K, usize, Entry<V, S>)>> {
        let Some(mut least) = self.keys.peek_mut() else { return Ok(None) };
        let number = least.0.1;
        let (next_key, next_entry) = self.sources[number].next()?.unzip();
        let key = match next_key {
            Some(next) => replace(&mut least.0.0, next),
            None => PeekMut::pop(least).0.0,
        };
        Ok(replace(&mut self.entries[number], next_entry).map(|entry| (key, number, entry)))
    }
}
