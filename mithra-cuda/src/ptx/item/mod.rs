//! The map: the kernel's program, for one thread's items.

mod abreast;
mod loops;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use mithra_core::Precision;
use mithra_core::plumbing::{
    Addition, ArrayId, Binary, Bits, Float, Id, Integral, Launch, Mask, NetId, Op, Sharing, Site,
    Statement, Store, TableId, Ternary, Unary, exp_by_cases,
};
use mithra_core::source::Column;

use super::draws::{Generator, Step};
use super::emitter::{Emitter, Slot};
use super::integers::{self, Long};
use super::lanes::{Integer, Real};
use super::points::Net;
use super::private::Private;
use super::value::{F32, F64, Pred, S32, S64, U32, U64, Value};
use super::{Header, tallies};

/// What all the items of a kernel share.
pub(super) struct Items<'a> {
    code: &'a Emitter,
    launch: &'a Launch<'a>,
    generator: Generator,
    /// The slots of the constants and tables, and the columns, that have been used so far.
    constants: RefCell<HashMap<Id, Slot>>,
    tables: RefCell<HashMap<TableId, [Slot; 2]>>,
    nets: RefCell<HashMap<NetId, Net>>,
    columns: RefCell<BTreeMap<usize, Slot>>,
}

impl<'a> Items<'a> {
    pub(super) fn new(code: &'a Emitter, launch: &'a Launch<'a>) -> Self {
        let generator = Generator::new(code, launch.kernel.seed);
        let (constants, tables, nets, columns) = Default::default();
        Self { code, launch, generator, constants, tables, nets, columns }
    }

    pub(super) fn columns(&self) -> Vec<(usize, usize)> {
        self.columns.take().into_iter().map(|(column, Slot(slot))| (column, slot)).collect()
    }

    /// The outputs of `count` items from `row` of the launch: one, the four that share draws, or
    /// [at most](Self::most_at_once) eight.
    pub(super) fn run(&self, row: Value<'a, U32>, count: u64) -> Vec<Vec<Value<'a, F64>>> {
        match self.launch.kernel.precision {
            Precision::F32 if count > 4 => self.run_abreast(row, count as usize / 4),
            Precision::F32 => self.run_in::<F32>(row, count),
            _ => self.run_in::<F64>(row, count),
        }
    }

    pub(super) fn most_at_once(&self) -> u64 {
        if self.launch.kernel.precision == Precision::F32 { 8 } else { 4 }
    }

    fn run_in<R: Real>(&self, first: Value<'a, U32>, count: u64) -> Vec<Vec<Value<'a, F64>>> {
        let mut blocks = HashMap::new();
        let item = |member| {
            let mut item = Item::<R>::new(self, first.plus(self.code.int(member)), &mut blocks);
            item.group = (count > 1).then_some(member as usize);
            item.block(&self.launch.kernel.program.body, Step::first(self.code));
            item.outputs()
        };
        (0..count).map(item).collect()
    }

    fn integer_constant(&self, id: Id) -> Long<'a> {
        let (code, kernel) = (self.code, self.launch.kernel);
        match kernel.program.nodes[id].op {
            Op::IntLiteral(integer) => Value::immediate(code, integer as u64),
            _ => code.read(
                *self
                    .constants
                    .borrow_mut()
                    .entry(id)
                    .or_insert_with(|| code.slot(kernel.constants[id].to_bits())),
            ),
        }
    }

    fn constant<R: Real>(&self, id: Id) -> Value<'a, R> {
        let (code, kernel) = (self.code, self.launch.kernel);
        if let Op::Literal(_) = kernel.program.nodes[id].op {
            return code.float(kernel.constants[id]);
        }
        let slot = || code.slot(R::bits(kernel.constants[id]));
        code.read(*self.constants.borrow_mut().entry(id).or_insert_with(slot))
    }

