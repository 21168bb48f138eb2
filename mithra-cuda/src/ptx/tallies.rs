//! Adds weights to a launch's exact sums, by integer atomics.
//!
//! A launch has room only for the [windows](mithra_core::plumbing::WINDOW_BITS) that its weights are
//! known to use. It notes any other that it meets, and is then run again.

use mithra_core::plumbing::{Bits, Float, Mask, TallyLayout, WINDOW_BITS};

use super::Header;
use super::counters::atomic;
use super::value::{F64, Pred, U32, U64, Value};

/// The words before the windows: those that were missed, as bits; how many weights were not finite;
/// and the complement of the first path with one. Each cell of a window then has two, the low first.
pub const TALLY_HEADER: usize = 4;

/// `bin` is counted among those of all the tallies.
pub(super) fn add<'a>(
    layout: TallyLayout,
    bin: Value<'a, U32>,
    path: Value<'a, U64>,
    weight: Value<'a, F64>,
) {
    let (code, bits) = (bin.code, weight.cast::<U64>());
    let (start, zero) = (code.address(Header::Tallies), bits.constant(0));
    let (size, is_zero) =
        (weight.abs(), |word: Value<'a, U64>| word.op::<Pred>("setp.eq", &[zero]));
    let finite = size.less(size.constant(f64::INFINITY));
    code.when(finite.not(), || {
        atomic("add", start, 8, bits.constant(1));
        atomic("max", start, 16, path.xor(path.constant(u64::MAX)));
    });
    code.when(Mask::and(finite, size.constant(0.0).less(size)), || {
        let biased = bits.shr(52).low().and(code.int(0x7FF));
        let (held, own) = (
            code.header::<U64>(Header::Windows),
            code.op::<U64>("shl.b64", &[&bits.constant(1), &biased.shr(WINDOW_BITS)]),
        );
        let missed = is_zero(held.and(own));
        code.when(missed, || code.line(format_args!("red.global.or.b64 [{start}], {own}")));
        code.when(missed.not(), || {
            let hidden = biased.any(u32::MAX).pick(bits.constant(1 << 52), zero);
            let mantissa = bits.and(bits.constant((1 << 52) - 1)).or(hidden);
            let shift =
                biased.op::<U32>("max", &[code.int(1)]).and(code.int((1 << WINDOW_BITS) - 1));
            let low = code.op::<U64>("shl.b64", &[&mantissa, &shift]);
            let high = code.op::<U64>("shr.b64", &[&mantissa, &code.int(64).minus(shift)]);
            let negative = weight.less(weight.constant(0.0));
            let borrow = is_zero(low).pick(zero, bits.constant(1));
            let (low, high) = (
                negative.pick(zero.minus(low), low),
                negative.pick(zero.minus(high).minus(borrow), high),
            );

            let earlier = code.op::<U32>("popc.b64", &[&held.and(own.minus(own.constant(1)))]);
            let cell = bin
                .shl(layout.batches.ilog2())
                .or(path.low().and(code.int(layout.batches as u64 - 1)));
            let address = start.plus(earlier.scaled(16 * layout.cells)).plus(cell.scaled(16));
            // Whoever makes a carry takes it up.
            let before = code.op::<U64>(
                "atom.global.add.u64",
                &[&format_args!("[{address}+{}]", 8 * TALLY_HEADER), &low],
            );
            let high = high
                .plus(before.plus(low).op::<Pred>("setp.lt", &[low]).pick(bits.constant(1), zero));
            code.when(is_zero(high).not(), || atomic("add", address, 8 * TALLY_HEADER + 8, high));
        });
    });
}
