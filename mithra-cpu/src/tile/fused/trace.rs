//! Follows a stretch's instructions on symbols, which gives the graph of one turn of its loop.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use mithra_core::plumbing::{Bits, Function, Lane, Launch, Site, Type, Unary};

use super::bounds::{self, Bounds};
use super::draws::{four, lane_of, parts};
use super::stretches::Stretch;
use super::subtrees::Subtrees;
use super::{Layout, Stagger};
use crate::jit::{Address, Floats, Graph, Routine, Rows, Stream, Width, Word};
use crate::simd::Quad;
use crate::tile::GROUP;
use crate::tile::chain::Opcode;
use crate::tile::compiled::{Array, Compiled, Instruction, Place, STEPS, Steps, Value};
use crate::tile::memory::Memory;
use crate::tile::random::share_high_word;
use crate::tile::reduce::folds::Fold;
use crate::tile::tables::{Search, rounded};

pub(super) struct Context<'a, L> {
    pub(super) layout: Layout,
    pub(super) code: &'a Compiled,
    pub(super) launch: &'a Launch<'a>,
    pub(super) searches: &'a [Search<'a, L>],
    pub(super) shared: &'a [L],
    pub(super) stretch: &'a Stretch,
    /// The quads in a turn.
    pub(super) quads: usize,
    /// The loop of which it takes several steps, if it does.
    pub(super) steps: Option<&'a Steps>,
    /// What to make of the outputs, if they are to be folded.
    pub(super) folds: Option<&'a [Fold]>,
}

/// A register that is known only at run time.
#[derive(Clone, Copy, PartialEq)]
enum Moved {
    Drawn(usize),
    Entry(Array, Place),
}

/// What a routine must be told before it runs.
#[derive(Default)]
pub(super) struct Arguments {
    /// Each has a register's offset.
    moved: Vec<(Moved, Word)>,
    /// The first two words of the first block's counter, if it draws.
    counter: Option<[Word; 2]>,
}

impl Arguments {
    /// Says whether the routine suits the tile from `first_path`.
    #[inline]
    pub(super) fn set<Q: Quad>(
        &self,
        routine: &mut Routine,
        memory: &Memory<Q>,
        first_path: u64,
    ) -> bool {
        for &(moved, word) in &self.moved {
            let place = match moved {
                Moved::Drawn(number) => Place::Drawn(number),
                Moved::Entry(array, index) => Place::Register(
                    array.first + memory.shared_entry(index, array.len).expect("it is shared"),
                ),
            };
            *routine.word(word) = (memory.start(place) * size_of::<Q>()) as u64;
        }
        self.counter.is_none_or(|[low, high]| {
            (*routine.word(low), *routine.word(high)) = (first_path / 4, first_path >> 34);
            share_high_word(first_path / 4, memory.capacity * Q::LANES)
        })
    }
}

/// The four rows of a quad.
#[derive(Clone, Copy)]
struct Symbol<'g, L>([Floats<'g, L>; 4], Bounds<L>);

struct Tracer<'g, 'a, L> {
    graph: &'g Graph,
    context: &'a Context<'a, L>,
    stagger: Stagger,
    arguments: Arguments,
    /// By shared place: whether it changes with a step.
    changing: Vec<bool>,
    /// The copies of tables, by a group's or a search's number and by which of those it is.
    tables: HashMap<(usize, u8), Rows>,
    /// The step and the quad of the turn that are being traced, and what has been written to registers.
    step: usize,
    quad: usize,
    written: BTreeMap<usize, Symbol<'g, L>>,
    /// By fold.
    subtrees: Vec<Subtrees<'g>>,
}

/// It gives nothing if the system will not run new code, or the tile is too large to address.
pub(super) fn compile<L: Lane>(
    context: Context<'_, L>,
    instructions: &[Instruction],
) -> Option<(Routine, Arguments)> {
    let Context { layout, code, quads, .. } = context;
    let (graph, vector) = (Graph::new(layout.width), layout.width as usize);
    i32::try_from(4 * vector * (GROUP + code.registers * layout.stride)).ok()?;
    let mut changing = vec![false; context.shared.len()];
    code.loops.iter().for_each(|steps| changing[steps.places()].fill(true));
    let (arguments, tables, written) = Default::default();
    let subtrees = vec![Subtrees::default(); context.folds.map_or(0, <[Fold]>::len)];
    let draws = context.stretch.draws;
    // Rows that are in step share what they load, and a block's draws wait in no register.
    let in_step = context.steps.is_some() || draws && layout.width == Width::Avx2;
    let stagger = if in_step {
        Stagger { row: 0, quad: if draws { 15 } else { 100 } }
    } else {
        Stagger::USUAL
    };
    let mut tracer = Tracer {
        graph: &graph,
        context: &context,
        stagger,
        arguments,
        changing,
        tables,
        step: 0,
        quad: 0,
        written,
        subtrees,
    };
    for quad in 0..quads {
        graph.restart();
        let _: [(); STEPS] = graph.abreast(|step| {
            (tracer.quad, tracer.step) = (quad, step);
            instructions
                .iter()
                .filter(|_| step == 0 || context.steps.is_some())
                .for_each(|instruction| tracer.follow(instruction));
        });
        tracer.finish();
    }
    let (arguments, lanes) = (tracer.arguments, quads * vector / size_of::<L>());
    let counter = arguments.counter.map(|[low, _]| (low, lanes));
    let routine = Routine::new::<L>(graph, [4 * vector * quads, 0, vector], counter).ok()?;
    Some((routine, arguments))
}

