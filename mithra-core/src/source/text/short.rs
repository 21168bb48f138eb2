//! Text that is held in three words when it is short, so that keys compare with no loop.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU8;
use std::ops::Deref;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const SHORT: usize = 23;

/// An owned string that needs no allocation up to 23 bytes. It makes a fast key.
#[derive(Clone, PartialEq, Eq)]
pub struct Text(Form);

/// Text is short whenever it can be, so equal texts have one form.
#[derive(Clone, PartialEq, Eq)]
enum Form {
    Short(Short),
    Long(Box<str>),
}

#[derive(Clone, Copy, Eq)]
#[repr(C, align(8))]
struct Short {
    /// Zeros follow the text.
    bytes: [u8; SHORT],
    /// One more than its length.
    end: NonZeroU8,
}

impl Short {
    /// It copies by words that overlap, as a call of `memcpy` would cost more than the rest of a key.
    #[inline(always)]
    fn new(text: &[u8]) -> Self {
        let len = text.len();
        let words = match (text.first_chunk(), text.first_chunk(), text.last_chunk()) {
            (Some(&first), ..) => {
                let from = |start: usize| {
                    let at = start.min(len - 8);
                    let word = u64::from_le_bytes(text[at..at + 8].try_into().expect("it has 8"));
                    word.unbounded_shr(8 * (start - at) as u32)
                };
                [u64::from_le_bytes(first), from(8), from(16)]
            }
            (_, Some(&first), Some(&last)) => {
                let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
                [first | last << (8 * (len - 4)), 0, 0]
            }
            _ if len == 0 => [0; 3],
            _ => {
                let byte = |at: usize| u64::from(text[at]) << (8 * at);
                [byte(0) | byte(len / 2) | byte(len - 1), 0, 0]
            }
        };
        let bytes = words.map(u64::to_le_bytes);
        let bytes = *bytes.as_flattened().first_chunk().expect("it has 24");
        Self { bytes, end: NonZeroU8::MIN.saturating_add(len as u8) }
    }

    /// The bytes and then the length, as numbers that are ordered as the texts are.
    #[inline(always)]
    fn rank(&self) -> (u128, u64) {
        let head = u128::from_be_bytes(*self.bytes.first_chunk().expect("it has 23"));
        let tail = u64::from_be_bytes(*self.bytes.last_chunk().expect("it has 23"));
        (head, tail << 8 | u64::from(self.end.get()))
    }
}

impl PartialEq for Short {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.bytes == other.bytes) & (self.end == other.end)
    }
}

impl Text {
    /// The text.
    #[inline(always)]
    #[allow(unsafe_code, reason = "checking it again would cost as much as hashing it")]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Form::Short(Short { bytes, end }) => {
                let bytes = &bytes[..usize::from(end.get() - 1)];
                // SAFETY: only `From<&str>` makes a `Short`, and these are all the bytes of its text.
                unsafe { str::from_utf8_unchecked(bytes) }
            }
            Form::Long(text) => text,
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        "".into()
    }
}

impl Ord for Text {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Form::Short(own), Form::Short(other)) => own.rank().cmp(&other.rank()),
            _ => self.as_str().cmp(other),
        }
    }
}

impl PartialOrd for Text {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

impl From<&str> for Text {
    #[inline(always)]
    fn from(text: &str) -> Self {
        Self(match text.len() {
            ..=SHORT => Form::Short(Short::new(text.as_bytes())),
            _ => Form::Long(text.into()),
        })
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        if text.len() > SHORT { Self(Form::Long(text.into())) } else { text.as_str().into() }
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        match text.0 {
            Form::Long(text) => text.into(),
            Form::Short(_) => text.as_str().into(),
        }
    }
}

impl Serialize for Text {
    #[inline]
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        writer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    #[inline(always)]
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        struct Taker;
        impl Visitor<'_> for Taker {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text")
            }

            #[inline(always)]
            fn visit_str<E: Error>(self, text: &str) -> Result<Text, E> {
                Ok(text.into())
            }
        }
        reader.deserialize_string(Taker)
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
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
