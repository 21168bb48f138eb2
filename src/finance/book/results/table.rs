//! A book's results as rows and columns.

use std::collections::BTreeMap;

use super::Shown;
use crate::data::Cell;
use crate::finance::{Book, Total, Valuation};
use crate::monte_carlo::Statistic;

const FIRST: [&str; 9] =
    ["line", "id", "underlying", "quantity", "price", "stderr", "value", "paths", "warnings"];

/// A result's place among the kinds, its name, and its pillar's date or number with its price.
type Heading = (usize, &'static str, (String, u64), String);

/// The cells under [`FIRST`], and each result with its column's number.
type Row = ([Cell; 9], Vec<(usize, Statistic)>);

/// A book's results as a table: a row for each trade, and one more for each further asset. A result has
/// a column, and one for its standard error, only if some row has it.
///
/// ```
/// use mithra::data::{Cell, InputFile};
/// use mithra::finance::{Book, BookPricing, BookTable, Family};
///
/// let file = InputFile::memory("a.csv", "kind,spot,strike,rate,dividend,volatility,expiry\ncall,110,100,0,0,0.2,0");
/// let book = Book::open(file, Family::European)?;
/// let mut table = BookTable::new(&book, false);
/// BookPricing::new().run(&book, &mithra::auto())?.iter().for_each(|valuation| table.add(valuation));
/// let (header, mut rows) = table.into_rows();
/// assert_eq!((&header[4][..], &rows.next().unwrap()[4]), ("price", &Cell::Number(10.0)));
/// # Ok::<(), mithra::BoxError>(())
/// ```
#[derive(Debug)]
pub struct BookTable<'a> {
    book: &'a Book,
    greeks: bool,
    columns: BTreeMap<Heading, usize>,
    rows: Vec<Row>,
}

fn blank() -> Cell {
    "".into()
}

fn or_blank(cell: Option<impl Into<Cell>>) -> Cell {
    cell.map_or_else(blank, Into::into)
}

impl<'a> BookTable<'a> {
    /// No rows yet. With `greeks` it has those, or a dated book's risks.
    pub fn new(book: &'a Book, greeks: bool) -> Self {
        Self { book, greeks, columns: BTreeMap::new(), rows: Vec::new() }
    }

    /// Adds a trade. One that was not priced has the reason under `warnings`.
    pub fn add(&mut self, valuation: &Valuation) {
        self.show(&Shown::new((self.book, self.greeks), valuation, None));
    }

    /// Adds the whole book, with `total` for its line, unless no trade was priced. Of several underlyings,
    /// each has a further row for its own risks.
    pub fn add_total(&mut self, total: &Total) {
        if let Some(all) = total.valuation() {
            self.show(&Shown::new((self.book, self.greeks), &all, Some(total)));
        }
    }

    fn column(&mut self, (kind, name): (usize, &'static str), pillar: &str) -> usize {
        // Numbers that are not negative have the order of their bits.
        let (date, price) = pillar.split_once(" at ").unwrap_or(if name == "exposures" {
            ("", pillar)
        } else {
            (pillar, "")
        });
        let (order, next) =
            ((date.to_owned(), price.parse().map_or(0, f64::to_bits)), self.columns.len());
        *self.columns.entry((kind, name, order, pillar.to_owned())).or_insert(next)
    }

    pub(crate) fn show(&mut self, shown: &Shown<'_>) {
        let (valuation, first) = (shown.valuation, self.rows.len());
        // The value of a book on several underlyings is none of theirs, and so has a row of its own.
        let apart = usize::from(shown.total.is_some() && valuation.underlyings.len() > 1);
        let start = |row: usize| {
            let mut cells = FIRST.map(|_| blank());
            cells[0] = if shown.total.is_some() { "total".into() } else { valuation.line.into() };
            (cells[1], cells[2]) = (
                or_blank(valuation.id.as_deref()),
                or_blank(row.checked_sub(apart).and_then(|asset| valuation.underlyings.get(asset))),
            );
            cells[3] = or_blank(valuation.quantity);
            (cells, Vec::new())
        };
        self.rows.push(start(0));
        let estimate = match &shown.priced {
            Ok(estimate) => *estimate,
            Err(problem) => return self.rows[first].0[8] = format!("not priced: {problem}").into(),
        };
        let price = estimate.value;
        // Without a quantity it has none, as its size may be in a column that is not read.
        let held = valuation.quantity.or(shown.total.map(|_| 1.0));
        let cells = [
            price.mean.into(),
            or_blank(price.stderr),
            or_blank(held.map(|quantity| quantity * price.mean)),
            estimate.paths.into(),
            Vec::from_iter(shown.warnings.iter().cloned().chain(shown.expiry())).join("; ").into(),
        ];
        self.rows[first].0[4..].clone_from_slice(&cells);

        for (kind, column) in shown.columns.iter().enumerate() {
            let (all, by_asset) = column.of(estimate);
            for (asset, found) in all.into_iter().enumerate() {
                let row = if by_asset { apart + asset } else { 0 };
                self.rows.extend((first + row == self.rows.len()).then(|| start(row)));
                for (statistic, pillar) in
                    found.into_iter().flatten().zip(column.pillars(shown.market, valuation, asset))
                {
                    // With no pillar, its name would pass for that of the sum of the others.
                    let pillar = if column.is_list && pillar.is_empty() { "flat" } else { pillar };
                    let place = self.column((kind, column.name), pillar);
                    self.rows[first + row].1.push((place, statistic));
                }
            }
        }
        for exposure in &valuation.exposures {
            let place = self.column((usize::MAX, "exposures"), &exposure.time.to_string());
            self.rows[first].1.push((place, exposure.expected));
        }
    }

    /// The header and the rows. A cell with nothing in it is empty text.
    pub fn into_rows(self) -> (Vec<String>, impl Iterator<Item = Vec<Cell>> + use<>) {
        let (mut header, mut places) =
            (Vec::from(FIRST.map(String::from)), vec![0; self.columns.len()]);
        for ((_, name, _, pillar), number) in self.columns {
            places[number] = header.len();
            header.extend(
                ["", "_stderr"]
                    .map(|suffix| format!("{name}{suffix} {pillar}").trim_end().to_owned()),
            );
        }
        let width = header.len();
        let rows = self.rows.into_iter().map(move |(first, results)| {
            let mut cells = Vec::from(first);
            cells.resize(width, blank());
            for (number, found) in results {
                (cells[places[number]], cells[places[number] + 1]) =
                    (found.mean.into(), or_blank(found.stderr));
            }
            cells
        });
        (header, rows)
    }
}
