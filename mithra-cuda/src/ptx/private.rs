//! Numbers that a thread has to itself, and indexes at run time.
//!
//! The driver reserves a kernel's stack for every thread that the device can hold, however few are
//! launched. So what does not fit the stack that a context starts with goes in the launch's buffer,
//! which shrinks with the launch.

use std::marker::PhantomData;

use mithra_core::plumbing::Bits;

use super::emitter::Emitter;
use super::value::{Kind, U32, U64, Value};
use super::{Header, WARP};

/// The driver's default is 1,024, of which the assembler may want some for its own use.
pub(super) const STACK_BYTES: usize = 896;

/// A place among some entries of type `K`.
#[derive(Clone, Copy)]
pub(super) struct Private<'a, K>(Address<'a>, PhantomData<K>);

#[derive(Clone, Copy)]
enum Address<'a> {
    Stack(Value<'a, U32>),
    /// The threads of a warp have their copies of an entry side by side.
    Scratch(Value<'a, U64>),
}

impl<'a, K: Kind> Private<'a, K> {
    const BYTES: usize = 4 * K::CLASS;

    /// The first of `len` new entries.
    pub(super) fn new(code: &'a Emitter, len: usize) -> Self {
        let (bytes, warp) = ((len.max(1) * Self::BYTES).next_multiple_of(8), WARP as usize);
        if code.stack.get() + bytes <= STACK_BYTES {
            code.stack.set(code.stack.get() + bytes);
            return Self(Address::Stack(code.array("local", bytes)), PhantomData);
        }
        // Every thread's copy of one array comes before any of the next.
        let earlier = code.scratch.replace(code.scratch.get() + bytes);
        let [block, blocks, thread, threads] =
            ["%ctaid.x", "%nctaid.x", "%tid.x", "%ntid.x"].map(|name| code.special(name));
        let (own, all) = (block.times(threads).plus(thread), blocks.times(threads));
        let within = own.and(code.int(WARP - 1)).scaled(Self::BYTES);
        let offset = all.scaled(earlier).plus(own.shr(WARP.ilog2()).scaled(warp * bytes));
        Self(Address::Scratch(code.address(Header::Scratch).plus(offset).plus(within)), PhantomData)
    }

    /// The bytes from one entry to the next.
    fn stride(self) -> usize {
        Self::BYTES * if let Address::Stack(_) = self.0 { 1 } else { WARP as usize }
    }

    /// The place that is some entries on.
    pub(super) fn at(self, entry: Value<'a, U32>) -> Self {
        let address = match self.0 {
            Address::Stack(first) => Address::Stack(first.plus(entry.shl(Self::BYTES.ilog2()))),
            Address::Scratch(first) => Address::Scratch(first.plus(entry.scaled(self.stride()))),
        };
        Self(address, PhantomData)
    }

    /// A copy that may [`advance`](Self::advance).
    pub(super) fn variable(self) -> Self {
        let address = match self.0 {
            Address::Stack(address) => Address::Stack(address.variable()),
            Address::Scratch(address) => Address::Scratch(address.variable()),
        };
        Self(address, PhantomData)
    }

    pub(super) fn advance(self, entries: usize) {
        let bytes = (entries * self.stride()) as u64;
        match self.0 {
            Address::Stack(address) => address.set(address.plus(address.constant(bytes))),
            Address::Scratch(address) => address.set(address.plus(address.constant(bytes))),
        }
    }

    pub(super) fn load(self, entry: usize) -> Value<'a, K> {
        match (self.0, entry * self.stride()) {
            (Address::Stack(address), offset) => address.code.load("local", address, offset),
            (Address::Scratch(address), offset) => address.code.load("global", address, offset),
        }
    }

    pub(super) fn store(self, entry: usize, value: Value<'a, K>) {
        match (self.0, entry * self.stride()) {
            (Address::Stack(address), offset) => value.code.store("local", address, offset, value),
            (Address::Scratch(address), offset) => {
                value.code.store("global", address, offset, value)
            }
        }
    }
}
