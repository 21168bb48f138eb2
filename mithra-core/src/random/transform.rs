//! From random words to uniforms and normals.

use crate::math::lanes::{Bits, Float, polynomial};
use crate::math::ln::ln_of_draw;

const fn two_to_minus(power: u32) -> f64 {
    1.0 / (1u64 << power) as f64
}

/// 1 + `fraction` / 2^bits, for `fraction` below 2^bits.
#[inline(always)]
fn above_one<F: Float>(fraction: F::Bits, bits: u32) -> F {
    let format = F::FORMAT;
    F::from_bits(fraction.shl(format.mantissa - bits).or(fraction.constant(format.power_bits(0))))
}

/// `integer` / 2^bits + `offset`, exactly. The format must hold 2^(mantissa − bits) − `offset`.
#[inline(always)]
fn fixed_point<F: Float>(integer: F::Bits, bits: u32, offset: f64) -> F {
    let format = F::FORMAT;
    let exponent = format.mantissa - bits;
    let x = F::from_bits(integer.or(integer.constant(format.power_bits(exponent))));
    x - x.constant((1u64 << exponent) as f64 - offset)
}

/// The midpoint of the cell that a 32-bit word names: one of 2^32 cells in `f64`, and of 2^23,
/// by its top bits, in `f32`. The word is the whole lane.
#[inline(always)]
pub fn uniform<F: Float>(word: F::Bits) -> F {
    if F::FORMAT.width == 64 {
        fixed_point(word, 32, two_to_minus(33))
    } else {
        fixed_point(word.shr(9), 23, two_to_minus(24))
    }
}

/// The midpoint of the cell, one of 2^52, that a 64-bit fraction lies in. It is for `f64` only.
#[inline(always)]
pub fn fine_uniform<F: Float>(fraction: F::Bits) -> F {
    fixed_point(fraction.shr(12), 52, two_to_minus(53))
}

/// Box and Muller's pair of normals, √(−2 ln u) (cos θ, sin θ), before it is worked out.
///
/// θ is π(x + ½), turned by a further π where the top bit of `turn` is set.
#[derive(Clone, Copy, Debug)]
pub struct Polar<F: Float> {
    u: F,
    x: F,
    turn: F::Bits,
}

impl<F: Float> Polar<F> {
    /// In `f64`, from a 64-bit word: 40 bits of radius above 24 of angle.
    #[inline(always)]
    pub fn of_word(word: F::Bits) -> Self {
        let u = fixed_point(word.shr(24), 40, two_to_minus(41));
        // With 23 bits after the point, the half step would be rounded out of the constant.
        let x = fixed_point(word.shl(1).and(word.constant(0xFF_FFFE)), 24, two_to_minus(24) - 0.5);
        Self { u, x, turn: word.shl(40) }
    }

    /// The same pair in `f32`, from the two halves of the word.
    #[inline(always)]
    pub fn of_halves(high: F::Bits, low: F::Bits) -> Self {
        let top = fixed_point::<F>(high.shr(9), 23, 0.0);
        let rest = high.and(high.constant(0x1FF)).shl(8).or(low.shr(24));
        let rest = above_one::<F>(rest, 17) - top.constant(1.0 - two_to_minus(18));
        Self::of_radius_and_angle(rest.mul_add(top.constant(two_to_minus(23)), top), low)
    }

    /// The same from the low half, and the `f32` that is nearest to the word's uniform of 40 bits.
    #[inline(always)]
    pub fn of_radius_and_angle(u: F, low: F::Bits) -> Self {
        // 1.5 − 2^−24 is not an `f32`, so the half step is added apart.
        let x = fixed_point::<F>(low.and(low.constant(0x7F_FFFF)), 23, -0.5);
        Self { u, x: x + x.constant(two_to_minus(24)), turn: low.shl(8) }
    }

    /// The two normals.
    #[inline(always)]
    pub fn normals(self) -> [F; 2] {
        self.normals_at(self.squared_radius().sqrt())
    }

    /// The first half of the work.
    #[inline(always)]
    pub fn squared_radius(self) -> F {
        ln_of_draw(self.u) * self.u.constant(-2.0)
    }

    /// The second half, given the root of the first. It doubles an angle of at most π/4, which
    /// needs short polynomials and no swap by quadrant.
    #[inline(always)]
    pub fn normals_at(self, radius: F) -> [F; 2] {
        let (Self { x, turn, .. }, format) = (self, F::FORMAT);
        let sign = turn.and(turn.constant(1 << (format.width - 1)));
        let radius = F::from_bits(radius.to_bits().xor(sign));
        let z = x * x;
        let sine = x * polynomial(z, format.turn_sin);
        let scaled = radius * sine;
        [scaled * polynomial(z, format.turn_cos), (-scaled).mul_add(sine, radius)]
    }
}
