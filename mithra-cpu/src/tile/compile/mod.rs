//! Places a program's values in as few registers as one pass finds.

mod idle;
mod loops;
mod order;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use mithra_core::Precision;
use mithra_core::plumbing::{
    Addition, ArrayId, Binary, Bound, Id, Integral, Ir, Loop, Op, Sharing, Statement, Store,
    TableId, Ternary, Unary, Varies, each_statement,
};

use super::chain::{Link, Opcode};
use super::compiled::{ABREAST, Array, Compiled, Halves, Instruction, Place, Value, Words};
use super::lifetimes::Lifetimes;
use super::opcodes::{Choice, choose};

/// The longest tables that are read together, for which each thread makes a copy.
const MOST_TOGETHER: usize = 1 << 16;
/// A shorter array is cleared without a look at its uses.
const FEWEST_UNCLEARED: usize = 8;

pub(super) fn compile(kernel: &Bound) -> Compiled {
    let program = &kernel.program;
    let mut body = program.body.clone();
    order::order(&mut body, program);
    let lifetimes = Lifetimes::of(program, &body);
    let mut compiler = Compiler {
        kernel,
        made_for: lifetimes.starts.iter().map(|(&initial, &last)| (last, initial)).collect(),
        lifetimes,
        places: vec![None; program.nodes.len()],
        arrays: vec![Array { first: 0, len: 0 }; program.arrays.len()],
        taken: BinaryHeap::new(),
        free: Vec::new(),
        now: 0,
        depth: 0,
        held: None,
        drawn: Vec::new(),
        carriers: HashMap::new(),
        code: Compiled::default(),
    };
    let mut instructions = compiler.block(&body);
    for &id in &program.outputs {
        let mut places = compiler.halves(id);
        if places.iter().any(|place| matches!(place, Place::Shared(_))) {
            let own = compiler.each_half(id, |compiler, _| Place::Register(compiler.fresh(1)));
            compiler.copy_halves(own, std::mem::replace(&mut places, own), &mut instructions);
        }
        compiler.code.outputs.push(places);
    }
    Compiled { instructions, ..compiler.code }
}

/// The places of two values like each other, half by half.
fn pairs(to: Halves, from: Halves) -> impl Iterator<Item = [Place; 2]> {
    (0..if to[0] == to[1] { 1 } else { 2 }).map(move |half| [to[half], from[half]])
}

/// Whether the first use of an array is a loop that writes each entry in turn and reads none, as
/// for a gradient's tape. It then needs no clearing.
fn is_filled(array: ArrayId, len: usize, following: &[Statement], program: &Ir) -> bool {
    let reads = |statement: &Statement| {
        let mut found = false;
        each_statement(std::slice::from_ref(statement), &mut |inner| {
            found |= matches!(inner, &Statement::Let(id) if matches!(program.nodes[id].op, Op::Load(from, _) if from == array));
        });
        found
    };
    let fills = |statement: &Statement| {
        let Statement::Repeat(inner @ Loop { exit: None, .. }) = statement else { return false };
        let writes = |line: &Statement| matches!(line, Statement::Store(store) if (store.array, store.index) == (array, inner.step));
        inner.steps as usize >= len && inner.body.iter().any(writes)
    };
    len >= FEWEST_UNCLEARED && following.iter().take_while(|statement| !reads(statement)).any(fills)
}

/// One step that does the work of two statements, in the place of the second.
enum Fused {
    Link(Choice),
    Value(Value),
}

struct Compiler<'a> {
    kernel: &'a Bound,
    lifetimes: Lifetimes,
    /// The reverse of [`Lifetimes::starts`].
    made_for: HashMap<Id, Id>,
    places: Vec<Option<Halves>>,
    arrays: Vec<Array>,
    /// The registers in use, each with the time until which it is needed.
    taken: BinaryHeap<Reverse<(usize, usize)>>,
    free: Vec<usize>,
    /// The clock of [`Lifetimes`].
    now: usize,
    /// The loops around.
    depth: usize,
    /// The value that the last link holds, if the chain can go on from it.
    held: Option<Id>,
    /// The drawn places so far, within the innermost loop that is packed.
    drawn: Vec<usize>,
    /// By the next value of a part of a loop's state, its current one.
    carriers: HashMap<Id, Id>,
    code: Compiled,
}

