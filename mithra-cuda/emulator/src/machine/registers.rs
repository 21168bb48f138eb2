//! A warp's registers, which know the lanes that have written them.

use super::trap::{Checked, undefined};
use crate::arithmetic::lanes::{Lanes, blend};
use crate::ptx::kernel::{Kernel, Operand, Slot};

#[derive(Default)]
pub struct Registers {
    values: Vec<Lanes>,
    defined: Vec<u32>,
}

impl Registers {
    pub fn reset(&mut self, count: usize) {
        self.values.resize(count.max(self.values.len()), [0; 32]);
        self.defined.clear();
        self.defined.resize(count, 0);
    }

    #[inline(always)]
    pub fn read<'a>(&'a self, kernel: &'a Kernel, from: Operand, mask: u32) -> Checked<&'a Lanes> {
        match from {
            Operand::Constant(index) => Ok(&kernel.constants[index]),
            Operand::Register(slot) => match mask & !self.defined[slot] {
                0 => Ok(&self.values[slot]),
                missing => Err(undefined(
                    missing.trailing_zeros() as usize,
                    format_args!("read of uninitialised register {}", kernel.register_names[slot]),
                )),
            },
        }
    }

    #[inline(always)]
    pub fn write(&mut self, to: Slot, mask: u32, values: &Lanes) {
        if self.defined[to] & !mask == 0 {
            self.values[to] = *values;
        } else {
            blend(&mut self.values[to], values, mask);
        }
        self.defined[to] |= mask;
    }

    /// Makes it a violation for these lanes to read the register before they write it again.
    pub fn forget(&mut self, slot: Slot, mask: u32) {
        self.defined[slot] &= !mask;
    }
}
