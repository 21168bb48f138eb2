//! A `Vec` of aggregators runs in one pass, like a tuple whose length is known only at run time.

use std::collections::BTreeMap;

use super::Aggregate;
use super::roles::keys::is_keyed;
use super::roles::{Digest, Folder, Group, Keys, Outputs, Reduction, Sorted};
use super::states::digest_of_parts;
use crate::error::{Error, Result};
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

    fn folder(&self, leaf: Leaf) -> impl Folder<V, State = Self::State> {
        Vec::from_iter(self.iter().map(|part| part.folder(leaf)))
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
        Reduction::all(self.iter().map(|part| part.reduction(outputs)))
    }

    fn keys(&self) -> impl Keys<V, Self::State> {
        self
    }

    fn fault(&self) -> Option<Error> {
        self.iter().find_map(A::fault)
    }

    fn identify(&self, digest: &mut Digest) {
        digest.bytes("Vec").word(self.len() as u64);
        self.iter().for_each(|part| part.identify(digest));
    }

    fn digest_state(&self, states: Self::State) -> Option<u64> {
        digest_of_parts(self.iter().zip(states).map(|(part, state)| part.digest_state(state)))
    }
}

/// If the parts keep values, the first gets them.
impl<V, F: Folder<V>> Folder<V> for Vec<F> {
    type State = Vec<F::State>;
    type Leaf = ();
    const KEEPS: bool = F::KEEPS;

    fn resume(&mut self, states: Self::State, position: u64) {
        self.iter_mut().zip(states).for_each(|(part, state)| part.resume(state, position));
    }

    #[inline(always)]
    fn add(&mut self, value: &V, position: u64) {
        self.iter_mut().for_each(|part| part.add(value, position));
    }

    #[inline(always)]
    fn keep(&mut self, value: V, position: u64) {
        if let [first, rest @ ..] = &mut self[..] {
            rest.iter_mut().for_each(|part| part.add(&value, position));
            first.keep(value, position);
        }
    }

    #[inline(always)]
    fn add_group<'v>(&mut self, group: impl Group<'v, V>, first: u64)
    where
        V: 'v,
    {
        for part in self {
            part.add_group(group, first);
        }
    }

    fn finish(&mut self) -> Self::State {
        self.iter_mut().map(F::finish).collect()
    }
}

impl<V, A: Aggregate<V>> Keys<V, Vec<A::State>> for &Vec<A> {
    const KEYED: bool = is_keyed::<V, A>();

    #[inline(always)]
    fn route(&self, value: &V) -> usize {
        self.first().map_or(0, |first| first.keys().route(value))
    }

    fn add_sorted(&self, states: &mut Vec<A::State>, values: impl Sorted<V>) {
        for (part, state) in self.iter().zip(&mut *states).skip(1) {
            values.in_order(|value, position| part.add(state, value, position));
        }
        if let Some((first, state)) = self.first().zip(states.first_mut()) {
            first.keys().add_sorted(state, values);
        }
    }

    fn partition(&self, states: Vec<A::State>, partitions: u32) -> BTreeMap<u32, Vec<A::State>> {
        let mut dealt = BTreeMap::new();
        for (i, (part, state)) in self.iter().zip(states).enumerate() {
            for (partition, state) in part.keys().partition(state, partitions) {
                dealt.entry(partition).or_insert_with(|| self.empty())[i] = state;
            }
        }
        dealt
    }
}
