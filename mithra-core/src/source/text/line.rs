//! A line and its words. They own their text, so a map can return them with no lifetime.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// An owned string that needs no allocation up to 24 bytes. It makes a fast key.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Text(CompactString);

impl Text {
    /// The text.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0.into()
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// Where a line starts. [`Lines::line_numbers`](super::Lines::line_numbers) gives its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The file, counted from 0 in the order given.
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
