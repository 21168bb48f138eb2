//! What the formulas need to know of a floating-point format.

/// Eight values, read by index. Eight fit one AVX-512 register, or two of AVX2.
#[derive(Debug)]
pub struct Table {
    /// The values as doubles.
    pub doubles: [f64; 8],
    /// The values as singles.
    pub singles: [f32; 8],
    /// The low half of each double's bits.
    pub low_halves: [u32; 8],
    /// The high half of each double's bits.
    pub high_halves: [u32; 8],
}

impl Table {
    pub(super) const fn new(doubles: [f64; 8]) -> Self {
        let mut table =
            Self { doubles, singles: [0.0; 8], low_halves: [0; 8], high_halves: [0; 8] };
        let mut i = 0;
        while i < 8 {
            table.singles[i] = doubles[i] as f32;
            table.low_halves[i] = doubles[i].to_bits() as u32;
            table.high_halves[i] = (doubles[i].to_bits() >> 32) as u32;
            i += 1;
        }
        table
    }
}

/// A format's layout and its fitted constants. Polynomials list their highest power first.
#[derive(Debug)]
pub struct Format {
    /// Bits in all.
    pub width: u32,
    /// Stored mantissa bits.
    pub mantissa: u32,
    /// The exponent's bias.
    pub bias: u32,
    /// ln 2, as a sum.
    pub(crate) ln_2: [f64; 2],
    /// Outside this range `exp` is 0 or infinite.
    pub(crate) exp_range: [f64; 2],
    /// 2^(j/8).
    pub(crate) exp_table: Table,
    /// (e^r − 1 − r) / r².
    pub(crate) exp: &'static [f64],
    /// The bits of the lower end of the octave to which `ln` reduces its argument.
    pub(crate) ln_start: u64,
    /// For each eighth of that octave, a number c near the inverse of its centre.
    pub(crate) ln_inverses: Table,
    /// −ln c.
    pub(crate) ln_logs: Table,
    /// (ln(1 + r) − r) / r².
    pub(crate) ln: &'static [f64],
    /// π/2, as a sum.
    pub(crate) half_pi: [f64; 3],
    /// From here on, three terms of π/2 are too few to reduce an angle.
    pub(crate) large_angle: f64,
    /// The power of two that keeps the last terms of `two_over_pi` from underflowing.
    pub(crate) two_over_pi_scale: f64,
    /// 2/π divided by `two_over_pi_scale`, as a sum.
    pub(crate) two_over_pi: &'static [f64],
    /// (sin r − r) / r³, in r².
    pub(crate) sin: &'static [f64],
    /// (cos r − 1 + r²/2) / r⁴, in r².
    pub(crate) cos: &'static [f64],
    /// √2 sin(πx/2) / x, in x².
    pub(crate) turn_sin: &'static [f64],
    /// −√2 cos(πx/2), in x².
    pub(crate) turn_cos: &'static [f64],
    /// Φ(−x) e^(x²/2) (x + 4), in 4/(x + 4) − ½.
    pub(crate) normal_tail: &'static [f64],
    /// Φ⁻¹(p) / (2p − 1), in w − 3, where w = −ln(4p(1 − p)) is at most 6.
    pub(crate) quantile_centre: &'static [f64],
    /// |Φ⁻¹(p)| / √w, in ln w − 2.5, from there until ln w is 3.25.
    pub(crate) quantile_near: &'static [f64],
    /// The same in ln w − 5, for the rest.
    pub(crate) quantile_far: &'static [f64],
    /// 2/3, as a sum.
    pub(crate) two_thirds: [f64; 2],
    /// (e^r − 1 − r) / r², for r up to ½ ln 2.
    pub(crate) exp_m1: &'static [f64],
    /// (2 atanh s − 2s − ⅔s³) / s⁵, in s².
    pub(crate) atanh: &'static [f64],
    /// (tanh x − x) / x³, in x².
    pub(crate) tanh: &'static [f64],
    /// (atan x − x) / x³, in x².
    pub(crate) atan: &'static [f64],
    /// (asin x − x) / x³, in x².
    pub(crate) asin: &'static [f64],
    /// erf(x) / x − 1, in x².
    pub(crate) erf: &'static [f64],
    /// (1 + 2x) e^(x²) erfc(x) − 1, in (x − 4) / (x + 4).
    pub(crate) erfc: &'static [f64],
    /// ln Γ(1 + z) / z.
    pub(crate) ln_gamma_near_1: &'static [f64],
    /// ln Γ(2 + z) / z.
    pub(crate) ln_gamma_near_2: &'static [f64],
    /// x times what Stirling's formula lacks of ln Γ(x), in 1/x².
    pub(crate) stirling: &'static [f64],
}

impl Format {
    /// 2^mantissa, from where neighbouring numbers are one apart.
    #[inline(always)]
    pub const fn integers(&self) -> f64 {
        (1u64 << self.mantissa) as f64
    }

    /// The bits of 2^exponent.
    #[inline(always)]
    pub(crate) const fn power_bits(&self, exponent: u32) -> u64 {
        ((self.bias + exponent) as u64) << self.mantissa
    }
}
