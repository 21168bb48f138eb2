//! A long list of integers that costs little until much has been added to it.

use num_traits::WrappingAdd;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Integers that start as zeros, and wrap. A few additions are only noted, so that a small range of a job
/// with a million counters does not make and merge them all.
#[derive(Clone, Debug, Default)]
pub struct Counters<T> {
    /// Empty until the notes have cost as much as making these would.
    totals: Vec<T>,
    notes: Vec<(usize, T)>,
    /// How many there are, once anything has been added.
    len: usize,
}

impl<T: Copy + Default + WrappingAdd> Counters<T> {
    /// Adds to one of `len` counters.
    #[inline(always)]
    pub(crate) fn add(&mut self, len: usize, counter: usize, amount: T) {
        match self.totals.get_mut(counter) {
            Some(total) => *total = total.wrapping_add(&amount),
            None => self.note(len, counter, amount),
        }
    }

    #[cold]
    fn note(&mut self, len: usize, counter: usize, amount: T) {
        self.len = self.len.max(len);
        self.notes.push((counter, amount));
        if 8 * self.notes.len() >= self.len {
            *self = std::mem::take(self).into_totals(len).into();
        }
    }

    pub(crate) fn merge(&mut self, mut other: Self) {
        if (self.totals.len(), self.notes.len()) < (other.totals.len(), other.notes.len()) {
            std::mem::swap(self, &mut other);
        }
        self.totals
            .iter_mut()
            .zip(other.totals)
            .for_each(|(own, other)| *own = own.wrapping_add(&other));
        other.notes.into_iter().for_each(|(counter, amount)| self.add(other.len, counter, amount));
    }

    /// How many there are, or 0 if nothing has been added.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_untouched(&self) -> bool {
        self.len == 0
    }

    /// All of them, or none if nothing has been added.
    pub(crate) fn totals(&self) -> Vec<T> {
        self.clone().into_totals(self.len)
    }

    /// All `len` of them.
    pub(crate) fn into_totals(mut self, len: usize) -> Vec<T> {
        self.totals.resize(len.max(self.len), T::default());
        for (counter, amount) in self.notes {
            self.totals[counter] = self.totals[counter].wrapping_add(&amount);
        }
        self.totals.truncate(len);
        self.totals
    }
}

impl<T> From<Vec<T>> for Counters<T> {
    fn from(totals: Vec<T>) -> Self {
        Self { len: totals.len(), totals, notes: Vec::new() }
    }
}

impl<T: Copy + Default + WrappingAdd + Serialize> Serialize for Counters<T> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        self.totals().serialize(writer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Counters<T> {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        Vec::deserialize(reader).map(Self::from)
    }
}
