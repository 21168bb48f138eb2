//! Adds a register of weights to a tally.

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::plumbing::{
    Additions, Float, TallyLayout, WINDOW_BITS, join_halves, split_exactly,
};

use super::lanewise::LaneSums;
use super::memory::each_slot_of;
use crate::simd::Quad;

/// The most bins in all for which a thread keeps [`LaneSums`].
const MOST_LANEWISE: usize = 1 << 14;
/// A weight's *key* has its window in this many low bits, and its cell above, unless it is one of these.
const WINDOW_SHIFT: u32 = 11 - WINDOW_BITS;
const NON_FINITE: u64 = u64::MAX - 1;
const UNTAKEN: u64 = u64::MAX;

/// What a thread has added to a kernel's tallies.
#[derive(Default)]
pub(super) struct Adder {
    additions: Additions,
    /// By bin: what is yet to join those.
    pending: Vec<Option<LaneSums>>,
    /// By slot: its weight's key, and the low and high halves of its integer.
    terms: [Vec<u64>; 3],
}

/// The items that add.
pub(super) struct Paths<'a> {
    pub(super) first: u64,
    /// By slot: the item's distance from that.
    pub(super) items: &'a [u64],
    /// The distances of those that were asked for.
    pub(super) wanted: Range<u64>,
}

impl Adder {
    /// `tally` is the range of its bins among those of all the tallies.
    pub(super) fn add<Q: Quad>(
        &mut self,
        level: Q::Level,
        (layout, tally): (TallyLayout, Range<usize>),
        [bins, weights]: [&[Q]; 2],
        paths: Paths<'_>,
    ) {
        let (bins, last) = (&Q::slots(bins)[..paths.items.len()], (tally.len() - 1) as f64);
        let bin = move |slot: usize, _| (tally.start + entry(bins[slot].into(), last), true);
        level.vectorize(
            #[inline(always)]
            || self.add_each(layout, weights, paths, bin),
        );
    }

    /// The same where all items name one bin, as for the slope by a step's own number. They are
    /// `in_order` if they are a whole tile's, in its own slots.
    pub(super) fn add_to_one<Q: Quad>(
        &mut self,
        level: Q::Level,
        (layout, bin): (TallyLayout, usize),
        weights: &[Q],
        paths: Paths<'_>,
        in_order: bool,
    ) {
        if are_zeros(level, weights) {
            return;
        }
        let (bins, mut taken) = (layout.cells / layout.batches, 0.0..0.0);
        if in_order && bins <= MOST_LANEWISE && LaneSums::suit(weights) {
            self.pending.resize_with(bins, || None);
            let sums = self.pending[bin].get_or_insert_with(|| LaneSums::new(layout, bin));
            match sums.add(level, weights, paths.first, &mut self.additions) {
                Some(sizes) => taken = sizes,
                None => return,
            }
        }
        let left = |_, weight: f64| (bin, !taken.contains(&weight.abs()));
        level.vectorize(
            #[inline(always)]
            || self.add_each(layout, weights, paths, left),
        );
    }

    /// Given a slot and its weight, `bin` says where that goes, and whether it is to be added.
    #[inline(always)]
    fn add_each<Q: Quad>(
        &mut self,
        layout: TallyLayout,
        weights: &[Q],
        Paths { first, items, wanted }: Paths<'_>,
        bin: impl Fn(usize, f64) -> (usize, bool),
    ) {
        let len = items.len();
        self.terms.iter_mut().for_each(|part| part.resize(part.len().max(len), 0));
        let [keys, lows, highs] = self.terms.each_mut().map(|part| &mut part[..len]);
        let numbers = &Q::slots(weights)[..len];
        // All that can be done in vectors is done first, even for the weights that are 0.
        for slot in 0..len {
            let (item, weight): (u64, f64) = (items[slot], numbers[slot].into());
            let (window, [low, high]) = split_exactly(weight);
            let (bin, is_taken) = bin(slot, weight);
            let key =
                (layout.cell(bin, first.wrapping_add(item)) as u64) << WINDOW_SHIFT | window as u64;
            let key = if weight.is_finite() { key } else { NON_FINITE };
            let is_taken = is_taken & (wanted.start <= item) & (item < wanted.end);
            (keys[slot], lows[slot], highs[slot]) =
                (if is_taken { key } else { UNTAKEN }, low, high);
        }
        let additions = &mut self.additions;
        each_slot_of(
            weights,
            len,
            false,
            #[inline(always)]
            |slot| match keys[slot] {
                key @ ..NON_FINITE => {
                    let (cell, window) = (key >> WINDOW_SHIFT, key % (1 << WINDOW_SHIFT));
                    let integer = join_halves([lows[slot], highs[slot]]);
                    additions.add_integer(layout, cell as usize, window as usize, integer);
                }
                NON_FINITE => additions.add_non_finite(1, first + items[slot]),
                UNTAKEN => {}
            },
        );
    }

    pub(super) fn take<Q: Quad>(&mut self) -> Additions {
        self.pending.iter_mut().flatten().for_each(|sums| sums.hand_over::<Q>(&mut self.additions));
        std::mem::take(&mut self.additions)
    }
}

/// [`entry`](mithra_core::plumbing::entry), given the last one, in steps that can be vectorised.
#[inline(always)]
fn entry(index: f64, last: f64) -> usize {
    let integers = f64::FORMAT.integers();
    let within = 0.0.raised_to(index).lowered_to(last);
    ((within.floor() + integers).to_bits() - integers.to_bits()) as usize
}

/// As a slope by a dividend is, at every step but its own.
fn are_zeros<Q: Quad>(level: Q::Level, weights: &[Q]) -> bool {
    let weights = Q::slots(weights);
    let is_zero = |&weight: &Q::Lane| weight.into() == 0.0;
    weights.first().is_none_or(is_zero)
        && level.vectorize(
            #[inline(always)]
            || weights.iter().fold(true, |all, weight| all & is_zero(weight)),
        )
}
