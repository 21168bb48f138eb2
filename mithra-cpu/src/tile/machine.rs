//! Runs the instructions on one tile.

use fearless_simd::Simd;
use mithra_core::plumbing::{Float, Launch, Scalar, Unary, compute, prefetch, scramble_keys};
use mithra_core::source::Column;

use super::compile::compile;
use super::compiled::{Array, Compiled, Instruction, Place, Steps, Value};
use super::exp::exponentiate;
use super::memory::Memory;
use super::points;
use super::random::Generator;
use crate::simd::Quad;

/// The most items in a quad.
const LONGEST_QUAD: usize = 64;
/// The shared values that are remembered for a loop. Later steps compute theirs for every tile.
const MOST_KNOWN: usize = 1 << 18;

pub(super) struct Machine<'a, Q: Quad> {
    code: Compiled,
    tile: Tile<'a, Q>,
}

struct Tile<'a, Q: Quad> {
    launch: &'a Launch<'a>,
    /// The position of its first item.
    start: u64,
    memory: Memory<Q>,
    generator: Generator<Q>,
    /// For each loop, the shared values of its steps, as the first tile found them.
    known: Vec<Vec<Q::Lane>>,
}

impl<'a, Q: Quad> Machine<'a, Q> {
    pub(super) fn new(level: Q::Level, launch: &'a Launch<'a>) -> Self {
        let code = compile(launch.kernel);
        let (memory, generator) =
            (Memory::new(level, &code), Generator::new(level, launch.kernel.seed));
        let known = vec![Vec::new(); code.loops.len()];
        Self { code, tile: Tile { launch, start: 0, memory, generator, known } }
    }

    /// The most items in a tile: a power of two.
    pub(super) fn tile_items(&self) -> u64 {
        (self.tile.memory.capacity * Q::ITEMS) as u64
    }

    /// Runs `quads` quads of items from position `start`. Those past the source's end get zeros
    /// from its columns.
    pub(super) fn run(&mut self, start: u64, quads: usize) {
        (self.tile.start, self.tile.memory.len) = (start, quads);
        self.tile.execute(&self.code, &self.code.instructions, 0);
    }

    pub(super) fn outputs(&self) -> usize {
        self.code.outputs.len()
    }

    pub(super) fn output(&self, output: usize) -> &[Q] {
        self.tile.memory.get(self.code.outputs[output])
    }
}

