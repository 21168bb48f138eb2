//! A list of segments, and when they go to the disk.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::mem::{replace, take};

use mithra_core::aggregate::roles::Keys;
use mithra_core::plumbing::{Groups, partition_of};
use mithra_core::{Aggregate, Law, Leaf, Result};

use super::budget::give_back;
use super::merged::Merged;
use super::run::Writer;
use super::segment::{Body, Segment};
use super::{Inner, Key, Spilling, Storable};

/// Each segment that is read needs a buffer, so past this many they are merged into one.
const MOST_SEGMENTS: usize = 128;
/// What a value takes while it waits for its table, besides itself.
const WAITING_BYTES: u64 = 64;

/// The state of a [`Spilling`]. To store it, its segments must be merged, and serde only lends it.
pub struct Spilled<K, V, A: Aggregate<V>>(pub(super) RefCell<Segments<K, V, A>>);

pub struct Segments<K, V, A: Aggregate<V>> {
    pub(super) list: Vec<Segment<K, V, A::State>>,
    /// That of its highest merge.
    height: u32,
    /// Its aggregator, once that has met it, and the bytes that it holds of its budget.
    pub(super) owner: Option<Spilling<A>>,
    held: u64,
    /// The values that [`add`](Self::add) has taken since the last review, and how many it may.
    unreviewed: u64,
    credit: u64,
    pointed: Pointed,
}

/// The bytes that the states in memory point to. Weighing takes as long as they are, so it is done
/// only when a good share of them is in doubt.
#[derive(Default)]
struct Pointed {
    weighed: u64,
    doubtful: u64,
    /// The values that went into them.
    values: u64,
}

impl<K: Key, V: Storable, A: Inner<V>> Spilled<K, V, A> {
    pub(super) fn new() -> Self {
        let (list, owner, pointed) = Default::default();
        Self(Segments { list, height: 0, owner, held: 0, unreviewed: 0, credit: 0, pointed }.into())
    }

    pub(super) fn of(body: Body<K, V, A::State>) -> Self {
        let mut state = Self::new();
        state.get_mut().list.push(Segment { rise: 0, body });
        state
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self) -> &mut Segments<K, V, A> {
        self.0.get_mut()
    }
}

impl<K: Key, V: Storable, A: Inner<V>> Segments<K, V, A> {
    /// The segment that takes the next values.
    #[inline]
    pub(super) fn open(&mut self, aggregate: &Spilling<A>) -> &mut Body<K, V, A::State> {
        let table = |rise| Segment { rise, body: Body::Table(Groups::new()) };
        match self.list.last().map(|last| &last.body) {
            Some(Body::Table(_) | Body::Values(_)) => {}
            None => self.list.push(table(0)),
            // Its merges are exact, so it may start afresh anywhere.
            Some(_) if A::Law::ASSOCIATIVE && aggregate.inner().leaf() == Leaf::ANY => {
                self.height += 1;
                self.list.push(table(self.height));
            }
            Some(_) => self.list.push(Segment { rise: 0, body: Body::Values(Vec::new()) }),
        }
        &mut self.list.last_mut().expect("it has one now").body
    }

    #[inline]
    pub(super) fn add(&mut self, aggregate: &Spilling<A>, pair: &(K, V), position: u64)
    where
        V: Clone,
    {
        match self.open(aggregate) {
            Body::Table(table) => aggregate.0.by_key.add(table, pair, position),
            Body::Values(values) => values.push((pair.0.clone(), position, pair.1.clone())),
            _ => unreachable!("an open segment is in memory"),
        }
        self.unreviewed += 1;
        if self.unreviewed >= self.credit {
            let added = take(&mut self.unreviewed);
            self.review(aggregate, added);
            self.credit = aggregate.0.budget.credit();
        }
    }

    /// Weighs it after some values have been `added`, and spills it if memory is short.
    #[cold]
    pub(super) fn review(&mut self, aggregate: &Spilling<A>, added: u64) {
        let Pointed { weighed, doubtful, values } = &mut self.pointed;
        *doubtful += added * (*weighed / (*values).max(1) + 1);
        *values += added;
        let (entries, bytes) = self.weigh(aggregate);
        let each = (bytes / entries.max(64)).max(size_of::<(K, A::State)>() as u64);
        let each = each.max(self.pointed.weighed / self.pointed.values.max(1));
        aggregate.0.budget.learn(added, each + size_of::<(K, V)>() as u64 + WAITING_BYTES);
        self.relieve(aggregate, false);
    }

    /// The same for a node that is complete, and may have long to wait.
    pub(super) fn rest(&mut self, aggregate: &Spilling<A>) {
        self.weigh(aggregate);
        self.relieve(aggregate, true);
    }

