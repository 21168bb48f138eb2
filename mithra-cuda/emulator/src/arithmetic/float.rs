//! Floating-point arithmetic, with the GPU's NaNs.

use std::ops::{Add, Div, Mul, Sub};

use super::Formula;
use crate::ptx::types::Type;

pub trait Float:
    'static
    + Copy
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    const TYPE: Type;
    fn decode(bits: u64) -> Self;
    /// The bits of a result. A NaN may take its payload from `first`, or else from `second`.
    fn encode(self, first: u64, second: u64) -> u64;
    fn fused(self, factor: Self, addend: Self) -> Self;
    fn root(self) -> Self;
}

impl Float for f32 {
    const TYPE: Type = Type::F32;

    fn decode(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    fn encode(self, _: u64, _: u64) -> u64 {
        if self.is_nan() { 0x7fff_ffff } else { self.to_bits().into() }
    }

    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    fn root(self) -> Self {
        self.sqrt()
    }
}

impl Float for f64 {
    const TYPE: Type = Type::F64;

    fn decode(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn encode(self, first: u64, second: u64) -> u64 {
        let nan = nan_or::<f64>(first, nan_or::<f64>(second, 0xfff8 << 48)) | 1 << 51;
        if self.is_nan() { nan } else { self.to_bits() }
    }

    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    fn root(self) -> Self {
        self.sqrt()
    }
}

fn nan_or<F: Float>(bits: u64, otherwise: u64) -> u64 {
    if F::decode(bits).into().is_nan() { bits } else { otherwise }
}

pub fn find<F: Float>(head: &[&str], inexact: bool) -> Option<Formula> {
    let ty = F::TYPE;
    let sign = 1 << (ty.bits() - 1);
    Some(match head {
        // The assembler is free to fuse these. Leaving them unfused is one permitted result.
        [name @ ("add" | "sub" | "mul")] if inexact => return find::<F>(&[name, "rn"], inexact),
        ["add", "rn"] => binary(F::add),
        ["sub", "rn"] => binary(F::sub),
        ["mul", "rn"] => binary(F::mul),
        ["div", "rn"] => {
            Formula::new(ty, &[ty, ty], |a, b, _| (F::decode(a) / F::decode(b)).encode(a, b))
        }
        ["fma", "rn"] => Formula::new(ty, &[ty; 3], |a, b, c| {
            F::decode(a).fused(F::decode(b), F::decode(c)).encode(b, nan_or::<F>(c, a))
        }),
        ["sqrt", "rn"] => Formula::new(ty, &[ty], |a, _, _| F::decode(a).root().encode(a, a)),
        ["neg"] => Formula::new(ty, &[ty], move |a, _, _| F::decode(a ^ sign).encode(a, a)),
        ["abs"] => Formula::new(ty, &[ty], move |a, _, _| F::decode(a & !sign).encode(a, a)),
        ["rcp", "approx", "ftz"] if inexact && ty == Type::F64 => {
            Formula::new(ty, &[ty], |a, _, _| coarse_reciprocal(a))
        }
        _ => return None,
    })
}

/// Of two NaNs the second wins, which exposes code that relies on x86 choosing the first.
fn binary<F: Float>(operator: impl Fn(F, F) -> F + Copy + Send + Sync + 'static) -> Formula {
    Formula::new(F::TYPE, &[F::TYPE; 2], move |a, b, _| {
        operator(F::decode(a), F::decode(b)).encode(b, a)
    })
}

/// Reads and writes only the upper 32 bits, and flushes subnormals to zero.
fn coarse_reciprocal(bits: u64) -> u64 {
    let coarsen = |x: f64| {
        let x = if x.is_subnormal() { 0f64.copysign(x) } else { x };
        f64::from_bits(x.to_bits() >> 32 << 32)
    };
    let value = f64::from_bits(bits);
    if value.is_nan() { 0x7fff_ffff << 32 } else { coarsen(1.0 / coarsen(value)).to_bits() }
}
