//! Reads operands and checks their types.

use super::Parsed;
use super::entry::Entry;
use super::kernel::{Operand, Slot, Special};
use super::scope::Symbol;
use super::types::Type;

impl Entry<'_, '_> {
    pub fn symbol(&mut self) -> Parsed<Symbol> {
        let name = self.tokens.take();
        let mut scopes = self.scopes.iter_mut().rev();
        let symbol = scopes.find_map(|scope| scope.find(name, &mut self.kernel.register_names));
        symbol.ok_or_else(|| format!("`{name}` is not declared"))
    }

    pub fn register(&mut self, ty: Type) -> Parsed<Slot> {
        let symbol = self.symbol()?;
        self.checked(symbol, ty)
    }

    /// Reads the register of a load or store. A wider one is zero-extended or truncated.
    pub fn data_register(&mut self, ty: Type) -> Parsed<Slot> {
        match self.symbol()? {
            Symbol::Register(slot, wide) if ty == Type::U32 && Type::U64.accepts(wide) => Ok(slot),
            symbol => self.checked(symbol, ty),
        }
    }

    /// Reads the source of a store.
    pub fn stored_value(&mut self, ty: Type) -> Parsed<Operand> {
        if self.at_literal() {
            self.value(ty)
        } else {
            self.data_register(ty).map(Operand::Register)
        }
    }

    /// Reads a register or an immediate.
    pub fn value(&mut self, ty: Type) -> Parsed<Operand> {
        let bits = match self.tokens.peek().as_bytes() {
            [b'0', b'f' | b'F', ..] => self.float_literal(Type::F32, ty)?,
            [b'0', b'd' | b'D', ..] => self.float_literal(Type::F64, ty)?,
            [b'-' | b'0'..=b'9', ..] => self.integer_literal(ty)?,
            _ => return self.register(ty).map(Operand::Register),
        };
        Ok(self.constant(bits))
    }

    /// Reads a comma and then a value.
    pub fn next_value(&mut self, ty: Type) -> Parsed<Operand> {
        self.tokens.expect(",")?;
        self.value(ty)
    }

    /// Reads the source of a `mov`, which may also be a special register or a variable's address.
    pub fn moved_value(&mut self, ty: Type) -> Parsed<Operand> {
        if let Some(special) = self.special(ty) {
            return Ok(special);
        } else if self.at_literal() {
            return self.value(ty);
        }
        match self.symbol()? {
            Symbol::Variable(index) if !ty.is_float() && ty != Type::Pred => {
                Ok(self.constant(self.kernel.variables[index].address))
            }
            symbol => self.checked(symbol, ty).map(Operand::Register),
        }
    }

    /// Reads a special register, if one comes next and suits `ty`.
    pub fn special(&mut self, ty: Type) -> Option<Operand> {
        let name = self.tokens.peek();
        let special = special_named(name).filter(|_| ty.accepts(Type::U32))?;
        self.tokens.take();
        let known = self.kernel.specials.iter().find(|known| known.1 == special);
        Some(Operand::Register(known.map(|known| known.0).unwrap_or_else(|| {
            let slot = self.kernel.register_names.len();
            self.kernel.register_names.push(name.into());
            self.kernel.specials.push((slot, special));
            slot
        })))
    }

    pub fn constant(&mut self, bits: u64) -> Operand {
        Operand::Constant(*self.constant_indices.entry(bits).or_insert_with(|| {
            self.kernel.constants.push([bits; 32]);
            self.kernel.constants.len() - 1
        }))
    }

    fn at_literal(&self) -> bool {
        self.tokens.peek().starts_with(|c: char| c == '-' || c.is_ascii_digit())
    }

    fn checked(&self, symbol: Symbol, ty: Type) -> Parsed<Slot> {
        match symbol {
            Symbol::Register(slot, declared) if ty.accepts(declared) => Ok(slot),
            Symbol::Register(slot, declared) => {
                let name = &self.kernel.register_names[slot];
                Err(format!("type mismatch: {name} is {declared} where {ty} is needed"))
            }
            Symbol::Variable(_) => Err(format!("type mismatch: a variable where {ty} is needed")),
        }
    }

    fn float_literal(&mut self, written: Type, ty: Type) -> Parsed<u64> {
        let word = self.tokens.take();
        let complete = word.len() == 2 + written.bits() as usize / 4;
        let bits = u64::from_str_radix(&word[2..], 16).ok();
        bits.filter(|_| complete && ty.accepts(written))
            .ok_or_else(|| format!("type mismatch: {word} is not a {ty} literal"))
    }

    fn integer_literal(&mut self, ty: Type) -> Parsed<u64> {
        let value = self.tokens.integer()?;
        if ty.is_float() || !(-(1 << (ty.bits() - 1))..1 << ty.bits()).contains(&value) {
            return Err(format!("type mismatch: {value} is not a {ty} literal"));
        }
        Ok(value as u64 & ty.mask())
    }
}

fn special_named(name: &str) -> Option<Special> {
    let (stem, axis) = name.split_once('.').unwrap_or((name, ""));
    Some(match (stem, ["x", "y", "z"].iter().position(|known| *known == axis)) {
        ("%tid", Some(axis)) => Special::Thread(axis),
        ("%ntid", Some(axis)) => Special::BlockSize(axis),
        ("%ctaid", Some(axis)) => Special::Block(axis),
        ("%nctaid", Some(axis)) => Special::GridSize(axis),
        _ if name == "%laneid" => Special::Lane,
        _ if name == "%lanemask_lt" => Special::LowerLanes,
        _ => return None,
    })
}
