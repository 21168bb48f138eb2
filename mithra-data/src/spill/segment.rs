//! The keys of a stretch of the input.

use std::mem::needs_drop;

use mithra_core::Error;
use mithra_core::plumbing::Groups;

use super::budget::pointed_to;
use super::run::{Run, Writer};
use super::{Key, Storable};

/// The keys or values that are weighed, for all of them.
const SAMPLE: usize = 64;

/// A value as it came, with its key and its position.
pub type Value<K, V> = (K, u64, V);

pub struct Segment<K, V, S> {
    /// The height of the merge that joins it to what is before it. It is 0 if it goes on in that leaf.
    pub rise: u32,
    pub body: Body<K, V, S>,
}

pub enum Body<K, V, S> {
    Table(Groups<K, S>),
    /// In the order of the input.
    Values(Vec<Value<K, V>>),
    /// A table, sorted.
    SpilledTable(Run<(K, S)>),
    /// Values, sorted stably by key.
    SpilledValues(Run<Value<K, V>>),
}

impl<K: Key, V: Storable, S: Storable> Body<K, V, S> {
    pub fn table(&mut self) -> Option<&mut Groups<K, S>> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    pub fn entries(&self) -> u64 {
        match self {
            Self::Table(table) => table.size().0 as u64,
            Self::Values(values) => values.len() as u64,
            Self::SpilledTable(run) => run.len,
            Self::SpilledValues(run) => run.len,
        }
    }

    /// Its entries in memory and their bytes, but for those that its states point to.
    pub fn weight(&self) -> (u64, u64) {
        let (len, bytes, pointed) = match self {
            Self::Table(table) => {
                let (len, bytes) = table.size();
                (len, bytes, sampled(table.iter(), len, |(key, _)| pointed_to(key)))
            }
            Self::Values(values) => {
                let weigh = |(key, _, value): &Value<K, V>| pointed_to(key) + pointed_to(value);
                let bytes = values.capacity() * size_of::<Value<K, V>>();
                (values.len(), bytes, sampled(values.iter(), values.len(), weigh))
            }
            _ => (0, 0, 0),
        };
        (len as u64, bytes as u64 + pointed)
    }

    /// Those bytes. All are weighed, as one state may outweigh the rest.
    pub fn weight_of_states(&self) -> u64 {
        match self {
            Self::Table(table) if needs_drop::<S>() => {
                table.iter().map(|(_, state)| pointed_to(state)).sum()
            }
            _ => 0,
        }
    }

    /// Moves it to the disk, and says why if that has not taken all of it.
    pub fn spill(&mut self) -> Option<Error> {
        let fault;
        (*self, fault) = match std::mem::replace(self, Self::Values(Vec::new())) {
            Self::Table(table) => written(table.into_sorted(), Self::SpilledTable),
            Self::Values(values) => written(sorted(values), Self::SpilledValues),
            spilled => (spilled, None),
        };
        fault
    }
}

pub fn sorted<K: Ord, V>(mut values: Vec<Value<K, V>>) -> Vec<Value<K, V>> {
    values.sort_by(|a, b| a.0.cmp(&b.0));
    values
}

fn written<T: Storable, B>(entries: Vec<T>, body: fn(Run<T>) -> B) -> (B, Option<Error>) {
    let mut writer = Writer::new();
    entries.iter().for_each(|entry| writer.push(entry));
    let (run, fault) = writer.finish();
    (body(run), fault)
}

/// The sum of `weigh` over `len` entries, from a few.
fn sampled<T>(entries: impl Iterator<Item = T>, len: usize, weigh: impl Fn(T) -> u64) -> u64 {
    let step = len / SAMPLE + 1;
    entries.step_by(step).map(weigh).sum::<u64>() * step as u64
}
