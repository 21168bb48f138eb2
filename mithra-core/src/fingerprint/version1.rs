//! A kernel's digest as format version 1 took it: of its optimised statements, in their order.

use super::Digest;
use crate::program::evaluate::constants;
use crate::program::flow::needed;
use crate::program::ir::{Id, Ir, Op, Statement, Store, Varies};
use crate::program::parameters::Parameters;
use crate::program::passes::{form_multiply_adds, remove_dead_code};
use crate::random::net::directions;

/// Writes the kernel's instructions to `program`, and the numbers that they use to `parameters`.
pub(super) fn describe(
    traced: &Ir,
    values: &Parameters,
    program: &mut Digest,
    parameters: &mut Digest,
) {
    // That release formed multiply-adds again within the kernels that were called.
    let (mut kernel, mut live) = (traced.clone(), needed(traced));
    form_multiply_adds(&mut kernel, &mut live, &[]);
    remove_dead_code(&mut kernel, &live);

    let (constants, numbers) = (constants(&kernel, values), vec![None; kernel.nodes.len()]);
    let mut walk = Walk { kernel: &kernel, constants, program, parameters, numbers, count: 0 };
    walk.block(&kernel.body);
    walk.values(&kernel.outputs);

    for &len in &kernel.arrays {
        program.bytes("array").word(len as u64);
    }
    for (net, scrambled) in &kernel.nets {
        program.bytes("net").word(u64::from(*scrambled));
        for &direction in (0..net.dimensions()).flat_map(|dimension| directions(net, dimension)) {
            program.word(direction);
        }
    }
    for table in &values.tables.values {
        parameters.floats(table.iter().copied());
    }
}

/// Writes all of an operation but its operands.
fn describe_operation(op: Op, digest: &mut Digest) {
    let (name, number) = match op {
        Op::Index => ("index", 0),
        Op::Column(number) => ("column", number as u64),
        Op::Draw(site) => ("draw", site.tag().into()),
        Op::Table(number, _) => ("table", number.index() as u64),
        Op::Point(number, _) => ("point", number.index() as u64),
        Op::Load(number, _) => ("load", number.index() as u64),
        Op::Unary(op, _) => ("unary", op as u64),
        Op::Binary(op, _) => ("binary", op as u64),
        Op::Ternary(op, _) => ("ternary", op as u64),
        _ => ("not in version 1", 0),
    };
    digest.bytes(name).word(number);
}

struct Walk<'a> {
    kernel: &'a Ir,
    constants: Vec<f64>,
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
                    let op = self.kernel.nodes[id].op;
                    describe_operation(op, self.program);
                    self.values(&[op.operands(), &[id]].concat());
                }
                Statement::Clear(array) => {
                    _ = self.program.bytes("clear").word(array.index() as u64)
                }
                Statement::Store(Store { array, index, value, .. }) => {
                    self.program.bytes("store").word(array.index() as u64);
                    self.values(&[index, value]);
                }
                Statement::Add(_) => _ = self.program.bytes("not in version 1"),
                Statement::Repeat(ref inner) => {
                    inner.exit.inspect(|_| _ = self.program.bytes("not in version 1"));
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
            if self.kernel.nodes[id].varies == Varies::Never {
                self.program.word(0);
                self.parameters.floats(std::iter::once(self.constants[id]));
            } else {
                self.program.word(*self.numbers[id].get_or_insert_with(|| {
                    self.count += 1;
                    self.count
                }));
            }
        }
    }
}
