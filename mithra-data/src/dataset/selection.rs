//! The chosen columns of all the files, laid end to end.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mithra_core::aggregate::roles::Digest;
use mithra_core::plumbing::{Excerpt, Excerpts, Named, absent, cores, digest_at, summed};

use super::cells::{Cells, Value};
use super::csv::Mark;
use super::form::{self, Count, Form, Reader};
use super::{Dataset, Origin};
use crate::store::{self, Pool, in_parallel};
use crate::{Decimal, Error, Result};

/// A file of this many bytes is counted on all cores. Smaller ones are each counted on one.
const LARGE_FILE: u64 = 1 << 24;
/// The first rows, which every mapper reads.
const COMMON_ROWS: u64 = 1 << 10;

struct Member {
    path: PathBuf,
    /// Its place among all the files.
    number: usize,
    positions: Range<u64>,
    form: Arc<dyn Form>,
    version: Option<u64>,
}

pub struct Selection {
    pub names: Vec<String>,
    decimal: Option<Decimal>,
    /// Those that are at hand.
    files: Vec<Member>,
    extent: u64,
    is_whole: bool,
    /// Each is with its file's place in `files`.
    readers: Pool<(usize, Box<dyn Reader>)>,
}

impl Selection {
    pub fn new(dataset: &Dataset, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let names = Vec::from_iter(names.into_iter().map(|name| name.as_ref().to_owned()));
        if names.is_empty() {
            return Err(Error::invalid("the number of columns", 0, "it must be at least 1"));
        }
        // Without files it has a position, so that a job over it fails and does not find it empty.
        let (decimal, readers) = (dataset.decimal, Pool::new());
        let mut all =
            Self { names, decimal, files: Vec::new(), extent: 1, is_whole: false, readers };
        match &dataset.origin {
            Origin::Files(files) => {
                let forms = files.iter().zip(all.count(files)?);
                forms.for_each(|((path, stored), form)| all.append(path, form, stored.version()));
            }
            #[cfg(feature = "parquet")]
            Origin::Batches(batches) => {
                let form = super::arrow::Columnar::in_memory(batches, &all.names)?
                    .with_decimal(dataset.decimal);
                all.append(Path::new("Arrow's batches"), Arc::new(form), None);
            }
            Origin::Excerpt(excerpt) => {
                (all.files, all.extent) = (all.take_up(excerpt)?, excerpt.extent)
            }
            Origin::Absent => {}
        }
        Ok(all)
    }

    fn open(&self, file: &Named, count: Count) -> Result<Arc<dyn Form>> {
        form::open(file, &self.names, self.decimal, count)
    }

    fn count(&self, files: &[Named]) -> Result<Vec<Arc<dyn Form>>> {
        if files.iter().all(|(_, stored)| stored.size() == Some(0)) {
            return Err(Error::form("the file is empty").in_file(&files[0].0));
        }
        let is_large = |(_, stored): &Named| {
            let is_plain = || matches!(store::kind_of(&**stored), Ok(None));
            stored.size() >= Some(LARGE_FILE) && is_plain()
        };
        let small = in_parallel(files, cores(), |file| {
            (!is_large(file)).then(|| self.open(file, Count::On(1)))
        });
        let open = |(file, small): (&Named, Option<_>)| {
            small.unwrap_or_else(|| self.open(file, Count::On(cores())))
        };
        files.iter().zip(small).map(open).collect()
    }

    /// Adds the next of all its files.
    fn append(&mut self, path: &Path, form: Arc<dyn Form>, version: Option<u64>) {
        let start = self.files.last().map_or(0, |last| last.positions.end);
        (self.extent, self.is_whole) = (start + form.rows(), true);
        let (path, number) = (path.into(), self.files.len());
        self.files.push(Member { path, number, positions: start..self.extent, form, version });
    }

