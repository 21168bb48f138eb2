//! What a program costs to run and to compile, before any of it is emitted.

use mithra_core::plumbing::{Ir, Statement};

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
    pub fn of(program: &Ir, statements: &[Statement]) -> Self {
        statements.iter().fold(Self { operations: 1, size: 1 }, |total, statement| {
            let (operations, size) = match *statement {
                Statement::Let(id) => [program.nodes[id].op.definition().cost; 2].into(),
                Statement::Clear(array) => (program.arrays[array] as u64, 1),
                Statement::Store(_) => (4, 4),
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
