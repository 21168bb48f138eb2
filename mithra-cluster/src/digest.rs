//! A value's digest, blind to what may differ between two runs that both are right: the order of a
//! hash map, a NaN's payload and a zero's sign.

use std::fmt;
use std::hash::Hasher;

use mithra_core::plumbing::Digest;
use serde::Serialize;
use serde::ser::{self, Serializer};

pub(crate) fn digest(value: &(impl Serialize + ?Sized)) -> Result<u64, Failed> {
    let mut digest = Digest::default();
    value.serialize(Writer::to(&mut digest))?;
    Ok(digest.finish())
}

/// The message of a `Serialize` that failed.
#[derive(Debug)]
pub(crate) struct Failed(String);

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

struct Writer<'a> {
    digest: &'a mut Digest,
    /// What ends a compound value: the count of its parts, or the sum of a map's entries.
    total: u64,
    /// The digest of a map's latest key.
    key: u64,
}

impl<'a> Writer<'a> {
    fn to(digest: &'a mut Digest) -> Self {
        Self { digest, total: 0, key: 0 }
    }

    fn word(self, word: u64) -> Result<(), Failed> {
        self.digest.word(word);
        Ok(())
    }

    fn tagged(self, tag: u32) -> Self {
        Self::to(self.digest.word(tag.into()))
    }
}

type Name = &'static str;

macro_rules! methods {
    ($this:ident: $($name:ident $(<$value:ident>)? ($($argument:tt: $type:ty),*) -> $ok:ty = $body:expr;)*) => {$(
        fn $name $(<$value: Serialize + ?Sized>)? ($this, $($argument: $type),*) -> Result<$ok, Failed> {
            $body
        }
    )*};
}

impl Serializer for Writer<'_> {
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
        serialize_bool(v: bool) -> () = self.word(v.into());
        serialize_char(v: char) -> () = self.word(v.into());
        serialize_u8(v: u8) -> () = self.word(v.into());
        serialize_u16(v: u16) -> () = self.word(v.into());
        serialize_u32(v: u32) -> () = self.word(v.into());
        serialize_u64(v: u64) -> () = self.word(v);
        serialize_u128(v: u128) -> () = Self::to(self.digest.word(v as u64)).word((v >> 64) as u64);
        serialize_i8(v: i8) -> () = self.word(v as u64);
        serialize_i16(v: i16) -> () = self.word(v as u64);
        serialize_i32(v: i32) -> () = self.word(v as u64);
        serialize_i64(v: i64) -> () = self.word(v as u64);
        serialize_i128(v: i128) -> () = self.serialize_u128(v as u128);
        serialize_f32(v: f32) -> () = self.serialize_f64(v.into());
        serialize_f64(v: f64) -> () = self.word(if v.is_nan() { u64::MAX } else { (v + 0.0).to_bits() });
        serialize_str(v: &str) -> () = self.serialize_bytes(v.as_bytes());
        serialize_bytes(v: &[u8]) -> () = { self.digest.bytes(v); Ok(()) };
        serialize_none() -> () = self.word(0);
        serialize_some<T>(v: &T) -> () = v.serialize(self.tagged(1));
        serialize_unit() -> () = Ok(());
        serialize_unit_struct(_: Name) -> () = Ok(());
        serialize_unit_variant(_: Name, tag: u32, _: Name) -> () = self.word(tag.into());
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
    ($($compound:ident::$part:ident($($name:ty)?);)*) => {$(
        impl ser::$compound for Writer<'_> {
            type Ok = ();
            type Error = Failed;

            fn $part<T: Serialize + ?Sized>(&mut self, $(_: $name,)? part: &T) -> Result<(), Failed> {
                self.total += 1;
                part.serialize(Writer::to(self.digest))
            }

            fn end(self) -> Result<(), Failed> {
                Self::to(self.digest).word(self.total)
            }
        }
    )*};
}

compounds! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(Name);
    SerializeStructVariant::serialize_field(Name);
}

impl ser::SerializeMap for Writer<'_> {
    type Ok = ();
    type Error = Failed;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Failed> {
        digest(key).map(|key| self.key = key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Failed> {
        digest(&(self.key, value)).map(|entry| self.total = self.total.wrapping_add(entry))
    }

    fn end(self) -> Result<(), Failed> {
        Self::to(self.digest).word(self.total)
    }
}
