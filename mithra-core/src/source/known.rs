//! Hashes values of common types in code that has no bound on them.
//!
//! Stable Rust cannot ask whether a type has a trait, but it can ask whether it is a given type.

use std::any::TypeId;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::Serialize;

use super::{Line, Place, Text};
use crate::fingerprint::value::digest_at;

/// A type, and the sum of the digests of so many of its values from a position on.
pub(crate) struct Entry(fn() -> TypeId, Sum);
type Sum = unsafe fn(*const (), usize, u64) -> u64;

#[allow(unsafe_code, reason = "`Any` takes no type with a lifetime, and most items have one")]
impl Entry {
    /// `T`'s `Serialize` must not rely on any of its lifetimes.
    pub(crate) const fn of<T: Serialize + 'static>() -> Self {
        Self(TypeId::of::<T>, |first, len, position| {
            // SAFETY: `Known::sum` passes a slice of `T`, but for its lifetimes. It is only read,
            // and only during this call.
            let values = unsafe { std::slice::from_raw_parts(first.cast::<T>(), len) };
            let digests = (position..).zip(values).map(|(at, value)| digest_at(at, value));
            digests.fold(0, u64::wrapping_add)
        })
    }
}

/// Lists the entries of some types, each under some names for it such as `&T`.
macro_rules! entries {
    ($($name:ident in [$($type:ty),*] => $forms:tt;)*) => {
        &[$($({ type $name = $type; $crate::source::known::entries!($forms) }),*),*]
    };
    ([$($form:ty),*]) => { &[$($crate::source::known::Entry::of::<$form>()),*] };
}
pub(crate) use entries;

pub(crate) type Table = &'static [&'static [Entry]];
type Str = &'static str;

const DATA: Table = entries! {
    T in [f64, f32, u64, i64, u32, i32, usize, u8, String, Str, Text] =>
        [T, &T, Option<T>, Vec<T>, &Vec<T>, &[T], [T; 2], [T; 3], [T; 4], (T, T, T)];
    T in [bool, char, i8, u16, i16, isize, u128, i128, PathBuf, Box<str>, Line, Place, ()] => [T, &T];
    T in [f64, f32] => [[T; 1], [T; 5], [T; 6], [T; 7], [T; 8], &[T; 2], &[T; 3], &[T; 4]];
    K in [f64, u64, i64, u32, i32, usize, String, Str, Text] =>
        [(K, f64), (K, f32), (K, u64), (K, i64), (K, u32), (K, i32), (K, usize), (K, ())];
};

/// The means to hash a `T`.
pub(crate) struct Known<T>(Sum, PhantomData<fn(&T)>);

#[allow(unsafe_code, reason = "as for `Entry`")]
impl<T> Known<T> {
    /// If `T` is a number or text, or a small tuple or a list of those.
    pub(crate) fn data() -> Option<Self> {
        Self::among(DATA)
    }

    pub(crate) fn among(table: Table) -> Option<Self> {
        find(table, typeid::of::<T>()).map(|sum| Self(sum, PhantomData))
    }

    /// The sum of the digests of `values`, the first of which is at `position`.
    pub(crate) fn sum(&self, values: &[T], position: u64) -> u64 {
        // SAFETY: the function is that of `T`'s entry.
        unsafe { self.0(values.as_ptr().cast(), values.len(), position) }
    }
}

fn find(table: Table, wanted: TypeId) -> Option<Sum> {
    table.iter().copied().flatten().find(|Entry(id, _)| id() == wanted).map(|entry| entry.1)
}

/// A digest of the kinds of number in a type. Names are left out: they change with the compiler,
/// and when code is moved.
pub(crate) fn numbers_in(type_name: &str) -> u64 {
    let is_number = |word: &&str| {
        let width = word.strip_prefix(['f', 'i', 'u']).unwrap_or(word);
        width == "size" || width.parse::<u64>().is_ok()
    };
    let words = type_name.split(|c: char| !c.is_alphanumeric() && c != '_');
    digest_at(0, &Vec::from_iter(words.filter(is_number)))
}
