//! Closures as maps. Each has its own type, since a blanket impl over `Fn` would break inference.

use super::{Map, Native};
use crate::error::BoxError;

macro_rules! wrappers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<F>(pub(crate) F);
    )*};
}

wrappers! {
    /// See [`Job::map`](crate::Job::map).
    OneToOne,
    /// See [`Job::try_map`](crate::Job::try_map).
    TryMap,
    /// See [`Job::flat_map`](crate::Job::flat_map).
    FlatMap,
    /// See [`Job::filter`](crate::Job::filter).
    Filter,
}

/// See [`Job::expand`](crate::Job::expand).
#[derive(Clone, Copy, Debug)]
pub struct Expand<F, V>(pub(crate) F, pub(crate) std::marker::PhantomData<fn() -> V>);

impl<I, V: Send, F: Fn(I) -> V + Sync> Map<I> for OneToOne<F> {
    type Value = V;
    type Code = Native;
    const ONE_TO_ONE: bool = true;

    #[inline(always)]
    fn apply(&self, item: I, mut emit: impl FnMut(V)) -> Result<(), BoxError> {
        emit(self.0(item));
        Ok(())
    }
}

impl<I, V: Send, E: Into<BoxError>, F: Fn(I) -> Result<V, E> + Sync> Map<I> for TryMap<F> {
    type Value = V;
    type Code = Native;

    #[inline(always)]
    fn apply(&self, item: I, emit: impl FnMut(V)) -> Result<(), BoxError> {
        self.0(item).map(emit).map_err(Into::into)
    }
}

impl<I, R: IntoIterator<Item: Send>, F: Fn(I) -> R + Sync> Map<I> for FlatMap<F> {
    type Value = R::Item;
    type Code = Native;

    #[inline(always)]
    fn apply(&self, item: I, emit: impl FnMut(R::Item)) -> Result<(), BoxError> {
        self.0(item).into_iter().for_each(emit);
        Ok(())
    }
}

impl<I: Send, F: Fn(&I) -> bool + Sync> Map<I> for Filter<F> {
    type Value = I;
    type Code = Native;

    #[inline(always)]
    fn apply(&self, item: I, mut emit: impl FnMut(I)) -> Result<(), BoxError> {
        if self.0(&item) {
            emit(item);
        }
        Ok(())
    }
}

impl<I, V: Send, F: Fn(I, &mut dyn FnMut(V)) + Sync> Map<I> for Expand<F, V> {
    type Value = V;
    type Code = Native;

    #[inline(always)]
    fn apply(&self, item: I, mut emit: impl FnMut(V)) -> Result<(), BoxError> {
        self.0(item, &mut emit);
        Ok(())
    }
}
