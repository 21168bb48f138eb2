//! A tuple of aggregators runs in one pass, with its weakest law and its largest leaf.

use std::collections::BTreeMap;
use std::mem::replace;

use super::Aggregate;
use super::roles::keys::is_keyed;
use super::roles::{Digest, Folder, Group, Keys, Outputs, Reduction, Sorted, TallySums};
use super::states::digest_of_parts;
use crate::error::{Error, Result};
use crate::law::Law;
use crate::tree::Leaf;

macro_rules! weakest {
    ($last:ident) => { $last::Law };
    ($first:ident, $($rest:ident),+) => { <$first::Law as Law>::And<weakest!($($rest),+)> };
}

macro_rules! tuple {
    ($($part:ident $i:tt),+) => {
        impl<V, $($part: Aggregate<V>),+> Aggregate<V> for ($($part,)+) {
            type State = ($($part::State,)+);
            type Law = weakest!($($part),+);
            type Output = ($($part::Output,)+);

            inlined! {
                fn empty(&self) -> Self::State {
                    ($(self.$i.empty(),)+)
                }
                fn add(&self, state: &mut Self::State, value: &V, position: u64) {
                    $(self.$i.add(&mut state.$i, value, position);)+
                }
                fn merge(&self, left: &mut Self::State, right: Self::State) {
                    $(self.$i.merge(&mut left.$i, right.$i);)+
                }
                fn output(&self, state: Self::State) -> Result<Self::Output> {
                    Ok(($(self.$i.output(state.$i)?,)+))
                }
                fn leaf(&self) -> Leaf {
                    Leaf::ANY$(.and(self.$i.leaf()))+
                }
                fn folder(&self, leaf: Leaf) -> impl Folder<V, State = Self::State> {
                    ($(self.$i.folder(leaf),)+)
                }
                fn keys(&self) -> impl Keys<V, Self::State> {
                    self
                }
            }

            fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
                let mut reducers = Vec::new();
                let reads = ($(self.$i.reduction(outputs)?.moved_to(&mut reducers),)+);
                Some(Reduction::new(reducers, move |piece, words| Some(($(reads.$i(piece.clone(), words)?,)+))))
            }

            fn tallies<'s>(&self, state: &'s mut Self::State) -> Option<&'s mut TallySums> {
                None$(.or(self.$i.tallies(&mut state.$i)))+
            }

            fn fault(&self) -> Option<Error> {
                None$(.or_else(|| self.$i.fault()))+
            }

            fn identify(&self, digest: &mut Digest) {
                $(self.$i.identify(digest.bytes("part"));)+
                digest.bytes("tuple");
            }

            fn digest_state(&self, state: Self::State) -> Option<u64> {
                digest_of_parts([$(self.$i.digest_state(state.$i)),+])
            }
        }

        /// The first part that keeps values gets them, after the others have seen them.
        impl<V, $($part: Folder<V>),+> Folder<V> for ($($part,)+) {
            type State = ($($part::State,)+);
            type Leaf = ($($part::Leaf,)+);
            const KEEPS: bool = $($part::KEEPS)||+;

            inlined! {
                fn resume(&mut self, state: Self::State, position: u64) {
                    $(self.$i.resume(state.$i, position);)+
                }
                fn add(&mut self, value: &V, position: u64) {
                    $(self.$i.add(value, position);)+
                }
                fn keep(&mut self, value: V, position: u64) {
                    let mut passed = false;
                    $(if !$part::KEEPS || replace(&mut passed, true) { self.$i.add(&value, position) })+
                    $(if $part::KEEPS { return self.$i.keep(value, position) })+
                }
                fn add_group<'v>(&mut self, group: impl Group<'v, V>, first: u64) where V: 'v {
                    $(self.$i.add_group(group, first);)+
                }
                fn add_to_leaf(&mut self, leaf: &mut Self::Leaf, value: &V, position: u64) {
                    $(self.$i.add_to_leaf(&mut leaf.$i, value, position);)+
                }
                fn join_leaves(&mut self, [a, b, c, d]: [Self::Leaf; 4], first: u64) {
                    $(self.$i.join_leaves([a.$i, b.$i, c.$i, d.$i], first);)+
                }
                fn finish(&mut self) -> Self::State {
                    ($(self.$i.finish(),)+)
                }
            }
        }

        impl<V, $($part: Aggregate<V>),+> Keys<V, ($($part::State,)+)> for &($($part,)+) {
            const KEYED: bool = $(is_keyed::<V, $part>())||+;

            #[inline(always)]
            fn route(&self, value: &V) -> usize {
                $(if is_keyed::<V, $part>() { return self.$i.keys().route(value) })+
                0
            }

            fn add_sorted(&self, state: &mut ($($part::State,)+), values: impl Sorted<V>) {
                values.in_order(|value, position| {
                    let mut passed = false;
                    $(if !is_keyed::<V, $part>() || replace(&mut passed, true) {
                        self.$i.add(&mut state.$i, value, position);
                    })+
                });
                $(if is_keyed::<V, $part>() { return self.$i.keys().add_sorted(&mut state.$i, values) })+
            }

            fn partition(&self, state: ($($part::State,)+), partitions: u32) -> BTreeMap<u32, ($($part::State,)+)> {
                let mut dealt = BTreeMap::new();
                $(for (partition, part) in self.$i.keys().partition(state.$i, partitions) {
                    dealt.entry(partition).or_insert_with(|| self.empty()).$i = part;
                })+
                dealt
            }
        }
    };
}
for_tuples!(tuple);
