//! Loops that items leave at different steps, and branches.
//!
//! The items that enter are packed into the first slots of registers of their own. When one leaves,
//! its state goes back to the slot that it came from, and the last item takes its lane. So no lane
//! idles but in the last vector, and all items are always at one step.

use mithra_core::plumbing::{Lane, entry};

use super::compiled::{Array, Compiled, Instruction, Packing, Place};
use super::machine::{Tile, Turn};
use super::memory::Memory;
use crate::simd::{Level, Quad};

/// The items that a tile's instructions now work on.
#[derive(Clone, Default)]
pub(super) struct Lanes {
    /// By slot, for a whole register: the item's distance from the tile's first.
    pub(super) items: Vec<u64>,
    /// The slots in use.
    pub(super) len: usize,
    /// By slot: the slot outside the loop. It is empty outside any.
    homes: Vec<u32>,
    /// The slots that have just left, and the moves that fill them.
    left: Vec<u32>,
    moves: Vec<[u32; 2]>,
}

impl Lanes {
    /// Those of a whole tile of this many items.
    pub(super) fn of_tile<Q: Quad>(len: usize) -> Self {
        let mut items = vec![0; len];
        (0..len).for_each(|item| items[Q::slot(item)] = item as u64);
        Self { items, ..Self::default() }
    }

    pub(super) fn are_packed(&self) -> bool {
        !self.homes.is_empty()
    }

    /// Fills the slots that have `left` from the end.
    fn close_up(&mut self) {
        // From the last, so that whatever is at the end by then is staying.
        self.moves.clear();
        self.moves.extend(
            self.left.iter().rev().zip(1..).map(|(&to, back)| [to, self.len as u32 - back]),
        );
        apply(&self.moves, &mut self.items);
        apply(&self.moves, &mut self.homes);
        self.len -= self.left.len();
    }
}

fn apply<T: Copy>(moves: &[[u32; 2]], slots: &mut [T]) {
    moves.iter().for_each(|&[to, from]| slots[to as usize] = slots[from as usize]);
}

impl<Q: Quad> Memory<Q> {
    /// Copies between two registers, given the slots to and from which.
    fn transfer(&mut self, [to, from]: [Place; 2], slots: impl Iterator<Item = [u32; 2]>) {
        if let Place::Shared(number) = from {
            return slots
                .for_each(|[slot, _]| self.set_lane(to, slot as usize, self.shared[number]));
        }
        let [to, from] = [to, from].map(|place| self.start(place) * Q::ITEMS);
        let all = Q::slots_mut(&mut self.quads);
        slots.for_each(|[a, b]| all[to + a as usize] = all[from + b as usize]);
    }
}

impl<Q: Quad> Tile<'_, Q> {
    /// Narrows the work to the first `len`, and what fills the interpreter's last block.
    pub(super) fn use_slots(&mut self, len: usize) {
        self.lanes.len = len;
        self.memory.len =
            len.div_ceil(Q::ITEMS).next_multiple_of(if Q::Level::ROOMY { 4 } else { 2 });
    }

    pub(super) fn repeat_packed(
        &mut self,
        code: &Compiled,
        (number, packing): (usize, &Packing),
        body: &[Instruction],
        outer: Turn,
    ) {
        let mut lanes = std::mem::take(&mut self.spare_lanes[number]);
        self.memory.find_slots(packing.enter, self.lanes.len, false, &mut lanes.homes);
        if self.is_partial() {
            lanes.homes.retain(|&slot| self.wanted.contains(&self.lanes.items[slot as usize]));
        }
        lanes.len = lanes.homes.len();
        lanes.items.resize(self.lanes.items.len(), 0);
        if lanes.len == self.lanes.len {
            lanes.items[..lanes.len].copy_from_slice(&self.lanes.items[..lanes.len]);
            packing.entries.iter().for_each(|&[within, outside]| self.memory.copy(within, outside));
        } else {
            for (item, &home) in lanes.items.iter_mut().zip(&lanes.homes) {
                *item = self.lanes.items[home as usize];
            }
            for &registers in &packing.entries {
                self.memory
                    .transfer(registers, (0..).zip(&lanes.homes).map(|(slot, &home)| [slot, home]));
            }
        }

        let (outside, quads, steps) =
            (std::mem::replace(&mut self.lanes, lanes), self.memory.len, &code.loops[number]);
        for i in 0..steps.count {
            if self.lanes.len == 0 {
                break;
            }
            self.use_slots(self.lanes.len);
            let turn = self.begin_step(steps, number, i, outer);
            self.execute(code, body, turn);
            self.let_leave(code, packing, packing.again.filter(|_| i + 1 < steps.count));
        }
        self.memory.len = quads;
        self.spare_lanes[number] = std::mem::replace(&mut self.lanes, outside);
    }

    /// Ends a step. All items leave but those for which `again` holds.
    fn let_leave(&mut self, code: &Compiled, packing: &Packing, again: Option<Place>) {
        let (lanes, memory) = (&mut self.lanes, &mut self.memory);
        lanes.left.clear();
        match again {
            Some(again) => memory.find_slots(again, lanes.len, true, &mut lanes.left),
            None => lanes.left.extend(0..lanes.len as u32),
        }
        if lanes.left.is_empty() {
            return;
        }
        for &[within, outside] in &packing.exits {
            memory.transfer(
                [outside, within],
                lanes.left.iter().map(|&slot| [lanes.homes[slot as usize], slot]),
            );
        }
        lanes.close_up();
        for &[register, _] in &packing.entries {
            apply(&lanes.moves, Q::slots_mut(memory.get_mut(register)));
        }
        for &drawn in &packing.drawn {
            for register in memory.undrawn(code, drawn) {
                apply(&lanes.moves, Q::slots_mut(memory.get_mut(Place::Register(register))));
            }
        }
    }

    /// Calls `visit` with each packed slot, the register of the entry that it names, and its slot
    /// there: an array stays where its item began.
    pub(super) fn each_packed_entry(
        &mut self,
        array: Array,
        index: Place,
        visit: impl Fn(&mut Memory<Q>, usize, Place, usize),
    ) {
        for (slot, &item) in self.lanes.items[..self.lanes.len].iter().enumerate() {
            let entry = entry(self.memory.lane(index, slot).into(), array.len);
            visit(
                &mut self.memory,
                slot,
                Place::Register(array.first + entry),
                Q::slot(item as usize),
            );
        }
    }

    pub(super) fn clear_packed(&mut self, Array { first, len }: Array) {
        for register in (first..first + len).map(Place::Register) {
            for &item in &self.lanes.items[..self.lanes.len] {
                self.memory.set_lane(register, Q::slot(item as usize), Lane::from_word(0));
            }
        }
    }
}
