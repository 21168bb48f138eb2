//! Quantiles. Values are counted in a table with one place for each cell, in front of the sketch.

use fearless_simd::prelude::*;
use mithra_core::plumbing::{Buckets, Float, MOST_IGNORED};

use super::{Machine, TileReducer};
use crate::simd::{Level, Quad};

/// Neighbouring cells have neighbouring places, so eight powers of two of each sign never collide.
const PLACES: u64 = 1 << 14;

pub(super) struct Quantiles<S> {
    level: S,
    output: usize,
    /// For each place: a count, and the least and the greatest bits among those values.
    places: Vec<[u64; 3]>,
    /// The places that have values.
    used: Vec<usize>,
    /// What has lost its place.
    sketch: Buckets,
}

impl<S: Level> Quantiles<S> {
    pub(super) fn new(level: S, output: usize) -> Self {
        Self { level, output, places: Vec::new(), used: Vec::new(), sketch: Buckets::default() }
    }

    /// Gives a place to a value of another cell.
    #[inline(never)]
    fn replace(&mut self, place: usize, bits: u64) {
        match std::mem::replace(&mut self.places[place], [1, bits, bits]) {
            [0, ..] => self.used.push(place),
            bucket => self.sketch.put_words(bucket),
        }
    }
}

impl<Q: Quad> TileReducer<Q> for Quantiles<Q::Level> {
    fn least_node(&self) -> u64 {
        PLACES / 4
    }

    fn add(&mut self, machine: &Machine<'_, Q>) {
        self.places.resize(PLACES as usize, [0; 3]);
        let (quads, ignored) = (machine.output(self.output), self.sketch.ignored());
        self.level.vectorize(
            #[inline(always)]
            || {
                for i in 0..quads.len() * Q::WIDE {
                    let x = quads[i / Q::WIDE].widen(i % Q::WIDE);
                    for bits in (x + x.constant(0.0)).to_bits().0 {
                        // A few round numbers keep all their bits, and differ only in the top ones.
                        let (cell, sign) = (bits >> ignored, bits >> 63);
                        let places =
                            (cell ^ (cell >> MOST_IGNORED) ^ (sign << (PLACES / 2).ilog2()))
                                & (PLACES - 1);
                        for (&place, &bits) in places.as_slice().iter().zip(bits.as_slice()) {
                            let [count, least, most] = &mut self.places[place as usize];
                            if *count > 0 && (*least ^ bits) >> ignored == 0 {
                                (*count, *least, *most) =
                                    (*count + 1, bits.min(*least), bits.max(*most));
                            } else {
                                self.replace(place as usize, bits);
                            }
                        }
                    }
                }
            },
        );
    }

    fn finish(&mut self, words: &mut Vec<u64>) {
        let mut list = std::mem::take(&mut self.sketch).into_words();
        list.extend(self.used.drain(..).map(|place| std::mem::take(&mut self.places[place])));
        words.push(3 * list.len() as u64);
        words.extend(list.as_flattened());
    }
}
