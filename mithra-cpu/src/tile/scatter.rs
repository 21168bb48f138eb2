//! Exact sums of weights that go to many bins, in a form that is quick to add to.
//!
//! Within a [window](WINDOW_BITS) a weight is an integer of 84 bits. Here that is two limbs of 42, so
//! that adding it to its cell is one vector instruction with no carry.

use std::ops::Range;

use fearless_simd::prelude::*;
use mithra_core::plumbing::{Additions, Bits, Float, Mask, TallyLayout, WINDOW_BITS};

use super::lanewise::{LOW_BITS, WINDOWS};
use crate::simd::{Doubles, Level, Longs, Quad};

/// The neighbouring windows that it takes.
const PLANES: usize = 4;
/// The weights that a limb can sum without overflow.
const MOST_TERMS: usize = 1 << 20;
/// The place of a window's number in a double's bits.
const WINDOW_SHIFT: u32 = 52 + WINDOW_BITS;

pub(super) struct Scatter<S: Level> {
    layout: TallyLayout,
    /// The lowest of its windows.
    window: usize,
    /// By window, and then by cell in a length that is a power of two: the low limb and the high.
    limbs: Vec<[u64; 2]>,
    /// No cell has taken more weights than this.
    terms: usize,
    /// By slot of the weights being added: the place in `limbs`, and what is added there.
    places: Vec<Longs<S>>,
    amounts: Vec<[S::u64s; 8]>,
}

impl<S: Level> Scatter<S> {
    /// The most cells for which a thread keeps one.
    pub(super) const MOST_CELLS: usize = 1 << 19;

    /// One for weights of about this size, unless that is extreme.
    pub(super) fn new(layout: TallyLayout, size: f64) -> Option<Self> {
        let window = ((size.abs().to_bits() >> WINDOW_SHIFT) as usize).checked_sub(2)?;
        (WINDOWS.contains(&window) && WINDOWS.contains(&(window + PLANES - 1))).then(|| {
            let limbs = vec![[0; 2]; PLANES * layout.cells.next_power_of_two()];
            Self { layout, window, limbs, terms: 0, places: Vec::new(), amounts: Vec::new() }
        })
    }

    /// Adds whole quads of weights, for the paths that are `items` after `first` and less than `span`,
    /// to some of the `tally`'s bins. It adds none, and returns false, if any is outside its windows.
    pub(super) fn add<Q: Quad<Level = S>>(
        &mut self,
        level: S,
        (tally, first, items, span): (Range<usize>, u64, &[u64], usize),
        [bins, weights]: [&[Q]; 2],
        additions: &mut Additions,
    ) -> bool {
        let terms = items.len().min(span.div_ceil(self.layout.batches));
        if self.terms + terms > MOST_TERMS {
            self.hand_over(additions);
        }
        let len = weights.len() * Q::WIDE;
        if self.places.len() < len {
            let zeros = Longs::ramp(level, 0, 0);
            self.places.resize(len, zeros);
            self.amounts.resize(len, [zeros.0[0]; 8]);
        }
        let (batches, plane, lowest) =
            (self.layout.batches, self.limbs.len() / PLANES, self.window as u64);
        let (places, amounts, limbs) =
            (&mut self.places[..len], &mut self.amounts[..len], &mut self.limbs[..]);
        let taken = level.vectorize(
            #[inline(always)]
            move || {
                let (number, word) = (
                    #[inline(always)]
                    |x| Doubles::splat(level, x),
                    #[inline(always)]
                    |x| Doubles::splat(level, 0.0).to_bits().constant(x),
                );
                let [least, most] = [lowest, lowest + PLANES as u64]
                    .map(|window| f64::from_bits(window << WINDOW_SHIFT));
                let mut fit = number(0.0).equal(number(0.0));
                for i in 0..len {
                    let (quad, part) = (i / Q::WIDE, i % Q::WIDE);
                    let (bin, weight) = (bins[quad].widen(part), weights[quad].widen(part));
                    let size = weight.abs();
                    let within = size.raised_to(number(least)).lowered_to(number(most.next_down()));
                    let is_zero = size.equal(number(0.0));
                    fit = fit.and(within.equal(size).or(is_zero));

                    // Adding these rounds a weight to its high limb, and leaves each limb in the low bits.
                    let window = within.to_bits().and(word(u64::MAX << WINDOW_SHIFT));
                    let [fine, coarse] = [
                        window.plus(word(1 << 51)),
                        window.plus(word((LOW_BITS as u64) << 52 | 1 << 51)),
                    ];
                    let rounded = weight + Doubles::from_bits(coarse);
                    let rest = weight - (rounded - Doubles::from_bits(coarse));
                    let (low, high) = (
                        (rest + Doubles::from_bits(fine)).to_bits().minus(fine),
                        rounded.to_bits().minus(coarse),
                    );
                    for row in 0..4 {
                        (amounts[i][2 * row], amounts[i][2 * row + 1]) =
                            low.0[row].interleave(high.0[row]);
                    }

                    let bin = number(0.0)
                        .raised_to(bin)
                        .lowered_to(number((tally.len() - 1) as f64))
                        .floor();
                    let cell = bin.mul_add(
                        number(batches as f64),
                        number(f64::FORMAT.integers() + (tally.start * batches) as f64),
                    );
                    let item = Longs::load(
                        level,
                        &items[quad * Q::ITEMS + part * Q::LANES / Q::WIDE..],
                        Q::LANES,
                    );
                    let batch = item.plus(word(first)).and(word(batches as u64 - 1));
                    let plane = window
                        .minus(word(lowest << WINDOW_SHIFT))
                        .shr(WINDOW_SHIFT - plane.ilog2());
                    // Zeros all go to the first bin, and so keep no other in the cache.
                    let cell = Doubles::select(is_zero, number(0.0), cell);
                    places[i] = cell.to_bits().or(batch).or(plane);
                }
                if !Doubles::all(fit) {
                    return false;
                }
                let (lanes, last) = (Doubles::<S>::LANES, limbs.len() - 1);
                for (places, amounts) in places.iter().zip(amounts) {
                    for (places, amounts) in places.0.iter().zip(amounts.as_chunks::<2>().0) {
                        for lane in 0..lanes {
                            let amount = &amounts[2 * lane / lanes].as_slice()[2 * lane % lanes..];
                            let cell = &mut limbs[places.as_slice()[lane] as usize & last];
                            *cell =
                                [cell[0].wrapping_add(amount[0]), cell[1].wrapping_add(amount[1])];
                        }
                    }
                }
                true
            },
        );
        self.terms += if taken { terms } else { 0 };
        taken
    }

    /// Moves all that it holds to `additions`.
    pub(super) fn hand_over(&mut self, additions: &mut Additions) {
        if std::mem::take(&mut self.terms) == 0 {
            return;
        }
        let plane = self.limbs.len() / PLANES;
        for (window, limbs) in (self.window..).zip(self.limbs.chunks_exact_mut(plane)) {
            for (cell, limbs) in limbs[..self.layout.cells]
                .iter_mut()
                .enumerate()
                .filter(|(_, limbs)| **limbs != [0; 2])
            {
                let [low, high] = std::mem::take(limbs).map(|limb| i128::from(limb as i64));
                additions.add_integer(self.layout, cell, window, (high << LOW_BITS) + low);
            }
        }
    }
}
