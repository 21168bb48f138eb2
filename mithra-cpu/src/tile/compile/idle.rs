//! Finds loops that do nothing for an item whose state is all zeros.
//!
//! The way back of a gradient is one: a path that ends out of the money has no adjoint, and so adds
//! to no slope.

use std::collections::HashMap;

use mithra_core::plumbing::{
    ArrayId, Binary, Bound, Id, Loop, Op, Statement, Ternary, Unary, Varies, each_statement,
};

/// With fewer steps, sorting the items costs more than it saves.
const FEWEST_STEPS: u32 = 8;

/// What is known of a value. Later ones say more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Known {
    Nothing,
    EitherZero,
    PlusZero,
}

struct Zeros<'a> {
    kernel: &'a Bound,
    known: HashMap<Id, Known>,
}

/// The arrays that a loop reads, if it can be [sifted](crate::tile::sifted). No other loop may be
/// around it, and `following` is all that comes after.
pub(super) fn arrays_if_idle(
    kernel: &Bound,
    inner: &Loop,
    following: &[Statement],
) -> Option<Vec<ArrayId>> {
    let program = &kernel.program;
    let known = inner.carried.iter().map(|part| (part.current, Known::PlusZero)).collect();
    let suits = inner.steps >= FEWEST_STEPS
        && inner.exit.is_none()
        && !inner.carried.is_empty()
        && inner.carried.iter().all(|part| !program.is_integer(part.current))
        && Zeros { kernel, known }.stay(inner);
    let loaded = |statements: &[Statement]| {
        let mut arrays = Vec::new();
        each_statement(statements, &mut |statement| {
            if let &Statement::Let(id) = statement
                && let Op::Load(array, _) = program.nodes[id].op
                && !arrays.contains(&array)
            {
                arrays.push(array);
            }
        });
        arrays
    };
    let arrays = suits.then(|| loaded(&inner.body))?;
    loaded(following).iter().all(|later| !arrays.contains(later)).then_some(arrays)
}

impl Zeros<'_> {
    fn of(&self, id: Id) -> Known {
        let is_constant = self.kernel.program.nodes[id].varies == Varies::Never;
        match self.known.get(&id) {
            Some(&known) => known,
            None if is_constant && self.kernel.constants[id].to_bits() == 0 => Known::PlusZero,
            None => Known::Nothing,
        }
    }

    /// Whether the steps add only zeros, and keep those parts of the state at +0 that are known to be.
    fn stay(&mut self, inner: &Loop) -> bool {
        inner.body.iter().all(|statement| self.follow(statement))
            && inner.carried.iter().all(|part| self.of(part.next) >= self.of(part.current))
    }

    /// It is false for a statement that could tell an item's slot, or might do something.
    fn follow(&mut self, statement: &Statement) -> bool {
        let nodes = &self.kernel.program.nodes;
        match statement {
            &Statement::Let(id) => {
                self.known.insert(id, self.result(nodes[id].op));
                !matches!(nodes[id].op, Op::Draw(_) | Op::Point(..))
                    && !matches!(nodes[id].op, Op::Index | Op::IntIndex)
                    && !matches!(nodes[id].op, Op::Column(_) | Op::IntColumn(_))
            }
            // A bin that all items share is summed lane by lane, which needs them in their places.
            Statement::Add(addition) => {
                self.of(addition.weight) > Known::Nothing
                    && nodes[addition.bin].varies == Varies::ByItem
            }
            Statement::Repeat(deeper) => {
                for part in &deeper.carried {
                    let known = self.of(part.initial);
                    self.known.extend([(part.current, known), (part.last, known)]);
                }
                let is_gate = |id: Id| nodes[id].varies != Varies::ByItem;
                deeper.exit.is_none_or(|exit| exit.again.is_none() && is_gate(exit.enter))
                    && self.stay(deeper)
            }
            Statement::Clear(_) | Statement::Store(_) => false,
        }
    }

    fn result(&self, op: Op) -> Known {
        let all_zero = op.operands().iter().all(|&id| self.of(id) > Known::Nothing);
        match op {
            Op::Binary(Binary::MulOrZero, [a, b])
                if self.of(a).max(self.of(b)) > Known::Nothing =>
            {
                Known::PlusZero
            }
            Op::Binary(Binary::Add, [a, b]) if all_zero => self.of(a).max(self.of(b)),
            Op::Binary(Binary::Sub, [a, _]) if all_zero => self.of(a),
            Op::Unary(Unary::Neg, _) if all_zero => Known::EitherZero,
            Op::Ternary(Ternary::Select, [_, a, b]) => self.of(a).min(self.of(b)),
            _ => Known::Nothing,
        }
    }
}
