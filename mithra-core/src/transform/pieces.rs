//! An integer as three numbers that are exact in either precision, so that arrays can hold it.

use crate::program::builder::Builder;
use crate::program::ir::{Id, Integral, Op};

pub(super) const COUNT: usize = 3;
const BITS: i64 = 22;

fn with_literal(builder: &mut Builder, op: Integral, a: Id, literal: i64) -> Id {
    let literal = builder.value(Op::IntLiteral(literal));
    builder.value(Op::integral(op, &[a, literal]))
}

/// The highest comes first.
pub(super) fn split(builder: &mut Builder, integer: Id) -> Vec<Id> {
    let piece = |place: i64| {
        let shifted = with_literal(builder, Integral::ShrUnsigned, integer, place * BITS);
        let bits = with_literal(builder, Integral::And, shifted, (1 << BITS) - 1);
        builder.number(bits)
    };
    (0..COUNT as i64).rev().map(piece).collect()
}

pub(super) fn join(builder: &mut Builder, pieces: &[Id]) -> Id {
    pieces.iter().fold(builder.value(Op::IntLiteral(0)), |higher, &piece| {
        let higher = with_literal(builder, Integral::Shl, higher, BITS);
        let piece = builder.value(Op::integral(Integral::FromNumber, &[piece]));
        builder.value(Op::integral(Integral::Or, &[higher, piece]))
    })
}
