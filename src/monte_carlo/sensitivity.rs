//! Derivatives of the mean, as more outputs of the kernel.

use super::trace_like;
use crate::{Error, Kernel, Result};

/// A derivative of the mean by a kernel's parameter.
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
    bump: Option<f64>,
}

impl Sensitivity {
    /// The first derivative. Its label is the parameter's name.
    pub fn to(parameter: impl Into<String>) -> Self {
        Self { parameter: parameter.into(), label: None, second: false, bump: None }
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

    /// Gives it another label in the [`Estimate`](super::Estimate).
    pub fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    pub(super) fn label(&self) -> String {
        self.label
            .clone()
            .unwrap_or_else(|| self.parameter.clone() + if self.second { "^2" } else { "" })
    }
}

/// The place of `item` in `list`, to which it is added if it is new.
fn place<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    let place = list.iter().take_while(|&known| *known != item).count();
    list.extend((place == list.len()).then_some(item));
    place
}

/// A kernel with the one output of `kernel`, and then one for each sensitivity.
pub(super) fn apply(kernel: Kernel<Vec<f64>>, wanted: &[Sensitivity]) -> Result<Kernel<Vec<f64>>> {
    if wanted.is_empty() {
        return Ok(kernel);
    }
    // The parameters that are differentiated once, and those that are then differentiated again.
    let (mut once, mut twice) = (Vec::new(), Vec::new());
    let mut outputs = Vec::new();
    for sensitivity in wanted {
        let name = &*sensitivity.parameter;
        outputs.push(match (sensitivity.second, sensitivity.bump) {
            (_, Some(bump)) if !(bump > 0.0 && bump.is_finite()) => {
                return Err(Error::invalid(
                    format!("the bump of {name}"),
                    bump,
                    "it must be finite and positive",
                ));
            }
            (false, None) => (1 + place(&mut once, name), 0),
            (true, None) => (1 + place(&mut once, name), 1 + place(&mut twice, name)),
            (true, Some(_)) if kernel.derivatives(&[name]).is_ok() => {
                (1 + place(&mut once, name), 0)
            }
            (_, Some(_)) => (0, 0),
        });
    }
    let derived = kernel.derivatives(&once)?.derivatives(&twice)?;

    trace_like(&kernel, |k| {
        let bump = |(i, sensitivity): (usize, &Sensitivity)| {
            Some(k.param(&format!("monte_carlo.bump{i}"), sensitivity.bump?))
        };
        let sizes = Vec::from_iter(wanted.iter().enumerate().map(bump));
        let both_ways = wanted.iter().zip(&sizes).flat_map(|(sensitivity, size)| {
            size.iter().flat_map(|&size| [size, -size]).map(|bump| (&*sensitivity.parameter, bump))
        });
        let copies = k.call_with_bumps(&derived, &Vec::from_iter(both_ways));
        let (base, mut bumped) = (&copies[0], copies[1..].chunks(2));

        let estimate =
            |((sensitivity, size), (first, second)): ((&Sensitivity, _), (usize, usize))| {
                let output = second * (1 + once.len()) + first;
                let Some((size, [up, down])) =
                    Option::and_then(size, |size: crate::Var| Some((size, bumped.next()?)))
                else {
                    return base[output];
                };
                if sensitivity.second && first == 0 {
                    ((up[0] - base[0]) + (down[0] - base[0])) * (1.0 / (size * size))
                } else {
                    (up[output] - down[output]) * (0.5 / size)
                }
            };
        Vec::from_iter(
            [base[0]].into_iter().chain(wanted.iter().zip(sizes).zip(outputs).map(estimate)),
        )
    })
}
