//! Integers, which lie in a tile's registers as the bits of one double or of two singles.

use fearless_simd::Simd;
use mithra_core::plumbing::{Integral, Lane};

use super::compiled::Halves;
use super::memory::Memory;
use crate::simd::Quad;

/// Runs an operation in a loop of its own, which the compiler vectorises where it can.
pub(super) fn compute<Q: Quad>(
    memory: &mut Memory<Q>,
    to: Halves,
    op: Integral,
    from: [Halves; 3],
) {
    macro_rules! dispatch {
        ($($name:ident)*) => {
            match op {
                $(Integral::$name => each(memory, to, from, #[inline(always)] |words| Integral::$name.apply::<Q::Lane>(words)),)*
            }
        };
    }
    dispatch!(Add Sub Mul MulHigh Div Rem And Or Xor Shl Shr ShrUnsigned CountOnes Less Equal Select FromNumber ToNumber);
}

#[inline(always)]
fn each<Q: Quad>(
    memory: &mut Memory<Q>,
    to: Halves,
    from: [Halves; 3],
    function: impl Fn([u64; 3]) -> u64,
) {
    let (to, level) = (to.map(|place| memory.start(place)), memory.level);
    level.vectorize(
        #[inline(always)]
        move || {
            for i in 0..memory.len {
                let quads = |[low, high]: Halves| [memory.quad(low, i), memory.quad(high, i)];
                let (a, b, c) = (quads(from[0]), quads(from[1]), quads(from[2]));
                let mut result = a;
                for slot in 0..Q::ITEMS {
                    let word = function([joined(&a, slot), joined(&b, slot), joined(&c, slot)]);
                    let slots = Q::slots_mut(&mut result);
                    (slots[slot], slots[Q::ITEMS + slot]) =
                        (Lane::from_word(word), Lane::from_word(word >> 32));
                }
                if Q::WIDE == 2 {
                    memory.quads[to[1] + i] = result[1];
                }
                memory.quads[to[0] + i] = result[0];
            }
        },
    );
}

#[inline(always)]
fn joined<Q: Quad>(halves: &[Q; 2], slot: usize) -> u64 {
    let [low, high] =
        [Q::slots(halves)[slot].to_word(), Q::slots(halves)[Q::ITEMS + slot].to_word()];
    if Q::WIDE == 2 { high << 32 | low } else { low }
}

/// Gives each item the integer that `of` does.
pub(super) fn fill<Q: Quad>(
    memory: &mut Memory<Q>,
    [low, high]: Halves,
    of: impl Fn(usize) -> u64,
) {
    for (half, place) in [(1, high), (0, low)].into_iter().skip(2 - Q::WIDE) {
        let slots = Q::slots_mut(memory.get_mut(place));
        (0..slots.len())
            .for_each(|item| slots[Q::slot(item)] = Lane::from_word(of(item) >> (32 * half)));
    }
}

/// An item's integer.
pub(super) fn get<Q: Quad>(memory: &Memory<Q>, [low, high]: Halves, item: usize) -> u64 {
    let half = |place| memory.lane(place, Q::slot(item)).to_word();
    if Q::WIDE == 2 { half(high) << 32 | half(low) } else { half(low) }
}
