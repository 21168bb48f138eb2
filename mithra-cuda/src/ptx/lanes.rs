//! The primitives of the maths functions, as PTX. Each is correctly rounded, and keeps subnormals.

use std::ops::{Add, Div, Mul, Neg, Sub};

use mithra_core::plumbing::{
    Bits, Float, Format, Mask, Polar, Table, Words, fine_uniform, uniform,
};

use super::emitter::Emitter;
use super::value::{F32, F64, Kind, Pred, U32, U64, Value};

/// `U32` or `U64`.
pub(super) trait Integer: Kind {
    fn from_short(value: Value<'_, U32>) -> Value<'_, Self>;
    fn to_short(value: Value<'_, Self>) -> Value<'_, U32>;
}

impl Integer for U32 {
    fn from_short(value: Value<'_, U32>) -> Value<'_, Self> {
        value
    }

    fn to_short(value: Value<'_, Self>) -> Value<'_, U32> {
        value
    }
}

impl Integer for U64 {
    fn from_short(value: Value<'_, U32>) -> Value<'_, Self> {
        value.widen()
    }

    fn to_short(value: Value<'_, Self>) -> Value<'_, U32> {
        value.low()
    }
}

/// `F32` or `F64`.
pub(super) trait Real: Kind {
    type Integer: Integer;
    const FORMAT: &'static Format;

    /// The bits of the nearest number.
    fn bits(value: f64) -> u64;
    /// The uniform of a 64-bit fraction.
    fn point(fraction: Value<'_, U64>) -> Value<'_, Self>;
    /// The two normals of a word of Philox.
    fn normals(word: Value<'_, U64>) -> [Value<'_, Self>; 2];
}

impl Real for F64 {
    type Integer = U64;
    const FORMAT: &'static Format = f64::FORMAT;

    fn bits(value: f64) -> u64 {
        value.to_bits()
    }

    fn point(fraction: Value<'_, U64>) -> Value<'_, Self> {
        fine_uniform(fraction)
    }

    fn normals(word: Value<'_, U64>) -> [Value<'_, Self>; 2] {
        Polar::of_word(word).normals()
    }
}

impl Real for F32 {
    type Integer = U32;
    const FORMAT: &'static Format = f32::FORMAT;

    fn bits(value: f64) -> u64 {
        (value as f32).to_bits().into()
    }

    fn point(fraction: Value<'_, U64>) -> Value<'_, Self> {
        uniform(fraction.shr(32).low())
    }

    fn normals(word: Value<'_, U64>) -> [Value<'_, Self>; 2] {
        // One conversion rounds the midpoint of the radius's cell, which a CPU builds in pieces.
        let (high, low) = (word.and(word.constant(!0xFF_FFFF)), word.low());
        let radius = high.or(word.constant(1 << 23)).rounded::<Self>().to_bits();
        // The logarithm's first step is to add to the bits too, and the two become one.
        let radius = Float::from_bits(radius.minus(radius.constant(64 << Self::FORMAT.mantissa)));
        Polar::of_radius_and_angle(radius, low).normals()
    }
}

impl Emitter {
    pub(super) fn float<R: Real>(&self, value: f64) -> Value<'_, R> {
        Value::immediate(self, R::bits(value))
    }
}

impl<'a, K: Kind> Value<'a, K> {
    /// The nearest float to this float or integer.
    pub(super) fn rounded<R: Real>(self) -> Value<'a, R> {
        match (K::TYPE, R::TYPE) {
            ("f32", "f32") | ("f64", "f64") => self.op("mov", &[]),
            ("f32", "f64") => self.op("cvt.f64", &[]),
            (_, to) => self.op(&format!("cvt.rn.{to}"), &[]),
        }
    }

    fn bitwise(self, opcode: &str, other: impl std::fmt::Display) -> Self {
        self.code.op(format_args!("{opcode}.{}", K::BITS), &[&self, &other])
    }
}

impl<'a, R: Real> Value<'a, R> {
    /// The entry that this names among `last + 1`: rounded toward zero and clamped, NaN giving 0.
    pub(super) fn entry(self, last: Value<'a, U32>) -> Value<'a, U32> {
        // What `cvt` makes of NaN depends on the types.
        let zero = self.constant(0.0);
        zero.less(self).pick(self, zero).op::<U32>("cvt.rzi.u32", &[]).op("min", &[last])
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<R: Real> $trait for Value<'_, R> {
            type Output = Self;

            // Naming the rounding also stops the assembler from fusing it with a neighbour.
            fn $method(self, other: Self) -> Self {
                self.op(concat!(stringify!($method), ".rn"), &[other])
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<R: Real> Neg for Value<'_, R> {
    type Output = Self;

    fn neg(self) -> Self {
        self.op("neg", &[])
    }
}

impl<'a, R: Real> Float for Value<'a, R> {
    type Bits = Value<'a, R::Integer>;
    type Mask = Value<'a, Pred>;
    const FORMAT: &'static Format = R::FORMAT;

    fn constant(self, value: f64) -> Self {
        // An instruction has room for the top half of a double. The rest takes two moves, or one load.
        match R::bits(value) {
            bits if R::CLASS == 2 && bits as u32 != 0 => self.code.read(self.code.fixed_slot(bits)),
            _ => self.code.float(value),
        }
    }

    fn mul_add(self, a: Self, b: Self) -> Self {
        self.op("fma.rn", &[a, b])
    }

    fn sqrt(self) -> Self {
        self.op("sqrt.rn", &[])
    }

    fn abs(self) -> Self {
        self.op("abs", &[])
    }

    fn floor(self) -> Self {
        self.op(&format!("cvt.rmi.{}", R::TYPE), &[])
    }

    fn nearest(self) -> Self {
        self.op(&format!("cvt.rni.{}", R::TYPE), &[])
    }

    fn less(self, other: Self) -> Self::Mask {
        self.op("setp.lt", &[other])
    }

    fn at_most(self, other: Self) -> Self::Mask {
        self.op("setp.le", &[other])
    }

    fn equal(self, other: Self) -> Self::Mask {
        self.op("setp.eq", &[other])
    }

    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        mask.pick(yes, no)
    }

    fn to_bits(self) -> Self::Bits {
        self.cast()
    }

    fn from_bits(bits: Self::Bits) -> Self {
        bits.cast()
    }

    fn lookup(table: &'static Table, index: Self::Bits) -> Self {
        // Constant memory would serve one distinct index at a time.
        let (code, index) = (index.code, R::Integer::to_short(index));
        let address = code.tables().plus(index.and(code.int(7)).shl(3));
        code.load("shared", address, code.table(table.doubles.map(R::bits)))
    }

    fn rarely(mask: Self::Mask, usual: Self, rare: impl FnOnce() -> Self) -> Self {
        let result = usual.variable();
        usual.code.when(mask, || result.set(rare()));
        result
    }
}

impl<I: Integer> Bits for Value<'_, I> {
    fn constant(self, value: u64) -> Self {
        Self::immediate(self.code, value)
    }

    fn plus(self, other: Self) -> Self {
        self.op("add", &[other])
    }

    fn minus(self, other: Self) -> Self {
        self.op("sub", &[other])
    }

    fn and(self, other: Self) -> Self {
        self.bitwise("and", other)
    }

    fn or(self, other: Self) -> Self {
        self.bitwise("or", other)
    }

    fn xor(self, other: Self) -> Self {
        self.bitwise("xor", other)
    }

    fn shl(self, by: u32) -> Self {
        self.bitwise("shl", by)
    }

    fn shr(self, by: u32) -> Self {
        self.bitwise("shr", by)
    }
}

impl Words for Value<'_, U64> {
    fn widening_mul(self, other: Self) -> Self {
        self.low().op("mul.wide", &[other.low()])
    }

    fn reversed(self) -> Self {
        self.code.op("brev.b64", &[&self])
    }
}

impl Mask for Value<'_, Pred> {
    fn and(self, other: Self) -> Self {
        self.bitwise("and", other)
    }

    fn or(self, other: Self) -> Self {
        self.bitwise("or", other)
    }

    fn not(self) -> Self {
        self.op("not", &[])
    }
}
