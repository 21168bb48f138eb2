//! An epidemic that runs until it dies out: integers as state, and events at random times.

use std::process::ExitCode;

use clap::Parser;
use mithra::cli::{self, SimulationFlags, checked};
use mithra::plot::Bars;
use mithra::prelude::*;

/// Runs outbreaks of the Markov SIR model, one infection or recovery at a time.
#[derive(Parser)]
#[command(name = "epidemic", args_override_self = true, allow_negative_numbers = true)]
struct Flags {
    /// How many people there are
    #[arg(long, default_value_t = 100)]
    population: i64,
    /// How many of them are infectious at the start
    #[arg(long, default_value_t = 1)]
    infectious: i64,
    /// The rate at which one infectious person infects, if all others are susceptible
    #[arg(long, default_value_t = 2.0)]
    beta: f64,
    /// The rate at which one recovers
    #[arg(long, default_value_t = 1.0)]
    gamma: f64,
    #[command(flatten)]
    run: SimulationFlags,
}

/// An outbreak's final size, whether that is at most a tenth of the population, and its duration. The
/// sizes are tallied too, `width` to a bin.
fn outbreak(flags: &Flags, width: i64) -> mithra::Result<Kernel<(i64, bool, f64)>> {
    let &Flags { population, infectious, .. } = flags;
    Kernel::trace(|k| {
        let (beta, gamma) = (k.param("beta", flags.beta), k.param("gamma", flags.gamma));
        let start = (Int::from(population - infectious), Int::from(infectious), Var::from(0.0));
        // Each person is infected once at most, and recovers once.
        let (susceptible, _, duration) = k.repeat_until(
            "outbreak",
            2 * population as u32,
            start,
            |(susceptible, ill, time), _| {
                let infecting = susceptible.to_var() * (beta / population as f64);
                let time = time + k.exponential(1.0) / (ill.to_var() * (infecting + gamma));
                let infected = Int::from((k.uniform() * (infecting + gamma)).lt(infecting));
                let ill = ill + (infected + infected - 1);
                ((susceptible - infected, ill, time), ill.equals(0))
            },
        );
        let size = population - susceptible;
        k.tally("sizes", [(population / width + 1) as usize]).add([size / width], 1.0);
        (size, (10 * size).le(population), duration)
    })
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        let population = checked(
            "population",
            flags.population as f64,
            |n| (1.0..=8e6).contains(&n),
            "it must be from 1 to 8,000,000",
        )?;
        checked(
            "infectious",
            flags.infectious as f64,
            |n| (1.0..=population).contains(&n),
            "it must be from 1 to the population",
        )?;
        checked("beta", flags.beta, |x| x >= 0.0, "it must be finite and not negative")?;
        checked("gamma", flags.gamma, |x| x > 0.0, "it must be finite and positive")?;

        let width = flags.population / 200 + 1;
        let mut run = flags.run.run(&flags.run.method(outbreak(&flags, width)?), &[])?;
        for (output, name) in
            ["mean_final_size", "minor_chance", "mean_duration"].into_iter().enumerate()
        {
            run.show(name, run.estimate.outputs[output]);
        }
        let sizes = run.estimate.tallies[0].bins.clone();
        let (range, bars) = (
            -0.5..(sizes.len() as i64 * width) as f64 - 0.5,
            sizes.iter().map(|bin| (bin.mean, bin.half_width().unwrap_or(0.0))),
        );
        run.finish(out, || {
            Bars::new("Final sizes", "people ever infected", "chance").over(range, bars).svg()
        })
    })
}
