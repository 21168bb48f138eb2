//! Columns of numbers for a kernel, which are loaded a window at a time.

use std::ops::Range;
use std::sync::Arc;

use mithra_core::aggregate::roles::Digest;
use mithra_core::plumbing::{Excerpts, Loaded, Loader, Numbers, cores, cut};
use mithra_core::source::{LoadedRow, Source};

use super::cells::{Cells, Value};
use super::selection::Selection;
use crate::store::in_parallel;
use crate::{Error, Result};

/// The numbers in a window, which take 32 MB.
const WINDOW_NUMBERS: usize = 1 << 22;
/// The fewest rows that are worth a thread, and those that plain Rust is given at a time.
const LEAST_ROWS: u64 = 1 << 12;

/// Some columns of a [`Dataset`](super::Dataset), which a kernel reads in SIMD or on a GPU with the
/// bits of the same numbers in `Columns`. A plain Rust map gets a [`LoadedRow`]. Clones are cheap.
///
/// A cell that is missing or no number ends the job with an [`Error`] that has its file, line and
/// column.
#[derive(Clone, Debug)]
pub struct NumberColumns {
    selection: Arc<Selection>,
    integers: Vec<bool>,
    missing: Option<f64>,
}

/// Where some rows of a column go.
enum Places<'a> {
    Floats(&'a mut [f64]),
    Integers(&'a mut [i64]),
}

impl NumberColumns {
    pub(super) fn new(selection: Selection) -> Self {
        Self {
            integers: vec![false; selection.names.len()],
            selection: selection.into(),
            missing: None,
        }
    }

    /// Reads these of its columns as integers, for `k.int_column`.
    ///
    /// # Errors
    ///
    /// If one is not among those that were chosen.
    pub fn with_integers(mut self, columns: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let names = &self.selection.names;
        for name in columns {
            let (name, rule) = (name.as_ref(), format!("it must be one of {names:?}"));
            let place = names.iter().position(|own| own == name);
            self.integers[place
                .ok_or_else(|| Error::invalid("the column", format_args!("{name:?}"), rule))?] =
                true;
        }
        Ok(self)
    }

    /// Puts a number in the place of each missing cell, but for those of integers. With NaN, a kernel
    /// can tell them by `is_nan`.
    #[must_use]
    pub fn with_missing_as(self, number: f64) -> Self {
        Self { missing: Some(number), ..self }
    }

    /// Loads the rows in so many parts at once.
    fn load_on(&self, rows: Range<u64>, threads: u64) -> (Loaded, Option<mithra_core::Error>) {
        let len = rows.end - rows.start;
        let blank = |&is_integer: &bool| match is_integer {
            true => Numbers::Integers(vec![0; len as usize]),
            false => Numbers::Floats(vec![0.0; len as usize]),
        };
        let (mut columns, share) = (
            Vec::from_iter(self.integers.iter().map(blank)),
            len.div_ceil(threads).max(LEAST_ROWS),
        );
        let mut parts =
            Vec::from_iter(rows.clone().step_by(share as usize).map(|first| (first, Vec::new())));
        for column in &mut columns {
            let parts = parts.iter_mut().map(|(_, places)| places);
            match column {
                Numbers::Floats(all) => parts
                    .zip(all.chunks_mut(share as usize))
                    .for_each(|(to, own)| to.push(Places::Floats(own))),
                Numbers::Integers(all) => parts
                    .zip(all.chunks_mut(share as usize))
                    .for_each(|(to, own)| to.push(Places::Integers(own))),
            }
        }
        let filled = in_parallel(parts, threads, |(first, places)| {
            self.fill(first..rows.end.min(first + share), places)
        });
        let (end, failure) = filled.into_iter().find_map(Result::err).unzip();
        (Loaded { rows: rows.start..end.unwrap_or(rows.end), columns }, failure.map(Into::into))
    }

    /// It fails with the first row that cannot be read.
    fn fill(&self, rows: Range<u64>, mut places: Vec<Places<'_>>) -> Result<(), (u64, Error)> {
        let (mut scan, mut done) = (self.selection.scan(rows.clone()), 0);
        while let Some(batch) = scan.next(u64::MAX) {
            let batch = batch.map_err(|error| (rows.start + done as u64, error))?;
            let columns = batch.columns().iter().zip(&mut places).enumerate();
            let faults = columns.filter_map(|(column, (cells, places))| {
                let (index, error) =
                    self.copy((cells, batch.indices.clone()), (places, done)).err()?;
                Some((index, batch.locate(index, Some(column), error)))
            });
            if let Some((index, error)) = faults.min_by_key(|&(index, _)| index) {
                return Err((rows.start + (done + index - batch.indices.start) as u64, error));
            }
            done += batch.indices.len();
        }
        Ok(())
    }

    fn copy(
        &self,
        (cells, indices): (&Cells, Range<usize>),
        (places, first): (&mut Places<'_>, usize),
    ) -> Result<(), (usize, Error)> {
        let float = |value: Value<'_>| match (value.is_missing(), self.missing) {
            (true, None) => Err(value.not("a number, unless `with_missing_as` gives one")),
            (true, Some(number)) => Ok(number),
            (false, _) => value.float(),
        };
        let integer =
            |value: Value<'_>| value.integer()?.try_into().map_err(|_| value.not("within 64 bits"));
        match (places, cells) {
            (Places::Floats(all), Cells::Floats(values, nulls)) if nulls.is_empty() => {
                all[first..][..indices.len()].copy_from_slice(&values[indices]);
                Ok(())
            }
            (Places::Floats(all), _) => {
                indices.zip(&mut all[first..]).try_for_each(|(index, place)| {
                    cells
                        .plain_float(index)
                        .map_or_else(|| float(cells.get(index)), Ok)
                        .map(|number| *place = number)
                        .map_err(|error| (index, error))
                })
            }
            (Places::Integers(all), _) => {
                indices.zip(&mut all[first..]).try_for_each(|(index, place)| {
                    integer(cells.get(index))
                        .map(|number| *place = number)
                        .map_err(|error| (index, error))
                })
            }
        }
    }
}

impl Loader for NumberColumns {
    fn window(&self) -> u64 {
        1 << (WINDOW_NUMBERS / self.integers.len()).max(LEAST_ROWS as usize).ilog2()
    }

    fn load(&self, rows: Range<u64>) -> (Loaded, Option<mithra_core::Error>) {
        self.load_on(rows, cores())
    }
}

impl Source for NumberColumns {
    type Item = LoadedRow;

    fn extent(&self) -> u64 {
        self.selection.extent()
    }

    fn read(
        &self,
        rows: Range<u64>,
    ) -> impl Iterator<Item = (u64, mithra_core::Result<LoadedRow>)> {
        cut(rows, LEAST_ROWS).flat_map(|rows| {
            let (loaded, failure) = self.load_on(rows, 1);
            let failure = failure.map(|error| (loaded.rows.end, Err(error)));
            loaded.into_rows().map(|(position, row)| (position, Ok(row))).chain(failure)
        })
    }

    fn describe(&self, row: u64) -> String {
        self.selection.describe(row)
    }

    fn stretch(&self) -> u64 {
        self.selection.stretch()
    }

    fn loader(&self) -> Option<&dyn Loader> {
        Some(self)
    }

    fn excerpts(&self) -> Option<&dyn Excerpts> {
        Some(&*self.selection)
    }

    fn identify(&self, digest: &mut Digest) -> mithra_core::Result<()> {
        self.selection.identify(digest.floats(self.missing.into_iter()));
        self.integers.iter().for_each(|&is_integer| _ = digest.word(is_integer.into()));
        Ok(())
    }

    fn digest(&self, rows: Range<u64>) -> mithra_core::Result<Option<u64>> {
        self.selection.digest(rows)
    }
}
