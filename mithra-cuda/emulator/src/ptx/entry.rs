//! Reads one `.entry`: its parameters, launch bounds, declarations and labels.

use std::collections::HashMap;
use std::sync::Arc;

use super::Parsed;
use super::kernel::{Action, Instruction, Kernel, Space, Variable};
use super::scope::{Scope, Symbol};
use super::tokens::{Tokens, identifier};
use super::types::Type;

/// A kernel while it is being read.
pub struct Entry<'a, 't> {
    pub tokens: &'t mut Tokens<'a>,
    pub kernel: Kernel,
    pub scopes: Vec<Scope<'a>>,
    pub constant_indices: HashMap<u64, usize>,
    /// The label of each branch so far. Its target indexes this until the labels are all known.
    pub jumps: Vec<&'a str>,
    /// Whether to accept instructions whose results PTX does not fix to the bit.
    pub inexact: bool,
    labels: HashMap<&'a str, usize>,
}

pub fn parse(tokens: &mut Tokens, source: &Arc<str>) -> Parsed<Kernel> {
    tokens.accept(".visible");
    tokens.expect(".entry")?;
    let name = identifier(tokens.take())?.into();
    let mut entry = Entry {
        tokens,
        kernel: Kernel { name, source: source.clone(), ..Kernel::default() },
        scopes: vec![Scope::default()],
        constant_indices: HashMap::new(),
        jumps: Vec::new(),
        inexact: source.lines().take(2).any(|line| line.contains("NVIDIA NVVM Compiler")),
        labels: HashMap::new(),
    };
    entry.constant(0);
    entry.parameters()?;
    entry.launch_bounds()?;
    entry.body()?;
    entry.link()
}

impl<'a> Entry<'a, '_> {
    /// Reads one or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.tokens.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn parameters(&mut self) -> Parsed {
        self.tokens.expect("(")?;
        if self.tokens.peek() != ")" {
            self.list(|entry| {
                entry.tokens.expect(".param")?;
                entry.variable(Space::Param, 4 << 10)
            })?;
        }
        self.tokens.expect(")")
    }

    fn launch_bounds(&mut self) -> Parsed {
        let mut bounded = false;
        while let directive @ (".maxntid" | ".reqntid") = self.tokens.peek() {
            self.tokens.take();
            if std::mem::replace(&mut bounded, true) {
                return Err("an entry may have only one of .maxntid and .reqntid".into());
            }
            let sizes = self.list(|entry| entry.tokens.count())?;
            let threads = sizes.iter().fold(1, |product, size| size.saturating_mul(product));
            if sizes.len() > 3 || threads > 1024 {
                return Err("a block has at most three axes and 1024 threads".into());
            } else if directive == ".maxntid" {
                self.kernel.max_threads = Some(threads);
            } else {
                let size = |axis| sizes.get(axis).map_or(1, |&size| size as u32);
                self.kernel.required_block = Some(std::array::from_fn(size));
            }
        }
        // It only guides the choice of registers.
        if bounded && self.tokens.peek() == ".minnctapersm" {
            self.tokens.take();
            self.tokens.count()?;
        }
        Ok(())
    }

    fn body(&mut self) -> Parsed {
        self.tokens.expect("{")?;
        while !self.scopes.is_empty() {
            match self.tokens.take() {
                "" => return Err("the entry has no closing brace".into()),
                "{" => self.scopes.push(Scope::default()),
                "}" => drop(self.scopes.pop()),
                label if self.tokens.accept(":") => self.label(identifier(label)?)?,
                word => {
                    match word {
                        ".reg" => self.registers()?,
                        ".shared" => self.variable(Space::Shared, 48 << 10)?,
                        ".local" => self.variable(Space::Local, 512 << 10)?,
                        _ => self.instruction(word)?,
                    }
                    self.tokens.expect(";")?;
                }
            }
        }
        let line = self.tokens.line();
        self.kernel.instructions.push(Instruction { line, guard: None, action: Action::Exit });
        Ok(())
    }

    fn label(&mut self, name: &'a str) -> Parsed {
        // Labels share one namespace with entries, registers and variables.
        let names = &mut self.kernel.register_names;
        let taken = name == self.kernel.name
            || self.scopes.iter_mut().any(|scope| scope.find(name, names).is_some());
        if taken || self.labels.insert(name, self.kernel.instructions.len()).is_some() {
            return Err(format!("{name} is defined twice"));
        }
        Ok(())
    }

    fn registers(&mut self) -> Parsed {
        let ty = self.declared_type()?;
        self.list(|entry| {
            let name = identifier(entry.tokens.take())?;
            if entry.tokens.accept("<") {
                let count = if entry.tokens.accept("0") { 0 } else { entry.tokens.count()? };
                entry.scope().declare_family(name, count, ty)?;
                return entry.tokens.expect(">");
            }
            let slot = entry.kernel.register_names.len();
            entry.kernel.register_names.push(name.into());
            entry.scope().declare(name, Symbol::Register(slot, ty))
        })?;
        Ok(())
    }

    fn variable(&mut self, space: Space, limit: usize) -> Parsed {
        let align = if self.tokens.accept(".align") { self.tokens.count()? } else { 1 };
        if !align.is_power_of_two() || align > 4096 {
            return Err(format!("the alignment is {align}; it must be a power of two up to 4096"));
        }
        let element = if self.tokens.accept(".b8") { 1 } else { self.declared_type()?.bits() / 8 };
        let mut bytes = element as usize;
        let align = align.max(bytes);
        let name = identifier(self.tokens.take())?;
        if self.tokens.accept("[") {
            bytes *= self.tokens.count()?;
            self.tokens.expect("]")?;
        }
        let offset = self.kernel.bytes_in(space).next_multiple_of(align);
        let total = offset + bytes;
        if total > limit {
            return Err(format!("{space:?} memory takes {total} bytes; the limit is {limit}"));
        }
        // The address has the declared alignment and no more, so a kernel cannot get lucky.
        let index = self.kernel.variables.len();
        let address = (index as u64 + 1) * Variable::SPACING + align as u64;
        self.kernel.variables.push(Variable { space, address, offset, bytes });
        self.scope().declare(name, Symbol::Variable(index))
    }

    fn declared_type(&mut self) -> Parsed<Type> {
        let word = self.tokens.take();
        word.strip_prefix('.').and_then(Type::parse).ok_or_else(|| format!("unknown type `{word}`"))
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("declarations come before the closing brace")
    }

    fn link(mut self) -> Parsed<Kernel> {
        for Instruction { line, action, .. } in &mut self.kernel.instructions {
            if let Action::Branch { target, .. } = action {
                let label = self.jumps[*target];
                let missing = || format!("line {line} branches to the undefined label {label}");
                *target = *self.labels.get(label).ok_or_else(missing)?;
            }
        }
        Ok(self.kernel)
    }
}