    pub(super) fn merge(&mut self, aggregate: &Spilling<A>, right: &mut Self) {
        let (own, other) = (&mut self.pointed, take(&mut right.pointed));
        own.doubtful += other.doubtful + own.weighed.min(other.weighed);
        (own.weighed, own.values) = (own.weighed.max(other.weighed), own.values + other.values);
        match (&mut self.list[..], &mut right.list[..]) {
            (_, []) => {}
            ([], _) => (self.list, self.height) = (take(&mut right.list), right.height),
            (
                [Segment { body: Body::Table(left), .. }],
                [Segment { body: Body::Table(other), .. }],
            ) => {
                let other = replace(other, Groups::new());
                Aggregate::<(K, V)>::merge(&aggregate.0.by_key, left, other);
            }
            (_, [first, ..]) => {
                self.height = self.height.max(right.height) + 1;
                first.rise = self.height;
                self.list.append(&mut right.list);
            }
        }
        right.hold(0);
        self.rest(aggregate);
    }

    /// All its keys. It is left empty.
    pub(super) fn drain(&mut self) -> Result<Merged<K, V, A::State>> {
        Merged::new(&mut take(&mut self.list))
    }

    /// Makes it one sorted run. If the disk cannot take that, it has the segments that it had.
    pub(super) fn compact(&mut self, aggregate: &Spilling<A>) -> Result<()> {
        self.spill()?;
        let (mut merged, mut writer) = (Merged::new(&mut self.list)?, Writer::new());
        while !writer.has_failed()
            && let Some(entry) = merged.next(aggregate.inner())?
        {
            writer.push(&entry);
        }
        let (run, fault) = writer.finish();
        fault.map_or(Ok(()), Err)?;
        (self.list, self.height) = (vec![Segment { rise: 0, body: Body::SpilledTable(run) }], 0);
        Ok(())
    }

    pub(super) fn partition(
        &mut self,
        aggregate: &Spilling<A>,
        partitions: u32,
    ) -> BTreeMap<u32, Spilled<K, V, A>> {
        if let [Segment { body: Body::Table(table), .. }] = &mut self.list[..] {
            let keys = Aggregate::<(K, V)>::keys(&aggregate.0.by_key);
            let dealt = keys.partition(replace(table, Groups::new()), partitions).into_iter();
            return dealt
                .map(|(number, table)| (number, Spilled::of(Body::Table(table))))
                .collect();
        }
        let mut writers = BTreeMap::new();
        let dealt = self.drain().and_then(|mut merged| {
            while let Some(entry) = merged.next(aggregate.inner())? {
                let number = partition_of(&entry.0, partitions);
                writers.entry(number).or_insert_with(Writer::new).push(&entry);
            }
            Ok(())
        });
        if let Err(error) = dealt {
            writers.entry(0).or_insert_with(Writer::new).spoil(error.to_string());
        }
        let run = |writer: Writer<_>| Spilled::of(Body::SpilledTable(writer.finish().0));
        writers.into_iter().map(|(number, writer)| (number, run(writer))).collect()
    }

    /// Tells the budget what it holds, and gives its entries in memory and their own bytes.
    fn weigh(&mut self, aggregate: &Spilling<A>) -> (u64, u64) {
        let bodies = || self.list.iter().map(|segment| &segment.body);
        let Pointed { weighed, doubtful, .. } = &mut self.pointed;
        if 4 * *doubtful >= *weighed {
            (*weighed, *doubtful) = (bodies().map(Body::weight_of_states).sum(), 0);
        }
        let weights = bodies().map(Body::weight);
        let (entries, bytes) = weights.fold((0, 0), |all, own| (all.0 + own.0, all.1 + own.1));
        let held = bytes + *weighed + *doubtful;
        self.owner.get_or_insert_with(|| aggregate.clone());
        self.hold(held);
        (entries, bytes)
    }

    fn relieve(&mut self, aggregate: &Spilling<A>, idle: bool) {
        let (budget, entries) =
            (&aggregate.0.budget, self.list.iter().map(|own| own.body.entries()));
        // A long run is not written again for the sake of a few short ones.
        let is_scattered = self.list.len() > MOST_SEGMENTS
            && entries.clone().sum::<u64>() >= 2 * entries.max().unwrap_or(0);
        let relieved = match budget.is_pressed(self.held, idle) {
            _ if is_scattered => self.compact(aggregate),
            true => self.spill(),
            false => Ok(()),
        };
        relieved.unwrap_or_else(|fault| budget.fail(fault));
    }

    fn spill(&mut self) -> Result<()> {
        // Sorting takes more, so this is the peak.
        give_back(self.held);
        let faults = self.list.iter_mut().filter_map(|segment| segment.body.spill());
        let fault = faults.reduce(|first, _| first);
        self.pointed = Pointed::default();
        give_back(self.held);
        self.hold(0);
        fault.map_or(Ok(()), Err)
    }
}

impl<K, V, A: Aggregate<V>> Segments<K, V, A> {
    fn hold(&mut self, bytes: u64) {
        if let Some(owner) = &self.owner {
            owner.0.budget.change(replace(&mut self.held, bytes), bytes);
        }
    }
}

impl<K, V, A: Aggregate<V>> Drop for Segments<K, V, A> {
    fn drop(&mut self) {
        self.hold(0);
    }
}

impl<K, V, A: Aggregate<V>> fmt::Debug for Spilled<K, V, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spilled").field("segments", &self.0.borrow().list.len()).finish()
    }
}
