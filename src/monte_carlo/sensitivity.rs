//! Derivatives of the mean, as more outputs of the kernel.

use std::collections::{HashMap, HashSet};

use mithra_core::plumbing::slopes;

use super::trace_like;
use crate::{Error, Kernel, Result, Var};

/// Up to this many parameters are differentiated forward, and more in whichever way is cheaper.
pub(super) const FEW: usize = 16;

/// A derivative of the first output's mean by a kernel's parameter. No two of a run may have one label.
///
/// By default it is taken [path by path](Kernel::derivatives), which is unbiased, or else refused.
///
/// ```
/// use mithra::monte_carlo::{MonteCarlo, Sensitivity};
/// use mithra::prelude::*;
///
/// let digital = Kernel::trace(|k| Var::from(k.normal().lt(k.param("level", 0.0))))?;
/// let run = |sensitivity| MonteCarlo::new(&digital).with_sensitivity(sensitivity).run(1 << 20, &mithra::auto());
/// assert!(run(Sensitivity::to("level")).is_err());
///
/// let density = run(Sensitivity::to("level").bumped(0.05))?.sensitivity("level").unwrap();
/// assert!((density.mean - 0.3989).abs() < 4.0 * density.stderr.unwrap());
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Sensitivity {
    parameter: String,
    label: Option<String>,
    second: bool,
    pub(super) bump: Option<f64>,
    /// That of the parameter, if the bump may shrink.
    pub(super) magnitude: Option<f64>,
}

impl Sensitivity {
    /// The first derivative. Its label is the parameter's name, or its full name, such as
    /// `model.rho`, if another sensitivity has been [`labelled`](Self::labelled) so.
    pub fn to(parameter: impl Into<String>) -> Self {
        Self {
            parameter: parameter.into(),
            label: None,
            second: false,
            bump: None,
            magnitude: None,
        }
    }

    /// The second derivative instead. Its label is the parameter's name followed by `^2`.
    pub fn second(self) -> Self {
        Self { second: true, ..self }
    }

    /// Takes a central difference on common draws, `bump` to either side. Its bias goes with the
    /// square of the bump, and is not in the error bar.
    ///
    /// A second derivative is then the difference of the pathwise first, where that is not refused.
    pub fn bumped(self, bump: f64) -> Self {
        Self { bump: Some(bump), ..self }
    }

    /// [`bumped`](Self::bumped), by less if the mean bends too fast for `bump`. The parameter's
    /// `magnitude` says how small a bump its rounding allows.
    pub(crate) fn bumped_at_most(self, bump: f64, magnitude: f64) -> Self {
        Self { magnitude: Some(magnitude), ..self.bumped(bump) }
    }

    /// Gives it another label in the [`Estimate`](super::Estimate).
    pub fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Its label, if the parameter is called `name`.
    fn label(&self, name: &str) -> String {
        self.label.clone().unwrap_or_else(|| name.to_owned() + if self.second { "^2" } else { "" })
    }
}

/// Each one's label, if no two are the same.
pub(super) fn labels(kernel: &Kernel<Vec<f64>>, wanted: &[Sensitivity]) -> Result<Vec<String>> {
    let given: HashSet<_> = wanted.iter().flat_map(|sensitivity| &sensitivity.label).collect();
    let (mut labels, mut seen) = (Vec::new(), HashSet::new());
    for sensitivity in wanted {
        let mut label = sensitivity.label(&sensitivity.parameter);
        if given.contains(&label) {
            label = sensitivity.label(kernel.full_name(&sensitivity.parameter)?);
        }
        if !seen.insert(label.clone()) {
            let rule = "each must have its own, so give one another with `labelled`";
            return Err(Error::invalid(
                "the label of two sensitivities",
                format_args!("{label:?}"),
                rule,
            ));
        }
        labels.push(label);
    }
    Ok(labels)
}

/// The parameter that holds the bump of the sensitivity at `place`.
pub(super) fn bump_name(place: usize) -> String {
    format!("monte_carlo.bump{place}")
}

