//! The formats that are read as Arrow's batches: Parquet, Arrow's own files, and memory.

mod convert;
mod hive;
mod ipc;
mod parquet;
mod text;

use std::fmt::Display;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use mithra_core::plumbing::{Blob, Foreign, digest_at};
use mithra_core::source::Text;

use super::cells::Cells;
use super::form::{Form, Reader, ended_early};
use super::names::{self, Names};
use crate::table::Decimals;
use crate::{Decimal, Error, Result};
use convert::Converter;
pub use text::as_csv;

/// The rows that are converted at a time.
const BATCH_ROWS: usize = 1 << 12;

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The chosen columns that a file's folders give, each with its place among all that are chosen.
type Constants = Vec<(usize, Text)>;

/// Some columns of the file at a path, or else all.
type Wanted<'a> = Option<(&'a [String], &'a Path)>;

/// Where the batches come from. Each has the chosen columns that are stored, in their order.
trait Blocks: Send + Sync {
    /// Those of one block, from this row of it on.
    fn batches(self: Arc<Self>, block: usize, first: u64) -> Result<Batches>;
}

/// Row groups or record batches, one after another.
pub struct Columnar {
    blocks: Arc<dyn Blocks>,
    /// The first row of each, and the end of the last.
    starts: Vec<u64>,
    /// Those of numbers that are stored as text.
    decimals: Decimals,
    constants: Constants,
}

impl Columnar {
    pub fn open(stored: Arc<dyn Blob>, kind: Foreign, wanted: Wanted<'_>) -> Result<Self> {
        match kind {
            Foreign::Table("Parquet") => guarded(|| parquet::open(stored, wanted)),
            _ => guarded(|| ipc::open(stored, wanted)),
        }
    }

    pub fn in_memory(batches: &[RecordBatch], wanted: &[String]) -> Result<Self> {
        let chosen = |batch: &RecordBatch| {
            let (places, _) = places(batch.schema_ref(), Some((wanted, Path::new(""))))?;
            batch.project(&places).map_err(corrupt)
        };
        let batches = batches.iter().map(chosen).collect::<Result<Vec<_>>>()?;
        let rows = Vec::from_iter(batches.iter().map(|batch| batch.num_rows() as i64));
        Self::new(batches, Constants::new(), rows)
    }

    fn new(
        blocks: impl Blocks + 'static,
        constants: Constants,
        rows: impl IntoIterator<Item = i64>,
    ) -> Result<Self> {
        let mut starts = vec![0_i64];
        for rows in rows {
            let end = starts[starts.len() - 1].checked_add(rows).filter(|_| rows >= 0);
            starts.push(end.ok_or_else(|| corrupt(format_args!("a block has {rows} rows")))?);
        }
        Ok(Self {
            blocks: Arc::new(blocks),
            starts: starts.into_iter().map(|row| row as u64).collect(),
            decimals: Decimals::default(),
            constants,
        })
    }

    pub fn with_decimal(self, decimal: Option<Decimal>) -> Self {
        Self { decimals: decimal.map_or(self.decimals, Decimals::from), ..self }
    }

    fn block_at(&self, row: u64) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }
}

impl Blocks for Vec<RecordBatch> {
    fn batches(self: Arc<Self>, block: usize, first: u64) -> Result<Batches> {
        Ok(sliced(self[block].clone(), first))
    }
}

impl Form for Columnar {
    fn rows(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }

    fn entry(&self, row: u64) -> u64 {
        self.starts[self.block_at(row)].max(row.saturating_sub(16 * BATCH_ROWS as u64))
    }

    fn reader(self: Arc<Self>, row: u64) -> Result<Box<dyn Reader>> {
        let batches = Walk::from(self, row)?;
        Ok(Box::new(BatchReader {
            batches,
            rows: row..row,
            converters: Vec::new(),
            columns: Vec::new(),
        }))
    }

    fn stretch(&self) -> u64 {
        // Twice, so that a thread reads most of each block that it opens.
        2 * self.starts.windows(2).map(|block| block[1] - block[0]).max().unwrap_or(0)
    }

