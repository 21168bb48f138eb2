//! Plots the error of each sequence on a 64-date Asian call, where all of their dimensions count.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::finance::{Asian, BlackScholes, European, Kind, Pricing};
use mithra::monte_carlo::Sequence;
use mithra::{cli, plot};

/// Plots error against paths for an Asian call, with each sequence and no other variance reduction.
#[derive(Parser)]
#[command(name = "convergence")]
struct Flags {
    /// Where to write the plot
    #[arg(value_name = "FILE.svg")]
    plot: PathBuf,
    /// The most paths, written like 1e6 or 2^20
    #[arg(long, default_value = "2^20", allow_hyphen_values = true)]
    paths: String,
    #[command(flatten)]
    backend: cli::BackendFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|_| {
        let (paths, backend) = (cli::count("paths", &flags.paths)?, flags.backend.backend()?);
        let output = cli::output("plot", &flags.plot, &[])?;
        let asian = Asian::arithmetic(European::new(Kind::Call, 100.0, 1.0)?, 64)?;
        let pricing = Pricing::new(BlackScholes::new(100.0, 0.05, 0.2)?, &asian);

        // With its control variate and more paths, this is far closer than any point plotted.
        let best = pricing.clone().with_sequence(Sequence::Sobol).with_seed(u64::MAX);
        let truth = best.run(8 * paths.clamp(1 << 12, plot::MOST_PATHS), &backend)?.value.mean;

        let method = |sequence, seed| {
            pricing
                .clone()
                .with_variance_reduction(false)
                .with_sequence(sequence)
                .with_seed(seed)
                .monte_carlo()
        };
        let title = "Asian call, 64 dates, Brownian bridge";
        output.write(plot::convergence(title, truth, paths, method, &backend)?.svg()?)?;
        Ok(ExitCode::SUCCESS)
    })
}
