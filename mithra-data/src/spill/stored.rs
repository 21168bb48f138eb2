//! A state as it is stored, which is as `ByKey` stores its own: each key and state, in order.

use std::fmt;
use std::marker::PhantomData;

use mithra_core::plumbing::Groups;
use serde::de::{self, SeqAccess, Visitor};
use serde::ser::{self, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::budget::{Budget, pointed_to};
use super::run::Writer;
use super::segment::{Body, Segment};
use super::state::Spilled;
use super::{Inner, Key, Storable};

impl<K: Key, V: Storable, A: Inner<V>> Serialize for Spilled<K, V, A> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let state = &mut *self.0.borrow_mut();
        if let Some(owner) = state.owner.clone().filter(|_| state.list.len() > 1) {
            state.compact(&owner).map_err(|fault| {
                // A format may drop the message, and the job cannot go on without the disk.
                let error = ser::Error::custom(&fault);
                owner.0.budget.fail(fault);
                error
            })?;
        }
        match &state.list[..] {
            [] => writer.serialize_seq(Some(0))?.end(),
            [Segment { body: Body::Table(table), .. }] => table.serialize(writer),
            [Segment { body: Body::SpilledTable(run), .. }] => {
                let (mut list, mut entries) =
                    (writer.serialize_seq(Some(run.len as usize))?, run.reader());
                while let Some(entry) = entries.next().map_err(ser::Error::custom)? {
                    list.serialize_element(&entry)?;
                }
                list.end()
            }
            _ => unreachable!("values follow a table, and only an owner adds a segment"),
        }
    }
}

impl<'de, K: Key, V: Storable, A: Inner<V>> Deserialize<'de> for Spilled<K, V, A> {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        reader.deserialize_seq(Entries(PhantomData))
    }
}

struct Entries<K, V, A>(PhantomData<(K, V, A)>);

impl<'de, K: Key, V: Storable, A: Inner<V>> Visitor<'de> for Entries<K, V, A> {
    type Value = Spilled<K, V, A>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("keys and their states")
    }

    fn visit_seq<R: SeqAccess<'de>>(self, mut list: R) -> Result<Self::Value, R::Error> {
        let (mut held, mut bytes) = (Vec::<(K, A::State)>::new(), 0);
        let (mut writer, most) = (None, Budget::for_reading());
        while let Some(entry) = list.next_element::<(K, A::State)>()? {
            if held.last().is_some_and(|last| last.0 >= entry.0) {
                return Err(de::Error::custom("a key stands twice, or is out of order"));
            }
            bytes += 2 * size_of_val(&entry) as u64 + pointed_to(&entry.0) + pointed_to(&entry.1);
            if bytes > most {
                let writer = writer.get_or_insert_with(Writer::new);
                held.drain(..).for_each(|entry| writer.push(&entry));
            }
            held.push(entry);
        }
        Ok(Spilled::of(match writer {
            Some(mut writer) => {
                held.iter().for_each(|entry| writer.push(entry));
                // What the disk does not take stays in memory, and the next spill will say so.
                Body::SpilledTable(writer.finish().0)
            }
            None => {
                let mut table = Groups::new();
                held.into_iter().for_each(|(key, state)| _ = table.insert(key, state));
                Body::Table(table)
            }
        }))
    }
}
