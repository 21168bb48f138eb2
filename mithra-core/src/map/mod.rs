//! The map: from an item to any number of values.

mod closures;
mod code;
mod then;

use crate::error::BoxError;
pub use crate::fingerprint::Kernels;
use crate::program::launch::Bound;
pub use closures::{Expand, Filter, FlatMap, OneToOne, TryMap};
pub use code::{Code, Native, Portable, RunsOn, Unmapped};
pub use then::{Identity, Then};

/// A map from an item to no value, one or many.
///
/// Most jobs use a closure, through [`Job::map`](crate::Job::map) and its kin, or a
/// [`Kernel`](crate::Kernel). Implement this for a map with a name, and pass it to
/// [`Job::apply`](crate::Job::apply). It may be called on any thread, in any order, and for one
/// item more than once: after a failure, or as a witness of work that is kept.
///
/// ```
/// use mithra::prelude::*;
/// use mithra::{BoxError, Native};
///
/// struct Divisors;
///
/// impl Map<u64> for Divisors {
///     type Value = u64;
///     type Code = Native;
///
///     fn apply(&self, n: u64, emit: impl FnMut(u64)) -> Result<(), BoxError> {
///         (1..=n).filter(|d| n % d == 0).for_each(emit);
///         Ok(())
///     }
/// }
///
/// assert_eq!(Job::over(1..7).apply(Divisors).aggregate(Count).run(&Serial)?, 14);
/// # Ok::<(), mithra::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a map over items of type `{I}`",
    note = "pass a closure to `.map`, `.flat_map` or `.try_map`; a kernel needs a range, `Columns` or `Dataset::numbers`"
)]
pub trait Map<I>: Sync {
    /// What it emits.
    type Value: Send;
    /// [`Native`] for any map written in plain Rust.
    type Code: Code;

    /// Calls `emit` with each value of `item`.
    ///
    /// # Errors
    ///
    /// An error ends the job, which reports the first in the input as [`Error::Item`](crate::Error::Item).
    fn apply(&self, item: I, emit: impl FnMut(Self::Value)) -> Result<(), BoxError>;

    /// Whether `apply` always emits once and succeeds, so that its loop can be vectorised. Say so only
    /// if it is sure.
    const ONE_TO_ONE: bool = false;

    /// Whether the values are a kernel's outputs, untouched.
    const KERNEL_ALONE: bool = false;

    /// The kernel that items meet first, which then runs in SIMD or on a GPU. A map that begins with
    /// a kernel keeps that speed by passing on the kernel's, writing [`after_kernel`](Self::after_kernel)
    /// and having [`Portable`] code.
    fn kernel(&self) -> Option<FirstKernel<'_>> {
        None
    }

    /// Adds each of its kernels to the job's fingerprint, by calling their own `identify`.
    fn identify(&self, kernels: &mut Kernels) {
        self.kernel().inspect(|kernel| kernels.add(kernel.0));
    }

    /// The rest of `apply`, given that kernel's outputs.
    fn after_kernel(&self, outputs: &[f64], emit: impl FnMut(Self::Value)) -> Result<(), BoxError> {
        let _ = (outputs, emit);
        unreachable!("this map has no kernel")
    }
}

/// A kernel as a job runs it. See [`Map::kernel`].
#[derive(Clone, Copy, Debug)]
pub struct FirstKernel<'a>(pub(crate) &'a Bound);

impl<I, M: Map<I>> Map<I> for &M {
    type Value = M::Value;
    type Code = M::Code;
    const ONE_TO_ONE: bool = M::ONE_TO_ONE;
    const KERNEL_ALONE: bool = M::KERNEL_ALONE;

    #[inline]
    fn apply(&self, item: I, emit: impl FnMut(M::Value)) -> Result<(), BoxError> {
        M::apply(self, item, emit)
    }

    fn kernel(&self) -> Option<FirstKernel<'_>> {
        M::kernel(self)
    }

    fn identify(&self, kernels: &mut Kernels) {
        M::identify(self, kernels);
    }

    #[inline]
    fn after_kernel(&self, outputs: &[f64], emit: impl FnMut(M::Value)) -> Result<(), BoxError> {
        M::after_kernel(self, outputs, emit)
    }
}
