//! Columns as a device has them: packed into words, and kept there if they are cached.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use mithra_core::plumbing::{Copies, Feed};
use mithra_core::source::Column;

use crate::driver::{DeviceWords, Failure, Gpu, Lane};

/// The rows that are copied at a time: 8 MB of doubles.
const UPLOAD_ROWS: usize = 1 << 20;
/// One thread stages at a fraction of the bus's speed, so this many more may join it.
const MORE_UPLOADERS: usize = 3;

pub(super) fn entry_bytes(column: Column<'_>) -> usize {
    if let Column::F32(_) | Column::I32(_) = column { 4 } else { 8 }
}

/// The words that `rows` entries of a column take.
pub(super) fn words(column: Column<'_>, rows: usize) -> usize {
    (rows * entry_bytes(column)).div_ceil(8)
}

pub(super) fn pack(column: Column<'_>, rows: Range<usize>, words: &mut [u64]) {
    fn halves<T: Copy>(words: &mut [u64], values: &[T], bits: impl Fn(T) -> u32) {
        for (word, pair) in words.iter_mut().zip(values.chunks(2)) {
            *word = pair.iter().rfold(0, |word, &x| word << 32 | u64::from(bits(x)));
        }
    }
    match column {
        Column::F64(values) => {
            words.iter_mut().zip(&values[rows]).for_each(|(word, x)| *word = x.to_bits())
        }
        Column::I64(values) => {
            words.iter_mut().zip(&values[rows]).for_each(|(word, &n)| *word = n as u64)
        }
        Column::F32(values) => halves(words, &values[rows], f32::to_bits),
        Column::I32(values) => halves(words, &values[rows], i32::cast_unsigned),
        _ => unreachable!("this crate's version is tied to that of the core"),
    }
}

/// All of a source's columns on one device. Work is dealt as devices come free, so each has all.
pub(super) struct Kept {
    pub(super) buffer: DeviceWords,
    /// The first word of each column.
    pub(super) starts: Vec<usize>,
}

/// A device's place among a source's [`Copies`].
struct Entry {
    gpu: &'static Gpu,
    /// `None` once it is known not to fit.
    kept: Option<Arc<Kept>>,
}

fn with_entry<T>(
    copies: &Copies,
    gpu: &'static Gpu,
    action: impl FnOnce(Option<Entry>) -> (Option<Entry>, T),
) -> T {
    let mut all = copies.lock().unwrap_or_else(PoisonError::into_inner);
    let own = all
        .iter()
        .position(|any| any.downcast_ref().is_some_and(|e: &Entry| std::ptr::eq(e.gpu, gpu)));
    let (entry, result) =
        action(own.and_then(|own| all.swap_remove(own).downcast().ok()).map(|entry| *entry));
    all.extend(entry.map(|entry| Box::new(entry) as _));
    result
}

/// The lane's device's copy of cached columns, which is made now if it must be.
pub(super) fn kept(
    feed: Feed<'_>,
    gpu: &'static Gpu,
    lane: &mut Lane,
) -> Result<Option<Arc<Kept>>, Failure> {
    let Some(copies) = feed.copies else { return Ok(None) };
    with_entry(copies, gpu, |entry| {
        // A copy in a context that has since failed is of no use.
        let good = entry
            .filter(|entry| entry.kept.as_ref().is_none_or(|kept| lane.can_read(&kept.buffer)));
        let kept = match good
            .map_or_else(|| upload(feed.columns, gpu, lane).map(Some), |entry| Ok(entry.kept))
        {
            Err(failure) if !failure.is_out_of_memory() => return (None, Err(failure)),
            kept => kept.unwrap_or(None),
        };
        (Some(Entry { gpu, kept: kept.clone() }), Ok(kept))
    })
}

/// Gives up a device's copy for good, as its launches need the room.
pub(super) fn evict(feed: Feed<'_>, gpu: &'static Gpu) {
    if let Some(copies) = feed.copies {
        with_entry(copies, gpu, |_| (Some(Entry { gpu, kept: None }), ()));
    }
}

fn upload(columns: &[Column<'_>], gpu: &Gpu, lane: &mut Lane) -> Result<Arc<Kept>, Failure> {
    let (mut starts, mut total) = (Vec::new(), 0);
    for &column in columns {
        starts.push(total);
        total += words(column, column.len());
    }
    let buffer = lane.reserve(total)?;
    let chunks = Mutex::new(columns.iter().zip(&starts).flat_map(|(&column, start)| {
        (0..column.len()).step_by(UPLOAD_ROWS).map(move |first| (column, start, first))
    }));
    let next = || chunks.lock().unwrap_or_else(PoisonError::into_inner).next();
    let copy = |lane: &mut Lane| {
        std::iter::from_fn(next).try_for_each(|(column, start, first)| {
            let end = column.len().min(first + UPLOAD_ROWS);
            let place = start + words(column, first)..start + words(column, end);
            lane.upload(&buffer, place, |words| pack(column, first..end, words))
        })
    };
    let others = (0..MORE_UPLOADERS.min(total / (4 * UPLOAD_ROWS))).filter_map(|_| gpu.lane().ok());
    std::thread::scope(|scope| {
        let help = |mut other| scope.spawn(move || copy(&mut other).map(|()| gpu.keep(other)));
        let threads = Vec::from_iter(others.filter(|other| other.can_read(&buffer)).map(help));
        copy(lane)?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("a copy does not panic"))
    })?;
    Ok(Arc::new(Kept { buffer, starts }))
}
