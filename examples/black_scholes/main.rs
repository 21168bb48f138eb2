//! Prices a European option by Monte Carlo: the reference job of the MITHRA paper.

mod flags;
mod outcome;
#[path = "../shell/plot.rs"]
mod plot;
#[path = "../shell/mod.rs"]
mod shell;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use mithra::finance::{BlackScholes, European};
use mithra::monte_carlo::{MonteCarlo, Sequence};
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
        let certain = model.volatility() * option.expiry() == 0.0;
        let shock = if certain { Var::from(0.0) } else { k.normal() };
        let terminal = spot * (drift + vol * years.sqrt() * shock).exp();
        (-rate * years).exp() * option.kind().payoff(terminal, strike)
    })
}

fn main() -> ExitCode {
    let flags = flags::Flags::parse();
    shell::main(|out| {
        let (model, option, goal) = (flags.model()?, flags.option()?, flags.goal()?);
        let (closed_form, backend) = (model.closed_form(&option)?, flags.backend.backend()?);
        let plot = flags.plot.as_deref().map(plot::Plot::create).transpose()?;
        let kernel = payoff(&model, &option)?.with_precision(flags.precision);

        // At heart this is `Job::over(0..paths).apply(kernel).aggregate(Moments)`.
        let method = MonteCarlo::new(&kernel.clone().with_seed(flags.seed));
        let method = match flags.paper {
            true => method.sequence(Sequence::Niederreiter).unscrambled().moro(),
            false => method.sequence(flags.sequence),
        };
        let estimate = watch::run(method.start(&backend)?, goal, flags.paths()?, &backend);
        let status =
            outcome::print(out, &estimate.map_err(outcome::explain)?, closed_form, flags.json)?;

        if let Some(plot) = plot.filter(|_| status == ExitCode::SUCCESS) {
            let method = |sequence, seed| {
                Ok(MonteCarlo::new(&kernel.clone().with_seed(seed)).sequence(sequence))
            };
            plot.draw(
                &format!("European {}", option.kind()),
                (closed_form, flags.paths()?),
                method,
                &backend,
            )?;
        }
        Ok(status)
    })
}
