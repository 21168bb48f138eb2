//! Steps one warp through its instructions.

use super::Run;
use super::local::LocalMemory;
use super::paths::{Path, Paths};
use super::registers::Registers;
use super::shared::SharedMemory;
use super::trap::{Checked, Stop, undefined};
use crate::arithmetic::lanes::{Lanes, holding};
use crate::ptx::kernel::{Action, Kernel, Operand};

/// Thread-instructions after which a warp gives way, so that a spinning thread starves no other.
const TIME_SLICE: u64 = 1 << 22;

#[derive(Default)]
pub struct Warp {
    pub index: usize,
    pub registers: Registers,
    pub local: LocalMemory,
    /// The lanes that exist and have not exited.
    pub alive: u32,
    pub ready: Paths,
    pub at_collective: Paths,
    pub at_barrier: Paths,
    /// How many time slices have run out.
    pub turn: usize,
    /// Whether a path has run out of order, after which lanes may meet in different iterations.
    pub overtaken: bool,
}

impl Warp {
    /// Runs until every lane has exited or is waiting, or the time slice ends.
    pub fn run(&mut self, run: &mut Run, shared: &mut SharedMemory) -> Result<(), Stop> {
        let deadline = run.work + TIME_SLICE;
        self.overtaken |= self.turn > 0 && self.ready.all().len() > 1;
        let mut next = self.ready.take_in_turn(self.turn);
        while let Some(mut path) = next {
            let outcome = self.follow(&mut path, run, shared);
            outcome.map_err(|trap| Stop::Trap { trap, warp: self.index, pc: path.pc })?;
            if run.work > run.work_limit {
                return Err(Stop::Watchdog);
            } else if run.work > deadline {
                self.turn += 1;
                break;
            }
            next = self.ready.take_earliest();
        }
        Ok(())
    }

    /// Runs a path until it branches, waits, exits or meets another.
    fn follow(&mut self, path: &mut Path, run: &mut Run, shared: &mut SharedMemory) -> Checked {
        let kernel = run.kernel;
        let ahead = self.ready.all().iter().rev().find(|other| other.pc > path.pc);
        let meeting = ahead.map_or(usize::MAX, |other| other.pc);
        let threads = u64::from(path.mask.count_ones());
        let mut result: Lanes = [0; 32];
        while path.pc != meeting {
            let instruction = &kernel.instructions[path.pc];
            run.work += threads;
            let mut active = path.mask;
            if let Some((slot, wanted)) = instruction.guard {
                let predicate = self.registers.read(kernel, Operand::Register(slot), active)?;
                active &= holding(predicate, wanted.into());
            }
            match &instruction.action {
                _ if active == 0 => {}
                Action::Compute { operation, to, from: [a, b, c] } => {
                    let a = self.registers.read(kernel, *a, active)?;
                    let b = self.registers.read(kernel, *b, active)?;
                    let c = self.registers.read(kernel, *c, active)?;
                    operation(a, b, c, &mut result);
                    self.registers.write(*to, active, &result);
                }
                Action::Access(access) => self.access(access, active, run, shared)?,
                _ => return self.redirect(*path, active, kernel, shared),
            }
            path.pc += 1;
        }
        self.ready.add(path.pc, path.mask);
        Ok(())
    }

    /// Executes a control instruction for the `active` lanes. The path's other lanes skip it.
    fn redirect(
        &mut self,
        Path { pc, mask }: Path,
        active: u32,
        kernel: &Kernel,
        shared: &mut SharedMemory,
    ) -> Checked {
        self.ready.add(pc + 1, mask & !active);
        match &kernel.instructions[pc].action {
            Action::Branch { uniform: true, .. } if active != mask && !self.overtaken => {
                let lane = active.trailing_zeros() as usize;
                return Err(undefined(lane, format_args!("divergent bra.uni")));
            }
            Action::Branch { target, .. } => self.ready.add(*target, active),
            Action::Collective(collective) => {
                self.arrive(collective, pc, active, kernel, shared)?
            }
            Action::Barrier => self.at_barrier.add(pc, active),
            Action::Exit => self.alive &= !active,
            Action::Compute { .. } | Action::Access(_) => unreachable!("not control instructions"),
        }
        Ok(())
    }
}
