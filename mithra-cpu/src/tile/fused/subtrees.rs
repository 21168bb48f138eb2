//! Joins the subtrees of one turn of a compiled loop, until a vector holds them all.
//!
//! Each level pairs the lanes of two vectors by the cheapest shuffle, which leaves them out of order.
//! Only the last vector is put right.

use mithra_core::plumbing::Float;

use crate::jit::Floats;
use crate::tile::reduce::folds::Fold;

/// The words of a subtree's state in each lane.
#[derive(Clone)]
struct States<'g> {
    words: Vec<Floats<'g, f64>>,
    /// The items in each subtree.
    count: u32,
    /// By lane: its subtree's place among them.
    order: Vec<usize>,
}

/// Those that wait for their right siblings, the highest first.
#[derive(Clone, Default)]
pub(super) struct Subtrees<'g>(Vec<States<'g>>);

impl<'g> Subtrees<'g> {
    /// Adds the next subtrees of four.
    pub(super) fn push(&mut self, fold: Fold, words: Vec<Floats<'g, f64>>) {
        let lanes = words[0].lanes();
        let mut right = States { words, count: 4, order: (0..lanes).collect() };
        while let Some(left) = self.0.pop_if(|left| left.count == right.count) {
            // Siblings share 16 bytes if the lanes are in order, and otherwise are 16 bytes apart.
            let by_block = !left.order.is_sorted();
            let siblings = |word: usize| left.words[word].unzip(right.words[word], by_block);
            let words = fold.join(siblings, left.words[0].constant(left.count.into()));
            let parent = |side: usize, lane: usize| (side * lanes + left.order[lane]) / 2;
            let order = (0..lanes).map(|lane| match by_block {
                true => parent(2 * lane / lanes, (lane / 2 * 4 + lane % 2) % lanes),
                false => parent(lane % 2, lane - lane % 2),
            });
            right = States { words, count: 2 * left.count, order: order.collect() };
        }
        self.0.push(right);
    }

    /// Each word of the states, in order, once there is one vector of them.
    pub(super) fn whole(&self) -> impl Iterator<Item = Floats<'g, f64>> {
        let [States { words, order, .. }] = &self.0[..] else {
            unreachable!("a turn has a power of two")
        };
        let lane = |place| order.iter().take_while(|&&other| other != place).count();
        words.iter().map(move |&word| if order.is_sorted() { word } else { word.permuted(lane) })
    }
}
