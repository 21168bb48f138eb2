//! A kernel's digest, which is of what its outputs mean and of nothing else.
//!
//! A value's digest is made from its operation's name and its operands' digests. So the order of
//! the statements, their loops, shared subexpressions, dead code, `frozen`, names and how the host
//! comes by a constant are all of no account. What cannot be told by its operands (a loop, a part of
//! its state, an array, a table or a net) is an *anchor*. Anchors are numbered as a depth-first walk
//! from the outputs meets them, and are then defined in that order.

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Digest;
use crate::math::canonical;
use crate::program::evaluate::constants;
use crate::program::formula::Formula;
use crate::program::ir::{
    Addition, ArrayId, Carried, Id, Ir, Loop, NetId, Op, Statement, Store, TableId, Unary, Varies,
};
use crate::program::parameters::Parameters;
use crate::random::net::directions;

/// Writes what the kernel does to `shape`, and the numbers that it uses to `numbers`.
pub(super) fn describe(
    program: &Ir,
    parameters: &Parameters,
    shape: &mut Digest,
    numbers: &mut Digest,
) {
    let mut places = Places {
        values: vec![Place::default(); program.nodes.len()],
        arrays: vec![(None, Vec::new()); program.arrays.len()],
        loops: HashMap::default(),
        additions: Vec::new(),
    };
    places.find(program, &program.body, None);
    let mut walk = Walk {
        program,
        places: &places,
        constants: constants(program, parameters),
        digests: vec![None; program.nodes.len()],
        anchors: Vec::new(),
        numbers: HashMap::default(),
    };
    let mut write = |walk: &mut Walk<'_>, within: Option<Id>, size: u64, ids: &[Id]| {
        shape.word(walk.number_of_loop(within)).word(size).word(ids.len() as u64);
        for &id in ids {
            let digests = walk.digest(id);
            shape.word(digests[0]);
            numbers.word(digests[1]);
        }
    };
    write(&mut walk, None, 0, &program.outputs);
    for &(within, Addition { tally, bin, weight, .. }) in &places.additions {
        write(&mut walk, within, tally.index() as u64, &[bin, weight]);
    }
    let mut defined = 0;
    while let Some(&anchor) = walk.anchors.get(defined) {
        defined += 1;
        match anchor {
            Anchor::Loop(step) => {
                let (inner, within) = (places.loops[&step], places.values[step].within);
                write(&mut walk, within, inner.steps.into(), &Vec::from_iter(inner.conditions()));
            }
            Anchor::State(current) => {
                let Place { within, state, .. } = places.values[current];
                let part = state.expect("a loop carries it");
                write(&mut walk, within, 0, &[part.initial, part.next]);
            }
            Anchor::Array(array) => {
                let (within, stores) = &places.arrays[array];
                write(&mut walk, *within, program.arrays[array] as u64, &[]);
                for (within, store) in stores {
                    write(&mut walk, *within, 0, &[store.index, store.value]);
                }
            }
            Anchor::Table(_) | Anchor::Net(_) => {}
        }
    }
    for tally in &program.tallies {
        tally.axes.iter().fold(shape.bytes(&tally.name), |shape, &bins| shape.word(bins as u64));
    }
    for &anchor in &walk.anchors {
        if let Anchor::Table(table) = anchor {
            numbers.floats(parameters.tables.values[table].iter().copied());
        } else if let Anchor::Net(net) = anchor {
            let (net, scrambled) = &program.nets[net];
            shape.word(u64::from(*scrambled)).word(net.dimensions() as u64);
            (0..net.dimensions()).flat_map(|i| directions(net, i)).for_each(|&n| _ = shape.word(n));
        }
    }
}

/// Writes a traced aggregator's formula, with each operation by its fixed number.
pub(crate) fn describe_formula(formula: &Formula, digest: &mut Digest) {
    digest.word(formula.inputs as u64).floats(formula.constants.iter().copied());
    for step in &formula.steps {
        match *step {
            Op::Unary(op, _) => digest.bytes("unary").word(op as u64),
            Op::Binary(op, _) => digest.bytes("binary").word(op as u64),
            Op::Ternary(op, _) => digest.bytes("ternary").word(op as u64),
            op => unreachable!("a formula has no {op:?}"),
        };
    }
    let operands = formula.steps.iter().flat_map(Op::operands).map(|slot| slot.index());
    for slot in operands.chain(formula.outputs.iter().copied()) {
        digest.word(slot as u64);
    }
}

/// A loop goes by its step, and a part of its state by its current value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Anchor {
    Loop(Id),
    State(Id),
    Array(ArrayId),
    Table(TableId),
    Net(NetId),
}

/// Where a value is made.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The innermost loop around it. For a step, that around its loop.
    within: Option<Id>,
    /// What it is the current or the last value of.
    state: Option<Carried>,
    /// For a load, how many of its array's stores come before it.
    stores: usize,
}

