//! The operations on integers. PTX leaves some cases open, which are steered clear of.

use mithra_core::plumbing::{Bits, Float, Integral, Mask};

use super::lanes::Real;
use super::value::{Pred, S64, U32, U64, Value};

pub(super) type Long<'a> = Value<'a, U64>;

/// The result of an operation that takes integers alone, and gives one.
pub(super) fn arithmetic<'a>(op: Integral, a: Long<'a>, b: Long<'a>) -> Long<'a> {
    let (code, signed) = (a.code, a.cast::<S64>());
    // A count is 32 bits, and any over the width shifts all bits out.
    let shift = |opcode: &str| code.op(opcode, &[&a, &b.op::<U64>("min", &[b.constant(64)]).low()]);
    let divide = |opcode: &str, by_minus_one: Long<'a>| {
        let is_awkward = b.plus(b.constant(1)).op::<Pred>("setp.lt", &[b.constant(2)]);
        let result = signed.op(opcode, &[is_awkward.pick(b.constant(1), b).cast()]);
        b.op::<Pred>("setp.eq", &[b.constant(u64::MAX)]).pick(by_minus_one, result)
    };
    match op {
        Integral::Add => a.plus(b),
        Integral::Sub => a.minus(b),
        Integral::Mul => a.op("mul.lo", &[b]),
        Integral::MulHigh => a.op("mul.hi", &[b]),
        Integral::Div => divide("div", a.constant(0).minus(a)),
        Integral::Rem => divide("rem", a.constant(0)),
        Integral::And => a.and(b),
        Integral::Or => a.or(b),
        Integral::Xor => a.xor(b),
        Integral::Shl => shift("shl.b64"),
        Integral::Shr => shift("shr.s64"),
        Integral::ShrUnsigned => shift("shr.u64"),
        Integral::CountOnes => code.op::<U32>("popc.b64", &[&a]).widen(),
        Integral::Less
        | Integral::Equal
        | Integral::Select
        | Integral::FromNumber
        | Integral::ToNumber => {
            unreachable!("{op:?} takes or gives something else")
        }
    }
}

pub(super) fn from_number<R: Real>(x: Value<'_, R>) -> Long<'_> {
    x.equal(x).not().pick(x.constant(0.0), x).op("cvt.rzi.s64", &[])
}