    /// The slots of a table's place in the data, and of the number of its last entry.
    fn table<R: Real>(&self, number: TableId) -> [Slot; 2] {
        let (code, table) = (self.code, &self.launch.kernel.tables[number]);
        let slots =
            || [code.data(table.iter().copied().map(R::bits)), code.slot(table.len() as u64 - 1)];
        *self.tables.borrow_mut().entry(number).or_insert_with(slots)
    }

    /// A search by halves, which takes the same steps in every thread.
    fn cell<R: Real>(&self, knots: TableId, x: Value<'a, R>) -> Value<'a, R> {
        let (code, [offset, last]) = (self.code, self.table::<R>(knots));
        let (cell, cells) = (code.int(0).variable(), code.read::<U32>(last).variable());
        code.loop_while(
            || code.int(1).below(cells),
            || {
                let probe = cell.plus(cells.shr(1));
                cell.set(code.read_data::<R>(offset, probe).at_most(x).pick(probe, cell));
                cells.set(cells.minus(cells.shr(1)));
            },
        );
        cell.rounded()
    }

    fn net(&self, number: NetId) -> Net {
        let (net, scrambled) = &self.launch.kernel.program.nets[number];
        let new = || Net::new(self.code, net, *scrambled, self.launch.kernel.seed);
        *self.nets.borrow_mut().entry(number).or_insert_with(new)
    }

    fn column_address(&self, column: usize, row: Value<'a, U32>, bytes: usize) -> Value<'a, U64> {
        let offset = *self.columns.borrow_mut().entry(column).or_insert_with(|| self.code.slot(0));
        self.code.address(Header::Columns).plus(self.code.read(offset)).plus(row.scaled(bytes))
    }

    fn column_entry<R: Real>(&self, column: usize, row: Value<'a, U32>) -> Value<'a, R> {
        let (code, address) = (self.code, |bytes| self.column_address(column, row, bytes));
        match self.launch.feed.columns[column] {
            Column::F32(_) => code.load::<F32>("global.nc", address(4), 0).rounded(),
            Column::F64(_) => code.load::<F64>("global.nc", address(8), 0).rounded(),
            _ => self.integer_entry(column, row).cast::<S64>().rounded::<F64>().rounded(),
        }
    }

    fn integer_entry(&self, column: usize, row: Value<'a, U32>) -> Long<'a> {
        let (code, address) = (self.code, |bytes| self.column_address(column, row, bytes));
        match self.launch.feed.columns[column] {
            Column::I32(_) => code.load::<S32>("global.nc", address(4), 0).op("cvt.s64", &[]),
            _ => code.load("global.nc", address(8), 0),
        }
    }
}

/// By id: the draws of four neighbouring paths or steps.
type Blocks<'a, R> = HashMap<Id, [Value<'a, R>; 4]>;

struct Item<'a, 'b, R> {
    items: &'b Items<'a>,
    row: Value<'a, U32>,
    path: Value<'a, U64>,
    /// Its place among four neighbouring paths or steps, if they are emitted together.
    group: Option<usize>,
    blocks: &'b mut Blocks<'a, R>,
    /// The loops' steps as integers, which index with no conversion.
    steps: HashMap<Id, Value<'a, U32>>,
    values: HashMap<Id, Value<'a, R>>,
    integers: HashMap<Id, Long<'a>>,
    /// Conditions stay in predicates, and become numbers only where one is wanted.
    conditions: HashMap<Id, Value<'a, Pred>>,
    arrays: HashMap<ArrayId, Private<'a, R>>,
}

impl<'a, 'b, R: Real> Item<'a, 'b, R> {
    fn new(items: &'b Items<'a>, row: Value<'a, U32>, blocks: &'b mut Blocks<'a, R>) -> Self {
        let path = items.code.header(Header::FirstPath).plus(row.widen());
        let (steps, values, integers, conditions, arrays) = Default::default();
        Self { items, row, path, group: None, blocks, steps, values, integers, conditions, arrays }
    }

    fn is_integer(&self, id: Id) -> bool {
        self.items.launch.kernel.program.is_integer(id)
    }

    fn outputs(&self) -> Vec<Value<'a, F64>> {
        let output = |&id: &Id| {
            if self.is_integer(id) { self.integer(id).cast() } else { self.get(id).rounded() }
        };
        self.items.launch.kernel.program.outputs.iter().map(output).collect()
    }

    fn integer(&self, id: Id) -> Long<'a> {
        self.integers.get(&id).copied().unwrap_or_else(|| self.items.integer_constant(id))
    }

    fn get(&self, id: Id) -> Value<'a, R> {
        let code = self.items.code;
        match (self.values.get(&id), self.conditions.get(&id)) {
            (Some(&value), _) => value,
            (_, Some(holds)) => holds.pick(code.float(1.0), code.float(0.0)),
            _ => self.items.constant(id),
        }
    }

