//! Runs whose kernels go through each transform. The first release wrote a checkpoint of each.

use mithra::Result;
use mithra::finance::*;
use mithra::monte_carlo::{MonteCarlo, Sensitivity, Sequence};
use mithra::prelude::*;

/// It has a rule of derivatives for each function, tables, an array, and loops in a loop.
fn everything() -> Result<Kernel> {
    Kernel::trace(|k| {
        let (x, weights, seen) = (k.param("x", 0.3), k.table("weights", &[0.5, 2.0]), k.array(2));
        let start = (k.normal() * x, k.uniform().lt(0.5));
        let (end, _) = k.repeat(2, start, |(at, low), step| {
            seen.set(step, at * x - weights.get(step));
            let at = k.repeat(3, at, |at, _| at.sin() - x * at.cos() + k.normal() * 0.1);
            (low.select(at, -at).abs().sqrt().max(x).min(2.0 * x), !low)
        });
        let share = (end / (1.0 + x.exp())).normal_cdf();
        share.ln() * seen.get(k.uniform() * 2.0) + (0.5 * share).inverse_normal()
    })
}

pub fn runs() -> Result<Vec<(&'static str, MonteCarlo)>> {
    let (model, put) =
        (BlackScholes::new(100.0, 0.05, 0.2)?, European::new(Kind::Put, 100.0, 1.0)?);
    let greeks = |product: &dyn Product| Pricing::new(model, product).with_greeks().monte_carlo();
    let own = MonteCarlo::new(&everything()?);
    let (slope, bend) = (Sensitivity::to("x"), Sensitivity::to("x").second().bumped(0.01));
    let shared = Kernel::trace(|k| {
        let product = k.normal() * k.uniform();
        [product - 1.0, product]
    })?;
    Ok(vec![
        ("european", greeks(&put)?),
        ("asian", greeks(&Asian::arithmetic(put, 12)?)?),
        ("barrier", greeks(&Barrier::continuous(put, BarrierType::DownIn, 90.0)?)?),
        ("antithetic", own.clone().antithetic().with_sensitivity(slope).with_sensitivity(bend)),
        ("shifted", own.with_sequence(Sequence::Sobol).with_shift([0.5])),
        ("called", MonteCarlo::new(&Kernel::trace(|k| k.call(&shared)[0])?)),
    ])
}
