//! The result, for people and as JSON.

use std::io::{self, Write};
use std::process::ExitCode;

use indicatif::HumanCount;
use mithra::aggregate::Summary;
use mithra::{BoxError, Error, Precision, Report};

use crate::flags::Flags;
use crate::watch::INTERRUPTED;

/// The standard errors on either side of a 95% interval.
const Z_95: f64 = 1.959_963_984_540_054;

pub struct Outcome<'a> {
    pub flags: &'a Flags,
    pub summary: Summary,
    pub closed_form: f64,
    pub report: Report,
}

/// Puts the library's advice on non-finite values in this program's terms.
pub fn explain(error: Error) -> BoxError {
    match error {
        Error::NonFinite { count, first, .. } => format!(
            "{count} payoffs overflow, the first on path {first}; \
             the spot, strike, rate or volatility is too large for this precision"
        )
        .into(),
        other => other.into(),
    }
}

impl Outcome<'_> {
    pub fn print(&self, out: &mut impl Write) -> io::Result<ExitCode> {
        if self.flags.json { self.print_json(out) } else { self.print_text(out) }?;
        Ok(if self.report.complete { ExitCode::SUCCESS } else { INTERRUPTED.into() })
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.report.complete {
            warnings.push(format!(
                "interrupted: the estimate is from the {} paths done",
                self.summary.count()
            ));
        }
        let epsilon =
            if self.flags.precision == Precision::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let rounding =
            16.0 * epsilon * self.flags.spot.max(self.flags.strike).max(self.closed_form);
        match (self.summary.mean(), self.summary.stderr()) {
            (Some(_), None) => warnings.push("one path gives no standard error".to_owned()),
            (Some(price), Some(stderr))
                if (price - self.closed_form).abs() > 5.0 * stderr + rounding =>
            {
                warnings.push(
                    "the closed form is over 5 standard errors away, so the interval cannot be trusted: \
                     the price rests on paths too rare for this sample"
                        .to_owned(),
                );
            }
            _ => {}
        }
        warnings
    }

    fn print_json(&self, out: &mut impl Write) -> io::Result<()> {
        let object = serde_json::json!({
            "price": self.summary.mean(),
            "stderr": self.summary.stderr(),
            "stddev": self.summary.stddev(),
            "closed_form": self.closed_form,
            "paths": self.summary.count(),
            "seconds": self.report.elapsed.as_secs_f64(),
            "backend": self.report.backend,
            "warnings": self.warnings(),
            "notes": self.report.notes,
        });
        writeln!(out, "{object}")
    }

    fn print_text(&self, out: &mut impl Write) -> io::Result<()> {
        // Two digits of the standard error are worth showing.
        let scale = self
            .summary
            .stderr()
            .filter(|&stderr| stderr > 0.0)
            .unwrap_or(self.closed_form.min(1.0) * 1e-8);
        let decimals =
            if scale > 0.0 { (1.0 - scale.log10().floor()).clamp(2.0, 20.0) as usize } else { 2 };
        if let Some(price) = self.summary.mean() {
            writeln!(out, "price         {price:.decimals$}")?;
            if let Some(half) = self.summary.stderr().map(|stderr| Z_95 * stderr) {
                writeln!(
                    out,
                    "95% interval  {:.decimals$} to {:.decimals$}",
                    price - half,
                    price + half
                )?;
            }
        }
        writeln!(out, "closed form   {:.decimals$}", self.closed_form)?;

        let (paths, seconds) = (self.summary.count(), self.report.elapsed.as_secs_f64());
        let rate = HumanCount((paths as f64 / seconds) as u64);
        writeln!(
            out,
            "paths         {} in {seconds:.2} s: {rate} paths a second",
            HumanCount(paths)
        )?;
        let backend = [std::slice::from_ref(&self.report.backend), &self.report.notes].concat();
        writeln!(out, "backend       {}", backend.join(", "))?;
        self.warnings().iter().try_for_each(|warning| writeln!(out, "warning       {warning}"))
    }
}
