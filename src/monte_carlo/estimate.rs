//! Results, and their error bars.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::batches::Batched;
use super::interval::student_95;
use crate::Report;
use crate::aggregate::Summary;

/// An estimated mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistic {
    /// The estimate.
    pub mean: f64,
    /// Its standard error, unless the run has none: see [`Warning::NoErrorBar`].
    pub stderr: Option<f64>,
    pub(super) half_width: Option<f64>,
}

impl Statistic {
    /// The mean of independent samples, if there are any.
    pub(super) fn of(samples: &Summary) -> Option<Self> {
        let (mean, stderr) = (samples.mean()?, samples.stderr());
        let half_width = stderr.map(|stderr| stderr * student_95(samples.count() - 1));
        Some(Self { mean, stderr, half_width })
    }

    /// Half the width of the 95% interval: Student's t times the standard error, and more where
    /// the samples are skewed.
    pub fn half_width(&self) -> Option<f64> {
        self.half_width
    }

    /// The 95% interval.
    pub fn interval(&self) -> Option<(f64, f64)> {
        self.half_width().map(|half| (self.mean - half, self.mean + half))
    }
}

/// The mean and half its 95% interval: to the digits that mean something, or to a format's precision.
impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let half = self.half_width().filter(|&half| half > 1e-12 * self.mean.abs());
        let meaningful =
            half.map_or(10, |half| (1.0 - half.log10().floor()).clamp(0.0, 20.0) as usize);
        let (decimals, width) = (f.precision().unwrap_or(meaningful), f.width().unwrap_or(0));
        let mut text = format!("{:.decimals$}", self.mean);
        text.extend(half.map(|half| format!(" ± {half:.decimals$}")));
        if f.precision().is_none()
            && (f64::MIN_POSITIVE..1e-9).contains(&half.unwrap_or(0.0).max(self.mean.abs()))
        {
            let digits = half
                .map_or(9.0, |half| 1.0 + self.mean.abs().log10().floor() - half.log10().floor());
            text = format!("{:.*e}", digits.clamp(1.0, 15.0) as usize, self.mean);
            text.extend(half.map(|half| format!(" ± {half:.1e}")));
        }
        // `pad` would take the precision for a length, and cut the number short.
        match f.align() {
            Some(fmt::Alignment::Right) => write!(f, "{text:>width$}"),
            Some(fmt::Alignment::Center) => write!(f, "{text:^width$}"),
            _ => write!(f, "{text:width$}"),
        }
    }
}

/// A reason to doubt an estimate. `Display` explains it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Warning {
    /// Fewer than 100 samples differ from the commonest value, such as a payoff of 0.
    #[non_exhaustive]
    FewOffMode {
        /// How many do.
        samples: u64,
    },
    /// In effect, few samples make up the variance: under 16 for each replicate, or under 64 in all
    /// if the tail is heavy.
    FewDominate,
    /// One of those two holds of an output after the first.
    #[non_exhaustive]
    DoubtfulOutput {
        /// Its number, from 0.
        output: usize,
    },
    /// The finest level that was allowed has too much bias for the tolerance.
    BiasRemains,
    /// There is one sample, or the sequence is not scrambled.
    NoErrorBar,
    /// The cap on the paths came before the tolerance.
    ToleranceMissed,
    /// The run was cancelled.
    Interrupted,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DOUBT: &str = "the error bar cannot be trusted";
        match self {
            Self::FewOffMode { samples } => {
                write!(
                    f,
                    "{DOUBT}: only {samples} samples differ from the commonest value, and it needs 100"
                )
            }
            Self::FewDominate => write!(
                f,
                "{DOUBT}: a few paths make up most of the variance, so rarer ones may matter more"
            ),
            Self::DoubtfulOutput { output } => {
                write!(f, "for output {output}, {DOUBT}: it is constant, or few samples make up its variance")
            }
            Self::BiasRemains => {
                f.write_str("the tolerance was not met: the finest level allowed is too coarse, or the levels are not differences that shrink")
            }
            Self::NoErrorBar => f.write_str(
                "there is no standard error from one sample, or from an unscrambled sequence",
            ),
            Self::ToleranceMissed => {
                f.write_str("the tolerance was not met within the cap on the paths")
            }
            Self::Interrupted => f.write_str("interrupted: the estimate is from the paths done"),
        }
    }
}

