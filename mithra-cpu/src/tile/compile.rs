//! Places a program's values in as few registers as one pass finds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mithra_core::plumbing::{
    Binary, Bound, Id, Loop, Op, Sharing, Statement, Store, Ternary, Unary, Varies,
};

use super::chain::{Link, Opcode};
use super::compiled::{Array, Compiled, Instruction, Place, Steps, Value};
use super::lifetimes::Lifetimes;
use super::opcodes::{Choice, choose};

pub(super) fn compile(kernel: &Bound) -> Compiled {
    let program = &kernel.program;
    let mut compiler = Compiler {
        kernel,
        lifetimes: Lifetimes::of(program),
        places: vec![None; program.nodes.len()],
        arrays: vec![Array { first: 0, len: 0 }; program.arrays.len()],
        taken: BinaryHeap::new(),
        free: Vec::new(),
        now: 0,
        held: None,
        code: Compiled::default(),
    };
    let mut instructions = compiler.block(&program.body);
    for &id in &program.outputs {
        let mut place = compiler.place(id);
        if let Place::Shared(_) = place {
            let shared = std::mem::replace(&mut place, Place::Register(compiler.fresh(1)));
            compiler.copy(place, shared, &mut instructions);
        }
        compiler.code.outputs.push(place);
    }
    Compiled { instructions, ..compiler.code }
}

/// One step that does the work of two statements, in the place of the second.
enum Fused {
    Link(Choice),
    Value(Value),
}

struct Compiler<'a> {
    kernel: &'a Bound,
    lifetimes: Lifetimes,
    places: Vec<Option<Place>>,
    arrays: Vec<Array>,
    /// The registers in use, each with the time until which it is needed.
    taken: BinaryHeap<Reverse<(usize, usize)>>,
    free: Vec<usize>,
    /// The clock of [`Lifetimes`].
    now: usize,
    /// The value that the last link holds, if the chain can go on from it.
    held: Option<Id>,
    code: Compiled,
}

