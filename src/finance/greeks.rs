//! For each Greek, the most exact method that the payoff allows.

use super::Model;
use crate::Kernel;
use crate::monte_carlo::Sensitivity;

// The largest bumps, as shares of the scale on which a price usually bends. Each biases its Greek by
// about a sixth of its square, and a smaller one is noisier. A pilot shrinks those that need it.
const OF_PATHWISE: f64 = 0.02;
const FIRST: f64 = 0.05;
const SECOND: f64 = 0.15;
/// A price may go with the rate itself, and so bend over a usual rate.
const RATE_SCALE: f64 = 0.03;
/// The scale in a model that leaves nothing to chance.
const STILL_SCALE: f64 = 0.1;

/// `spot_room` is how far a spot can move before the payoff takes another form.
pub(super) fn all(
    kernel: &Kernel<Vec<f64>>,
    model: &Model,
    years: f64,
    spot_room: f64,
) -> Vec<Sensitivity> {
    let first = |label: String, parameter: &str, bump: f64, magnitude: f64| {
        let pathwise = Sensitivity::to(parameter).labelled(label);
        match kernel.derivatives(&[parameter]) {
            Ok(_) => pathwise,
            Err(_) => pathwise.bumped_at_most(bump, magnitude),
        }
    };
    let or_still = |scale: f64| if scale > 0.0 { scale } else { STILL_SCALE };
    // An asset that hardly moves is blurred by the others.
    let wildest = (0..model.assets.len()).map(|i| model.usual_volatility(i)).fold(0.0, f64::max);
    let volatility = |asset| or_still(model.usual_volatility(asset).max(0.1 * wildest)).max(1e-3);
    let root_years = or_still(years.sqrt()).max(1e-3);

    let (mut deltas, mut gammas, mut vegas) = (Vec::new(), Vec::new(), Vec::new());
    for (i, asset) in model.assets.iter().enumerate() {
        let (spot, name) = (model.name("model.spot", i), |stem| model.name(stem, i));
        let spread = (volatility(i) * root_years).min(1.0);
        let bump = |share: f64| (share * asset.spot * spread).min(0.5 * spot_room);
        let gamma = Sensitivity::to(&spot).second().labelled(name("gamma"));
        gammas.push(match kernel.derivatives(&[&spot]) {
            Ok(delta) if delta.derivatives(&[&spot]).is_ok() => gamma,
            Ok(_) => gamma.bumped_at_most(bump(OF_PATHWISE), asset.spot),
            Err(_) => gamma.bumped_at_most(bump(SECOND), asset.spot),
        });
        deltas.push(first(name("delta"), &spot, bump(FIRST), asset.spot));
        let volatility = volatility(i);
        vegas.push(first(name("vega"), &name("model.volatility"), FIRST * volatility, volatility));
    }
    let time = if years > 0.0 { years } else { STILL_SCALE * STILL_SCALE };
    let theta = first("theta".into(), "model.elapsed", FIRST * time, time);
    let rate = (volatility(0) / root_years).min(1.0 / years).min(RATE_SCALE);
    let rho = first("rho".into(), "model.rate", FIRST * rate, RATE_SCALE);
    [deltas, gammas, vegas, vec![theta, rho]].concat()
}
