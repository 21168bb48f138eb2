//! Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).

use crate::math::lanes::Words;

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

/// The keys of the ten rounds, held as lanes.
#[derive(Clone, Copy, Debug)]
pub struct RoundKeys<W>(pub [[W; 2]; 10]);

impl RoundKeys<u64> {
    /// The keys for a seed, whose low half is word 0 of Philox's key.
    #[inline(always)]
    pub fn new(seed: u64) -> Self {
        let mut keys = [[0; 2]; 10];
        let mut key = [seed as u32, (seed >> 32) as u32];
        for round in &mut keys {
            *round = [key[0].into(), key[1].into()];
            key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
        }
        Self(keys)
    }
}

/// One block, as two 64-bit words: output words 0 and 1, then 2 and 3, the earlier one on top.
///
/// Each word of the counter is the low half of a lane. The high halves are never read, which
/// saves masking them in every round.
#[inline(always)]
pub fn philox<W: Words>(counter: [W; 4], key: impl Fn(usize, usize) -> W) -> [W; 2] {
    let [mut a, mut b, mut c, mut d] = counter;
    let (m, n) = (a.constant(MULTIPLIERS[0]), a.constant(MULTIPLIERS[1]));
    // Written out, so that what the first rounds make of constant words is made only once.
    macro_rules! rounds {
        ($($round:literal)*) => {$(
            let (p, q) = (a.widening_mul(m), c.widening_mul(n));
            a = q.shr(32).xor(b.xor(key($round, 0)));
            c = p.shr(32).xor(d.xor(key($round, 1)));
            // Before then, some of the words are constants.
            if $round > 1 {
                (a, c) = (a.abreast(), c.abreast());
            }
            (b, d) = (q, p);
        )*};
    }
    rounds!(0 1 2 3 4 5 6 7 8);
    let (p, q) = (a.widening_mul(m), c.widening_mul(n));
    [q.xor(b.xor(key(9, 0)).shl(32)), p.xor(d.xor(key(9, 1)).shl(32))]
}
