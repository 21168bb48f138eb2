//! Parquet, of which only the pages of the chosen columns are fetched.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use mithra_core::plumbing::Blob;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetStatisticsPolicy;
use parquet::file::reader::{ChunkReader, Length};

use super::{BATCH_ROWS, Batches, Blocks, Columnar, Wanted, corrupt, places, projection};
use crate::{Error, Result};

/// What a batch may take, however long its texts are.
const BATCH_BYTES: u64 = 1 << 22;
/// What the columns of one reader fetch ahead together, from a store.
const AHEAD_BYTES: u64 = 1 << 24;
/// Text that takes fewer bytes a row than this is taken to be in a dictionary throughout.
const CODED_BYTES: i64 = 4;

struct Parquet {
    stored: Arc<dyn Blob>,
    /// Those of the chosen columns.
    places: Vec<usize>,
    /// It lasts as long as some reader does, since a table may have thousands.
    footer: Mutex<Weak<ArrowReaderMetadata>>,
}

pub fn open(stored: Arc<dyn Blob>, wanted: Wanted<'_>) -> Result<Columnar> {
    let footer = read_footer(&stored)?;
    let (places, constants) = places(footer.schema(), wanted)?;
    let file = Parquet { places, stored, footer: Mutex::default() };
    Columnar::new(
        file,
        constants,
        footer.metadata().row_groups().iter().map(|group| group.num_rows()),
    )
}

/// Text that has a dictionary is left in it, so that no row's is copied.
fn read_footer(stored: &Arc<dyn Blob>) -> Result<ArrowReaderMetadata> {
    let options = || {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        options.with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
    };
    let pages = Pages::new(stored.clone(), Vec::new());
    let plain =
        ArrowReaderMetadata::load(&pages, options()).map_err(|cause| pages.explain(cause))?;
    let (groups, leaves) = (plain.metadata().row_groups(), plain.parquet_schema());
    let mut fields =
        Vec::from_iter(plain.schema().fields().iter().map(|field| Field::clone(field)));
    for leaf in 0..leaves.num_columns() {
        let field = &mut fields[leaves.get_column_root_idx(leaf)];
        let mut chunks = groups.iter().map(|group| group.column(leaf));
        if *field.data_type() == DataType::Utf8
            && chunks.all(|chunk| {
                chunk.uncompressed_size() < CODED_BYTES * chunk.num_values().max(1 << 14)
            })
        {
            field
                .set_data_type(DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()));
        }
    }
    let coded = options().with_schema(Schema::new(fields).into());
    ArrowReaderMetadata::try_new(plain.metadata().clone(), coded).map_err(corrupt)
}

impl Blocks for Parquet {
    fn batches(self: Arc<Self>, block: usize, first: u64) -> Result<Batches> {
        let mut shared = self.footer.lock().unwrap_or_else(PoisonError::into_inner);
        let footer =
            shared.upgrade().map_or_else(|| read_footer(&self.stored).map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&footer);
        drop(shared);

        let (group, (roots, order)) =
            (footer.metadata().row_group(block), projection(&self.places));
        let mask = ProjectionMask::roots(footer.parquet_schema(), roots);
        let chunks = (0..group.num_columns())
            .filter(|&leaf| mask.leaf_included(leaf))
            .map(|leaf| group.column(leaf));
        let bytes: u64 = chunks.clone().map(|chunk| chunk.uncompressed_size() as u64).sum();
        let rows =
            (BATCH_BYTES / (bytes / group.num_rows() as u64 + 1)).clamp(1, BATCH_ROWS as u64);
        let chunks = chunks.map(|chunk| chunk.byte_range()).map(|(start, len)| start..start + len);
        let pages = Pages::new(self.stored.clone(), chunks.collect());
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(pages.clone(), (*footer).clone())
                .with_row_groups(vec![block])
                .with_projection(mask)
                .with_batch_size(rows as usize);
        let reader = if first > 0 { reader.with_offset(first as usize) } else { reader };
        let reader = reader.build().map_err(|cause| pages.explain(cause))?;
        Ok(Box::new(reader.map(move |batch| {
            let _kept = &footer;
            batch.and_then(|batch| batch.project(&order)).map_err(|cause| pages.explain(cause))
        })))
    }
}

/// The file as the decoder asks for it, a page at a time. Each chunk of a column is fetched ahead.
#[derive(Clone)]
struct Pages(Arc<Fetched>);

struct Fetched {
    stored: Arc<dyn Blob>,
    chunks: Vec<Range<u64>>,
    /// For each of those, some of its bytes and their offset.
    windows: Vec<Mutex<(u64, Bytes)>>,
    /// The decoder would keep only its message.
    failure: Mutex<Option<io::Error>>,
}

impl Pages {
    fn new(stored: Arc<dyn Blob>, mut chunks: Vec<Range<u64>>) -> Self {
        chunks.sort_by_key(|chunk| chunk.start);
        let windows = chunks.iter().map(|_| Mutex::default()).collect();
        Self(Arc::new(Fetched { stored, chunks, windows, failure: Mutex::default() }))
    }

    /// At `least` so many bytes from `start`.
    fn from(&self, start: u64, least: u64) -> io::Result<Bytes> {
        let Fetched { stored, chunks, windows, failure } = &*self.0;
        let fetch = |end: u64| {
            let mut bytes = Vec::new();
            stored.append(start..end, &mut bytes).map_err(|cause| {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(cause);
                io::ErrorKind::Other
            })?;
            (bytes.len() as u64 >= least)
                .then(|| Bytes::from(bytes))
                .ok_or(io::ErrorKind::UnexpectedEof)
        };
        let (end, place) =
            (start.saturating_add(least), chunks.partition_point(|chunk| chunk.end <= start));
        let Some(chunk) = chunks.get(place) else { return Ok(fetch(end.max(start + 8))?) };
        let (first, window) = &mut *windows[place].lock().unwrap_or_else(PoisonError::into_inner);
        if start < *first || end > *first + window.len() as u64 {
            let ahead = if stored.stretch() == 0 {
                1 << 14
            } else {
                (AHEAD_BYTES / chunks.len() as u64).max(1 << 18)
            };
            (*window, *first) = (fetch(end.saturating_add(ahead).min(chunk.end).max(end))?, start);
        }
        Ok(window.slice((start - *first) as usize..))
    }

    fn explain(&self, cause: impl std::fmt::Display) -> Error {
        let failure = self.0.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        failure.map_or_else(|| corrupt(cause), Error::unreadable)
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.0.stored.size().unwrap_or(0)
    }
}

impl ChunkReader for Pages {
    type T = Onward;

    fn get_read(&self, start: u64) -> Result<Onward, ParquetError> {
        Ok(Onward { pages: self.clone(), next: start, held: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        Ok(self.from(start, len as u64)?.slice(..len))
    }
}

struct Onward {
    pages: Pages,
    /// The offset after `held`.
    next: u64,
    held: Bytes,
}

impl Read for Onward {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.is_empty() {
            self.held = self.pages.from(self.next, 1)?;
            self.next += self.held.len() as u64;
        }
        (&self.held[..]).read(buffer).inspect(|&len| bytes::Buf::advance(&mut self.held, len))
    }
}
