//! Digests of serialisable values, blind to what may differ between two runs that both are right:
//! the order of a hash map, a NaN's payload and a zero's sign.

use std::fmt;
use std::hash::Hasher;

use serde::Serialize;
use serde::ser::{self, Serializer};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Digest;

/// The XXH3 of a value's serde form.
pub fn digest(value: &(impl Serialize + ?Sized)) -> Result<u64, Failed> {
    walk(value, Digest::default())
}

/// A digest that also takes each list for a set, as serde does not tell the two apart.
pub fn digest_unordered(value: &impl Serialize) -> Option<u64> {
    walk(value, Mixer::<true>(0)).ok()
}

/// A digest of a value at a position, which takes nanoseconds.
#[inline]
pub fn digest_at(position: u64, value: &impl Serialize) -> u64 {
    walk(value, Mixer::<false>(position.wrapping_mul(GOLDEN))).unwrap_or(0)
}

/// Gives all the parts of `value` to `sink`, and returns its total.
#[inline]
pub fn walk(value: &(impl Serialize + ?Sized), mut sink: impl Sink) -> Result<u64, Failed> {
    value.serialize(Writer::to(&mut sink))?;
    Ok(sink.total())
}

/// What takes the parts of a value.
pub trait Sink {
    /// Whether the order of a list is of no account.
    const SETS: bool = false;

    /// One like it that has been given nothing, for a part whose place is of no account.
    fn fresh(&self) -> Self;
    /// Takes an integer or a mark. `kind` tells apart the types that are stored differently.
    fn word(&mut self, kind: u64, word: u64);
    /// Takes text.
    fn bytes(&mut self, bytes: &[u8]);
    /// What it makes of them all.
    fn total(&self) -> u64;

    /// Is told the total of a part that a [`fresh`](Self::fresh) one took, before any `word` has it.
    #[inline]
    fn nested(&mut self, total: u64) {
        let _ = total;
    }

    /// Takes a float, which was of this `kind`.
    #[inline]
    fn float(&mut self, kind: u64, float: f64) {
        self.word(kind, if float.is_nan() { u64::MAX } else { (float + 0.0).to_bits() });
    }
}

const UNSIGNED: u64 = 1;
const SIGNED: u64 = 2;
const SINGLE: u64 = 3;
const DOUBLE: u64 = 4;

impl Sink for Digest {
    inlined! {
        fn fresh(&self) -> Self { Self::default() }
        fn word(&mut self, _: u64, word: u64) { Digest::word(self, word); }
        fn bytes(&mut self, bytes: &[u8]) { Digest::bytes(self, bytes); }
        fn total(&self) -> u64 { self.finish() }
    }
}

const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// A step of SplitMix64, by Steele, Lea and Flood. No two words give the same.
#[inline]
pub const fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(GOLDEN);
    let word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ word >> 31
}

/// A hash with one word of state, which unlike XXH3 costs nothing to start.
struct Mixer<const SETS: bool>(u64);

impl<const SETS: bool> Sink for Mixer<SETS> {
    const SETS: bool = SETS;

    inlined! {
        fn fresh(&self) -> Self { Self(0) }
        fn word(&mut self, kind: u64, word: u64) { self.0 = mix(self.0 ^ mix(kind) ^ word) }
        fn bytes(&mut self, bytes: &[u8]) { self.0 = xxh3_64_with_seed(bytes, self.0) }
        fn total(&self) -> u64 { self.0 }
    }
}

/// The message of a `Serialize` that failed.
#[derive(Debug)]
pub struct Failed(String);

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Failed {}

impl ser::Error for Failed {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

struct Writer<'a, S> {
    sink: &'a mut S,
    /// What ends a compound value: the count of its parts, or the sum of a map's or set's entries.
    total: u64,
    /// The digest of a map's latest key.
    key: u64,
}

