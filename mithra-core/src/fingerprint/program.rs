//! A kernel's digest: what it does for each item, whatever was traced and then dropped.

use super::Digest;
use crate::program::formula::Formula;
use crate::program::ir::{Id, Op, Statement, Varies};
use crate::program::launch::Bound;
use crate::random::net::directions;

/// Writes the kernel's instructions to `program`, and the numbers that they use to `parameters`.
pub(super) fn describe(kernel: &Bound, program: &mut Digest, parameters: &mut Digest) {
    let numbers = vec![None; kernel.program.nodes.len()];
    let mut walk = Walk { kernel, program, parameters, numbers, count: 0 };
    walk.block(&kernel.program.body);
    walk.values(&kernel.program.outputs);

    for &len in &kernel.program.arrays {
        program.bytes("array").word(len as u64);
    }
    for (net, scrambled) in &kernel.program.nets {
        program.bytes("net").word(u64::from(*scrambled));
        for &direction in (0..net.dimensions()).flat_map(|dimension| directions(net, dimension)) {
            program.word(direction);
        }
    }
    for table in &kernel.tables {
        parameters.floats(table.iter().copied());
    }
}

pub(crate) fn describe_formula(formula: &Formula, digest: &mut Digest) {
    digest.word(formula.inputs as u64).floats(formula.constants.iter().copied());
    formula.steps.iter().for_each(|&step| describe_operation(step, digest));
    for &slot in formula.steps.iter().flat_map(Op::operands).chain(&formula.outputs) {
        digest.word(slot as u64);
    }
}

/// Writes all of an operation but its operands.
fn describe_operation(op: Op, digest: &mut Digest) {
    let (name, number) = match op {
        Op::Literal(bits) => ("literal", bits),
        Op::Param(number) => ("param", number as u64),
        Op::Index => ("index", 0),
        Op::Column(number) => ("column", number as u64),
        Op::Draw(site) => ("draw", site.tag().into()),
        Op::Looped => ("looped", 0),
        Op::Table(number, _) => ("table", number as u64),
        Op::Point(number, _) => ("point", number as u64),
        Op::Load(number, _) => ("load", number as u64),
        Op::Unary(op, _) => ("unary", op as u64),
        Op::Binary(op, _) => ("binary", op as u64),
        Op::Ternary(op, _) => ("ternary", op as u64),
    };
    digest.bytes(name).word(number);
}

struct Walk<'a> {
    kernel: &'a Bound,
    program: &'a mut Digest,
    parameters: &'a mut Digest,
    /// By id: each value's number, in the order in which they are first met.
    numbers: Vec<Option<u64>>,
    count: u64,
}

impl Walk<'_> {
    fn block(&mut self, statements: &[Statement]) {
        self.program.word(statements.len() as u64);
        for statement in statements {
            match *statement {
                Statement::Let(id) => {
                    let op = self.kernel.program.nodes[id].op;
                    describe_operation(op, self.program);
                    self.values(&[op.operands(), &[id]].concat());
                }
                Statement::Clear(array) => _ = self.program.bytes("clear").word(array as u64),
                Statement::Store { array, index, value, .. } => {
                    self.program.bytes("store").word(array as u64);
                    self.values(&[index, value]);
                }
                Statement::Repeat(ref inner) => {
                    self.program.bytes("repeat").word(inner.steps.into());
                    self.values(&[inner.step]);
                    for part in &inner.carried {
                        self.values(&[part.initial, part.current, part.next, part.last]);
                    }
                    self.block(&inner.body);
                }
            }
        }
    }

    fn values(&mut self, ids: &[Id]) {
        self.program.word(ids.len() as u64);
        for &id in ids {
            if self.kernel.program.nodes[id].varies == Varies::Never {
                self.program.word(0);
                self.parameters.floats(std::iter::once(self.kernel.constants[id]));
            } else {
                self.program.word(*self.numbers[id].get_or_insert_with(|| {
                    self.count += 1;
                    self.count
                }));
            }
        }
    }
}
