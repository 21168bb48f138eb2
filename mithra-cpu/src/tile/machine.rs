//! Runs the instructions on one tile.

use std::ops::Range;

use mithra_core::plumbing::{
    Additions, Binary, Lane, Launch, Site, TallyId, Unary, compute, point, scramble_keys,
};

use super::compile::compile;
use super::compiled::{Array, Compiled, Instruction, Place, STEPS, Steps, Value, Words};
use super::exp::exponentiate;
use super::fused::Fuser;
use super::memory::Memory;
use super::packed::Lanes;
use super::random::Generator;
use super::reduce::folds::Folds;
use super::tables::{Group, Search};
use super::tallies::{Adder, Paths};
use super::{Share, inputs, integers, points};
use crate::simd::Quad;

/// The shared values that are remembered for a loop. Later steps compute theirs for every tile.
const MOST_KNOWN: usize = 1 << 18;

pub(super) struct Machine<'a, Q: Quad> {
    code: Compiled,
    tile: Tile<'a, Q>,
}

pub(super) struct Tile<'a, Q: Quad> {
    launch: &'a Launch<'a>,
    /// The position of its first item.
    start: u64,
    /// Those of its items that were asked for. No other enters a loop or adds to a tally.
    pub(super) wanted: Range<u64>,
    pub(super) memory: Memory<Q>,
    pub(super) lanes: Lanes,
    /// For each loop, those that it last used.
    pub(super) spare_lanes: Vec<Lanes>,
    generator: Generator<Q>,
    /// For each loop, the shared values of its steps, as the first tile found them.
    known: Vec<Vec<Q::Lane>>,
    groups: Vec<Group<'a, Q>>,
    searches: Vec<Search<'a, Q::Lane>>,
    adder: Adder<Q::Level>,
    /// The columns whose rows for the next tile are yet to be asked for. If there are loops, their steps
    /// ask, so that the wait is spread over the arithmetic.
    unfetched: Vec<usize>,
    has_loops: bool,
    fuser: Option<Fuser<'a>>,
    folds: Folds<Q::Level>,
}

/// The steps of all the loops around, as the random stream counts them and with no gaps.
#[derive(Clone, Copy, Default)]
pub(super) struct Turn {
    step: u64,
    run: usize,
}

impl<'a, Q: Quad> Machine<'a, Q> {
    pub(super) fn new(level: Q::Level, launch: &'a Launch<'a>, share: Share<'a>) -> Self {
        let (mut code, tables) = (compile(launch.kernel), &launch.kernel.tables);
        let fuser = Fuser::new::<Q>(&mut code, launch, share);
        let memory = Memory::new(level, &code);
        let listed =
            launch.tallies.is_some() || code.loops.iter().any(|steps| steps.packing.is_some());
        let tile = Tile {
            launch,
            start: 0,
            wanted: 0..0,
            lanes: Lanes::of_tile::<Q>(if listed { memory.capacity * Q::ITEMS } else { 0 }),
            spare_lanes: vec![Lanes::default(); code.loops.len()],
            memory,
            generator: Generator::new(level, launch.kernel.seed),
            known: vec![Vec::new(); code.loops.len()],
            groups: code.tables.iter().map(|reads| Group::new(tables, reads)).collect(),
            searches: code.knots.iter().map(|&knots| Search::new(&tables[knots])).collect(),
            adder: Adder::new(level),
            folds: Folds::new(level, fuser.as_ref().map(|_| launch)),
            fuser,
            unfetched: Vec::new(),
            has_loops: !code.loops.is_empty(),
        };
        Self { code, tile }
    }

    /// The most items in a tile: a power of two.
    pub(super) fn tile_items(&self) -> u64 {
        (self.tile.memory.capacity * Q::ITEMS) as u64
    }

    /// Whether a run does the same for all of its items, wanted or not.
    pub(super) fn is_impartial(&self) -> bool {
        self.tile.lanes.items.is_empty()
    }

    /// Runs `quads` quads of items from position `start`, for the sake of those that are `wanted`.
    /// Those past the source's end get zeros from its columns. If it is only `for_reducers`, their outputs
    /// may be [folded](Self::folds) and not kept.
    pub(super) fn run(&mut self, start: u64, quads: usize, wanted: Range<u64>, for_reducers: bool) {
        let tile = &mut self.tile;
        tile.folds.begin(for_reducers);
        (tile.start, tile.memory.len, tile.lanes.len) = (start, quads, quads * Q::ITEMS);
        tile.wanted = wanted.start - start..wanted.end - start;
        tile.execute(&self.code, &self.code.instructions, Turn::default());
        tile.fetch_ahead(usize::MAX);
    }

