//! The option on a lognormal asset, in plain Rust or in a kernel.

use super::Kind;
use crate::math::{self, Real};

/// Stands for a zero that is divided by. Its square still fits a single.
pub(super) const TINY: f64 = 1e-15;

/// The value of the right to swap `cash` and an `asset`, both as present values. `spread` is the
/// standard deviation of the asset's logarithm at expiry.
pub(super) fn lognormal_option<R: Real>(kind: Kind, asset: R, cash: R, spread: R) -> R {
    let (half, spread) = (R::literal(0.5), math::max(spread, R::literal(TINY)));
    let centre = math::ln(asset / math::max(cash, asset * R::literal(TINY))) / spread;
    let (upper, lower) = (centre + half * spread, centre - half * spread);
    match kind {
        Kind::Call => asset * math::normal_cdf(upper) - cash * math::normal_cdf(lower),
        Kind::Put => cash * math::normal_cdf(-lower) - asset * math::normal_cdf(-upper),
    }
}
