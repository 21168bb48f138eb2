//! A map from keys to states, which can split by hash into parts that fit the cache.

use std::hash::Hash;

use hashbrown::HashTable;

use crate::aggregate::roles::TABLES;
use crate::prefetch::prefetch;
use crate::source::cores;
use crate::table_hash::hash_of;

/// The keys that are looked for together.
pub(super) const BURST: usize = 32;

/// What a table may count on keeping in the level-2 cache.
const CACHED_BYTES: usize = 1 << 18;

/// The keys that are worth a thread to sort.
const LEAST_SHARE: usize = 1 << 16;

/// Where a key with each ending of its hash was found last. A stale one only costs a search.
pub(super) type Hints = [u16; 1 << 13];

/// Either one table, or `TABLES` of them.
#[derive(Clone, Debug)]
pub struct Groups<K, S> {
    /// In order of arrival, so that growing moves no state twice and merging reads in sequence.
    entries: Vec<(K, S)>,
    /// Indices into `entries`.
    table: HashTable<u32>,
    parts: Vec<Self>,
}

/// Takes bits that the table does not, which reads the lowest and the top seven.
#[inline(always)]
pub(super) fn table_at(hash: u64) -> usize {
    (hash >> 40) as usize % TABLES
}

impl<K: Ord + Hash + Clone, S> Groups<K, S> {
    /// No keys.
    #[inline]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self { entries: Vec::new(), table: HashTable::new(), parts: Vec::new() }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Its keys, and the bytes that it has taken for them, but for any that they point to.
    pub fn size(&self) -> (usize, usize) {
        let bytes = self.entries.capacity() * size_of::<(K, S)>() + self.table.allocation_size();
        let parts = self.parts.iter().map(Self::size);
        parts.fold((self.len(), bytes), |all, part| (all.0 + part.0, all.1 + part.1))
    }

    /// Sizes a new table for about `keys` keys.
    pub(super) fn make_room(&mut self, keys: usize) {
        if self.entries.is_empty() && self.parts.is_empty() {
            self.entries.reserve_exact(keys + keys / 8);
            // With room to spare, a search seldom meets a wrong key, and a merge seldom rehashes.
            self.table = HashTable::with_capacity(2 * keys);
        }
    }

    /// Whether it has outgrown the level-2 cache.
    #[inline(always)]
    pub(super) fn is_large(&self) -> bool {
        size_of_val(&self.entries[..]) > CACHED_BYTES
    }

    /// Whether it is one table, which is filled and within the level-1 cache.
    #[inline(always)]
    pub(super) fn is_cached(&self) -> bool {
        (1..1 << 15).contains(&size_of_val(&self.entries[..]))
    }

    /// Starts loading the entries that these hashes most likely name.
    #[inline(always)]
    pub(super) fn expect(&self, hashes: &[u64]) {
        let likely = hashes.iter().filter_map(|&hash| self.table.find(hash, |_| true));
        likely.for_each(|&i| prefetch(&self.entries[i as usize]));
    }

    /// The state of `key`, which starts as `empty()`.
    #[inline(always)]
    pub(super) fn state(&mut self, hash: u64, key: &K, empty: impl FnOnce() -> S) -> &mut S {
        let home = self.home(hash);
        let index = home.index(hash, key, empty);
        home.at(index)
    }

    /// The same in a table that [is cached](Self::is_cached). A hint takes one load, and a search several.
    #[inline(always)]
    pub(super) fn hinted(
        &mut self,
        hints: &mut Hints,
        key: &K,
        empty: impl FnOnce() -> S,
    ) -> &mut S {
        let hash = hash_of(key);
        let hint = &mut hints[hash as usize % hints.len()];
        let mut index = usize::from(*hint);
        if self.entries.get(index).is_none_or(|entry| entry.0 != *key) {
            std::hint::cold_path();
            index = self.index(hash, key, empty);
            *hint = index as u16;
        }
        self.at(index)
    }

    /// The table for a key with this hash.
    #[inline(always)]
    pub(super) fn home(&mut self, hash: u64) -> &mut Self {
        if self.parts.is_empty() { self } else { &mut self.parts[table_at(hash)] }
    }

    /// Where one table has the state of `key`, which starts as `empty()`.
    #[inline(always)]
    pub(super) fn index(&mut self, hash: u64, key: &K, empty: impl FnOnce() -> S) -> usize {
        self.find(hash, key).unwrap_or_else(|| self.push(hash, key.clone(), empty()))
    }

    #[inline(always)]
    pub(super) fn at(&mut self, index: usize) -> &mut S {
        &mut self.entries[index].1
    }

