//! For each Greek, the most exact method that the payoff allows.

use super::Model;
use crate::Kernel;
use crate::monte_carlo::Sensitivity;

// Bumps, as shares of the scale on which a price bends. Each biases its Greek by about a sixth of
// its square, and a smaller one is noisier.
const OF_PATHWISE: f64 = 0.02;
const FIRST: f64 = 0.05;
const SECOND: f64 = 0.15;
/// What early exercise is worth goes with the rate itself, and so bends over a usual rate.
const RATE_SCALE: f64 = 0.03;
/// The least scale, for a model in which nothing is left to chance.
const LEAST_SCALE: f64 = 1e-3;

/// `spot_room` is how far a spot can move before the payoff takes another form.
pub(super) fn all(
    kernel: &Kernel<Vec<f64>>,
    model: &Model,
    years: f64,
    spot_room: f64,
) -> Vec<Sensitivity> {
    let first = |label: String, parameter: &str, bump: f64| match kernel.derivatives(&[parameter]) {
        Ok(_) => Sensitivity::to(parameter).labelled(label),
        Err(_) => Sensitivity::to(parameter).labelled(label).bumped(bump),
    };
    let volatility = |asset| model.usual_volatility(asset).max(LEAST_SCALE);
    let root_years = years.sqrt().max(LEAST_SCALE);

    let (mut deltas, mut gammas, mut vegas) = (Vec::new(), Vec::new(), Vec::new());
    for (i, asset) in model.assets.iter().enumerate() {
        let (spot, name) = (model.name("spot", i), |stem| model.name(stem, i));
        let bump = |share: f64| {
            (share * asset.spot * (volatility(i) * root_years).min(1.0)).min(0.5 * spot_room)
        };
        let gamma = Sensitivity::to(&spot).second().labelled(name("gamma"));
        gammas.push(match kernel.derivatives(&[&spot]) {
            Ok(delta) if delta.derivatives(&[&spot]).is_ok() => gamma,
            Ok(_) => gamma.bumped(bump(OF_PATHWISE)),
            Err(_) => gamma.bumped(bump(SECOND)),
        });
        deltas.push(first(name("delta"), &spot, bump(FIRST)));
        vegas.push(first(name("vega"), &name("volatility"), FIRST * volatility(i)));
    }
    let theta =
        first("theta".into(), "elapsed", FIRST * if years > 0.0 { years } else { LEAST_SCALE });
    let rho = first(
        "rho".into(),
        "rate",
        FIRST * (volatility(0) / root_years).min(1.0 / years).min(RATE_SCALE),
    );
    [deltas, gammas, vegas, vec![theta, rho]].concat()
}
