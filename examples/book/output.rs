//! The results, as a table or as JSON lines.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use mithra::monte_carlo::{Estimate, Statistic};
use serde_json::{Value, json};

use crate::{Flags, Priced};

const GREEKS: [&str; 5] = ["delta", "gamma", "vega", "theta", "rho"];
const WIDTH: usize = 22;

pub struct Printer<'a> {
    out: &'a mut dyn Write,
    flags: &'a Flags,
    started: bool,
    failed: bool,
}

/// Writes a line on standard error. If that is closed, the results still matter.
pub fn tell(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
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

impl<'a> Printer<'a> {
    pub fn new(out: &'a mut dyn Write, flags: &'a Flags) -> Self {
        Self { out, flags, started: false, failed: false }
    }

    pub fn status(&self) -> ExitCode {
        if self.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }

    fn greeks(&self) -> &'static [&'static str] {
        if self.flags.greeks { &GREEKS } else { &[] }
    }

    /// Prints rows under their line numbers. A bad one is on standard error too.
    pub fn print(&mut self, rows: impl Iterator<Item = (u64, Priced)>) -> io::Result<()> {
        for (line, priced) in rows {
            if self.flags.json {
                self.print_json(line, &priced)
            } else {
                self.print_text(line, &priced)
            }?;
            if let Err(message) = priced {
                self.out.flush()?;
                tell(format_args!("error: {}, {message}", self.flags.file.display()));
                self.failed = true;
            }
        }
        self.out.flush()
    }

    fn print_json(&mut self, line: u64, priced: &Priced) -> io::Result<()> {
        let (estimate, seconds) = match priced {
            Ok(priced) => priced,
            Err(message) => {
                return writeln!(self.out, "{}", json!({ "line": line, "error": message }));
            }
        };
        let (low, high) = estimate.value.interval().unzip();
        let mut object = json!({
            "line": line,
            "price": estimate.value.mean,
            "stderr": estimate.value.stderr,
            "low": low,
            "high": high,
            "paths": estimate.paths,
            "seconds": seconds,
            "warnings": warnings(estimate),
        });
        for &name in self.greeks() {
            let (values, by_asset) = greek(estimate, name);
            let field = |of: fn(&Statistic) -> Value| {
                let of = |value: &Option<_>| value.as_ref().map_or(Value::Null, of);
                if by_asset { values.iter().map(of).collect() } else { of(&values[0]) }
            };
            object[name] = field(|value| value.mean.into());
            object[format!("{name}_stderr")] = field(|value| value.stderr.into());
        }
        writeln!(self.out, "{object}")
    }

    fn print_text(&mut self, line: u64, priced: &Priced) -> io::Result<()> {
        if !std::mem::replace(&mut self.started, true) {
            let greeks =
                String::from_iter(self.greeks().iter().map(|name| format!("  {name:>WIDTH$}")));
            writeln!(
                self.out,
                "{:>6}  {:>WIDTH$}{greeks}  {:>10}",
                "line", "price ± 95%", "paths"
            )?;
        }
        let Ok((estimate, _)) = priced else {
            return writeln!(self.out, "{line:>6}  {:>WIDTH$}", "not priced");
        };
        let greeks = Vec::from_iter(self.greeks().iter().map(|name| greek(estimate, name).0));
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
