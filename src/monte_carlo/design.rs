//! What a run samples: a job for each replicate, and how their totals make an estimate.

use std::hash::Hasher;

use mithra_core::plumbing::{Digest, Fingerprint, Stored, Version};

use super::controls::ZeroMeans;
use super::sampling::Sampling;
use super::tally::{self, Tally, TallyJob, Totals};
use super::{Estimate, Sequence, Statistic, Warning, interval};
use crate::aggregate::{Moments, Summary};
use crate::{Backend, Job, Kernel, Report, Result, Serial};

#[derive(Clone, Debug)]
pub(super) struct Design {
    tally: Tally,
    labels: Vec<String>,
    /// Each replicate's. A pseudo-random or unscrambled run has one.
    seeds: Vec<u64>,
    pub(super) kind: Kind,
    pub(super) paths_in_sample: u64,
    /// The sensitivities that do not exist, with the reason.
    pub(super) missing: Vec<(String, String)>,
    pub(super) controls: Option<ZeroMeans>,
    /// The most that the integrand's mean may be off by, in standard deviations of a path.
    pub(super) bias: f64,
    /// Whether its variance is known to be infinite, or nearly so.
    pub(super) heavy: bool,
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

/// The seed of one replicate.
pub(super) fn scramble(seed: u64, replicate: u64) -> u64 {
    mix(mix(seed) ^ replicate)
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
            Kind::Scrambled => (0..replicates).map(|i| scramble(kernel.seed(), i.into())).collect(),
            _ => vec![kernel.seed()],
        };
        let paths_in_sample = 1 + u64::from(sampling.antithetic);
        let (tally, missing) = (Tally::new(kernel, sampling)?, Vec::new());
        Ok(Self {
            tally,
            labels,
            seeds,
            kind,
            paths_in_sample,
            missing,
            controls: None,
            bias: 0.0,
            heavy: false,
        })
    }

    /// Tests any controls that need it, closely enough for a run of `samples`.
    pub(super) fn test_controls(&mut self, samples: u64, backend: &dyn Backend) -> Result<()> {
        let paths = samples * self.paths_in_sample;
        self.controls.as_mut().map_or(Ok(()), |controls| controls.test(paths, backend))
    }

    pub(super) fn replicates(&self) -> usize {
        self.seeds.len()
    }

    /// The job of one replicate, when `samples` in all are dealt out to them in turn.
    pub(super) fn job(&self, replicate: usize, samples: u64) -> TallyJob {
        let share = samples.saturating_sub(replicate as u64).div_ceil(self.seeds.len() as u64);
        self.tally.job(self.seeds[replicate], share)
    }

    pub(super) fn fingerprint(&self, version: Version) -> Result<Fingerprint> {
        let mut fingerprint = self.job(0, 0).fingerprint(version)?;
        fingerprint.aggregator ^= Digest::default().word(self.seeds.len() as u64).finish();
        Ok(fingerprint)
    }

    /// `None` if there are no samples. A run is `stopping` if it ends once the error seems small.
    pub(super) fn estimate(
        &self,
        totals: &[Totals],
        report: &Report,
        stopping: bool,
    ) -> Result<Option<Estimate>> {
        let samples: u64 = totals.iter().map(|(_, _, moments)| moments[0].count()).sum();
        if samples == 0 {
            return Ok(None);
        }
        let (shape, mut statistics) = (self.tally.judge(totals), Vec::new());
        for output in 0..=self.labels.len() {
            let replicates = Vec::from_iter(totals.iter().map(|totals| totals.2[output]));
            // Only the value's is tallied.
            let kurtosis = if output == 0 { shape.kurtosis } else { 0.0 };
            statistics.extend(self.statistic(&replicates, samples, kurtosis, stopping)?);
        }
        let value = statistics.remove(0);
        let warning = match value.stderr {
            None => Some(Warning::NoErrorBar),
            Some(_) => shape
                .doubt
                .or(self.heavy.then_some(Warning::FewDominate))
                .filter(|_| self.kind != Kind::Exact),
        };
        Ok(Some(Estimate {
            value,
            sensitivities: self.labels.iter().cloned().zip(statistics).collect(),
            missing: self.missing.clone(),
            stddev: shape.stddev,
            paths: samples * self.paths_in_sample,
            warnings: warning.into_iter().collect(),
            report: report.clone(),
        }))
    }

    /// One output's mean and error bar.
    fn statistic(
        &self,
        replicates: &[Summary],
        samples: u64,
        kurtosis: f64,
        stopping: bool,
    ) -> Result<Option<Statistic>> {
        let summary = match self.kind {
            Kind::Scrambled => {
                Job::over(replicates).flat_map(Summary::mean).aggregate(Moments).run(&Serial)?
            }
            _ => replicates[0],
        };
        let Some(Statistic { mean, stderr, half_width }) = Statistic::of(&summary) else {
            return Ok(None);
        };
        let (stderr, half_width) = match self.kind {
            Kind::Exact => (Some(0.0), Some(0.0)),
            Kind::Unscrambled => (None, None),
            Kind::Independent => {
                (stderr, half_width.map(|half| half * interval::for_heavy_tail(kurtosis, samples)))
            }
            Kind::Scrambled => {
                let widen = |((half, stderr), stddev): ((f64, _), _)| {
                    (half * interval::for_skewed_means(replicates, stopping))
                        .max(interval::for_agreement(stderr, stddev, kurtosis, samples))
                };
                (stderr, half_width.zip(stderr).zip(tally::stddev(replicates)).map(widen))
            }
        };
        Ok(Some(Statistic { mean, stderr, half_width }))
    }
}
