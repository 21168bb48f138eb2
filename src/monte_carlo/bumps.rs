//! Shrinks a bump until it is small beside the scale on which the mean bends.
//!
//! A difference of means is too noisy to show its own bias. But a bump that moves a path by much
//! less than the paths differ among themselves is small, and a short pilot can tell that.

use super::integrand::Integrand;
use super::sensitivity::{self, Difference};
use super::{Sensitivity, pilot, trace_like};
use crate::aggregate::{Each, Moments};
use crate::{Backend, Kernel, Precision, Result};

const PILOT_PATHS: u64 = 1024;
/// The most that a first difference's mean square may be, over the variance of what is differenced.
/// For a step in a normal, that is a bump of a tenth of its deviation, and a bias of 0.2%. A second
/// difference has half the bias, and is allowed twice this.
const MOVED: f64 = 0.32;

/// A bump that is still being sized.
struct Search {
    /// Its sensitivity's place.
    place: usize,
    size: f64,
    /// The quotient's mean square at the size before.
    before: Option<f64>,
    settled: bool,
}

/// `wanted`, with each [adaptive](Sensitivity::bumped_at_most) bump sized. It is `None` if a bump is
/// too large however small it gets, as when the paths sit on a kink.
pub(super) fn size(
    integrand: &Kernel<Vec<f64>>,
    wanted: &[Sensitivity],
    backend: &dyn Backend,
) -> Result<Option<Vec<Sensitivity>>> {
    let start = |(place, sensitivity): (usize, &Sensitivity)| {
        let size = sensitivity.magnitude.and(sensitivity.bump)?;
        Some(Search { place, size, before: None, settled: false })
    };
    let (mut sized, mut searches) =
        (wanted.to_vec(), Vec::from_iter(wanted.iter().enumerate().filter_map(start)));
    if searches.is_empty() {
        return Ok(Some(sized));
    }
    // The controls are left out: they take from the variance, and leave the bends as they were.
    let value = match integrand.outputs() {
        1 => integrand.clone(),
        _ => trace_like(integrand, |k| vec![k.call(integrand)[0]])?,
    };
    let adaptive = Vec::from_iter(searches.iter().map(|search| wanted[search.place].clone()));
    let mut orders = Vec::new();
    let mut probe = sensitivity::trace(&value, &adaptive, usize::MAX, |_, differences| {
        orders.extend(differences.iter().map(|difference| difference.order));
        differences
            .iter()
            .flat_map(|&Difference { of, quotient, .. }| [of, quotient.powi(2)])
            .collect()
    })?
    .with_precision(Precision::F64);

    let paths = if probe.dimensions() == 0 { 2 } else { PILOT_PATHS };
    let least = if integrand.precision() == Precision::F32 { 1e-5 } else { 1e-10 };
    while searches.iter().any(|search| !search.settled) {
        let found = pilot(&Integrand::Kernel(probe.clone()), paths, Each(Moments), backend)?;
        for (i, search) in searches.iter_mut().enumerate().filter(|(_, search)| !search.settled) {
            // The mean and the variance of what is differenced, and of the quotient's square.
            let [(level, scatter), (square, noise)] = [2 * i, 2 * i + 1]
                .map(|output| (found[output].mean(), found[output].variance()))
                .map(|(mean, variance)| (mean.unwrap_or(0.0), variance.unwrap_or(0.0)));
            let (sensitivity, size) = (&mut sized[search.place], search.size);
            let magnitude = sensitivity.magnitude.unwrap_or(1.0);
            let divisor = if orders[i] == 2 { size * size } else { 2.0 * size };
            let (moved, allowed) = (divisor * divisor, MOVED * f64::from(orders[i]) * scatter);
            let rounding = 1e-13 * (level.abs() + magnitude);

            // If the quotient has not changed, each path was straight enough at the size before.
            if search.before.is_some_and(|before| (square - before).abs() < 1e-4 * before) {
                search.settled = true;
                continue;
            }
            if search.before.is_some() && size < least * magnitude {
                return Ok(None);
            }
            // A few paths that happen to jump are no reason to shrink.
            let certain = square - 2.0 * (noise / paths as f64).sqrt();
            search.settled = certain * moved <= allowed + rounding * rounding;
            (sensitivity.bump, search.before) = (Some(size), Some(square));
            if !search.settled {
                search.size *= (0.85 * allowed / (square * moved)).max(1.0 / 16.0);
                probe.set(&sensitivity::bump_name(i), search.size)?;
            }
        }
    }
    Ok(Some(sized))
}
