//! The gradient of a run's value, which comes back in tallies.

use super::integrand::Integrand;
use super::samples::Samples;
use crate::{Kernel, Result};

/// What a gradient is taken by.
#[derive(Clone, Debug, Default)]
pub(super) enum Wanted {
    #[default]
    Nothing,
    Everything,
    Named(Vec<String>),
}

/// One parameter or table of a gradient.
#[derive(Clone, Debug)]
pub(super) struct Slope {
    /// What the user calls it.
    pub(super) label: String,
    /// Its whole name.
    name: String,
    pub(super) len: usize,
}

impl Slope {
    pub(super) fn tally(&self) -> String {
        format!("d/d{}", self.name)
    }
}

impl Wanted {
    pub(super) fn slopes(&self, kernel: &Kernel<Vec<f64>>) -> Result<Vec<Slope>> {
        let slope =
            |label: &str, name: &str, len| Slope { label: label.into(), name: name.into(), len };
        let named = |label: &String| match (
            kernel.full_name(label),
            kernel.tables().find(|(name, _)| name == label),
        ) {
            (Err(_), Some((name, entries))) => Ok(slope(label, name, entries.len())),
            (name, _) => Ok(slope(label, name?, 1)),
        };
        match self {
            Self::Nothing => Ok(Vec::new()),
            Self::Everything => {
                let all = kernel
                    .parameters()
                    .map(|(name, _)| (name, 1))
                    .chain(kernel.tables().map(|(name, all)| (name, all.len())));
                Ok(all.map(|(name, len)| slope(name, name, len)).collect())
            }
            Self::Named(labels) => labels.iter().map(named).collect(),
        }
    }
}

/// Has the samples add their value's slopes to tallies. It comes after the method of sampling, and so
/// is the gradient of just what is averaged.
pub(super) fn apply(samples: &mut Samples, slopes: &[Slope]) -> Result<()> {
    if let Integrand::Kernel(kernel) = &mut samples.integrand
        && !slopes.is_empty()
    {
        // A table that nothing reads has been dropped by now.
        let is_there = |slope: &&Slope| {
            kernel.full_name(&slope.name).is_ok()
                || kernel.tables().any(|(name, _)| name == slope.name)
        };
        let names = Vec::from_iter(slopes.iter().filter(is_there).map(|slope| &slope.name[..]));
        *kernel = kernel.gradient(Samples::VALUE, &names)?;
    }
    Ok(())
}
