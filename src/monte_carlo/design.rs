//! What a run samples: a job for each replicate, and how their totals make an estimate.

use std::hash::Hasher;

use mithra_core::plumbing::{Digest, Fingerprint, Stored, Version};

use super::controls::ZeroMeans;
use super::gradient::Slope;
use super::integrand::Integrand;
use super::samples::{self, SampleJob, Samples};
use super::sampling::Sampling;
use super::totals::Totals;
use super::{Estimate, Sensitivity, Sequence, Statistic, Warning, interval, sensitivity};
use crate::aggregate::{Collect, Summary};
use crate::{Backend, Job, Kernel, Report, Result, Serial};

/// The samples by which one closure is told from another.
const TELLING: u64 = 64;

#[derive(Clone, Debug)]
pub(super) struct Design {
    pub(super) samples: Samples,
    pub(super) slopes: Vec<Slope>,
    /// What format version 1 would have sampled, where it took forward derivatives that now go in
    /// reverse.
    pub(super) forward: Option<(Kernel<Vec<f64>>, Vec<Sensitivity>, Sampling)>,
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
        integrand: &Integrand,
        sampling: &Sampling,
        replicates: u32,
        labels: Vec<String>,
        batched: bool,
    ) -> Result<Self> {
        let kind = match (sampling.sequence, sampling.unscrambled) {
            _ if integrand.is_certain() => Kind::Exact,
            (Sequence::Philox, _) => Kind::Independent,
            (_, false) => Kind::Scrambled,
            (_, true) => Kind::Unscrambled,
        };
        let seeds = match kind {
            Kind::Scrambled => {
                (0..replicates).map(|i| scramble(integrand.seed(), i.into())).collect()
            }
            _ => vec![integrand.seed()],
        };
        let paths_in_sample = 1 + u64::from(sampling.antithetic);
        Ok(Self {
            samples: Samples::new(
                integrand,
                sampling,
                integrand.outputs() - labels.len(),
                batched,
            )?,
            slopes: Vec::new(),
            forward: None,
            labels,
            seeds,
            kind,
            paths_in_sample,
            missing: Vec::new(),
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
    pub(super) fn job(&self, replicate: usize, samples: u64) -> SampleJob {
        let share = samples.saturating_sub(replicate as u64).div_ceil(self.seeds.len() as u64);
        self.samples.job(self.seeds[replicate], share)
    }

    pub(super) fn fingerprint(&self, version: Version) -> Result<Fingerprint> {
        let job = match self.forward.as_ref().filter(|_| version == Version::One) {
            Some((kernel, wanted, sampling)) => {
                let forward =
                    Integrand::Kernel(sensitivity::apply(kernel.clone(), wanted, usize::MAX)?);
                Samples::new(&forward, sampling, kernel.outputs(), false)?.job(self.seeds[0], 0)
            }
            None => self.job(0, 0),
        };
        let mut fingerprint = job.fingerprint(version)?;
        if let closure @ Integrand::Closure(_) = &self.samples.integrand {
            let first = Job::over(0..TELLING).apply(closure).aggregate(Collect).run(&Serial)?;
            fingerprint = fingerprint.of_closure(
                Digest::default().word(self.seeds[0]).floats(first.concat().into_iter()),
            );
        }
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
        let samples: u64 = totals.iter().map(|totals| totals.moments[0].count()).sum();
        if samples == 0 {
            return Ok(None);
        }
        let shapes = Vec::from_iter(
            (0..self.samples.judged()).map(|output| self.samples.judge(output, totals)),
        );
        let mut outputs = Vec::new();
        for output in 0..shapes.len() + self.labels.len() {
            let replicates = Vec::from_iter(totals.iter().map(|totals| totals.moments[output]));
            let kurtosis = shapes.get(output).map_or(0.0, |shape| shape.kurtosis);
            outputs.extend(self.statistic(&replicates, samples, kurtosis, stopping)?);
        }
        let (sensitivities, value) = (outputs.split_off(shapes.len()), outputs[0]);
        let warnings = match value.stderr {
            None => vec![Warning::NoErrorBar],
            Some(_) if self.kind == Kind::Exact => Vec::new(),
            Some(_) => {
                let others = (1..shapes.len()).filter(|&output| shapes[output].doubt.is_some());
                let own = shapes[0].doubt.or(self.heavy.then_some(Warning::FewDominate));
                own.into_iter()
                    .chain(others.map(|output| Warning::DoubtfulOutput { output }))
                    .collect()
            }
        };
        let (tallies, gradient, batched) = self.fields(totals, value, &sensitivities);
        Ok(Some(Estimate {
            value,
            outputs,
            sensitivities: self.labels.iter().cloned().zip(sensitivities).collect(),
            missing: self.missing.clone(),
            tallies,
            gradient,
            batched,
            stddev: shapes[0].stddev,
            paths: samples * self.paths_in_sample,
            warnings,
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
            Kind::Scrambled => super::moments(replicates.iter().map(Summary::mean).collect())?,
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
                (stderr, half_width.zip(stderr).zip(samples::stddev(replicates)).map(widen))
            }
        };
        Ok(Some(Statistic { mean, stderr, half_width }))
    }
}
