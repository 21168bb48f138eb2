//! ⊕: aggregators, which compose into one pass.
//!
//! | Aggregator | Values | Output | Law |
//! |---|---|---|---|
//! | [`Count`] | Any | `u64` | Commutative |
//! | [`Sum`] | Integers; floats | The same type | Commutative; Associative |
//! | [`PlainSum`] | Any with `+` and a zero | The same type | Associative |
//! | [`Mean`] | Numbers | `Option<f64>` | Associative |
//! | [`Moments`] | Numbers | [`Summary`] | Associative |
//! | [`Covariance`] | Vectors of numbers | [`Covariances`] | Associative |
//! | [`Min`], [`Max`] | Ordered | `Option<`[`Ranked`]`>` | Associative |
//! | [`TopK`] | Ordered | `Vec<`[`Ranked`]`>` | Associative |
//! | [`Histogram`] | Numbers | [`Bins`] | Commutative |
//! | [`Quantiles`] | Numbers | [`Sketch`] | Commutative |
//! | [`ExactSums`] | A group's number, then numbers | [`Sums`] | Commutative |
//! | [`Collect`] | Any | `Vec`, in input order | Associative |
//! | [`Reduce`] | Any | `Option` of the same type | As stated |
//! | [`Traced`] | `f64`, or arrays of them | `Option` of its state | As stated |
//! | [`Fold`] | Any | Its state | NoLaw |
//! | [`ByKey`]`(a)` | `(key, value)` | `Vec<(key, output)>`, sorted | That of `a` |
//! | [`Each`]`(a)`, [`At`]`(i, a)` | Vectors | An output for each entry; for one | That of `a` |
//! | [`Project`]`(f, a)` | Any | That of `a` on `f(value)` | That of `a` |
//! | `(a, b, …)` | Any | A tuple | The weakest |
//! | `vec![a, b, …]` | Any | A `Vec` | That of `a` |

mod closures;
mod collect;
mod count;
mod counters;
mod covariance;
mod each;
mod exact;
mod extreme;
mod histogram;
mod keyed;
mod list;
mod mean;
mod moments;
mod number;
mod project;
mod quantiles;
pub(crate) mod spread;
mod states;
mod sum;
mod top_k;
mod traced;
mod tuple;
mod vector;

use std::ops::Range;

use crate::error::Result;
use crate::fingerprint::Digest;
use crate::law::Law;
use crate::program::reducer::{Reduced, Reducer, Sample};
use crate::tree::Leaf;
pub use closures::{Fold, Reduce};
pub use collect::Collect;
pub use count::Count;
pub use covariance::{Covariance, Covariances};
pub use each::Each;
pub use exact::{ExactSums, Sums};
pub use extreme::{Max, Min, Ranked};
pub use histogram::{Bins, Histogram};
pub use keyed::{ByKey, Pair};
pub use mean::Mean;
pub use moments::{Moments, Summary};
pub use number::Number;
pub use project::{At, Project};
pub use quantiles::{Quantiles, Sketch};
pub use sum::{PlainSum, Sum, Summand};
pub use top_k::TopK;
pub use traced::{Inputs, Traced};
pub use vector::Vector;

/// How many parts a keyed state splits into.
pub(crate) const KEY_PARTS: usize = 256;

