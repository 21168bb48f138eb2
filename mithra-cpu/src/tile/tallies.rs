//! Adds a register of weights to a tally.

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::plumbing::{Additions, TallyLayout, entry};

use super::lanewise::LaneSums;
use super::memory::find_slots;
use super::scatter::Scatter;
use crate::simd::{Level, Quad};

/// The most bins in all for which a thread keeps [`LaneSums`].
const MOST_LANEWISE: usize = 1 << 14;

/// What a thread has added to a kernel's tallies.
pub(super) struct Adder<S: Level> {
    level: S,
    additions: Additions,
    /// What is yet to join those: by bin, and for all bins.
    pending: Vec<Option<LaneSums>>,
    scatter: Option<Scatter<S>>,
    /// The weights that were added one by one, and the slots of the last that were.
    singly: usize,
    slots: Vec<u32>,
}

/// The items that add.
pub(super) struct Paths<'a> {
    pub(super) first: u64,
    /// By slot: the item's distance from that.
    pub(super) items: &'a [u64],
    /// All the distances are below this.
    pub(super) span: usize,
    /// The distances of those that were asked for, unless all were.
    pub(super) wanted: Option<Range<u64>>,
    /// Whether they are in a loop's slots, and not in their own.
    pub(super) packed: bool,
}

impl<S: Level> Adder<S> {
    pub(super) fn new(level: S) -> Self {
        let (additions, pending, scatter, singly, slots) = Default::default();
        Self { level, additions, pending, scatter, singly, slots }
    }

    /// `tally` is the range of its bins among those of all the tallies.
    pub(super) fn add<Q: Quad<Level = S>>(
        &mut self,
        (layout, tally): (TallyLayout, Range<usize>),
        [bins, weights]: [&[Q]; 2],
        paths: Paths<'_>,
    ) {
        let whole = paths.items.len() / Q::ITEMS;
        let quads = [&bins[..whole], &weights[..whole]];
        // Where nearly all weights are 0, it is quicker to find the others.
        let is_dense = || {
            let mut busy =
                Q::slots(weights).iter().take(64).filter(|&&weight| weight.into() != 0.0);
            busy.nth(7).is_some()
        };
        let scatter = self.scatter.as_mut().filter(|_| paths.wanted.is_none() && is_dense());
        let place = (tally.clone(), paths.first, &paths.items[..whole * Q::ITEMS], paths.span);
        let done = match scatter
            .is_some_and(|scatter| scatter.add(self.level, place, quads, &mut self.additions))
        {
            true => whole,
            false => 0,
        };
        if done * Q::ITEMS == paths.items.len() {
            return;
        }
        let (bins, weights) = (Q::slots(&bins[done..]), &weights[done..]);
        let bin = |slot: usize, _| Some(tally.start + entry(bins[slot].into(), tally.len()));
        self.add_singly(
            layout,
            weights,
            Paths { items: &paths.items[done * Q::ITEMS..], ..paths },
            bin,
        );

        // By now those have cost as much as its cells will.
        if self.scatter.is_none()
            && self.singly >= layout.cells
            && layout.cells <= Scatter::<S>::MOST_CELLS
        {
            let sizes =
                self.slots.iter().map(|&slot| Q::slots(weights)[slot as usize].into().abs());
            self.scatter = Scatter::new(layout, sizes.fold(0.0, f64::max));
        }
    }

    /// The same where all items name one bin, as for the slope by a step's own number.
    pub(super) fn add_to_one<Q: Quad<Level = S>>(
        &mut self,
        (layout, bin): (TallyLayout, usize),
        weights: &[Q],
        paths: Paths<'_>,
    ) {
        if are_zeros(self.level, weights) {
            return;
        }
        let (bins, mut taken) = (layout.cells / layout.batches, 0.0..0.0);
        if !paths.packed
            && paths.wanted.is_none()
            && bins <= MOST_LANEWISE
            && LaneSums::suit(weights)
        {
            self.pending.resize_with(bins, || None);
            let sums = self.pending[bin].get_or_insert_with(|| LaneSums::new(layout, bin));
            match sums.add(self.level, weights, paths.first, &mut self.additions) {
                Some(sizes) => taken = sizes,
                None => return,
            }
        }
        self.add_singly(layout, weights, paths, |_, weight| {
            (!taken.contains(&weight.abs())).then_some(bin)
        });
    }

    /// Given a slot and its weight, `bin` says where that goes, if it is to be added.
    fn add_singly<Q: Quad<Level = S>>(
        &mut self,
        layout: TallyLayout,
        weights: &[Q],
        Paths { first, items, wanted, .. }: Paths<'_>,
        bin: impl Fn(usize, f64) -> Option<usize>,
    ) {
        find_slots(self.level, weights, items.len(), false, &mut self.slots);
        self.singly += self.slots.len();
        let (wanted, weights) = (wanted.unwrap_or(0..u64::MAX), Q::slots(weights));
        for slot in self.slots.iter().map(|&slot| slot as usize) {
            let (item, weight) = (items[slot], weights[slot].into());
            if let Some(bin) = bin(slot, weight).filter(|_| wanted.contains(&item)) {
                self.additions.add(layout, bin, first.wrapping_add(item), weight);
            }
        }
    }

    pub(super) fn take<Q: Quad>(&mut self) -> Additions {
        self.pending.iter_mut().flatten().for_each(|sums| sums.hand_over::<Q>(&mut self.additions));
        self.scatter.iter_mut().for_each(|scatter| scatter.hand_over(&mut self.additions));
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
