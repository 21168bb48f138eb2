//! Finds out how a user's payoff uses its path, where that decides how it must be priced.

use crate::{Kernel, Result};

/// The parameter that is added to a value which is right only in the mean.
pub(super) const MARK: &str = "pricing.mark";
/// The parameter that is added to the logarithm of the last price.
pub(super) const LIFT: &str = "pricing.lift";

/// Whether the first output only scales the marked value and adds to it, so that its mean is right.
pub(super) fn keeps_the_mean(probe: &Kernel<Vec<f64>>) -> Result<bool> {
    let Ok(derived) = probe.derivatives(&[MARK]) else { return Ok(false) };
    let slope = Kernel::trace(|k| k.call(&derived)[probe.outputs()])?;
    // It must depend neither on the path nor on the value, which may itself draw nothing.
    let bend = slope.derivatives(&[MARK]).and_then(|both| both.evaluate(0));
    Ok(slope.dimensions() == 0 && bend.is_ok_and(|both| both[1] == 0.0))
}

/// What a payoff does as the last price grows.
pub(super) enum Tail {
    /// It grows more slowly, if at all.
    Light,
    /// It tends to this many of the asset on every path.
    Shares(f64),
    Heavy,
}

/// The probe's last output is today's value of the asset at the path's end.
pub(super) fn tail(mut probe: Kernel<Vec<f64>>) -> Result<Tail> {
    let mut shares = |lift: f64| -> Result<Vec<f64>> {
        probe.set(LIFT, lift)?;
        // A payoff may well fail there, as one that reads a table by the price does.
        let paths = (0..32).filter_map(|path| probe.evaluate(path).ok());
        Ok(paths.map(|outputs| outputs[0] / outputs[outputs.len() - 1]).collect())
    };
    let (near, far) = (shares(50.0)?, shares(100.0)?);
    if !near.iter().zip(&far).any(|(near, far)| far.abs() > 0.01 * near.abs()) {
        return Ok(Tail::Light);
    }
    // As a single, so that every machine and path finds one number.
    let first = f64::from(far[0] as f32);
    let agree = near.iter().chain(&far).all(|other| (other / first - 1.0).abs() < 1e-6);
    Ok(if agree { Tail::Shares(first) } else { Tail::Heavy })
}
