//! Light arithmetic, run as a chain on a value that stays in the processor's own registers.
//!
//! A loop for each such operation would spend its time loading and storing. Here a block of items
//! goes through the whole chain, and only what is needed again is stored.

use fearless_simd::Simd;
use mithra_core::plumbing::{Binary, Ternary};

use super::GROUP;
use crate::simd::{Level, Quad};

/// What a link makes of the held value a, and of its operands x and y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Keep,
    Neg,
    Abs,
    Sqrt,
    Floor,
    Not,
    Square,
    // Of a and x, in that order.
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
    Or,
    Less,
    AtMost,
    Equal,
    // Of x and a.
    SubFrom,
    DivInto,
    Greater,
    AtLeast,
    // Of a, x and y.
    MulAdd,
    MulSub,
    NegMulAdd,
    Select,
    // Of x, y and a.
    AddProduct,
    SubFromProduct,
    SubProduct,
    /// a a + x.
    SquareAdd,
    /// (x − y)² + a.
    AddSquaredGap,
}

/// One operation of a chain, on places of type `P`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link<P> {
    /// What replaces the held value first.
    pub(super) load: Option<P>,
    pub(super) verb: Verb,
    /// x and y. Any that the verb lacks repeats another.
    pub(super) operands: [P; 2],
    /// Where the result goes, as well as being held.
    pub(super) store: Option<P>,
}

/// A place as a chain finds it: a register's first quad, or a shared number.
#[derive(Clone, Copy, Debug)]
pub(super) enum Address {
    Quads(u32),
    Shared(u32),
}

/// Runs a chain over the first `len` quads of the registers.
pub(super) fn run<Q: Quad>(
    level: Q::Level,
    links: &[Link<Address>],
    quads: &mut [Q],
    shared: &[Q::Lane],
    len: usize,
) {
    level.vectorize(
        #[inline(always)]
        || {
            for first in (0..len).step_by(Q::Level::HELD_QUADS) {
                block(level, links, &mut quads[first..], shared);
            }
        },
    );
}

#[inline(always)]
fn block<Q: Quad>(level: Q::Level, links: &[Link<Address>], quads: &mut [Q], shared: &[Q::Lane]) {
    let len = Q::Level::HELD_QUADS;
    let mut held = [Q::splat(level, 0.0); GROUP];

    /// Sets each quad of the held value to `$result`, with its own code for each kind of operand.
    macro_rules! each {
        (|$a:pat_param $(, $name:ident = $address:ident)*| $result:expr) => {
            each!(@bind $a, i, $result; {}; $($name = $address,)*)
        };
        (@bind $a:pat_param, $i:ident, $result:expr; {$($bound:tt)*};) => {{
            // Written out, so that the held value never has an address.
            macro_rules! quad {
                ($number:literal) => {
                    if $number < len {
                        #[allow(unused_variables, reason = "a verb may have no operand")]
                        let ($i, $a) = ($number, held[$number]);
                        $($bound)*
                        held[$number] = $result;
                    }
                };
            }
            quad!(0);
            quad!(1);
            quad!(2);
            quad!(3);
        }};
        (@bind $a:pat_param, $i:ident, $result:expr; {$($bound:tt)*}; $name:ident = $address:expr, $($rest:tt)*) => {
            match $address {
                Address::Quads(first) => {
                    let operand = &quads[first as usize..first as usize + len];
                    each!(@bind $a, $i, $result; {$($bound)* let $name = operand[$i];}; $($rest)*)
                }
                Address::Shared(number) => {
                    let operand = Q::splat_lane(level, shared[number as usize]);
                    each!(@bind $a, $i, $result; {$($bound)* let $name = operand;}; $($rest)*)
                }
            }
        };
    }
    /// A shared number is seldom NaN, and without that case `max` and `min` are one instruction.
    macro_rules! extreme {
        ($x:expr, $op:ident, $quick:ident) => {
            match $x {
                Address::Shared(number) if !shared[number as usize].into().is_nan() => {
                    let x = Q::splat_lane(level, shared[number as usize]);
                    each!(|a| a.$quick(x))
                }
                address => each!(|a, x = address| Binary::$op.apply(a, x)),
            }
        };
    }

    for &Link { load, verb, operands: [x, y], store } in links {
        if let Some(address) = load {
            each!(|_, value = address| value);
        }
        match verb {
            Verb::Keep => {}
            Verb::Neg => each!(|a| -a),
            Verb::Abs => each!(|a| a.abs()),
            Verb::Sqrt => each!(|a| a.sqrt()),
            Verb::Floor => each!(|a| a.floor()),
            Verb::Not => each!(|a| a.constant(1.0) - a),
            Verb::Square => each!(|a| a * a),
            Verb::Add => each!(|a, x = x| a + x),
            Verb::Sub => each!(|a, x = x| a - x),
            Verb::Mul => each!(|a, x = x| a * x),
            Verb::Div => each!(|a, x = x| a / x),
            Verb::Max => extreme!(x, Max, raised_to),
            Verb::Min => extreme!(x, Min, lowered_to),
            Verb::Or => each!(|a, x = x| Binary::Or.apply(a, x)),
            Verb::Less => each!(|a, x = x| Binary::Less.apply(a, x)),
            Verb::AtMost => each!(|a, x = x| Binary::AtMost.apply(a, x)),
            Verb::Equal => each!(|a, x = x| Binary::Equal.apply(a, x)),
            Verb::SubFrom => each!(|a, x = x| x - a),
            Verb::DivInto => each!(|a, x = x| x / a),
            Verb::Greater => each!(|a, x = x| Binary::Less.apply(x, a)),
            Verb::AtLeast => each!(|a, x = x| Binary::AtMost.apply(x, a)),
            Verb::MulAdd => each!(|a, x = x, y = y| Ternary::MulAdd.apply(a, x, y)),
            Verb::MulSub => each!(|a, x = x, y = y| Ternary::MulSub.apply(a, x, y)),
            Verb::NegMulAdd => each!(|a, x = x, y = y| Ternary::NegMulAdd.apply(a, x, y)),
            Verb::Select => each!(|a, x = x, y = y| Ternary::Select.apply(a, x, y)),
            Verb::AddProduct => each!(|a, x = x, y = y| Ternary::MulAdd.apply(x, y, a)),
            Verb::SubFromProduct => each!(|a, x = x, y = y| Ternary::MulSub.apply(x, y, a)),
            Verb::SubProduct => each!(|a, x = x, y = y| Ternary::NegMulAdd.apply(x, y, a)),
            Verb::SquareAdd => each!(|a, x = x| a.mul_add(a, x)),
            Verb::AddSquaredGap => each!(|a, x = x, y = y| (x - y).mul_add(x - y, a)),
        }
        if let Some(Address::Quads(first)) = store {
            let register = &mut quads[first as usize..first as usize + len];
            (register[0], register[1]) = (held[0], held[1]);
            if len == GROUP {
                (register[2], register[3]) = (held[2], held[3]);
            }
        }
    }
}