    fn version(&self, stored: u64) -> u64 {
        self.constants.iter().fold(stored, |digest, (_, value)| digest_at(digest, value))
    }
}

/// The batches from some row to the end.
struct Walk {
    file: Arc<Columnar>,
    row: u64,
    /// Those of the block that ends at this row.
    batches: (Batches, u64),
}

impl Walk {
    fn from(file: Arc<Columnar>, row: u64) -> Result<Self> {
        let mut walk = Self { file, row, batches: (Box::new(std::iter::empty()), row) };
        walk.enter().map(|()| walk)
    }

    fn enter(&mut self) -> Result<()> {
        let Self { file, row, batches } = self;
        if *row == batches.1 && *row < file.rows() {
            let block = file.block_at(*row);
            let opened = guarded(|| file.blocks.clone().batches(block, *row - file.starts[block]))?;
            *batches = (opened, file.starts[block + 1]);
        }
        Ok(())
    }

    fn next(&mut self) -> Result<RecordBatch> {
        self.enter()?;
        let batch = guarded(|| self.batches.0.next().unwrap_or_else(|| Err(ended_early())))?;
        self.row += batch.num_rows() as u64;
        if self.row > self.batches.1 {
            return Err(corrupt("a block has more rows than it says"));
        }
        Ok(batch)
    }
}

struct BatchReader {
    batches: Walk,
    rows: Range<u64>,
    converters: Vec<Converter>,
    columns: Vec<Cells>,
}

impl Reader for BatchReader {
    fn rows(&self) -> Range<u64> {
        self.rows.clone()
    }

    fn advance(&mut self) -> Result<()> {
        let batch = self.batches.next()?;
        let decimals = self.batches.file.decimals;
        self.converters.resize_with(batch.num_columns(), || Converter::new(decimals));
        self.columns.clear();
        for (i, converter) in self.converters.iter_mut().enumerate() {
            let name = batch.schema_ref().field(i).name();
            self.columns.push(converter.cells(batch.column(i), name)?);
        }
        for (place, value) in &self.batches.file.constants {
            let keys = vec![0; batch.num_rows()];
            let cells = Cells::Coded([value.clone()].into(), keys, Decimals::LikelyPoint);
            self.columns.insert(*place, cells);
        }
        self.rows = self.rows.end..self.batches.row;
        Ok(())
    }

    fn columns(&self) -> &[Cells] {
        &self.columns
    }
}

/// The places of those `wanted` columns that the file has, and the others.
fn places(schema: &Schema, wanted: Wanted<'_>) -> Result<(Vec<usize>, Constants)> {
    let names = Vec::from_iter(schema.fields().iter().map(|field| field.name().as_str()));
    let Some((wanted, path)) = wanted else { return Ok(((0..names.len()).collect(), Vec::new())) };
    let (known, mut own, mut constants) = (Names::new(&names), Vec::new(), Vec::new());
    for (place, name) in wanted.iter().enumerate() {
        match hive::value_in(path, name).filter(|_| known.matches(name).is_empty()) {
            Some(value) => constants.push((place, value)),
            None => own.push(name.clone()),
        }
    }
    Ok((names::places(&names, &own)?, constants))
}

/// The columns to decode, once each and in the file's order, and where each of `places` is among those.
fn projection(places: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let roots = Vec::from_iter(std::collections::BTreeSet::from_iter(places.iter().copied()));
    let order = places.iter().map(|place| roots.partition_point(|root| root < place)).collect();
    (roots, order)
}

fn sliced(batch: RecordBatch, first: u64) -> Batches {
    let (len, starts) = (batch.num_rows(), (first as usize..batch.num_rows()).step_by(BATCH_ROWS));
    Box::new(starts.map(move |start| Ok(batch.slice(start, BATCH_ROWS.min(len - start)))))
}

fn corrupt(cause: impl Display) -> Error {
    Error::form(format!("it is truncated or corrupt ({cause})"))
}

/// The decoders still panic on some corrupt files.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(corrupt("its decoder failed")))
}
