//! A launch's integers, to which threads add in any order.
//!
//! Where there is room, a block gathers its additions in shared memory, and passes them on once.

use mithra_core::plumbing::Bits;

use super::value::{Pred, U32, U64, Value};

/// The shared memory that a block's counters may take.
pub(super) const SHARED_BYTES: usize = 1 << 15;

pub(super) struct Counters<'a> {
    /// That of the launch's, which have 64 bits each.
    pub(super) address: Value<'a, U64>,
    pub(super) len: usize,
    /// That of the block's: all of their low halves, and then any high ones.
    shared: Option<Value<'a, U32>>,
    halves: usize,
}

impl<'a> Counters<'a> {
    /// One of 32-bit `halves` is enough for counters that only [count](Self::count).
    pub(super) fn new(
        address: Value<'a, U64>,
        len: usize,
        halves: usize,
        room: &mut usize,
    ) -> Self {
        let (code, bytes) = (address.code, 4 * halves * len);
        let mut counters = Self { address, len, shared: None, halves };
        if (1..=*room).contains(&bytes) {
            *room -= bytes;
            let shared = *counters.shared.insert(code.array("shared", bytes));
            counters.share_out(halves * len, |i| {
                code.store("shared", shared.plus(i.shl(2)), 0, code.int(0));
            });
            code.barrier();
        }
        counters
    }

    /// Has the block's threads go through `0..len`.
    fn share_out(&self, len: usize, body: impl FnOnce(Value<'a, U32>)) {
        let code = self.address.code;
        code.for_each(
            [code.special("%tid.x"), code.int(len as u64), code.special("%ntid.x")],
            body,
        );
    }

    /// Adds 1 to a counter. All the threads of a warp must come here together.
    pub(super) fn count(&self, counter: Value<'a, U32>) {
        match self.shared {
            Some(shared) => {
                let address = shared.plus(counter.shl(2));
                counter.code.line(format_args!("red.shared.add.u32 [{address}], 1"));
            }
            None => count_once(counter, self.address.plus(counter.scaled(8)), 0),
        }
    }

    /// Adds to the counter that is `offset` after `first`.
    pub(super) fn add(&self, first: Value<'a, U32>, offset: usize, amount: Value<'a, U64>) {
        let Some(shared) = self.shared else {
            return atomic("add", self.address.plus(first.scaled(8)), 8 * offset, amount);
        };
        // Shared memory adds only 32 bits at once, so whoever makes a carry takes it up.
        let (code, address, low) = (first.code, shared.plus(first.shl(2)), amount.low());
        let place = format!("[{address}+{}]", 4 * offset);
        let before = code.op::<U32>("atom.shared.add.u32", &[&place, &low]);
        let high = amount.plus(before.widen()).shr(32).low();
        code.line(format_args!(
            "red.shared.add.u32 [{address}+{}], {high}",
            4 * (self.len + offset)
        ));
    }

    /// Moves the block's own counts to the launch's.
    pub(super) fn finish(&self) {
        let (code, Some(shared)) = (self.address.code, self.shared) else { return };
        code.barrier();
        self.share_out(self.len, |i| {
            let half = |n: usize| {
                code.load::<U32>("shared", shared.plus(i.shl(2)), 4 * n * self.len).widen()
            };
            let total = if self.halves == 1 { half(0) } else { half(1).shl(32).or(half(0)) };
            code.when(total.op::<Pred>("setp.ne", &[total.constant(0)]), || {
                atomic("add", self.address.plus(i.scaled(8)), 0, total);
            });
        });
    }
}

pub(super) fn atomic(op: &str, address: Value<'_, U64>, offset: usize, value: Value<'_, U64>) {
    address.code.line(format_args!("red.global.{op}.u64 [{address}+{offset}], {value}"));
}

/// Adds 1 to a counter in global memory, with one atomic for all of a warp that have this `key`.
pub(super) fn count_once<'a>(key: Value<'a, U32>, address: Value<'a, U64>, offset: usize) {
    let code = key.code;
    let peers = code.op::<U32>("match.any.sync.b32", &[&key, &"0xFFFFFFFF"]);
    code.on_first(peers.and(code.special("%lanemask_lt")), || {
        atomic("add", address, offset, code.op::<U32>("popc.b32", &[&peers]).widen());
    });
}
