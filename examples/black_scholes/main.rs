//! Prices a European option by Monte Carlo: the reference job of the MITHRA paper.

mod flags;
mod outcome;
#[path = "../shell/mod.rs"]
mod shell;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use mithra::finance::{BlackScholes, European};
use mithra::prelude::*;

/// Φ: one path's discounted payoff, from one normal draw.
fn payoff(model: &BlackScholes, option: &European) -> mithra::Result<Kernel> {
    Kernel::trace(|k| {
        let (spot, strike) = (k.param("spot", model.spot()), k.param("strike", option.strike()));
        let (rate, dividend) =
            (k.param("rate", model.rate()), k.param("dividend", model.dividend()));
        let (vol, years) =
            (k.param("volatility", model.volatility()), k.param("expiry", option.expiry()));

        // Whatever depends on parameters alone is computed once, not for each path.
        let drift = (rate - dividend - 0.5 * vol * vol) * years;
        let terminal = spot * (drift + vol * years.sqrt() * k.normal()).exp();
        (-rate * years).exp() * option.kind().payoff(terminal, strike)
    })
}

fn main() -> ExitCode {
    let flags = flags::Flags::parse();
    shell::main(|out| {
        let (model, option, paths) = (flags.model()?, flags.option()?, flags.paths()?);
        let closed_form = model.closed_form(&option)?;

        let kernel = payoff(&model, &option)?.with_seed(flags.seed).with_precision(flags.precision);
        let job = Job::over(0..paths).apply(&kernel).aggregate(Moments);

        // `job.run(&backend)` would do, but a `Partial` keeps the work done before a Ctrl-C.
        let mut partial = Partial::new();
        let report =
            job.resume(&flags.backend.backend()?, &mut partial, &watch::control(paths)?)?;
        let summary = job.output_so_far(partial).map_err(outcome::explain)?;

        Ok(outcome::Outcome { flags: &flags, summary, closed_form, report }.print(out)?)
    })
}
