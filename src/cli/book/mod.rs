//! A book's results, as a table, as JSON lines or as CSV.

mod json;

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use super::{print_json, tell};
use crate::BoxError;
use crate::data::Output;
use crate::finance::results::{Column, Found, Shown};
use crate::finance::{AS_PRODUCT, Book, BookTable, Total, Valuation};
use crate::monte_carlo::Statistic;

const WIDTH: usize = 22;

/// Prints each [`Valuation`] of a book as it comes. It needs the feature `data`.
///
/// ```
/// use mithra::cli::BookPrinter;
/// use mithra::data::InputFile;
/// use mithra::finance::{Book, BookPricing, Family};
///
/// let file = InputFile::memory("a.csv", "kind,spot,strike,rate,dividend,volatility,expiry\ncall,110,100,0,0,0.2,0");
/// let (book, mut out) = (Book::open(file, Family::European)?, Vec::new());
/// let mut printer = BookPrinter::new(&book, &mut out).with_json(true);
/// BookPricing::new().start(&book).run(&mithra::auto(), |valuation| printer.print(&valuation))?;
/// printer.finish()?;
/// assert!(out.starts_with(br#"{"line":2,"price":10.0,"#));
/// # Ok::<(), mithra::BoxError>(())
/// ```
pub struct BookPrinter<'a> {
    book: &'a Book,
    out: &'a mut dyn Write,
    json: bool,
    greeks: bool,
    total: Option<Total>,
    sheet: Option<(BookTable<'a>, Output)>,
    started: bool,
    failed: bool,
}

impl<'a> BookPrinter<'a> {
    /// Prints a table of prices.
    pub fn new(book: &'a Book, out: &'a mut dyn Write) -> Self {
        Self {
            book,
            out,
            json: false,
            greeks: false,
            total: None,
            sheet: None,
            started: false,
            failed: false,
        }
    }

    /// Whether to print one JSON object a line.
    #[must_use]
    pub fn with_json(self, json: bool) -> Self {
        Self { json, ..self }
    }

    /// Whether to print the Greeks too, or a dated book's risks.
    #[must_use]
    pub fn with_greeks(self, greeks: bool) -> Self {
        Self { greeks, ..self }
    }

    /// Whether to end with the book's [`Total`].
    #[must_use]
    pub fn with_total(self, total: bool) -> Self {
        Self { total: total.then(Total::new), ..self }
    }

    /// Also writes it all as CSV, at the end.
    #[must_use]
    pub fn with_csv(self, output: Option<Output>) -> Self {
        Self {
            sheet: output.map(|output| (BookTable::new(self.book, self.greeks), output)),
            ..self
        }
    }

    /// Prints a trade under its line's number. A bad one is on standard error too.
    ///
    /// # Errors
    ///
    /// Those of the output, and of [`Total::add`].
    pub fn print(&mut self, valuation: &Valuation) -> Result<(), BoxError> {
        self.total.iter_mut().try_for_each(|total| total.add(valuation))?;
        Ok(self.show(valuation, None)?)
    }

