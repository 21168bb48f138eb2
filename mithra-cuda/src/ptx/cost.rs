//! What a program costs to run and to compile, before any of it is emitted.

use mithra_core::plumbing::{Binary, Op, Program, Statement, Unary};

/// Counts of operations, in which a draw or a function counts for the arithmetic that it takes.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Those that one item runs.
    pub operations: u64,
    /// Those that are written down, so that a loop's body counts once.
    pub size: u64,
}

impl Cost {
    /// That of some of a program's statements.
    pub fn of(program: &Program, statements: &[Statement]) -> Self {
        statements.iter().fold(Self { operations: 1, size: 1 }, |total, statement| {
            let (operations, size) = match *statement {
                Statement::Let(id) => (weight(program.nodes[id].op), weight(program.nodes[id].op)),
                Statement::Clear(array) => (program.arrays[array] as u64, 1),
                Statement::Store { .. } => (4, 4),
                Statement::Repeat(ref inner) => {
                    let body = Self::of(program, &inner.body);
                    (body.operations.saturating_mul(inner.steps.into()), body.size)
                }
            };
            Self {
                operations: total.operations.saturating_add(operations),
                size: total.size + size,
            }
        })
    }
}

fn weight(op: Op) -> u64 {
    match op {
        Op::Unary(Unary::NormalCdf | Unary::InverseNormal, _) | Op::Point(..) => 64,
        Op::Draw(_) | Op::Unary(Unary::Sin | Unary::Cos, _) => 32,
        Op::Unary(Unary::Exp | Unary::Ln, _) => 16,
        Op::Unary(Unary::Sqrt, _) | Op::Binary(Binary::Div, _) => 8,
        _ => 1,
    }
}
