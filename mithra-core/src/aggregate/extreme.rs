//! The least and the greatest value, and where they are.

use serde::{Deserialize, Serialize};

use super::Aggregate;
use super::roles::{Digest, Outputs, Reduction};
use crate::error::Result;
use crate::law::Associative;
use crate::program::reducer::Reducer;
use crate::tree::Leaf;

/// A value, with its item's position in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ranked<V> {
    /// The value.
    pub value: V,
    /// Its position: for a slice or a range from 0, its index.
    pub position: u64,
}

/// Whether a value is NaN, or holds one.
#[inline(always)]
pub(super) fn is_unordered<V: PartialOrd>(value: &V) -> bool {
    value.partial_cmp(value).is_none()
}

macro_rules! extreme {
    ($(#[$doc:meta])* $name:ident, $no_better:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        impl $name {
            #[inline(always)]
            fn keeps<V: PartialOrd>(best: &Option<Ranked<V>>, later: &V) -> bool {
                best.as_ref().is_some_and(|best| later.$no_better(&best.value) || is_unordered(&best.value))
            }
        }

        impl<V: PartialOrd + Clone + Send> Aggregate<V> for $name {
            type State = Option<Ranked<V>>;
            type Law = Associative;
            type Output = Option<Ranked<V>>;

            inlined! {
                fn empty(&self) -> Self::State { None }
                fn add(&self, best: &mut Self::State, value: &V, position: u64) {
                    if !Self::keeps(best, value) {
                        *best = Some(Ranked { value: value.clone(), position });
                    }
                }
                fn merge(&self, left: &mut Self::State, right: Self::State) {
                    if right.as_ref().is_some_and(|right| !Self::keeps(left, &right.value)) {
                        *left = right;
                    }
                }
                fn output(&self, best: Self::State) -> Result<Self::Output> { Ok(best) }
                fn leaf(&self) -> Leaf { Leaf::ANY }
            }

            fn reduction<'a>(&'a self, outputs: &Outputs<'a, V>) -> Option<Reduction<'a, Self::State>> {
                let (reducer, lend) = (Reducer::$name(outputs.range.start), outputs.lend.clone());
                (outputs.range.len() == 1).then(|| Reduction::of(reducer, move |piece, words| {
                    let (mut best, position) = (None, piece.start + f64::from_bits(words[1]) as u64);
                    lend(f64::from_bits(words[0]), &mut |value| self.add(&mut best, value, position));
                    Some(best)
                }))
            }

            fn identify(&self, digest: &mut Digest) {
                digest.bytes(stringify!($name));
            }
        }
    };
}

extreme! {
    /// The least value and its position, or `None` for no values.
    ///
    /// Of equal values the first wins, and the first NaN beats all. NaN apart, the order must be
    /// total.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let least = Job::over(vec![3, 1, 1]).aggregate(Min).run(&Serial)?.unwrap();
    /// assert_eq!((least.value, least.position), (1, 1));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    Min, ge
}

extreme! {
    /// The greatest value and its position, or `None` for no values. Ties and NaN are as for [`Min`].
    Max, le
}