/// ⊕, which gathers values of type `V` into a state.
///
/// Its [`Law`] is a promise about `merge`. The law checker, `mithra::laws`, tests that promise.
///
/// ```
/// use mithra::prelude::*;
///
/// /// Composes maps x → ax + b. The order matters, the grouping does not.
/// struct Compose;
///
/// impl Aggregate<(i64, i64)> for Compose {
///     type State = (i64, i64);
///     type Law = Associative;
///     type Output = (i64, i64);
///
///     fn empty(&self) -> (i64, i64) {
///         (1, 0)
///     }
///     fn add(&self, state: &mut (i64, i64), map: &(i64, i64), _position: u64) {
///         self.merge(state, *map);
///     }
///     fn merge(&self, left: &mut (i64, i64), (a, b): (i64, i64)) {
///         *left = (a * left.0, a * left.1 + b);
///     }
///     fn output(&self, state: (i64, i64)) -> mithra::Result<(i64, i64)> {
///         Ok(state)
///     }
/// }
///
/// let maps = vec![(2, 0), (1, 1), (3, 0)];
/// assert_eq!(Job::over(maps).aggregate(Compose).run(&mithra::auto())?, (6, 3));
/// # Ok::<(), mithra::Error>(())
/// ```
///
/// Only `NoLaw` may leave `merge` out:
///
/// ```
/// # use mithra::prelude::*;
/// struct Last;
/// impl Aggregate<u64> for Last {
///     type Law = NoLaw;
///     # type State = u64;
///     # type Output = u64;
///     # fn empty(&self) -> u64 { 0 }
///     # fn add(&self, last: &mut u64, n: &u64, _: u64) { *last = *n }
///     # fn output(&self, last: u64) -> mithra::Result<u64> { Ok(last) }
/// }
/// assert_eq!(Job::over(0..9).aggregate(Last).run(&Serial).unwrap(), 8);
/// ```
///
/// ```compile_fail,E0080
/// # use mithra::prelude::*;
/// struct Last;
/// impl Aggregate<u64> for Last {
///     type Law = Associative;
///     # type State = u64;
///     # type Output = u64;
///     # fn empty(&self) -> u64 { 0 }
///     # fn add(&self, last: &mut u64, n: &u64, _: u64) { *last = *n }
///     # fn output(&self, last: u64) -> mithra::Result<u64> { Ok(last) }
/// }
/// assert_eq!(Job::over(0..9).aggregate(Last).run(&Serial).unwrap(), 8);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not aggregate values of type `{V}`",
    note = "a slice gives references: for an aggregator of values, add `.map(|value| *value)`",
    note = "if `{Self}` is `()`, the job needs `.aggregate(…)`, `.fold(…)` or `.reduce(…)` before it can run"
)]
pub trait Aggregate<V>: Sync {
    /// What it keeps of the values so far.
    type State: Send;
    /// [`NoLaw`](crate::NoLaw), [`Associative`](crate::Associative) or
    /// [`Commutative`](crate::Commutative).
    type Law: Law;
    /// What it gives at the end.
    type Output;

    /// The state of no values. Merging with it must change nothing.
    fn empty(&self) -> Self::State;

    /// Adds the next value, which came from the item at `position` in the source.
    fn add(&self, state: &mut Self::State, value: &V, position: u64);

    /// Appends the state of the values that follow those of `left`.
    fn merge(&self, left: &mut Self::State, right: Self::State) {
        const { assert!(!Self::Law::ASSOCIATIVE, "an aggregator with a law must write `merge`") };
        let _ = (left, right);
        unreachable!("an ordered fold never merges")
    }

    /// The result, from the state of all values.
    ///
    /// # Errors
    ///
    /// If the values have no such result, as when their sum does not fit its type.
    fn output(&self, state: Self::State) -> Result<Self::Output>;

    /// How many positions are folded with `add` before the tree takes over.
    #[inline]
    fn leaf(&self) -> Leaf {
        Leaf::ITEM
    }

    /// False if the leaf is never [`Leaf::ITEM`], so that no code need be compiled for that.
    #[doc(hidden)]
    const MAY_BE_ITEMWISE: bool = true;

    /// `add` for the values of consecutive positions.
    #[doc(hidden)]
    #[inline]
    fn add_all(&self, state: &mut Self::State, values: &[V], first: u64) {
        for (i, value) in values.iter().enumerate() {
            self.add(state, value, first + i as u64);
        }
    }

    /// `add` within a tree. Exact parts skip the tree, and gather a whole node's values in `aside`.
    #[doc(hidden)]
    #[inline(always)]
    fn add_to_leaf(
        &self,
        leaf: &mut Self::State,
        aside: &mut Self::State,
        value: &V,
        position: u64,
    ) {
        self.add(if self.leaf() == Leaf::ANY { aside } else { leaf }, value, position);
    }

    /// Moves what `add_to_leaf` set aside into the node's state.
    #[doc(hidden)]
    fn take_aside(&self, node: &mut Self::State, aside: Self::State) {
        if self.leaf() == Leaf::ANY {
            *node = aside;
        }
    }

    /// Appends the reductions that stand for it, when each value is these outputs of a kernel.
    #[doc(hidden)]
    fn lower(&self, outputs: Range<usize>, reducers: &mut Vec<Reducer>) -> Option<()> {
        let _ = (outputs, reducers);
        None
    }

