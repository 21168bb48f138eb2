//! A tile's draws. Philox runs in a loop of its own, which leaves it all the vector registers.

use fearless_simd::prelude::*;
use mithra_core::plumbing::{Bits, Distribution, RoundKeys, Site, philox};

use super::GROUP;
use crate::simd::{Half, Level, Longs, Quad};

pub(super) struct Generator<Q: Quad> {
    level: Q::Level,
    keys: RoundKeys<<Q::Level as Simd>::u64s>,
    /// Philox's two words for each of the blocks last made.
    blocks: Vec<[Longs<Q::Level>; 2]>,
    /// The draws of the following blocks, for paths that straddle two.
    following: Vec<Q>,
}

/// The first two words of the counters of one quad of blocks: `first + row * by_row + lane * by_lane`.
/// Each further quad adds its number of items.
#[derive(Clone, Copy)]
struct Counters {
    first: u64,
    by_row: u64,
    by_lane: u64,
}

impl<Q: Quad> Generator<Q> {
    pub(super) fn new(level: Q::Level, seed: u64) -> Self {
        let keys = RoundKeys(
            RoundKeys::new(seed).0.map(|round| round.map(|key| SimdBase::splat(level, key))),
        );
        Self { level, keys, blocks: Vec::new(), following: Vec::new() }
    }

    /// Fills `quads` with a draw for each path from `first_path`. Four paths share a block.
    pub(super) fn draw_paths(&mut self, site: Site, first_path: u64, quads: &mut [Q]) {
        self.draw_blocks(site, first_path / 4, quads);
        let skip = first_path as usize % 4;
        if skip > 0 {
            let mut following = std::mem::take(&mut self.following);
            following.resize(quads.len(), quads[0]);
            self.draw_blocks(site, first_path / 4 + 1, &mut following);
            quads
                .iter_mut()
                .zip(&following)
                .for_each(|(quad, &next)| *quad = quad.shifted(next, skip));
            self.following = following;
        }
    }

    fn draw_blocks(&mut self, site: Site, first: u64, quads: &mut [Q]) {
        self.encrypt(
            Counters { first, by_row: Q::LANES as u64, by_lane: 1 },
            0,
            site,
            quads.len() / GROUP,
        );
        self.transform(
            site,
            #[inline(always)]
            |i, draws| {
                quads[i * GROUP..][..GROUP].copy_from_slice(&Q::transpose(draws));
            },
        );
    }

    /// Fills `len` quads of each of four registers with the draws of four steps, for each path
    /// from `first_path`.
    pub(super) fn draw_steps(
        &mut self,
        site: Site,
        (first, block): (u64, u32),
        registers: &mut [Q],
        len: usize,
    ) {
        self.encrypt(Counters { first, by_row: 1, by_lane: 4 }, block, site, len);
        let capacity = registers.len() / 4;
        self.transform(
            site,
            #[inline(always)]
            |i, [a, b, c, d]| {
                registers[i] = a;
                registers[capacity + i] = b;
                registers[2 * capacity + i] = c;
                registers[3 * capacity + i] = d;
            },
        );
    }

    /// Makes `count` quads of blocks.
    fn encrypt(&mut self, counters: Counters, step: u32, site: Site, count: usize) {
        let Self { level, ref keys, ref mut blocks, .. } = *self;
        level.vectorize(
            #[inline(always)]
            || {
                let ramp = Longs::ramp(level, counters.by_row, counters.by_lane);
                blocks.resize(count * Q::WIDE, [ramp; 2]);
                let (step, tag) = (ramp.constant(step.into()), ramp.constant(site.tag().into()));
                let low = |i: usize| {
                    let lanes = (i % Q::WIDE * Q::LANES / Q::WIDE) as u64 * counters.by_lane;
                    counters.first.wrapping_add((i / Q::WIDE * Q::ITEMS) as u64 + lanes)
                };
                let high = counters.first >> 32;
                // Unless a carry reaches the second word, three words are the same for all, and so
                // are parts of the first rounds.
                if counters.first.wrapping_add((count * Q::ITEMS) as u64) >> 32 == high {
                    for (i, block) in blocks.iter_mut().enumerate() {
                        let counter =
                            [ramp.plus(ramp.constant(low(i))), ramp.constant(high), step, tag];
                        encrypt(counter, keys, block);
                    }
                } else {
                    for (i, block) in blocks.iter_mut().enumerate() {
                        let path = ramp.plus(ramp.constant(low(i)));
                        encrypt([path, path.shr(32), step, tag], keys, block);
                    }
                }
            },
        );
    }

    /// Calls `keep` with the number and the four draws of each quad of blocks.
    #[inline(always)]
    fn transform(&self, site: Site, mut keep: impl FnMut(usize, [Q; 4])) {
        let blocks = self.blocks.chunks_exact(Q::WIDE).enumerate();
        self.level.vectorize(
            #[inline(always)]
            || match site.distribution {
                Distribution::Normal => {
                    for (i, blocks) in blocks {
                        keep(i, Q::draws(blocks, Distribution::Normal));
                    }
                }
                Distribution::Uniform => {
                    for (i, blocks) in blocks {
                        keep(i, Q::draws(blocks, Distribution::Uniform));
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn encrypt<S: Level>(counter: [Longs<S>; 4], keys: &RoundKeys<S::u64s>, block: &mut [Longs<S>; 2]) {
    if S::ROOMY {
        *block = philox(
            counter,
            #[inline(always)]
            |round, word| Longs([keys.0[round][word]; 4]),
        );
        return;
    }
    macro_rules! half {
        ($a:literal $b:literal) => {
            let [w, x, y, z] = counter;
            let half = [
                Half([w.0[$a], w.0[$b]]),
                Half([x.0[$a], x.0[$b]]),
                Half([y.0[$a], y.0[$b]]),
                Half([z.0[$a], z.0[$b]]),
            ];
            let [first, second] = philox::<Half<S>>(
                half,
                #[inline(always)]
                |round, word| Half([keys.0[round][word]; 2]),
            );
            ([block[0].0[$a], block[0].0[$b]], [block[1].0[$a], block[1].0[$b]]) =
                (first.0, second.0);
        };
    }
    half!(0 1);
    half!(2 3);
}
