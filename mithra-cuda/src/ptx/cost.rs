//! What a program costs to run and to compile, before any of it is emitted.

use mithra_core::plumbing::{Ir, Statement};

/// Counts of operations, in which a draw or a function counts for the arithmetic that it takes.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Those that one item runs, at a guess if a loop ends on a condition.
    pub operations: u64,
    /// Those that it runs if every loop reaches its cap.
    pub most: u64,
    /// Those that are written down, so that a loop's body counts once.
    pub size: u64,
}

impl Cost {
    /// That of some of a program's statements.
    pub fn of(program: &Ir, statements: &[Statement]) -> Self {
        let once = |operations| Self { operations, most: operations, size: operations };
        statements.iter().fold(once(1), |total, statement| {
            let own = match *statement {
                Statement::Let(id) => once(program.nodes[id].op.definition().cost),
                Statement::Clear(array) => Self { size: 1, ..once(program.arrays[array] as u64) },
                Statement::Store(_) => once(4),
                Statement::Add(_) => once(32),
                Statement::Repeat(ref inner) => {
                    let Self { operations, most, size } = Self::of(program, &inner.body);
                    let operations = operations.saturating_mul(inner.likely_steps().into());
                    Self { operations, most: most.saturating_mul(inner.steps.into()), size }
                }
            };
            Self {
                operations: total.operations.saturating_add(own.operations),
                most: total.most.saturating_add(own.most),
                size: total.size + own.size,
            }
        })
    }
}
