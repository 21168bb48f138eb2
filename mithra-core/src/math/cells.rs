//! How finely a sketch of quantiles tells values apart.
//!
//! Values share a *cell* if their bits differ only in some number of low ones. A sketch ignores the
//! fewest that leave it `CELLS` cells. That depends on the set of values alone and only rises as
//! the set grows, and cells nest. So sketches merge to the same bits in any order.

/// The cells that a sketch keeps, unless it already ignores [`MOST_IGNORED`] bits.
pub(crate) const CELLS: usize = 1 << 12;
/// Values in a cell always agree in sign, exponent and ten bits of mantissa.
pub const MOST_IGNORED: u32 = 52 - 10;

/// The low bits that must be ignored for the floats with these bits to share a cell.
#[inline]
pub fn differing_bits(a: u64, b: u64) -> u32 {
    u64::BITS - (a ^ b).leading_zeros()
}

/// The low bits that a sketch of the floats with these bits ignores.
pub fn ignored_bits(mut floats: Vec<u64>) -> u32 {
    if floats.len() <= CELLS {
        return 0;
    }
    floats.sort_unstable();
    // There is a cell for each gap between neighbours that is not ignored, and one more.
    let mut gaps = Vec::from_iter(floats.windows(2).map(|pair| differing_bits(pair[0], pair[1])));
    MOST_IGNORED.min(*gaps.select_nth_unstable_by(CELLS - 1, |a, b| b.cmp(a)).1)
}
