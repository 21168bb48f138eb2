//! Values with several entries.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::roles::{GROUP, Group, Sorted};
use crate::error::{Error, Result};

/// An array, `Vec` or slice, or a reference to one. The trait is sealed.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an array, `Vec` or slice")]
pub trait Vector: PerEntry {
    /// The type of an entry.
    type Entry;
    /// One `T` for each entry: an array for an array, and otherwise a `Vec`.
    type Of<T>: AsMut<[T]> + IntoIterator<Item = T> + TryFrom<Vec<T>>;

    /// Its entries.
    fn entries(&self) -> &[Self::Entry];
}

/// How a state is kept for each entry of a [`Vector`].
pub trait PerEntry {
    /// The same as [`Vector::Of`], known to be `Send`.
    type States<T: Send>: AsMut<[T]> + IntoIterator<Item = T> + Send;

    /// As many as the type is known to have.
    fn start<T: Send>(make: impl Fn() -> T) -> Self::States<T>;
    /// Lengthens `all` to `len`, if it is shorter.
    fn grow<T: Send>(all: &mut Self::States<T>, len: usize, make: impl Fn() -> T);
}

impl<E, const N: usize> Vector for [E; N] {
    type Entry = E;
    type Of<T> = [T; N];
    inlined! { fn entries(&self) -> &[E] { self } }
}

impl<E, const N: usize> PerEntry for [E; N] {
    type States<T: Send> = [T; N];
    inlined! {
        fn start<T: Send>(make: impl Fn() -> T) -> [T; N] { std::array::from_fn(|_| make()) }
        fn grow<T: Send>(_: &mut [T; N], _: usize, _: impl Fn() -> T) {}
    }
}

macro_rules! growing {
    ($($vector:ty),*) => {$(
        impl<E> Vector for $vector {
            type Entry = E;
            type Of<T> = Vec<T>;
            inlined! { fn entries(&self) -> &[E] { self } }
        }

        impl<E> PerEntry for $vector {
            type States<T: Send> = Vec<T>;
            inlined! {
                fn start<T: Send>(_: impl Fn() -> T) -> Vec<T> { Vec::new() }
                fn grow<T: Send>(all: &mut Vec<T>, len: usize, make: impl Fn() -> T) {
                    if all.len() < len {
                        all.resize_with(len, make);
                    }
                }
            }
        }
    )*};
}
growing!(Vec<E>, [E]);

impl<V: Vector + ?Sized> Vector for &V {
    type Entry = V::Entry;
    type Of<T> = V::Of<T>;
    inlined! { fn entries(&self) -> &[V::Entry] { V::entries(self) } }
}

impl<V: PerEntry + ?Sized> PerEntry for &V {
    type States<T: Send> = V::States<T>;
    inlined! {
        fn start<T: Send>(make: impl Fn() -> T) -> V::States<T> { V::start(make) }
        fn grow<T: Send>(all: &mut V::States<T>, len: usize, make: impl Fn() -> T) { V::grow(all, len, make) }
    }
}

/// The shortest and longest of the vectors seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lengths {
    pub(super) shortest: usize,
    pub(super) longest: usize,
}

impl Lengths {
    pub(super) const NONE: Self = Self { shortest: usize::MAX, longest: 0 };

    #[inline(always)]
    pub(super) fn of(len: usize) -> Self {
        Self { shortest: len, longest: len }
    }

    #[inline(always)]
    pub(super) fn of_group<'v, V: Vector + 'v>(group: impl Group<'v, V>) -> Self {
        let mut lengths = Self::NONE;
        (0..GROUP).for_each(|i| lengths.merge(Self::of(group(i).entries().len())));
        lengths
    }

    #[inline(always)]
    pub(super) fn merge(&mut self, other: Self) {
        self.shortest = self.shortest.min(other.shortest);
        self.longest = self.longest.max(other.longest);
    }

    pub(super) fn check_equal(self) -> Result<()> {
        if self.shortest >= self.longest {
            return Ok(());
        }
        let lengths = format!("{} in one and {} in another", self.shortest, self.longest);
        Err(Error::invalid("the length of the vectors", lengths, "it must be the same in all"))
    }
}

/// One entry of each of some vectors, where they have it.
pub(super) struct SortedEntries<V, S>(S, usize, PhantomData<fn(&V)>);

impl<V: Vector, S: Sorted<V>> SortedEntries<V, S> {
    pub(super) fn new(vectors: S, index: usize) -> Self {
        Self(vectors, index, PhantomData)
    }
}

impl<V: Vector, S: Sorted<V>> Sorted<V::Entry> for SortedEntries<V, S> {
    fn in_order(&self, mut add: impl FnMut(&V::Entry, u64)) {
        self.0
            .in_order(|vector, at| vector.entries().get(self.1).map_or((), |entry| add(entry, at)));
    }

    fn by_table<T: Send>(self, tables: &mut [T], add: impl Fn(&mut T, &[(u64, &V::Entry)]) + Sync) {
        self.0.by_table(tables, |table, run| {
            let entries = run.iter().filter_map(|(at, v)| Some((*at, v.entries().get(self.1)?)));
            add(table, &Vec::from_iter(entries));
        });
    }
}