impl Compiler<'_> {
    /// The place of a value. One that has none yet is the same for all items.
    fn place(&mut self, id: Id) -> Place {
        *self.places[id].get_or_insert_with(|| {
            self.code.shared.push(self.kernel.constants[id]);
            Place::Shared(self.code.shared.len() - 1)
        })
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

    fn block(&mut self, statements: &[Statement]) -> Vec<Instruction> {
        let (mut instructions, mut pending) = (Vec::new(), None);
        for (i, statement) in statements.iter().enumerate() {
            self.now += 1;
            match *statement {
                Statement::Let(id) if self.kernel.program.nodes[id].varies == Varies::ByStep => {}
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
                            None => instructions.push(self.define(id)),
                        }
                    }
                },
                Statement::Clear(array) => {
                    let len = self.kernel.program.arrays[array];
                    self.arrays[array] = Array { first: self.fresh(len), len };
                    instructions.push(Instruction::Clear(self.arrays[array]));
                }
                Statement::Store(Store { array, index, value, .. }) => {
                    let (array, index, value) =
                        (self.arrays[array], self.place(index), self.place(value));
                    instructions.push(Instruction::Store { array, index, value });
                }
                Statement::Repeat(ref inner) => self.repeat(inner, &mut instructions),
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
        if self.places[id].is_none() {
            self.release(self.now);
            self.places[id] = Some(self.register(self.lifetimes.needed[id]));
        }
        self.place(id)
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

    fn push(&mut self, link: Link<Place>, instructions: &mut Vec<Instruction>) {
        let number = self.code.links.len();
        match instructions.last_mut() {
            Some(Instruction::Chain(links)) => links.end += 1,
            _ => instructions.push(Instruction::Chain(number..number + 1)),
        }
        self.code.links.push(link);
        self.held = None;
    }

    fn define(&mut self, id: Id) -> Instruction {
        let value = match self.kernel.program.nodes[id].op {
            Op::Draw(site) if site.sharing == Sharing::Steps => {
                let (number, first) = (self.code.drawn.len(), self.fresh(4));
                self.code.drawn.push(first);
                self.places[id] = Some(Place::Drawn(number));
                return Instruction::DrawSteps(number, site);
            }
            Op::Draw(site) => Value::Draw(site),
            Op::Index => Value::Index,
            Op::Column(column) => Value::Column(column),
            Op::Table(table, index) => Value::Table(table, self.place(index)),
            Op::Point(net, dimension) => Value::Point(net, self.place(dimension)),
            Op::Load(array, index) => Value::Load(self.arrays[array], self.place(index)),
            Op::Unary(op, a) => Value::Function(op, self.place(a)),
            op @ (Op::Binary(..) | Op::Ternary(..)) => unreachable!("{op:?} is in a chain"),
            op @ (Op::Literal(_) | Op::Param(_) | Op::Step | Op::State) => {
                unreachable!("no statement makes {op:?}")
            }
        };
        Instruction::Set(self.destination(id), value)
    }

    /// Gives a loop's step, and what changes with it alone, consecutive shared places.
    fn steps(&mut self, inner: &Loop) -> Steps {
        let nodes = &self.kernel.program.nodes;
        let by_step = |statement: &Statement| match *statement {
            Statement::Let(id) if nodes[id].varies == Varies::ByStep => Some(id),
            _ => None,
        };
        let (ids, first) =
            (Vec::from_iter(inner.body.iter().filter_map(by_step)), self.code.shared.len());
        [inner.step].iter().chain(&ids).for_each(|&id| _ = self.place(id));
        let mut number = |id| match self.place(id) {
            Place::Shared(number) => Id::new(number),
            _ => unreachable!("what is the same for all items is made of such values"),
        };
        let ops = ids.iter().map(|&id| nodes[id].op.with_operands(&mut number)).collect();
        Steps { count: inner.steps, first, ops }
    }

    fn repeat(&mut self, inner: &Loop, instructions: &mut Vec<Instruction>) {
        let began = self.now;
        self.held = None;
        self.release(began - 1);
        for carried in &inner.carried {
            let Lifetimes { born, needed, .. } = &self.lifetimes;
            // The next value can overwrite the current one if nothing reads that afterwards.
            let in_place = needed[carried.current] <= born[carried.next]
                && born[carried.next] > began
                && self.places[carried.next].is_none()
                && self.is_computed_by_item(carried.next);
            let place = self.register(self.lifetimes.needed[carried.last]);
            let initial = self.place(carried.initial);
            self.copy(place, initial, instructions);
            self.places[carried.current] = Some(place);
            if in_place {
                self.places[carried.next] = Some(place);
            }
        }

        let (number, steps) = (self.code.loops.len(), self.steps(inner));
        self.code.loops.push(steps);
        let mut body = self.block(&inner.body);
        self.now += 1;
        let state: Vec<Place> =
            inner.carried.iter().map(|carried| self.place(carried.current)).collect();
        let mut moves = Vec::new();
        for (carried, &place) in inner.carried.iter().zip(&state) {
            let mut next = self.place(carried.next);
            if next != place && state.contains(&next) {
                // All of the state moves at once, so what another move overwrites is saved first.
                let saved = self.register(self.now);
                self.copy(saved, std::mem::replace(&mut next, saved), &mut body);
            }
            moves.extend((next != place).then_some((place, next)));
            self.places[carried.last] = Some(place);
        }
        moves.into_iter().for_each(|(place, next)| self.copy(place, next, &mut body));
        instructions.push(Instruction::Repeat(number, body));
    }

    fn is_computed_by_item(&self, id: Id) -> bool {
        let node = self.kernel.program.nodes[id];
        node.varies == Varies::ByItem && !matches!(node.op, Op::Draw(_) | Op::State)
    }
}
