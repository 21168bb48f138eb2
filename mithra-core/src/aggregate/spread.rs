//! Mean and variance that merge without cancellation, on any lanes.

use serde::{Deserialize, Serialize};

use crate::math::lanes::Float;

/// The location and scatter of some values.
///
/// Its formulas need no fused multiply-add, which a default x86-64 build would have to call for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread<F> {
    /// The first value.
    pub origin: F,
    /// The mean less the origin, so that data near 1e12 keeps its low digits.
    pub offset: F,
    /// The sum of squared distances from the mean.
    pub squares: F,
}

impl<F: Float> Spread<F> {
    /// The spread of one value.
    #[inline(always)]
    pub fn of(value: F) -> Self {
        Self { origin: value, offset: value.constant(0.0), squares: value.constant(0.0) }
    }

    /// The spread with these fields, in their order.
    #[inline(always)]
    pub fn from_fields([origin, offset, squares]: [F; 3]) -> Self {
        Self { origin, offset, squares }
    }

    /// Its fields, in their order.
    #[inline(always)]
    pub fn fields(self) -> [F; 3] {
        [self.origin, self.offset, self.squares]
    }

    /// `of(a).join(of(b), 1, 1)` in fewer steps. Only a zero offset's sign may differ.
    #[inline(always)]
    pub fn of_pair(a: F, b: F) -> Self {
        let gap = b - a;
        let offset = gap * a.constant(0.5);
        Self { origin: a, offset, squares: gap * offset }
    }

    /// Joins the spread of `left` values with that of the `right` that follow.
    #[inline(always)]
    pub fn join(self, other: Self, left: f64, right: f64) -> Self {
        self.join_weighted(
            other,
            self.origin.constant(right / (left + right)),
            self.origin.constant(left),
        )
    }

    /// `join` for two sides of `count` values each.
    #[inline(always)]
    pub fn join_halves(self, other: Self, count: F) -> Self {
        self.join_weighted(other, count.constant(0.5), count)
    }

    /// The bits of `join_halves` for a count that is a power of two. A product with that is exact, so
    /// lanes that have a multiply-add may fuse it.
    #[inline(always)]
    pub fn join_halves_fused(self, other: Self, count: F) -> Self {
        let gap = self.gap_to(other);
        let squares =
            (gap * (gap * count.constant(0.5))).mul_add(count, self.squares + other.squares);
        Self { squares, ..self.join_halves(other, count) }
    }

    /// From this mean to the other's.
    #[inline(always)]
    fn gap_to(self, other: Self) -> F {
        (other.origin - self.origin) + (other.offset - self.offset)
    }

    /// `join` for `left` values, and others that make up `share` of all.
    #[inline(always)]
    pub fn join_weighted(self, other: Self, share: F, left: F) -> Self {
        let gap = self.gap_to(other);
        let step = gap * share;
        Self {
            origin: self.origin,
            offset: self.offset + step,
            squares: (self.squares + other.squares) + gap * step * left,
        }
    }
}