impl<'g, L: Lane> Tracer<'g, '_, L> {
    /// Those of the rows of the current quad, `quads` after the first of the tile.
    fn addresses(&self, quads: usize, moved: Option<Word>) -> [Address; 4] {
        let offset =
            |row| ((4 * (quads + self.quad) + row) * self.context.layout.width as usize) as u32;
        std::array::from_fn(|row| Address { stream: Stream::Tile, offset: offset(row), moved })
    }

    fn register(&self, register: usize) -> [Address; 4] {
        self.addresses(GROUP + register * self.context.layout.stride, None)
    }

    fn moved(&mut self, moved: Moved) -> [Address; 4] {
        let known = self.arguments.moved.iter().find(|other| other.0 == moved).map(|other| other.1);
        let word = known.unwrap_or_else(|| self.graph.word());
        self.arguments.moved.extend(known.is_none().then_some((moved, word)));
        self.addresses(0, Some(word))
    }

    fn load(&self, addresses: [Address; 4], bounds: Bounds<L>) -> Symbol<'g, L> {
        Symbol(addresses.map(|address| self.graph.load(address)), bounds)
    }

    fn store(&self, addresses: [Address; 4], Symbol(rows, _): Symbol<'g, L>) {
        self.each_row(|row| rows[row].store(addresses[row]));
    }

    fn get(&mut self, place: Place) -> Symbol<'g, L> {
        match place {
            Place::Shared(number) if self.changing[number] => {
                let number =
                    self.context.steps.map_or(number, |steps| steps.place_in(self.step, number));
                Symbol([self.graph.shared(number); 4], None)
            }
            Place::Shared(number) => {
                let value = self.context.shared[number];
                Symbol([self.graph.constant(value); 4], bounds::of_constant(value))
            }
            Place::Register(register) => self
                .written
                .get(&register)
                .copied()
                .unwrap_or_else(|| self.load(self.register(register), None)),
            Place::Drawn(number) => {
                let addresses = self.moved(Moved::Drawn(number));
                self.load(addresses, bounds::of_draw(self.context.code.distributions[number]))
            }
        }
    }

    fn set(&mut self, place: Place, symbol: Symbol<'g, L>) {
        let Place::Register(register) = place else { unreachable!("{place:?} is never written") };
        self.written.insert(register, symbol);
    }

    fn each_row<T>(&self, mut record: impl FnMut(usize) -> T) -> [T; 4] {
        self.graph.abreast(|row| {
            self.graph.delay(self.stagger.of(self.quad, row));
            record(row)
        })
    }

    fn rows(&self, row: impl FnMut(usize) -> Floats<'g, L>) -> Symbol<'g, L> {
        Symbol(self.each_row(row), None)
    }

    fn link(&self, opcode: Opcode, [a, x, y]: [Symbol<'g, L>; 3]) -> Symbol<'g, L> {
        let rows = self.rows(|i| opcode.apply(a.0[i], x.0[i], y.0[i])).0;
        Symbol(rows, bounds::of_link(opcode, [a.1, x.1, y.1]))
    }

    fn function(&self, op: Unary, Symbol(x, bounds): Symbol<'g, L>) -> Symbol<'g, L> {
        self.rows(|i| x[i].call(Function::Unary(op), x[i], bounds::is_ordinary(op, bounds)))
    }

    fn table(
        &mut self,
        key: (usize, u8),
        shape: (usize, usize),
        entry: impl Fn(usize, usize) -> L,
    ) -> Rows {
        *self.tables.entry(key).or_insert_with(|| self.graph.rows(shape, entry))
    }

    fn follow(&mut self, instruction: &Instruction) {
        let Context { code, launch, .. } = *self.context;
        match *instruction {
            Instruction::Chain(ref links) => {
                let mut held = None;
                for link in &code.links[links.clone()] {
                    let a = link
                        .load
                        .map(|place| self.get(place))
                        .or(held)
                        .expect("a chain starts with a load");
                    let [x, y] = [0, 1].map(|i| {
                        if i < link.opcode.operands() { self.get(link.operands[i]) } else { a }
                    });
                    let result = *held.insert(self.link(link.opcode, [a, x, y]));
                    link.store.into_iter().for_each(|place| self.set(place, result));
                }
            }
            Instruction::Set(to, value) => {
                let symbol = self.value(value);
                self.set(to, symbol);
            }
            Instruction::Tables(group, index) => {
                let (reads, index) = (&code.tables[group], self.get(index).0);
                let table = |column: usize| &launch.kernel.tables[reads[column].0];
                let entry = |row, column| rounded(table(column)[row]);
                let rows = self.table((group, 0), (table(0).len(), reads.len()), entry);
                for (column, &(_, to)) in reads.iter().enumerate() {
                    self.set(to, self.rows(|i| index[i].look_up(rows, column)));
                }
            }
            Instruction::Store { array, index, value } => {
                let (addresses, value) = (self.moved(Moved::Entry(array, index)), self.get(value));
                self.store(addresses, value);
            }
            _ => unreachable!("{instruction:?} is in no stretch"),
        }
    }

    fn value(&mut self, value: Value) -> Symbol<'g, L> {
        match value {
            Value::Draw(site) => self.draw(site),
            Value::Cell(number, x) => {
                let (search, x) = (&self.context.searches[number], self.get(x).0);
                if let Some(spacing) = search.spacing {
                    return self.rows(|i| search.even_cell(x[i], spacing));
                }
                let buckets = self.table((number, 1), (search.buckets.len(), 2), |row, column| {
                    search.buckets[row][column]
                });
                let knots = self.table((number, 2), (search.knots.len(), 1), |row, _| {
                    rounded(search.knots[row])
                });
                let bucket =
                    |index: Floats<'g, L>| [0, 1].map(|column| index.look_up(buckets, column));
                self.rows(|i| search.cell(x[i], bucket, |index| index.look_up(knots, 0)))
            }
            Value::Load(array, index) => {
                let addresses = self.moved(Moved::Entry(array, index));
                self.load(addresses, None)
            }
            Value::Function(op, x) => {
                let x = self.get(x);
                self.function(op, x)
            }
            Value::FunctionOfTwo(op, operands) => {
                let [x, y] = operands.map(|place| self.get(place).0);
                self.rows(|i| x[i].call(Function::Binary(op), y[i], false))
            }
            Value::ExpOfLine(x, [a, b]) => {
                let line = [x, Place::Shared(a), Place::Shared(b)].map(|place| self.get(place));
                self.function(Unary::Exp, self.link(Opcode::MulAdd, line))
            }
            Value::Index | Value::Column(_) | Value::Point(..) => {
                unreachable!("{value:?} is in no stretch")
            }
        }
    }

    /// A lane's four rows share a block.
    fn draw(&mut self, site: Site) -> Symbol<'g, L> {
        let (graph, first) =
            (self.graph, self.quad * self.context.layout.width as usize / size_of::<L>());
        let counter = self.arguments.counter.get_or_insert_with(|| [graph.word(), graph.word()]);
        let [low, high] = counter.map(|word| graph.argument(word));
        let [step, tag] = site.words(0).map(|word| low.constant(word.into()));
        let low = |part| low.plus(graph.integers(|lane| first + lane_of::<L>(part, lane)));
        // One quad's are a single chain of instructions, so several quads' go together.
        let delays = [4, 2].map(|together| self.stagger.of(self.quad / together * together, 0));
        let stream = (site.distribution, self.context.launch.kernel.seed);
        let draws = four(graph, stream, (low, [high, step, tag]), delays);
        Symbol(draws, bounds::of_draw(site.distribution))
    }

    /// Writes what is wanted of the current quad.
    fn finish(&mut self) {
        let Context { layout, code, launch, stretch, quads, folds, .. } = *self.context;
        let program = &launch.kernel.program;
        for (number, &fold) in folds.unwrap_or_default().iter().enumerate() {
            let rows = self.get(code.outputs[fold.output][0]).0;
            let is_condition = program.nodes[program.outputs[fold.output]].ty == Type::Condition;
            for part in 0..parts::<L>() {
                self.subtrees[number]
                    .push(fold, fold.of_four(rows, is_condition, |row| row.widen(part)));
            }
            if self.quad + 1 == quads {
                for (word, state) in self.subtrees[number].whole().enumerate() {
                    let offset =
                        (fold.first + word) * layout.capacity / quads * layout.width as usize;
                    state.store(Address {
                        stream: Stream::Folds,
                        offset: offset as u32,
                        moved: None,
                    });
                }
            }
        }
        let unfolded = launch
            .reducers
            .iter()
            .flatten()
            .filter(|reducer| Fold::kind(reducer, launch.leaf).is_none());
        let outputs = HashSet::from_iter(
            unfolded.flat_map(|reducer| reducer.outputs()).map(|output| code.outputs[output][0]),
        );
        for (register, symbol) in std::mem::take(&mut self.written) {
            let is_read = match folds {
                Some(_) => outputs.contains(&Place::Register(register)),
                None => stretch.results.binary_search(&register).is_ok(),
            };
            if is_read {
                self.store(self.register(register), symbol);
            }
        }
    }
}
