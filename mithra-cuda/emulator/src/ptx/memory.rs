//! Decodes loads, stores and atomics.

use super::Parsed;
use super::entry::Entry;
use super::instruction::unknown;
use super::kernel::{Access, Action, Effect, Operand, Space, Update};
use super::scope::Symbol;
use super::types::Type::{self, *};

impl Entry<'_, '_> {
    pub fn access(&mut self, opcode: &[&str]) -> Parsed<Action> {
        let (space, volatile, modifiers, ty) = split(opcode).ok_or_else(|| unknown(opcode))?;
        let (base, offset, address_mask, effect) = (Operand::ZERO, 0, 0, Effect::Load(Vec::new()));
        let mut access = Access { space, ty, base, offset, address_mask, volatile, effect };
        let length = match modifiers {
            [] => Some(1),
            ["v2"] => Some(2),
            ["v4"] if ty.bits() == 32 => Some(4),
            _ => None,
        };
        let atomic = !volatile && matches!(space, Space::Global | Space::Shared);
        access.effect = match (opcode[0], length, modifiers) {
            ("ld", Some(length), _) => {
                let to = self.vector(length, |entry| entry.data_register(ty))?;
                self.tokens.expect(",")?;
                self.address(&mut access)?;
                Effect::Load(to)
            }
            ("st", Some(length), _) if space != Space::Param => {
                self.address(&mut access)?;
                self.tokens.expect(",")?;
                Effect::Store(self.vector(length, |entry| entry.stored_value(ty))?)
            }
            ("red", _, ["cas" | "exch"]) => return Err(unknown(opcode)),
            (name @ ("atom" | "red"), _, &[operator]) if atomic => {
                let update = update(operator, ty).ok_or_else(|| unknown(opcode))?;
                let to = (name == "atom").then(|| self.register(ty)).transpose()?;
                if to.is_some() {
                    self.tokens.expect(",")?;
                }
                self.address(&mut access)?;
                let first = self.next_value(ty)?;
                let second = if operator == "cas" { self.next_value(ty)? } else { Operand::ZERO };
                Effect::Atomic { update, to, from: [first, second] }
            }
            _ => return Err(unknown(opcode)),
        };
        Ok(Action::Access(Box::new(access)))
    }

    /// Reads one item, or several in braces.
    fn vector<T>(
        &mut self,
        length: usize,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        if length == 1 {
            return Ok(vec![item(self)?]);
        }
        self.tokens.expect("{")?;
        let items = self.list(item)?;
        self.tokens.expect("}")?;
        if items.len() == length { Ok(items) } else { Err(format!("expected {length} elements")) }
    }

    fn address(&mut self, access: &mut Access) -> Parsed {
        let space = access.space;
        self.tokens.expect("[")?;
        (access.base, access.address_mask) = match self.symbol()? {
            Symbol::Variable(index) if self.kernel.variables[index].space == space => {
                (self.constant(self.kernel.variables[index].address), u64::MAX)
            }
            Symbol::Register(slot, ty)
                if U64.accepts(ty) || U32.accepts(ty) && space != Space::Global =>
            {
                (Operand::Register(slot), ty.mask())
            }
            _ => return Err(format!("type mismatch: that is no address in {space:?} memory")),
        };
        if self.tokens.accept("+") {
            let offset = i32::try_from(self.tokens.integer()?);
            access.offset = offset.map_err(|_| "an offset must fit in a signed 32 bits")? as u64;
        }
        self.tokens.expect("]")
    }
}

/// An opcode's space, whether it is volatile, its remaining modifiers and its type.
fn split<'a>(opcode: &'a [&'a str]) -> Option<(Space, bool, &'a [&'a str], Type)> {
    let (ty, head) = opcode.split_last()?;
    let (space, volatile, modifiers) = match head {
        ["ld", "global", "nc", rest @ ..] | [_, "global", rest @ ..] => {
            (Space::Global, false, rest)
        }
        [_, "shared", rest @ ..] => (Space::Shared, false, rest),
        [_, "local", rest @ ..] => (Space::Local, false, rest),
        [_, "param", rest @ ..] => (Space::Param, false, rest),
        [_, "volatile", "global", rest @ ..] => (Space::Global, true, rest),
        [_, "volatile", "shared", rest @ ..] => (Space::Shared, true, rest),
        _ => return None,
    };
    Some((space, volatile, modifiers, Type::parse(ty).filter(|&ty| ty != Pred)?))
}

fn update(operator: &str, ty: Type) -> Option<Update> {
    Some(match (operator, ty) {
        ("add", U32 | S32 | U64) => |old, value, _| old.wrapping_add(value),
        ("min", U32 | U64) => |old, value, _| old.min(value),
        ("max", U32 | U64) => |old, value, _| old.max(value),
        ("and", B32 | B64) => |old, value, _| old & value,
        ("or", B32 | B64) => |old, value, _| old | value,
        ("xor", B32 | B64) => |old, value, _| old ^ value,
        ("exch", B32 | B64) => |_, value, _| value,
        ("cas", B32 | B64) => |old, expected, value| if old == expected { value } else { old },
        _ => return None,
    })
}