    fn holds(&self, id: Id) -> Value<'a, Pred> {
        let as_number = || self.get(id).equal(self.items.code.float(0.0)).not();
        self.conditions.get(&id).copied().unwrap_or_else(as_number)
    }

    fn block(&mut self, statements: &[Statement], step: Step<'a>) {
        let code = self.items.code;
        for statement in statements {
            match *statement {
                Statement::Let(id) if self.is_integer(id) => self.define_integer(id, step),
                Statement::Let(id) => self.define(id, step),
                Statement::Clear(array) => {
                    let len = self.items.launch.kernel.program.arrays[array];
                    let entries = Private::new(code, len);
                    self.arrays.insert(array, entries);
                    code.repeat(code.int(len as u64), |i| entries.at(i).store(0, code.float(0.0)));
                }
                Statement::Store(Store { array, index, value, .. }) => {
                    self.indexed(array, index).store(0, self.get(value));
                }
                Statement::Add(Addition { tally, bin, weight, .. }) => {
                    let Some(layout) = self.items.launch.tallies else { continue };
                    let tally = &self.items.launch.kernel.program.tallies[tally];
                    let bin = self
                        .entry(bin, code.int(tally.bins() as u64 - 1))
                        .plus(code.int(tally.first as u64));
                    tallies::add(layout, bin, self.path, self.get(weight).rounded());
                }
                Statement::Repeat(ref inner) => self.repeat(inner, step),
            }
        }
    }

    /// The entry that a value names among `last + 1`.
    fn entry(&self, index: Id, last: Value<'a, U32>) -> Value<'a, U32> {
        match self.steps.get(&index) {
            Some(step) => step.op("min", &[last]),
            None => self.get(index).entry(last),
        }
    }

    fn indexed(&self, array: ArrayId, index: Id) -> Private<'a, R> {
        let last = self.items.launch.kernel.program.arrays[array] as u64 - 1;
        self.arrays[&array].at(self.entry(index, self.items.code.int(last)))
    }

    fn define_integer(&mut self, id: Id, step: Step<'a>) {
        let value = match self.items.launch.kernel.program.nodes[id].op {
            Op::IntIndex => self.path,
            Op::IntColumn(column) => self.items.integer_entry(column, self.row),
            Op::Draw(site) => R::Integer::to_short(self.draw(id, site, step).to_bits()).widen(),
            Op::Require(_, [.., value]) => self.integer(value),
            Op::Integral(Integral::FromNumber, [x, ..]) => integers::from_number(self.get(x)),
            Op::Integral(Integral::Select, [a, b, c]) => {
                self.holds(a).pick(self.integer(b), self.integer(c))
            }
            Op::Integral(op, [a, b, _]) => {
                integers::arithmetic(op, self.integer(a), self.integer(b))
            }
            op => unreachable!("no statement makes an integer by {op:?}"),
        };
        self.integers.insert(id, value);
    }

    fn define(&mut self, id: Id, step: Step<'a>) {
        let op = self.items.launch.kernel.program.nodes[id].op;
        if let Some(condition) = self.condition(op) {
            self.conditions.insert(id, condition);
            return;
        }
        let value = match op {
            Op::Index => self.path.rounded(),
            Op::Column(column) => self.items.column_entry(column, self.row),
            Op::Draw(site) => self.draw(id, site, step),
            Op::Table(table, index) => {
                let (code, [offset, last]) = (self.items.code, self.items.table::<R>(table));
                code.read_data(offset, self.entry(index, code.read(last)))
            }
            Op::Cell(knots, x) => self.items.cell(knots, self.get(x)),
            Op::Require(_, [.., value]) => self.get(value),
            Op::Integral(_, [integer, ..]) => self.integer(integer).cast::<S64>().rounded(),
            Op::Point(net, dimension) => self.items.net(net).point(self.path, self.get(dimension)),
            Op::Load(array, index) => self.indexed(array, index).load(0),
            Op::Unary(Unary::Exp, a) => exp_by_cases(self.get(a)),
            Op::Unary(op, a) => op.apply(self.get(a)),
            Op::Binary(op, [a, b]) => op.apply(self.get(a), self.get(b)),
            Op::Ternary(Ternary::Select, [a, b, c]) => self.holds(a).pick(self.get(b), self.get(c)),
            Op::Ternary(op, [a, b, c]) => op.apply(self.get(a), self.get(b), self.get(c)),
            Op::Literal(_)
            | Op::Param(_)
            | Op::Length(_)
            | Op::Step
            | Op::State(_)
            | Op::IntLiteral(_)
            | Op::IntIndex
            | Op::IntColumn(_) => {
                unreachable!("no statement makes a number by {op:?}")
            }
        };
        self.values.insert(id, value);
    }

    fn condition(&self, op: Op) -> Option<Value<'a, Pred>> {
        Some(match op {
            Op::Unary(Unary::Not, a) => self.holds(a).not(),
            Op::Binary(Binary::And, [a, b]) => Mask::and(self.holds(a), self.holds(b)),
            Op::Binary(Binary::Or, [a, b]) => Mask::or(self.holds(a), self.holds(b)),
            Op::Binary(Binary::Less, [a, b]) => self.get(a).less(self.get(b)),
            Op::Binary(Binary::AtMost, [a, b]) => self.get(a).at_most(self.get(b)),
            Op::Binary(Binary::Equal, [a, b]) => self.get(a).equal(self.get(b)),
            Op::Integral(Integral::Less, [a, b, _]) => {
                self.integer(a).cast::<S64>().op("setp.lt", &[self.integer(b).cast()])
            }
            Op::Integral(Integral::Equal, [a, b, _]) => {
                self.integer(a).op("setp.eq", &[self.integer(b)])
            }
            _ => return None,
        })
    }

    fn draw(&mut self, id: Id, site: Site, step: Step<'a>) -> Value<'a, R> {
        let (Items { code, generator, .. }, path) = (self.items, self.path);
        match (site.sharing, self.group) {
            (Sharing::Paths, None) => generator.one(site, path),
            (sharing, Some(member)) => self.blocks.entry(id).or_insert_with(|| match sharing {
                Sharing::Paths => generator.four(site, path.shr(2), None),
                Sharing::Steps => generator.four(site, path, Some(step)),
            })[member],
            (Sharing::Steps, None) => {
                // A queue, refilled at every fourth step.
                let queue = [(); 4].map(|()| code.register::<R>());
                code.when(step.low.any(3).not(), || {
                    let draws = generator.four(site, path, Some(step));
                    queue.iter().zip(draws).for_each(|(place, draw)| place.set(draw));
                });
                let draw = queue[0].variable();
                queue.windows(2).for_each(|pair| pair[0].set(pair[1]));
                draw
            }
        }
    }
}