/// The loop that an array is made in, and its stores with theirs.
type Writes = (Option<Id>, Vec<(Option<Id>, Store)>);

struct Places<'a> {
    values: Vec<Place>,
    arrays: Vec<Writes>,
    /// By step.
    loops: HashMap<Id, &'a Loop>,
    /// Each with its loop.
    additions: Vec<(Option<Id>, Addition)>,
}

impl<'a> Places<'a> {
    fn find(&mut self, program: &Ir, statements: &'a [Statement], within: Option<Id>) {
        for statement in statements {
            match statement {
                &Statement::Let(id) => {
                    self.values[id].within = within;
                    if let Op::Load(array, _) = program.nodes[id].op {
                        self.values[id].stores = self.arrays[array].1.len();
                    }
                }
                &Statement::Clear(array) => self.arrays[array].0 = within,
                &Statement::Store(store) => self.arrays[store.array].1.push((within, store)),
                &Statement::Add(addition) => self.additions.push((within, addition)),
                Statement::Repeat(inner) => {
                    self.values[inner.step].within = within;
                    self.loops.insert(inner.step, inner);
                    for &part in &inner.carried {
                        let place =
                            Place { within: Some(inner.step), state: Some(part), stores: 0 };
                        (self.values[part.current], self.values[part.last]) = (place, place);
                    }
                    self.find(program, &inner.body, Some(inner.step));
                }
            }
        }
    }
}

struct Walk<'a> {
    program: &'a Ir,
    places: &'a Places<'a>,
    constants: Vec<f64>,
    /// By value: the digest of its shape, and that of its numbers.
    digests: Vec<Option<[u64; 2]>>,
    anchors: Vec<Anchor>,
    /// Each anchor's place in that list, from 1.
    numbers: HashMap<Anchor, u64>,
}

fn chain(digest: u64, word: u64) -> u64 {
    xxh3_64_with_seed(&word.to_le_bytes(), digest)
}

impl Walk<'_> {
    fn number(&mut self, anchor: Anchor) -> u64 {
        *self.numbers.entry(anchor).or_insert_with(|| {
            self.anchors.push(anchor);
            self.anchors.len() as u64
        })
    }

    fn number_of_loop(&mut self, step: Option<Id>) -> u64 {
        step.map_or(0, |step| self.number(Anchor::Loop(step)))
    }

    /// With a stack of its own, since a chain of values can be millions long.
    fn digest(&mut self, root: Id) -> [u64; 2] {
        let mut open = vec![root];
        while let Some(&id) = open.last() {
            let node = &self.program.nodes[id];
            let operands = if node.varies == Varies::Never { &[] } else { node.op.operands() };
            match operands.iter().find(|&&operand| self.digests[operand].is_none()) {
                Some(&operand) => open.push(operand),
                None => self.digests[id] = open.pop().map(|id| self.of_one(id, operands)),
            }
        }
        self.digests[root].expect("it was the last to be made")
    }

    fn of_one(&mut self, id: Id, operands: &[Id]) -> [u64; 2] {
        let (node, place) = (self.program.nodes[id], self.places.values[id]);
        let digest = |walk: &Self, id: Id| walk.digests[id].expect("operands come first");
        let settings = match node.op {
            _ if node.varies == Varies::Never && self.program.is_integer(id) => {
                return [1, self.constants[id].to_bits()];
            }
            _ if node.varies == Varies::Never => {
                return [0, canonical(self.constants[id]).to_bits()];
            }
            Op::Unary(Unary::Frozen, a) => return digest(self, a),
            Op::Column(column) | Op::IntColumn(column) => [column as u64, 0, 0],
            Op::Draw(site) => [site.tag().into(), self.number_of_loop(place.within), 0],
            Op::Step => [self.number(Anchor::Loop(id)), 0, 0],
            Op::State(_) => {
                let part = place.state.expect("a loop carries it");
                [self.number(Anchor::State(part.current)), (id == part.last).into(), 0]
            }
            Op::Table(table, _) | Op::Cell(table, _) => [self.number(Anchor::Table(table)), 0, 0],
            Op::Point(net, _) => [self.number(Anchor::Net(net)), 0, 0],
            Op::Load(array, _) => {
                let array = self.number(Anchor::Array(array));
                [array, self.number_of_loop(place.within), place.stores as u64]
            }
            Op::Literal(_)
            | Op::Param(_)
            | Op::Index
            | Op::IntLiteral(_)
            | Op::IntIndex
            | Op::Length(_) => [0; 3],
            Op::Unary(..)
            | Op::Binary(..)
            | Op::Ternary(..)
            | Op::Integral(..)
            | Op::Require(..) => [0; 3],
        };
        let own = settings.into_iter().fold(xxh3_64(node.op.definition().name.as_bytes()), chain);
        operands.iter().map(|&id| digest(self, id)).fold([own, 0], |[shape, numbers], operand| {
            [chain(shape, operand[0]), chain(numbers, operand[1])]
        })
    }
}
