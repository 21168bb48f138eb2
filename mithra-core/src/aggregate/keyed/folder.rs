//! Fills a keyed state in the way that suits its size. All ways give the same bits.

use std::mem::{ManuallyDrop, needs_drop, take};

use super::groups::{Groups, Hints};
use super::{ByKey, Key, Pair};
use crate::aggregate::Aggregate;
use crate::aggregate::roles::{Folder, Keys, TABLES, Tree};
use crate::tree::Leaf;

/// From this many keys, values are added a run at a time, so that their searches overlap. Those of
/// keys such as text, which take longer to hash and compare, are once they leave the level-1 cache.
const MANY_KEYS: usize = 1 << 12;
const RUN: usize = 128;
/// From this many, they are first sorted among tables that fit the cache.
const SORTED_KEYS: usize = 1 << 17;
const SORTED_BYTES: usize = 1 << 25;

pub(super) struct KeyedFolder<'a, P: Pair, A: Aggregate<P::Value>> {
    by_key: &'a ByKey<A>,
    tree: Tree<'a, ByKey<A>, Groups<P::Key, A::State>>,
    /// The values that wait, with their positions.
    run: Vec<(u64, P)>,
    /// The same for each table, and how many. Once it sorts it goes on so, as a job's next range is
    /// likely to be like its last.
    sorted: Vec<Vec<(u64, P)>>,
    len: usize,
    /// The keys that a table had after the last flush, and so that a new one will come to have.
    expected: usize,
    hints: Box<Hints>,
}

impl<'a, P: Pair<Key: Key>, A: Aggregate<P::Value>> KeyedFolder<'a, P, A> {
    pub(super) fn new(by_key: &'a ByKey<A>, leaf: Leaf) -> Self {
        let tree = Tree::new::<P>(by_key, leaf);
        let (run, sorted, hints) = (Vec::new(), Vec::new(), Box::new([0; _]));
        Self { by_key, tree, run, sorted, len: 0, expected: 0, hints }
    }

    /// Moves any waiting values into the open leaf.
    #[cold]
    fn flush(&mut self) {
        let groups = &mut self.tree.state;
        self.by_key.add_run::<P>(groups, &self.run);
        self.run.clear();
        if take(&mut self.len) > 0 {
            // Tables have about as many keys as each other.
            let mut keys = 0_usize;
            for (run, table) in self.sorted.iter_mut().zip(groups.split()) {
                table.make_room(keys.min(run.len()).max(self.expected));
                self.by_key.add_run::<P>(table, run);
                keys = table.len();
                run.clear();
            }
            self.expected = keys;
        } else if groups.len() >= SORTED_KEYS {
            self.sorted.resize_with(TABLES, Vec::new);
        }
    }
}

impl<P: Pair<Key: Key>, A: Aggregate<P::Value>> Folder<P> for KeyedFolder<'_, P, A> {
    type State = Groups<P::Key, A::State>;
    type Leaf = ();
    const KEEPS: bool = true;

    fn resume(&mut self, groups: Self::State, position: u64) {
        Folder::<P>::resume(&mut self.tree, groups, position);
    }

    #[inline]
    fn add(&mut self, pair: &P, position: u64) {
        if self.run.len() + self.len > 0 {
            self.flush();
        }
        self.tree.add(pair, position);
    }

    #[inline(always)]
    fn keep(&mut self, pair: P, position: u64) {
        let pair = ManuallyDrop::new(pair);
        if position >= self.tree.open.end {
            self.flush();
            self.tree.state_at::<P>(position);
        }
        let full = if let Some(sorted) = self.sorted.first_chunk_mut::<TABLES>() {
            push(&mut sorted[self.by_key.route(&*pair)], position, pair);
            self.len += 1;
            self.len >= SORTED_BYTES / size_of::<(u64, P)>()
        } else if needs_drop::<P::Key>() && self.tree.state.is_cached() {
            // None waits in `run`: a table changes only once that is emptied.
            let (pair, inner) = (ManuallyDrop::into_inner(pair), &self.by_key.0);
            let (key, value) = pair.pair();
            let state = self.tree.state.hinted(&mut self.hints, key, || inner.empty());
            return inner.add(state, value, position);
        } else if !needs_drop::<P::Key>() && self.tree.state.len() < MANY_KEYS {
            return self.by_key.add(
                &mut self.tree.state,
                &ManuallyDrop::into_inner(pair),
                position,
            );
        } else {
            push(&mut self.run, position, pair);
            self.run.len() >= RUN
        };
        if full {
            self.flush();
        }
    }

    fn finish(&mut self) -> Self::State {
        self.flush();
        Folder::<P>::finish(&mut self.tree)
    }
}

/// A value that a panic would drop must lie in memory, and copying it from there right after its
/// fields were stored stalls the processor. So it is not dropped, and stays in registers.
#[inline(always)]
fn push<P>(run: &mut Vec<(u64, P)>, position: u64, pair: ManuallyDrop<P>) {
    run.extend(std::iter::once(pair).map(|pair| (position, ManuallyDrop::into_inner(pair))));
}
