//! Chooses the verb for an operation, so that it works on the held value wherever it can.

use mithra_core::plumbing::{Binary, Id, Op, Ternary, Unary};

use super::chain::Verb;

/// A verb, the value that must be held for it, and its other operands.
pub(super) struct Choice {
    pub(super) verb: Verb,
    pub(super) subject: Id,
    pub(super) operands: [Option<Id>; 2],
}

/// `None` for an operation that has a loop of its own.
pub(super) fn choose(op: Op, held: Option<Id>) -> Option<Choice> {
    let is_held = |id| held == Some(id);
    let (verb, subject, operands) = match op {
        Op::Unary(op, a) => (unary(op)?, a, [None; 2]),
        Op::Binary(Binary::Mul, [a, b]) if a == b => (Verb::Square, a, [None; 2]),
        Op::Binary(op, [a, b]) => match binary(op) {
            (_, Some(reversed)) if is_held(b) => (reversed, b, [Some(a), None]),
            (verb, _) => (verb, a, [Some(b), None]),
        },
        Op::Ternary(Ternary::MulAdd, [a, b, c]) if a == b && !is_held(c) => {
            (Verb::SquareAdd, a, [Some(c), None])
        }
        Op::Ternary(op, [a, b, c]) => match ternary(op) {
            (verb, Some(_)) if is_held(b) => (verb, b, [Some(a), Some(c)]),
            (_, Some(onto)) if is_held(c) => (onto, c, [Some(a), Some(b)]),
            (verb, _) => (verb, a, [Some(b), Some(c)]),
        },
        Op::Literal(_) | Op::Param(_) | Op::Step | Op::State => return None,
        Op::Index | Op::Column(_) | Op::Draw(_) => return None,
        Op::Table(..) | Op::Point(..) | Op::Load(..) => return None,
    };
    Some(Choice { verb, subject, operands })
}

fn unary(op: Unary) -> Option<Verb> {
    Some(match op {
        Unary::Frozen => Verb::Keep,
        Unary::Neg => Verb::Neg,
        Unary::Abs => Verb::Abs,
        Unary::Sqrt => Verb::Sqrt,
        Unary::Floor => Verb::Floor,
        Unary::Not => Verb::Not,
        Unary::Exp
        | Unary::Ln
        | Unary::Sin
        | Unary::Cos
        | Unary::NormalCdf
        | Unary::InverseNormal => return None,
    })
}

/// The verb with the first operand held, and any with the second. `max` and `min` have none, as
/// their order decides between the two zeros.
fn binary(op: Binary) -> (Verb, Option<Verb>) {
    match op {
        Binary::Add => (Verb::Add, Some(Verb::Add)),
        Binary::Sub => (Verb::Sub, Some(Verb::SubFrom)),
        Binary::Mul | Binary::And => (Verb::Mul, Some(Verb::Mul)),
        Binary::Div => (Verb::Div, Some(Verb::DivInto)),
        Binary::Max => (Verb::Max, None),
        Binary::Min => (Verb::Min, None),
        Binary::Less => (Verb::Less, Some(Verb::Greater)),
        Binary::AtMost => (Verb::AtMost, Some(Verb::AtLeast)),
        Binary::Equal => (Verb::Equal, Some(Verb::Equal)),
        Binary::Or => (Verb::Or, Some(Verb::Or)),
    }
}

/// The verb with the first operand held, and any with the third.
fn ternary(op: Ternary) -> (Verb, Option<Verb>) {
    match op {
        Ternary::MulAdd => (Verb::MulAdd, Some(Verb::AddProduct)),
        Ternary::MulSub => (Verb::MulSub, Some(Verb::SubFromProduct)),
        Ternary::NegMulAdd => (Verb::NegMulAdd, Some(Verb::SubProduct)),
        Ternary::Select => (Verb::Select, None),
    }
}
