//! Finds the delimiters and the line ends of CSV that are outside quotes, 64 bytes at a time.
//!
//! A parser that goes byte by byte would take longer to count a file's rows than a whole job does.

use std::ops::ControlFlow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// A bit for each of 64 bytes.
#[derive(Clone, Copy)]
struct Word {
    /// Those outside quotes.
    delimiters: u64,
    /// Each CR and LF outside quotes.
    breaks: u64,
    /// The first byte of every line's ending.
    lines: u64,
}

/// What the bytes before a word leave for it, in the lowest bit.
struct Carry {
    /// In every bit: whether a quote is open.
    inside: u64,
    /// Whether a quote here would open a cell, or be the second of a pair.
    may_open: u64,
    after_return: u64,
}

/// Calls `take` with each word of `bytes`, which start a row, and its offset.
#[inline(always)]
fn words<S: Simd, B>(
    simd: S,
    (bytes, delimiter): (&[u8], Option<u8>),
    mut take: impl FnMut(usize, Word) -> ControlFlow<B>,
) -> Option<B> {
    let (whole, rest) = bytes.as_chunks::<64>();
    let (mut last, mut carry) = ([0; 64], Carry { inside: 0, may_open: 1, after_return: 0 });
    last[..rest.len()].copy_from_slice(rest);
    for number in 0..=whole.len() {
        let (offset, word) =
            (64 * number, u8x64::from_slice(simd, whole.get(number).unwrap_or(&last)));
        let (feeds, returns) = (word.simd_eq(b'\n').to_bitmask(), word.simd_eq(b'\r').to_bitmask());
        let (mut quotes, breaks) = (word.simd_eq(b'"').to_bitmask(), feeds | returns);
        let delimiters = word.simd_eq(delimiter.unwrap_or(b'\n')).to_bitmask() & !feeds;
        let mut inside = carry.inside;
        if quotes != 0 {
            inside ^= parity(quotes);
            if quotes & inside & !((delimiters | breaks | quotes) << 1 | carry.may_open) != 0 {
                quotes = without_strays(quotes, (bytes, offset), delimiter, &carry);
                inside = carry.inside ^ parity(quotes);
            }
        }
        let lines = returns | feeds & !(returns << 1 | carry.after_return);
        carry = Carry {
            inside: (inside as i64 >> 63) as u64,
            may_open: (delimiters | breaks | quotes) >> 63,
            after_return: returns >> 63,
        };
        let word = Word { delimiters: delimiters & !inside, breaks: breaks & !inside, lines };
        if let ControlFlow::Break(found) = take(offset, word) {
            return Some(found);
        }
    }
    None
}

/// Whether an odd number of bits are set, up to each.
#[inline(always)]
fn parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, by| bits ^ bits << by)
}

/// A quote in mid-cell, as in `12" pipe`, is only text. One may open a cell after padding.
#[cold]
fn without_strays(
    mut quotes: u64,
    (bytes, offset): (&[u8], usize),
    delimiter: Option<u8>,
    carry: &Carry,
) -> u64 {
    let (mut kept, mut inside) = (0, carry.inside != 0);
    while quotes != 0 {
        let bit = quotes & quotes.wrapping_neg();
        let before =
            || bytes[..offset + bit.trailing_zeros() as usize].iter().rfind(|&&byte| byte != b' ');
        let starts_cell = |&byte: &u8| b"\r\n".contains(&byte) || Some(byte) == delimiter;
        if inside || (kept << 1 | carry.may_open) & bit != 0 || before().is_none_or(starts_cell) {
            (kept, inside) = (kept | bit, !inside);
        }
        quotes ^= bit;
    }
    kept
}

/// What some whole rows have.
#[derive(Clone, Copy, Default)]
pub struct Census {
    pub bytes: usize,
    /// Those that are not empty.
    pub rows: u64,
    pub lines: u64,
    /// Whether a line ends within quotes.
    pub has_long_cell: bool,
}

/// Counts up to the first end of a row at or after the offset `least`. If there is none, it gives the
/// lines before the row that does not end.
pub fn census(bytes: &[u8], delimiter: Option<u8>, least: usize) -> Result<Census, u64> {
    let (mut all, mut after_break, mut ended_lines) = (Census::default(), 1, 0);
    let end = dispatch!(Level::new(), simd => words(simd, (bytes, delimiter), #[inline(always)] |offset, word| {
        let late = word.breaks & u64::MAX.unbounded_shl(least.saturating_sub(offset).min(64) as u32);
        let within = late ^ late.wrapping_sub(1);
        let count = |bits: u64| u64::from((bits & within).count_ones());
        if word.breaks != 0 {
            ended_lines = all.lines + count(word.lines & u64::MAX >> word.breaks.leading_zeros());
        }
        all.rows += count(word.breaks & !(word.breaks << 1 | after_break));
        all.lines += count(word.lines);
        all.has_long_cell |= word.lines & !word.breaks & within != 0;
        after_break = word.breaks >> 63;
        match late {
            0 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(offset + late.trailing_zeros() as usize),
        }
    }));
    let end = end.ok_or(ended_lines)?;
    Ok(Census { bytes: end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")), ..all })
}

/// Whether each of some whole rows has just the `needed` delimiters, or is empty.
pub fn is_even(bytes: &[u8], delimiter: Option<u8>, needed: usize) -> bool {
    let (mut seen, mut due, mut after_break) = (0, 0, 1);
    let uneven = dispatch!(Level::new(), simd => words(simd, (bytes, delimiter), #[inline(always)] |_, word| {
        let (mut ends, mut wrong) = (word.breaks & !(word.breaks << 1 | after_break), 0);
        while ends != 0 {
            due += needed;
            wrong |= due ^ (seen + (word.delimiters & (ends ^ (ends - 1))).count_ones() as usize);
            ends &= ends - 1;
        }
        (seen, after_break) = (seen + word.delimiters.count_ones() as usize, word.breaks >> 63);
        if wrong == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }));
    uneven.is_none()
}

/// Lists the offsets of the delimiters, and those of the breaks.
pub fn separators(bytes: &[u8], delimiter: Option<u8>, [delimiters, breaks]: [&mut Vec<u32>; 2]) {
    #[inline(always)]
    fn list(mut bits: u64, offset: usize, all: &mut Vec<u32>) {
        // Eight at a time, so that the loop's length seldom varies.
        let len = all.len() + bits.count_ones() as usize;
        while bits != 0 {
            let eight: [u32; 8] = std::array::from_fn(|_| {
                let place = offset as u32 + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
                place
            });
            all.extend_from_slice(&eight);
        }
        all.truncate(len);
    }
    delimiters.clear();
    breaks.clear();
    dispatch!(Level::new(), simd => words(simd, (bytes, delimiter), #[inline(always)] |offset, word| {
        list(word.delimiters, offset, delimiters);
        list(word.breaks, offset, breaks);
        ControlFlow::<()>::Continue(())
    }));
}

/// The offset of the last byte of each line's ending.
pub fn line_end_offsets(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"))
}

/// The line endings in some text.
pub fn line_ends(bytes: &[u8]) -> u64 {
    line_end_offsets(bytes).count() as u64
}
