//! The states that can be hashed with no bound on their type, which a user's wrapper has too.

use super::top_k::Candidates;
use super::{
    Aggregate, Covariance, ExactSums, Histogram, Mean, Moments, Quantiles, Ranked,
    WeightedHistogram,
};
use crate::fingerprint::value::mix;
use crate::source::known::{Known, Table, entries};

type Of<A> = <A as Aggregate<f64>>::State;
type OfVectors<A> = <A as Aggregate<[f64; 2]>>::State;

const STATES: Table = entries! {
    T in [Of<Mean>, Of<Moments>, Of<Histogram>, Of<Quantiles>, (i128, u128)] => [T];
    T in [OfVectors<Covariance>, OfVectors<ExactSums>, OfVectors<WeightedHistogram>] => [T];
    T in [f64, f32, u64, i64, u32, i32, usize] =>
        [Option<Ranked<T>>, Option<Ranked<&T>>, Candidates<T>, Candidates<&T>];
    T in [[f64; 1], [f64; 2], [f64; 3], [f64; 4]] => [Option<T>];
};

pub(super) fn digest<S>(state: S) -> Option<u64> {
    Some(Known::among(STATES).or_else(Known::data)?.sum(&[state], 0))
}

/// The digest of a state from those of its parts, if they all have one.
pub(super) fn digest_of_parts(parts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    parts.into_iter().try_fold(0, |whole, part| Some(mix(whole ^ part?)))
}
