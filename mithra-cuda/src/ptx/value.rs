//! Typed registers and immediates. An operation on them emits its instruction.

use std::fmt;
use std::marker::PhantomData;

use super::emitter::Emitter;

/// A PTX type.
pub(super) trait Kind: Copy + 'static {
    const TYPE: &'static str;
    /// The type of its registers. Floats and integers share them, so a cast of bits is free.
    const BITS: &'static str;
    /// 0 for a predicate, and otherwise the number of 32-bit words.
    const CLASS: usize;
    /// What comes before an immediate's digits.
    const PREFIX: &'static str;
}

macro_rules! kinds {
    ($($kind:ident: $type:literal $bits:literal $class:literal $prefix:literal,)*) => {$(
        #[derive(Clone, Copy)]
        pub(super) struct $kind;

        impl Kind for $kind {
            const TYPE: &'static str = $type;
            const BITS: &'static str = $bits;
            const CLASS: usize = $class;
            const PREFIX: &'static str = $prefix;
        }
    )*};
}

kinds! {
    Pred: "pred" "pred" 0 "",
    U32: "u32" "b32" 1 "0x",
    S32: "s32" "b32" 1 "0x",
    U64: "u64" "b64" 2 "0x",
    S64: "s64" "b64" 2 "0x",
    F32: "f32" "b32" 1 "0f",
    F64: "f64" "b64" 2 "0d",
}

#[derive(Clone, Copy)]
enum Operand {
    Register(u32),
    Immediate(u64),
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a, K> {
    pub(super) code: &'a Emitter,
    operand: Operand,
    kind: PhantomData<K>,
}

impl<K: Kind> fmt::Display for Value<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.operand {
            Operand::Register(number) => write!(f, "%{}{number}", ["p", "r", "rd"][K::CLASS]),
            Operand::Immediate(bits) if K::CLASS == 1 => {
                write!(f, "{}{:08X}", K::PREFIX, bits as u32)
            }
            Operand::Immediate(bits) => write!(f, "{}{bits:016X}", K::PREFIX),
        }
    }
}

impl<'a, K: Kind> Value<'a, K> {
    pub(super) fn register(code: &'a Emitter, number: u32) -> Self {
        Self { code, operand: Operand::Register(number), kind: PhantomData }
    }

    pub(super) fn immediate(code: &'a Emitter, bits: u64) -> Self {
        Self { code, operand: Operand::Immediate(bits), kind: PhantomData }
    }

    /// The same bits as another type.
    pub(super) fn cast<T: Kind>(self) -> Value<'a, T> {
        const { assert!(K::CLASS == T::CLASS) };
        Value { code: self.code, operand: self.operand, kind: PhantomData }
    }

    /// Emits `opcode.type result, self, rest…`.
    pub(super) fn op<T: Kind>(self, opcode: &str, rest: &[Self]) -> Value<'a, T> {
        let operands = [&self].into_iter().chain(rest).map(|operand| operand as &dyn fmt::Display);
        self.code.op(format_args!("{opcode}.{}", K::TYPE), &Vec::from_iter(operands))
    }

    /// A copy in a register of its own, which may be [`set`](Self::set).
    pub(super) fn variable(self) -> Self {
        self.op("mov", &[])
    }

    pub(super) fn set(self, value: Self) {
        self.code.line(format_args!("mov.{} {self}, {value}", K::TYPE));
    }
}

impl<'a> Value<'a, Pred> {
    pub(super) fn pick<K: Kind>(self, yes: Value<'a, K>, no: Value<'a, K>) -> Value<'a, K> {
        self.code.op(format_args!("selp.{}", K::TYPE), &[&yes, &no, &self])
    }
}

impl<'a> Value<'a, U32> {
    pub(super) fn times(self, other: Self) -> Self {
        self.op("mul.lo", &[other])
    }

    /// The full product with a constant.
    pub(super) fn scaled(self, factor: usize) -> Value<'a, U64> {
        self.op("mul.wide", &[self.code.int(factor as u64)])
    }

    pub(super) fn widen(self) -> Value<'a, U64> {
        self.op("cvt.u64", &[])
    }

    pub(super) fn below(self, other: Self) -> Value<'a, Pred> {
        self.op("setp.lt", &[other])
    }

    /// Whether any of these bits is set.
    pub(super) fn any(self, bits: u32) -> Value<'a, Pred> {
        let kept = self.code.op::<U32>("and.b32", &[&self, &bits]);
        kept.op("setp.ne", &[self.code.int(0)])
    }
}

impl<'a> Value<'a, U64> {
    pub(super) fn low(self) -> Value<'a, U32> {
        match self.operand {
            Operand::Immediate(bits) => self.code.int(bits),
            Operand::Register(_) => self.op("cvt.u32", &[]),
        }
    }
}
