//! The registers of a tile, and the loops that run over them.

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::plumbing::{Float, entry};

use super::GROUP;
use super::chain::{self, Address, Link};
use super::compiled::{Array, Compiled, Place};
use crate::simd::Quad;

/// What the registers may take of the level-1 cache.
const CACHE_BYTES: usize = 1 << 15;
/// Past this, a longer register saves nothing.
const REGISTER_BYTES: usize = 1 << 12;

pub(super) struct Memory<Q: Quad> {
    pub(super) level: Q::Level,
    pub(super) shared: Vec<Q::Lane>,
    /// The registers, after one group of scratch so that no address is 0.
    quads: Vec<Q>,
    /// The quads in a register: a power of two.
    pub(super) capacity: usize,
    /// How many of them the current tile uses.
    pub(super) len: usize,
    /// For each drawn place, the register that it now means, and the links that read it.
    drawn: Vec<(usize, Vec<usize>)>,
    /// The code's links, as their places now stand.
    links: Vec<Link<Address>>,
}

impl<Q: Quad> Memory<Q> {
    pub(super) fn new(level: Q::Level, code: &Compiled) -> Self {
        // A loop that draws has enough arithmetic to hide the wait for the level-2 cache.
        let budget = if code.drawn.is_empty() { CACHE_BYTES } else { 2 * CACHE_BYTES };
        let bytes = (budget / (code.registers + 1)).min(REGISTER_BYTES);
        let capacity = 1 << (bytes / size_of::<Q>()).max(GROUP).ilog2();
        let mut memory = Self {
            level,
            shared: code.shared.iter().map(|&value| Q::Lane::default().constant(value)).collect(),
            quads: vec![Q::splat(level, 0.0); GROUP + code.registers * capacity],
            capacity,
            len: 0,
            drawn: code.drawn.iter().map(|&first| (first, Vec::new())).collect(),
            links: Vec::new(),
        };
        for (number, link) in code.links.iter().enumerate() {
            for place in link.load.into_iter().chain(link.operands) {
                if let Place::Drawn(drawn) = place {
                    memory.drawn[drawn].1.push(number);
                }
            }
        }
        memory.drawn.iter_mut().for_each(|(_, readers)| readers.dedup());
        memory.links = code.links.iter().map(|link| memory.resolve(link)).collect();
        memory
    }

    #[inline]
    fn address(&self, place: Place) -> Address {
        match place {
            Place::Shared(number) => Address::shared(number),
            _ => Address::register::<Q>(self.start(place)),
        }
    }

    fn resolve(&self, &Link { load, opcode, operands, store }: &Link<Place>) -> Link<Address> {
        let address = |place| self.address(place);
        Link {
            load: load.map(address),
            opcode,
            operands: operands.map(address),
            store: store.map(address),
        }
    }

    /// Makes a drawn place mean another register.
    pub(super) fn turn(&mut self, code: &Compiled, drawn: usize, register: usize) {
        self.drawn[drawn].0 = register;
        for i in 0..self.drawn[drawn].1.len() {
            let number = self.drawn[drawn].1[i];
            self.links[number] = self.resolve(&code.links[number]);
        }
    }

    /// The first quad of a place that is not shared.
    #[inline]
    fn start(&self, place: Place) -> usize {
        GROUP
            + self.capacity
                * match place {
                    Place::Register(register) => register,
                    Place::Drawn(number) => self.drawn[number].0,
                    Place::Shared(_) => unreachable!("a shared value has no register"),
                }
    }

    #[inline]
    pub(super) fn get(&self, place: Place) -> &[Q] {
        &self.quads[self.start(place)..][..self.len]
    }

    #[inline]
    pub(super) fn get_mut(&mut self, place: Place) -> &mut [Q] {
        let start = self.start(place);
        &mut self.quads[start..][..self.len]
    }

    /// The whole of consecutive registers.
    pub(super) fn registers_mut(&mut self, Array { first, len }: Array) -> &mut [Q] {
        &mut self.quads[GROUP + first * self.capacity..][..len * self.capacity]
    }

    pub(super) fn run_chain(&mut self, links: Range<usize>) {
        chain::run(self.level, &self.links[links], &mut self.quads, &self.shared, self.len);
    }

    /// Sets each quad of `to` to `function` of that of `from`. Mark it `#[inline(always)]`.
    #[inline(always)]
    pub(super) fn compute(&mut self, to: Place, from: Place, function: impl Fn(Q) -> Q) {
        let (to, from, len, quads) =
            (self.start(to), self.start(from), self.len, &mut self.quads[..]);
        self.level.vectorize(
            #[inline(always)]
            move || {
                for i in 0..len {
                    quads[to + i] = function(quads[from + i]);
                }
            },
        );
    }

    fn copy(&mut self, to: Place, from: Place) {
        match from {
            Place::Shared(number) => self.fill(to, self.shared[number].into()),
            _ => self.compute(
                to,
                from,
                #[inline(always)]
                |quad| quad,
            ),
        }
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
        if let Place::Shared(number) = index {
            Some(entry(self.shared[number].into(), len))
        } else {
            None
        }
    }

    pub(super) fn look_up(&mut self, to: Place, table: &[f64], index: Place) {
        self.compute(
            to,
            index,
            #[inline(always)]
            |quad| quad.look_up(table),
        );
    }

    pub(super) fn load(&mut self, to: Place, array: Array, index: Place) {
        if let Some(entry) = self.shared_entry(index, array.len) {
            return self.copy(to, Place::Register(array.first + entry));
        }
        let to = self.start(to);
        self.move_lanes(array, index, |entry, i| (to + i, entry));
    }

    pub(super) fn store(&mut self, array: Array, index: Place, value: Place) {
        if let Some(entry) = self.shared_entry(index, array.len) {
            return self.copy(Place::Register(array.first + entry), value);
        }
        let (from, stride) = match value {
            Place::Shared(number) => {
                self.quads[0] = Q::splat_lane(self.level, self.shared[number]);
                (0, 0)
            }
            _ => (self.start(value), 1),
        };
        self.move_lanes(array, index, |entry, i| (entry, from + stride * i));
    }

    /// Copies one number for each item. `ends` gives the quads to and from which, given the one that
    /// has the item's entry and the item's own within a register.
    fn move_lanes(
        &mut self,
        array: Array,
        index: Place,
        ends: impl Fn(usize, usize) -> (usize, usize),
    ) {
        let (index, first) = (self.start(index), self.start(Place::Register(array.first)));
        let (len, capacity, quads) = (self.len, self.capacity, &mut self.quads[..]);
        self.level.vectorize(
            #[inline(always)]
            move || {
                for i in 0..len {
                    quads[index + i].each_entry(array.len, |row, lane, entry| {
                        let (to, from) = ends(first + entry * capacity + i, i);
                        quads[to].row_mut(row)[lane] = quads[from].row(row)[lane];
                    });
                }
            },
        );
    }
}
