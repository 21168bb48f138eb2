//! Exact sums of the weights that whole tiles add to one bin, kept lane by lane.
//!
//! A lane holds paths of one batch. Within a [window](WINDOW_BITS) a weight is an integer of 84 bits,
//! which two doubles hold with room for a thousand more. Each weight stays in its own window, so a
//! state is the same as if they had been added one by one.

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::plumbing::{Additions, TallyLayout, WINDOW_BITS};

use crate::simd::Quad;

/// The weights that a lane's doubles can sum without rounding.
const MOST_TERMS: usize = 1 << 10;
/// The bits of a window's integer that the lower double takes.
pub(super) const LOW_BITS: usize = 42;
/// The most batches of any layout.
const BATCHES: usize = 32;
/// The windows in which all the powers of two that are needed are normal doubles.
pub(super) const WINDOWS: Range<usize> = 4..62;

pub(super) struct LaneSums {
    layout: TallyLayout,
    bin: usize,
    /// The higher of the two windows that it takes, or 0 until it has seen a weight.
    window: usize,
    /// The first path of its tiles, modulo the batches.
    phase: u64,
    /// The weights that each lane has taken.
    terms: usize,
    /// Four rows of lanes: the high and low parts in the higher window, and then in the lower.
    sums: Vec<f64>,
}

/// The lanes in a row: whole quads, and whole rounds of the batches.
const fn width<Q: Quad>() -> usize {
    if Q::ITEMS > BATCHES { Q::ITEMS } else { BATCHES }
}

/// The least size in a window, times 2^`bits`.
fn bound(window: usize, bits: isize) -> f64 {
    f64::from_bits(((window << WINDOW_BITS).wrapping_add_signed(bits) as u64) << 52)
}

impl LaneSums {
    pub(super) fn new(layout: TallyLayout, bin: usize) -> Self {
        Self { layout, bin, window: 0, phase: 0, terms: 0, sums: Vec::new() }
    }

    /// Whether these are whole rows, and not too many.
    pub(super) fn suit<Q: Quad>(weights: &[Q]) -> bool {
        let len = weights.len() * Q::ITEMS;
        len.is_multiple_of(width::<Q>()) && len / width::<Q>() <= MOST_TERMS
    }

    /// Adds the weights of a tile from path `first`. If it leaves some to the caller, it gives the
    /// sizes of those that it took.
    pub(super) fn add<Q: Quad>(
        &mut self,
        level: Q::Level,
        weights: &[Q],
        first: u64,
        additions: &mut Additions,
    ) -> Option<Range<f64>> {
        let (weights, phase) = (Q::slots(weights), first % BATCHES as u64);
        let rows = weights.len() / width::<Q>();
        if phase != self.phase || self.terms + rows > MOST_TERMS {
            self.hand_over::<Q>(additions);
        }
        if self.window == 0 {
            let most = weights.iter().fold(0.0, |most, &x| f64::max(most, x.into().abs()));
            let window = ((256.0 * most).to_bits() >> (52 + WINDOW_BITS)) as usize;
            if !WINDOWS.contains(&window) {
                return Some(0.0..0.0);
            }
            (self.window, self.sums) = (window, vec![0.0; 4 * width::<Q>()]);
        }
        (self.phase, self.terms) = (phase, self.terms + rows);

        let [least, middle, most] = [0, 1, 2].map(|i| bound(self.window - 1 + i, 0));
        // Adding one of these rounds a weight to the high part of its integer.
        let [below, above] = [1, 0].map(|i| 1.5 * bound(self.window - i, LOW_BITS as isize));
        let sums = &mut self.sums[..4 * width::<Q>()];
        let left = level.vectorize(
            #[inline(always)]
            move || {
                let (upper, lower) = sums.split_at_mut(2 * width::<Q>());
                let ((a, b), (c, d)) =
                    (upper.split_at_mut(width::<Q>()), lower.split_at_mut(width::<Q>()));
                take_rows::<Q>(weights, [least, middle, most, below, above], a, b, c, d)
            },
        );
        left.then_some(least..most)
    }

    /// Moves all that it holds to `additions`.
    pub(super) fn hand_over<Q: Quad>(&mut self, additions: &mut Additions) {
        if std::mem::take(&mut self.terms) == 0 {
            return;
        }
        for (i, rows) in self.sums.chunks_exact(2 * width::<Q>()).enumerate() {
            let (window, (highs, lows)) = (self.window - i, rows.split_at(width::<Q>()));
            let [per_low, per_high] = [0, LOW_BITS as isize].map(|up| 1.0 / bound(window, up - 52));
            for item in 0..width::<Q>() {
                let [high, low] = [highs[Q::slot(item)] * per_high, lows[Q::slot(item)] * per_low];
                let integer = (i128::from(high as i64) << LOW_BITS) + i128::from(low as i64);
                if integer != 0 {
                    let cell = self.layout.cell(self.bin, self.phase + item as u64);
                    additions.add_integer(self.layout, cell, window, integer);
                }
            }
        }
        self.sums.fill(0.0);
    }
}

/// Says whether any weight that is not 0 was in neither window. The sums are arguments of their own
/// so that the compiler knows them to be apart.
#[inline(always)]
fn take_rows<Q: Quad>(
    weights: &[Q::Lane],
    [least, middle, most, below, above]: [f64; 5],
    upper_highs: &mut [f64],
    upper_lows: &mut [f64],
    lower_highs: &mut [f64],
    lower_lows: &mut [f64],
) -> bool {
    let mask = |holds: bool| u64::from(holds).wrapping_neg();
    let only = |mask: u64, x: f64| f64::from_bits(x.to_bits() & mask);
    let mut left = 0;
    for row in weights.chunks_exact(width::<Q>()) {
        for lane in 0..width::<Q>() {
            let weight: f64 = row[lane].into();
            let size = weight.abs();
            let (taken, upper) = (mask(size >= least) & mask(size < most), mask(size >= middle));
            let (x, shift) = (only(taken, weight), if size >= middle { above } else { below });
            let high = (x + shift) - shift;
            let low = x - high;
            left |= size.to_bits() & !taken;
            upper_highs[lane] += only(upper, high);
            upper_lows[lane] += only(upper, low);
            lower_highs[lane] += only(!upper, high);
            lower_lows[lane] += only(!upper, low);
        }
    }
    left != 0
}
