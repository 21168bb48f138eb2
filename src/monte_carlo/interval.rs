//! How wide a 95% interval must be.
//!
//! Student's t is too narrow for skewed samples: a run that has missed the tail has both a low mean
//! and a low variance. The allowances here have the order of that error in Edgeworth's series. Their
//! constants were chosen by simulation, and `tests/monte_carlo/coverage.rs` holds them to account.

use crate::aggregate::Summary;

/// The 97.5% quantile of the standard normal.
pub(super) const Z_95: f64 = 1.959_963_984_540_054;

/// The 97.5% quantile of Student's t, to 0.01%. The series is 26.7.5 of Abramowitz and Stegun.
pub(super) fn student_95(freedom: u64) -> f64 {
    if let Some(&few) =
        [12.7062, 4.3027, 3.1824, 2.7764, 2.5706].get(freedom.saturating_sub(1).min(5) as usize)
    {
        return few;
    }
    let z = Z_95 * Z_95;
    let terms = [
        ((((79.0 * z + 776.0) * z + 1482.0) * z - 1920.0) * z - 945.0) / 92_160.0,
        (((3.0 * z + 19.0) * z + 17.0) * z - 15.0) / 384.0,
        ((5.0 * z + 16.0) * z + 3.0) / 96.0,
        (z + 1.0) / 4.0,
        1.0,
    ];
    Z_95 * terms.into_iter().fold(0.0, |sum, term| sum / freedom as f64 + term)
}

/// What widens Student's interval for independent samples. Their kurtosis bounds their skewness.
pub(super) fn for_heavy_tail(kurtosis: f64, samples: u64) -> f64 {
    1.0 + 3.0 * (kurtosis - 8.0).max(0.0) / samples as f64
}

/// What widens Student's interval on the means of scrambled replicates.
///
/// A net leaves little error but that of its farthest point, so the means stay skewed at any size.
/// Sixteen of them hardly show it. Their variances do: those then rise with the means, and are more
/// skewed. A run that is `stopping` at a tolerance needs more, as it stops soonest when it has
/// missed the tail.
pub(super) fn for_skewed_means(replicates: &[Summary], stopping: bool) -> f64 {
    let (Some(means), Some(variances)) =
        (scores(replicates, Summary::mean), scores(replicates, Summary::population_variance))
    else {
        return 1.0;
    };
    let count = replicates.len() as f64;
    let correlation = means.iter().zip(&variances).map(|(a, b)| a * b).sum::<f64>() / count;
    let skewness = variances.iter().map(|z| z * z * z).sum::<f64>() / count;
    let evidence = correlation * correlation * skewness;
    // A replicate is one net for each binary digit of its size, and the sum of many is less skewed.
    let weight = match replicates[replicates.len() - 1].count().count_ones() {
        3.. => 0.6,
        _ if stopping => 3.0,
        _ => 1.0,
    };
    1.0 + weight * (0.4 * evidence * evidence).min(0.9) * (16.0 / count)
}

/// A statistic of each replicate, in standard deviations from their mean, unless all are equal.
fn scores(replicates: &[Summary], of: fn(&Summary) -> Option<f64>) -> Option<Vec<f64>> {
    let values = replicates.iter().map(of).collect::<Option<Vec<_>>>()?;
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let farthest = values.iter().fold(0.0, |farthest, x| (x - mean).abs().max(farthest));
    let distances = values.iter().map(|x| (x - mean) / farthest);
    let spread = (distances.clone().map(|d| d * d).sum::<f64>() / count).sqrt();
    (spread > 0.0).then(|| distances.map(|d| d / spread).collect())
}

/// The half-width for replicates that all agree although their samples differ, and otherwise 0.
///
/// At a jump, a net has one of two means, and all may have had the likelier. By the rule of three,
/// up to three samples are then on the wrong side of it.
pub(super) fn for_agreement(stderr: f64, stddev: f64, kurtosis: f64, samples: u64) -> f64 {
    let one_jump = stddev * kurtosis.max(4.0).sqrt() / samples as f64;
    if stderr < 1e-6 * one_jump { 3.0 * one_jump } else { 0.0 }
}
