//! Jobs: a source, a map, an aggregator and a finish.

pub(crate) mod attested;
pub(crate) mod audit;
pub(crate) mod keeper;
mod ownership;
mod recorder;
pub(crate) mod report;
mod run;
pub(crate) mod stored;
pub(crate) mod witness;

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use crate::aggregate::{Aggregate, Fold, Reduce};
pub use crate::control::{Cancel, Control, Progress};
use crate::error::BoxError;
use crate::fingerprint::Account;
use crate::finish::Finish;
use crate::law::Law;
use crate::map::{Expand, Filter, FlatMap, Identity, Map, OneToOne, Then, TryMap};
use crate::source::Input;
pub use report::Report;

/// A MUD algorithm over a source. Build it once, and run it on any backend for the same bits.
///
/// ```
/// use mithra::prelude::*;
///
/// let job = Job::over(1..1_000_000)                // the source
///     .map(|n| 1.0 / (n * n) as f64)               // the map
///     .aggregate(Sum)                              // the aggregator
///     .finish(|sum| (6.0 * sum).sqrt());           // the finish
///
/// let pi = job.run(&mithra::auto())?;
/// assert_eq!(pi, job.run(&Serial)?);
/// assert!((pi - std::f64::consts::PI).abs() < 1e-5);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a job does nothing until it is run"]
pub struct Job<S, M = Identity, A = (), F = Identity> {
    source: S,
    map: M,
    aggregate: A,
    finish: F,
    /// Made by the first call that keeps or takes up work.
    account: OnceLock<Arc<Account>>,
}

impl<S: Input> Job<S> {
    /// Starts a job over a [source](crate::source).
    pub fn over(source: S) -> Self {
        Self { source, map: Identity, aggregate: (), finish: Identity, account: OnceLock::new() }
    }
}

impl<S: Input, M: Map<S::Item>> Job<S, M> {
    /// Adds a [`Kernel`](crate::Kernel), or any other [`Map`], to the map.
    ///
    /// A kernel runs at full speed as the first stage over a range or
    /// [`Columns`](crate::source::Columns). Elsewhere it runs an item at a time.
    pub fn apply<N: Map<M::Value>>(self, next: N) -> Job<S, Then<M, N>> {
        Job {
            source: self.source,
            map: Then(self.map, next),
            aggregate: (),
            finish: Identity,
            account: OnceLock::new(),
        }
    }

    /// Turns each value into another.
    pub fn map<V, G>(self, map: G) -> Job<S, Then<M, OneToOne<G>>>
    where
        V: Send,
        G: Fn(M::Value) -> V + Sync,
    {
        self.apply(OneToOne(map))
    }

    /// Turns each value into another, or fails. Every backend reports the first failure in the input.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let job = Job::over(&["1", "two", "three"]).try_map(|text| text.parse::<u32>()).aggregate(Sum);
    /// let error = job.run(&mithra::auto()).unwrap_err();
    /// assert_eq!(error.to_string(), "item 1: invalid digit found in string");
    /// ```
    pub fn try_map<V, E, G>(self, map: G) -> Job<S, Then<M, TryMap<G>>>
    where
        V: Send,
        E: Into<BoxError>,
        G: Fn(M::Value) -> Result<V, E> + Sync,
    {
        self.apply(TryMap(map))
    }

    /// Turns each value into any number of others.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let words = Job::over(&["a b", "c"]).flat_map(|line| line.split(' ')).aggregate(Collect);
    /// assert_eq!(words.run(&Serial)?, ["a", "b", "c"]);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn flat_map<R, G>(self, map: G) -> Job<S, Then<M, FlatMap<G>>>
    where
        R: IntoIterator<Item: Send>,
        G: Fn(M::Value) -> R + Sync,
    {
        self.apply(FlatMap(map))
    }

    /// Turns each value into another, or into none.
    pub fn filter_map<V, G>(self, map: G) -> Job<S, Then<M, FlatMap<G>>>
    where
        V: Send,
        G: Fn(M::Value) -> Option<V> + Sync,
    {
        self.flat_map(map)
    }

    /// Like [`flat_map`](Self::flat_map), through a callback. It suits values that are cut from an
    /// owned item, which a returned iterator could not borrow.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let lengths = Job::over(vec![String::from("one,three")])
    ///     .expand(|line, emit| line.split(',').for_each(|field| emit(field.len())))
    ///     .aggregate(Collect);
    /// assert_eq!(lengths.run(&Serial)?, [3, 5]);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn expand<V, G>(self, map: G) -> Job<S, Then<M, Expand<G, V>>>
    where
        V: Send,
        G: Fn(M::Value, &mut dyn FnMut(V)) + Sync,
    {
        self.apply(Expand(map, PhantomData))
    }

    /// Keeps the values that pass a test.
    pub fn filter<G: Fn(&M::Value) -> bool + Sync>(self, test: G) -> Job<S, Then<M, Filter<G>>> {
        self.apply(Filter(test))
    }

    /// Sets the [aggregator](crate::aggregate).
    pub fn aggregate<A: Aggregate<M::Value>>(self, aggregate: A) -> Job<S, M, A> {
        Job {
            source: self.source,
            map: self.map,
            aggregate,
            finish: Identity,
            account: OnceLock::new(),
        }
    }

    /// Sets the aggregator to a left fold in input order. The map still runs in parallel.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let number = Job::over(1..5).fold(0, |number, digit| *number = 10 * *number + digit);
    /// assert_eq!(number.run(&mithra::auto())?, 1234);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn fold<T, G>(self, initial: T, step: G) -> Job<S, M, Fold<T, G>>
    where
        T: Clone + Send + Sync,
        G: Fn(&mut T, &M::Value) + Sync,
    {
        self.aggregate(Fold::new(initial, step))
    }

    /// Sets the aggregator to a binary operation that obeys `law`. No values give `None`.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let digits = Job::over(1..5).map(|n| n.to_string()).reduce(Associative, |a, b| a + &b);
    /// assert_eq!(digits.run(&mithra::auto())?.unwrap(), "1234");
    /// # Ok::<(), mithra::Error>(())
    /// ```
    pub fn reduce<L, G>(self, law: L, combine: G) -> Job<S, M, Reduce<L, G>>
    where
        M::Value: Clone,
        L: Law,
        G: Fn(M::Value, M::Value) -> M::Value + Sync,
    {
        self.aggregate(Reduce::new(law, combine))
    }
}

impl<S: Input, M: Map<S::Item>, A: Aggregate<M::Value>> Job<S, M, A> {
    /// Sets the finish to a closure of the aggregator's output.
    pub fn finish<R, G: Fn(A::Output) -> R>(self, finish: G) -> Job<S, M, A, OneToOne<G>> {
        self.finish_with(OneToOne(finish))
    }

    /// Sets the finish to a [`Finish`].
    pub fn finish_with<F: Finish<A::Output>>(self, finish: F) -> Job<S, M, A, F> {
        Job {
            source: self.source,
            map: self.map,
            aggregate: self.aggregate,
            finish,
            account: OnceLock::new(),
        }
    }
}
