//! What is known of the size of a value that is made of draws, which spares a function its checks.

use mithra_core::plumbing::{Distribution, Lane, Unary};

use crate::tile::chain::Opcode;
use crate::tile::tables::rounded;

/// The least and the greatest that a value can be. It is then not NaN.
pub(super) type Bounds<L> = Option<[L; 2]>;

pub(super) fn of_draw<L: Lane>(distribution: Distribution) -> Bounds<L> {
    let bounds = match distribution {
        // Its radius is at most √(2 ln 2^41).
        Distribution::Normal => [-8.0, 8.0],
        Distribution::Uniform => [0.5_f64.powi(33), 1.0],
        Distribution::Word => return None,
    };
    Some(bounds.map(rounded))
}

pub(super) fn of_constant<L: Lane>(value: L) -> Bounds<L> {
    value.into().is_finite().then_some([value; 2])
}

/// An operation that is linear in each operand has its extremes at corners, and rounding keeps order.
pub(super) fn of_link<L: Lane>(opcode: Opcode, operands: [Bounds<L>; 3]) -> Bounds<L> {
    use Opcode::*;
    if !matches!(
        opcode,
        Keep | Neg
            | Add
            | Sub
            | SubFrom
            | Mul
            | MulAdd
            | MulSub
            | NegMulAdd
            | AddProduct
            | SubFromProduct
            | SubProduct
    ) {
        return None;
    }
    let [a, x, y] = [0, 1, 2].map(|i| operands[if i <= opcode.operands() { i } else { 0 }]);
    let (a, x, y) = (a?, x?, y?);
    let mut corners = (0..8).map(|i| of_constant(opcode.apply(a[i & 1], x[i >> 1 & 1], y[i >> 2])));
    let first = corners.next()??;
    corners.try_fold(first, |[low, high], corner| {
        corner.map(|[value, _]| [low.lowered_to(value), high.raised_to(value)])
    })
}

/// Whether a function needs none of its rare cases within these bounds.
pub(super) fn is_ordinary<L: Lane>(op: Unary, bounds: Bounds<L>) -> bool {
    // These hold in either precision.
    let [least, most] = match op {
        Unary::Exp => [-80.0, 80.0],
        Unary::Ln => [f32::MIN_POSITIVE.into(), f64::MAX],
        Unary::Sin | Unary::Cos => [-1e4, 1e4],
        _ => return false,
    };
    bounds.is_some_and(|[low, high]| least <= low.into() && high.into() <= most)
}
