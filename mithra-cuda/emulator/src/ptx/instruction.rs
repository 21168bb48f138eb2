//! Decodes one instruction and its guard.

use super::Parsed;
use super::entry::Entry;
use super::kernel::{Action, Collective, Exchange, Instruction, Operand, Shuffle, Slot};
use super::types::Type::{self, B32, B64, Pred};
use crate::arithmetic::Formula;

pub fn unknown(opcode: &[&str]) -> String {
    format!("unknown or unsupported instruction `{}`", opcode.join("."))
}

impl<'a> Entry<'a, '_> {
    /// Reads the instruction that starts with `word`, up to its semicolon.
    pub fn instruction(&mut self, mut word: &'a str) -> Parsed {
        let line = self.tokens.line();
        let mut guard = None;
        if word == "@" {
            let wanted = !self.tokens.accept("!");
            guard = Some((self.register(Pred)?, wanted));
            word = self.tokens.take();
        }
        let opcode: Vec<&str> = word.split('.').collect();
        let (action, second) = match opcode[..] {
            ["mov", "b64"] if self.tokens.accept("{") => {
                self.unpack().map(|[low, high]| (low, Some(high)))?
            }
            _ => (self.action(&opcode)?, None),
        };
        let actions = [action].into_iter().chain(second);
        self.kernel.instructions.extend(actions.map(|action| Instruction { line, guard, action }));
        Ok(())
    }

    fn action(&mut self, opcode: &[&str]) -> Parsed<Action> {
        match opcode {
            ["ret" | "exit"] => Ok(Action::Exit),
            ["bra"] | ["bra", "uni"] => {
                self.jumps.push(self.tokens.take());
                Ok(Action::Branch { target: self.jumps.len() - 1, uniform: opcode.len() == 2 })
            }
            ["bar", "sync"] => match self.tokens.integer()? {
                0..16 => Ok(Action::Barrier),
                other => Err(format!("the barrier is {other}; it must be from 0 to 15")),
            },
            ["bar" | "shfl" | "match" | "vote", ..] => self.collective(opcode),
            ["ld" | "st" | "atom" | "red", ..] => self.access(opcode),
            _ => self.computation(opcode),
        }
    }

    fn computation(&mut self, opcode: &[&str]) -> Parsed<Action> {
        let formula = Formula::find(opcode, self.inexact).ok_or_else(|| unknown(opcode))?;
        let to = self.register(formula.result)?;
        let mut from = [Operand::ZERO; 3];
        for (operand, &ty) in from.iter_mut().zip(&formula.sources) {
            self.tokens.expect(",")?;
            *operand = match opcode[0] {
                "mov" if ty == B64 && self.tokens.accept("{") => return self.pack(to),
                "mov" => self.moved_value(ty)?,
                "cvt" => self.special(ty).map_or_else(|| self.value(ty), Ok)?,
                _ => self.value(ty)?,
            };
        }
        Ok(Action::Compute { operation: formula.operation, to, from })
    }

    /// The rest of `mov.b64 whole, {low, high}`.
    fn pack(&mut self, to: Slot) -> Parsed<Action> {
        let from = [self.value(B32)?, self.next_value(B32)?, Operand::ZERO];
        self.tokens.expect("}")?;
        let operation = Formula::new(B64, &[], |low, high, _| high << 32 | low).operation;
        Ok(Action::Compute { operation, to, from })
    }

    /// The rest of `mov.b64 {low, high}, whole`.
    fn unpack(&mut self) -> Parsed<[Action; 2]> {
        let low = self.register(B32)?;
        self.tokens.expect(",")?;
        let high = self.register(B32)?;
        self.tokens.expect("}")?;
        let from = [self.next_value(B64)?, Operand::ZERO, Operand::ZERO];
        Ok([(low, 0), (high, 32)].map(|(to, shift)| {
            let operation = Formula::new(B32, &[], move |whole, _, _| whole >> shift).operation;
            Action::Compute { operation, to, from }
        }))
    }

    fn collective(&mut self, opcode: &[&str]) -> Parsed<Action> {
        let exchange = match opcode {
            ["bar", "warp", "sync"] => Exchange::Barrier,
            ["match", "any", "sync", ty @ ("b32" | "b64")] => {
                let ty = if *ty == "b32" { B32 } else { B64 };
                Exchange::Match { to: self.register(B32)?, from: self.next_value(ty)? }
            }
            ["vote", "sync", "ballot", "b32"] => {
                Exchange::Ballot { to: self.register(B32)?, from: self.next_value(Pred)? }
            }
            ["shfl", "sync", "up", "b32"] => self.shuffle(Shuffle::Up)?,
            ["shfl", "sync", "down", "b32"] => self.shuffle(Shuffle::Down)?,
            ["shfl", "sync", "bfly", "b32"] => self.shuffle(Shuffle::Butterfly)?,
            ["shfl", "sync", "idx", "b32"] => self.shuffle(Shuffle::Index)?,
            _ => return Err(unknown(opcode)),
        };
        if !matches!(exchange, Exchange::Barrier) {
            self.tokens.expect(",")?;
        }
        Ok(Action::Collective(Box::new(Collective { members: self.value(Type::U32)?, exchange })))
    }

    fn shuffle(&mut self, mode: Shuffle) -> Parsed<Exchange> {
        let to = self.register(B32)?;
        let in_range = self.tokens.accept("|").then(|| self.register(Pred)).transpose()?;
        let from = [self.next_value(B32)?, self.next_value(B32)?, self.next_value(B32)?];
        Ok(Exchange::Shuffle { mode, to, in_range, from })
    }
}
