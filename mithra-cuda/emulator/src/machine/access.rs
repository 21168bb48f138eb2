//! Loads, stores and atomics, checked for bounds, alignment and initialisation.

use super::Run;
use super::global::Allocation;
use super::local::LocalMemory;
use super::shared::{SharedMemory, Touch};
use super::trap::{Checked, Trap, fault, undefined};
use super::warp::Warp;
use crate::arithmetic::lanes::{Lanes, each};
use crate::ptx::kernel::{Access, Effect, Operand, Space, Variable};
use crate::status::{ILLEGAL_ADDRESS, MISALIGNED_ADDRESS};

impl Warp {
    pub fn access(
        &mut self,
        access: &Access,
        active: u32,
        run: &Run,
        shared: &mut SharedMemory,
    ) -> Checked {
        // Each arm is compiled for its own space and width, so the lanes' loops test neither.
        match (access.space, access.ty.bits()) {
            (Space::Global, 32) => self.access_as(access, Space::Global, 4, active, run, shared),
            (Space::Global, _) => self.access_as(access, Space::Global, 8, active, run, shared),
            (Space::Shared, 32) => self.access_as(access, Space::Shared, 4, active, run, shared),
            (Space::Shared, _) => self.access_as(access, Space::Shared, 8, active, run, shared),
            (Space::Local, 32) => self.access_as(access, Space::Local, 4, active, run, shared),
            (Space::Local, _) => self.access_as(access, Space::Local, 8, active, run, shared),
            (Space::Param, 32) => self.access_as(access, Space::Param, 4, active, run, shared),
            (Space::Param, _) => self.access_as(access, Space::Param, 8, active, run, shared),
        }
    }

    #[inline(always)]
    fn access_as(
        &mut self,
        access: &Access,
        space: Space,
        bytes: usize,
        active: u32,
        run: &Run,
        shared: &mut SharedMemory,
    ) -> Checked {
        let (kernel, registers) = (run.kernel, &mut self.registers);
        let bases = registers.read(kernel, access.base, active)?;
        let addresses = &bases.map(|base| base.wrapping_add(access.offset) & access.address_mask);
        let (local, warp) = (&mut self.local, self.index);
        let mut port =
            Port { access, space, bytes, run, shared, local, warp, addresses, recent: None };
        let mut results = [0; 32];
        match &access.effect {
            Effect::Load(slots) => {
                let uniform = space == Space::Param && matches!(access.base, Operand::Constant(_));
                for (element, &slot) in slots.iter().enumerate() {
                    for lane in each(active) {
                        let offset = port.locate(lane, slots.len())? + element * bytes;
                        results[lane] = port.load(lane, offset)?;
                        if uniform {
                            results = [results[lane]; 32];
                            break;
                        }
                    }
                    registers.write(slot, active, &results);
                }
            }
            Effect::Store(operands) => {
                for (element, &operand) in operands.iter().enumerate() {
                    let values = registers.read(kernel, operand, active)?;
                    for lane in each(active) {
                        let offset = port.locate(lane, operands.len())? + element * bytes;
                        port.store(lane, offset, values[lane])?;
                    }
                }
            }
            Effect::Atomic { update, to, from: [a, b] } => {
                let a = registers.read(kernel, *a, active)?;
                let b = registers.read(kernel, *b, active)?;
                for lane in each(active) {
                    let offset = port.locate(lane, 1)?;
                    results[lane] =
                        port.update(lane, offset, |old| update(old, a[lane], b[lane]))?;
                }
                if let Some(slot) = *to {
                    registers.write(slot, active, &results);
                }
            }
        }
        Ok(())
    }
}

/// One instruction's way into its state space.
struct Port<'a> {
    access: &'a Access,
    space: Space,
    /// The size of one element: 4 or 8.
    bytes: usize,
    run: &'a Run<'a>,
    shared: &'a mut SharedMemory,
    local: &'a mut LocalMemory,
    warp: usize,
    addresses: &'a Lanes,
    /// In global memory, the allocation that was located last.
    recent: Option<&'a Allocation>,
}

