//! The tile executor: it interprets a kernel over a few hundred items at a time.
//!
//! Each instruction is a precompiled SIMD loop over registers sized to the level-1 cache, so the
//! cost of interpreting is shared by the whole tile. A run of light arithmetic is one instruction. In
//! a long job, stretches of instructions are [compiled](fused).

mod chain;
mod compile;
mod compiled;
mod exp;
#[cfg_attr(not(target_arch = "x86_64"), path = "fused/absent.rs")]
mod fused;
mod inputs;
mod integers;
mod lanewise;
mod lifetimes;
mod machine;
mod memory;
mod opcodes;
mod packed;
mod points;
mod random;
mod reduce;
mod scatter;
mod sifted;
mod tables;
mod tallies;

use std::ops::Range;

use fearless_simd::Simd;
use mithra_core::backend::Task;
use mithra_core::plumbing::{Additions, Engine, Launch, cut};
use mithra_core::{Precision, Result};

use crate::Jit;
use crate::simd::{Doubles, Level, Quad, SimdLevel, Singles};
use machine::Machine;
use reduce::{TileReducer, tile_reducer};

/// Quads are drawn and reduced in groups of this many, so a tile holds whole groups.
const GROUP: usize = 4;

/// What decides whether an engine compiles its kernel.
#[derive(Clone, Copy)]
pub(crate) struct Share<'a> {
    pub(crate) jit: Jit,
    /// About how many items it will run.
    pub(crate) items: u64,
    /// It is told if any is.
    pub(crate) task: &'a Task<'a>,
}

/// The tile executor for a kernel at a level.
pub(crate) fn engine<'a>(
    simd: SimdLevel,
    launch: &'a Launch<'a>,
    share: Share<'a>,
) -> Box<dyn Engine + 'a> {
    #[cfg(target_arch = "aarch64")]
    if let (SimdLevel::Neon, Some(level)) = (simd, fearless_simd::Level::new().as_neon()) {
        return engine_on(level, launch, share);
    }
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    match (simd, fearless_simd::Level::new().as_avx2(), fearless_simd::Level::new().as_avx512()) {
        (SimdLevel::Avx2, Some(level), _) => return engine_on(level, launch, share),
        (SimdLevel::Avx512, _, Some(level)) => return engine_on(level, launch, share),
        _ => {}
    }
    engine_on(fearless_simd::Fallback::new(), launch, share)
}

fn engine_on<'a, S: Level>(
    level: S,
    launch: &'a Launch<'a>,
    share: Share<'a>,
) -> Box<dyn Engine + 'a> {
    match launch.kernel.precision {
        Precision::F32 => Box::new(Tiles::<Singles<S>>::new(level, launch, share)),
        _ => Box::new(Tiles::<Doubles<S>>::new(level, launch, share)),
    }
}

struct Tiles<'a, Q: Quad> {
    level: Q::Level,
    machine: Machine<'a, Q>,
    /// Absent if the aggregator must see the outputs.
    reducers: Option<Vec<Box<dyn TileReducer<Q> + 'a>>>,
    /// The positions whose outputs the machine holds.
    held: Range<u64>,
    /// One output of those, in order.
    column: Vec<f64>,
}

impl<'a, Q: Quad> Tiles<'a, Q> {
    fn new(level: Q::Level, launch: &'a Launch<'a>, share: Share<'a>) -> Self {
        let reducer = |reducer| tile_reducer(level, reducer, launch.leaf);
        let reducers = launch.reducers.as_ref().map(|all| all.iter().map(reducer).collect());
        Self {
            level,
            machine: Machine::new(level, launch, share),
            reducers,
            held: 0..0,
            column: Vec::new(),
        }
    }

    /// Runs the whole groups that cover `positions`, which lie in one tile, unless they are held.
    fn cover(&mut self, positions: &Range<u64>) {
        let is_held = self.held.start <= positions.start && positions.end <= self.held.end;
        if !(is_held && self.machine.is_impartial()) {
            let start = positions.start - positions.start % self.grain();
            let groups = (positions.end - start).div_ceil(self.grain());
            self.machine.run(start, groups as usize * GROUP, positions.clone(), false);
            self.held = start..start.saturating_add(groups * self.grain());
        }
    }
}

impl<Q: Quad> Engine for Tiles<'_, Q> {
    fn grain(&self) -> u64 {
        (GROUP * Q::ITEMS) as u64
    }

    fn outputs(&mut self, positions: Range<u64>, outputs: &mut Vec<f64>) -> Result<()> {
        let width = self.machine.outputs();
        for tile in cut(positions, self.machine.tile_items()) {
            self.cover(&tile);
            let wanted =
                (tile.start - self.held.start) as usize..(tile.end - self.held.start) as usize;
            let first = outputs.len();
            for output in 0..width {
                write_out(self.level, self.machine.output(output), &mut self.column);
                if let Some(integers) = self.machine.integers(output, wanted.clone()) {
                    self.column[wanted.clone()]
                        .iter_mut()
                        .zip(integers)
                        .for_each(|(value, bits)| *value = f64::from_bits(bits));
                }
                let values = &self.column[wanted.clone()];
                if width == 1 {
                    outputs.extend_from_slice(values);
                } else {
                    outputs.resize(first + values.len() * width, 0.0);
                    let rows = outputs[first..].chunks_exact_mut(width);
                    rows.zip(values).for_each(|(row, &value)| row[output] = value);
                }
            }
        }
        Ok(())
    }

    fn reduce(&mut self, node: Range<u64>, words: &mut Vec<u64>) -> Result<bool> {
        let (len, grain) = (node.end - node.start, self.grain());
        let Some(reducers) = &mut self.reducers else { return Ok(false) };
        if len < reducers.iter().map(|reducer| reducer.least_node()).fold(grain, u64::max) {
            return Ok(false);
        }
        self.held = 0..0;
        for tile in cut(node, self.machine.tile_items()) {
            self.machine.run(
                tile.start,
                (tile.end - tile.start) as usize / Q::ITEMS,
                tile.clone(),
                true,
            );
            reducers.iter_mut().for_each(|reducer| reducer.add(&self.machine));
        }
        words.push(len);
        reducers.iter_mut().for_each(|reducer| reducer.finish(words));
        Ok(true)
    }

    fn take_additions(&mut self) -> Additions {
        self.machine.take_additions()
    }
}

fn write_out<Q: Quad>(level: Q::Level, quads: &[Q], column: &mut Vec<f64>) {
    column.resize(quads.len() * Q::ITEMS, 0.0);
    level.vectorize(
        #[inline(always)]
        || {
            for (quad, items) in quads.iter().zip(column.chunks_exact_mut(Q::ITEMS)) {
                for part in 0..Q::WIDE {
                    quad.widen(part).store(&mut items[part * Q::ITEMS / Q::WIDE..]);
                }
            }
        },
    );
}