    #[inline(always)]
    fn find(&self, hash: u64, key: &K) -> Option<usize> {
        self.table.find(hash, |&i| self.entries[i as usize].0 == *key).map(|&i| i as usize)
    }

    #[inline]
    fn push(&mut self, hash: u64, key: K, state: S) -> usize {
        let Self { entries, table, .. } = self;
        let index = u32::try_from(entries.len()).expect("one table holds fewer than 2^32 keys");
        table.insert_unique(hash, index, |&i| hash_of(&entries[i as usize].0));
        if entries.len() == entries.capacity() {
            // Doubling a part would mostly take fresh pages that are never filled.
            entries.reserve_exact(entries.len() / 2 + 4);
        }
        entries.push((key, state));
        index as usize
    }

    pub(super) fn split(&mut self) -> &mut [Self] {
        if self.parts.is_empty() {
            let whole = std::mem::replace(self, Self::new());
            self.parts.resize_with(TABLES, Self::new);
            for (key, state) in whole.entries {
                let hash = hash_of(&key);
                self.parts[table_at(hash)].push(hash, key, state);
            }
        }
        &mut self.parts
    }

    #[inline]
    pub(super) fn merge(&mut self, right: Self, merge: &impl Fn(&mut S, S)) {
        if !(right.entries.is_empty() && right.parts.is_empty()) {
            self.merge_filled(right, merge);
        }
    }

    fn merge_filled(&mut self, mut right: Self, merge: &impl Fn(&mut S, S)) {
        if self.parts.is_empty() && right.parts.is_empty() {
            return self.merge_tables(right, merge);
        }
        right.split();
        for (left, right) in self.split().iter_mut().zip(right.parts) {
            left.merge_tables(right, merge);
        }
    }

    fn merge_tables(&mut self, mut other: Self, merge: &impl Fn(&mut S, S)) {
        // The smaller table is read into the larger.
        let swapped = self.entries.len() * 2 < other.entries.len();
        if swapped {
            std::mem::swap(self, &mut other);
        }
        let mut rest = other.entries.into_iter();
        while rest.len() > 0 {
            let mut hashes = [0; BURST];
            let hashes = &mut hashes[..rest.len().min(BURST)];
            hashes
                .iter_mut()
                .zip(rest.as_slice())
                .for_each(|(hash, (key, _))| *hash = hash_of(key));
            self.expect(hashes);
            for (&hash, (mut key, mut state)) in hashes.iter().zip(&mut rest) {
                let Some(index) = self.find(hash, &key) else {
                    self.push(hash, key, state);
                    continue;
                };
                let held = &mut self.entries[index];
                if swapped {
                    // Equal keys may still differ, and the first is the one to keep.
                    std::mem::swap(&mut held.0, &mut key);
                    std::mem::swap(&mut held.1, &mut state);
                }
                merge(&mut held.1, state);
            }
        }
    }

    /// Adds a key that has no state yet, and returns whether it was such.
    pub fn insert(&mut self, key: K, state: S) -> bool {
        let (hash, mut new) = (hash_of(&key), Some(state));
        self.state(hash, &key, || new.take().expect("a key is added once"));
        new.is_none()
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &(K, S)> {
        self.entries.iter().chain(self.parts.iter().flat_map(|part| &part.entries))
    }

    /// In no order.
    pub(super) fn into_entries(self) -> Vec<(K, S)> {
        let mut entries = self.entries;
        entries.reserve_exact(self.parts.iter().map(|part| part.entries.len()).sum());
        self.parts.into_iter().for_each(|mut part| entries.append(&mut part.entries));
        entries
    }

    /// By key.
    pub fn into_sorted(self) -> Vec<(K, S)> {
        let mut entries = self.into_entries();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    /// By key, for a job's result, when its threads have nothing else to do.
    pub fn into_sorted_on_all_cores(self) -> Vec<(K, S)>
    where
        (K, S): Send,
    {
        let mut entries = self.into_entries();
        let threads = if entries.len() > LEAST_SHARE { cores() as usize } else { 1 };
        sort(&mut entries, threads);
        entries
    }
}

fn sort<K: Ord, S>(entries: &mut [(K, S)], threads: usize)
where
    (K, S): Send,
{
    let by_key = |a: &(K, S), b: &(K, S)| a.0.cmp(&b.0);
    if threads < 2 || entries.len() <= LEAST_SHARE {
        return entries.sort_unstable_by(by_key);
    }
    let (early, _, late) =
        entries.select_nth_unstable_by(entries.len() / threads * (threads / 2), by_key);
    std::thread::scope(|scope| {
        scope.spawn(|| sort(early, threads / 2));
        sort(late, threads - threads / 2);
    });
}
