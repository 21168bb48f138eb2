//! Where a program's tallies keep their sums, and what an engine has added to them.
//!
//! A bin has a *cell* for each batch of paths, whose scatter gives its error bar.

use serde::{Deserialize, Serialize};

use crate::math::exact::ExactCells;

/// Up to here a bin's number is exact in `f32`.
pub(crate) const MOST_BINS: usize = 1 << 24;

/// A tally's name and bins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TallyShape {
    pub(crate) name: String,
    /// The bins along each axis. The last runs fastest.
    pub(crate) axes: Vec<usize>,
    /// The bins of the tallies before it.
    pub first: usize,
}

impl TallyShape {
    /// The number of its bins.
    #[inline]
    pub fn bins(&self) -> usize {
        self.axes.iter().fold(1, |bins, &axis| bins.saturating_mul(axis))
    }
}

/// How many cells some tallies have.
#[derive(Clone, Copy, Debug)]
pub struct TallyLayout {
    /// A power of two. A path's batch is its index modulo this.
    pub batches: usize,
    /// All the cells: those of the first bin, then those of the second, and so on.
    pub cells: usize,
}

impl TallyLayout {
    /// That of these tallies. Many bins have fewer batches, to save room.
    pub fn of(shapes: &[TallyShape]) -> Self {
        let bins = shapes.last().map_or(0, |last| last.first.saturating_add(last.bins()));
        let batches = match bins {
            ..=0x4000 => 32,
            0x4001..=0x2_0000 => 16,
            _ => 8,
        };
        Self { batches, cells: bins.saturating_mul(batches) }
    }

    /// Where a path adds to a bin.
    #[inline(always)]
    pub fn cell(self, bin: usize, path: u64) -> usize {
        bin * self.batches + (path as usize & (self.batches - 1))
    }
}

/// The weights that some paths have added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Additions {
    pub(crate) cells: ExactCells,
    /// How many were NaN or infinite, and the lowest path with one.
    pub(crate) non_finite: Option<(u64, u64)>,
}

impl Additions {
    /// Adds a path's weight to a bin, counted among those of all the tallies.
    #[inline(always)]
    pub fn add(&mut self, layout: TallyLayout, bin: usize, path: u64, weight: f64) {
        if weight.is_finite() {
            self.cells.add(layout.cells, layout.cell(bin, path), weight);
        } else {
            self.add_non_finite(1, path);
        }
    }

    /// Counts weights that are NaN or infinite, the first of them from `path`.
    #[cold]
    pub fn add_non_finite(&mut self, count: u64, path: u64) {
        let (before, first) = self.non_finite.unwrap_or((0, path));
        self.non_finite = Some((before.wrapping_add(count), first.min(path)));
    }

    /// Adds an integer to a cell, in the units of a [window](crate::plumbing::WINDOW_BITS).
    #[inline(always)]
    pub fn add_integer(&mut self, layout: TallyLayout, cell: usize, window: usize, integer: i128) {
        self.cells.add_integer(layout.cells, cell, window, integer);
    }

    /// Adds an integer to each cell, in the units of one [window](crate::plumbing::WINDOW_BITS).
    pub fn add_window(&mut self, window: usize, integers: impl Iterator<Item = i128>) {
        self.cells.add_window(window, integers);
    }

    /// Adds those of other paths.
    pub fn merge(&mut self, other: Self) {
        self.cells.merge(other.cells);
        other.non_finite.into_iter().for_each(|(count, path)| self.add_non_finite(count, path));
    }
}
