//! The reducers, a tile at a time.
//!
//! Those that round follow the job's tree. A quad of their states holds neighbouring subtrees of one
//! size, row after row. Two such quads join into one of twice the size by pairing each even subtree
//! with the odd one after it.

mod exact;
mod extreme;
pub(super) mod folds;
mod histogram;
mod quantiles;
mod rules;
mod sums;

use mithra_core::plumbing::Reducer;

use super::GROUP;
use super::machine::Machine;
use crate::simd::{Doubles, Quad};
use exact::ExactSums;
use extreme::Extreme;
use histogram::Histogram;
use quantiles::Quantiles;
use rules::ByRule;
use sums::{SpreadRule, SumRule, Unrolled};

/// One reducer's progress through a node.
pub(super) trait TileReducer<Q: Quad> {
    /// The fewest positions in a node that it can take, beyond one group.
    fn least_node(&self) -> u64 {
        0
    }
    /// Adds the whole groups that the machine has just run.
    fn add(&mut self, machine: &Machine<'_, Q>);
    /// Appends the words of the node, and starts afresh.
    fn finish(&mut self, words: &mut Vec<u64>);
}

/// The one for `reducer`, in a job whose leaves have `leaf` positions.
pub(super) fn tile_reducer<'a, Q: Quad>(
    level: Q::Level,
    reducer: &'a Reducer,
    leaf: u64,
) -> Box<dyn TileReducer<Q> + 'a> {
    let output = reducer.outputs().start;
    match reducer {
        Reducer::Sum(_) if leaf == 1 => Box::new(Unrolled::<_, SumRule, 1>::new(level, output)),
        Reducer::Spread(_) if leaf == 1 => {
            Box::new(Unrolled::<_, SpreadRule, 3>::new(level, output))
        }
        Reducer::Sum(_) | Reducer::Spread(_) | Reducer::Covariance(_) | Reducer::Traced(..) => {
            Box::new(ByRule::new(level, reducer, leaf))
        }
        Reducer::Min(_) => Box::new(Extreme::new(level, output, -1.0)),
        Reducer::Max(_) => Box::new(Extreme::new(level, output, 1.0)),
        Reducer::Histogram(_, edges) => Box::new(Histogram::new(level, output, edges)),
        Reducer::Quantiles(_) => Box::new(Quantiles::new(level, output)),
        Reducer::Exact(_, grid) => Box::new(ExactSums::new(level, output, grid)),
    }
}

/// The items of one group as doubles, placed so that each lane has four neighbours, one in each.
#[inline(always)]
fn neighbours<Q: Quad>(quads: &[Q]) -> [Doubles<Q::Level>; GROUP] {
    let mut doubles = [quads[0].widen(0); GROUP];
    for i in 1..GROUP {
        doubles[i] = quads[i / Q::WIDE].widen(i % Q::WIDE);
    }
    Doubles::transpose(doubles)
}
