//! A book's results, as a table, as JSON lines or as CSV.

mod json;
mod results;
mod sheet;

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use super::{print_json, tell};
use crate::BoxError;
use crate::data::Output;
use crate::finance::{AS_PRODUCT, Book, MarketData, Total, Valuation};
use crate::monte_carlo::{Estimate, Statistic};
use results::{Column, Found, GREEKS, RISKS};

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
    columns: &'static [Column],
    total: Option<Total>,
    sheet: Option<(sheet::Sheet, Output)>,
    started: bool,
    failed: bool,
}

/// What is to be shown of a trade, or of the `total`.
struct Shown<'a> {
    valuation: &'a Valuation,
    total: Option<&'a Total>,
    priced: Result<&'a Estimate, String>,
    warnings: Vec<String>,
    columns: &'static [Column],
    market: Option<&'a MarketData>,
}

impl Shown<'_> {
    /// Word that the trade has expired, or of how many in the total have.
    fn expiry(&self) -> Option<String> {
        match self.total.map_or(0, Total::expired) {
            0 => self.valuation.expired.then(|| "expired".into()),
            count => Some(format!("{count} expired")),
        }
    }
}

impl<'a> BookPrinter<'a> {
    /// Prints a table of prices.
    pub fn new(book: &'a Book, out: &'a mut dyn Write) -> Self {
        Self {
            book,
            out,
            json: false,
            columns: &[],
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
        let columns = if self.book.market().is_some() { RISKS } else { GREEKS };
        Self { columns: if greeks { columns } else { &[] }, ..self }
    }

    /// Whether to end with the book's [`Total`].
    #[must_use]
    pub fn with_total(self, total: bool) -> Self {
        Self { total: total.then(Total::new), ..self }
    }

    /// Also writes it all as CSV, at the end.
    #[must_use]
    pub fn with_csv(self, output: Option<Output>) -> Self {
        Self { sheet: output.map(|output| (sheet::Sheet::default(), output)), ..self }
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
        self.sheet.map(|(sheet, output)| sheet.write(output)).transpose()?;
        Ok(if self.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn show(&mut self, valuation: &Valuation, total: Option<&Total>) -> io::Result<()> {
        let priced = valuation.estimate.as_ref().map_err(|error| {
            let problem = error.problem().replace(AS_PRODUCT, "as --product ");
            problem.replace("give the order of the dates", "pass --date-order dmy or mdy")
        });
        let mut warnings =
            priced.as_ref().map_or(Vec::new(), |found| results::warnings(found, self.columns));
        let counts = [
            (Total::refused as fn(&Total) -> u64, "not priced, and left out"),
            (Total::doubtful, "in doubt"),
        ];
        for (count, are) in counts.map(|(count, are)| (total.map_or(0, count), are)) {
            warnings.extend((count > 0).then(|| format!("trades that are {are}: {count}")));
        }
        let shown = Shown {
            valuation,
            total,
            priced,
            warnings,
            columns: self.columns,
            market: self.book.market(),
        };
        self.sheet.iter_mut().for_each(|(sheet, _)| sheet.add(&shown));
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
            self.columns.iter().partition(|column| column.name == column.label);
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
