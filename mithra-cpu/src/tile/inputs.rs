//! What a tile's items get from their source.

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::plumbing::{Float, Lane, prefetch};
use mithra_core::source::Column;

use crate::simd::Quad;

/// The most items in a quad.
const LONGEST_QUAD: usize = 64;

/// Gives each item its path index.
pub(super) fn number<Q: Quad>(level: Q::Level, quads: &mut [Q], first_path: u64) {
    level.vectorize(
        #[inline(always)]
        || {
            if first_path < (1 << Q::FORMAT.mantissa) {
                // All of them are exact.
                let ramp = counting::<Q>(level, 0);
                for (i, quad) in quads.iter_mut().enumerate() {
                    *quad =
                        ramp + Q::splat(level, (first_path as i64 + (i * Q::ITEMS) as i64) as f64);
                }
            } else {
                for (i, quad) in quads.iter_mut().enumerate() {
                    *quad = counting(level, first_path.wrapping_add((i * Q::ITEMS) as u64));
                }
            }
        },
    );
}

#[inline(always)]
fn counting<Q: Quad>(level: Q::Level, first: u64) -> Q {
    let mut items = [Q::Lane::default(); LONGEST_QUAD];
    for (i, item) in items[..Q::ITEMS].iter_mut().enumerate() {
        *item = Q::Lane::nearest_to(first.wrapping_add(i as u64));
    }
    Q::load(level, &items)
}

/// Asks for some rows of a column to be brought into the cache. Many columns, read a little at a time,
/// are more than the processor can foresee.
pub(super) fn fetch(column: Column<'_>, rows: Range<usize>) {
    fn lines<T>(values: &[T], rows: Range<usize>) {
        let rest = values.get(rows.start..).unwrap_or_default();
        rest[..rows.len().min(rest.len())]
            .chunks(64 / size_of::<T>())
            .for_each(|line| prefetch(&line[0]));
    }
    match column {
        Column::F64(values) => lines(values, rows),
        Column::F32(values) => lines(values, rows),
        Column::I32(values) => lines(values, rows),
        _ => {}
    }
}

/// Gives each item its entry of a column, or 0 outside it. The first item's row is `start`.
pub(super) fn read_column<Q: Quad>(
    level: Q::Level,
    quads: &mut [Q],
    column: Column<'_>,
    start: i64,
) {
    match column {
        Column::F64(values) => read(level, quads, values, start),
        Column::F32(values) => read(level, quads, values, start),
        Column::I32(values) => read(level, quads, values, start),
        _ => {
            let slots = Q::slots_mut(quads);
            for (item, row) in (0..slots.len()).zip(start..) {
                let row = usize::try_from(row).ok().filter(|&row| row < column.len());
                slots[Q::slot(item)] =
                    Q::Lane::default().constant(row.map_or(0.0, |row| column.get(row)));
            }
        }
    }
}

fn read<Q: Quad, T: Copy + Into<f64>>(level: Q::Level, quads: &mut [Q], values: &[T], start: i64) {
    #[inline(always)]
    fn rounded<Q: Quad, T: Copy + Into<f64>>(level: Q::Level, values: &[T], skip: usize) -> Q {
        let mut items = [Q::Lane::default(); LONGEST_QUAD];
        for (item, &value) in items.iter_mut().skip(skip).zip(values) {
            *item = item.constant(value.into());
        }
        Q::load(level, &items)
    }

    level.vectorize(
        #[inline(always)]
        || {
            for (i, quad) in quads.iter_mut().enumerate() {
                let row = start + (i * Q::ITEMS) as i64;
                let rest = values.get(row.max(0) as usize..).unwrap_or_default();
                *quad = match rest.get(..Q::ITEMS) {
                    Some(whole) if row >= 0 => rounded(level, whole, 0),
                    _ => rounded(level, rest, row.min(0).unsigned_abs() as usize),
                };
            }
        },
    );
}
