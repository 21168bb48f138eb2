//! The registers of a tile, and the loops that run over them.

use fearless_simd::Simd;
use mithra_core::plumbing::{Float, entry};

use super::GROUP;
use super::code::{Array, Code, Place};
use crate::simd::Quad;

/// What the registers may take of the level-1 cache.
const CACHE_BYTES: usize = 1 << 15;
/// Past this, a longer register saves nothing.
const REGISTER_BYTES: usize = 1 << 12;

/// A place, resolved.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    start: usize,
    /// Zero for a shared place, whose one quad stands for all.
    mask: usize,
}

impl Slot {
    #[inline(always)]
    fn at(self, quad: usize) -> usize {
        self.start + (quad & self.mask)
    }

    fn is_shared(self) -> bool {
        self.mask == 0
    }
}

pub(super) struct Memory<Q: Quad> {
    pub(super) level: Q::Level,
    /// The shared places, then the registers.
    quads: Vec<Q>,
    shared: usize,
    /// The quads in a register: a power of two.
    pub(super) capacity: usize,
    /// How many of them the current tile uses.
    pub(super) len: usize,
    /// The register that each drawn place now means.
    pub(super) drawn: Vec<usize>,
}

impl<Q: Quad> Memory<Q> {
    pub(super) fn new(level: Q::Level, code: &Code) -> Self {
        let bytes = (CACHE_BYTES / (code.registers + 1)).min(REGISTER_BYTES);
        let capacity = 1 << (bytes / size_of::<Q>()).max(GROUP).ilog2();
        let mut quads: Vec<Q> = code.shared.iter().map(|&value| Q::splat(level, value)).collect();
        quads.resize(quads.len() + code.registers * capacity, Q::splat(level, 0.0));
        Self {
            level,
            quads,
            shared: code.shared.len(),
            capacity,
            len: 0,
            drawn: code.drawn.clone(),
        }
    }

    #[inline]
    pub(super) fn slot(&self, place: Place) -> Slot {
        let register = match place {
            Place::Shared(start) => return Slot { start, mask: 0 },
            Place::Register(register) => register,
            Place::Drawn(number) => self.drawn[number],
        };
        Slot { start: self.shared + register * self.capacity, mask: usize::MAX }
    }

    fn len_of(&self, slot: Slot) -> usize {
        if slot.is_shared() { 1 } else { self.len }
    }

    pub(super) fn get(&self, place: Place) -> &[Q] {
        let slot = self.slot(place);
        &self.quads[slot.start..][..self.len_of(slot)]
    }

    pub(super) fn get_mut(&mut self, place: Place) -> &mut [Q] {
        let slot = self.slot(place);
        let len = self.len_of(slot);
        &mut self.quads[slot.start..][..len]
    }

    /// The whole of consecutive registers.
    pub(super) fn registers_mut(&mut self, Array { first, len }: Array) -> &mut [Q] {
        &mut self.quads[self.shared + first * self.capacity..][..len * self.capacity]
    }

    /// Sets each quad of `to` to `function` of those of `from`. Mark it `#[inline(always)]`.
    #[inline(always)]
    pub(super) fn compute<const N: usize>(
        &mut self,
        to: Place,
        from: [Place; N],
        function: impl Fn([Q; N]) -> Q,
    ) {
        let (to, from) = (self.slot(to), from.map(|place| self.slot(place)));
        let (len, quads) = (self.len_of(to), &mut self.quads[..]);
        self.level.vectorize(
            #[inline(always)]
            move || {
                for i in 0..len {
                    let mut operands = [quads[from[0].at(i)]; N];
                    for n in 1..N {
                        operands[n] = quads[from[n].at(i)];
                    }
                    quads[to.start + i] = function(operands);
                }
            },
        );
    }

    pub(super) fn copy(&mut self, to: Place, from: Place) {
        self.compute(
            to,
            [from],
            #[inline(always)]
            |[quad]| quad,
        );
    }

    pub(super) fn fill(&mut self, to: Place, value: f64) {
        let (level, quads) = (self.level, self.get_mut(to));
        level.vectorize(
            #[inline(always)]
            || quads.fill(Q::splat(level, value)),
        );
    }

    /// The entry of `len` that `index` names, if all items name the same.
    pub(super) fn shared_entry(&self, index: Place, len: usize) -> Option<usize> {
        self.slot(index).is_shared().then(|| entry(self.get(index)[0].row(0)[0].into(), len))
    }

    pub(super) fn look_up(&mut self, to: Place, table: &[f64], index: Place) {
        if let Some(entry) = self.shared_entry(index, table.len()) {
            return self.fill(to, table[entry]);
        }
        self.compute(
            to,
            [index],
            #[inline(always)]
            |[mut quad]| {
                for row in 0..4 {
                    for lane in quad.row_mut(row) {
                        *lane = lane.constant(table[entry((*lane).into(), table.len())]);
                    }
                }
                quad
            },
        );
    }

    pub(super) fn load(&mut self, to: Place, array: Array, index: Place) {
        let to_slot = self.slot(to);
        match self.shared_entry(index, array.len) {
            Some(entry) => self.copy(to, Place::Register(array.first + entry)),
            None => self.move_lanes(array, index, |entry| (to_slot, entry)),
        }
    }

    pub(super) fn store(&mut self, array: Array, index: Place, value: Place) {
        let value_slot = self.slot(value);
        match self.shared_entry(index, array.len) {
            Some(entry) => self.copy(Place::Register(array.first + entry), value),
            None => self.move_lanes(array, index, |entry| (entry, value_slot)),
        }
    }

    /// Copies one number for each item. `ends` gives where to and from, given the item's entry.
    fn move_lanes(&mut self, array: Array, index: Place, ends: impl Fn(Slot) -> (Slot, Slot)) {
        let index = self.slot(index);
        for (i, row) in (0..self.len).flat_map(|i| (0..4).map(move |row| (i, row))) {
            for lane in 0..Q::LANES {
                let entry = entry(self.quads[index.at(i)].row(row)[lane].into(), array.len);
                let (to, from) = ends(self.slot(Place::Register(array.first + entry)));
                self.quads[to.at(i)].row_mut(row)[lane] = self.quads[from.at(i)].row(row)[lane];
            }
        }
    }
}
