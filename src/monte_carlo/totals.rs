//! The aggregator of a run, and the stored form of its state.

use std::fmt;

use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::aggregate::roles::{Digest, Folder, Group, Outputs, Reduction, TallySums};
use crate::aggregate::{Aggregate, At, Moments, Sum, Summary, Tallied};
use crate::{Associative, Leaf, Result};

/// The sums of the first two outputs, and the moments of each of the rest.
type Sums = (At<Sum>, At<Sum>, Vec<At<Moments>>);
type SumsState = <Sums as Aggregate<Vec<f64>>>::State;

/// Those, and the kernel's tallies.
#[derive(Clone, Debug)]
pub(super) struct Totalling(Sums);

/// One replicate's totals.
pub(super) struct Totals {
    pub(super) sums: [f64; 2],
    pub(super) moments: Vec<Summary>,
    pub(super) tallies: Tallied,
}

/// What a run keeps of a node of its tree.
#[derive(Clone, Debug)]
pub struct State(SumsState, TallySums);

impl Totalling {
    pub(super) fn new(outputs: usize) -> Self {
        Self((At(0, Sum), At(1, Sum), (2..outputs).map(|output| At(output, Moments)).collect()))
    }
}

impl Aggregate<Vec<f64>> for Totalling {
    type State = State;
    type Law = Associative;
    type Output = Totals;

    fn empty(&self) -> State {
        State(Aggregate::<Vec<f64>>::empty(&self.0), TallySums::default())
    }

    fn add(&self, state: &mut State, value: &Vec<f64>, position: u64) {
        self.0.add(&mut state.0, value, position);
    }

    fn merge(&self, left: &mut State, right: State) {
        Aggregate::<Vec<f64>>::merge(&self.0, &mut left.0, right.0);
        left.1.merge(right.1);
    }

    fn output(&self, State(sums, tallies): State) -> Result<Totals> {
        let (first, second, moments) = Aggregate::<Vec<f64>>::output(&self.0, sums)?;
        Ok(Totals { sums: [first, second], moments, tallies: tallies.output()? })
    }

    fn folder(&self, leaf: Leaf) -> impl Folder<Vec<f64>, State = State> {
        TotalsFolder(Aggregate::<Vec<f64>>::folder(&self.0, leaf))
    }

    fn reduction<'a>(&'a self, outputs: &Outputs<'a, Vec<f64>>) -> Option<Reduction<'a, State>> {
        Some(self.0.reduction(outputs)?.map(|sums| State(sums, TallySums::default())))
    }

    fn tallies<'s>(&self, state: &'s mut State) -> Option<&'s mut TallySums> {
        Some(&mut state.1)
    }

    fn identify(&self, digest: &mut Digest) {
        Aggregate::<Vec<f64>>::identify(&self.0, digest);
    }
}

struct TotalsFolder<F>(F);

impl<F: Folder<Vec<f64>, State = SumsState>> Folder<Vec<f64>> for TotalsFolder<F> {
    type State = State;
    type Leaf = ();

    fn resume(&mut self, _: State, _: u64) {
        unreachable!("a leaf is one position")
    }

    #[inline(always)]
    fn add(&mut self, value: &Vec<f64>, position: u64) {
        self.0.add(value, position);
    }

    #[inline(always)]
    fn add_group<'v>(&mut self, group: impl Group<'v, Vec<f64>>, first: u64) {
        self.0.add_group(group, first);
    }

    fn finish(&mut self) -> State {
        State(self.0.finish(), TallySums::default())
    }
}

/// With no tallies it is the tuple of the sums. With them, an empty list stands for the moments, of
/// which there is always one, and is followed by those and by the tallies.
impl Serialize for State {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let Self(sums @ (first, second, moments), tallies) = self;
        if tallies.is_empty() {
            sums.serialize(writer)
        } else {
            (first, second, &moments[..0], moments, tallies).serialize(writer)
        }
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        struct Fields;
        impl<'de> Visitor<'de> for Fields {
            type Value = State;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("the totals of a Monte Carlo run")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<State, A::Error> {
                let mut sums: SumsState =
                    (next(&mut fields)?, next(&mut fields)?, next(&mut fields)?);
                if !sums.2.is_empty() {
                    return Ok(State(sums, TallySums::default()));
                }
                sums.2 = next(&mut fields)?;
                Ok(State(sums, next(&mut fields)?))
            }
        }
        reader.deserialize_tuple(5, Fields)
    }
}

fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(fields: &mut A) -> Result<T, A::Error> {
    fields.next_element()?.ok_or_else(|| A::Error::custom("the totals end early"))
}
