//! Photons in a slab: a loop that ends on a condition, and a tally.

use std::f64::consts::TAU;
use std::process::ExitCode;

use clap::Parser;
use mithra::cli::{self, SimulationFlags, checked};
use mithra::plot::Bars;
use mithra::prelude::*;

const BINS: usize = 100;

/// Shines a beam into a slab that scatters and absorbs it, and finds where the light goes.
#[derive(Parser)]
#[command(name = "photons", args_override_self = true, allow_negative_numbers = true)]
struct Flags {
    /// The chance that a photon survives a collision
    #[arg(long, default_value_t = 0.99)]
    albedo: f64,
    /// The slab's thickness, in mean free paths
    #[arg(long, default_value_t = 10.0)]
    thickness: f64,
    /// The mean cosine of the angle by which it scatters, after Henyey and Greenstein
    #[arg(long, default_value_t = 0.75)]
    anisotropy: f64,
    #[command(flatten)]
    run: SimulationFlags,
}

/// Whether a photon is reflected, and whether it is transmitted.
fn photon(albedo: f64, thickness: f64, anisotropy: f64) -> mithra::Result<Kernel<[bool; 2]>> {
    // A walk takes about the square of the thickness in steps, or ends by absorption.
    let cap = (1e4
        + (100.0 * thickness * thickness / (1.0 - anisotropy.max(0.0)))
            .min(100.0 / (1.0 - albedo)))
    .min(16e6);
    Kernel::trace(|k| {
        let (albedo, thickness, g) = (
            k.param("albedo", albedo),
            k.param("thickness", thickness),
            k.param("anisotropy", anisotropy),
        );
        // Its depth, and the cosine of its angle to the beam.
        let (depth, _) = k.repeat_until(
            "walk",
            cap as u32,
            (Var::from(0.0), Var::from(1.0)),
            |(depth, cosine), _| {
                let depth = depth - cosine * k.uniform().ln();
                let ended = depth.lt(0.0) | depth.gt(thickness) | k.uniform().ge(albedo);
                // This form of the phase function's inverse has no division by g.
                let v = 2.0 * k.uniform() - 1.0;
                let w = 1.0 / (1.0 + g * v);
                let turn = ((v + g) + 0.5 * g * (1.0 - g * g) * (1.0 - v * v) * w) * w;
                let sideways = ((1.0 - cosine * cosine) * (1.0 - turn * turn)).max(0.0).sqrt();
                ((depth, cosine * turn + sideways * (TAU * k.uniform()).cos()), ended)
            },
        );
        let (reflected, transmitted) = (depth.lt(0.0), depth.gt(thickness));
        k.tally("absorbed", [BINS])
            .clamped()
            .add([depth * (BINS as f64 / thickness)], !(reflected | transmitted));
        [reflected, transmitted]
    })
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    cli::run(|out| {
        let kernel = photon(
            checked(
                "albedo",
                flags.albedo,
                |x| (0.0..=1.0).contains(&x),
                "it must be from 0 to 1",
            )?,
            checked("thickness", flags.thickness, |x| x > 0.0, "it must be finite and positive")?,
            checked(
                "anisotropy",
                flags.anisotropy,
                |x| x.abs() < 1.0,
                "it must be between -1 and 1",
            )?,
        )?;
        let mut run = flags.run.run(&flags.run.method(kernel), &[])?;
        let absorbed = run.estimate.tallies[0].bins.clone();
        run.show("reflected", run.estimate.outputs[0]);
        run.show("transmitted", run.estimate.outputs[1]);
        run.show_grid("absorbed", &[BINS], &absorbed);
        let bars = absorbed.iter().map(|bin| (bin.mean, bin.half_width().unwrap_or(0.0)));
        run.finish(out, || {
            Bars::new("Absorption by depth", "depth, in mean free paths", "share of the beam")
                .over(0.0..flags.thickness, bars)
                .svg()
        })
    })
}
