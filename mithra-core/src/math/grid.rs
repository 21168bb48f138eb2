//! Doubles as a few integers, which add up with no rounding and so in any order.

use crate::math::lanes::{Bits, Float, two_sum};

/// The bits of a number that go to one limb. Its 64-bit sum then has room for 2^31 values.
const LIMB_BITS: i32 = 32;
/// The exponent of the least subnormal.
const FINEST: i32 = -1074;

/// The shape of some exact sums, and the units that they are kept in.
///
/// Each group has its count, and then for each limb a sum for each entry. After the groups comes
/// the count of the values that were refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// The number of groups.
    pub groups: usize,
    /// The entries that are summed.
    pub width: usize,
    /// The greatest magnitude that an entry may have.
    pub largest: f64,
    /// For each limb, 1.5 · 2^52 of its unit: adding that rounds a number to the unit.
    pub shifts: Vec<f64>,
}

impl Grid {
    /// The most values that 64-bit sums are sure to hold.
    pub(crate) const MOST_VALUES: u64 = 1 << 31;

    pub(crate) fn new(groups: usize, width: usize, largest: f64, resolution: f64) -> Self {
        // Subnormals count as the finest, and that is what they are multiples of.
        let exponent =
            |x: f64| if x.is_normal() { (x.to_bits() >> 52) as i32 - 1023 } else { FINEST };
        let (mut unit, mut shifts) = (exponent(largest.max(f64::MIN_POSITIVE)) + 2, Vec::new());
        while shifts.is_empty() || unit > exponent(resolution) {
            unit = (unit - LIMB_BITS).max(FINEST);
            shifts.push(f64::from_bits(((unit - FINEST + 1) as u64) << 52 | 1 << 51));
        }
        Self { groups, width, largest, shifts }
    }

    /// The integers of one group.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        1 + self.shifts.len() * self.width
    }

    /// The integers in all.
    pub fn words(&self) -> usize {
        self.groups * self.stride() + 1
    }

    /// Takes the next limb off `rest`, and gives it in two's complement.
    #[inline(always)]
    pub fn split<F: Float>(rest: &mut F, shift: F) -> F::Bits {
        let shifted = *rest + shift;
        *rest = *rest - (shifted - shift);
        shifted.to_bits().minus(shift.to_bits())
    }

    /// The sum that some limbs stand for, as a double and what that double is short of it.
    pub(crate) fn total(&self, limbs: impl Iterator<Item = i128>) -> (f64, f64) {
        let (mut high, mut low) = (0.0, 0.0);
        for (limb, shift) in limbs.zip(&self.shifts) {
            let (unit, head) = (shift / (3_u64 << 51) as f64, limb as f64);
            for term in [head * unit, limb.wrapping_sub(head as i128) as f64 * unit] {
                let (sum, lost) = two_sum(high, term);
                (high, low) = two_sum(sum, low + lost);
            }
        }
        (high, low)
    }
}
