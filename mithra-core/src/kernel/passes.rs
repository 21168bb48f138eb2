//! The passes over a finished trace. Common subexpressions and hoisting happen while tracing.

use crate::program::flow::{upstream, walk};
use crate::program::ir::{Binary, Id, Op, Program, Statement, Ternary, Varies};

pub(super) fn optimise(program: &mut Program) {
    remove_dead_code(program);
    form_fmas(program);
    remove_dead_code(program);
}

fn remove_dead_code(program: &mut Program) {
    let live = upstream(program, |_| true);
    let (values, arrays) = live.split_at(program.nodes.len());
    keep_live(&mut program.body, values, arrays);
}

fn keep_live(statements: &mut Vec<Statement>, values: &[bool], arrays: &[bool]) {
    statements.retain_mut(|statement| match statement {
        Statement::Let(id) => values[*id],
        Statement::Clear(array) | Statement::Store { array, .. } => arrays[*array],
        Statement::Repeat(inner) => {
            inner.carried.retain(|carried| values[carried.current]);
            keep_live(&mut inner.body, values, arrays);
            !(inner.carried.is_empty() && inner.body.is_empty())
        }
    });
}

/// How many times each value is read.
fn count_uses(program: &Program) -> Vec<u32> {
    let mut uses = vec![0; program.nodes.len()];
    let mut count = |ids: &[Id]| ids.iter().for_each(|&id| uses[id] += 1);
    count(&program.outputs);
    walk(&program.body, &mut |statement| match statement {
        Statement::Let(id) => count(program.nodes[*id].op.operands()),
        Statement::Clear(_) => {}
        Statement::Store { index, value, .. } => count(&[*index, *value]),
        Statement::Repeat(inner) => inner.carried.iter().for_each(|c| count(&[c.initial, c.next])),
    });
    uses
}

/// Fuses a product into the sum that is its only use.
///
/// A product with a second use stays apart, or `p - p` would not be zero. So does one that is the
/// same for every item, which is cheaper computed once.
fn form_fmas(program: &mut Program) {
    let uses = count_uses(program);
    let nodes = &mut program.nodes;
    walk(&program.body, &mut |statement| {
        let &Statement::Let(id) = statement else { return };
        let factors = |id: Id| match nodes[id].op {
            Op::Binary(Binary::Mul, factors)
                if uses[id] == 1 && nodes[id].varies == Varies::ByItem =>
            {
                Some(factors)
            }
            _ => None,
        };
        let (on_left, on_right, [left, right]) = match nodes[id].op {
            Op::Binary(Binary::Add, terms) => (Ternary::MulAdd, Ternary::MulAdd, terms),
            Op::Binary(Binary::Sub, terms) => (Ternary::MulSub, Ternary::NegMulAdd, terms),
            _ => return,
        };
        if let Some([a, b]) = factors(right) {
            nodes[id].op = Op::Ternary(on_right, [a, b, left]);
        } else if let Some([a, b]) = factors(left) {
            nodes[id].op = Op::Ternary(on_left, [a, b, right]);
        }
    });
}
