//! A user's own aggregator that runs wherever kernels do.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::sync::Arc;

use super::roles::{Digest, Outputs, Reduction};
use super::{Aggregate, Vector};
use crate::error::{Error, Result};
use crate::fingerprint::describe_formula;
use crate::kernel::{Kernel, Var};
use crate::law::Law;
use crate::math::canonical;
use crate::program::formula::Formula;
use crate::program::reducer::{Formulas, Reducer};
use crate::sealed::Sealed;

/// Your own aggregator on a state of `N` numbers, traced like a kernel. It reduces a kernel's
/// outputs in SIMD and on a GPU, where a plain Rust aggregator needs every value on the host.
///
/// Its arithmetic is `f64`. It gives the last state, or `None` for no values.
///
/// ```
/// use mithra::prelude::*;
///
/// // ln Σ eˣ without overflow. The state is the largest x, and the sum scaled by it.
/// let log_sum_exp = Traced::new(
///     Associative,
///     |x: Var| [x, Var::from(1.0)],
///     |[a, left], [b, right]| {
///         let top = a.max(b);
///         [top, left * (a - top).exp() + right * (b - top).exp()]
///     },
/// )?;
/// let job = Job::over(0..1000).apply(Kernel::trace(|k| k.index())?).aggregate(log_sum_exp);
/// let [top, sum] = job.run(&mithra::auto())?.unwrap();
/// assert!((top + sum.ln() - 999.458_675).abs() < 1e-6);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Traced<L, I, const N: usize> {
    formulas: Arc<Formulas>,
    marker: PhantomData<fn(I) -> L>,
}

/// What a [`Traced`] aggregator takes for each value: a [`Var`], or an array of them. The trait is
/// sealed.
#[diagnostic::on_unimplemented(
    message = "a traced aggregator takes a `Var` or an array of them, not `{Self}`"
)]
pub trait Inputs: Sealed {
    /// The values that it aggregates: `f64` or `[f64; M]`, or references to them.
    type Value;
    /// The numbers in a value.
    const LEN: usize;

    /// The first [`LEN`](Self::LEN) of `vars`. It panics if there are fewer.
    fn from_vars(vars: &[Var]) -> Self;

    /// A value's numbers.
    fn numbers(value: &Self::Value) -> &[f64];
}

impl Inputs for Var {
    type Value = f64;
    const LEN: usize = 1;
    inlined! {
        fn from_vars(vars: &[Var]) -> Var { vars[0] }
        fn numbers(value: &f64) -> &[f64] { std::slice::from_ref(value) }
    }
}

impl<const M: usize> Inputs for [Var; M] {
    type Value = [f64; M];
    const LEN: usize = M;
    inlined! {
        fn from_vars(vars: &[Var]) -> Self { std::array::from_fn(|i| vars[i]) }
        fn numbers(value: &[f64; M]) -> &[f64] { value }
    }
}

impl<L: Law, I: Inputs, const N: usize> Traced<L, I, N> {
    /// `lift` gives the state of one value. `merge` joins two states, the earlier first, and must
    /// obey `law`. Under [`NoLaw`](crate::NoLaw) the second is always the state of one value.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `N` is 0, or if a closure draws or loops
    /// through the tracer of some kernel.
    #[track_caller]
    pub fn new(
        law: L,
        lift: impl FnOnce(I) -> [Var; N],
        merge: impl FnOnce([Var; N], [Var; N]) -> [Var; N],
    ) -> Result<Self> {
        let (_, state) = (law, <[Var; N]>::from_vars);
        let formulas = Formulas {
            lift: Formula::trace(I::LEN, |value| lift(I::from_vars(value)).into())?,
            merge: Formula::trace(2 * N, |both| merge(state(both), state(&both[N..])).into())?,
        };
        Ok(Self { formulas: Arc::new(formulas), marker: PhantomData })
    }
}

impl<V: Borrow<I::Value>, L: Law, I: Inputs, const N: usize> Aggregate<V> for Traced<L, I, N> {
    type State = Option<[f64; N]>;
    type Law = L;
    type Output = Option<[f64; N]>;

    #[inline]
    fn empty(&self) -> Self::State {
        None
    }

    #[inline]
    fn add(&self, state: &mut Self::State, value: &V, _: u64) {
        let mut lifted = [0.0; N];
        self.formulas.lift.evaluate(I::numbers(value.borrow()), &[], &mut lifted);
        Aggregate::<V>::merge(self, state, Some(lifted));
    }

    #[inline]
    fn merge(&self, left: &mut Self::State, right: Self::State) {
        match (left, right) {
            (Some(left), Some(right)) => self.formulas.merge.evaluate(&{ *left }, &right, left),
            (left, right) => *left = left.or(right),
        }
    }

