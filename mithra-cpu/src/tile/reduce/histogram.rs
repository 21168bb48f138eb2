//! Counts in bins. Each lane finds its own counter, with no branch.

use fearless_simd::Simd;
use mithra_core::plumbing::{Float, Mask};

use super::{Machine, TileReducer};
use crate::simd::{Doubles, Level, Quad};

pub(super) struct Histogram<'a, S> {
    level: S,
    output: usize,
    edges: &'a [f64],
    /// Bins to the unit, if that puts every edge within half a bin of its number.
    density: Option<f64>,
    counts: Vec<u64>,
}

impl<'a, S: Level> Histogram<'a, S> {
    pub(super) fn new(level: S, output: usize, edges: &'a [f64]) -> Self {
        Self { level, output, edges, density: None, counts: Vec::new() }
    }

    /// Not before it is needed, since a small job with many bins never comes here.
    #[cold]
    fn prepare(&mut self) {
        let (low, bins) = (self.edges[0], self.edges.len() - 1);
        let density = bins as f64 / (self.edges[bins] - low);
        let is_near = |(i, edge): (usize, &f64)| ((edge - low) * density - i as f64).abs() < 0.5;
        self.density = self.edges.iter().enumerate().all(is_near).then_some(density);
        self.counts = vec![0; bins + 3];
    }

    #[inline(always)]
    fn counter(&self, x: Doubles<S>) -> Doubles<S> {
        let (edges, bins) = (self.edges, (self.edges.len() - 1) as f64);
        let (low, high) = (x.constant(edges[0]), x.constant(edges[edges.len() - 1]));
        let (mut bin, last) = (x.constant(0.0), x.constant(bins - 1.0));
        if let Some(density) = self.density {
            // Rounding keeps order, so the nearest edge by this measure is one of the value's two.
            bin = ((x - low) * x.constant(density)).nearest().lowered_to(last).raised_to(bin);
            bin = Doubles::select(x.less(bin.look_up(edges)), bin - x.constant(1.0), bin);
        } else {
            for power in (0..=(edges.len() - 1).ilog2()).rev() {
                let probe = (bin + x.constant(f64::from(1 << power))).lowered_to(last);
                bin = Doubles::select(probe.look_up(edges).at_most(x), probe, bin);
            }
        }
        let not_below =
            Doubles::select(high.less(x), x.constant(bins + 1.0), x.constant(bins + 2.0));
        let outside = Doubles::select(x.less(low), x.constant(bins), not_below);
        Doubles::select(low.at_most(x).and(x.at_most(high)), bin, outside)
    }
}

impl<Q: Quad> TileReducer<Q> for Histogram<'_, Q::Level> {
    fn add(&mut self, machine: &Machine<'_, Q>) {
        if self.counts.is_empty() {
            self.prepare();
        }
        let quads = machine.output(self.output);
        self.level.vectorize(
            #[inline(always)]
            || {
                for i in 0..quads.len() * Q::WIDE {
                    let counters = self.counter(quads[i / Q::WIDE].widen(i % Q::WIDE));
                    let counts = &mut self.counts[..];
                    counters.each_entry(counts.len(), |_, _, counter| counts[counter] += 1);
                }
            },
        );
    }

    fn finish(&mut self, words: &mut Vec<u64>) {
        words.push(self.counts.len() as u64);
        words.extend(self.counts.iter_mut().map(std::mem::take));
    }
}