/// An estimate for each bin of a tally, or for each entry of a table in a gradient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// That of the tally, the table or the parameter.
    pub name: String,
    /// The bins along each axis. A table has one axis, and a parameter one bin.
    pub shape: Vec<usize>,
    /// The last axis runs fastest. An error bar is from [batches](crate::aggregate::Tallies) of
    /// paths, and means little for a bin that few paths reach.
    pub bins: Vec<Statistic>,
}

/// What a Monte Carlo run gives. Its `Display` is a few lines for people.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean of the integrand's first output.
    pub value: Statistic,
    /// That of each output, the first included, unless the others are controls.
    pub outputs: Vec<Statistic>,
    /// Each [sensitivity](super::Sensitivity) under its label, in the order given.
    pub sensitivities: Vec<(String, Statistic)>,
    /// The label of each sensitivity that does not exist, with the reason.
    pub missing: Vec<(String, String)>,
    /// What one path adds to each of the kernel's [tallies](crate::Tracer::tally), on average.
    pub tallies: Vec<Field>,
    /// The value's [gradient](super::MonteCarlo::with_gradient).
    pub gradient: Vec<Field>,
    /// The standard deviation of one sample of the value, after any variance reduction.
    pub stddev: Option<f64>,
    /// The paths that it rests on, those of earlier runs included.
    pub paths: u64,
    /// Reasons to doubt it. They judge the outputs, and not the derivatives or the tallies.
    pub warnings: Vec<Warning>,
    /// The backend and the time of this run.
    pub report: Report,
    pub(crate) batched: Option<Batched>,
}

impl Estimate {
    /// The sensitivity with this label, unless it is [missing](Self::missing).
    pub fn sensitivity(&self, label: &str) -> Option<Statistic> {
        self.sensitivities.iter().find(|(known, _)| known == label).map(|&(_, statistic)| statistic)
    }

    /// The bins of the tally with this name.
    pub fn tally(&self, name: &str) -> Option<&[Statistic]> {
        self.tallies.iter().find(|field| field.name == name).map(|field| &field.bins[..])
    }

    /// The value's slope by each entry of the table with this name, or its one by the parameter.
    pub fn gradient_by(&self, name: &str) -> Option<&[Statistic]> {
        self.gradient.iter().find(|field| field.name == name).map(|field| &field.bins[..])
    }
}

/// Equal numbers, wherever and however fast they were found: the reports may differ.
impl PartialEq for Estimate {
    fn eq(&self, other: &Self) -> bool {
        (&self.outputs, &self.sensitivities, self.stddev, self.paths, &self.warnings)
            == (&other.outputs, &other.sensitivities, other.stddev, other.paths, &other.warnings)
            && (&self.missing, &self.tallies, &self.gradient)
                == (&other.missing, &other.tallies, &other.gradient)
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (95%, from {} paths)", self.value, self.paths)?;
        (1..)
            .zip(&self.outputs[1..])
            .try_for_each(|(i, output)| write!(f, "\noutput {i}: {output}"))?;
        for (prefix, field) in self
            .gradient
            .iter()
            .map(|field| ("d/d", field))
            .chain(self.tallies.iter().map(|field| ("", field)))
        {
            match field.bins[..] {
                [only] => write!(f, "\n{prefix}{}: {only}", field.name)?,
                _ if field.bins.len() <= 8 => {
                    let all = Vec::from_iter(field.bins.iter().map(Statistic::to_string));
                    write!(f, "\n{prefix}{}: {}", field.name, all.join(", "))?;
                }
                _ => write!(f, "\n{prefix}{}: {:?} bins", field.name, field.shape)?,
            }
        }
        self.sensitivities
            .iter()
            .try_for_each(|(label, statistic)| write!(f, "\n{label}: {statistic}"))?;
        self.missing
            .iter()
            .try_for_each(|(label, why)| write!(f, "\n{label}: missing, as {why}"))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}