impl Compiler<'_> {
    /// What `make` gives for each half of a value like `id`.
    fn each_half(&mut self, id: Id, mut make: impl FnMut(&mut Self, u32) -> Place) -> Halves {
        let halved = self.kernel.precision == Precision::F32 && self.kernel.program.is_integer(id);
        let low = make(self, 0);
        [low, if halved { make(self, 1) } else { low }]
    }

    fn shared(&mut self, bits: u64) -> Place {
        self.code.shared.push(bits);
        Place::Shared(self.code.shared.len() - 1)
    }

    /// The places of a value. One that has none yet is the same for all items.
    fn halves(&mut self, id: Id) -> Halves {
        if let Some(places) = self.places[id] {
            return places;
        }
        let bits = match (self.kernel.constants[id], self.kernel.precision) {
            (number, Precision::F32) if !self.kernel.program.is_integer(id) => {
                (number as f32).to_bits().into()
            }
            (constant, _) => constant.to_bits(),
        };
        let places = self.each_half(id, |compiler, half| compiler.shared(bits >> (32 * half)));
        *self.places[id].insert(places)
    }

    /// That of a float.
    fn place(&mut self, id: Id) -> Place {
        self.halves(id)[0]
    }

    /// The first of `count` new registers that are never freed.
    fn fresh(&mut self, count: usize) -> usize {
        self.code.registers += count;
        self.code.registers - count
    }

    /// Frees the registers that nothing needs after `time`.
    fn release(&mut self, time: usize) {
        while let Some(&Reverse((until, register))) = self.taken.peek()
            && until <= time
        {
            self.taken.pop();
            self.free.push(register);
        }
    }

    fn register(&mut self, until: usize) -> Place {
        let register = self.free.pop().unwrap_or_else(|| self.fresh(1));
        self.taken.push(Reverse((until, register)));
        Place::Register(register)
    }

    /// A register that holds a float for this statement.
    fn in_register(&mut self, id: Id, instructions: &mut Vec<Instruction>) -> Place {
        let place @ Place::Shared(_) = self.place(id) else { return self.place(id) };
        let register = self.register(self.now);
        self.copy(register, place, instructions);
        register
    }

    /// Those for a value like `id`.
    fn registers(&mut self, id: Id, until: usize) -> Halves {
        self.each_half(id, |compiler, _| compiler.register(until))
    }

    fn block(&mut self, statements: &[Statement]) -> Vec<Instruction> {
        let (mut instructions, mut pending) = (Vec::new(), None);
        for (i, statement) in statements.iter().enumerate() {
            self.now += 1;
            match *statement {
                Statement::Let(id) if self.kernel.program.nodes[id].varies == Varies::ByStep => {}
                Statement::Let(id) if self.kernel.program.is_integer(id) => {
                    self.define(id, &mut instructions)
                }
                Statement::Let(id) => match pending.take() {
                    Some(Fused::Link(choice)) => self.link(id, choice, &mut instructions),
                    Some(Fused::Value(value)) => {
                        instructions.push(Instruction::Set(self.destination(id), value))
                    }
                    None => {
                        pending = self.fuse(id, &statements[i + 1..]);
                        match choose(self.kernel.program.nodes[id].op, self.held) {
                            _ if pending.is_some() => {}
                            Some(choice) => self.link(id, choice, &mut instructions),
                            None => self.define(id, &mut instructions),
                        }
                    }
                },
                Statement::Clear(array) => {
                    let len = self.kernel.program.arrays[array];
                    self.arrays[array] = Array { first: self.fresh(len), len };
                    self.code.entries += len;
                    if !is_filled(array, len, &statements[i + 1..], &self.kernel.program) {
                        instructions.push(Instruction::Clear(self.arrays[array]));
                    }
                }
                Statement::Store(Store { array, index, value, .. }) => {
                    let (array, index, value) =
                        (self.arrays[array], self.place(index), self.place(value));
                    instructions.push(Instruction::Store { array, index, value });
                }
                Statement::Add(Addition { tally, bin, weight, .. }) => {
                    let (bin, weight) =
                        (self.place(bin), self.in_register(weight, &mut instructions));
                    instructions.push(Instruction::Add { tally, bin, weight });
                }
                Statement::Repeat(ref inner) => {
                    self.repeat(inner, &statements[i + 1..], &mut instructions)
                }
            }
            self.held.take_if(|_| !matches!(instructions.last(), Some(Instruction::Chain(_))));
        }
        instructions
    }

    /// Fuses `id` with the next statement, if that is its only use and the pair is a common one.
    fn fuse(&mut self, id: Id, following: &[Statement]) -> Option<Fused> {
        let nodes = &self.kernel.program.nodes;
        let &Statement::Let(next) = following.first()? else { return None };
        match (nodes[id].op, nodes[next].op) {
            _ if self.lifetimes.needed[id] != self.now + 1 => None,
            (Op::Binary(Binary::Sub, [x, y]), Op::Ternary(Ternary::MulAdd, [a, b, sum]))
                if a == id && b == id && sum != id =>
            {
                Some(Fused::Link(Choice {
                    opcode: Opcode::AddSquaredGap,
                    subject: sum,
                    operands: [Some(x), Some(y)],
                }))
            }
            (Op::Ternary(Ternary::MulAdd, operands), Op::Unary(Unary::Exp, power))
                if power == id =>
            {
                match operands.map(|id| self.place(id)) {
                    [Place::Shared(a), x, Place::Shared(b)]
                    | [x, Place::Shared(a), Place::Shared(b)] => {
                        Some(Fused::Value(Value::ExpOfLine(x, [a, b])))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The place to compute a value into. Each item reads its operands before it writes, so one of
    /// theirs may be reused.
    fn destination(&mut self, id: Id) -> Place {
        self.destinations(id)[0]
    }

    fn destinations(&mut self, id: Id) -> Halves {
        if self.places[id].is_none() {
            self.release(self.now);
            let last = self.lifetimes.starts.get(&id).map_or(id, |&last| last);
            self.places[id] = Some(self.registers(id, self.lifetimes.needed[last]));
        }
        self.halves(id)
    }

    fn link(
        &mut self,
        id: Id,
        Choice { opcode, subject, operands }: Choice,
        instructions: &mut Vec<Instruction>,
    ) {
        let is_held = self.held == Some(subject);
        if is_held
            && self.lifetimes.needed[subject] <= self.now
            && !operands.contains(&Some(subject))
        {
            self.code.links.last_mut().expect("a link holds it").store = None;
        }
        let (from, operands) =
            (self.place(subject), operands.map(|x| self.place(x.unwrap_or(subject))));
        let store = Some(self.destination(id));
        self.push(Link { load: (!is_held).then_some(from), opcode, operands, store }, instructions);
        self.held = Some(id);
    }

    fn copy(&mut self, to: Place, from: Place, instructions: &mut Vec<Instruction>) {
        self.push(
            Link { load: Some(from), opcode: Opcode::Keep, operands: [from; 2], store: Some(to) },
            instructions,
        );
    }

    fn copy_halves(&mut self, to: Halves, from: Halves, instructions: &mut Vec<Instruction>) {
        pairs(to, from).for_each(|[to, from]| self.copy(to, from, instructions));
    }

    fn push(&mut self, link: Link<Place>, instructions: &mut Vec<Instruction>) {
        let number = self.code.links.len();
        match instructions.last_mut() {
            Some(Instruction::Chain(links)) => links.end += 1,
            _ => instructions.push(Instruction::Chain(number..number + 1)),
        }
        self.code.links.push(link);
        self.held = None;
    }

    fn define(&mut self, id: Id, instructions: &mut Vec<Instruction>) {
        let mut words = |this: &mut Self, words| {
            instructions.push(Instruction::SetWords(this.destinations(id), words))
        };
        let value = match self.kernel.program.nodes[id].op {
            Op::Draw(site) => {
                let place = if site.sharing == Sharing::Steps {
                    let (number, first) = (self.code.drawn.len(), self.fresh(4));
                    self.code.drawn.push(first);
                    self.code.distributions.push(site.distribution);
                    self.drawn.push(number);
                    instructions.push(Instruction::DrawSteps(number, site));
                    Place::Drawn(number)
                } else {
                    self.release(self.now);
                    let place = self.register(self.lifetimes.needed[id]);
                    instructions.push(Instruction::Set(place, Value::Draw(site)));
                    place
                };
                // A random integer has no high half.
                self.places[id] = Some(
                    self.each_half(id, |this, half| if half == 0 { place } else { this.shared(0) }),
                );
                return;
            }
            Op::IntIndex => return words(self, Words::Index),
            Op::IntColumn(column) => return words(self, Words::Column(column)),
            Op::Integral(op, operands) => {
                let operands = operands.map(|id| self.halves(id));
                return words(self, Words::Function(op, operands));
            }
            Op::Require(_, [.., integer]) => {
                let operands = [self.halves(integer); 3];
                return words(self, Words::Function(Integral::And, operands));
            }
            Op::Table(table, index) => return self.look_up(id, table, index, instructions),
            Op::Cell(knots, x) => {
                self.code.knots.push(knots);
                Value::Cell(self.code.knots.len() - 1, self.place(x))
            }
            Op::Index => Value::Index,
            Op::Column(column) => Value::Column(column),
            Op::Point(net, dimension) => Value::Point(net, self.place(dimension)),
            Op::Load(array, index) => Value::Load(self.arrays[array], self.place(index)),
            Op::Unary(op, a) => Value::Function(op, self.place(a)),
            Op::Binary(op, operands) => Value::FunctionOfTwo(op, operands.map(|id| self.place(id))),
            op @ Op::Ternary(..) => unreachable!("{op:?} is in a chain"),
            op @ (Op::Literal(_)
            | Op::IntLiteral(_)
            | Op::Param(_)
            | Op::Length(_)
            | Op::Step
            | Op::State(_)) => {
                unreachable!("no statement makes {op:?}")
            }
        };
        instructions.push(Instruction::Set(self.destination(id), value));
    }

    /// Reads a table, together with the last if that is as long and is read at the same index.
    fn look_up(&mut self, id: Id, table: TableId, index: Id, instructions: &mut Vec<Instruction>) {
        let (index, to, tables) = (self.place(index), self.destination(id), &self.kernel.tables);
        let suits = |group: &[(TableId, Place)]| {
            let len = tables[table].len();
            group.len() < ABREAST
                && len <= MOST_TOGETHER
                && group.iter().all(|&(other, to)| tables[other].len() == len && to != index)
        };
        match instructions.last() {
            Some(&Instruction::Tables(group, at))
                if at == index && suits(&self.code.tables[group]) =>
            {
                self.code.tables[group].push((table, to));
            }
            _ => {
                instructions.push(Instruction::Tables(self.code.tables.len(), index));
                self.code.tables.push(vec![(table, to)]);
            }
        }
    }
}
