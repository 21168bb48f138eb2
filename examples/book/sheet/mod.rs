//! A table, as spreadsheets and people save one.

mod number;
mod quotes;
mod row;

use std::path::Path;

use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use mithra::BoxError;
pub use row::Row;

/// How far down the header is looked for, below any title.
const HEADER_ROWS: usize = 100;

pub struct Sheet {
    delimiter: u8,
    /// The header's names, tidied.
    header: Vec<String>,
    /// The columns that are read.
    wanted: Vec<&'static str>,
    /// Each with its line.
    records: Vec<(u64, StringRecord)>,
}

impl Sheet {
    pub fn read(path: &Path, wanted: Vec<&'static str>) -> Result<Self, BoxError> {
        let bytes = std::fs::read(path)
            .map_err(|cause| format!("file {} cannot be read: {cause}", path.display()))?;
        let sheet = decode(&bytes).and_then(|text| Self::parse(&text, wanted));
        sheet.map_err(|problem| format!("{}: {problem}", path.display()).into())
    }

    fn parse(text: &str, wanted: Vec<&'static str>) -> Result<Self, String> {
        let stated = text.lines().next().and_then(|line| {
            match line.trim_matches(['"', ' ']).to_lowercase().as_bytes() {
                [b's', b'e', b'p', b'=', delimiter, ..] => Some(vec![*delimiter]),
                _ => None,
            }
        });
        // The header is the row that names the most columns, under any delimiter.
        let mut best = (0, b',', 0, Vec::new());
        for delimiter in stated.unwrap_or_else(|| b",;\t|".to_vec()) {
            for (line, record) in
                records(&quotes::mend(text, delimiter), delimiter).take(HEADER_ROWS)
            {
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
        let text = &quotes::mend(text, delimiter);
        let records: Vec<_> = records(text, delimiter)
            .filter(|(at, record)| *at > line && is_trade(record))
            .collect();
        if records.is_empty() {
            return Err(format!("there are no trades below the header on line {line}"));
        }
        Ok(Self { delimiter, header, wanted, records })
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.records.iter().map(|(line, cells)| Row { sheet: self, line: *line, cells })
    }
}

/// The text, with every line ending as LF.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let mostly_nul = |first| {
        4 * bytes.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count() > bytes.len()
    };
    let encoding: &Encoding = match bytes {
        [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            return Err("it is a workbook or an archive; save it as CSV".into());
        }
        [0x1F, 0x8B, ..] => return Err("it is compressed with gzip; decompress it first".into()),
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] => return Err("it is UTF-32; save it as UTF-8".into()),
        _ if mostly_nul(1) => UTF_16LE,
        _ if mostly_nul(0) => UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    };
    // A byte-order mark overrides the guess.
    Ok(encoding.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The rows that are neither empty nor comments, each with its line.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let numbered = move |record: StringRecord| {
        // A record's position is that of any empty lines before it.
        let position = record.position()?;
        let skipped =
            text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n').count();
        Some((position.line() + skipped as u64, record))
    };
    let filled = |record: &StringRecord| {
        record.iter().map(row::trim).filter(|cell| !cell.is_empty()).count()
    };
    let is_remark = move |record: &StringRecord| {
        filled(record) == 0 || filled(record) == 1 && record[0].starts_with("# ")
    };
    // Text in memory with rows of any length cannot fail to be read.
    reader.into_records().flatten().filter(move |record| !is_remark(record)).filter_map(numbered)
}

/// A column's name in the form `barrier_type`.
fn tidy(name: &str) -> String {
    let words =
        name.split(|c: char| !c.is_alphanumeric() && c != '%').filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_lowercase()
}
