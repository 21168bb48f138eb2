//! Your own payoff on our models: an autocallable note, with its Greeks.

use std::process::ExitCode;

use clap::Parser;
use mithra::cli;
use mithra::finance::{BlackScholes, Heston, Market, Model, Payoff, Pricing, Variance};
use mithra::prelude::*;

/// Each quarter, if the price is 100 or more, the note ends and pays 100 plus 8 a year. If it never
/// is, the note pays 100 at expiry, or the price if that has fallen below 70.
fn autocallable(market: &Market<'_>) -> Var {
    let start = (Var::from(1.0), Var::from(0.0));
    let ((alive, paid), end) = market.walk(12, start, |(alive, paid), date| {
        let called = date.price().ge(100.0).select(alive, 0.0);
        (alive - called, paid + called * date.discount() * (100.0 + 8.0 * date.time()))
    });
    paid + alive * end.discount() * end.price().lt(70.0).select(end.price(), 100.0)
}

/// Prices a three-year autocallable note under Black-Scholes and under Heston.
#[derive(Parser)]
#[command(name = "autocallable")]
struct Flags {
    /// How many paths, written like 1e6 or 2^20
    #[arg(long, default_value = "2^20", allow_hyphen_values = true)]
    paths: String,
    #[command(flatten)]
    backend: cli::BackendFlags,
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        let (paths, backend) = (cli::count("paths", &flags.paths)?, flags.backend.backend()?);
        let variance = Variance { v0: 0.04, kappa: 2.0, theta: 0.04, xi: 0.5, rho: -0.7 };
        let models: [(&str, Model); 2] = [
            ("Black-Scholes", BlackScholes::new(100.0, 0.03, 0.2)?.into()),
            ("Heston", Heston::new(100.0, 0.03, variance)?.into()),
        ];
        for (name, model) in models {
            // The payoff jumps, so pathwise Greeks would be wrong. mithra sees that, and bumps.
            let note = Payoff::new(3.0, autocallable);
            writeln!(
                out,
                "{name}: {}\n",
                Pricing::new(model, &note).with_greeks().run(paths, &backend)?
            )?;
        }
        Ok(ExitCode::SUCCESS)
    })
}
