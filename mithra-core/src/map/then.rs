//! Chains of maps.

use super::{Code, FirstKernel, Kernels, Map, Unmapped};
use crate::error::BoxError;

/// The map that emits its item. Every job starts with it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Identity;

impl<I: Send> Map<I> for Identity {
    type Value = I;
    type Code = Unmapped;
    const ONE_TO_ONE: bool = true;

    #[inline(always)]
    fn apply(&self, item: I, mut emit: impl FnMut(I)) -> Result<(), BoxError> {
        emit(item);
        Ok(())
    }
}

/// One map after another. See [`Job::apply`](crate::Job::apply).
#[derive(Clone, Copy, Debug)]
pub struct Then<A, B>(pub(crate) A, pub(crate) B);

impl<I, A: Map<I>, B: Map<A::Value>> Map<I> for Then<A, B> {
    type Value = B::Value;
    type Code = <A::Code as Code>::Then<B::Code>;
    const ONE_TO_ONE: bool = A::ONE_TO_ONE && B::ONE_TO_ONE;
    const KERNEL_ALONE: bool = A::Code::UNMAPPED && B::KERNEL_ALONE;

    #[inline(always)]
    fn apply(&self, item: I, mut emit: impl FnMut(B::Value)) -> Result<(), BoxError> {
        let mut outcome = Ok(());
        let first = self.0.apply(
            item,
            #[inline(always)]
            |value| pass(&self.1, value, &mut emit, &mut outcome),
        );
        outcome.and(first)
    }

    fn kernel(&self) -> Option<FirstKernel<'_>> {
        if A::Code::UNMAPPED { self.1.kernel() } else { self.0.kernel() }
    }

    fn identify(&self, kernels: &mut Kernels) {
        self.0.identify(kernels);
        self.1.identify(kernels);
    }

    #[inline(always)]
    fn after_kernel(
        &self,
        outputs: &[f64],
        mut emit: impl FnMut(B::Value),
    ) -> Result<(), BoxError> {
        if A::Code::UNMAPPED {
            return self.1.after_kernel(outputs, emit);
        }
        let mut outcome = Ok(());
        let first = self.0.after_kernel(
            outputs,
            #[inline(always)]
            |value| pass(&self.1, value, &mut emit, &mut outcome),
        );
        outcome.and(first)
    }
}

/// Gives the second stage a value, unless it has already failed on this item.
#[inline(always)]
#[allow(clippy::redundant_closure, reason = "a call through `&mut` is not sure to be inlined")]
fn pass<V, B: Map<V>>(
    second: &B,
    value: V,
    emit: &mut impl FnMut(B::Value),
    outcome: &mut Result<(), BoxError>,
) {
    if outcome.is_ok() {
        *outcome = second.apply(
            value,
            #[inline(always)]
            |value| emit(value),
        );
    }
}
