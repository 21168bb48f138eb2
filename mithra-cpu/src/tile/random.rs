//! A tile's draws. Philox runs in a loop of its own, which leaves it all the vector registers.

use fearless_simd::prelude::*;
use mithra_core::plumbing::{Bits, Distribution, RoundKeys, Site, philox, uniform};

use super::GROUP;
use crate::simd::{Level, Longs, Quad};

pub(super) struct Generator<Q: Quad> {
    level: Q::Level,
    keys: RoundKeys<<Q::Level as Simd>::u64s>,
    /// Philox's two words for each of the blocks last made.
    blocks: Vec<[Longs<Q::Level>; 2]>,
    /// The radii of their normals, squared until a turn before each is used.
    radii: Vec<Q>,
    /// The draws of the following blocks, for paths that straddle two.
    following: Vec<Q>,
}

/// The first two words of the counters of one quad of blocks: `first + row * by_row + lane * by_lane`.
/// Each further quad adds its number of items.
#[derive(Clone, Copy)]
struct Counters<'a> {
    first: u64,
    by_row: u64,
    by_lane: u64,
    /// Or else, by slot, what is added to `first`.
    items: Option<&'a [u64]>,
}

impl<Q: Quad> Generator<Q> {
    pub(super) fn new(level: Q::Level, seed: u64) -> Self {
        let keys = RoundKeys(
            RoundKeys::new(seed).0.map(|round| round.map(|key| SimdBase::splat(level, key))),
        );
        Self { level, keys, blocks: Vec::new(), radii: Vec::new(), following: Vec::new() }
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
            Counters { first, by_row: Q::LANES as u64, by_lane: 1, items: None },
            0,
            site,
            quads.len() / GROUP,
        );
        self.transform(
            site,
            #[inline(always)]
            |i, word, [a, b]| {
                for (row, quad) in quads[i * GROUP..][..GROUP].iter_mut().enumerate() {
                    quad.row_mut(2 * word).copy_from_slice(a.row(row));
                    quad.row_mut(2 * word + 1).copy_from_slice(b.row(row));
                }
            },
        );
    }

    /// Fills `len` quads of each of four registers with the draws of four steps, for each path
    /// from `first`, or if there are `items` for those of them.
    pub(super) fn draw_steps(
        &mut self,
        site: Site,
        (first, block): (u64, u64),
        items: Option<&[u64]>,
        registers: &mut [Q],
        len: usize,
    ) {
        self.encrypt(Counters { first, by_row: 1, by_lane: 4, items }, block, site, len);
        let capacity = registers.len() / 4;
        self.transform(
            site,
            #[inline(always)]
            |i, word, [a, b]| {
                registers[2 * word * capacity + i] = a;
                registers[(2 * word + 1) * capacity + i] = b;
            },
        );
    }

    /// Makes `count` quads of blocks.
    fn encrypt(&mut self, counters: Counters<'_>, block: u64, site: Site, count: usize) {
        let Self { level, ref keys, ref mut blocks, .. } = *self;
        level.vectorize(
            #[inline(always)]
            || {
                let ramp = Longs::ramp(level, counters.by_row, counters.by_lane);
                blocks.resize(count * Q::WIDE, [ramp; 2]);
                let [step, tag] = site.words(block);
                let (step, tag) = (ramp.constant(step.into()), ramp.constant(tag.into()));
                let low = |i: usize| {
                    let lanes = (i % Q::WIDE * Q::LANES / Q::WIDE) as u64 * counters.by_lane;
                    counters.first.wrapping_add((i / Q::WIDE * Q::ITEMS) as u64 + lanes)
                };
                let high = counters.first >> 32;
                // Unless a carry reaches the second word, three words are the same for all, and so
                // are parts of the first rounds.
                let span = counters.items.map_or(count * Q::ITEMS, <[u64]>::len);
                let carries = !share_high_word(counters.first, span);
                let listed = std::convert::identity(
                    #[inline(always)]
                    |items: &[u64], i: usize| {
                        let first = i / Q::WIDE * Q::ITEMS + i % Q::WIDE * Q::LANES / Q::WIDE;
                        Longs::load(level, &items[first..], Q::LANES)
                            .plus(ramp.constant(counters.first))
                    },
                );
                if carries {
                    for (i, block) in blocks.iter_mut().enumerate() {
                        let path = match counters.items {
                            Some(items) => listed(items, i),
                            None => ramp.plus(ramp.constant(low(i))),
                        };
                        *block = encrypt([path, path.shr(32), step, tag], keys);
                    }
                } else if let Some(items) = counters.items {
                    for (i, block) in blocks.iter_mut().enumerate() {
                        *block = encrypt([listed(items, i), ramp.constant(high), step, tag], keys);
                    }
                } else {
                    for (i, block) in blocks.iter_mut().enumerate() {
                        let counter =
                            [ramp.plus(ramp.constant(low(i))), ramp.constant(high), step, tag];
                        *block = encrypt(counter, keys);
                    }
                }
            },
        );
    }

    /// Calls `keep` with the number of each quad of blocks, that of a word, and its two draws.
    #[inline(always)]
    fn transform(&mut self, site: Site, mut keep: impl FnMut(usize, usize, [Q; 2])) {
        let Self { level, ref blocks, ref mut radii, .. } = *self;
        let words = 2 * blocks.len() / Q::WIDE;
        let blocks = |n: usize| &blocks[n / 2 * Q::WIDE..][..Q::WIDE];
        level.vectorize(
            #[inline(always)]
            || match site.distribution {
                // One loop would spill its values, and wait on each root.
                Distribution::Normal => {
                    radii.resize(words + 1, Q::splat(level, 0.0));
                    let radii = &mut radii[..=words];
                    for (n, radius) in radii[..words].iter_mut().enumerate() {
                        *radius = Q::polar(blocks(n), n % 2).squared_radius();
                    }
                    radii[0] = radii[0].sqrt();
                    for n in 0..words {
                        radii[n + 1] = radii[n + 1].sqrt();
                        keep(n / 2, n % 2, Q::polar(blocks(n), n % 2).normals_at(radii[n]));
                    }
                }
                Distribution::Uniform => {
                    for n in 0..words {
                        let [high, low] = Q::words(blocks(n), n % 2);
                        keep(n / 2, n % 2, [uniform(high.to_bits()), uniform(low.to_bits())]);
                    }
                }
                Distribution::Word => {
                    for n in 0..words {
                        keep(n / 2, n % 2, Q::words(blocks(n), n % 2));
                    }
                }
            },
        );
    }
}

/// Whether counters that start at `first` share their second word, for `span` of them.
#[inline(always)]
pub(super) fn share_high_word(first: u64, span: usize) -> bool {
    first.wrapping_add(span as u64) >> 32 == first >> 32
}

#[inline(always)]
fn encrypt<S: Level>(counter: [Longs<S>; 4], keys: &RoundKeys<S::u64s>) -> [Longs<S>; 2] {
    philox(
        counter,
        #[inline(always)]
        |round, word| Longs([keys.0[round][word]; 4]),
    )
}
