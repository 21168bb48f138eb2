//! The registers of a tile, and the loops that run over them.

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::plumbing::{Lane, entry};

use super::GROUP;
use super::chain::{self, Address, Link};
use super::compiled::{Array, Compiled, Instruction, Place};
use crate::simd::Quad;

/// What the registers may take of the level-1 cache.
const CACHE_BYTES: usize = 1 << 15;
/// Past this, a longer register saves nothing.
const REGISTER_BYTES: usize = 1 << 12;
/// What they may take of the level-2 cache, where a loop's last items would otherwise
/// leave too little to share the cost of an instruction.
const FAR_BYTES: usize = 1 << 20;
/// The same of the level-3 cache beside long arrays, which are mostly gone through in order.
const ARRAY_BYTES: usize = 1 << 22;
/// A register's bytes beside long arrays, and in a loop that items leave at different steps.
const BESIDE_ARRAYS: usize = 1 << 11;
const FOR_STRAGGLERS: usize = 1 << 15;

pub(super) struct Memory<Q: Quad> {
    pub(super) level: Q::Level,
    pub(super) shared: Vec<Q::Lane>,
    /// The registers, after one group of scratch so that no address is 0.
    pub(super) quads: Vec<Q>,
    /// The quads in a register: a power of two.
    pub(super) capacity: usize,
    /// From one register to the next. Long ones are staggered, or they would crowd the same lines
    /// of the cache.
    pub(super) stride: usize,
    /// How many of them the current tile uses.
    pub(super) len: usize,
    /// For each drawn place, the register that it now means.
    drawn: Vec<usize>,
    /// The links that read any of those, in order.
    readers: Vec<usize>,
    /// The code's links, as their places stood when each last ran.
    links: Vec<Link<Address>>,
}

