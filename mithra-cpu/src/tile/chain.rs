//! Light arithmetic, run as a chain on a value that stays in the processor's own registers.
//!
//! A loop for each such operation would spend its time loading and storing. Here a block of items
//! goes through the whole chain, and only what is needed again is stored.

use std::num::NonZeroI32;

use fearless_simd::Simd;
use mithra_core::plumbing::{Binary, Ternary};

use crate::simd::{Level, Quad};

/// What a link makes of the held value a, and of its operands x and y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opcode {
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
    MulOrZero,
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
    pub(super) opcode: Opcode,
    /// x and y. Any that the opcode lacks repeats another.
    pub(super) operands: [P; 2],
    /// Where the result goes, as well as being held.
    pub(super) store: Option<P>,
}

/// A place as a chain finds it, in one word: a register's first block, or the complement of a
/// shared number's index.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address(NonZeroI32);

enum Operand {
    Block(usize),
    Shared(usize),
}

impl Address {
    /// The register that starts at this quad, which must not be the first.
    pub(super) fn register<Q: Quad>(quad: usize) -> Self {
        let block = quad / if Q::Level::ROOMY { 4 } else { 2 };
        Self(NonZeroI32::new(block as i32).expect("the first block is left unused"))
    }

    pub(super) fn shared(number: usize) -> Self {
        Self(NonZeroI32::new(!(number as i32)).expect("it is negative"))
    }

    #[inline(always)]
    fn operand(self) -> Operand {
        match self.0.get() {
            block @ 0.. => Operand::Block(block as usize),
            complement => Operand::Shared(!complement as usize),
        }
    }
}

/// Runs a chain over the first `len` quads of the registers, in blocks that take half of the
/// processor's own.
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
            if Q::Level::ROOMY {
                for first in 0..len / 4 {
                    block::<Q, 4>(level, links, &mut quads.as_chunks_mut().0[first..], shared);
                }
            } else {
                for first in 0..len / 2 {
                    block::<Q, 2>(level, links, &mut quads.as_chunks_mut().0[first..], shared);
                }
            }
        },
    );
}

