//! The files of one table, each of which is understood by itself and must agree with the first.

use super::layout::Layout;
use super::{Decimal, Table, TableOptions};
use crate::text::{Blocks, Records, tidy};
use crate::{Error, InputFile, Result};

/// The first of some files that has rows: its place, its layout and those rows. A job may leave a
/// part that is empty, or only a header.
pub fn first(files: &[InputFile], options: &TableOptions) -> Result<(usize, Layout, Records)> {
    for (place, file) in files.iter().enumerate() {
        let may_be_empty = place + 1 < files.len();
        if let Some((layout, records)) =
            open(file, options, may_be_empty).map_err(|error| error.in_file(file.name()))?
        {
            return Ok((place, layout, records));
        }
    }
    unreachable!("there is a last file, and that may not be empty")
}

fn open(
    file: &InputFile,
    options: &TableOptions,
    may_be_empty: bool,
) -> Result<Option<(Layout, Records)>> {
    let (mut blocks, mut head) = (Blocks::open(file)?, String::new());
    while head.lines().nth(3).is_none()
        && let Some(block) = blocks.next()
    {
        head += &block?;
    }
    let layout = match blocks.is_columnar {
        true if options.decimal == Some(Decimal::Comma) => {
            let rule = "a table in Parquet or Arrow is read with points; store its columns as numbers, and give no mark";
            return Err(crate::Error::invalid("the decimal mark", "a comma", rule));
        }
        true => Layout::of(&head, &options.clone().with_header(true).with_decimal(Decimal::Point)),
        false => Layout::of(&head, options),
    };
    let is_bare = || {
        head.trim().lines().nth(1).is_none()
            && !head.split([',', ';', '\t', '|']).any(super::cells::is_number)
    };
    if may_be_empty && layout.is_err() && is_bare() {
        return Ok(None);
    }
    let layout = layout?;
    let mut records = Records::new(&head, Some(blocks), layout.delimiter);
    records.has_one_column = layout.width == 1;
    Ok(Some((layout, records)))
}

impl Table {
    /// Goes on to the next file that has rows, if there is one.
    pub(super) fn next_file(&mut self) -> Result<bool> {
        for next in self.file + 1..self.files.len() {
            let located = |error: Error| error.in_file(self.files[next].name());
            if let Some((mut layout, records)) =
                open(&self.files[next], &self.options, true).map_err(located)?
            {
                self.align(&mut layout).map_err(located)?;
                (self.file, self.layout, self.records, self.passed.1) = (next, layout, records, 0);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Has another file's columns of numbers read in this one's order.
    fn align(&self, other: &mut Layout) -> Result<()> {
        let (ours, theirs) = (self.layout.names(), other.names());
        let mut left =
            Vec::from_iter(theirs.iter().map(|name| tidy(name)).zip(other.columns.numeric.clone()));
        let place = |name: &String| {
            let found = left.iter().position(|(own, _)| *own == tidy(name))?;
            Some(left.remove(found).1)
        };
        let are_by_place = self.layout.header.is_none() || other.header.is_none();
        let order = match are_by_place {
            true => Some(other.columns.numeric.clone()),
            false => ours.iter().map(place).collect(),
        };
        let agrees =
            ours.len() == theirs.len() && self.layout.label.is_some() == other.label.is_some();
        other.columns.numeric = order.filter(|_| agrees).ok_or_else(|| {
            let labels = |layout: &Layout| {
                if layout.label.is_some() { "and labels" } else { "and no labels" }
            };
            let (before, own) = (self.path().display(), labels(other));
            Error::form(format!(
                "it has the numbers {theirs:?} {own}, but {before} has {ours:?} {}",
                labels(&self.layout)
            ))
        })?;
        Ok(())
    }
}