/// One path's part in a sensitivity.
pub(super) struct Difference {
    /// The value, or one of its derivatives.
    pub(super) of: Var,
    /// How many times that is differenced.
    pub(super) order: u8,
    pub(super) quotient: Var,
}

/// Parameters in the order in which they were first asked for.
#[derive(Default)]
struct Listed<'a> {
    names: Vec<&'a str>,
    places: HashMap<&'a str, usize>,
}

impl<'a> Listed<'a> {
    /// Counted from 1.
    fn place(&mut self, name: &'a str) -> usize {
        *self.places.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len()
        })
    }
}

/// A kernel with the outputs of `kernel`, and then one for each sensitivity. Up to `few` parameters go
/// forward.
pub(super) fn apply(
    kernel: Kernel<Vec<f64>>,
    wanted: &[Sensitivity],
    few: usize,
) -> Result<Kernel<Vec<f64>>> {
    if wanted.is_empty() {
        return Ok(kernel);
    }
    trace(&kernel, wanted, few, |outputs, differences| {
        outputs
            .iter()
            .copied()
            .chain(differences.iter().map(|difference| difference.quotient))
            .collect()
    })
}

/// A kernel with what `select` takes from the outputs of `kernel` and from each sensitivity.
pub(super) fn trace(
    kernel: &Kernel<Vec<f64>>,
    wanted: &[Sensitivity],
    few: usize,
    select: impl FnOnce(&[Var], &[Difference]) -> Vec<Var>,
) -> Result<Kernel<Vec<f64>>> {
    // The parameters that are differentiated once, and those that are then differentiated again.
    let (mut once, mut twice) = (Listed::default(), Listed::default());
    let mut outputs = Vec::new();
    for sensitivity in wanted {
        let name = kernel.full_name(&sensitivity.parameter)?;
        outputs.push(match (sensitivity.second, sensitivity.bump) {
            (_, Some(bump)) if !(bump > 0.0 && bump.is_finite()) => {
                return Err(Error::invalid(
                    format!("the bump of {name}"),
                    bump,
                    "it must be finite and positive",
                ));
            }
            (false, None) => (once.place(name), 0),
            (true, None) => (once.place(name), twice.place(name)),
            (true, Some(_)) if slopes(kernel, &[name], few).is_ok() => (once.place(name), 0),
            (_, Some(_)) => (0, 0),
        });
    }
    let (derived, own) =
        (slopes(kernel, &once.names, few)?.derivatives(&twice.names)?, kernel.outputs());

    trace_like(kernel, |k| {
        let bump = |(i, sensitivity): (usize, &Sensitivity)| {
            Some(k.param(&bump_name(i), sensitivity.bump?))
        };
        let sizes = Vec::from_iter(wanted.iter().enumerate().map(bump));
        let both_ways = wanted.iter().zip(&sizes).flat_map(|(sensitivity, size)| {
            size.iter().flat_map(|&size| [size, -size]).map(|bump| (&*sensitivity.parameter, bump))
        });
        let copies = k.call_with_bumps(&derived, &Vec::from_iter(both_ways));
        let (base, mut bumped) = (&copies[0], copies[1..].chunks(2));

        let estimate =
            |((sensitivity, size), (first, second)): ((&Sensitivity, _), (usize, usize))| {
                let output = second * (own + once.names.len())
                    + first.checked_sub(1).map_or(0, |first| own + first);
                let moved = Option::and_then(size, |size: Var| Some((size, bumped.next()?)));
                let (order, quotient) = match moved {
                    Some((size, [up, down])) if sensitivity.second && first == 0 => {
                        (2, ((up[0] - base[0]) + (down[0] - base[0])) * (1.0 / (size * size)))
                    }
                    Some((size, [up, down])) => (1, (up[output] - down[output]) * (0.5 / size)),
                    _ => (0, base[output]),
                };
                Difference { of: base[output], order, quotient }
            };
        select(&base[..own], &Vec::from_iter(wanted.iter().zip(sizes).zip(outputs).map(estimate)))
    })
}
