//! The result, for people and as JSON.

use std::io::{self, Write};

use indicatif::HumanCount;
use mithra::monte_carlo::Estimate;
use mithra::{BoxError, Error};

use crate::flags::Format;

/// Puts the library's advice on non-finite values in this program's terms.
pub fn explain(error: Error) -> BoxError {
    match error {
        Error::NonFinite { count, first, .. } => format!(
            "{count} payoffs overflow, the first on path {first}; \
             the spot, strike, rate or volatility is too large for this precision"
        )
        .into(),
        _ => error.into(),
    }
}

pub struct Outcome {
    pub estimate: Estimate,
    pub closed_form: f64,
    /// The paths that a checkpoint already held.
    pub resumed_paths: u64,
}

impl Outcome {
    pub fn print(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        if format.json { self.print_json(out) } else { self.print_text(out) }?;
        out.flush()
    }

    fn print_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let Estimate { value, stddev, paths, report, warnings, .. } = &self.estimate;
        let (low, high) = value.interval().unzip();
        let object = serde_json::json!({
            "price": value.mean,
            "stderr": value.stderr,
            "low": low,
            "high": high,
            "stddev": stddev,
            "closed_form": self.closed_form,
            "paths": paths,
            "resumed_paths": self.resumed_paths,
            "seconds": report.elapsed.as_secs_f64(),
            "backend": report.backend,
            "warnings": Vec::from_iter(warnings.iter().map(ToString::to_string)),
            "notes": report.notes,
        });
        writeln!(out, "{object}")
    }

    fn print_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (Estimate { value, paths, report, warnings, .. }, closed_form) =
            (&self.estimate, self.closed_form);
        // Two digits of the standard error are worth showing.
        let scale =
            value.stderr.filter(|&stderr| stderr > 0.0).unwrap_or(closed_form.min(1.0) * 1e-8);
        let decimals =
            if scale > 0.0 { (1.0 - scale.log10().floor()).clamp(2.0, 20.0) as usize } else { 2 };
        writeln!(out, "price         {:.decimals$}", value.mean)?;
        if let Some((low, high)) = value.interval() {
            writeln!(out, "95% interval  {low:.decimals$} to {high:.decimals$}")?;
        }
        writeln!(out, "closed form   {closed_form:.decimals$}")?;

        let seconds = report.elapsed.as_secs_f64();
        let rate = HumanCount((report.positions as f64 / seconds) as u64);
        write!(out, "paths         {} in {seconds:.2} s", HumanCount(*paths))?;
        match self.resumed_paths {
            // A reducer does not know how long its lines took to make.
            0 if report.backend == "cluster" => writeln!(out),
            0 => writeln!(out, ": {rate} paths a second"),
            resumed => writeln!(out, ", of which {} were resumed", HumanCount(resumed)),
        }?;
        let backend = [std::slice::from_ref(&report.backend), &report.notes].concat();
        writeln!(out, "backend       {}", backend.join(", "))?;
        warnings.iter().try_for_each(|warning| writeln!(out, "warning       {warning}"))
    }
}