    fn take_up(&self, excerpt: &Excerpt) -> Result<Vec<Member>> {
        let paths = Vec::from_iter(excerpt.files.iter().map(|file| file.3.clone()));
        let files = excerpt.files.iter().zip(store::open_all(&paths, false));
        let members = in_parallel(files, cores(), |(&(number, start, rows, _), file)| {
            let (file, positions) = (file?, start..start.saturating_add(rows));
            let own = excerpt.marks.iter().filter(|mark| positions.contains(&mark[0]));
            let marks =
                own.map(|&[position, byte, line]| Mark { row: position - start, byte, line });
            let form = self.open(&file, Count::Planned(rows, marks.collect()))?;
            Excerpt::check(&file.0, (form.rows(), rows), "rows")?;
            Ok(Member { version: file.1.version(), path: file.0, number, positions, form })
        });
        members.into_iter().collect()
    }

    pub fn extent(&self) -> u64 {
        self.extent
    }

    pub fn scan(&self, positions: Range<u64>) -> Scan<'_> {
        Scan { selection: self, rest: positions, open: None }
    }

    pub fn describe(&self, position: u64) -> String {
        match self.scan(position..position + 1).next(1) {
            Some(Ok(batch)) => {
                format!("{}, {}", batch.path.display(), batch.reader.spot(batch.indices.start))
            }
            _ => format!("row {position}"),
        }
    }

    pub fn stretch(&self) -> u64 {
        let stretches = self.files.iter().map(|file| file.form.stretch().min(file.form.rows()));
        stretches.max().unwrap_or(0)
    }

    pub fn identify(&self, digest: &mut Digest) {
        digest
            .bytes("table")
            .word(self.extent)
            .word(self.decimal.map_or(0, |mark| 1 + mark as u64));
        self.names.iter().for_each(|name| _ = digest.bytes(name));
    }

    /// The cells are hashed as their format has them, whatever they are read as. An object in a
    /// store is known by its version, so that a plan need not fetch it.
    pub fn digest(&self, positions: Range<u64>) -> mithra_core::Result<Option<u64>> {
        let cell = |digest: u64, value: Value<'_>| match value {
            Value::Null => digest_at(digest, &false),
            Value::Text(text, _) => digest_at(digest, &text),
            Value::Float(number) => digest_at(digest, &number),
            Value::Integer(number) => digest_at(digest, &number),
        };
        let hashed = |part: Range<u64>| {
            let (mut rows, mut scan, mut sum) = (part.clone(), self.scan(part), 0_u64);
            while let Some(batch) = scan.next(u64::MAX).transpose()? {
                for (index, position) in batch.indices.clone().zip(&mut rows) {
                    let values = batch.columns().iter().map(|cells| cells.get(index));
                    sum = sum.wrapping_add(values.fold(position, cell));
                }
            }
            Ok::<_, Error>(sum)
        };
        summed(positions, &|part| {
            self.holding(part.clone()).try_fold(0_u64, |sum, (_, file)| {
                let own = part.start.max(file.positions.start)..part.end.min(file.positions.end);
                Ok(sum.wrapping_add(match file.version {
                    Some(version) => (digest_at(file.positions.start, &file.form.version(version))
                        | 1)
                    .wrapping_mul(own.end - own.start),
                    None => hashed(own)?,
                }))
            })
        })
    }

    /// The files that hold some of `positions`, with their places.
    fn holding(&self, positions: Range<u64>) -> impl Iterator<Item = (usize, &Member)> {
        let first = self.files.partition_point(|file| file.positions.end <= positions.start);
        let files = (first..).zip(&self.files[first..]);
        let files = files.take_while(move |(_, file)| file.positions.start < positions.end);
        files.filter(|(_, file)| !file.positions.is_empty())
    }
}

impl Excerpts for Selection {
    fn is_whole(&self) -> bool {
        self.is_whole
    }

    fn is_costly(&self) -> bool {
        true
    }

    fn paths(&self) -> Vec<&Path> {
        self.files.iter().map(|file| file.path.as_path()).collect()
    }

