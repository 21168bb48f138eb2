//! A tile's coordinates in a digital net.

use fearless_simd::prelude::*;
use mithra_core::plumbing::{Bits, digits, directions, fraction};
use mithra_core::random::DigitalNet;

use crate::simd::{Level, Longs, Quad};

/// Fills `quads` with one coordinate of each point from `first`.
pub(super) fn fill<Q: Quad>(
    level: Q::Level,
    quads: &mut [Q],
    (net, dimension): (&DigitalNet, usize),
    first: u64,
    keys: Option<[u64; 2]>,
) {
    let (directions, items) = (directions(net, dimension), (Q::ITEMS / Q::WIDE) as u64);
    let pattern = walk(level, net, dimension, 0);
    level.vectorize(
        #[inline(always)]
        || {
            let (mut index, mut digits) = (first, digits(net, first, dimension));
            let mut longs = [pattern; 2];
            let [a, b] = keys.unwrap_or_default();
            let keys = keys.and(Some([pattern.constant(a), pattern.constant(b)]));
            for quad in quads {
                for long in &mut longs[..Q::WIDE] {
                    // The net is linear, so an aligned run is the first run plus its own first point.
                    let run = match first.is_multiple_of(items) {
                        true => pattern.xor(pattern.constant(digits)),
                        false => walk(level, net, dimension, index),
                    };
                    *long = fraction(run, keys);
                    index = index.wrapping_add(items);
                    digits ^= directions[index.trailing_zeros() as usize % 64]
                        ^ directions[items.ilog2() as usize - 1];
                }
                *quad = Q::points(&longs);
            }
        },
    );
}

/// The digits of a quad of points. In Gray-code order, each is one direction number from the last.
#[inline(never)]
fn walk<S: Level>(level: S, net: &DigitalNet, dimension: usize, mut index: u64) -> Longs<S> {
    let (mut long, mut digits) = (Longs::ramp(level, 0, 0), digits(net, index, dimension));
    for lane in 0..S::u64s::LEN {
        for row in &mut long.0 {
            row.as_mut_slice()[lane] = digits;
            index = index.wrapping_add(1);
            digits ^= directions(net, dimension)[index.trailing_zeros() as usize % 64];
        }
    }
    long
}
