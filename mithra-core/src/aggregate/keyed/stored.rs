//! A keyed state as it is stored: dealt into partitions, and sorted by key.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::groups::Groups;
use crate::fingerprint::Digest;

/// Which of so many `partitions` has a key. The tables' own hash would not do, as it varies with the
/// machine.
pub fn partition_of(key: &impl Hash, partitions: u32) -> u32 {
    let mut digest = Digest::default();
    key.hash(&mut digest);
    (digest.finish() % u64::from(partitions)) as u32
}

impl<K: Ord + Hash + Clone, S> Groups<K, S> {
    /// The partitions that have a key, each with its keys.
    pub(super) fn partition(self, partitions: u32) -> BTreeMap<u32, Self> {
        let mut dealt = BTreeMap::new();
        for (key, state) in self.into_entries() {
            let partition = partition_of(&key, partitions);
            dealt.entry(partition).or_insert_with(Self::new).insert(key, state);
        }
        dealt
    }
}

impl<K: Ord + Hash + Clone + Serialize, S: Serialize> Serialize for Groups<K, S> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let mut entries = Vec::from_iter(self.iter());
        entries.sort_unstable_by_key(|(key, _)| key);
        entries.serialize(writer)
    }
}

impl<'de, K, S> Deserialize<'de> for Groups<K, S>
where
    K: Ord + Hash + Clone + Deserialize<'de>,
    S: Deserialize<'de>,
{
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        let (entries, mut groups) = (Vec::<(K, S)>::deserialize(reader)?, Self::new());
        groups.make_room(entries.len());
        let distinct = entries.into_iter().all(|(key, state)| groups.insert(key, state));
        if distinct { Ok(groups) } else { Err(R::Error::custom("a key stands twice")) }
    }
}