impl<'a, S: Sink> Writer<'a, S> {
    inlined! {
        fn to(sink: &'a mut S) -> Self { Self { sink, total: 0, key: 0 } }
        fn word(self, kind: u64, word: u64) -> Self { self.sink.word(kind, word); self }
        fn tagged(self, tag: u32) -> Self { self.word(UNSIGNED, tag.into()) }
        fn ended(self) -> Result<(), Failed> { Ok(()) }
    }

    #[inline]
    fn next(&mut self, part: &(impl Serialize + ?Sized)) -> Result<(), Failed> {
        self.total += 1;
        part.serialize(Writer::to(self.sink))
    }

    fn anywhere(&mut self, part: &(impl Serialize + ?Sized)) -> Result<(), Failed> {
        self.apart(part).map(|entry| self.total = self.total.wrapping_add(entry))
    }

    fn apart(&mut self, part: &(impl Serialize + ?Sized)) -> Result<u64, Failed> {
        walk(part, self.sink.fresh()).inspect(|&total| self.sink.nested(total))
    }
}

type Name = &'static str;

macro_rules! methods {
    ($this:ident: $($name:ident $(<$value:ident>)? ($($argument:tt: $type:ty),*) -> $ok:ty = $body:expr;)*) => {$(
        #[inline]
        fn $name $(<$value: Serialize + ?Sized>)? ($this, $($argument: $type),*) -> Result<$ok, Failed> {
            $body
        }
    )*};
}

impl<S: Sink> Serializer for Writer<'_, S> {
    type Ok = ();
    type Error = Failed;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    methods! { self:
        serialize_bool(v: bool) -> () = self.serialize_u64(v.into());
        serialize_char(v: char) -> () = self.serialize_u64(v.into());
        serialize_u8(v: u8) -> () = self.serialize_u64(v.into());
        serialize_u16(v: u16) -> () = self.serialize_u64(v.into());
        serialize_u32(v: u32) -> () = self.serialize_u64(v.into());
        serialize_u64(v: u64) -> () = self.word(UNSIGNED, v).ended();
        serialize_u128(v: u128) -> () = self.word(UNSIGNED, v as u64).serialize_u64((v >> 64) as u64);
        serialize_i8(v: i8) -> () = self.serialize_i64(v.into());
        serialize_i16(v: i16) -> () = self.serialize_i64(v.into());
        serialize_i32(v: i32) -> () = self.serialize_i64(v.into());
        serialize_i64(v: i64) -> () = self.word(SIGNED, v as u64).ended();
        serialize_i128(v: i128) -> () = self.word(UNSIGNED, v as u64).serialize_i64((v >> 64) as i64);
        serialize_f32(v: f32) -> () = { self.sink.float(SINGLE, v.into()); Ok(()) };
        serialize_f64(v: f64) -> () = { self.sink.float(DOUBLE, v); Ok(()) };
        serialize_str(v: &str) -> () = self.serialize_bytes(v.as_bytes());
        serialize_bytes(v: &[u8]) -> () = { self.sink.bytes(v); Ok(()) };
        serialize_none() -> () = self.tagged(0).ended();
        serialize_some<T>(v: &T) -> () = v.serialize(self.tagged(1));
        serialize_unit() -> () = Ok(());
        serialize_unit_struct(_: Name) -> () = Ok(());
        serialize_unit_variant(_: Name, tag: u32, _: Name) -> () = self.tagged(tag).ended();
        serialize_newtype_struct<T>(_: Name, v: &T) -> () = v.serialize(self);
        serialize_newtype_variant<T>(_: Name, tag: u32, _: Name, v: &T) -> () = v.serialize(self.tagged(tag));
        serialize_seq(_: Option<usize>) -> Self = Ok(self);
        serialize_tuple(_: usize) -> Self = Ok(self);
        serialize_tuple_struct(_: Name, _: usize) -> Self = Ok(self);
        serialize_tuple_variant(_: Name, tag: u32, _: Name, _: usize) -> Self = Ok(self.tagged(tag));
        serialize_map(_: Option<usize>) -> Self = Ok(self);
        serialize_struct(_: Name, _: usize) -> Self = Ok(self);
        serialize_struct_variant(_: Name, tag: u32, _: Name, _: usize) -> Self = Ok(self.tagged(tag));
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compounds {
    ($($compound:ident { $($part:ident($($name:ty)?) = |$this:ident, $value:ident| $body:expr;)* })*) => {$(
        impl<S: Sink> ser::$compound for Writer<'_, S> {
            type Ok = ();
            type Error = Failed;

            $(#[inline]
            fn $part<T: Serialize + ?Sized>(&mut self, $(_: $name,)? $value: &T) -> Result<(), Failed> {
                let $this = self;
                $body
            })*

            #[inline]
            fn end(self) -> Result<(), Failed> {
                let total = self.total;
                self.word(UNSIGNED, total).ended()
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() = |list, v| if S::SETS { list.anywhere(v) } else { list.next(v) }; }
    SerializeTuple { serialize_element() = |tuple, v| tuple.next(v); }
    SerializeTupleStruct { serialize_field() = |tuple, v| tuple.next(v); }
    SerializeTupleVariant { serialize_field() = |tuple, v| tuple.next(v); }
    SerializeStruct { serialize_field(Name) = |fields, v| fields.next(v); }
    SerializeStructVariant { serialize_field(Name) = |fields, v| fields.next(v); }
    SerializeMap {
        serialize_key() = |map, key| map.apart(key).map(|key| map.key = key);
        serialize_value() = |map, v| map.anywhere(&(map.key, v));
    }
}
