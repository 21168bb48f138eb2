//! Sums of doubles of any size, with no rounding.
//!
//! A double is an integer times a power of two. Its exponent picks one of 64 *windows*, each 32
//! binades wide, and within that it is an integer of 84 bits. So 128 bits hold the sum of 2^43.

use serde::{Deserialize, Serialize, Serializer};

use super::counters::Counters;

/// The low bits of a biased exponent, which place a number within its window.
pub const WINDOW_BITS: u32 = 5;
const BINADES: u32 = 1 << WINDOW_BITS;

/// Many exact sums, which take room only in the windows that they use.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct ExactCells(Vec<Counters<i128>>);

/// A window whose terms have all cancelled is stored as unused, since an engine may never hand it over.
impl Serialize for ExactCells {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let mut windows = Vec::from_iter(self.0.iter().map(Counters::totals));
        windows.iter_mut().filter(|cells| cells.iter().all(|cell| *cell == 0)).for_each(Vec::clear);
        let used = windows.iter().rposition(|cells| !cells.is_empty()).map_or(0, |last| last + 1);
        windows[..used].serialize(writer)
    }
}

impl ExactCells {
    /// Adds a finite `x` to one of `len` cells.
    #[inline(always)]
    pub(crate) fn add(&mut self, len: usize, cell: usize, x: f64) {
        let (window, integer) = split(x);
        self.add_integer(len, cell, window, integer);
    }

    /// The same for an integer in the units of a window.
    #[inline(always)]
    pub(crate) fn add_integer(&mut self, len: usize, cell: usize, window: usize, integer: i128) {
        self.window(window).add(len, cell, integer);
    }

    #[inline(always)]
    fn window(&mut self, window: usize) -> &mut Counters<i128> {
        if window >= self.0.len() {
            self.reach(window);
        }
        &mut self.0[window]
    }

    #[cold]
    fn reach(&mut self, window: usize) {
        self.0.resize_with(window + 1, Counters::default);
    }

    /// Whether stored sums are of `len` cells, in windows that doubles have.
    pub(crate) fn fits(&self, len: usize) -> bool {
        self.0.len() <= 1 << (11 - WINDOW_BITS)
            && self.0.iter().all(|cells| [0, len].contains(&cells.len()))
    }

    /// Adds an integer to each cell, in the units of one window.
    pub(crate) fn add_window(&mut self, window: usize, integers: impl Iterator<Item = i128>) {
        self.window(window).merge(Vec::from_iter(integers).into());
    }

    pub(crate) fn merge(&mut self, other: Self) {
        let used = other.0.into_iter().enumerate().filter(|(_, cells)| !cells.is_untouched());
        used.for_each(|(window, cells)| self.window(window).merge(cells));
    }

    /// The sums of `len` cells, for reading.
    pub(crate) fn settle(self, len: usize) -> Settled {
        let used = (0..).zip(self.0).filter(|(_, cells)| !cells.is_untouched());
        Settled(used.map(|(window, cells)| (window, cells.into_totals(len))).collect())
    }
}

/// The [window](WINDOW_BITS) of a finite number, and the integer that it is there.
#[inline(always)]
fn split(x: f64) -> (usize, i128) {
    let bits = x.to_bits();
    let (biased, sign) = (bits >> 52 & 0x7FF, bits as i64 >> 63);
    let size = (bits & ((1 << 52) - 1) | u64::from(biased > 0) << 52) as i64;
    let (mantissa, shift) = ((size ^ sign) - sign, biased.max(1) % u64::from(BINADES));
    ((biased >> WINDOW_BITS) as usize, i128::from(mantissa) << shift)
}

/// Each window that was used, lowest first, with its integers.
pub(crate) struct Settled(Vec<(i32, Vec<i128>)>);

impl Settled {
    /// The sum of some cells, rounded once.
    pub(crate) fn sum(&self, cells: std::ops::Range<usize>) -> f64 {
        let total = |all: &[i128]| all[cells.clone()].iter().copied().fold(0, i128::wrapping_add);
        let terms = self.0.iter().rev().map(|(window, all)| (*window, total(all)));
        nearest(terms.filter(|&(_, integer)| integer != 0))
    }
}

/// The nearest double to a sum of integers, each in the units of its window. The highest comes first.
fn nearest(terms: impl DoubleEndedIterator<Item = (i32, i128)> + Clone) -> f64 {
    let mut rest = terms.clone();
    let Some((top, integer)) = rest.next() else { return 0.0 };
    let Some((bottom, _)) = rest.next_back() else { return scaled(integer as f64, top) };
    // Carries go up, and leave digits that are never negative below a signed `head`.
    let (mut rising, mut digits, mut head) = (terms.rev().peekable(), [0; 64], 0_i128);
    for window in bottom..=top {
        digits[window as usize] = head as u32;
        let term = rising.next_if(|term| term.0 == window).map_or(0, |term| term.1);
        head = (head >> BINADES).wrapping_add(term);
    }
    let mut window = top;
    while window > bottom && head.unsigned_abs() < 1 << 64 {
        head = head << BINADES | i128::from(digits[window as usize]);
        window -= 1;
    }
    // An odd last bit stands for whatever lies below it, so that a near tie rounds the right way.
    let inexact = digits[bottom as usize..=window as usize].iter().any(|&digit| digit != 0);
    scaled((head | i128::from(inexact)) as f64, window)
}

/// `x` times the unit of a window, in two steps since the lowest unit is no double.
fn scaled(x: f64, window: i32) -> f64 {
    let exponent = window * BINADES as i32 - 1075;
    let power = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << 52);
    x * power(exponent / 2) * power(exponent - exponent / 2)
}