    /// Prints any total and writes any CSV. The status is a failure if a trade was not priced.
    ///
    /// # Errors
    ///
    /// Those of the outputs.
    pub fn finish(mut self) -> Result<ExitCode, BoxError> {
        if let Some(total) = self.total.take() {
            total.valuation().iter().try_for_each(|book| self.show(book, Some(&total)))?;
        }
        if let Some((table, output)) = self.sheet {
            let (header, rows) = table.into_rows();
            output.write_table(&header, rows)?;
        }
        Ok(if self.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn show(&mut self, valuation: &Valuation, total: Option<&Total>) -> io::Result<()> {
        let mut shown = Shown::new((self.book, self.greeks), valuation, total);
        if let Err(problem) = &mut shown.priced {
            *problem = problem
                .replace(AS_PRODUCT, "as --product ")
                .replace("give the order of the dates", "pass --date-order dmy or mdy");
        }
        self.sheet.iter_mut().for_each(|(table, _)| table.show(&shown));
        if self.json { print_json(self.out, shown.fields()) } else { self.print_text(&shown) }?;
        self.out.flush()?;
        if let (Err(error), Err(problem)) = (&valuation.estimate, &shown.priced) {
            tell(format_args!(
                "error: {}, {problem}",
                error.path().unwrap_or("the book".as_ref()).display()
            ));
            self.failed = true;
        }
        Ok(())
    }

    fn print_text(&mut self, shown: &Shown<'_>) -> io::Result<()> {
        let (out, valuation) = (&mut *self.out, shown.valuation);
        let (greeks, risks): (Vec<&Column>, Vec<_>) =
            shown.columns.iter().partition(|column| column.name == column.label);
        if !std::mem::replace(&mut self.started, true) {
            let names =
                String::from_iter(greeks.iter().map(|column| format!("  {:>WIDTH$}", column.name)));
            writeln!(out, "{:>6}  {:>WIDTH$}{names}  {:>10}", "line", "price ± 95%", "paths")?;
        }
        let line = if shown.total.is_some() { "total".into() } else { valuation.line.to_string() };
        let held = valuation.quantity.map(|quantity| format!("× {quantity}"));
        let named = valuation.id.iter().map(|id| id.escape_debug().to_string()).chain(held);
        let named = named.chain(shown.expiry());
        let named = String::from_iter(named.map(|part| format!("  {part}")));
        let Ok(estimate) = shown.priced else {
            return writeln!(out, "{line:>6}  {:>WIDTH$}{named}", "not priced");
        };

        let greeks = Vec::from_iter(greeks.iter().map(|column| column.of(estimate).0));
        let cells = |asset: usize| {
            let cell = |values: &Vec<Found>| match values.get(asset) {
                Some(Some(found)) => String::from_iter(found.iter().map(Statistic::to_string)),
                Some(None) => "missing".into(),
                None => String::new(),
            };
            String::from_iter(greeks.iter().map(|values| format!("  {:>WIDTH$}", cell(values))))
        };
        let assets = greeks.first().map_or(0, Vec::len);
        let by_name = assets > 1 && !valuation.underlyings.is_empty();
        let own = if by_name { " ".repeat(greeks.len() * (WIDTH + 2)) } else { cells(0) };
        writeln!(out, "{line:>6}  {:>WIDTH$}{own}  {:>10}{named}", estimate.value, estimate.paths)?;
        for asset in usize::from(!by_name)..assets {
            let name = valuation
                .underlyings
                .get(asset)
                .cloned()
                .unwrap_or_else(|| format!("asset {}", asset + 1));
            writeln!(out, "{:>6}  {name:>WIDTH$}{}", "", cells(asset).trim_end())?;
        }
        // A table for people has just the book's risks by pillar, if it has the book's line.
        for column in risks.iter().filter(|_| self.total.is_none()) {
            let (all, by_asset) = column.of(estimate);
            for (asset, found) in all.into_iter().enumerate() {
                let of = valuation
                    .underlyings
                    .get(asset)
                    .filter(|_| by_asset)
                    .map_or(String::new(), |name| format!(" {name}"));
                let entries =
                    found.into_iter().flatten().zip(column.pillars(shown.market, valuation, asset));
                for (risk, pillar) in entries.filter(|(risk, _)| risk.mean != 0.0) {
                    let by = column
                        .name
                        .trim_end_matches('s')
                        .trim_end_matches("_risk")
                        .replace('_', " ");
                    writeln!(
                        out,
                        "{:>6}  {risk:>WIDTH$}  by the {by}{of}{}",
                        "",
                        format!(" {pillar}").trim_end()
                    )?;
                }
            }
        }
        for exposure in &valuation.exposures {
            writeln!(
                out,
                "{:>6}  {:>WIDTH$}  the swap's exposure at year {}",
                "", exposure.expected, exposure.time
            )?;
        }
        shown.warnings.iter().try_for_each(|warning| writeln!(out, "{:>6}  warning: {warning}", ""))
    }
}

impl fmt::Debug for BookPrinter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BookPrinter").field("json", &self.json).finish_non_exhaustive()
    }
}
