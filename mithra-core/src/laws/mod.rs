//! Tests that an aggregator obeys its marker. It needs the feature `proptest`.
//!
//! A false marker gives the same bits on every backend, but not the answer of a left fold.
//!
//! ```
//! use mithra::laws::Checker;
//! use mithra::prelude::*;
//!
//! Checker::new(Reduce::new(Commutative, |a: i64, b| a.max(b)), -9..9_i64).check()?;
//!
//! let subtraction = Reduce::new(Associative, |a: i64, b| a - b);
//! let violation = Checker::new(subtraction, -9..9_i64).check().unwrap_err();
//! assert!(violation.values <= 3);
//! println!("{violation}");
//! # Ok::<(), mithra::laws::Violation>(())
//! ```

mod equality;

use std::fmt::{self, Debug};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use crate::aggregate::Aggregate;
use crate::error::Result;
use crate::law::Law;
use crate::tree::Leaf;

/// The most values in each of a case's three runs.
const RUN: usize = 6;

/// What a marker promises. Below, `[a]` is the state of the values a, and ⊕ is `merge`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// `empty() ⊕ [a]` and `[a] ⊕ empty()` are `[a]`.
    Identity,
    /// `[a] ⊕ [b]` is `[a b]`.
    Split,
    /// `([a] ⊕ [b]) ⊕ [c]` is `[a] ⊕ ([b] ⊕ [c])`.
    Associativity,
    /// `[b] ⊕ [a]` is `[a] ⊕ [b]`. Only `Commutative` promises it.
    Commutativity,
}

/// A broken promise, with a small counterexample. `Debug` and `Display` both explain it.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The promise, or `None` if the aggregator panicked or no case could be made.
    pub promise: Option<Promise>,
    /// How many values the counterexample has.
    pub values: usize,
    message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Debug for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Violation {}

/// Floats that find faults: small ones, with NaN, the infinities and both zeros among them.
pub fn awkward_floats() -> impl Strategy<Value = f64> {
    proptest::sample::select(
        &[0.0, -0.0, 1.0, -1.0, 2.0, 0.5, f64::NAN, f64::INFINITY, f64::NEG_INFINITY][..],
    )
}

type Equality<'a, T> = Box<dyn Fn(&T, &T) -> bool + 'a>;

/// Tries an aggregator's promises on random values. It is seeded, so it always finds the same.
///
/// It compares outputs, by default through their `Debug` form: NaN equals NaN, and the two zeros
/// differ. An aggregator with `NoLaw` promises nothing, and passes.
#[must_use = "call `check`"]
pub struct Checker<'a, S: Strategy, A: Aggregate<S::Value>> {
    aggregate: A,
    values: S,
    equal: Equality<'a, A::Output>,
    cases: u32,
    seed: u64,
}

impl<'a, S: Strategy, A: Aggregate<S::Value, Output: Debug>> Checker<'a, S, A> {
    /// Draws values from a [`mod@proptest`] strategy, such as a range or [`awkward_floats`].
    pub fn new(aggregate: A, values: S) -> Self {
        let equal = Box::new(|a: &A::Output, b: &A::Output| format!("{a:?}") == format!("{b:?}"));
        Self { aggregate, values, equal, cases: 1024, seed: 0 }
    }

    /// Lets each float in an output differ by `tolerance`, times its magnitude if that is over 1.
    ///
    /// It does not apply under [`Leaf::ANY`], which promises exactness.
    ///
    /// ```
    /// # use mithra::{laws::Checker, prelude::*};
    /// assert!(Checker::new(Sum, -1e3..1e3).check().is_err());
    /// assert!(Checker::new(Sum, -1e3..1e3).within(1e-11).check().is_ok());
    /// ```
    pub fn within(self, tolerance: f64) -> Self {
        if self.aggregate.leaf() == Leaf::ANY {
            return self;
        }
        self.with_equality(move |a, b| {
            equality::close(&format!("{a:?}"), &format!("{b:?}"), tolerance)
        })
    }

    /// Compares outputs with `equal`, as a hash map needs.
    pub fn with_equality(self, equal: impl Fn(&A::Output, &A::Output) -> bool + 'a) -> Self {
        Self { equal: Box::new(equal), ..self }
    }

