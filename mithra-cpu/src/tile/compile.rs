//! Places a program's values in as few registers as one pass finds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mithra_core::plumbing::{Bound, Id, Loop, Op, Sharing, Statement, Varies};

use super::code::{Array, Code, Instruction, Place, Value};
use super::lifetimes::Lifetimes;

pub(super) fn compile(kernel: &Bound) -> Code {
    let program = &kernel.program;
    let mut compiler = Compiler {
        kernel,
        lifetimes: Lifetimes::of(program),
        places: vec![None; program.nodes.len()],
        arrays: vec![Array { first: 0, len: 0 }; program.arrays.len()],
        taken: BinaryHeap::new(),
        free: Vec::new(),
        now: 0,
        code: Code::default(),
    };
    let mut instructions = compiler.block(&program.body);
    for &id in &program.outputs {
        let mut place = compiler.place(id);
        if let Place::Shared(_) = place {
            let shared = std::mem::replace(&mut place, Place::Register(compiler.fresh(1)));
            instructions.push(Instruction::Set(place, Value::Copy(shared)));
        }
        compiler.code.outputs.push(place);
    }
    Code { instructions, ..compiler.code }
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
    code: Code,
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
        let mut instructions = Vec::new();
        for statement in statements {
            self.now += 1;
            match *statement {
                Statement::Let(id) => instructions.push(self.define(id)),
                Statement::Clear(array) => {
                    let len = self.kernel.program.arrays[array];
                    self.arrays[array] = Array { first: self.fresh(len), len };
                    instructions.push(Instruction::Clear(self.arrays[array]));
                }
                Statement::Store { array, index, value } => {
                    let (index, value) = (self.place(index), self.place(value));
                    instructions.push(Instruction::Store {
                        array: self.arrays[array],
                        index,
                        value,
                    });
                }
                Statement::Repeat(ref inner) => self.repeat(inner, &mut instructions),
            }
        }
        instructions
    }

    fn define(&mut self, id: Id) -> Instruction {
        let node = self.kernel.program.nodes[id];
        let value = match node.op {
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
            Op::Unary(op, a) => Value::Unary(op, self.place(a)),
            Op::Binary(op, operands) => Value::Binary(op, operands.map(|id| self.place(id))),
            Op::Ternary(op, operands) => Value::Ternary(op, operands.map(|id| self.place(id))),
            Op::Literal(_) | Op::Param(_) | Op::Looped => {
                unreachable!("no statement makes {:?}", node.op)
            }
        };
        if node.varies == Varies::ByItem && self.places[id].is_none() {
            // Each item reads its operands before it writes, so one of theirs may be reused.
            self.release(self.now);
            self.places[id] = Some(self.register(self.lifetimes.needed[id]));
        }
        Instruction::Set(self.place(id), value)
    }

    fn repeat(&mut self, inner: &Loop, instructions: &mut Vec<Instruction>) {
        let began = self.now;
        self.release(began - 1);
        for carried in &inner.carried {
            let Lifetimes { born, needed, .. } = &self.lifetimes;
            // The next value can overwrite the current one if nothing reads that afterwards.
            let in_place = needed[carried.current] <= born[carried.next]
                && born[carried.next] > began
                && self.places[carried.next].is_none()
                && self.is_computed_by_item(carried.next);
            let place = self.register(self.lifetimes.needed[carried.last]);
            instructions.push(Instruction::Set(place, Value::Copy(self.place(carried.initial))));
            self.places[carried.current] = Some(place);
            if in_place {
                self.places[carried.next] = Some(place);
            }
        }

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
                body.push(Instruction::Set(
                    saved,
                    Value::Copy(std::mem::replace(&mut next, saved)),
                ));
            }
            moves.extend((next != place).then_some(Instruction::Set(place, Value::Copy(next))));
            self.places[carried.last] = Some(place);
        }
        body.append(&mut moves);
        instructions.push(Instruction::Repeat {
            steps: inner.steps,
            step: self.place(inner.step),
            body,
        });
    }

    fn is_computed_by_item(&self, id: Id) -> bool {
        let node = self.kernel.program.nodes[id];
        node.varies == Varies::ByItem && !matches!(node.op, Op::Draw(_) | Op::Looped)
    }
}
