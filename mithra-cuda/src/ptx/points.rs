//! An item's coordinates in a digital net.

use mithra_core::plumbing::{Bits, directions, fraction, scramble_keys};
use mithra_core::random::DigitalNet;

use super::emitter::{Emitter, Slot};
use super::lanes::Real;
use super::value::{U64, Value};

/// A dimension's words: its two keys, then for each four bits of the Gray code, the sixteen sums
/// of their direction numbers.
const WORDS: u64 = 2 + 16 * 16;

#[derive(Clone, Copy)]
pub(super) struct Net {
    offset: Slot,
    last_dimension: Slot,
    scrambled: bool,
}

impl Net {
    pub(super) fn new(code: &Emitter, net: &DigitalNet, scrambled: bool, seed: u64) -> Self {
        let words = |dimension| {
            let sums = directions(net, dimension).chunks(4).flat_map(|four| {
                (0..16).map(|bits| {
                    (0..4).filter(|i| bits >> i & 1 == 1).fold(0, |sum, i| sum ^ four[i])
                })
            });
            scramble_keys(seed, dimension).into_iter().chain(sums)
        };
        let offset = code.data((0..net.dimensions()).flat_map(words));
        Self { offset, last_dimension: code.slot(net.dimensions() as u64 - 1), scrambled }
    }

    pub(super) fn point<'a, R: Real>(
        self,
        index: Value<'a, U64>,
        dimension: Value<'a, R>,
    ) -> Value<'a, R> {
        let code = index.code;
        let first = dimension.entry(code.read(self.last_dimension)).times(code.int(WORDS));
        let word = |at| code.read_data::<U64>(self.offset, at);
        let keys = self.scrambled.then(|| [0, 1].map(|i| word(first.plus(code.int(i)))));

        let (gray, digits, sums) =
            (index.xor(index.shr(1)), index.constant(0).variable(), first.plus(code.int(2)));
        code.loop_while(
            || gray.op("setp.ne", &[gray.constant(0)]),
            || {
                digits.set(digits.xor(word(sums.plus(gray.low().and(code.int(15))))));
                sums.set(sums.plus(code.int(16)));
                gray.set(gray.shr(4));
            },
        );
        R::point(fraction(digits, keys))
    }
}
