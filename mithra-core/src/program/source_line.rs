//! Where in a user's code a part of a kernel was traced.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;
use std::sync::{Mutex, PoisonError};

/// A line of the code that traced a kernel. It prints as its file and its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine(Place);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Place {
    Rust(&'static Location<'static>),
    /// A thin pointer, since every value of a program has one.
    Named(&'static String),
}

impl SourceLine {
    /// A line in another language, such as `model.py:12`. Each different name is kept for as long as
    /// the process lives.
    pub fn named(name: String) -> Self {
        static NAMES: Mutex<BTreeSet<&String>> = Mutex::new(BTreeSet::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = names.get(&name).copied().unwrap_or_else(|| Box::leak(Box::new(name)));
        names.insert(kept);
        Self(Place::Named(kept))
    }

    #[track_caller]
    pub(crate) fn caller() -> Self {
        Self(Place::Rust(Location::caller()))
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Place::Rust(location) => location.fmt(f),
            Place::Named(name) => name.fmt(f),
        }
    }
}
