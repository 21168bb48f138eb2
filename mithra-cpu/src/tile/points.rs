//! A tile's coordinates in a digital net.

use fearless_simd::prelude::*;
use mithra_core::plumbing::{Bits, fraction};
use mithra_core::random::DigitalNet;

use crate::simd::{Longs, Quad};

/// Fills `quads` with one coordinate of each point from `first`.
pub(super) fn fill<Q: Quad>(
    level: Q::Level,
    quads: &mut [Q],
    (net, dimension): (&DigitalNet, usize),
    first: u64,
    keys: Option<[u64; 2]>,
) {
    let directions = net.directions(dimension);
    level.vectorize(
        #[inline(always)]
        || {
            // In Gray-code order, each point differs from the last by one direction number.
            let (mut index, mut digits) = (first, net.digits(first, dimension));
            let mut longs = [Longs::ramp(level, 0, 0); 2];
            let keys = keys.map(|[a, b]| [longs[0].constant(a), longs[0].constant(b)]);
            for quad in quads {
                for long in &mut longs[..Q::WIDE] {
                    for lane in 0..Q::LANES / Q::WIDE {
                        for row in &mut long.0 {
                            row.as_mut_slice()[lane] = digits;
                            index = index.wrapping_add(1);
                            digits ^= directions[index.trailing_zeros() as usize % 64];
                        }
                    }
                    *long = fraction(*long, keys);
                }
                *quad = Q::points(&longs);
            }
        },
    );
}
