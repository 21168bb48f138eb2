//! Loops that do nothing for an item whose state is all zeros.
//!
//! The other items change places with those until they fill the first slots, and only these are run.
//! Unlike in a [packed](super::packed) loop, arrays move too, so the steps run as they otherwise would.

use mithra_core::plumbing::Lane;

use super::compiled::{Place, Sifting};
use super::machine::Tile;
use crate::simd::Quad;

impl<Q: Quad> Tile<'_, Q> {
    /// Has `steps` run on at least the items for which they do something.
    pub(super) fn sifted(&mut self, sifting: &Sifting, steps: impl FnOnce(&mut Self)) {
        let (len, quads) = (self.lanes.len, self.memory.len);
        let mut words = vec![0; len];
        for &place in &sifting.state {
            let state = Q::slots(self.memory.get(place));
            words.iter_mut().zip(state).for_each(|(word, &x)| *word |= x.into().to_bits());
        }
        let busy = words.iter().filter(|&&word| word != 0).count();
        if self.is_partial() || 4 * busy > 3 * len {
            return steps(self);
        }
        let idle = (0..busy).filter(|&slot| words[slot] == 0);
        let swaps = Vec::from_iter(idle.zip((busy..len).filter(|&slot| words[slot] != 0)));
        self.swap(sifting, &swaps);
        for entry in sifting.arrays.iter().flat_map(|array| array.first..array.first + array.len) {
            let slots = Q::slots_mut(self.memory.get_mut(Place::Register(entry)));
            swaps.iter().for_each(|&(to, from)| slots[to] = slots[from]);
        }
        if busy > 0 {
            self.use_slots(busy.next_multiple_of(Q::ITEMS));
            steps(self);
            (self.lanes.len, self.memory.len) = (len, quads);
        }
        // Some instructions run on more slots than others, which leaves anything in those.
        for &place in &sifting.state {
            Q::slots_mut(self.memory.get_mut(place))[busy..].fill(Lane::from_word(0));
        }
        self.swap(sifting, &swaps);
    }

    fn swap(&mut self, sifting: &Sifting, swaps: &[(usize, usize)]) {
        for &place in &sifting.registers {
            let slots = Q::slots_mut(self.memory.get_mut(place));
            swaps.iter().for_each(|&(a, b)| slots.swap(a, b));
        }
        if !self.lanes.items.is_empty() {
            swaps.iter().for_each(|&(a, b)| self.lanes.items.swap(a, b));
        }
    }
}