impl<Q: Quad> Memory<Q> {
    pub(super) fn new(level: Q::Level, code: &Compiled) -> Self {
        // A loop that draws has enough arithmetic to hide the wait for the level-2 cache.
        let budget = if code.drawn.is_empty() { CACHE_BYTES } else { 2 * CACHE_BYTES };
        // A program that is one compiled loop touches few of its registers.
        let scale = if let [Instruction::Fused(..)] = code.instructions[..] { 4 } else { 1 };
        let near = scale * (budget / (code.registers + 1)).min(REGISTER_BYTES);
        let straggles = code
            .loops
            .iter()
            .any(|steps| steps.packing.as_ref().is_some_and(|packing| packing.again.is_some()));
        let (wanted, room) = if straggles {
            (FOR_STRAGGLERS, FAR_BYTES)
        } else if code.loops.iter().any(|steps| steps.sifting.is_some()) {
            // About half of the items take that loop's steps.
            (2 * BESIDE_ARRAYS, ARRAY_BYTES)
        } else {
            (BESIDE_ARRAYS.min(budget / (code.registers - code.entries + 1)), ARRAY_BYTES)
        };
        let bytes = near.max(wanted.min(room / (code.registers + 1)));
        let capacity = 1 << (bytes / size_of::<Q>()).max(GROUP).ilog2();
        let stride = capacity + if bytes > REGISTER_BYTES { GROUP } else { 0 };
        let draws = |link: &Link<Place>| {
            link.load.into_iter().chain(link.operands).any(|place| matches!(place, Place::Drawn(_)))
        };
        let mut memory = Self {
            level,
            shared: code.shared.iter().map(|&bits| Q::Lane::from_word(bits)).collect(),
            quads: vec![Q::splat(level, 0.0); GROUP + code.registers * stride],
            capacity,
            stride,
            len: 0,
            drawn: code.drawn.clone(),
            readers: (0..code.links.len()).filter(|&number| draws(&code.links[number])).collect(),
            links: Vec::new(),
        };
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
    #[inline]
    pub(super) fn turn(&mut self, drawn: usize, register: usize) {
        self.drawn[drawn] = register;
    }

    /// The registers that hold the draws of a drawn place's later steps.
    pub(super) fn undrawn(&self, code: &Compiled, drawn: usize) -> Range<usize> {
        self.drawn[drawn] + 1..code.drawn[drawn] + 4
    }

    /// One quad of any place.
    #[inline(always)]
    pub(super) fn quad(&self, place: Place, quad: usize) -> Q {
        match place {
            Place::Shared(number) => Q::splat_lane(self.level, self.shared[number]),
            _ => self.quads[self.start(place) + quad],
        }
    }

    /// One slot of any place.
    #[inline(always)]
    pub(super) fn lane(&self, place: Place, slot: usize) -> Q::Lane {
        match place {
            Place::Shared(number) => self.shared[number],
            _ => Q::slots(&self.quads)[self.start(place) * Q::ITEMS + slot],
        }
    }

    #[inline(always)]
    pub(super) fn set_lane(&mut self, place: Place, slot: usize, value: Q::Lane) {
        let start = self.start(place) * Q::ITEMS;
        Q::slots_mut(&mut self.quads)[start + slot] = value;
    }

    /// Lists those of the first `len` slots of a place in which it is 0, or in which it is not.
    pub(super) fn find_slots(&self, place: Place, len: usize, zero: bool, found: &mut Vec<u32>) {
        let Place::Shared(number) = place else {
            return find_slots(self.level, self.get(place), len, zero, found);
        };
        found.clear();
        found.extend(0..if (self.shared[number].into() == 0.0) == zero { len as u32 } else { 0 });
    }

    /// The first quad of a place that is not shared.
    #[inline]
    pub(super) fn start(&self, place: Place) -> usize {
        GROUP
            + self.stride
                * match place {
                    Place::Register(register) => register,
                    Place::Drawn(number) => self.drawn[number],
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
        &mut self.quads[GROUP + first * self.stride..][..len * self.stride]
    }

    pub(super) fn run_chain(&mut self, code: &Compiled, links: Range<usize>) {
        let first = self.readers.partition_point(|&number| number < links.start);
        for &number in self.readers[first..].iter().take_while(|&&number| number < links.end) {
            self.links[number] = self.resolve(&code.links[number]);
        }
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

    /// The same for a function of two, either of which may be shared.
    #[inline(always)]
    pub(super) fn combine(&mut self, to: Place, [a, b]: [Place; 2], function: impl Fn(Q, Q) -> Q) {
        let to = self.start(to);
        self.level.vectorize(
            #[inline(always)]
            move || {
                for i in 0..self.len {
                    self.quads[to + i] = function(self.quad(a, i), self.quad(b, i));
                }
            },
        );
    }

    pub(super) fn copy(&mut self, to: Place, from: Place) {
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
        let (len, stride, quads) = (self.len, self.stride, &mut self.quads[..]);
        self.level.vectorize(
            #[inline(always)]
            move || {
                for i in 0..len {
                    quads[index + i].each_entry(array.len, |row, lane, entry| {
                        let (to, from) = ends(first + entry * stride + i, i);
                        quads[to].row_mut(row)[lane] = quads[from].row(row)[lane];
                    });
                }
            },
        );
    }
}

/// [`Memory::find_slots`], for a register.
pub(super) fn find_slots<Q: Quad>(
    level: Q::Level,
    quads: &[Q],
    len: usize,
    zero: bool,
    found: &mut Vec<u32>,
) {
    found.clear();
    level.vectorize(
        #[inline(always)]
        || {
            for (first, quads) in (0..len).step_by(64).zip(quads.chunks(64 / Q::ITEMS)) {
                let mut bits = 0;
                for (i, quad) in quads.iter().enumerate() {
                    bits |= quad.nonzero() << (i * Q::ITEMS);
                }
                bits = if zero { !bits } else { bits } & u64::MAX >> (64 - (len - first).min(64));
                // Eight at a time, wanted or not, since the last is a branch that cannot be foreseen.
                let end = found.len() + bits.count_ones() as usize;
                while found.len() < end {
                    found.extend_from_slice(&std::array::from_fn::<_, 8, _>(|_| {
                        let slot = first as u32 + bits.trailing_zeros();
                        bits &= bits.wrapping_sub(1);
                        slot
                    }));
                }
                found.truncate(end);
            }
        },
    );
}
