//! What a run samples: a job for each replicate, and how their totals make an estimate.

use std::hash::Hasher;

use mithra_core::plumbing::{Digest, Fingerprint, Stored};

use super::sampling::Sampling;
use super::tally::{Tally, TallyJob, Totals};
use super::{Estimate, Sequence, Statistic, Warning};
use crate::aggregate::Moments;
use crate::{Job, Kernel, Report, Result, Serial};

#[derive(Clone, Debug)]
pub(super) struct Design {
    tally: Tally,
    labels: Vec<String>,
    /// Each replicate's. A pseudo-random or unscrambled run has one.
    seeds: Vec<u64>,
    pub(super) kind: Kind,
    pub(super) paths_in_sample: u64,
}

/// Where the error bar comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Independent,
    Scrambled,
    Unscrambled,
    /// The integrand draws nothing.
    Exact,
}

/// Steele, Lea and Flood's mixer, so that the replicates of neighbouring seeds are unrelated.
fn mix(seed: u64) -> u64 {
    let round = |x: u64, shift: u32, factor: u64| (x ^ x >> shift).wrapping_mul(factor);
    let x = round(seed.wrapping_add(0x9E37_79B9_7F4A_7C15), 30, 0xBF58_476D_1CE4_E5B9);
    round(round(x, 27, 0x94D0_49BB_1331_11EB), 31, 1)
}

impl Design {
    pub(super) fn new(
        kernel: &Kernel<Vec<f64>>,
        sampling: &Sampling,
        replicates: u32,
        labels: Vec<String>,
    ) -> Result<Self> {
        let kind = match (sampling.sequence, sampling.unscrambled) {
            _ if kernel.dimensions() == 0 => Kind::Exact,
            (Sequence::Philox, _) => Kind::Independent,
            (_, false) => Kind::Scrambled,
            (_, true) => Kind::Unscrambled,
        };
        let seeds = match kind {
            Kind::Scrambled => {
                (0..replicates).map(|i| mix(mix(kernel.seed()) ^ u64::from(i))).collect()
            }
            _ => vec![kernel.seed()],
        };
        let paths_in_sample = 1 + u64::from(sampling.antithetic);
        Ok(Self { tally: Tally::new(kernel, sampling)?, labels, seeds, kind, paths_in_sample })
    }

    pub(super) fn replicates(&self) -> usize {
        self.seeds.len()
    }

    /// The job of one replicate, when `samples` in all are dealt out to them in turn.
    pub(super) fn job(&self, replicate: usize, samples: u64) -> TallyJob {
        let share = samples.saturating_sub(replicate as u64).div_ceil(self.seeds.len() as u64);
        self.tally.job(self.seeds[replicate], share)
    }

    pub(super) fn fingerprint(&self) -> Result<Fingerprint> {
        let mut fingerprint = self.job(0, 0).fingerprint()?;
        fingerprint.aggregator ^= Digest::default().word(self.seeds.len() as u64).finish();
        Ok(fingerprint)
    }

    /// `None` if there are no samples.
    pub(super) fn estimate(&self, totals: &[Totals], report: &Report) -> Result<Option<Estimate>> {
        let samples: u64 = totals.iter().map(|(_, _, moments)| moments[0].count()).sum();
        if samples == 0 {
            return Ok(None);
        }
        let mut statistics = Vec::new();
        for output in 0..=self.labels.len() {
            let summary = match self.kind {
                Kind::Scrambled => Job::over(totals)
                    .flat_map(|totals| totals.2[output].mean())
                    .aggregate(Moments)
                    .run(&Serial)?,
                _ => totals[0].2[output],
            };
            statistics.extend(Statistic::of(&summary).map(|mut statistic| {
                statistic.stderr.take_if(|_| self.kind == Kind::Unscrambled);
                if self.kind == Kind::Exact { statistic.exact() } else { statistic }
            }));
        }
        let (value, (stddev, doubt)) = (statistics.remove(0), self.tally.judge(totals));
        let warning = match value.stderr {
            None => Some(Warning::NoErrorBar),
            Some(_) => doubt.filter(|_| self.kind != Kind::Exact),
        };
        Ok(Some(Estimate {
            value,
            sensitivities: self.labels.iter().cloned().zip(statistics).collect(),
            stddev,
            paths: samples * self.paths_in_sample,
            warnings: warning.into_iter().collect(),
            report: report.clone(),
        }))
    }
}
