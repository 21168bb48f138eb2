//! A book's results as CSV: a row for each trade, and one more for each further asset.

use std::collections::BTreeMap;

use super::Shown;
use crate::data::{self, Cell, Output};
use crate::monte_carlo::Statistic;

const FIRST: [&str; 9] =
    ["line", "id", "underlying", "quantity", "price", "stderr", "value", "paths", "warnings"];

/// A result's place among the kinds, its name, and its pillar's date or number with its price.
type Heading = (usize, &'static str, (String, u64), String);

/// The cells under [`FIRST`], and each result with its column's number.
type Row = ([Cell; 9], Vec<(usize, Statistic)>);

/// The rows so far. A result has a column only once some row has it.
#[derive(Default)]
pub(super) struct Sheet {
    columns: BTreeMap<Heading, usize>,
    rows: Vec<Row>,
}

fn blank() -> Cell {
    "".into()
}

fn or_blank(cell: Option<impl Into<Cell>>) -> Cell {
    cell.map_or_else(blank, Into::into)
}

impl Sheet {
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

    pub(super) fn add(&mut self, shown: &Shown<'_>) {
        let (valuation, first) = (shown.valuation, self.rows.len());
        let start = |asset: usize| {
            let mut cells = FIRST.map(|_| blank());
            cells[0] = if shown.total.is_some() { "total".into() } else { valuation.line.into() };
            (cells[1], cells[2]) = (
                or_blank(valuation.id.as_deref()),
                or_blank(valuation.underlyings.get(asset).cloned()),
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
        let value = price.mean * valuation.quantity.unwrap_or(1.0);
        let cells = [
            price.mean.into(),
            or_blank(price.stderr),
            value.into(),
            estimate.paths.into(),
            Vec::from_iter(shown.warnings.iter().cloned().chain(shown.expiry())).join("; ").into(),
        ];
        self.rows[first].0[4..].clone_from_slice(&cells);

        for (kind, column) in shown.columns.iter().enumerate() {
            for (asset, found) in column.of(estimate).0.into_iter().enumerate() {
                self.rows.extend((first + asset == self.rows.len()).then(|| start(asset)));
                for (statistic, pillar) in
                    found.into_iter().flatten().zip(column.pillars(shown.market, valuation, asset))
                {
                    let place = self.column((kind, column.name), pillar);
                    self.rows[first + asset].1.push((place, statistic));
                }
            }
        }
        for exposure in &valuation.exposures {
            let place = self.column((usize::MAX, "exposures"), &exposure.time.to_string());
            self.rows[first].1.push((place, exposure.expected));
        }
    }

    pub(super) fn write(self, output: Output) -> data::Result<()> {
        let (mut header, mut places) =
            (Vec::from(FIRST.map(String::from)), vec![0; self.columns.len()]);
        for ((_, name, _, pillar), number) in self.columns {
            places[number] = header.len();
            header.extend(
                ["", "_stderr"]
                    .map(|suffix| format!("{name}{suffix} {pillar}").trim_end().to_owned()),
            );
        }
        let rows = self.rows.into_iter().map(|(first, results)| {
            let mut cells = Vec::from(first);
            cells.resize(header.len(), blank());
            for (number, found) in results {
                (cells[places[number]], cells[places[number] + 1]) =
                    (found.mean.into(), or_blank(found.stderr));
            }
            cells
        });
        output.write_csv(&header, rows)
    }
}
