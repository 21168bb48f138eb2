//! A line and its words. They own their text, so a map can return them with no lifetime.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::Text;

/// Where a line starts. [`Lines::line_numbers`](super::Lines::line_numbers) gives its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The file, counted from 0 in the order given, with folders and globs expanded.
    pub file: usize,
    /// The byte offset in that file.
    pub offset: u64,
}

/// One line of [`Lines`](super::Lines), without its ending. It derefs to `str`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub(super) text: Text,
    pub(super) place: Place,
}

impl Line {
    /// Where it starts.
    #[inline]
    pub fn place(&self) -> Place {
        self.place
    }

    /// Its text.
    #[inline]
    pub fn into_text(self) -> Text {
        self.text
    }

    /// Its words, split as by [`str::split_whitespace`]. To split in another way, use
    /// [`Job::expand`](crate::Job::expand).
    #[inline]
    pub fn into_words(self) -> Words {
        Words { text: self.text, taken: 0 }
    }
}

impl Deref for Line {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

/// The words of a [`Line`].
#[derive(Clone, Debug)]
pub struct Words {
    text: Text,
    taken: usize,
}

impl Iterator for Words {
    type Item = Text;

    #[inline]
    fn next(&mut self) -> Option<Text> {
        let rest = self.text[self.taken..].trim_start();
        // Printable ASCII needs no decoding.
        let plain = rest.bytes().position(|byte| !byte.is_ascii_graphic()).unwrap_or(rest.len());
        let len = rest[plain..].find(char::is_whitespace).map_or(rest.len(), |more| plain + more);
        self.taken = self.text.len() - rest.len() + len;
        (len > 0).then(|| rest[..len].into())
    }
}
