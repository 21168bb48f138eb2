//! The instructions in which the lanes of a warp wait for each other and exchange values.

use super::shared::SharedMemory;
use super::trap::{Checked, undefined};
use super::warp::Warp;
use crate::arithmetic::lanes::{each, holding};
use crate::ptx::kernel::{Collective, Exchange, Kernel, Shuffle};

impl Warp {
    /// Adds lanes to those waiting at `pc`, and releases each team that is now complete.
    pub fn arrive(
        &mut self,
        collective: &Collective,
        pc: usize,
        arriving: u32,
        kernel: &Kernel,
        shared: &mut SharedMemory,
    ) -> Checked {
        let present = arriving | self.at_collective.take_at(pc);
        let mut unseen = present;
        while let Some(lane) = each(unseen).next() {
            let masks = self.registers.read(kernel, collective.members, unseen)?;
            let team = masks[lane] as u32;
            let agreeing = holding(masks, masks[lane]) & unseen;
            let reject = |lanes: u32, reason| {
                let reason = format_args!("the member mask {team:#x} {reason} ({lanes:#x})");
                Err(undefined(lane, reason))
            };
            if agreeing & !team != 0 {
                return reject(agreeing & !team, "leaves out threads that use it");
            } else if team & !self.alive != 0 {
                return reject(team & !self.alive, "names threads that have exited or are absent");
            } else if agreeing == team {
                self.exchange(&collective.exchange, team, kernel, shared)?;
                self.ready.add(pc + 1, team);
            } else {
                self.at_collective.add(pc, agreeing);
            }
            unseen &= !agreeing;
        }
        Ok(())
    }

    fn exchange(
        &mut self,
        exchange: &Exchange,
        team: u32,
        kernel: &Kernel,
        shared: &mut SharedMemory,
    ) -> Checked {
        let read = |operand| self.registers.read(kernel, operand, team);
        match *exchange {
            Exchange::Barrier => shared.warp_barrier(self.index, team),
            Exchange::Match { to, from } => {
                let values = read(from)?;
                let (mut peers, mut unseen) = ([0; 32], team);
                while let Some(first) = each(unseen).next() {
                    let equal = holding(values, values[first]) & team;
                    each(equal).for_each(|lane| peers[lane] = equal.into());
                    unseen &= !equal;
                }
                self.registers.write(to, team, &peers);
            }
            Exchange::Ballot { to, from } => {
                let votes = holding(read(from)?, 1) & team;
                self.registers.write(to, team, &[votes.into(); 32]);
            }
            Exchange::Shuffle { mode, to, in_range, from: [a, b, c] } => {
                let (values, selectors, bounds) = (read(a)?, read(b)?, read(c)?);
                let (mut results, mut valid, mut from_outside) = ([0; 32], [0; 32], 0);
                for lane in each(team) {
                    let source = source_lane(mode, lane, selectors[lane], bounds[lane]);
                    valid[lane] = source.is_some().into();
                    let source = source.unwrap_or(lane);
                    results[lane] = values[source];
                    from_outside |= (!team >> source & 1) << lane;
                }
                self.registers.write(to, team, &results);
                // Fetching from a lane outside the mask is harmless until the value is used.
                self.registers.forget(to, from_outside);
                if let Some(slot) = in_range {
                    self.registers.write(slot, team, &valid);
                }
            }
        }
        Ok(())
    }
}

/// The lane that a shuffle reads, if it is in range. `bounds` packs a segment mask and a clamp.
fn source_lane(mode: Shuffle, lane: usize, selector: u64, bounds: u64) -> Option<usize> {
    let [selector, clamp, segment] = [selector, bounds, bounds >> 8].map(|bits| bits as usize % 32);
    let first = lane & segment;
    let edge = first | clamp & !segment;
    let source = match mode {
        Shuffle::Up => return lane.checked_sub(selector).filter(|&source| source >= edge),
        Shuffle::Down => lane + selector,
        Shuffle::Butterfly => lane ^ selector,
        Shuffle::Index => first | selector & !segment,
    };
    (source <= edge).then_some(source)
}
