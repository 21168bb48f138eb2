//! A tuple of aggregators runs in one pass, with its weakest law and its largest leaf.

use std::ops::Range;

use super::Aggregate;
use super::states::digest_of_parts;
use crate::error::Result;
use crate::fingerprint::Digest;
use crate::law::Law;
use crate::program::reducer::{Reduced, Reducer, Sample};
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
                fn add_all(&self, state: &mut Self::State, values: &[V], first: u64) {
                    $(self.$i.add_all(&mut state.$i, values, first);)+
                }
                fn add_to_leaf(&self, leaf: &mut Self::State, aside: &mut Self::State, value: &V, position: u64) {
                    $(self.$i.add_to_leaf(&mut leaf.$i, &mut aside.$i, value, position);)+
                }
                fn take_aside(&self, node: &mut Self::State, aside: Self::State) {
                    $(self.$i.take_aside(&mut node.$i, aside.$i);)+
                }
                fn lower(&self, outputs: Range<usize>, reducers: &mut Vec<Reducer>) -> Option<()> {
                    $(self.$i.lower(outputs.clone(), reducers)?;)+
                    Some(())
                }
                fn raise(&self, outputs: usize, reduced: &mut Reduced<'_>, sample: Sample<'_, V>) -> Option<Self::State> {
                    Some(($(self.$i.raise(outputs, reduced, sample)?,)+))
                }
            }

            fn identify(&self, digest: &mut Digest) {
                $(self.$i.identify(digest.bytes("part"));)+
                digest.bytes("tuple");
            }

            fn digest_state(&self, state: Self::State) -> Option<u64> {
                digest_of_parts([$(self.$i.digest_state(state.$i)),+])
            }
        }
    };
}
for_tuples!(tuple);
