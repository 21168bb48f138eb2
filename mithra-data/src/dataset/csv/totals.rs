//! A spreadsheet's row of totals, which a job would count as one more row.

use csv::StringRecord;

use super::{Csv, Mark, whole_rows};
use crate::table::Decimals;
use crate::text::{Records, decoded, tidy, trim, with_line_feeds};
use crate::{Error, Result};

/// Those of sums alone. A `Table` has every row, and so can check for means and the like too.
const LABELS: [&str; 8] =
    ["total", "totals", "grand_total", "sum", "gesamt", "summe", "totale", "totaal"];

impl Csv {
    /// Refuses a last row that is labelled as a total, unlike those before it, and has the sum of a
    /// column. In a long file, an empty cell where the others have none stands for that sum.
    pub(super) fn check_last_row(&self) -> Result<()> {
        let (Some(delimiter), Some(end)) = (self.header.delimiter, self.marks.last()) else {
            return Ok(());
        };
        let from: Mark = self.marks[self.mark_before(self.rows.saturating_sub(3))];
        let mut bytes = Vec::new();
        whole_rows(
            (&*self.text, Some(delimiter)),
            from,
            (end.byte - from.byte) as usize,
            &mut bytes,
        )?;
        let rows_of = |bytes: &[u8]| {
            let text = with_line_feeds(&decoded(bytes));
            Vec::from_iter(Records::new(&text, None, delimiter).flatten())
        };
        let is_labelled = |row: &StringRecord| {
            let first = row.iter().map(trim).find(|cell| !cell.is_empty());
            first.is_some_and(|cell| LABELS.contains(&&*tidy(cell)))
        };
        let filled = bytes.iter().rposition(u8::is_ascii_alphanumeric).unwrap_or(0);
        let start = memchr::memrchr2(b'\n', b'\r', &bytes[..filled]).unwrap_or(0);
        if !rows_of(&bytes[start..]).iter().any(|(_, row)| is_labelled(row)) {
            return Ok(());
        }
        let rows = rows_of(&bytes);
        let [others @ .., (line, last)] = &rows[..] else { return Ok(()) };
        let shows = |(place, cell): (usize, &str)| {
            let mut column = others.iter().map(|(_, row)| trim(row.get(place).unwrap_or_default()));
            if from.row > 0 {
                return trim(cell).is_empty() && column.all(|cell| !cell.is_empty());
            }
            let decimals = Decimals::of(&rows, &[place], Some(delimiter));
            let sum: f64 = column.flat_map(|cell| decimals.read(cell)).sum();
            decimals.read(trim(cell)).is_ok_and(|total| (total - sum).abs() < 1e-3 * sum.abs())
        };
        let is_alone = others.len() > 1 && !others.iter().any(|(_, row)| is_labelled(row));
        if is_alone && is_labelled(last) && last.iter().enumerate().any(shows) {
            let problem =
                " is a total of the rows above it, and would be counted with them; delete it";
            return Err(Error::of_line(from.line + line, problem));
        }
        Ok(())
    }
}