    pub(super) fn outputs(&self) -> usize {
        self.code.outputs.len()
    }

    pub(super) fn output(&self, output: usize) -> &[Q] {
        self.tile.memory.get(self.code.outputs[output][0])
    }

    pub(super) fn folds(&self) -> &Folds<Q::Level> {
        &self.tile.folds
    }

    /// The bits of an output for each of these items, if it is an integer.
    pub(super) fn integers(
        &self,
        output: usize,
        items: Range<usize>,
    ) -> Option<impl Iterator<Item = u64>> {
        let program = &self.tile.launch.kernel.program;
        let get = move |item| integers::get(&self.tile.memory, self.code.outputs[output], item);
        program.is_integer(program.outputs[output]).then(|| items.map(get))
    }

    pub(super) fn take_additions(&mut self) -> Additions {
        self.tile.adder.take::<Q>()
    }
}

/// Runs a function in a loop of its own, so that nothing is decided for each quad.
macro_rules! dispatch {
    ($group:ident $op:expr, $memory:ident.$run:ident($to:expr, $from:expr, |$($operand:ident),+|), here: $($name:ident)*; elsewhere: $($other:ident)*) => {
        dispatch!(@arms $group $op, $memory.$run($to, $from, ($($operand),+)), $($name)*; $($other)*)
    };
    (@arms $group:ident $op:expr, $memory:ident.$run:ident($to:expr, $from:expr, $operands:tt), $($name:ident)*; $($other:ident)*) => {
        match $op {
            $($group::$name => dispatch!(@run $group::$name, $memory.$run($to, $from, $operands)),)*
            op @ ($($group::$other)|*) => unreachable!("{op:?} is run in another way"),
        }
    };
    (@run $op:expr, $memory:ident.$run:ident($to:expr, $from:expr, ($($operand:ident),+))) => {
        $memory.$run($to, $from, #[inline(always)] |$($operand),+| $op.apply($($operand),+))
    };
}

impl<Q: Quad> Tile<'_, Q> {
    fn first_path(&self) -> u64 {
        self.launch.feed.first_path.wrapping_add(self.start)
    }

    /// Those that hold items. In a packed loop, the interpreter rounds them up to its blocks.
    fn quads(&self) -> usize {
        self.lanes.len.div_ceil(Q::ITEMS)
    }

    /// The row of the columns that its first item has, which may be before theirs.
    fn first_row(&self) -> i64 {
        self.start as i64 - self.launch.feed.first_row as i64
    }

    /// Asks for the next tile's rows in up to `count` columns.
    #[inline]
    fn fetch_ahead(&mut self, count: usize) {
        for _ in 0..count.min(self.unfetched.len()) {
            let (column, len) =
                (self.unfetched.pop().expect("they were counted"), self.memory.capacity * Q::ITEMS);
            let next = (self.first_row() + len as i64).max(0) as usize;
            inputs::fetch(self.launch.feed.columns[column], next..next + len);
        }
    }

    /// Whether some of the slots in use have items that were not asked for.
    pub(super) fn is_partial(&self) -> bool {
        !self.lanes.are_packed() && self.wanted.end - self.wanted.start < self.lanes.len as u64
    }

    pub(super) fn execute(&mut self, code: &Compiled, instructions: &[Instruction], turn: Turn) {
        for instruction in instructions {
            match *instruction {
                Instruction::Chain(ref links) => self.memory.run_chain(code, links.clone()),
                Instruction::Set(to, value) => self.set(to, value),
                Instruction::SetWords(to, words) => self.set_words(to, words),
                Instruction::Tables(group, index) => {
                    self.groups[group].read(&mut self.memory, &code.tables[group], index)
                }
                Instruction::DrawSteps(number, site) => {
                    if turn.step.is_multiple_of(4) {
                        self.draw_steps(site, turn.step / 4, code.drawn[number]);
                    }
                    self.memory.turn(number, code.drawn[number] + turn.step as usize % 4);
                }
                Instruction::Fused(number, ref body) => {
                    if !self.run_fused(code, (number, body, None)) {
                        self.execute(code, body, turn);
                    }
                }
                Instruction::Clear(array) if self.lanes.are_packed() => self.clear_packed(array),
                Instruction::Clear(Array { first, len }) => {
                    (first..first + len)
                        .for_each(|register| self.memory.fill(Place::Register(register), 0.0));
                }
                Instruction::Store { array, index, value } if self.lanes.are_packed() => {
                    self.each_packed_entry(array, index, |memory, slot, entry, home| {
                        memory.set_lane(entry, home, memory.lane(value, slot))
                    });
                }
                Instruction::Store { array, index, value } => {
                    self.memory.store(array, index, value)
                }
                Instruction::Add { tally, bin, weight } => self.add(tally, bin, weight),
                Instruction::Repeat(number, ref body) => self.repeat(code, number, body, turn),
            }
        }
    }

    /// Draws one block for each item, into the four registers from `first`.
    fn draw_steps(&mut self, site: Site, block: u64, first: usize) {
        let (counter, len) = ((self.first_path(), block), self.memory.len);
        let items = self.lanes.are_packed().then_some(&self.lanes.items[..]);
        let (stream, quads) = ((site, self.launch.kernel.seed), self.quads());
        let run = |fuser: &mut Fuser<'_>| {
            fuser.draw_steps(stream, counter, items, &mut self.memory, (first, quads))
        };
        if !self.fuser.as_mut().is_some_and(run) {
            let registers = self.memory.registers_mut(Array { first, len: 4 });
            self.generator.draw_steps(site, counter, items, registers, len);
        }
    }

    fn repeat(&mut self, code: &Compiled, number: usize, body: &[Instruction], outer: Turn) {
        let steps = &code.loops[number];
        if let Some(packing) = &steps.packing {
            return self.repeat_packed(code, (number, packing), body, outer);
        }
        if steps.gate.is_some_and(|gate| self.memory.shared[gate].into() == 0.0) {
            return;
        }
        match &steps.sifting {
            Some(sifting) => {
                self.sifted(sifting, |tile| tile.take_steps(code, number, body, outer))
            }
            None => self.take_steps(code, number, body, outer),
        }
    }

    fn take_steps(&mut self, code: &Compiled, number: usize, body: &[Instruction], outer: Turn) {
        let (steps, mut done) = (&code.loops[number], 0);
        while let ([Instruction::Fused(stretch, instructions)], Some(_)) = (body, steps.unrolled)
            && steps.count - done >= STEPS as u32
        {
            for step in 0..STEPS {
                self.share_step(
                    steps,
                    number,
                    done + step as u32,
                    outer,
                    steps.place_in(step, steps.first),
                );
            }
            if !self.run_fused(code, (*stretch, instructions, Some(steps))) {
                break;
            }
            done += STEPS as u32;
            self.fetch_ahead(1);
        }
        for i in done..steps.count {
            let turn = self.begin_step(steps, number, i, outer);
            self.fetch_ahead(1);
            match body {
                [Instruction::Chain(links)] => self.memory.run_chain(code, links.clone()),
                _ => self.execute(code, body, turn),
            }
        }
    }

    /// Sets the shared values of step `i` of a loop.
    #[inline]
    pub(super) fn begin_step(&mut self, steps: &Steps, number: usize, i: u32, outer: Turn) -> Turn {
        let run = self.share_step(steps, number, i, outer, steps.first);
        Turn { step: outer.step.wrapping_mul(steps.stride).wrapping_add(i.into()), run }
    }

    /// The same from the shared place `to`. It gives the step's [`Turn::run`].
    #[inline]
    fn share_step(
        &mut self,
        steps: &Steps,
        number: usize,
        i: u32,
        outer: Turn,
        to: usize,
    ) -> usize {
        let (known, shared) = (&mut self.known[number], &mut self.memory.shared);
        let run = outer
            .run
            .saturating_mul(steps.count as usize)
            .saturating_add(i as usize)
            .min(MOST_KNOWN + 1);
        let len = steps.places().len();
        match known.get(run * len..(run + 1) * len) {
            Some(&[step]) => shared[to] = step,
            Some(values) => shared[to..to + len].copy_from_slice(values),
            None => {
                shared[steps.first] = Q::Lane::nearest_to(i.into());
                compute(&steps.ops, shared, steps.first + 1, &self.launch.kernel.tables);
                if known.len() == run * len && known.len() < MOST_KNOWN {
                    known.extend_from_slice(&shared[steps.places()]);
                }
                shared.copy_within(steps.places(), to);
            }
        }
        run
    }

    /// Runs a stretch as machine code, unless it returns false.
    #[inline]
    fn run_fused(
        &mut self,
        code: &Compiled,
        stretch: (usize, &[Instruction], Option<&Steps>),
    ) -> bool {
        let (tile, program) =
            ((self.first_path(), self.quads()), (code, self.launch, &self.searches[..]));
        let run = |fuser: &mut Fuser<'_>| {
            fuser.run(stretch, program, &mut self.memory, &mut self.folds, tile)
        };
        self.fuser.as_mut().is_some_and(run)
    }

    fn add(&mut self, tally: TallyId, bin: Place, weight: Place) {
        let Some(layout) = self.launch.tallies else { return };
        let tally = &self.launch.kernel.program.tallies[tally];
        let (first, items) = (self.first_path(), &self.lanes.items[..self.lanes.len]);
        let wanted = self.is_partial().then(|| self.wanted.clone());
        let (span, packed) = (self.lanes.items.len(), self.lanes.are_packed());
        let paths = Paths { first, items, span, wanted, packed };
        let weights = self.memory.get(weight);
        match self.memory.shared_entry(bin, tally.bins()) {
            Some(bin) => self.adder.add_to_one((layout, tally.first + bin), weights, paths),
            None => {
                let tally = (layout, tally.first..tally.first + tally.bins());
                self.adder.add(tally, [self.memory.get(bin), weights], paths);
            }
        }
    }

    fn set_words(&mut self, to: [Place; 2], words: Words) {
        let (path, start) = (self.first_path(), self.first_row());
        match words {
            Words::Index => {
                integers::fill(&mut self.memory, to, |item| path.wrapping_add(item as u64))
            }
            Words::Column(column) => {
                let column = self.launch.feed.columns[column];
                let row = |item| {
                    usize::try_from(start + item as i64).ok().filter(|&row| row < column.len())
                };
                integers::fill(&mut self.memory, to, |item| {
                    row(item).and_then(|row| column.get_int(row)).unwrap_or(0) as u64
                });
            }
            Words::Function(op, from) => integers::compute(&mut self.memory, to, op, from),
        }
    }

    fn set(&mut self, to: Place, value: Value) {
        let (path, start, kernel) = (self.first_path(), self.first_row(), self.launch.kernel);
        let memory = &mut self.memory;
        match value {
            Value::Index => inputs::number(memory.level, memory.get_mut(to), path),
            Value::Column(column) => {
                inputs::read_column(
                    memory.level,
                    memory.get_mut(to),
                    self.launch.feed.columns[column],
                    start,
                );
                self.unfetched.push(column);
                if !self.has_loops {
                    self.fetch_ahead(1);
                }
            }
            Value::Draw(site) => self.generator.draw_paths(site, path, memory.get_mut(to)),
            Value::Cell(search, x) => self.searches[search].find(memory, to, x),
            Value::Point(net, dimension) if self.lanes.are_packed() => {
                let dimension = memory.lane(dimension, 0).into();
                for (slot, &item) in self.lanes.items[..self.lanes.len].iter().enumerate() {
                    memory.set_lane(to, slot, point(kernel, net, path + item, dimension));
                }
            }
            Value::Point(net, dimension) => {
                let (net, scrambled) = &kernel.program.nets[net];
                let dimension = memory
                    .shared_entry(dimension, net.dimensions())
                    .expect("the tracer has checked");
                let keys = scrambled.then(|| scramble_keys(kernel.seed, dimension));
                points::fill(memory.level, memory.get_mut(to), (net, dimension), path, keys);
            }
            Value::Load(array, index) if self.lanes.are_packed() => {
                self.each_packed_entry(array, index, |memory, slot, entry, home| {
                    memory.set_lane(to, slot, memory.lane(entry, home))
                });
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
            // One that has no opcode runs here.
            Value::Function(op, from) => dispatch!(Unary op, memory.compute(to, from, |a|),
                here: Ln Sin Cos NormalCdf InverseNormal ExpM1 Ln1p Tanh Acos Erf Erfc LnGamma;
                elsewhere: Exp Neg Abs Sqrt Floor Frozen Not),
            Value::FunctionOfTwo(op, from) => {
                dispatch!(Binary op, memory.combine(to, from, |a, b|),
                here: Powf Atan2;
                elsewhere: Add Sub Mul Div Max Min Less AtMost Equal And Or MulOrZero)
            }
        }
    }
}
