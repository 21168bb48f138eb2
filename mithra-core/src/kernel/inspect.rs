//! A kernel on either side of its passes, for the tests of those.

use std::sync::Arc;

use super::{Kernel, Outputs, Tracer, build};
use crate::error::Result;
use crate::program::launch::Bound;

/// [`Kernel::trace`], for a kernel that keeps its dead code and is run without being lowered.
pub fn trace_without_passes<O: Outputs>(
    body: impl FnOnce(&Tracer) -> O,
) -> Result<Kernel<O::Value>> {
    let kernel = Kernel::new(build(body, true)?);
    kernel.program.lowered.get_or_init(|| kernel.program.traced.clone());
    Ok(kernel)
}

/// The text of what engines run for `kernel`.
pub fn lowered_text<V>(kernel: &Kernel<V>) -> String {
    let bound = kernel.bound();
    let Bound { program, parameters, .. } = bound.guarded(1).unwrap_or(bound).clone();
    Kernel::<V>::new((Arc::unwrap_or_clone(program), Arc::unwrap_or_clone(parameters))).to_string()
}
