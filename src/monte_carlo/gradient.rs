//! The gradient of a run's value, which comes back in tallies.

use super::integrand::Integrand;
use super::samples::Samples;
use crate::{Error, Kernel, Result};

/// What a gradient is taken by.
#[derive(Clone, Debug, Default)]
pub(super) enum Wanted {
    #[default]
    Nothing,
    Everything,
    Named(Vec<String>),
    /// Whichever of these no path jumps with.
    IfSmooth(Vec<Slope>),
}

/// One part of a gradient: by some numbers from which parameters or tables were made.
#[derive(Clone, Debug)]
pub(crate) struct Slope {
    /// What the user calls it.
    pub(crate) label: String,
    pub(crate) len: usize,
    /// The whole name of each parameter or table, with how it depends on those numbers.
    pub(crate) sources: Vec<(String, Vec<Link>)>,
}

/// An entry of a table moves `weight` times as much as one of the numbers that it was made from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) entry: usize,
    pub(crate) number: usize,
    pub(crate) weight: f64,
}

impl Slope {
    /// By a parameter or a table itself.
    pub(crate) fn direct(label: &str, name: &str, len: usize) -> Self {
        let links = (0..len).map(|entry| Link { entry, number: entry, weight: 1.0 });
        Self { label: label.into(), len, sources: vec![(name.into(), links.collect())] }
    }
}

/// The tally that has the slopes by a parameter or a table.
pub(super) fn tally(name: &str) -> String {
    format!("d/d{name}")
}

impl Wanted {
    fn slopes(&self, kernel: &Kernel<Vec<f64>>) -> Result<Vec<Slope>> {
        let named = |label: &String| match (
            kernel.full_name(label),
            kernel.tables().find(|(name, _)| name == label),
        ) {
            (Err(_), Some((name, entries))) => Ok(Slope::direct(label, name, entries.len())),
            (name, _) => Ok(Slope::direct(label, name?, 1)),
        };
        match self {
            Self::Nothing => Ok(Vec::new()),
            Self::Everything => {
                let all = kernel
                    .parameters()
                    .map(|(name, _)| (name, 1))
                    .chain(kernel.tables().map(|(name, all)| (name, all.len())));
                Ok(all.map(|(name, len)| Slope::direct(name, name, len)).collect())
            }
            Self::Named(labels) => labels.iter().map(named).collect(),
            Self::IfSmooth(slopes) => Ok(slopes.clone()),
        }
    }

    /// Has the samples add their value's slopes to tallies. It comes after the method of sampling, and
    /// so is the gradient of just what is averaged. Names are those of the kernel that was `given`.
    pub(super) fn apply(
        &self,
        given: &Kernel<Vec<f64>>,
        samples: &mut Samples,
        missing: &mut Vec<(String, String)>,
    ) -> Result<Vec<Slope>> {
        let mut slopes = self.slopes(given)?;
        while let Integrand::Kernel(kernel) = &mut samples.integrand
            && !slopes.is_empty()
        {
            // A table that nothing reads has been dropped by now.
            let tables = std::collections::HashSet::<_>::from_iter(kernel.tables().map(|t| t.0));
            let names = slopes.iter().flat_map(|slope| &slope.sources).map(|(name, _)| &name[..]);
            let names =
                names.filter(|name| tables.contains(name) || kernel.full_name(name).is_ok());
            match (kernel.gradient(Samples::VALUE, &Vec::from_iter(names)), self) {
                (Err(Error::Discontinuous { parameter, cause, at, .. }), Self::IfSmooth(_)) => {
                    let place = at.map_or(String::new(), |at| format!(" at {at}"));
                    let reason = format!(
                        "a path jumps with it, through {cause}{place}; take a bumped `Sensitivity`, \
                         or smooth the payoff"
                    );
                    let jumps = |slope: &mut Slope| slope.sources.iter().any(|s| s.0 == parameter);
                    let refused = slopes.extract_if(.., jumps);
                    missing.extend(refused.map(|slope| (slope.label, reason.clone())));
                }
                (derived, _) => {
                    *kernel = derived?;
                    break;
                }
            }
        }
        Ok(slopes)
    }
}
