//! Prices a European option by Monte Carlo: the reference job of the MITHRA paper.

mod flags;
mod outcome;

use std::io::Write;
use std::process::ExitCode;

use flags::{Format, Local, Parameters};
use mithra::cli::{self, CheckpointFlags};
use mithra::cluster::{Checkpoint, Program};
use mithra::finance::{BlackScholes, European};
use mithra::monte_carlo::{MonteCarlo, Sequence};
use mithra::prelude::*;
use mithra::{BoxError, plot};
use outcome::Outcome;

/// The map: one path's discounted payoff, from one normal draw.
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

/// At heart this is `Job::over(0..paths).apply(kernel).aggregate(Moments)`.
fn sampling(job: &Parameters, sequence: Sequence, seed: u64) -> mithra::Result<MonteCarlo> {
    let kernel = payoff(&job.model()?, &job.option()?)?.with_precision(job.precision);
    Ok(MonteCarlo::new(&kernel.with_seed(seed)).with_sequence(sequence))
}

fn method(job: &Parameters) -> mithra::Result<MonteCarlo> {
    match job.paper {
        true => Ok(sampling(job, Sequence::Niederreiter, job.seed)?.unscrambled().with_moro()),
        false => sampling(job, job.sequence, job.seed),
    }
}

fn main() -> ExitCode {
    let program = Program::new("black_scholes", |job: &Parameters| {
        job.closed_form().and(method(job))?.fixed_run(job.paths)
    });
    let print = |reduced: mithra::cluster::Reduced<Parameters, _>, format, out: &mut dyn Write| {
        let closed_form = reduced.parameters.closed_form()?;
        Ok(Outcome { estimate: reduced.output, closed_form, resumed_paths: 0 }
            .print(out, format)?)
    };
    cli::main_with(&program, print, run_here)
}

fn run_here(
    job: Parameters,
    format: Format,
    flags: Local,
    out: &mut dyn Write,
) -> Result<ExitCode, BoxError> {
    let (closed_form, goal) = (job.closed_form()?, flags.goal(job.paths)?);
    let (backend, mut checkpoint) = (flags.backend.backend()?, flags.saving.open("black_scholes")?);

    let mut simulation = method(&job)?.start(&backend)?;
    if let Some(checkpoint) = &mut checkpoint {
        simulation = simulation.saved_in(checkpoint)?;
    }
    let taken = Vec::from_iter(flags.saving.path());
    let picture = flags.plot.as_ref().map(|path| cli::output("plot", path, &taken)).transpose()?;
    let (estimate, status) =
        cli::watch(simulation, goal, job.paths, &backend).map_err(outcome::explain)?;
    let resumed_paths = checkpoint.as_ref().map_or(0, Checkpoint::resumed);
    Outcome { estimate, closed_form, resumed_paths }.print(out, format)?;
    checkpoint.as_ref().map_or(Ok(()), CheckpointFlags::check_saved)?;

    if let Some(picture) = picture.filter(|_| status == ExitCode::SUCCESS) {
        let title = format!("European {}", job.option()?.kind());
        let method = |sequence, seed| sampling(&job, sequence, seed);
        picture
            .write(plot::convergence(&title, closed_form, job.paths, method, &backend)?.svg()?)?;
    }
    Ok(status)
}
