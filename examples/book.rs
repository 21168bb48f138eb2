//! Prices a CSV file of trades.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use mithra::cli::{self, BookPrinter};
use mithra::finance::{Book, BookPricing, Family};
use mithra::monte_carlo::Sequence;

/// Prices each row of a CSV file by Monte Carlo.
#[derive(Parser)]
#[command(name = "book", args_override_self = true, after_help = columns())]
struct Flags {
    /// The trades, one a row, under a header
    file: PathBuf,
    /// What the trades are: one of those listed below, with their columns
    #[arg(long, value_enum, ignore_case = true, hide_possible_values = true)]
    product: Family,
    /// Paths a trade, written like 1e6 or 2^20 [default: 2^20; with --tolerance, a cap of 2^32]
    #[arg(long, allow_hyphen_values = true)]
    paths: Option<String>,
    /// The key of the random stream, the same for every trade
    #[arg(long, default_value_t = 0, allow_hyphen_values = true)]
    seed: u64,
    /// philox, niederreiter or sobol
    #[arg(long, default_value_t = Sequence::Philox)]
    sequence: Sequence,
    /// Stop when half of a price's 95% interval is within this
    #[arg(long, allow_hyphen_values = true)]
    tolerance: Option<f64>,
    /// Also estimate delta, gamma, vega, theta and rho
    #[arg(long)]
    greeks: bool,
    /// Use no antithetic pairs and no control variates
    #[arg(long)]
    no_variance_reduction: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    backend: cli::BackendFlags,
}

fn columns() -> String {
    let line = |family: &Family| {
        let optional = family.optional_columns().iter().map(|name| format!(" [{name}]"));
        format!("\n  {family:<17}{}{}", family.columns().join(" "), String::from_iter(optional))
    };
    format!("Columns:{}", String::from_iter(Family::value_variants().iter().map(line)))
}

fn pricing(flags: &Flags) -> mithra::Result<BookPricing> {
    let mut pricing = BookPricing::new()
        .with_sequence(flags.sequence)
        .with_seed(flags.seed)
        .with_variance_reduction(!flags.no_variance_reduction);
    if let Some(paths) = &flags.paths {
        pricing = pricing.with_paths(cli::count("paths", paths)?)?;
    }
    if let Some(tolerance) = flags.tolerance {
        pricing = pricing.with_tolerance(tolerance)?;
    }
    Ok(if flags.greeks { pricing.with_greeks() } else { pricing })
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        let (pricing, book) = (pricing(&flags)?, Book::open(&flags.file, flags.product)?);
        let ignored = Vec::from_iter(book.ignored_columns()).join(", ");
        if !ignored.is_empty() {
            cli::tell(format_args!("note: {}: columns not used: {ignored}", flags.file.display()));
        }
        let mut printer = BookPrinter::new(out).with_json(flags.json).with_greeks(flags.greeks);
        if flags.backend.cores()?.is_some() {
            pricing.run_with(&book, &flags.backend.native()?, |priced| printer.print(&priced))?;
        } else {
            // A GPU takes one trade at a time.
            let backend = flags.backend.backend()?;
            book.trades().try_for_each(|trade| printer.print(&pricing.value(&trade, &backend)))?;
        }
        Ok(printer.status())
    })
}