    /// Tries this many cases, and at least one. The default is 1,024.
    pub fn with_cases(self, cases: u32) -> Self {
        Self { cases: cases.max(1), ..self }
    }

    /// Tries other cases.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs the cases.
    ///
    /// # Errors
    ///
    /// The first broken promise, shrunk.
    pub fn check(&self) -> Result<(), Violation> {
        if !A::Law::ASSOCIATIVE {
            return Ok(());
        }
        let (cases, rng_seed) = (self.cases, RngSeed::Fixed(self.seed));
        let mut runner = TestRunner::new(Config {
            cases,
            rng_seed,
            failure_persistence: None,
            ..Config::default()
        });
        let last = std::cell::Cell::new(None);
        let outcome = runner.run(&[(); 3].map(|()| vec(&self.values, 0..=RUN)), |runs| {
            let Some((promise, message)) = self.broken(&runs) else { return Ok(()) };
            last.set(Some((promise, message.clone())));
            Err(TestCaseError::fail(message))
        });
        outcome.map_err(|error| match (error, last.take()) {
            (TestError::Fail(reason, runs), Some((promise, message)))
                if reason.message() == message =>
            {
                Violation {
                    promise: Some(promise),
                    values: runs.iter().map(Vec::len).sum(),
                    message,
                }
            }
            (TestError::Fail(reason, runs), _) => {
                let message = format!("the aggregator panicked on {runs:?}: {reason}");
                Violation { promise: None, values: runs.iter().map(Vec::len).sum(), message }
            }
            (TestError::Abort(reason), _) => {
                Violation { promise: None, values: 0, message: reason.to_string() }
            }
        })
    }

    fn broken(&self, runs: &[Vec<S::Value>; 3]) -> Option<(Promise, String)> {
        let aggregate = &self.aggregate;
        let fold = |from: usize, to: usize| {
            let mut state = aggregate.empty();
            let positions = runs[..from].iter().map(Vec::len).sum::<usize>() as u64..;
            for (value, position) in runs[from..to].iter().flatten().zip(positions) {
                aggregate.add(&mut state, value, position);
            }
            state
        };
        let join = |mut left, right| {
            aggregate.merge(&mut left, right);
            left
        };
        let (run, empty) = (|i: usize| fold(i, i + 1), || aggregate.empty());
        let compare = |promise, (one, x): (&str, A::State), (other, y): (&str, A::State)| {
            let (x, y) = (aggregate.output(x), aggregate.output(y));
            let same = match (&x, &y) {
                (Ok(x), Ok(y)) => (self.equal)(x, y),
                (Err(x), Err(y)) => x.to_string() == y.to_string(),
                _ => false,
            };
            let show = |output: &Result<A::Output>| match output {
                Ok(output) => format!("{output:?}"),
                Err(error) => format!("the error \"{error}\""),
            };
            let [a, b, c] = runs;
            let case = || format!("with a = {a:?}, b = {b:?} and c = {c:?}");
            (!same).then(|| {
                (
                    promise,
                    format!(
                        "{promise:?} fails: {}, {one} gives {} but {other} gives {}",
                        case(),
                        show(&x),
                        show(&y)
                    ),
                )
            })
        };
        let swapped = || {
            compare(
                Promise::Commutativity,
                ("b ⊕ a", join(run(1), run(0))),
                ("a ⊕ b", join(run(0), run(1))),
            )
        };
        compare(Promise::Identity, ("empty ⊕ a", join(empty(), run(0))), ("a", run(0)))
            .or_else(|| {
                compare(Promise::Identity, ("a ⊕ empty", join(run(0), empty())), ("a", run(0)))
            })
            .or_else(|| {
                let (left, right) =
                    (join(join(run(0), run(1)), run(2)), join(run(0), join(run(1), run(2))));
                compare(Promise::Associativity, ("(a ⊕ b) ⊕ c", left), ("a ⊕ (b ⊕ c)", right))
            })
            .or_else(|| {
                compare(
                    Promise::Split,
                    ("a ⊕ b", join(run(0), run(1))),
                    ("adding a, then b,", fold(0, 2)),
                )
            })
            .or_else(|| A::Law::COMMUTATIVE.then(swapped)?)
    }
}

impl<S: Strategy, A: Aggregate<S::Value>> Debug for Checker<'_, S, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checker")
            .field("cases", &self.cases)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}
