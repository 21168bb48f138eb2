//! A kernel's derivatives, path by path.

#[cfg(doc)]
use super::Var;
use super::{Kernel, KernelValue};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::transform::{self, Sink};

impl<V: KernelValue> Kernel<V> {
    /// A kernel that gives these outputs, then their derivatives by each of `parameters` in turn,
    /// path by path and in one pass. It keeps the seed and the precision. Each parameter adds about
    /// the cost of what it moves, so for many use [`gradient`](Self::gradient).
    ///
    /// The mean of such a derivative is the derivative of the mean only if no path jumps as the
    /// parameter moves. So one that reaches an output through a comparison, `floor`, an integer, an
    /// index or a loop's condition is refused. `max`, `min` and `abs` are good to first order: a second derivative is refused.
    /// Where the jumps cancel, as when `floor` finds the cell of an interpolation, mark the whole
    /// number [`frozen`](Var::frozen).
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// let area = Kernel::trace(|k| k.param("width", 3.0) * k.param("height", 2.0))?;
    /// assert_eq!(area.derivatives(&["width", "height"])?.evaluate(0)?, [6.0, 2.0, 3.0]);
    ///
    /// let digital = Kernel::trace(|k| Var::from(k.normal().gt(k.param("strike", 0.0))))?;
    /// assert!(digital.derivatives(&["strike"]).is_err());
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Discontinuous`], which names the line and the remedies, and [`Error::Invalid`] for an
    /// unknown name.
    pub fn derivatives(&self, parameters: &[&str]) -> Result<Kernel<Vec<f64>>> {
        Ok(self
            .with_program(transform::derivatives(self.clone().into_vector().callee(), parameters)?))
    }

    /// A kernel that gives the same outputs, and adds the derivatives of one of them to
    /// [tallies](crate::Tracer::tally). Each of `names` is a parameter or a table, and has the tally
    /// `d/d` followed by that name, with a bin for each entry.
    ///
    /// It works backward through each path, at several times the cost of the path however many names
    /// there are, or forward if that is cheaper. The rules for jumps are those of
    /// [`derivatives`](Self::derivatives). `MonteCarlo::with_gradient` does this for an estimate.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// let area = Kernel::trace(|k| k.curve("height", &[0.0, 1.0, 4.0], &[5.0, 2.0, 3.0]).at(4.0 * k.uniform()))?;
    /// let job = Job::over(0..100_000).apply(area.gradient(0, &["height"])?).aggregate(Tallies);
    /// let slopes = job.run(&mithra::auto())?;
    /// let slopes = slopes.get("d/dheight")?;
    /// for (i, share) in [0.125, 0.5, 0.375].into_iter().enumerate() {
    ///     assert!((slopes.means[i] - share).abs() < 5.0 * slopes.stderrs[i]);
    /// }
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `derivatives`. With a table, [`Error::Invalid`] if the states and draws of all the steps
    /// that a path may take, up to each loop's cap, are over 2^20 numbers.
    pub fn gradient(&self, output: usize, names: &[&str]) -> Result<Kernel<Vec<f64>>> {
        let numbers = self.clone().into_vector();
        Ok(self.with_program(transform::gradient(
            numbers.callee(),
            output,
            names,
            Sink::Tallies,
            1,
        )?))
    }
}

/// A kernel with the outputs of `kernel`, and then the first one's derivative by each parameter. Up to
/// `few` of those go forward, and more go whichever way is cheaper.
pub fn slopes(
    kernel: &Kernel<Vec<f64>>,
    parameters: &[&str],
    few: usize,
) -> Result<Kernel<Vec<f64>>> {
    Ok(kernel.with_program(transform::gradient(
        kernel.callee(),
        0,
        parameters,
        Sink::Outputs,
        few,
    )?))
}
