//! A tile's exponentials, by the quickest way that their size allows.

use fearless_simd::Simd;
use mithra_core::plumbing::{Mask, Unary, exp_of_moderate, is_moderate};

use super::compiled::Place;
use super::memory::Memory;
use crate::simd::{Level, Quad};

/// Sets `to` to e to the `power` of `from`. Mark `power` `#[inline(always)]`.
#[inline(always)]
pub(super) fn exponentiate<Q: Quad>(
    memory: &mut Memory<Q>,
    to: Place,
    from: Place,
    power: impl Fn(Q) -> Q + Copy,
) {
    if !Q::Level::SCALES && all_moderate(memory.level, memory.get(from), power) {
        memory.compute(
            to,
            from,
            #[inline(always)]
            move |x| exp_of_moderate(power(x)),
        );
    } else {
        memory.compute(
            to,
            from,
            #[inline(always)]
            move |x| Unary::Exp.apply(power(x)),
        );
    }
}

/// It sums squares, at one instruction each. There are whole groups of quads, so none is left over.
fn all_moderate<Q: Quad>(level: Q::Level, quads: &[Q], power: impl Fn(Q) -> Q) -> bool {
    level.vectorize(
        #[inline(always)]
        || {
            let [mut even, mut odd] = [Q::splat(level, 0.0); 2];
            for &[a, b] in quads.as_chunks().0 {
                let (a, b) = (power(a), power(b));
                (even, odd) = (a.mul_add(a, even), b.mul_add(b, odd));
            }
            Q::all(is_moderate(even).and(is_moderate(odd)))
        },
    )
}
