//! An option under local volatility: a surface read from a file, and a vega for each of its nodes.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mithra::cli::{self, SimulationFlags, checked};
use mithra::data::Grid;
use mithra::finance::Kind;
use mithra::plot::HeatMap;
use mithra::prelude::*;

/// Prices a European option at zero rates, by log-Euler steps on a surface of volatilities.
#[derive(Parser)]
#[command(name = "local_vol", args_override_self = true, allow_negative_numbers = true)]
struct Flags {
    /// A row for each time, in years, and a column for each spot, under a header of the spots
    #[arg(value_name = "SURFACE.csv")]
    surface: PathBuf,
    /// call or put
    #[arg(long, default_value_t = Kind::Call)]
    kind: Kind,
    /// The price today
    #[arg(long, default_value_t = 101.0)]
    spot: f64,
    /// The option's strike
    #[arg(long, default_value_t = 105.0)]
    strike: f64,
    /// Its expiry, in years
    #[arg(long, default_value_t = 3.0)]
    expiry: f64,
    /// The steps of a path
    #[arg(long, default_value_t = 156)]
    steps: i64,
    /// Also find the delta, and the vega of every node, as --plot does
    #[arg(long)]
    vegas: bool,
    #[command(flatten)]
    run: SimulationFlags,
}

fn payoff(flags: &Flags, grid: &Grid) -> mithra::Result<Kernel> {
    Kernel::trace(|k| {
        let (vol, dt) = (
            k.surface("vol", &grid.rows, &grid.columns, &grid.values),
            flags.expiry / flags.steps as f64,
        );
        let log_spot = k.repeat(flags.steps as u32, k.param("spot", flags.spot).ln(), |x, step| {
            let deviation = vol.at(step * dt, x.exp()) * dt.sqrt();
            x + deviation * (k.normal() - 0.5 * deviation)
        });
        flags.kind.payoff(log_spot.exp(), k.param("strike", flags.strike))
    })
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        checked("spot", flags.spot, |x| x > 0.0, "it must be finite and positive")?;
        checked("strike", flags.strike, |x| x >= 0.0, "it must be finite and not negative")?;
        checked("expiry", flags.expiry, |x| x >= 0.0, "it must be finite and not negative")?;
        checked(
            "steps",
            flags.steps as f64,
            |n| (1.0..=1e7).contains(&n),
            "it must be from 1 to 10,000,000",
        )?;
        let grid = Grid::read(&flags.surface)?;
        for (node, &vol) in grid.values.iter().enumerate() {
            let (time, spot) =
                (grid.rows[node / grid.columns.len()], grid.columns[node % grid.columns.len()]);
            let field = format!(
                "{}: the volatility at time {time} and spot {spot}",
                flags.surface.display()
            );
            checked(
                &field,
                vol,
                |x| (0.0..5.0).contains(&x),
                "it must be at least 0 and below 5; write 20% as 0.2 or as 20%",
            )?;
        }

        let (mut method, wants_vegas) =
            (flags.run.method(payoff(&flags, &grid)?), flags.vegas || flags.run.wants_plot());
        if wants_vegas {
            method = method.with_gradient_by(["spot", "vol"]);
        }
        let mut run = flags.run.run(&method, &[&flags.surface])?;
        run.show("price", run.estimate.value);
        let mut vegas = Vec::new();
        if let [delta, vol] = &run.estimate.gradient.clone()[..] {
            run.show("delta", delta.bins[0]);
            run.show_grid("vegas", &[grid.rows.len(), grid.columns.len()], &vol.bins);
            vegas.extend(vol.bins.iter().map(|vega| vega.mean));
        }
        run.finish(out, || {
            HeatMap::new("Vega by node", "spot", "time, in years")
                .of(&grid.rows, &grid.columns, &vegas)
                .svg()
        })
    })
}
