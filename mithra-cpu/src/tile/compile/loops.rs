//! Places the state of a loop, and what goes into and out of one that items may leave.

use mithra_core::plumbing::{Carried, Id, Loop, Op, Statement, Varies};

use super::idle::arrays_if_idle;
use super::{Compiler, pairs};
use crate::tile::compiled::{Halves, Instruction, Packing, Place, Sifting, Steps};
use crate::tile::lifetimes::Lifetimes;

impl Compiler<'_> {
    pub(super) fn repeat(
        &mut self,
        inner: &Loop,
        following: &[Statement],
        instructions: &mut Vec<Instruction>,
    ) {
        let (began, ends) = (self.now, self.lifetimes.needed[inner.step]);
        self.held = None;
        self.release(began - 1);
        let (mut entries, mut exits) = (Vec::new(), Vec::new());
        let (enter, gate) = match inner.exit.map(|exit| (self.place(exit.enter), exit.again)) {
            Some((Place::Shared(gate), None)) => (None, Some(gate)),
            exit => (exit.map(|(enter, _)| enter), None),
        };
        for part in &inner.carried {
            // A part of an outer loop's state that this one only moves on stays where it is.
            let is_carried = self.carriers.remove(&part.last) == Some(part.initial)
                && self.lifetimes.needed[part.initial] <= began
                && inner.exit.is_none_or(|exit| exit.enter != part.initial);
            let stays = is_carried || self.made_for.contains_key(&part.last);
            let initial = self.halves(part.initial);
            let last = if stays {
                initial
            } else {
                self.registers(part.last, self.lifetimes.needed[part.last])
            };
            if !stays {
                self.copy_halves(last, initial, instructions);
            }
            let current = if enter.is_some() { self.registers(part.current, ends) } else { last };
            entries.extend(pairs(current, last));
            exits.extend(pairs(current, last));
            (self.places[part.current], self.places[part.last]) = (Some(current), Some(last));
            let next = self.made_for.get(&part.next).map_or(part.next, |&initial| initial);
            if self.may_overwrite(part.current, next, began) {
                self.places[next] = Some(current);
            }
        }
        let is_own = |part: &&Carried| self.lifetimes.born[part.next] > began;
        self.carriers
            .extend(inner.carried.iter().filter(is_own).map(|part| (part.next, part.current)));
        let read = enter.map_or(Vec::new(), |_| {
            self.lifetimes.read_from_outside(&self.kernel.program, inner, began)
        });
        let outside = Vec::from_iter(read.into_iter().map(|id| (id, self.halves(id))));
        for &(id, places) in &outside {
            let within = self.registers(id, ends);
            entries.extend(pairs(within, places));
            self.places[id] = Some(within);
        }

        let (number, steps, drawn) = (self.code.loops.len(), self.steps(inner), self.drawn.len());
        let sifting = self.sifting(inner, following, began);
        self.code.loops.push(Steps { gate, sifting, ..steps });
        self.depth += 1;
        let mut body = self.block(&inner.body);
        self.depth -= 1;
        self.now += 1;
        self.advance(inner, &mut body);
        let again = inner.conditions().nth(1).map(|again| self.place(again));
        self.code.loops[number].packing = enter.map(|enter| Packing {
            enter,
            again,
            entries,
            exits,
            drawn: self.drawn.split_off(drawn),
        });
        outside.into_iter().for_each(|(id, places)| self.places[id] = Some(places));
        instructions.push(Instruction::Repeat(number, body));
    }

    fn sifting(&mut self, inner: &Loop, following: &[Statement], began: usize) -> Option<Sifting> {
        let arrays = (self.depth == 0).then(|| arrays_if_idle(self.kernel, inner, following))??;
        let state = Vec::from_iter(inner.carried.iter().map(|part| self.place(part.current)));
        let read = self.lifetimes.read_from_outside(&self.kernel.program, inner, began);
        let mut registers = state.clone();
        for place in Vec::from_iter(read.into_iter().flat_map(|id| self.halves(id))) {
            registers.extend((!registers.contains(&place)).then_some(place));
        }
        let arrays = arrays.into_iter().map(|array| self.arrays[array]).collect();
        Some(Sifting { state, registers, arrays })
    }

    /// The next value can overwrite the current one if nothing reads that afterwards.
    fn may_overwrite(&self, current: Id, next: Id, began: usize) -> bool {
        let (Lifetimes { born, needed, .. }, node) =
            (&self.lifetimes, self.kernel.program.nodes[next]);
        needed[current] <= born[next]
            && born[next] > began
            && self.places[next].is_none()
            && node.varies == Varies::ByItem
            && !matches!(node.op, Op::Draw(_) | Op::State(_))
    }

    /// Moves the state on, at the end of a step.
    fn advance(&mut self, inner: &Loop, body: &mut Vec<Instruction>) {
        let places = |part: &Carried| [part.current, part.next].map(|id| self.halves(id));
        let state: Vec<[Halves; 2]> = inner.carried.iter().map(places).collect();
        let mut moves =
            Vec::from_iter(state.into_iter().flat_map(|[current, next]| pairs(current, next)));
        let is_state = std::collections::HashSet::<Place>::from_iter(
            moves.iter().map(|&[current, _]| current),
        );
        moves.retain(|[current, next]| current != next);
        for [_, next] in moves.iter_mut().filter(|[_, next]| is_state.contains(next)) {
            // All of the state moves at once, so what another move overwrites is saved first.
            let saved = self.register(self.now);
            self.copy(saved, std::mem::replace(next, saved), body);
        }
        moves.into_iter().for_each(|[current, next]| self.copy(current, next, body));
    }

    /// Gives a loop's step, and what changes with it alone, consecutive shared places.
    fn steps(&mut self, inner: &Loop) -> Steps {
        let nodes = &self.kernel.program.nodes;
        let by_step = |statement: &Statement| match *statement {
            Statement::Let(id) if nodes[id].varies == Varies::ByStep => Some(id),
            _ => None,
        };
        let (ids, first) =
            (Vec::from_iter(inner.body.iter().filter_map(by_step)), self.code.shared.len());
        [inner.step].iter().chain(&ids).for_each(|&id| _ = self.place(id));
        let mut number = |id| match self.place(id) {
            Place::Shared(number) => Id::new(number),
            _ => unreachable!("what is the same for all items is made of such values"),
        };
        let ops = ids.iter().map(|&id| nodes[id].op.with_operands(&mut number)).collect();
        Steps {
            count: inner.steps,
            stride: inner.stride(),
            first,
            ops,
            packing: None,
            sifting: None,
            gate: None,
            unrolled: None,
        }
    }
}
