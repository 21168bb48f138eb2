//! Prices a CSV file of trades.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use mithra::cli::{self, BookPrinter, CheckpointFlags, Interrupt};
use mithra::cluster::{Checkpoint, Ranks};
use mithra::data::DateOrder;
use mithra::finance::{Book, BookPricing, Family, MarketData, Valuation};
use mithra::monte_carlo::Sequence;

/// Prices each row of a CSV file by Monte Carlo.
#[derive(Parser)]
#[command(name = "book", args_override_self = true, after_help = columns())]
struct Flags {
    /// The trades, one a row, under a header
    file: PathBuf,
    /// The day's curves, volatilities and dividends, for trades with a product and dates
    #[arg(long, value_name = "FILE.toml", conflicts_with = "product")]
    market: Option<PathBuf>,
    /// dmy or mdy: how to read 03/04/2027, if the file does not show it
    #[arg(long, value_name = "ORDER", conflicts_with = "product")]
    date_order: Option<DateOrder>,
    /// Without --market, what all the trades are: one of those listed below
    #[arg(long, value_enum, ignore_case = true, hide_possible_values = true)]
    #[arg(required_unless_present = "market")]
    product: Option<Family>,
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
    /// Also estimate the Greeks, or with --market the risk by every pillar and dividend
    #[arg(long)]
    greeks: bool,
    /// End with the whole book's line, counting each trade's quantity
    #[arg(long)]
    total: bool,
    /// Use no antithetic pairs and no control variates
    #[arg(long)]
    no_variance_reduction: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Also write the results as CSV
    #[arg(long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    #[command(flatten)]
    checkpoint: CheckpointFlags,
    #[command(flatten)]
    backend: cli::BackendFlags,
}

fn columns() -> String {
    let line = |family: &Family| {
        let optional = family.optional_columns().iter().map(|name| format!(" [{name}]"));
        format!("\n  {family:<19}{}{}", family.columns().join(" "), String::from_iter(optional))
    };
    let (dated, own) = (
        Book::dated_products().map(|(name, own)| format!("\n  {name:<19}{}", own.join(" "))),
        Family::value_variants().iter().map(line),
    );
    format!(
        "Columns with --market: product underlying kind strike dates [id] [quantity], and by product:{}\n\nColumns with --product:{}",
        String::from_iter(dated.map(|line| line.trim_end().to_owned())),
        String::from_iter(own)
    )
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
    pricing = if flags.total { pricing.with_total() } else { pricing };
    Ok(if flags.greeks { pricing.with_greeks() } else { pricing })
}

fn open(flags: &Flags) -> mithra::data::Result<Book> {
    let book = match (&flags.market, flags.product) {
        (Some(market), _) => {
            Book::open_dated(&flags.file, MarketData::open(market)?, flags.date_order)
        }
        (None, family) => Book::open(&flags.file, family.expect("clap requires one of the two")),
    }?;
    let ignored = Vec::from_iter(book.ignored_columns()).join(", ");
    if !ignored.is_empty() {
        cli::tell(format_args!("note: {}: columns not used: {ignored}", flags.file.display()));
    }
    Ok(book)
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        let (pricing, book) = (pricing(&flags)?, open(&flags)?);
        let taken = Vec::from_iter(
            [Some(&*flags.file), flags.market.as_deref(), flags.checkpoint.path()]
                .into_iter()
                .flatten(),
        );
        let csv =
            flags.output.as_ref().map(|path| cli::output("--output", path, &taken)).transpose()?;
        let mut printer = BookPrinter::new(&book, out)
            .with_json(flags.json)
            .with_greeks(flags.greeks)
            .with_total(flags.total)
            .with_csv(csv);

        // On a terminal, the rows themselves show how far it is.
        let (trades, mut done) = (book.trades().len() as u64, 0);
        let mut progress = (!std::io::stdout().is_terminal())
            .then(|| cli::progress("trades", trades, &Ranks::alone()));
        let take = |valuation: Valuation| {
            done += 1;
            progress.iter_mut().for_each(|show| show(done));
            printer.print(&valuation)
        };
        let (mut checkpoint, interrupt) = (flags.checkpoint.open("book")?, Interrupt::catch()?);
        let run =
            pricing.start(&book).saved_in(checkpoint.as_mut()).cancelled_by(&interrupt.cancel());
        match flags.backend.cores()? {
            Some(_) => run.run(&flags.backend.native()?, take),
            None => run.run_in_turn(&flags.backend.backend()?, take),
        }?;
        let resumed = checkpoint.as_ref().map(Checkpoint::resumed).filter(|&trades| trades > 0);
        resumed.inspect(|trades| cli::tell(format_args!("note: {trades} trades were resumed")));
        if let Some(status) = interrupt.release().filter(|_| done < trades) {
            cli::tell(format_args!("interrupted after {done} of {trades} trades"));
            return Ok(status.into());
        }
        let status = printer.finish()?;
        checkpoint.iter().try_for_each(CheckpointFlags::check_saved).map(|()| status)
    })
}
