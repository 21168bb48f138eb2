//! Text that is held in three words when it is short, so that keys compare with no loop.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU64;
use std::ops::Deref;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::table_hash::TableHasher;

const SHORT: usize = 23;

/// An owned string that needs no allocation up to 23 bytes. It makes a fast key.
#[derive(Clone, Eq)]
pub struct Text(Form);

/// Text is short whenever it can be, so equal texts have one form.
#[derive(Clone, PartialEq, Eq)]
enum Form {
    Short(Short),
    Long(Box<str>),
}

/// The bytes in their order, then zeros, and last one more than the length.
#[derive(Clone, Copy, Eq)]
#[repr(C)]
struct Short([u64; 2], NonZeroU64);

impl Short {
    /// It copies by words that overlap. `memcpy`, or a branch on the length, would cost more than
    /// the rest of a key.
    #[inline(always)]
    fn new(text: &[u8]) -> Self {
        let len = text.len();
        let first = if len >= 4 {
            word::<4>(text, 0) | word::<4>(text, 4) << 32
        } else {
            text.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        let long = std::hint::select_unpredictable(len >= 8, text, &[0; 8]);
        let last = word::<8>(long, 16) | (len as u64 + 1) << 56;
        let last = NonZeroU64::new(last.to_le()).unwrap_or(NonZeroU64::MAX);
        Self([first.to_le(), word::<8>(long, 8).to_le()], last)
    }

    /// Numbers that are ordered as the texts are.
    #[inline(always)]
    fn rank(&self) -> (u128, u64) {
        let [high, low] = self.0.map(|word| u128::from(u64::from_be(word)));
        (high << 64 | low, u64::from_be(self.1.get()))
    }
}

/// The `N` bytes from `start`, with zeros for any past the end. `text` has at least `N`.
#[inline(always)]
fn word<const N: usize>(text: &[u8], start: usize) -> u64 {
    let (at, mut bytes) = (start.min(text.len() - N), [0; 8]);
    bytes[..N].copy_from_slice(&text[at..at + N]);
    u64::from_le_bytes(bytes).unbounded_shr(8 * (start - at) as u32)
}

impl PartialEq for Short {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.0[0] ^ other.0[0]) | (self.0[1] ^ other.0[1]) | (self.1.get() ^ other.1.get()) == 0
    }
}

impl Text {
    /// The text.
    #[inline(always)]
    #[allow(unsafe_code, reason = "checking it again would cost as much as hashing it")]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Form::Short(short) => {
                let len = (u64::from_le(short.1.get()) >> 56) as usize - 1;
                // SAFETY: it is 24 bytes with no padding. Only `From<&str>` makes one, and that puts
                // all `len` bytes of a `str` first.
                unsafe {
                    let bytes = std::slice::from_raw_parts(std::ptr::from_ref(short).cast(), len);
                    str::from_utf8_unchecked(bytes)
                }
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

impl PartialEq for Text {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Form::Short(own), Form::Short(other)) => own == other,
            (own, other) => {
                std::hint::cold_path();
                own == other
            }
        }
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
        match &self.0 {
            // Any other hasher must be given what a `str` gives it.
            Form::Short(Short([low, high], last)) if TableHasher::is::<H>() => {
                hasher.write_u128(u128::from(*high) << 64 | u128::from(*low));
                hasher.write_u64(last.get());
            }
            _ => self.as_str().hash(hasher),
        }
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
