//! Aggregators, which compose into one pass.
//!
//! | Aggregator | Values | Output | Law |
//! |---|---|---|---|
//! | [`Count`] | Any | `u64` | Commutative |
//! | [`Sum`] | Integers; floats | The same type | Commutative; Associative |
//! | [`PlainSum`] | Any with `+` and a zero | The same type | Associative |
//! | [`Mean`] | Numbers | `Option<f64>` | Associative |
//! | [`Moments`] | Numbers | [`Summary`] | Associative |
//! | [`Describe`] | Numbers | `Option<`[`Described`]`>`: the count, least, mean and greatest | Associative |
//! | [`Covariance`] | Vectors of numbers | [`Covariances`] | Associative |
//! | [`Min`], [`Max`] | Ordered | `Option<`[`Ranked`]`>` | Associative |
//! | [`TopK`] | Ordered | `Vec<`[`Ranked`]`>` | Associative |
//! | [`Histogram`] | Numbers | [`Bins`] | Commutative |
//! | [`WeightedHistogram`] | `(value, weight)` | [`WeightedBins`] | Commutative |
//! | [`Tallies`] | Any, from a kernel that has tallies | [`Tallied`] | Commutative |
//! | [`Quantiles`] | Numbers | [`Sketch`] | Commutative |
//! | [`ExactSums`] | A group's number, then numbers | [`Sums`] | Commutative |
//! | [`Distinct`], [`ExactDistinct`] | Hashable; ordered | `u64` | Commutative |
//! | [`Collect`] | Any | `Vec`, in input order | Associative |
//! | [`Reduce`] | Any | `Option` of the same type | As stated |
//! | [`Traced`], [`TracedVec`] | `f64`, or vectors of them | `Option` of its state | As stated |
//! | [`Fold`] | Any | Its state | NoLaw |
//! | [`ByKey`]`(a)` | `(key, value)` | `Vec<(key, output)>`, sorted | That of `a` |
//! | [`Each`]`(a)`, [`At`]`(i, a)` | Vectors | An output for each entry; for one | That of `a` |
//! | [`Project`]`(f, a)` | Any | That of `a` on `f(value)` | That of `a` |
//! | [`IfSome`]`(a)` | Options | That of `a` on those that are `Some` | That of `a` |
//! | `(a, b, …)` | Any | A tuple | The weakest |
//! | `vec![a, b, …]` | Any | A `Vec` | That of `a` |

mod at;
mod closures;
mod collect;
mod count;
mod covariance;
mod describe;
mod distinct;
mod each;
mod exact;
mod extreme;
mod histogram;
mod if_some;
pub(crate) mod keyed;
mod list;
mod mean;
mod moments;
mod number;
mod project;
pub(crate) mod quantiles;
pub mod roles;
mod rules;
pub(crate) mod spread;
mod states;
mod sum;
mod tallies;
mod top_k;
mod traced;
mod tuple;
mod vector;
mod weighted;

use crate::error::{Error, Result};
use crate::law::Law;
use crate::tree::Leaf;
pub use at::At;
pub use closures::{Fold, Reduce};
pub use collect::Collect;
pub use count::Count;
pub use covariance::{Covariance, Covariances};
pub use describe::{Describe, Described};
pub use distinct::{Distinct, ExactDistinct};
pub use each::Each;
pub use exact::{ExactSums, Sums};
pub use extreme::{Max, Min, Ranked};
pub use histogram::{Bins, Histogram};
pub use if_some::IfSome;
pub use keyed::{ByKey, Pair};
pub use mean::Mean;
pub use moments::{Moments, Summary};
pub use number::Number;
pub use project::Project;
pub use quantiles::{Quantiles, Sketch};
use roles::keys::Unkeyed;
use roles::{Digest, Folder, GROUP, Group, Keys, Outputs, Reduction, TallySums, Tree};
pub use sum::{PlainSum, Sum, Summand};
pub use tallies::{Binned, KeyTotals, Tallied, Tallies};
pub use top_k::TopK;
pub use traced::{Inputs, Traced, TracedVec};
pub use vector::Vector;
pub use weighted::{WeightedBins, WeightedHistogram};

/// An aggregator, which gathers values of type `V` into a state.
///
/// Its [`Law`] is a promise about `merge`. The law checker, `mithra::laws`, tests that promise.
/// The methods after [`leaf`](Self::leaf) are optional [`roles`].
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

    /// Does `add` for each value of a group, within one leaf. Write it if there is a faster way to
    /// the same bits.
    #[inline(always)]
    fn add_group<'v>(&self, state: &mut Self::State, group: impl Group<'v, V>, first: u64)
    where
        V: 'v,
    {
        for i in 0..GROUP {
            self.add(state, group(i), first + i as u64);
        }
    }

    /// What takes its values on one thread of the host. `leaf` is the job's, which may be larger
    /// than its own.
    fn folder(&self, leaf: Leaf) -> impl Folder<V, State = Self::State> {
        Tree::<_, _>::new(self, leaf)
    }

    /// What stands for it in SIMD and on a GPU, when each value is these outputs of a kernel. It must
    /// give the bits that `add` and `merge` do.
    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
        let _ = outputs;
        None
    }

    /// Where its state keeps what a kernel adds to its tallies. The job merges them in.
    fn tallies<'s>(&self, state: &'s mut Self::State) -> Option<&'s mut TallySums> {
        let _ = state;
        None
    }

    /// How its state splits by key.
    fn keys(&self) -> impl Keys<V, Self::State> {
        Unkeyed
    }

    /// Why it cannot go on, as when it keeps its states on a disk that is full. A run asks after each
    /// step, and ends with that error. Its states must still be whole.
    fn fault(&self) -> Option<Error> {
        None
    }

    /// Writes its name and the settings that shape its state to the job's fingerprint, so that no
    /// other takes up its stored work. Any change to what it writes orphans that work.
    fn identify(&self, digest: &mut Digest) {
        let _ = digest;
    }

    /// A hash of a state that is the same on every machine, by which a witness notices changed code.
    /// The default knows numbers, text and the states of the built-in aggregators that have no parts.
    fn digest_state(&self, state: Self::State) -> Option<u64> {
        states::digest(state)
    }
}

impl<V, A: Aggregate<V>> Aggregate<V> for &A {
    type State = A::State;
    type Law = A::Law;
    type Output = A::Output;
    crate::forward_aggregate!(V, self => **self);

    fn output(&self, state: A::State) -> Result<A::Output> {
        A::output(self, state)
    }
}
