//! Finds the header that names the wanted columns, and with it how the file is written.

use csv::StringRecord;
use memchr::memmem::Finder;
use mithra_core::plumbing::Blob;

use super::scan::{line_end_offsets, line_ends};
use super::{MOST_ROW_BYTES, Mark, whole_rows};
use crate::dataset::names::{self, Names};
use crate::table::Decimals;
use crate::text::{Records, decoded, delimiters, trim, with_line_feeds};
use crate::{Decimal, Error, Result};

const BOM: &[u8] = "\u{FEFF}".as_bytes();
const HEAD_BYTES: usize = 1 << 15;
/// How far down the header is looked for, below any title.
const HEADER_ROWS: usize = 100;
const SAMPLED_ROWS: usize = 200;

pub struct Header {
    /// A file of one column has none.
    pub delimiter: Option<u8>,
    pub width: usize,
    /// Each wanted column's place, and its decimal mark.
    pub columns: Vec<(usize, Decimals)>,
    /// Whether it has spaces around its names, so that those around a cell are no part of that.
    pub is_padded: bool,
    /// Finds its line again, as it is stored and as it is decoded.
    pub repeats: [Finder<'static>; 2],
}

struct Candidate {
    /// How many of the wanted columns it has, and how many in all.
    merit: (usize, usize),
    delimiter: u8,
    line: u64,
    cells: StringRecord,
}

impl Header {
    /// With the mark of the row below it.
    pub fn find(
        text: &dyn Blob,
        wanted: &[String],
        decimal: Option<Decimal>,
    ) -> Result<(Self, Mark)> {
        let stored = head(text).map_err(Error::unreadable)?;
        let start = if stored.starts_with(BOM) { BOM.len() } else { 0 };
        let mut head = with_line_feeds(&decoded(&stored[start..]));
        head.push('\n');
        let Some(Candidate { merit: (_, width), delimiter, line, cells }) = best(&head, wanted)
        else {
            return match Records::new(&head, None, b',').find_map(Result::err) {
                Some(error) => Err(error),
                None if head.len() > HEAD_BYTES / 2 => Err(Error::form("it starts with no header")),
                None => {
                    Ok((Self::of_nothing(), Mark { byte: stored.len() as u64, ..Mark::default() }))
                }
            };
        };
        let places = names::places(&Vec::from_iter(cells.iter().take(width)), wanted)?;
        let below = Records::new(&head, None, delimiter).flatten().filter(|(own, _)| *own > line);
        let (sample, delimiter) =
            (Vec::from_iter(below.take(SAMPLED_ROWS)), (cells.len() > 1).then_some(delimiter));
        let decimals = |place: usize| {
            decimal.map_or_else(|| Decimals::of(&sample, &[place], delimiter), Decimals::from)
        };

        let byte = (line > 1)
            .then(|| line_end_offsets(&stored).nth(line as usize - 2))
            .flatten()
            .map_or(start, |end| end + 1);
        let (at, mut own) = (Mark { row: 0, byte: byte as u64, line: line - 1 }, Vec::new());
        let len = whole_rows((text, delimiter), at, 1, &mut own)?.bytes;
        let first = Mark { byte: at.byte + len as u64, line: at.line + line_ends(&own), ..at };
        let own = own.trim_ascii_end();
        let unquoted = own.split(|&byte| byte == b'"').step_by(2);
        let mut names = unquoted.flat_map(|part| part.split(|&byte| Some(byte) == delimiter));
        let header = Self {
            delimiter,
            width,
            columns: places.into_iter().map(|place| (place, decimals(place))).collect(),
            is_padded: names.any(|name| name.starts_with(b" ") || name.ends_with(b" ")),
            repeats: [own, decoded(own).as_bytes()]
                .map(|line| Finder::new(line.trim_ascii()).into_owned()),
        };
        Ok((header, first))
    }

    /// That of an empty file, which Spark leaves for a partition with no rows.
    fn of_nothing() -> Self {
        let repeats = [Finder::new(b"\n"), Finder::new(b"\n")];
        Self { delimiter: None, width: 1, columns: Vec::new(), is_padded: false, repeats }
    }
}

/// The first whole lines: a few at least, if there are so many.
fn head(text: &dyn Blob) -> std::io::Result<Vec<u8>> {
    let (mut bytes, mut wanted) = (Vec::new(), HEAD_BYTES);
    loop {
        text.append(bytes.len() as u64..wanted as u64, &mut bytes)?;
        if bytes.len() < wanted {
            return Ok(bytes);
        } else if line_ends(&bytes) > 3 || wanted > MOST_ROW_BYTES {
            bytes.truncate(memchr::memrchr2(b'\n', b'\r', &bytes).unwrap_or(HEAD_BYTES));
            return Ok(bytes);
        }
        wanted *= 4;
    }
}

/// The row that names the most of the wanted columns, under any delimiter. If none has any, it is
/// the first, so that a message can list its names.
fn best(head: &str, wanted: &[String]) -> Option<Candidate> {
    let (mut best, candidates) = (None::<Candidate>, delimiters(head));
    for &delimiter in &candidates {
        let rows =
            Records::new(head, None, delimiter).flatten().skip(usize::from(candidates.len() == 1));
        for (number, (line, cells)) in rows.take(HEADER_ROWS).enumerate() {
            let mut names = Vec::from_iter(&cells);
            names.truncate(
                names.iter().rposition(|name| !trim(name).is_empty()).map_or(0, |last| last + 1),
            );
            let known = Names::new(&names);
            let found = wanted.iter().filter(|wanted| !known.matches(wanted).is_empty()).count();
            let merit = (found, names.len());
            if (found > 0 || number == 0) && best.as_ref().is_none_or(|best| merit > best.merit) {
                best = Some(Candidate { merit, delimiter, line, cells });
            }
            // A lone name may be a title.
            if found == wanted.len() && merit.1 > 1 {
                break;
            }
        }
    }
    best
}
