//! Estimates that can be added up, with error bars that count their correlation.
//!
//! Runs with one seed deal their paths into the same batches, or replicates. So a sum of their
//! estimates has a mean in each batch too, and the scatter of those is its error.

use serde::{Deserialize, Serialize};

use super::{Statistic, interval};

/// An estimate, and how far each batch is from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Batches {
    pub(super) mean: f64,
    /// None if it is exact, and one if it has no error bar.
    pub(super) gaps: Vec<f64>,
}

/// Those of the parts of an [`Estimate`](super::Estimate), in its order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Batched {
    pub(crate) value: Batches,
    pub(crate) sensitivities: Vec<Batches>,
    pub(crate) gradient: Vec<Vec<Batches>>,
}

/// Batch `i` of fewer is made of those that are `i` modulo their number.
fn folded(gaps: &[f64], len: usize) -> Vec<f64> {
    let own = |i| gaps.iter().skip(i).step_by(len);
    (0..len).map(|i| own(i).sum::<f64>() / own(i).count() as f64).collect()
}

impl Batches {
    /// Adds `weight` times another estimate.
    pub(crate) fn add(&mut self, weight: f64, other: &Self) {
        self.mean += weight * other.mean;
        let add = |own: &mut Vec<f64>, gaps: &[f64]| {
            own.resize(gaps.len(), 0.0);
            own.iter_mut().zip(gaps).for_each(|(own, gap)| *own += weight * gap);
        };
        match (self.gaps.len(), other.gaps.len()) {
            (_, 0) => {}
            (own, others) if own == 0 || own == others => add(&mut self.gaps, &other.gaps),
            (own, others) => {
                self.gaps = folded(&self.gaps, own.min(others));
                add(&mut self.gaps, &folded(&other.gaps, own.min(others)));
            }
        }
    }

    pub(crate) fn statistic(&self) -> Statistic {
        let count = self.gaps.len() as f64;
        // In this unit no square overflows or underflows.
        let unit = self.gaps.iter().fold(f64::MIN_POSITIVE, |most, gap| gap.abs().max(most));
        let squares: f64 = self.gaps.iter().map(|gap| (gap / unit) * (gap / unit)).sum();
        let stderr = match self.gaps.len() {
            0 => Some(0.0),
            1 => None,
            _ => Some(unit * (squares / (count - 1.0) / count).sqrt()),
        };
        let student = interval::student_95(self.gaps.len().max(2) as u64 - 1);
        Statistic { mean: self.mean, stderr, half_width: stderr.map(|stderr| stderr * student) }
    }
}
