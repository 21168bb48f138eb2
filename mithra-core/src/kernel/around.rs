//! A program that is traced around a kernel once, whatever that kernel's parameters become.

use std::sync::Arc;

use super::Kernel;
use crate::error::Result;

/// All that decides such a program, besides the kernel's own.
pub type Key = [usize; 6];

/// What `trace` gives: a kernel that calls `inner`, and has its parameters, seed and precision.
///
/// The first is kept with the program of `inner`, and serves each later call with that `key`. So
/// `trace` must not look at the value of a parameter.
pub fn traced_around<V>(
    inner: &Kernel<V>,
    key: Key,
    trace: impl FnOnce() -> Result<Kernel<Vec<f64>>>,
) -> Result<Kernel<Vec<f64>>> {
    let Some((_, kept)) = inner.program.around.get().filter(|(own, _)| *own == key) else {
        let outer = trace()?;
        inner.program.around.get_or_init(|| (key, outer.clone()));
        return Ok(outer);
    };
    let mut outer = kept.clone().with_seed(inner.seed).with_precision(inner.precision);
    let parameters = Arc::make_mut(&mut outer.parameters);
    parameters.numbers.follow(&inner.parameters.numbers);
    parameters.tables.follow(&inner.parameters.tables);
    Ok(outer)
}
