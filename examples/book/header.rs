//! Finds the header among a file's rows, and the trades below it.

use std::path::Path;

use csv::StringRecord;
use mithra::BoxError;

use crate::row::Row;
use crate::shared::sheet::{Blocks, delimiters, records, tidy};
use crate::trade::Family;

/// How far down the header is looked for, below any title.
const HEADER_ROWS: usize = 100;

pub struct Sheet {
    pub delimiter: u8,
    /// The header's names, tidied.
    pub header: Vec<String>,
    /// The columns that are read, if they are there.
    pub wanted: Vec<&'static str>,
    /// The place after the last column that must have a value.
    pub needed: usize,
    /// Each with its line.
    records: Vec<(u64, StringRecord)>,
}

impl Sheet {
    pub fn read(path: &Path, family: Family) -> Result<Self, BoxError> {
        let text = Blocks::open(path).and_then(|blocks| blocks.collect::<Result<String, _>>());
        let sheet = text.and_then(|text| Self::parse(&text, family));
        sheet.map_err(|problem| format!("{}: {problem}", path.display()).into())
    }

    fn parse(text: &str, family: Family) -> Result<Self, String> {
        let mut wanted = family.columns();
        // The header is the row that names the most columns, under any delimiter.
        let mut best = (0, b',', 0, Vec::new());
        for delimiter in delimiters(text) {
            for (line, record) in records(text, delimiter).take(HEADER_ROWS) {
                let header = Vec::from_iter(record.iter().map(tidy));
                let found =
                    wanted.iter().filter(|&&name| header.iter().any(|own| own == name)).count();
                if found > best.0 {
                    best = (found, delimiter, line, header);
                }
            }
        }
        let (found, delimiter, line, header) = best;
        let named = |name: &str| header.iter().filter(|&own| own == name).count();
        let missing =
            Vec::from_iter(wanted.iter().copied().filter(|name| named(name) == 0)).join(", ");
        let needed =
            header.iter().rposition(|name| wanted.contains(&&**name)).map_or(0, |last| last + 1);
        wanted.extend(family.optional_column());
        match (found, wanted.iter().find(|name| named(name) > 1)) {
            _ if text.trim().is_empty() => return Err("the file is empty".into()),
            (0, _) => {
                return Err(format!("no header was found; it must name the columns {missing}"));
            }
            _ if !missing.is_empty() => {
                return Err(format!("the header on line {line} lacks the columns: {missing}"));
            }
            (_, Some(name)) => {
                return Err(format!(
                    "the header on line {line} has the column {name} more than once"
                ));
            }
            _ => {}
        }
        // Pasting two exports together repeats the header.
        let is_trade = |record: &StringRecord| !record.iter().map(tidy).eq(header.iter().cloned());
        let records: Vec<_> = records(text, delimiter)
            .filter(|(at, record)| *at > line && is_trade(record))
            .collect();
        if records.is_empty() {
            return Err(format!("there are no trades below the header on line {line}"));
        }
        Ok(Self { delimiter, header, wanted, needed, records })
    }

    /// The place and the name of each column that is not read.
    pub fn unused(&self) -> impl Iterator<Item = (usize, &str)> {
        let names = self.header.iter().map(String::as_str).enumerate();
        names.filter(|(_, name)| !name.is_empty() && !self.wanted.contains(name))
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.records.iter().map(|(line, cells)| Row { sheet: self, line: *line, cells })
    }
}
