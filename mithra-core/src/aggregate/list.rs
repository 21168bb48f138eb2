//! A `Vec` of aggregators runs in one pass, like a tuple whose length is known only at run time.

use std::ops::Range;

use super::Aggregate;
use super::states::digest_of_parts;
use crate::error::Result;
use crate::fingerprint::Digest;
use crate::program::reducer::{Reduced, Reducer, Sample};
use crate::tree::Leaf;

impl<V, A: Aggregate<V>> Aggregate<V> for Vec<A> {
    type State = Vec<A::State>;
    type Law = A::Law;
    type Output = Vec<A::Output>;

    fn empty(&self) -> Self::State {
        self.iter().map(A::empty).collect()
    }

    fn add(&self, states: &mut Self::State, value: &V, position: u64) {
        self.iter().zip(states).for_each(|(part, state)| part.add(state, value, position));
    }

    fn merge(&self, left: &mut Self::State, right: Self::State) {
        self.iter().zip(left).zip(right).for_each(|((part, left), right)| part.merge(left, right));
    }

    fn output(&self, states: Self::State) -> Result<Self::Output> {
        self.iter().zip(states).map(|(part, state)| part.output(state)).collect()
    }

    fn leaf(&self) -> Leaf {
        self.iter().map(A::leaf).fold(Leaf::ANY, Leaf::and)
    }

    fn lower(&self, outputs: Range<usize>, reducers: &mut Vec<Reducer>) -> Option<()> {
        self.iter().try_for_each(|part| part.lower(outputs.clone(), reducers))
    }

    fn raise(
        &self,
        outputs: usize,
        reduced: &mut Reduced<'_>,
        sample: Sample<'_, V>,
    ) -> Option<Self::State> {
        self.iter().map(|part| part.raise(outputs, reduced, sample)).collect()
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Vec").word(self.len() as u64);
        self.iter().for_each(|part| part.identify(digest));
    }

    fn digest_state(&self, states: Self::State) -> Option<u64> {
        digest_of_parts(self.iter().zip(states).map(|(part, state)| part.digest_state(state)))
    }
}
