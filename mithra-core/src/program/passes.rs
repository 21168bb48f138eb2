//! The passes over a program. Common subexpressions and hoisting are the builder's.

use std::sync::Arc;

use super::flow::Marks;
use super::ir::{Binary, Id, Integral, Ir, Op, Statement, Ternary, Unary, Varies, walk};
use super::verify::check_pass;

/// Fuses a product into the sum that is its only `live` use, but for sums that are `settled`.
///
/// This is the one pass that changes bits, so it ends tracing, and its rule never changes. A product
/// with a second use stays apart, or `p - p` would not be zero. So does one that is the same for
/// every item, which is cheaper computed once.
pub(crate) fn form_multiply_adds(program: &mut Ir, live: &mut Marks, settled: &[Id]) {
    let (uses, mut open) = (count_uses(program, live), live.clone());
    settled.iter().for_each(|&id| open.remove(id));
    let nodes = &mut program.nodes;
    for id in (0..nodes.len()).map(Id::new).filter(|&id| open[id]) {
        let (on_left, on_right, [left, right]) = match nodes[id].op {
            Op::Binary(Binary::Add, terms) => (Ternary::MulAdd, Ternary::MulAdd, terms),
            Op::Binary(Binary::Sub, terms) => (Ternary::MulSub, Ternary::NegMulAdd, terms),
            _ => continue,
        };
        for (product, fused, term) in [(right, on_right, left), (left, on_left, right)] {
            if let Op::Binary(Binary::Mul, [a, b]) = nodes[product].op
                && uses[product] == 1
                && nodes[product].varies == Varies::ByItem
            {
                nodes[id].op = Op::Ternary(fused, [a, b, term]);
                live.remove(product);
                break;
            }
        }
    }
    check_pass("forming multiply-adds", program);
}

/// How many times what is live reads each value.
fn count_uses(program: &Ir, live: &Marks) -> Vec<u32> {
    let mut uses = vec![0; program.nodes.len()];
    let mut count = |ids: &[Id]| ids.iter().for_each(|&id| uses[id] += 1);
    count(&program.outputs);
    walk(&program.body, &mut |statement| match statement {
        &Statement::Let(id) if live[id] => count(program.nodes[id].op.operands()),
        Statement::Store(store) if live[store.array] => count(&[store.index, store.value]),
        Statement::Add(addition) => count(&[addition.bin, addition.weight]),
        Statement::Repeat(inner) => {
            let carried = inner.carried.iter().filter(|carried| live[carried.current]);
            carried.for_each(|carried| count(&[carried.initial, carried.next]));
        }
        Statement::Let(_) | Statement::Clear(_) | Statement::Store(_) => {}
    });
    uses
}

pub(crate) fn remove_dead_code(program: &mut Ir, live: &Marks) {
    fn block(statements: &mut Vec<Statement>, live: &Marks) {
        statements.retain_mut(|statement| match statement {
            Statement::Let(id) => live[*id],
            Statement::Clear(array) => live[*array],
            Statement::Store(store) => live[store.array],
            Statement::Add(_) => true,
            Statement::Repeat(inner) => {
                inner.carried.retain(|carried| live[carried.current]);
                block(&mut inner.body, live);
                !(inner.carried.is_empty() && inner.body.is_empty())
            }
        });
    }
    block(&mut program.body, live);
    check_pass("removing dead code", program);
}

/// The same program, with the nearest number in place of each integer output.
pub(crate) fn with_number_outputs(traced: &Ir) -> Ir {
    let mut program = traced.clone();
    for (place, &id) in traced.outputs.iter().enumerate().filter(|&(_, &id)| traced.is_integer(id))
    {
        let number = program.push(Op::integral(Integral::ToNumber, &[id]), false, None);
        program
            .body
            .extend(program.nodes[number].has_statement().then_some(Statement::Let(number)));
        program.outputs[place] = number;
    }
    program
}

/// What engines run for a traced program. A new optimisation goes here, and may change no bit.
pub(crate) fn lower(traced: &Arc<Ir>) -> Arc<Ir> {
    if !traced.nodes.iter().any(|node| matches!(node.op, Op::Unary(Unary::Frozen, _))) {
        return traced.clone();
    }
    let mut program = Ir::clone(traced);
    remove_frozen(&mut program);
    Arc::new(program)
}

/// Only a transform has any use for the marks that `frozen` and `continuous` leave.
fn remove_frozen(program: &mut Ir) {
    fn block(statements: &mut Vec<Statement>, bare: &[Id]) {
        statements.retain_mut(|statement| {
            match statement {
                Statement::Let(id) => return bare[*id] == *id,
                Statement::Clear(_) => {}
                Statement::Store(store) => {
                    (store.index, store.value) = (bare[store.index], bare[store.value]);
                }
                Statement::Add(addition) => {
                    (addition.bin, addition.weight) = (bare[addition.bin], bare[addition.weight]);
                }
                Statement::Repeat(inner) => {
                    if let Some(exit) = &mut inner.exit {
                        (exit.enter, exit.again) =
                            (bare[exit.enter], exit.again.map(|id| bare[id]));
                    }
                    for part in &mut inner.carried {
                        (part.initial, part.next) = (bare[part.initial], bare[part.next]);
                    }
                    block(&mut inner.body, bare);
                }
            }
            true
        });
    }
    let mut bare: Vec<Id> = Vec::with_capacity(program.nodes.len());
    for node in &mut program.nodes {
        node.op = node.op.with_operands(|id| bare[id]);
        bare.push(if let Op::Unary(Unary::Frozen, a) = node.op { a } else { Id::new(bare.len()) });
    }
    block(&mut program.body, &bare);
    program.outputs.iter_mut().for_each(|output| *output = bare[*output]);
    check_pass("removing `frozen`", program);
}