    fn common(&self) -> Range<u64> {
        0..self.holding(0..1).next().map_or(0, |(_, file)| file.positions.end.min(COMMON_ROWS))
    }

    fn excerpt(&self, positions: Range<u64>) -> Excerpt {
        let (mut files, mut marks) = (Vec::new(), Vec::new());
        for (_, Member { path, number, positions: own, form, .. }) in
            self.holding(0..1).chain(self.holding(positions.clone()))
        {
            if files.last().is_none_or(|last: &(usize, _, _, _)| last.0 != *number) {
                files.push((*number, own.start, form.rows(), path.clone()));
                let rows = positions.start.saturating_sub(own.start)
                    ..positions.end.min(own.end).saturating_sub(own.start);
                marks.extend(
                    form.marks(rows)
                        .iter()
                        .map(|mark| [own.start + mark.row, mark.byte, mark.line]),
                );
            }
        }
        Excerpt { files, extent: self.extent, marks }
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {} rows in {} files", self.names, self.extent, self.files.len())
    }
}

/// Goes through some positions, a batch at a time.
pub struct Scan<'a> {
    selection: &'a Selection,
    rest: Range<u64>,
    open: Option<(usize, Box<dyn Reader>)>,
}

/// Some rows of a reader's batch.
pub struct Batch<'a> {
    pub indices: Range<usize>,
    reader: &'a dyn Reader,
    path: &'a Path,
    names: &'a [String],
}

impl Scan<'_> {
    /// The next rows, up to so many. It must be [stopped](Self::stop) after an error.
    pub fn next(&mut self, most: u64) -> Option<Result<Batch<'_>>> {
        (!self.rest.is_empty()).then(|| self.take(most))
    }

    pub fn stop(&mut self) {
        self.rest.end = self.rest.start;
    }

    fn take(&mut self, most: u64) -> Result<Batch<'_>> {
        let Selection { readers, names, .. } = self.selection;
        let found = self.selection.holding(self.rest.start..self.rest.start + 1).next();
        let (place, file) = found.ok_or_else(|| Error::unreadable(absent()))?;
        let (row, located) =
            (self.rest.start - file.positions.start, |error: Error| error.in_file(&file.path));
        let distance = |(of, reader): &(usize, Box<dyn Reader>)| {
            let Range { start, end } = reader.rows();
            (*of == place && start <= row && file.form.entry(row) <= end).then(|| row - start)
        };
        let (_, mut reader) = match self
            .open
            .take()
            .filter(|(of, _)| *of == place)
            .or_else(|| readers.take(distance))
        {
            Some(open) => open,
            None => {
                // Before the old one goes, as they may share what they know of the file.
                let reader = file.form.clone().reader(row).map_err(located)?;
                readers.drop_own();
                (place, reader)
            }
        };
        while reader.rows().end <= row {
            reader.advance().map_err(located)?;
        }
        let (held, end) = (reader.rows(), self.rest.end.min(file.positions.end));
        let len = most.min(held.end - row).min(end - self.rest.start);
        self.rest.start += len;
        let indices = (row - held.start) as usize..(row + len - held.start) as usize;
        Ok(Batch {
            indices,
            reader: &*self.open.insert((place, reader)).1,
            path: &file.path,
            names,
        })
    }
}

impl Drop for Scan<'_> {
    fn drop(&mut self) {
        self.open.take().into_iter().for_each(|reader| self.selection.readers.park(reader));
    }
}

impl<'a> Batch<'a> {
    #[inline]
    pub fn columns(&self) -> &'a [Cells] {
        self.reader.columns()
    }

    /// Gives an error the file, the line and the column of its cell.
    #[cold]
    pub fn locate(&self, index: usize, column: Option<usize>, error: Error) -> Error {
        let column = column.map(|column| format!("{:?}", self.names[column]));
        error.at(self.reader.spot(index)).in_column(column).in_file(self.path)
    }
}
