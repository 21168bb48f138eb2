//! What our own crates and tests ask of a kernel's program.

use std::sync::Arc;

use super::{Kernel, Outputs, Tracer, build};
use crate::error::Result;
use crate::program::ir::{Statement, walk};
use crate::program::launch::Bound;

/// [`Kernel::trace`], for a kernel that keeps its dead code and is run without being lowered.
pub fn trace_without_passes<O: Outputs>(
    body: impl FnOnce(&Tracer) -> O,
) -> Result<Kernel<O::Value>> {
    let kernel = Kernel::new(build(body, true)?);
    kernel.program.lowered.get_or_init(|| kernel.program.traced.clone());
    Ok(kernel)
}

/// What an error calls the steps of the first loop that draws until a condition holds, if there is one.
pub fn open_ended_draws<V>(kernel: &Kernel<V>) -> Option<String> {
    let (program, mut found) = (&kernel.program.traced, None);
    walk(&program.body, &mut |statement| {
        if let Statement::Repeat(inner) = statement
            && let Some(cap) = inner.exit.and_then(|exit| exit.cap)
            && program.draws(&inner.body) > 0
        {
            found.get_or_insert_with(|| program.rules[cap].field.to_string());
        }
    });
    found
}

/// The text of what engines run for `kernel`.
pub fn lowered_text<V>(kernel: &Kernel<V>) -> String {
    let bound = kernel.bound();
    let Bound { program, parameters, .. } = bound.guarded(1).unwrap_or(bound).clone();
    Kernel::<V>::new((Arc::unwrap_or_clone(program), Arc::unwrap_or_clone(parameters))).to_string()
}
