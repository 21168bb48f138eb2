//! A kernel under construction: its text, registers, arguments and control flow.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::{Arguments, Display, Write};

use mithra_core::plumbing::{Bits, Mask};

use super::value::{Kind, Pred, U32, U64, Value};
use super::{BLOCK, ENTRY, Header, Module};

/// Older drivers take 4 KB of parameters.
const MOST_ARGUMENTS: usize = 480;

/// A word that the host supplies: an argument, or past those a word of the spill.
#[derive(Clone, Copy)]
pub(super) struct Slot(pub(super) usize);

#[derive(Default)]
pub(super) struct Emitter {
    body: RefCell<String>,
    declarations: RefCell<String>,
    /// By class: predicates, 32 bits and 64 bits.
    registers: [Cell<u32>; 3],
    names: Cell<u32>,
    slots: RefCell<Vec<u64>>,
    /// The slots of words that are the same in every run.
    fixed: RefCell<HashMap<u64, Slot>>,
    data: RefCell<Vec<u64>>,
    /// The maths functions' tables, which live in shared memory.
    tables: RefCell<Vec<[u64; 8]>>,
    /// The bytes that each thread has to itself: on its stack, and in the launch's scratch.
    pub(super) stack: Cell<usize>,
    pub(super) scratch: Cell<usize>,
    /// Whether the assembler may give one block all of a multiprocessor's registers.
    all_registers: bool,
}

impl Emitter {
    pub(super) fn new(all_registers: bool) -> Self {
        let code = Self { slots: vec![0; Header::LEN].into(), all_registers, ..Self::default() };
        code.register::<U32>();
        code
    }

    pub(super) fn line(&self, text: Arguments<'_>) {
        let _ = writeln!(self.body.borrow_mut(), "    {text};");
    }

