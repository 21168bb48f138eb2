//! Any of the library's aggregators, chosen at run time. Each keeps its own fast paths and its bits.

use std::borrow::Borrow;

use mithra::Result;
use mithra::aggregate::roles::{Digest, Folder, Outputs, Reduction, TallySums};
use mithra::aggregate::{TracedVec, WeightedHistogram};
use mithra::prelude::*;
use serde::{Deserialize, Serialize};

use super::input::Item;
use super::pick::{Integer, Keyed, Number, Numbers, Pick, Weighted, Whole};

const MISMATCH: &str = "a state is of its own aggregator";

/// A folder whatever its type.
trait AnyFolder {
    fn resume(&mut self, state: State, position: u64);
    fn add(&mut self, item: &Item, position: u64);
    fn finish(&mut self) -> State;
}

/// The folder of one aggregator, with the ways between its state and [`State`].
struct Picked<'a, P, F, S> {
    pick: &'a P,
    folder: F,
    wrap: fn(S) -> State,
    unwrap: fn(State) -> S,
}

impl<P: Pick, F: Folder<P::Value, State = S>, S> AnyFolder for Picked<'_, P, F, S> {
    fn resume(&mut self, state: State, position: u64) {
        self.folder.resume((self.unwrap)(state), position);
    }

    fn add(&mut self, item: &Item, position: u64) {
        self.folder.add(self.pick.value(item).borrow(), position);
    }

    fn finish(&mut self) -> State {
        (self.wrap)(self.folder.finish())
    }
}

struct Boxed<'a>(Box<dyn AnyFolder + 'a>);

impl Folder<Item> for Boxed<'_> {
    type State = State;
    type Leaf = ();

    fn resume(&mut self, state: State, position: u64) {
        self.0.resume(state, position);
    }

    #[inline]
    fn add(&mut self, item: &Item, position: u64) {
        self.0.add(item, position);
    }

    fn finish(&mut self) -> State {
        self.0.finish()
    }
}

/// An aggregator, as one of what `P` picks.
macro_rules! of {
    ($pick:ty, $own:ty, $($item:tt)*) => { <$own as Aggregate<<$pick as Pick>::Value>>::$($item)* };
}

macro_rules! aggregators {
    ($($name:ident($pick:ty, $own:ty),)*) => {
        #[derive(Clone)]
        pub enum Any {
            $($name($pick, Box<$own>),)*
        }

        #[derive(Serialize, Deserialize)]
        pub enum State {
            $($name(of!($pick, $own, State)),)*
        }

        pub enum Output {
            $($name(of!($pick, $own, Output)),)*
        }

        impl Aggregate<Item> for Any {
            type State = State;
            type Law = Associative;
            type Output = Output;

            fn empty(&self) -> State {
                match self {
                    $(Self::$name(_, own) => State::$name(of!($pick, $own, empty(own))),)*
                }
            }

            fn add(&self, state: &mut State, item: &Item, position: u64) {
                match (self, state) {
                    $((Self::$name(pick, own), State::$name(state)) => {
                        of!($pick, $own, add(own, state, pick.value(item).borrow(), position))
                    })*
                    _ => unreachable!("{MISMATCH}"),
                }
            }

            fn merge(&self, left: &mut State, right: State) {
                match (self, left, right) {
                    $((Self::$name(_, own), State::$name(left), State::$name(right)) => {
                        of!($pick, $own, merge(own, left, right))
                    })*
                    _ => unreachable!("{MISMATCH}"),
                }
            }

            fn output(&self, state: State) -> Result<Output> {
                match (self, state) {
                    $((Self::$name(_, own), State::$name(state)) => {
                        of!($pick, $own, output(own, state)).map(Output::$name)
                    })*
                    _ => unreachable!("{MISMATCH}"),
                }
            }

            fn leaf(&self) -> Leaf {
                match self {
                    $(Self::$name(_, own) => of!($pick, $own, leaf(own)),)*
                }
            }

            fn folder(&self, leaf: Leaf) -> impl Folder<Item, State = State> {
                Boxed(match self {
                    $(Self::$name(pick, own) => Box::new(Picked {
                        pick,
                        folder: of!($pick, $own, folder(own, leaf)),
                        wrap: State::$name,
                        unwrap: |state| match state {
                            State::$name(state) => state,
                            _ => unreachable!("{MISMATCH}"),
                        },
                    }),)*
                })
            }

            fn reduction<'a>(&'a self, outputs: &Outputs<'a, Item>) -> Option<Reduction<'a, State>> {
                match self {
                    $(Self::$name(pick, own) => Some(pick.reduction(&**own, outputs)?.map(State::$name)),)*
                }
            }

            fn tallies<'s>(&self, state: &'s mut State) -> Option<&'s mut TallySums> {
                match (self, state) {
                    (Self::Tallies(_, own), State::Tallies(state)) => Aggregate::<Item>::tallies(&**own, state),
                    (Self::All(_, parts), State::All(states)) => {
                        parts.iter().zip(states).find_map(|(part, state)| part.tallies(state))
                    }
                    _ => None,
                }
            }

            fn identify(&self, digest: &mut Digest) {
                match self {
                    $(Self::$name(pick, own) => {
                        digest.bytes(stringify!($name));
                        digest.word(pick.range().start as u64).word(pick.range().end as u64);
                        of!($pick, $own, identify(own, digest))
                    })*
                }
            }
        }
    };
}

// Stored work has each one's name and its place in this list, so add to it only at its end.
aggregators! {
    All(Whole, Vec<Any>),
    ByKey(Keyed, ByKey<Any>),
    Count(Whole, Count),
    Tallies(Whole, Tallies),
    Sum(Number, Sum),
    IntegerSum(Integer, Sum),
    Mean(Number, Mean),
    Moments(Number, Moments),
    Min(Number, Min),
    IntegerMin(Integer, Min),
    Max(Number, Max),
    IntegerMax(Integer, Max),
    TopK(Number, TopK),
    IntegerTopK(Integer, TopK),
    Collect(Number, Collect),
    IntegerCollect(Integer, Collect),
    Histogram(Number, Histogram),
    WeightedHistogram(Weighted, WeightedHistogram),
    Quantiles(Number, Quantiles),
    Covariance(Numbers, Covariance),
    ExactSums(Numbers, ExactSums),
    Traced(Numbers, TracedVec<Associative>),
}
