//! The kernels of the examples `photons`, `epidemic` and `local_vol`, at their defaults.

use std::f64::consts::TAU;

use mithra::Result;
use mithra::prelude::*;

pub fn photon(tallied: bool) -> Result<Kernel<[bool; 2]>> {
    Kernel::trace(|k| {
        let (albedo, thickness, g) =
            (k.param("albedo", 0.99), k.param("thickness", 10.0), k.param("anisotropy", 0.75));
        let start = (Var::from(0.0), Var::from(1.0));
        let (depth, _) = k.repeat_until("walk", 20_000, start, |(depth, cosine), _| {
            let depth = depth - cosine * k.uniform().ln();
            let ended = depth.lt(0.0) | depth.gt(thickness) | k.uniform().ge(albedo);
            let v = 2.0 * k.uniform() - 1.0;
            let w = 1.0 / (1.0 + g * v);
            let turn = ((v + g) + 0.5 * g * (1.0 - g * g) * (1.0 - v * v) * w) * w;
            let sideways = ((1.0 - cosine * cosine) * (1.0 - turn * turn)).max(0.0).sqrt();
            ((depth, cosine * turn + sideways * (TAU * k.uniform()).cos()), ended)
        });
        let (reflected, transmitted) = (depth.lt(0.0), depth.gt(thickness));
        if tallied {
            let bin = depth * (100.0 / thickness);
            k.tally("absorbed", [100]).clamped().add([bin], !(reflected | transmitted));
        }
        [reflected, transmitted]
    })
}

/// Its final size and its duration.
pub fn outbreak() -> Result<Kernel<[f64; 2]>> {
    Kernel::trace(|k| {
        let (beta, gamma) = (k.param("beta", 2.0), k.param("gamma", 1.0));
        let start = (Int::from(99), Int::from(1), Var::from(0.0));
        let (susceptible, _, duration) =
            k.repeat_until("outbreak", 200, start, |(susceptible, ill, time), _| {
                let infecting = susceptible.to_var() * (beta / 100.0);
                let time = time + k.exponential(1.0) / (ill.to_var() * (infecting + gamma));
                let infected = Int::from((k.uniform() * (infecting + gamma)).lt(infecting));
                let ill = ill + (infected + infected - 1);
                ((susceptible - infected, ill, time), ill.equals(0))
            });
        [(100 - susceptible).to_var(), duration]
    })
}

/// A call on this many steps, or that `less_half`: the same on half as many.
pub fn local_vol(steps: u32, less_half: bool) -> Result<Kernel> {
    let mut lines = include_str!("../../tests/reference/local_vol_surface.csv").lines();
    let numbers =
        |line: &str| Vec::from_iter(line.split(',').filter_map(|cell| cell.parse::<f64>().ok()));
    let (spots, rows) =
        (lines.next().map_or(Vec::new(), numbers), Vec::from_iter(lines.map(numbers)));
    let times = Vec::from_iter(rows.iter().map(|row| row[0]));
    let vols = Vec::from_iter(rows.iter().flat_map(|row| row[1..].iter().copied()));
    Kernel::trace(|k| {
        let (vol, dt) = (k.surface("vol", &times, &spots, &vols), 3.0 / f64::from(steps));
        let advance = |x: Var, time: Var, dt: f64, z: Var| {
            let deviation = vol.at(time, x.exp()) * dt.sqrt();
            x + deviation * (z - 0.5 * deviation)
        };
        let (start, payoff) = (k.param("spot", 101.0).ln(), |x: Var| (x.exp() - 105.0).max(0.0));
        if !less_half {
            return payoff(k.repeat(steps, start, |x, step| advance(x, step * dt, dt, k.normal())));
        }
        let (fine, coarse) = k.repeat(steps / 2, (start, start), |(fine, coarse), step| {
            let (time, first, second) = (step * (2.0 * dt), k.normal(), k.normal());
            let fine = advance(advance(fine, time, dt, first), time + dt, dt, second);
            (fine, advance(coarse, time, 2.0 * dt, (first + second) * 0.5_f64.sqrt()))
        });
        payoff(fine) - payoff(coarse)
    })
}