    pub(super) fn register<K: Kind>(&self) -> Value<'_, K> {
        let count = &self.registers[K::CLASS];
        Value::register(self, count.replace(count.get() + 1))
    }

    /// Emits an instruction whose result is a new register.
    pub(super) fn op<K: Kind>(
        &self,
        opcode: impl Display,
        operands: &[&dyn Display],
    ) -> Value<'_, K> {
        let (result, mut body) = (self.register(), self.body.borrow_mut());
        let _ = write!(body, "    {opcode} {result}");
        let _ = operands.iter().try_for_each(|operand| write!(body, ", {operand}"));
        body.push_str(";\n");
        result
    }

    pub(super) fn int(&self, value: u64) -> Value<'_, U32> {
        Value::immediate(self, value)
    }

    /// A special register, or the address of an array.
    pub(super) fn special(&self, name: &str) -> Value<'_, U32> {
        self.op("mov.u32", &[&name])
    }

    pub(super) fn load<K: Kind>(
        &self,
        space: &str,
        address: impl Display,
        offset: usize,
    ) -> Value<'_, K> {
        self.op(format_args!("ld.{space}.{}", K::TYPE), &[&format_args!("[{address}+{offset}]")])
    }

    pub(super) fn store<K: Kind>(
        &self,
        space: &str,
        address: impl Display,
        offset: usize,
        value: Value<'_, K>,
    ) {
        self.line(format_args!("st.{space}.{} [{address}+{offset}], {value}", K::TYPE));
    }

    fn name(&self, stem: &str) -> String {
        format!("{stem}{}", self.names.replace(self.names.get() + 1))
    }

    /// The address of a new array in the `shared` or `local` space.
    pub(super) fn array(&self, space: &str, bytes: usize) -> Value<'_, U32> {
        let name = self.name("array");
        let _ =
            writeln!(self.declarations.borrow_mut(), "    .{space} .align 8 .b8 {name}[{bytes}];");
        self.special(&name)
    }

    /// The address of the maths functions' tables, which is in the first register.
    pub(super) fn tables(&self) -> Value<'_, U32> {
        Value::register(self, 0)
    }

    /// The offset, in those tables, of eight words.
    pub(super) fn table(&self, words: [u64; 8]) -> usize {
        let mut tables = self.tables.borrow_mut();
        if !tables.contains(&words) {
            tables.push(words);
        }
        64 * tables.iter().take_while(|&&known| known != words).count()
    }

    pub(super) fn slot(&self, word: u64) -> Slot {
        self.slots.borrow_mut().push(word);
        Slot(self.slots.borrow().len() - 1)
    }

    /// One slot for all uses of a word. It must not depend on a parameter, or the text would too.
    pub(super) fn fixed_slot(&self, word: u64) -> Slot {
        *self.fixed.borrow_mut().entry(word).or_insert_with(|| self.slot(word))
    }

    /// Reads a slot, or its low half. Read it at each use: the assembler makes that an operand.
    pub(super) fn read<K: Kind>(&self, Slot(slot): Slot) -> Value<'_, K> {
        match slot.checked_sub(MOST_ARGUMENTS) {
            None => self.load("param", "arguments", 8 * slot),
            Some(spilled) => self.load("global.nc", self.address(Header::Spill), 8 * spilled),
        }
    }

    pub(super) fn header<K: Kind>(&self, field: Header) -> Value<'_, K> {
        self.read(Slot(field as usize))
    }

    pub(super) fn address(&self, field: Header) -> Value<'_, U64> {
        self.op("cvta.to.global.u64", &[&self.header::<U64>(field)])
    }

    /// Adds words to the data, and gives the slot that holds their offset in bytes.
    pub(super) fn data(&self, words: impl Iterator<Item = u64>) -> Slot {
        let mut data = self.data.borrow_mut();
        let offset = self.slot(8 * data.len() as u64);
        data.extend(words);
        offset
    }

    /// Reads a word of what [`data`](Self::data) added.
    pub(super) fn read_data<'a, K: Kind>(
        &'a self,
        offset: Slot,
        index: Value<'a, U32>,
    ) -> Value<'a, K> {
        let address = self.address(Header::Data).plus(self.read(offset)).plus(index.scaled(8));
        self.load("global.nc", address, 0)
    }

    fn place(&self, label: &str) {
        let _ = writeln!(self.body.borrow_mut(), "{label}:");
    }

    /// Runs `body` again and again, until the function that it is given finds its condition true.
    pub(super) fn loop_until<'a>(&self, body: impl FnOnce(&dyn Fn(Value<'a, Pred>))) {
        let (top, end) = (self.name("TOP"), self.name("END"));
        self.place(&top);
        body(&|condition| self.line(format_args!("@{condition} bra {end}")));
        self.line(format_args!("bra {top}"));
        self.place(&end);
    }

    pub(super) fn when(&self, condition: Value<'_, Pred>, body: impl FnOnce()) {
        let end = self.name("END");
        self.line(format_args!("@!{condition} bra {end}"));
        body();
        self.place(&end);
    }

    /// Runs `body` for as long as `condition` holds.
    pub(super) fn loop_while<'a>(
        &self,
        condition: impl FnOnce() -> Value<'a, Pred>,
        body: impl FnOnce(),
    ) {
        self.loop_until(|leave| {
            leave(condition().not());
            body();
        });
    }

    /// Runs `body` for `first`, `first + stride` and so on, below `end`.
    pub(super) fn for_each<'a>(
        &self,
        [first, end, stride]: [Value<'a, U32>; 3],
        body: impl FnOnce(Value<'a, U32>),
    ) {
        let counter = first.variable();
        self.loop_while(
            || counter.below(end),
            || {
                body(counter);
                counter.set(counter.plus(stride));
            },
        );
    }

    pub(super) fn repeat<'a>(&'a self, times: Value<'a, U32>, body: impl FnOnce(Value<'a, U32>)) {
        self.for_each([self.int(0), times, self.int(1)], body);
    }

    pub(super) fn barrier(&self) {
        self.line(format_args!("bar.sync 0"));
    }

    /// Runs `body` on the threads whose `number` is 0.
    pub(super) fn on_first(&self, number: Value<'_, U32>, body: impl FnOnce()) {
        self.when(number.any(u32::MAX).not(), body);
    }

    pub(super) fn finish(&self) -> Module {
        let (body, tables) = (self.body.take(), self.tables.take());
        if !tables.is_empty() {
            let bytes = 64 * tables.len();
            let _ = writeln!(
                self.declarations.borrow_mut(),
                "    .shared .align 8 .b8 tables[{bytes}];"
            );
            self.on_first(self.special("%tid.x"), || {
                for (i, &word) in tables.as_flattened().iter().enumerate() {
                    self.store::<U64>("shared", "tables", 8 * i, Value::immediate(self, word));
                }
            });
            self.barrier();
            // The assembler would work a known address out again at each use, in four instructions.
            self.tables().set(self.special("tables").plus(self.read(self.slot(0))));
        }
        let mut arguments = self.slots.take();
        let spill = arguments.split_off(arguments.len().min(MOST_ARGUMENTS));
        let [predicates, shorts, longs] = self.registers.each_ref().map(|count| count.get().max(1));
        let resident = if self.all_registers { ".minnctapersm 1\n" } else { "" };
        let text = format!(
            ".version 6.3\n.target sm_70\n.address_size 64\n\n\
             .visible .entry {ENTRY}(.param .align 8 .b8 arguments[{}])\n.maxntid {BLOCK}, 1, 1\n{resident}{{\n    \
             .reg .pred %p<{predicates}>;\n    .reg .b32 %r<{shorts}>;\n    .reg .b64 %rd<{longs}>;\n\
             {}{}{body}    ret;\n}}\n",
            8 * arguments.len(),
            self.declarations.take(),
            self.body.take(),
        );
        Module {
            text,
            arguments,
            spill,
            data: self.data.take(),
            columns: Vec::new(),
            reduces: false,
            unit: 1,
            longest_run: 1,
            scratch: self.scratch.get(),
            parts: Vec::new(),
        }
    }
}
