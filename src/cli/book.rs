//! A book's results, as a table or as JSON lines.

use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::Value;

use super::{print_json, tell};
use crate::finance::{AS_PRODUCT, Valuation};
use crate::monte_carlo::{Estimate, Statistic};

const GREEKS: [&str; 5] = ["delta", "gamma", "vega", "theta", "rho"];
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
/// let mut printer = BookPrinter::new(&mut out).with_json(true);
/// BookPricing::new().run_with(&book, &mithra::auto(), |valuation| printer.print(&valuation))?;
/// assert!(out.starts_with(br#"{"line":2,"price":10.0,"#));
/// # Ok::<(), mithra::BoxError>(())
/// ```
pub struct BookPrinter<'a> {
    out: &'a mut dyn Write,
    json: bool,
    greeks: &'static [&'static str],
    started: bool,
    failed: bool,
}

/// A Greek's values, with `None` for one that is missing, and whether there is one for each asset.
fn greek(estimate: &Estimate, name: &str) -> (Vec<Option<Statistic>>, bool) {
    let found = estimate.sensitivities.iter().map(|(label, statistic)| (label, Some(*statistic)));
    let all = found.chain(estimate.missing.iter().map(|(label, _)| (label, None)));
    let (labels, values): (Vec<_>, _) = all.filter(|(label, _)| label.starts_with(name)).unzip();
    (values, labels != [name])
}

/// The estimate's warnings, and why any Greeks are missing.
fn warnings(estimate: &Estimate) -> Vec<String> {
    let missing = estimate.missing.chunk_by(|a, b| a.1 == b.1).map(|alike| {
        let labels = Vec::from_iter(alike.iter().map(|(label, _)| label.as_str()));
        format!("{}: missing, as {}", labels.join(", "), alike[0].1)
    });
    estimate.warnings.iter().map(ToString::to_string).chain(missing).collect()
}

impl<'a> BookPrinter<'a> {
    /// Prints a table of prices.
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, json: false, greeks: &[], started: false, failed: false }
    }

    /// Whether to print one JSON object a line.
    #[must_use]
    pub fn with_json(self, json: bool) -> Self {
        Self { json, ..self }
    }

    /// Whether to print the Greeks too.
    #[must_use]
    pub fn with_greeks(self, greeks: bool) -> Self {
        Self { greeks: if greeks { &GREEKS } else { &[] }, ..self }
    }

    /// A failure, if any trade was not priced.
    pub fn status(&self) -> ExitCode {
        if self.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }

    /// Prints a trade under its line's number. A bad one is on standard error too.
    ///
    /// # Errors
    ///
    /// Those of the output.
    pub fn print(&mut self, valuation: &Valuation) -> Result<(), crate::BoxError> {
        let line = valuation.line;
        let priced = valuation
            .estimate
            .as_ref()
            .map_err(|error| (error.path(), error.problem().replace(AS_PRODUCT, "as --product ")));
        match &priced {
            _ if !self.json => self.print_text(line, priced.as_deref().ok()),
            Ok(estimate) => self.print_object(valuation, estimate),
            Err((_, problem)) => {
                print_json(self.out, [("line", line.into()), ("error", problem.as_str().into())])
            }
        }?;
        self.out.flush()?;
        if let Err((path, problem)) = priced {
            tell(format_args!(
                "error: {}, {problem}",
                path.unwrap_or("the book".as_ref()).display()
            ));
            self.failed = true;
        }
        Ok(())
    }

    fn print_object(&mut self, valuation: &Valuation, estimate: &Estimate) -> io::Result<()> {
        let (low, high) = estimate.value.interval().unzip();
        let fields = [
            ("line", valuation.line.into()),
            ("price", estimate.value.mean.into()),
            ("stderr", estimate.value.stderr.into()),
            ("low", low.into()),
            ("high", high.into()),
            ("paths", estimate.paths.into()),
            ("seconds", valuation.elapsed.as_secs_f64().into()),
            ("warnings", warnings(estimate).into()),
        ];
        let greeks = self.greeks.iter().flat_map(|&name| {
            let (values, by_asset) = greek(estimate, name);
            let field = |of: fn(&Statistic) -> Value| {
                let of = |value: &Option<_>| value.as_ref().map_or(Value::Null, of);
                if by_asset { values.iter().map(of).collect() } else { of(&values[0]) }
            };
            let stderr = field(|value| value.stderr.into());
            [(name.into(), field(|value| value.mean.into())), (format!("{name}_stderr"), stderr)]
        });
        let fields = fields.map(|(name, value)| (String::from(name), value));
        print_json(self.out, fields.into_iter().chain(greeks))
    }

    fn print_text(&mut self, line: u64, estimate: Option<&Estimate>) -> io::Result<()> {
        if !std::mem::replace(&mut self.started, true) {
            let greeks =
                String::from_iter(self.greeks.iter().map(|name| format!("  {name:>WIDTH$}")));
            writeln!(
                self.out,
                "{:>6}  {:>WIDTH$}{greeks}  {:>10}",
                "line", "price ± 95%", "paths"
            )?;
        }
        let Some(estimate) = estimate else {
            return writeln!(self.out, "{line:>6}  {:>WIDTH$}", "not priced");
        };
        let greeks = Vec::from_iter(self.greeks.iter().map(|name| greek(estimate, name).0));
        let cells = |asset: usize| {
            let cell = |values: &Vec<Option<Statistic>>| match values.get(asset) {
                Some(value) => value.map_or("missing".into(), |value| value.to_string()),
                None => String::new(),
            };
            String::from_iter(greeks.iter().map(|values| format!("  {:>WIDTH$}", cell(values))))
        };
        writeln!(
            self.out,
            "{line:>6}  {:>WIDTH$}{}  {:>10}",
            estimate.value,
            cells(0),
            estimate.paths
        )?;
        for asset in 1..greeks.first().map_or(0, Vec::len) {
            writeln!(
                self.out,
                "{:>6}  {:>WIDTH$}{}",
                "",
                format!("asset {}", asset + 1),
                cells(asset).trim_end()
            )?;
        }
        warnings(estimate)
            .iter()
            .try_for_each(|warning| writeln!(self.out, "{:>6}  warning: {warning}", ""))
    }
}

impl fmt::Debug for BookPrinter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BookPrinter").field("json", &self.json).finish_non_exhaustive()
    }
}
