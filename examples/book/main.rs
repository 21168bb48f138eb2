//! Prices a CSV file of trades.

mod header;
mod output;
mod row;
#[path = "../shared/mod.rs"]
mod shared;
mod trade;
mod units;
mod unused;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use header::Sheet;
use mithra::cli;
use mithra::finance::Pricing;
use mithra::monte_carlo::{Estimate, Goal, Sequence};
use mithra::prelude::*;
use row::Row;
use trade::Family;

/// Up to this many paths, one trade cannot keep all cores busy, so each core takes its own.
const SMALL_TRADE: u64 = 1 << 16;
/// The small trades that are priced before any is printed.
const BATCH: usize = 1024;

/// Prices each row of a CSV file by Monte Carlo.
#[derive(Parser)]
#[command(name = "book", args_override_self = true, after_help = Family::help())]
struct Flags {
    /// The trades, one a row, under a header
    file: PathBuf,
    /// What the trades are
    #[arg(long, value_enum, ignore_case = true)]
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

/// A row's estimate and the seconds that it took, or what is wrong with it.
type Priced = Result<(Estimate, f64), String>;

fn price(flags: &Flags, row: &Row<'_>, goal: Goal, backend: &dyn Backend) -> Priced {
    let started = Instant::now();
    let run = || {
        let (model, product) = flags.product.read(row, flags.seed, backend)?;
        let pricing =
            Pricing::new(model, &*product).with_sequence(flags.sequence).with_seed(flags.seed);
        let pricing = pricing.with_variance_reduction(!flags.no_variance_reduction);
        if flags.greeks { pricing.with_greeks() } else { pricing }.run(goal, backend)
    };
    run()
        .map(|estimate| (estimate, started.elapsed().as_secs_f64()))
        .map_err(|error| row.explain(&error))
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        let paths = flags.paths.as_deref().map(|text| cli::count("paths", text)).transpose()?;
        let goal = match flags.tolerance {
            Some(tolerance) => Goal::absolute(tolerance).capped(paths.unwrap_or(Goal::DEFAULT_CAP)),
            None => Goal::paths(paths.unwrap_or(1 << 20)),
        };
        let (goal, backend) = (goal.check()?, flags.backend.backend()?);
        let sheet = Sheet::read(&flags.file, flags.product)?;
        let ignored = sheet.unused().map(|(_, name)| name).filter(|name| unused::is_ignored(name));
        let ignored = Vec::from_iter(ignored).join(", ");
        if !ignored.is_empty() {
            output::tell(format_args!(
                "note: {}: columns not used: {ignored}",
                flags.file.display()
            ));
        }
        let rows = Vec::from_iter(sheet.rows());

        let small = paths.is_some_and(|paths| paths <= SMALL_TRADE) && rows.len() > 1;
        let cores = flags.backend.cores()?.filter(|_| small);
        let mut printer = output::Printer::new(out, &flags);
        for rows in rows.chunks(if cores.is_some() { BATCH } else { 1 }) {
            let priced = match &cores {
                Some(cores) => {
                    let core = cores.clone().with_threads(1)?;
                    Job::over(rows)
                        .map(|row| price(&flags, row, goal, &core))
                        .aggregate(Collect)
                        .run(cores)?
                }
                None => vec![price(&flags, &rows[0], goal, &backend)],
            };
            printer.print(rows.iter().map(Row::line).zip(priced))?;
        }
        Ok(printer.status())
    })
}