    /// A node's state from the results of those reductions, if they tell all of it.
    #[doc(hidden)]
    fn raise(
        &self,
        outputs: usize,
        reduced: &mut Reduced<'_>,
        sample: Sample<'_, V>,
    ) -> Option<Self::State> {
        let _ = (outputs, reduced, sample);
        None
    }

    /// Writes its kind and settings to the job's fingerprint.
    #[doc(hidden)]
    fn identify(&self, digest: &mut Digest) {
        let _ = digest;
    }

    /// A state's digest for a witness, if its type is one that can be hashed.
    #[doc(hidden)]
    fn digest_state(&self, state: Self::State) -> Option<u64> {
        states::digest(state)
    }

    /// Deals a state's keys out to `partitions` reducers, alike on every machine.
    #[doc(hidden)]
    fn partition(&self, state: Self::State, partitions: u32) -> Vec<(u32, Self::State)> {
        let _ = partitions;
        vec![(0, state)]
    }

    /// Whether its state splits by key into parts that fill independently.
    #[doc(hidden)]
    const KEYED: bool = false;

    /// The part that takes `value`.
    #[doc(hidden)]
    fn route(&self, value: &V) -> usize {
        let _ = value;
        0
    }

    /// The state's parts.
    #[doc(hidden)]
    fn parts<'a>(&self, state: &'a mut Self::State) -> &'a mut [Self::State] {
        std::slice::from_mut(state)
    }

    /// The number of keys in a state that is not split, or in one part.
    #[doc(hidden)]
    fn keys(&self, state: &Self::State) -> usize {
        let _ = state;
        0
    }

    /// `add` for values with their positions. The state will have about `keys` keys.
    #[doc(hidden)]
    #[inline]
    fn add_batch(&self, state: &mut Self::State, values: &[(u64, V)], keys: usize) {
        let _ = keys;
        values.iter().for_each(|(position, value)| self.add(state, value, *position));
    }
}

impl<V, A: Aggregate<V>> Aggregate<V> for &A {
    type State = A::State;
    type Law = A::Law;
    type Output = A::Output;
    const KEYED: bool = A::KEYED;
    const MAY_BE_ITEMWISE: bool = A::MAY_BE_ITEMWISE;

    inlined! {
        fn empty(&self) -> A::State { A::empty(self) }
        fn add(&self, state: &mut A::State, value: &V, position: u64) { A::add(self, state, value, position) }
        fn merge(&self, left: &mut A::State, right: A::State) { A::merge(self, left, right) }
        fn output(&self, state: A::State) -> Result<A::Output> { A::output(self, state) }
        fn leaf(&self) -> Leaf { A::leaf(self) }
        fn add_all(&self, state: &mut A::State, values: &[V], first: u64) { A::add_all(self, state, values, first) }
        fn add_to_leaf(&self, leaf: &mut A::State, aside: &mut A::State, value: &V, position: u64) {
            A::add_to_leaf(self, leaf, aside, value, position)
        }
        fn take_aside(&self, node: &mut A::State, aside: A::State) { A::take_aside(self, node, aside) }
        fn lower(&self, outputs: Range<usize>, reducers: &mut Vec<Reducer>) -> Option<()> {
            A::lower(self, outputs, reducers)
        }
        fn raise(&self, outputs: usize, reduced: &mut Reduced<'_>, sample: Sample<'_, V>) -> Option<A::State> {
            A::raise(self, outputs, reduced, sample)
        }
        fn identify(&self, digest: &mut Digest) { A::identify(self, digest) }
        fn digest_state(&self, state: A::State) -> Option<u64> { A::digest_state(self, state) }
        fn partition(&self, state: A::State, partitions: u32) -> Vec<(u32, A::State)> {
            A::partition(self, state, partitions)
        }
        fn route(&self, value: &V) -> usize { A::route(self, value) }
        fn parts<'a>(&self, state: &'a mut A::State) -> &'a mut [A::State] { A::parts(self, state) }
        fn keys(&self, state: &A::State) -> usize { A::keys(self, state) }
        fn add_batch(&self, state: &mut A::State, values: &[(u64, V)], keys: usize) {
            A::add_batch(self, state, values, keys)
        }
    }
}
