//! Chooses the opcode for an operation, so that it works on the held value wherever it can.

use mithra_core::plumbing::{Binary, Id, Op, Ternary, Unary};

use super::chain::Opcode;

/// An opcode, the value that must be held for it, and its other operands.
pub(super) struct Choice {
    pub(super) opcode: Opcode,
    pub(super) subject: Id,
    pub(super) operands: [Option<Id>; 2],
}

/// `None` for an operation that has a loop of its own.
pub(super) fn choose(op: Op, held: Option<Id>) -> Option<Choice> {
    let is_held = |id| held == Some(id);
    let (opcode, subject, operands) = match op {
        Op::Unary(op, a) => (unary(op)?, a, [None; 2]),
        Op::Binary(Binary::Mul, [a, b]) if a == b => (Opcode::Square, a, [None; 2]),
        Op::Binary(op, [a, b]) => match binary(op)? {
            (_, Some(reversed)) if is_held(b) => (reversed, b, [Some(a), None]),
            (opcode, _) => (opcode, a, [Some(b), None]),
        },
        Op::Ternary(Ternary::MulAdd, [a, b, c]) if a == b && !is_held(c) => {
            (Opcode::SquareAdd, a, [Some(c), None])
        }
        Op::Ternary(op, [a, b, c]) => match ternary(op) {
            (opcode, Some(_)) if is_held(b) => (opcode, b, [Some(a), Some(c)]),
            (_, Some(onto)) if is_held(c) => (onto, c, [Some(a), Some(b)]),
            (opcode, _) => (opcode, a, [Some(b), Some(c)]),
        },
        Op::Require(_, [.., value]) => (Opcode::Keep, value, [None; 2]),
        Op::Literal(_)
        | Op::IntLiteral(_)
        | Op::Param(_)
        | Op::Length(_)
        | Op::Step
        | Op::State(_) => return None,
        Op::Index | Op::IntIndex | Op::Column(_) | Op::IntColumn(_) | Op::Draw(_) => return None,
        Op::Table(..) | Op::Cell(..) | Op::Point(..) | Op::Load(..) | Op::Integral(..) => {
            return None;
        }
    };
    Some(Choice { opcode, subject, operands })
}

fn unary(op: Unary) -> Option<Opcode> {
    Some(match op {
        Unary::Frozen => Opcode::Keep,
        Unary::Neg => Opcode::Neg,
        Unary::Abs => Opcode::Abs,
        Unary::Sqrt => Opcode::Sqrt,
        Unary::Floor => Opcode::Floor,
        Unary::Not => Opcode::Not,
        Unary::Exp | Unary::ExpM1 | Unary::Ln | Unary::Ln1p | Unary::LnGamma => return None,
        Unary::Sin | Unary::Cos | Unary::Acos | Unary::Tanh => return None,
        Unary::NormalCdf | Unary::InverseNormal | Unary::Erf | Unary::Erfc => return None,
    })
}

/// The opcode with the first operand held, and any with the second. `max` and `min` have none, as
/// their order decides between the two zeros.
fn binary(op: Binary) -> Option<(Opcode, Option<Opcode>)> {
    Some(match op {
        Binary::Add => (Opcode::Add, Some(Opcode::Add)),
        Binary::Sub => (Opcode::Sub, Some(Opcode::SubFrom)),
        Binary::Mul | Binary::And => (Opcode::Mul, Some(Opcode::Mul)),
        Binary::Div => (Opcode::Div, Some(Opcode::DivInto)),
        Binary::Max => (Opcode::Max, None),
        Binary::Min => (Opcode::Min, None),
        Binary::Less => (Opcode::Less, Some(Opcode::Greater)),
        Binary::AtMost => (Opcode::AtMost, Some(Opcode::AtLeast)),
        Binary::Equal => (Opcode::Equal, Some(Opcode::Equal)),
        Binary::Or => (Opcode::Or, Some(Opcode::Or)),
        Binary::MulOrZero => (Opcode::MulOrZero, Some(Opcode::MulOrZero)),
        Binary::Powf | Binary::Atan2 => return None,
    })
}

/// The opcode with the first operand held, and any with the third.
fn ternary(op: Ternary) -> (Opcode, Option<Opcode>) {
    match op {
        Ternary::MulAdd => (Opcode::MulAdd, Some(Opcode::AddProduct)),
        Ternary::MulSub => (Opcode::MulSub, Some(Opcode::SubFromProduct)),
        Ternary::NegMulAdd => (Opcode::NegMulAdd, Some(Opcode::SubProduct)),
        Ternary::Select => (Opcode::Select, None),
    }
}