/// Runs a function in a loop of its own, so that nothing is decided for each quad.
macro_rules! dispatch {
    ($memory:expr, $to:expr, $from:expr, $op:expr, here: $($name:ident)*; elsewhere: $($other:ident)*) => {
        match $op {
            $(Unary::$name => $memory.compute($to, $from, #[inline(always)] |a| Unary::$name.apply(a)),)*
            op @ ($(Unary::$other)|*) => unreachable!("{op:?} is run in another way"),
        }
    };
}

impl<Q: Quad> Tile<'_, Q> {
    fn first_path(&self) -> u64 {
        self.launch.feed.first_path.wrapping_add(self.start)
    }

    /// `step` counts the steps of all the loops around.
    fn execute(&mut self, code: &Compiled, instructions: &[Instruction], step: u32) {
        for instruction in instructions {
            match *instruction {
                Instruction::Chain(ref links) => self.memory.run_chain(links.clone()),
                Instruction::Set(to, value) => self.set(to, value),
                Instruction::DrawSteps(number, site) => {
                    let (first, path) = (code.drawn[number], self.first_path());
                    if step.is_multiple_of(4) {
                        let len = self.memory.len;
                        let registers = self.memory.registers_mut(Array { first, len: 4 });
                        self.generator.draw_steps(site, (path, step / 4), registers, len);
                    }
                    self.memory.turn(code, number, first + step as usize % 4);
                }
                Instruction::Clear(Array { first, len }) => {
                    (first..first + len)
                        .for_each(|register| self.memory.fill(Place::Register(register), 0.0));
                }
                Instruction::Store { array, index, value } => {
                    self.memory.store(array, index, value)
                }
                Instruction::Repeat(number, ref body) => {
                    let steps = &code.loops[number];
                    for i in 0..steps.count {
                        let inner = step * steps.count + i;
                        self.begin_step(steps, number, i, inner as usize);
                        match &body[..] {
                            [Instruction::Chain(links)] => self.memory.run_chain(links.clone()),
                            _ => self.execute(code, body, inner),
                        }
                    }
                }
            }
        }
    }

    /// Sets the shared values of step `i` of a loop, whose body has run `runs` times in this tile.
    fn begin_step(&mut self, steps: &Steps, number: usize, i: u32, runs: usize) {
        let (known, shared) = (&mut self.known[number], &mut self.memory.shared);
        shared[steps.first] = Q::Lane::nearest_to(i.into());
        let (first, len) = (steps.first + 1, steps.ops.len());
        match known.get(runs * len..(runs + 1) * len) {
            Some([]) => {}
            Some(values) => shared[first..first + len].copy_from_slice(values),
            None => {
                compute(&steps.ops, shared, first, &self.launch.kernel.tables);
                if known.len() == runs * len && known.len() < MOST_KNOWN {
                    known.extend_from_slice(&shared[first..first + len]);
                }
            }
        }
    }

    fn set(&mut self, to: Place, value: Value) {
        let (path, start) =
            (self.first_path(), self.start as i64 - self.launch.feed.first_row as i64);
        let memory = &mut self.memory;
        match value {
            Value::Index => number(memory.level, memory.get_mut(to), path),
            Value::Column(column) => match self.launch.feed.columns[column] {
                Column::F64(values) => read(memory.level, memory.get_mut(to), values, start),
                Column::F32(values) => read(memory.level, memory.get_mut(to), values, start),
                _ => unreachable!("this crate's version is tied to that of the core"),
            },
            Value::Draw(site) => self.generator.draw_paths(site, path, memory.get_mut(to)),
            Value::Table(table, index) => {
                memory.look_up(to, &self.launch.kernel.tables[table], index)
            }
            Value::Point(net, dimension) => {
                let (net, scrambled) = &self.launch.kernel.program.nets[net];
                let dimension = memory
                    .shared_entry(dimension, net.dimensions())
                    .expect("the tracer has checked");
                let keys = scrambled.then(|| scramble_keys(self.launch.kernel.seed, dimension));
                points::fill(memory.level, memory.get_mut(to), (net, dimension), path, keys);
            }
            Value::Load(array, index) => memory.load(to, array, index),
            Value::ExpOfLine(from, line) => {
                let [a, b] = line.map(|number| memory.shared[number]);
                let level = memory.level;
                exponentiate(
                    memory,
                    to,
                    from,
                    #[inline(always)]
                    move |x| x.mul_add(Q::splat_lane(level, a), Q::splat_lane(level, b)),
                );
            }
            Value::Function(Unary::Exp, from) => exponentiate(
                memory,
                to,
                from,
                #[inline(always)]
                |x| x,
            ),
            Value::Function(op, from) => {
                // One that has no opcode runs here.
                dispatch!(memory, to, from, op,
                    here: Ln Sin Cos NormalCdf InverseNormal;
                    elsewhere: Exp Neg Abs Sqrt Floor Frozen Not)
            }
        }
    }
}

/// Gives each item its path index.
fn number<Q: Quad>(level: Q::Level, quads: &mut [Q], first_path: u64) {
    level.vectorize(
        #[inline(always)]
        || {
            if first_path < (1 << Q::FORMAT.mantissa) {
                // All of them are exact.
                let ramp = counting::<Q>(level, 0);
                for (i, quad) in quads.iter_mut().enumerate() {
                    *quad =
                        ramp + Q::splat(level, (first_path as i64 + (i * Q::ITEMS) as i64) as f64);
                }
            } else {
                for (i, quad) in quads.iter_mut().enumerate() {
                    *quad = counting(level, first_path.wrapping_add((i * Q::ITEMS) as u64));
                }
            }
        },
    );
}

#[inline(always)]
fn counting<Q: Quad>(level: Q::Level, first: u64) -> Q {
    let mut items = [Q::Lane::default(); LONGEST_QUAD];
    for (i, item) in items[..Q::ITEMS].iter_mut().enumerate() {
        *item = Q::Lane::nearest_to(first.wrapping_add(i as u64));
    }
    Q::load(level, &items)
}

/// Gives each item its entry of a column, or 0 outside it. The first item's row is `start`.
fn read<Q: Quad, T: Copy + Into<f64>>(level: Q::Level, quads: &mut [Q], values: &[T], start: i64) {
    #[inline(always)]
    fn rounded<Q: Quad, T: Copy + Into<f64>>(level: Q::Level, values: &[T], skip: usize) -> Q {
        let mut items = [Q::Lane::default(); LONGEST_QUAD];
        for (item, &value) in items.iter_mut().skip(skip).zip(values) {
            *item = item.constant(value.into());
        }
        Q::load(level, &items)
    }

    level.vectorize(
        #[inline(always)]
        || {
            // Many columns, read a little at a time, are more than the processor can foresee.
            let next =
                values.iter().skip((start + (quads.len() * Q::ITEMS) as i64).max(0) as usize);
            next.take(quads.len() * Q::ITEMS).step_by(64 / size_of::<T>()).for_each(prefetch);
            for (i, quad) in quads.iter_mut().enumerate() {
                let row = start + (i * Q::ITEMS) as i64;
                let rest = values.get(row.max(0) as usize..).unwrap_or_default();
                *quad = match rest.get(..Q::ITEMS) {
                    Some(whole) if row >= 0 => rounded(level, whole, 0),
                    _ => rounded(level, rest, row.min(0).unsigned_abs() as usize),
                };
            }
        },
    );
}
