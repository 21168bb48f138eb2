//! Orders light arithmetic so that each link of a chain can use what the last one holds.
//!
//! Mirror images, bumps and tangents are traced side by side. In that order every link would load
//! its operand and store its result.

use mithra_core::plumbing::{Id, Ir, Statement, Varies};

use crate::tile::opcodes::choose;

/// How many statements ahead a value's user is sought.
const REACH: usize = 48;

/// Moves only statements that compute a value from others, and none before its operands.
pub(super) fn order(statements: &mut [Statement], program: &Ir) {
    // What changes with the step alone is computed as the step begins, wherever it stands.
    statements.sort_by_key(
        |line| !matches!(line, &Statement::Let(id) if program.nodes[id].varies == Varies::ByStep),
    );
    for i in 0..statements.len() {
        let (line, following) = statements[i..].split_first_mut().expect("it is within them");
        match *line {
            Statement::Repeat(ref mut inner) => order(&mut inner.body, program),
            Statement::Let(held) if is_link(held, program) => {
                if let Some(user) = ready_user(held, following, program) {
                    following[..=user].rotate_right(1);
                }
            }
            _ => {}
        }
    }
}

fn is_link(id: Id, program: &Ir) -> bool {
    let node = program.nodes[id];
    node.varies == Varies::ByItem && !program.is_integer(id) && choose(node.op, None).is_some()
}

/// The place of the first link that can go on from `held`, unless the next statement uses that already.
fn ready_user(held: Id, following: &[Statement], program: &Ir) -> Option<usize> {
    let near =
        following.iter().take(REACH).take_while(|line| !matches!(line, Statement::Repeat(_)));
    for (place, line) in near.enumerate() {
        let &Statement::Let(id) = line else { continue };
        let op = program.nodes[id].op;
        if !op.operands().contains(&held) {
            continue;
        }
        let makes_operand =
            |line: &Statement| matches!(line, Statement::Let(made) if op.operands().contains(made));
        let goes_on = choose(op, Some(held)).is_some_and(|choice| choice.subject == held);
        if place == 0
            || goes_on && is_link(id, program) && !following[..place].iter().any(makes_operand)
        {
            return Some(place);
        }
    }
    None
}
