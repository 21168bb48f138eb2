//! A launch's tallies, as the host sizes and reads them.

use mithra_core::plumbing::{Additions, TallyLayout};

use crate::ptx::TALLY_HEADER;

/// The windows that a launch has room for.
#[derive(Clone, Copy)]
pub(super) struct Windows {
    layout: Option<TallyLayout>,
    /// A bit for each.
    pub(super) held: u64,
}

impl Windows {
    /// With none yet. The first launch finds out which are wanted.
    pub(super) fn new(layout: Option<TallyLayout>) -> Self {
        Self { layout, held: 0 }
    }

    pub(super) fn words(self) -> usize {
        self.layout
            .map_or(0, |layout| TALLY_HEADER + 2 * layout.cells * self.held.count_ones() as usize)
    }

    /// Whether the launch that left these words had all that it needed. If not, the next will.
    pub(super) fn sufficed(&mut self, words: &[u64]) -> bool {
        let missed = words.first().copied().unwrap_or(0);
        self.held |= missed;
        missed == 0
    }

    /// Takes the sums of a launch for which they sufficed.
    pub(super) fn read(self, words: &[u64], additions: &mut Additions) {
        let (Some(layout), Some((&[_, non_finite, not_first, _], cells))) =
            (self.layout, words.split_first_chunk())
        else {
            return;
        };
        if non_finite > 0 {
            additions.add_non_finite(non_finite, !not_first);
        }
        let windows = (0..u64::BITS as usize).filter(|window| self.held >> window & 1 == 1);
        for (window, cells) in windows.zip(cells.as_chunks().0.chunks(layout.cells)) {
            if cells.iter().any(|&cell| cell != [0; 2]) {
                additions.add_window(
                    window,
                    cells
                        .iter()
                        .map(|&[low, high]| i128::from(high as i64) << 64 | i128::from(low)),
                );
            }
        }
    }
}
