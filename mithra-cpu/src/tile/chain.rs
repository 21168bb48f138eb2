//! Light arithmetic, run as a chain on a value that stays in the processor's own registers.
//!
//! A loop for each such operation would spend its time loading and storing. Here a block of items
//! goes through the whole chain, and only what is needed again is stored.

use std::num::NonZeroI32;

use fearless_simd::Simd;
use mithra_core::plumbing::{Binary, Float, Ternary};

use crate::simd::{Level, Quad};

/// What a link makes of the held value a, and of its operands x and y. Those that read more come later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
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
    /// a a + x.
    SquareAdd,
    // Of a, x and y.
    MulAdd,
    MulSub,
    NegMulAdd,
    Select,
    // Of x, y and a.
    AddProduct,
    SubFromProduct,
    SubProduct,
    /// (x − y)² + a.
    AddSquaredGap,
}

impl Opcode {
    /// How many of x and y it reads.
    pub(super) fn operands(self) -> usize {
        usize::from(self >= Self::Add) + usize::from(self >= Self::MulAdd)
    }

    /// What it means, on any lanes.
    #[inline(always)]
    pub(super) fn apply<F: Float>(self, a: F, x: F, y: F) -> F {
        match self {
            Self::Keep => a,
            Self::Neg => -a,
            Self::Abs => a.abs(),
            Self::Sqrt => a.sqrt(),
            Self::Floor => a.floor(),
            Self::Not => a.constant(1.0) - a,
            Self::Square => a * a,
            Self::Add => a + x,
            Self::Sub => a - x,
            Self::Mul => a * x,
            Self::Div => a / x,
            Self::Max => Binary::Max.apply(a, x),
            Self::Min => Binary::Min.apply(a, x),
            Self::Or => Binary::Or.apply(a, x),
            Self::MulOrZero => Binary::MulOrZero.apply(a, x),
            Self::Less => Binary::Less.apply(a, x),
            Self::AtMost => Binary::AtMost.apply(a, x),
            Self::Equal => Binary::Equal.apply(a, x),
            Self::SubFrom => x - a,
            Self::DivInto => x / a,
            Self::Greater => Binary::Less.apply(x, a),
            Self::AtLeast => Binary::AtMost.apply(x, a),
            Self::SquareAdd => a.mul_add(a, x),
            Self::MulAdd => Ternary::MulAdd.apply(a, x, y),
            Self::MulSub => Ternary::MulSub.apply(a, x, y),
            Self::NegMulAdd => Ternary::NegMulAdd.apply(a, x, y),
            Self::Select => Ternary::Select.apply(a, x, y),
            Self::AddProduct => x.mul_add(y, a),
            Self::SubFromProduct => Ternary::MulSub.apply(x, y, a),
            Self::SubProduct => Ternary::NegMulAdd.apply(x, y, a),
            // Either difference will do. Mostly y is shared, and x can then come straight from memory.
            Self::AddSquaredGap => (y - x).mul_add(y - x, a),
        }
    }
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
        ($link:ident, $op:ident) => {
            loop {
                let [x, y] = $link.operands;
                each!(|a, x = x, y = y| Opcode::$op.apply(a, x, y));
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
            Opcode::Max => extreme!(x, Max, raised_to),
            Opcode::Min => extreme!(x, Min, lowered_to),
            Opcode::AddProduct => terms!(link, AddProduct),
            Opcode::AddSquaredGap => terms!(link, AddSquaredGap),
            Opcode::Neg => each!(|a| Opcode::Neg.apply(a, a, a)),
            Opcode::Abs => each!(|a| Opcode::Abs.apply(a, a, a)),
            Opcode::Sqrt => each!(|a| Opcode::Sqrt.apply(a, a, a)),
            Opcode::Floor => each!(|a| Opcode::Floor.apply(a, a, a)),
            Opcode::Not => each!(|a| Opcode::Not.apply(a, a, a)),
            Opcode::Square => each!(|a| Opcode::Square.apply(a, a, a)),
            Opcode::Add => each!(|a, x = x| Opcode::Add.apply(a, x, x)),
            Opcode::Sub => each!(|a, x = x| Opcode::Sub.apply(a, x, x)),
            Opcode::Mul => each!(|a, x = x| Opcode::Mul.apply(a, x, x)),
            Opcode::Div => each!(|a, x = x| Opcode::Div.apply(a, x, x)),
            Opcode::Or => each!(|a, x = x| Opcode::Or.apply(a, x, x)),
            Opcode::MulOrZero => each!(|a, x = x| Opcode::MulOrZero.apply(a, x, x)),
            Opcode::Less => each!(|a, x = x| Opcode::Less.apply(a, x, x)),
            Opcode::AtMost => each!(|a, x = x| Opcode::AtMost.apply(a, x, x)),
            Opcode::Equal => each!(|a, x = x| Opcode::Equal.apply(a, x, x)),
            Opcode::SubFrom => each!(|a, x = x| Opcode::SubFrom.apply(a, x, x)),
            Opcode::DivInto => each!(|a, x = x| Opcode::DivInto.apply(a, x, x)),
            Opcode::Greater => each!(|a, x = x| Opcode::Greater.apply(a, x, x)),
            Opcode::AtLeast => each!(|a, x = x| Opcode::AtLeast.apply(a, x, x)),
            Opcode::SquareAdd => each!(|a, x = x| Opcode::SquareAdd.apply(a, x, x)),
            Opcode::MulAdd => each!(|a, x = x, y = y| Opcode::MulAdd.apply(a, x, y)),
            Opcode::MulSub => each!(|a, x = x, y = y| Opcode::MulSub.apply(a, x, y)),
            Opcode::NegMulAdd => each!(|a, x = x, y = y| Opcode::NegMulAdd.apply(a, x, y)),
            Opcode::Select => each!(|a, x = x, y = y| Opcode::Select.apply(a, x, y)),
            Opcode::SubFromProduct => {
                each!(|a, x = x, y = y| Opcode::SubFromProduct.apply(a, x, y))
            }
            Opcode::SubProduct => each!(|a, x = x, y = y| Opcode::SubProduct.apply(a, x, y)),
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
