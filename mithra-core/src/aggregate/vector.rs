//! Values with several entries.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::program::reducer::{Sample, Take};
use crate::sealed::Sealed;

/// An array, `Vec` or slice, or a reference to one. The trait is sealed.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an array, `Vec` or slice")]
pub trait Vector: Sealed {
    /// The type of an entry.
    type Entry;
    /// One `T` for each entry: an array for an array, and otherwise a `Vec`.
    type Of<T>: AsMut<[T]> + IntoIterator<Item = T>;
    /// The same as `Of`, known to be `Send`.
    #[doc(hidden)]
    type Sendable<T: Send>: AsMut<[T]> + IntoIterator<Item = T> + Send;

    #[doc(hidden)]
    fn entries(&self) -> &[Self::Entry];
    /// As many as the type is known to have.
    #[doc(hidden)]
    fn start<T: Send>(make: impl Fn() -> T) -> Self::Sendable<T>;
    /// Lengthens `all` to `len`, if it is shorter.
    #[doc(hidden)]
    fn grow<T: Send>(all: &mut Self::Sendable<T>, len: usize, make: impl Fn() -> T);
    #[doc(hidden)]
    fn gather<T>(all: Vec<T>) -> Self::Of<T>;
}

impl<E, const N: usize> Vector for [E; N] {
    type Entry = E;
    type Of<T> = [T; N];
    type Sendable<T: Send> = [T; N];
    inlined! {
        fn entries(&self) -> &[E] { self }
        fn start<T: Send>(make: impl Fn() -> T) -> [T; N] { std::array::from_fn(|_| make()) }
        fn grow<T: Send>(_: &mut [T; N], _: usize, _: impl Fn() -> T) {}
        fn gather<T>(all: Vec<T>) -> [T; N] { all.try_into().ok().expect("there is one for each entry") }
    }
}

macro_rules! growing {
    ($($vector:ty),*) => {$(
        impl<E> Vector for $vector {
            type Entry = E;
            type Of<T> = Vec<T>;
            type Sendable<T: Send> = Vec<T>;
            inlined! {
                fn entries(&self) -> &[E] { self }
                fn start<T: Send>(_: impl Fn() -> T) -> Vec<T> { Vec::new() }
                fn grow<T: Send>(all: &mut Vec<T>, len: usize, make: impl Fn() -> T) {
                    if all.len() < len {
                        all.resize_with(len, make);
                    }
                }
                fn gather<T>(all: Vec<T>) -> Vec<T> { all }
            }
        }
    )*};
}
growing!(Vec<E>, [E]);

impl<V: Vector + ?Sized> Vector for &V {
    type Entry = V::Entry;
    type Of<T> = V::Of<T>;
    type Sendable<T: Send> = V::Sendable<T>;
    inlined! {
        fn entries(&self) -> &[V::Entry] { V::entries(self) }
        fn start<T: Send>(make: impl Fn() -> T) -> V::Sendable<T> { V::start(make) }
        fn grow<T: Send>(all: &mut V::Sendable<T>, len: usize, make: impl Fn() -> T) { V::grow(all, len, make) }
        fn gather<T>(all: Vec<T>) -> V::Of<T> { V::gather(all) }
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

/// A sample of an entry, from one of a kernel's vectors, which are never empty.
pub(super) fn entry_of<V: Vector>(sample: Sample<'_, V>) -> impl Fn(f64, Take<'_, V::Entry>) {
    move |number, take| sample(number, &mut |vector| take(&vector.entries()[0]))
}
