//! Which values of a program depend on which.

use super::ir::{Id, Op, Program, Statement};

/// Calls `visit` on each statement, those in loops included.
pub(crate) fn walk(statements: &[Statement], visit: &mut impl FnMut(&Statement)) {
    for statement in statements {
        visit(statement);
        if let Statement::Repeat(inner) = statement {
            walk(&inner.body, visit);
        }
    }
}

/// For each value, and then for each array, the values and arrays that it is made from.
fn needs(program: &Program) -> Vec<Vec<Id>> {
    let array_id = |array: usize| program.nodes.len() + array;
    let mut needs = vec![Vec::new(); array_id(program.arrays.len())];
    walk(&program.body, &mut |statement| match *statement {
        Statement::Let(id) => {
            if let Op::Load(array, _) = program.nodes[id].op {
                needs[id].push(array_id(array));
            }
        }
        Statement::Clear(_) => {}
        Statement::Store { array, index, value, .. } => {
            needs[array_id(array)].extend([index, value])
        }
        Statement::Repeat(ref inner) => {
            for carried in &inner.carried {
                needs[carried.last].push(carried.current);
                needs[carried.current].extend([carried.initial, carried.next]);
            }
        }
    });
    needs
}

/// What a value or an array is made from, given the result of [`needs`].
fn sources<'a>(program: &'a Program, needs: &'a [Vec<Id>], id: Id) -> impl Iterator<Item = Id> {
    let operands = program.nodes.get(id).map_or(&[][..], |node| node.op.operands());
    operands.iter().chain(&needs[id]).copied()
}

/// The values and arrays that the outputs depend on, looking past only those that are `open`.
pub(crate) fn upstream(program: &Program, open: impl Fn(Id) -> bool) -> Vec<bool> {
    let needs = needs(program);
    let mut live = vec![false; needs.len()];
    let mut found = program.outputs.clone();
    while let Some(id) = found.pop() {
        if !std::mem::replace(&mut live[id], true) && open(id) {
            found.extend(sources(program, &needs, id));
        }
    }
    live
}

/// The values and arrays that depend on a `seed`, looking past only those that are `open`.
pub(crate) fn downstream(
    program: &Program,
    seed: impl Fn(Id) -> bool,
    open: impl Fn(Id) -> bool,
) -> Vec<bool> {
    let needs = needs(program);
    let mut reached: Vec<bool> = (0..needs.len()).map(seed).collect();
    // Only a loop's state and an array point backward, so a few sweeps are enough.
    let mut growing = true;
    while std::mem::take(&mut growing) {
        for id in 0..needs.len() {
            if !reached[id] && open(id) && sources(program, &needs, id).any(|from| reached[from]) {
                (reached[id], growing) = (true, true);
            }
        }
    }
    reached
}