    fn output(&self, state: Self::State) -> Result<Self::Output> {
        Ok(state.map(|numbers| numbers.map(canonical)))
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
        let reducer = Reducer::Traced(outputs.range.clone(), self.formulas.clone());
        let state =
            |_, words: &[u64]| Some(Some(std::array::from_fn(|i| f64::from_bits(words[i]))));
        (outputs.range.len() == I::LEN).then(|| Reduction::of(reducer, state))
    }

    fn identify(&self, digest: &mut Digest) {
        identify(&self.formulas, digest);
    }
}

fn identify(formulas: &Formulas, digest: &mut Digest) {
    describe_formula(&formulas.lift, digest.bytes("Traced"));
    describe_formula(&formulas.merge, digest);
}

/// [`Traced`] for values and states whose lengths are known only at run time. It gives the same bits.
///
/// ```
/// use mithra::aggregate::TracedVec;
/// use mithra::prelude::*;
///
/// let lift = Kernel::trace(|k| vec![k.column(0), k.column(1)])?;
/// let merge = Kernel::trace(|k| Vec::from_iter((0..2).map(|i| k.column(i).max(k.column(2 + i)))))?;
/// let corner = TracedVec::new(Associative, 2, &lift, &merge)?;
/// let points = Kernel::trace(|k| vec![k.index(), 1.0 - k.index()])?;
/// assert_eq!(Job::over(0..10).apply(points).aggregate(corner).run(&mithra::auto())?, Some(vec![9.0, 1.0]));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TracedVec<L> {
    formulas: Arc<Formulas>,
    marker: PhantomData<L>,
}

impl<L: Law> TracedVec<L> {
    /// For values of `width` numbers. One of another length ends the job with [`Error::Invalid`].
    ///
    /// Its parts are kernels, so they can be stored and sent. The columns of `lift` are a value's
    /// numbers, and those of `merge` are the earlier state's and then the later one's.
    ///
    /// # Errors
    ///
    /// As for [`Traced::new`], and if `merge` gives another number of entries than `lift`.
    pub fn new(
        _: L,
        width: usize,
        lift: &Kernel<Vec<f64>>,
        merge: &Kernel<Vec<f64>>,
    ) -> Result<Self> {
        let len = lift.outputs();
        let (lift, merge) = (Formula::of(width, lift)?, Formula::of(2 * len, merge)?);
        if merge.outputs.len() != len {
            let rule = format!("it must be {len}, that of the state of one value");
            return Err(Error::invalid("the length of a merged state", merge.outputs.len(), rule));
        }
        Ok(Self { formulas: Arc::new(Formulas { lift, merge }), marker: PhantomData })
    }
}

impl<V: Vector<Entry = f64>, L: Law> Aggregate<V> for TracedVec<L> {
    /// With the length of any value that was unfit.
    type State = (Option<Vec<f64>>, Option<usize>);
    type Law = L;
    type Output = Option<Vec<f64>>;

    fn empty(&self) -> Self::State {
        (None, None)
    }

    fn add(&self, state: &mut Self::State, value: &V, _: u64) {
        let (lift, value) = (&self.formulas.lift, value.entries());
        if value.len() != lift.inputs {
            return state.1 = state.1.or(Some(value.len()));
        }
        let mut lifted = vec![0.0; lift.outputs.len()];
        lift.evaluate(value, &[], &mut lifted);
        Aggregate::<V>::merge(self, state, (Some(lifted), None));
    }

    fn merge(&self, left: &mut Self::State, right: Self::State) {
        left.1 = left.1.or(right.1);
        match (&mut left.0, right.0) {
            (Some(left), Some(right)) => self.formulas.merge.evaluate(&left.clone(), &right, left),
            (left, right) => *left = left.take().or(right),
        }
    }

    fn output(&self, (state, unfit): Self::State) -> Result<Self::Output> {
        let Some(len) = unfit else {
            return Ok(state.map(|numbers| numbers.into_iter().map(canonical).collect()));
        };
        let rule = format!("it must be {}", self.formulas.lift.inputs);
        Err(Error::invalid("the length of a traced aggregator's value", len, rule))
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
        let reducer = Reducer::Traced(outputs.range.clone(), self.formulas.clone());
        let state = |_, words: &[u64]| {
            Some((Some(words.iter().copied().map(f64::from_bits).collect()), None))
        };
        (outputs.range.len() == self.formulas.lift.inputs).then(|| Reduction::of(reducer, state))
    }

    fn identify(&self, digest: &mut Digest) {
        identify(&self.formulas, digest.bytes("Vec"));
    }
}
