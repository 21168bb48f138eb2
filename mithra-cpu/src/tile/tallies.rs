//! Adds a register of weights to a tally.

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::plumbing::{Additions, TallyLayout};

use super::lanewise::LaneSums;
use super::memory::each_slot_of;
use crate::simd::Quad;

/// The most bins in all for which a thread keeps [`LaneSums`].
const MOST_LANEWISE: usize = 1 << 14;

/// What a thread has added to a kernel's tallies.
#[derive(Default)]
pub(super) struct Adder {
    additions: Additions,
    /// By bin: what is yet to join those.
    pending: Vec<Option<LaneSums>>,
    /// By slot: its bin within the tally.
    bins: Vec<usize>,
    /// The cells and the weights that are to be added.
    terms: Vec<(usize, f64)>,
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
        let mut entries = std::mem::take(&mut self.bins);
        entries.resize(entries.len().max(bins.len() * Q::ITEMS), 0);
        level.vectorize(
            #[inline(always)]
            || {
                for (quad, entries) in bins.iter().zip(entries.chunks_exact_mut(Q::ITEMS)) {
                    quad.each_entry(tally.len(), |row, lane, entry| {
                        entries[row * Q::LANES + lane] = tally.start + entry
                    });
                }
                let entries = &entries[..paths.items.len()];
                self.add_each(layout, weights, paths, |slot, _| Some(entries[slot]));
            },
        );
        self.bins = entries;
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
        let left = |_, weight: f64| (!taken.contains(&weight.abs())).then_some(bin);
        level.vectorize(
            #[inline(always)]
            || self.add_each(layout, weights, paths, left),
        );
    }

    /// Adds each weight that `bin` gives a bin for, given its slot and itself.
    #[inline(always)]
    fn add_each<Q: Quad>(
        &mut self,
        layout: TallyLayout,
        weights: &[Q],
        Paths { first, items, wanted }: Paths<'_>,
        bin: impl Fn(usize, f64) -> Option<usize>,
    ) {
        self.terms.resize(self.terms.len().max(items.len()), (0, 0.0));
        let (terms, additions) = (&mut self.terms[..], &mut self.additions);
        let (numbers, mut count) = (&Q::slots(weights)[..items.len()], 0);
        each_slot_of(
            weights,
            items.len(),
            false,
            #[inline(always)]
            |slot| {
                let (item, weight): (u64, f64) = (items[slot], numbers[slot].into());
                match bin(slot, weight).filter(|_| wanted.contains(&item)) {
                    Some(bin) if weight.is_finite() => {
                        terms[count] = (layout.cell(bin, first + item), weight);
                        count += 1;
                    }
                    Some(_) => additions.add_non_finite(1, first + item),
                    None => {}
                }
            },
        );
        additions.add_all(layout, &terms[..count]);
    }

    pub(super) fn take<Q: Quad>(&mut self) -> Additions {
        self.pending.iter_mut().flatten().for_each(|sums| sums.hand_over::<Q>(&mut self.additions));
        std::mem::take(&mut self.additions)
    }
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