#[inline(always)]
fn block<Q: Quad, const LEN: usize>(
    level: Q::Level,
    links: &[Link<Address>],
    blocks: &mut [[Q; LEN]],
    shared: &[Q::Lane],
) {
    let (mut held, mut links) = ([Q::splat(level, 0.0); LEN], links.iter());

    /// Sets each quad of the held value to `$result`, with its own code for each kind of operand.
    macro_rules! each {
        (|$a:pat_param $(, $name:ident = $address:ident)*| $result:expr) => {
            each!(@bind $a, i, $result; {}; $($name = $address,)*)
        };
        (@bind $a:pat_param, $i:ident, $result:expr; {$($bound:tt)*};) => {{
            // Written out, so that the held value never has an address.
            macro_rules! quad {
                ($number:literal) => {
                    if $number < LEN {
                        let ($i, $a) = ($number % LEN, held[$number % LEN]);
                        $($bound)*
                        held[$i] = $result;
                    }
                };
            }
            quad!(0);
            quad!(1);
            quad!(2);
            quad!(3);
        }};
        (@bind $a:pat_param, $i:ident, $result:expr; {$($bound:tt)*}; $name:ident = $address:expr, $($rest:tt)*) => {
            match $address.operand() {
                Operand::Block(block) => {
                    let operand = &blocks[block];
                    each!(@bind $a, $i, $result; {$($bound)* let $name = operand[$i];}; $($rest)*)
                }
                Operand::Shared(number) => {
                    let operand = Q::splat_lane(level, shared[number]);
                    each!(@bind $a, $i, $result; {$($bound)* let $name = operand;}; $($rest)*)
                }
            }
        };
    }
    /// A shared number is seldom NaN, and without that case `max` and `min` are one instruction.
    macro_rules! extreme {
        ($x:ident, $op:ident, $quick:ident) => {
            match $x.operand() {
                Operand::Shared(number) if !shared[number].into().is_nan() => {
                    let x = Q::splat_lane(level, shared[number]);
                    each!(|a| a.$quick(x))
                }
                _ => each!(|a, x = $x| Binary::$op.apply(a, x)),
            }
        };
    }

    /// Adds up a run of like terms, such as those of a distance, with no dispatch between them.
    macro_rules! terms {
        ($link:ident, |$a:ident, $x:ident, $y:ident| $result:expr) => {
            loop {
                let [x, y] = $link.operands;
                each!(|$a, $x = x, $y = y| $result);
                match links.as_slice() {
                    [next, rest @ ..] if next.opcode == $link.opcode && next.load.is_none() && $link.store.is_none() => {
                        ($link, links) = (next, rest.iter());
                    }
                    _ => break,
                }
            }
        };
    }

    while let Some(mut link) = links.next() {
        let &Link { load, opcode, operands: [x, y], .. } = link;
        if let Some(address) = load {
            each!(|_, value = address| value);
        }
        match opcode {
            Opcode::Keep => {}
            Opcode::Neg => each!(|a| -a),
            Opcode::Abs => each!(|a| a.abs()),
            Opcode::Sqrt => each!(|a| a.sqrt()),
            Opcode::Floor => each!(|a| a.floor()),
            Opcode::Not => each!(|a| a.constant(1.0) - a),
            Opcode::Square => each!(|a| a * a),
            Opcode::Add => each!(|a, x = x| a + x),
            Opcode::Sub => each!(|a, x = x| a - x),
            Opcode::Mul => each!(|a, x = x| a * x),
            Opcode::Div => each!(|a, x = x| a / x),
            Opcode::Max => extreme!(x, Max, raised_to),
            Opcode::Min => extreme!(x, Min, lowered_to),
            Opcode::Or => each!(|a, x = x| Binary::Or.apply(a, x)),
            Opcode::MulOrZero => each!(|a, x = x| Binary::MulOrZero.apply(a, x)),
            Opcode::Less => each!(|a, x = x| Binary::Less.apply(a, x)),
            Opcode::AtMost => each!(|a, x = x| Binary::AtMost.apply(a, x)),
            Opcode::Equal => each!(|a, x = x| Binary::Equal.apply(a, x)),
            Opcode::SubFrom => each!(|a, x = x| x - a),
            Opcode::DivInto => each!(|a, x = x| x / a),
            Opcode::Greater => each!(|a, x = x| Binary::Less.apply(x, a)),
            Opcode::AtLeast => each!(|a, x = x| Binary::AtMost.apply(x, a)),
            Opcode::MulAdd => each!(|a, x = x, y = y| Ternary::MulAdd.apply(a, x, y)),
            Opcode::MulSub => each!(|a, x = x, y = y| Ternary::MulSub.apply(a, x, y)),
            Opcode::NegMulAdd => each!(|a, x = x, y = y| Ternary::NegMulAdd.apply(a, x, y)),
            Opcode::Select => each!(|a, x = x, y = y| Ternary::Select.apply(a, x, y)),
            Opcode::AddProduct => terms!(link, |a, x, y| x.mul_add(y, a)),
            Opcode::SubFromProduct => each!(|a, x = x, y = y| Ternary::MulSub.apply(x, y, a)),
            Opcode::SubProduct => each!(|a, x = x, y = y| Ternary::NegMulAdd.apply(x, y, a)),
            Opcode::SquareAdd => each!(|a, x = x| a.mul_add(a, x)),
            // Either difference will do. Mostly y is shared, and x can then come straight from memory.
            Opcode::AddSquaredGap => terms!(link, |a, x, y| (y - x).mul_add(y - x, a)),
        }
        if let Some(Address(block)) = link.store {
            let register = &mut blocks[block.get() as usize];
            (register[0], register[1]) = (held[0], held[1]);
            if LEN == 4 {
                (register[2 % LEN], register[3 % LEN]) = (held[2 % LEN], held[3 % LEN]);
            }
        }
    }
}
