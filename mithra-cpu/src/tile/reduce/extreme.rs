//! The least or the greatest value, and where it first is. Most tiles only show that they have none
//! better.

use fearless_simd::Simd;
use mithra_core::plumbing::Mask;

use super::{Machine, TileReducer};
use crate::simd::Quad;

pub(super) struct Extreme<S> {
    level: S,
    output: usize,
    /// 1 for the greatest. With −1 the least is the greatest too.
    sign: f64,
    /// The best so far, times the sign, and its offset in the node.
    best: Option<(f64, usize)>,
    items: usize,
}

impl<S> Extreme<S> {
    pub(super) fn new(level: S, output: usize, sign: f64) -> Self {
        Self { level, output, sign, best: None, items: 0 }
    }
}

impl<Q: Quad> TileReducer<Q> for Extreme<Q::Level> {
    fn add(&mut self, machine: &Machine<'_, Q>) {
        let (level, quads) = (self.level, machine.output(self.output));
        let first = self.items;
        self.items += quads.len() * Q::ITEMS;
        level.vectorize(
            #[inline(always)]
            || {
                let sign = Q::splat(level, self.sign);
                let mut tops = Q::splat(level, self.best.map_or(-f64::INFINITY, |(best, _)| best));
                let mut beaten = self.best.is_none();
                for &quad in quads {
                    beaten |= !Q::all((quad * sign).at_most(tops));
                }
                if !beaten || self.best.is_some_and(|(best, _)| best.is_nan()) {
                    return;
                }
                let mut ordered = tops.equal(tops);
                for &quad in quads {
                    tops = tops.raised_to(quad * sign);
                    ordered = ordered.and(quad.equal(quad));
                }
                let top = (0..Q::ITEMS).map(|item| tops.item(item)).fold(-f64::INFINITY, f64::max);
                let (tops, has_nan) = (Q::splat(level, top), !Q::all(ordered));
                for (i, &quad) in quads.iter().enumerate() {
                    let quad = quad * sign;
                    if !Q::all(if has_nan { quad.equal(quad) } else { quad.less(tops) }) {
                        let wins = |x: f64| if has_nan { x.is_nan() } else { x == top };
                        let item = (0..Q::ITEMS).find(|&item| wins(quad.item(item)));
                        self.best = item.map(|item| (quad.item(item), first + i * Q::ITEMS + item));
                        return;
                    }
                }
            },
        );
    }

    fn finish(&mut self, words: &mut Vec<u64>) {
        let (best, offset) = self.best.take().expect("a node has an item");
        words.extend([best * self.sign, offset as f64].map(f64::to_bits));
        self.items = 0;
    }
}
