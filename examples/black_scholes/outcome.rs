//! The result, for people and as JSON.

use std::io::{self, Write};
use std::process::ExitCode;

use indicatif::HumanCount;
use mithra::monte_carlo::Estimate;
use mithra::{BoxError, Error};

use crate::watch::INTERRUPTED;

/// Puts the library's advice on non-finite values in this program's terms.
pub fn explain(error: BoxError) -> BoxError {
    match error.downcast_ref() {
        Some(Error::NonFinite { count, first, .. }) => format!(
            "{count} payoffs overflow, the first on path {first}; \
             the spot, strike, rate or volatility is too large for this precision"
        )
        .into(),
        _ => error,
    }
}

pub fn print(
    out: &mut impl Write,
    estimate: &Estimate,
    closed_form: f64,
    json: bool,
) -> io::Result<ExitCode> {
    if json {
        print_json(out, estimate, closed_form)
    } else {
        print_text(out, estimate, closed_form)
    }?;
    out.flush()?;
    Ok(if estimate.report.complete { ExitCode::SUCCESS } else { INTERRUPTED.into() })
}

fn print_json(out: &mut impl Write, estimate: &Estimate, closed_form: f64) -> io::Result<()> {
    let object = serde_json::json!({
        "price": estimate.value.mean,
        "stderr": estimate.value.stderr,
        "stddev": estimate.stddev,
        "closed_form": closed_form,
        "paths": estimate.paths,
        "seconds": estimate.report.elapsed.as_secs_f64(),
        "backend": estimate.report.backend,
        "warnings": Vec::from_iter(estimate.warnings.iter().map(ToString::to_string)),
        "notes": estimate.report.notes,
    });
    writeln!(out, "{object}")
}

fn print_text(out: &mut impl Write, estimate: &Estimate, closed_form: f64) -> io::Result<()> {
    let Estimate { value, paths, report, warnings, .. } = estimate;
    // Two digits of the standard error are worth showing.
    let scale = value.stderr.filter(|&stderr| stderr > 0.0).unwrap_or(closed_form.min(1.0) * 1e-8);
    let decimals =
        if scale > 0.0 { (1.0 - scale.log10().floor()).clamp(2.0, 20.0) as usize } else { 2 };
    writeln!(out, "price         {:.decimals$}", value.mean)?;
    if let Some((low, high)) = value.interval() {
        writeln!(out, "95% interval  {low:.decimals$} to {high:.decimals$}")?;
    }
    writeln!(out, "closed form   {closed_form:.decimals$}")?;

    let seconds = report.elapsed.as_secs_f64();
    let (paths, rate) = (HumanCount(*paths), HumanCount((*paths as f64 / seconds) as u64));
    writeln!(out, "paths         {paths} in {seconds:.2} s: {rate} paths a second")?;
    writeln!(
        out,
        "backend       {}",
        [std::slice::from_ref(&report.backend), &report.notes].concat().join(", ")
    )?;
    warnings.iter().try_for_each(|warning| writeln!(out, "warning       {warning}"))
}
