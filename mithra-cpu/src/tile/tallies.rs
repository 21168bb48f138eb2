//! Adds a register of weights to a tally.

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::plumbing::{Additions, TallyLayout};

use super::memory::each_slot_of;
use crate::simd::Quad;

/// What a thread has added to a kernel's tallies.
#[derive(Default)]
pub(super) struct Adder {
    pub(super) additions: Additions,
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
        Paths { first, items, wanted }: Paths<'_>,
    ) {
        self.bins.resize(self.bins.len().max(bins.len() * Q::ITEMS), 0);
        self.terms.resize(self.bins.len(), (0, 0.0));
        let (entries, terms, additions) =
            (&mut self.bins[..], &mut self.terms[..], &mut self.additions);
        level.vectorize(
            #[inline(always)]
            move || {
                for (quad, entries) in bins.iter().zip(entries.chunks_exact_mut(Q::ITEMS)) {
                    quad.each_entry(tally.len(), |row, lane, entry| {
                        entries[row * Q::LANES + lane] = tally.start + entry
                    });
                }
                let (entries, numbers) =
                    (&entries[..items.len()], &Q::slots(weights)[..items.len()]);
                let mut count = 0;
                each_slot_of(
                    weights,
                    items.len(),
                    false,
                    #[inline(always)]
                    |slot| {
                        let (item, weight): (u64, f64) = (items[slot], numbers[slot].into());
                        if wanted.contains(&item) && weight.is_finite() {
                            terms[count] = (layout.cell(entries[slot], first + item), weight);
                            count += 1;
                        } else if wanted.contains(&item) {
                            additions.add_non_finite(1, first + item);
                        }
                    },
                );
                additions.add_all(layout, &terms[..count]);
            },
        );
    }
}
