//! The names declared between one pair of braces.

use std::collections::HashMap;

use super::Parsed;
use super::kernel::Slot;
use super::types::Type;

#[derive(Clone, Copy)]
pub enum Symbol {
    Register(Slot, Type),
    /// An index into the kernel's variables.
    Variable(usize),
}

#[derive(Default)]
pub struct Scope<'a> {
    symbols: HashMap<&'a str, Symbol>,
    /// Declarations like `%r<9>`, whose members get a slot only when first used.
    families: Vec<(&'a str, usize, Type)>,
}

impl<'a> Scope<'a> {
    pub fn declare(&mut self, name: &'a str, symbol: Symbol) -> Parsed {
        if self.family_type(name).is_some() || self.symbols.insert(name, symbol).is_some() {
            return Err(format!("{name} is declared twice"));
        }
        Ok(())
    }

    pub fn declare_family(&mut self, prefix: &'a str, count: usize, ty: Type) -> Parsed {
        if self.families.iter().any(|family| family.0 == prefix)
            || self.symbols.keys().any(|name| is_member(name, prefix, count))
        {
            return Err(format!("a member of {prefix}<{count}> is declared twice"));
        }
        self.families.push((prefix, count, ty));
        Ok(())
    }

    pub fn find(&mut self, name: &'a str, register_names: &mut Vec<String>) -> Option<Symbol> {
        if let Some(&symbol) = self.symbols.get(name) {
            return Some(symbol);
        }
        let symbol = Symbol::Register(register_names.len(), self.family_type(name)?);
        register_names.push(name.into());
        self.symbols.insert(name, symbol);
        Some(symbol)
    }

    fn family_type(&self, name: &str) -> Option<Type> {
        let mut families = self.families.iter();
        families.find(|&&(prefix, count, _)| is_member(name, prefix, count)).map(|family| family.2)
    }
}

fn is_member(name: &str, prefix: &str, count: usize) -> bool {
    name.strip_prefix(prefix)
        .filter(|digits| *digits == "0" || !digits.starts_with('0'))
        .is_some_and(|digits| digits.parse().is_ok_and(|index: usize| index < count))
}