impl Port<'_> {
    /// Checks a lane's address, and returns its offset in the state space or in `recent`.
    #[inline(always)]
    fn locate(&mut self, lane: usize, elements: usize) -> Checked<usize> {
        let (address, bytes) = (self.addresses[lane], elements * self.bytes);
        let offset = if self.space == Space::Global {
            self.recent.and_then(|recent| recent.offset_of(address, bytes)).or_else(|| {
                self.recent = self.run.global.find(address, bytes).map(|found| &**found);
                self.recent?.offset_of(address, bytes)
            })
        } else {
            self.variable_offset(address, bytes)
        };
        match offset {
            Some(offset) if (address as usize | offset & 3) & (bytes - 1) == 0 => Ok(offset),
            _ => Err(bad_address(self.space, address, lane, bytes, offset.is_some())),
        }
    }

    #[inline(always)]
    fn variable_offset(&self, address: u64, bytes: usize) -> Option<usize> {
        let index = (address / Variable::SPACING).checked_sub(1)?;
        let variable = self.run.kernel.variables.get(index as usize)?;
        let within = address.checked_sub(variable.address)? as usize;
        (variable.space == self.space && within + bytes <= variable.bytes)
            .then_some(variable.offset + within)
    }

    #[inline(always)]
    fn load(&mut self, lane: usize, offset: usize) -> Checked<u64> {
        let value = if let Some(allocation) = self.recent {
            allocation.load(offset, self.bytes)
        } else {
            let low = self.load_word(lane, offset / 4)?;
            let high =
                if self.bytes == 8 { self.load_word(lane, offset / 4 + 1)? } else { Some(0) };
            low.zip(high).map(|(low, high)| u64::from(high) << 32 | u64::from(low))
        };
        value.ok_or_else(|| {
            let (space, address) = (self.space, self.addresses[lane]);
            undefined(lane, format_args!("read of uninitialised {space:?} memory at {address:#x}"))
        })
    }

    #[inline(always)]
    fn load_word(&mut self, lane: usize, word: usize) -> Checked<Option<u32>> {
        Ok(match self.space {
            Space::Shared => {
                self.shared.touch(word, 32 * self.warp + lane, self.touch(Touch::Read))?;
                self.shared.load(word)
            }
            Space::Local => self.local.load(word, lane),
            _ => self.run.launch.parameters[4 * word..]
                .first_chunk()
                .copied()
                .map(u32::from_le_bytes),
        })
    }

    #[inline(always)]
    fn store(&mut self, lane: usize, offset: usize, value: u64) -> Checked {
        if let Some(allocation) = self.recent {
            allocation.store(offset, self.bytes, value);
            return Ok(());
        }
        for half in 0..self.bytes / 4 {
            let (word, value) = (offset / 4 + half, (value >> (32 * half)) as u32);
            if self.space == Space::Shared {
                self.shared.touch(word, 32 * self.warp + lane, self.touch(Touch::Write))?;
                self.shared.store(word, value);
            } else {
                self.local.store(word, lane, value);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn update(&mut self, lane: usize, offset: usize, change: impl Fn(u64) -> u64) -> Checked<u64> {
        let old = self.load(lane, offset)?;
        match self.recent {
            Some(allocation) => Ok(allocation.update(offset, self.bytes, change)),
            None => self.store(lane, offset, change(old)).map(|()| old),
        }
    }

    #[inline(always)]
    fn touch(&self, plain: Touch) -> Touch {
        let atomic = self.access.volatile || matches!(self.access.effect, Effect::Atomic { .. });
        if atomic { Touch::Atomic } else { plain }
    }
}

#[cold]
fn bad_address(
    space: Space,
    address: u64,
    lane: usize,
    bytes: usize,
    in_bounds: bool,
) -> Box<Trap> {
    let (code, problem) = match space {
        _ if in_bounds => (MISALIGNED_ADDRESS, "misaligned"),
        Space::Global => (ILLEGAL_ADDRESS, "out of bounds, freed or in another context"),
        _ => (ILLEGAL_ADDRESS, "out of bounds"),
    };
    let place = format!("{bytes} bytes of {space:?} memory at {address:#x}");
    fault(code, lane, format_args!("the {place} are {problem}"))
}
