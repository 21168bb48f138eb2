//! The map: the kernel's program, for one thread's items.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use mithra_core::Precision;
use mithra_core::plumbing::{
    ArrayId, Binary, Bits, Float, Id, Launch, Loop, Mask, NetId, Op, Sharing, Site, Statement,
    Store, TableId, Ternary, Unary, exp_by_cases,
};
use mithra_core::source::Column;

use super::draws::Generator;
use super::emitter::{Emitter, Slot};
use super::lanes::Real;
use super::points::Net;
use super::private::Private;
use super::value::{F32, F64, Pred, U32, U64, Value};
use super::{Cost, Header, LIGHT};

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

    /// The outputs of `count` items from `row` of the launch: one, or the four that share draws.
    pub(super) fn run(&self, row: Value<'a, U32>, count: u64) -> Vec<Vec<Value<'a, F64>>> {
        match self.launch.kernel.precision {
            Precision::F32 => self.run_in::<F32>(row, count),
            _ => self.run_in::<F64>(row, count),
        }
    }

    fn run_in<R: Real>(&self, first: Value<'a, U32>, count: u64) -> Vec<Vec<Value<'a, F64>>> {
        let (code, program) = (self.code, &self.launch.kernel.program);
        let mut blocks = HashMap::new();
        let item = |member| {
            let row = first.plus(code.int(member));
            let mut item = Item::<R> {
                items: self,
                row,
                path: code.header(Header::FirstPath).plus(row.widen()),
                group: (count > 1).then_some(member as usize),
                blocks: &mut blocks,
                steps: HashMap::new(),
                values: HashMap::new(),
                conditions: HashMap::new(),
                arrays: HashMap::new(),
            };
            item.block(&program.body, None);
            program.outputs.iter().map(|&id| item.get(id).rounded()).collect()
        };
        (0..count).map(item).collect()
    }

    fn constant<R: Real>(&self, id: Id) -> Value<'a, R> {
        let (code, kernel) = (self.code, self.launch.kernel);
        if let Op::Literal(_) = kernel.program.nodes[id].op {
            return code.float(kernel.constants[id]);
        }
        let slot = || code.slot(R::bits(kernel.constants[id]));
        code.read(*self.constants.borrow_mut().entry(id).or_insert_with(slot))
    }

    /// `entry` gives the entry to read, from the table's last.
    fn table_entry<R: Real>(
        &self,
        number: TableId,
        entry: impl FnOnce(Value<'a, U32>) -> Value<'a, U32>,
    ) -> Value<'a, R> {
        let (code, table) = (self.code, &self.launch.kernel.tables[number]);
        let slots =
            || [code.data(table.iter().copied().map(R::bits)), code.slot(table.len() as u64 - 1)];
        let [offset, last] = *self.tables.borrow_mut().entry(number).or_insert_with(slots);
        code.read_data(offset, entry(code.read(last)))
    }

    fn net(&self, number: NetId) -> Net {
        let (net, scrambled) = &self.launch.kernel.program.nets[number];
        let new = || Net::new(self.code, net, *scrambled, self.launch.kernel.seed);
        *self.nets.borrow_mut().entry(number).or_insert_with(new)
    }

    fn column_entry<R: Real>(&self, column: usize, row: Value<'a, U32>) -> Value<'a, R> {
        let code = self.code;
        let offset = *self.columns.borrow_mut().entry(column).or_insert_with(|| code.slot(0));
        let first = code.address(Header::Columns).plus(code.read(offset));
        match self.launch.feed.columns[column] {
            Column::F32(_) => code.load::<F32>("global.nc", first.plus(row.scaled(4)), 0).rounded(),
            _ => code.load::<F64>("global.nc", first.plus(row.scaled(8)), 0).rounded(),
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
    /// Conditions stay in predicates, and become numbers only where one is wanted.
    conditions: HashMap<Id, Value<'a, Pred>>,
    arrays: HashMap<ArrayId, Private<'a, R>>,
}

impl<'a, R: Real> Item<'a, '_, R> {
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

    /// `step` counts the steps of all the loops around, if there are any.
    fn block(&mut self, statements: &[Statement], step: Option<Value<'a, U32>>) {
        let code = self.items.code;
        for statement in statements {
            match *statement {
                Statement::Let(id) => self.define(id, step.unwrap_or(code.int(0))),
                Statement::Clear(array) => {
                    let len = self.items.launch.kernel.program.arrays[array];
                    let entries = Private::new(code, len);
                    self.arrays.insert(array, entries);
                    code.repeat(code.int(len as u64), |i| entries.at(i).store(0, code.float(0.0)));
                }
                Statement::Store(Store { array, index, value, .. }) => {
                    self.indexed(array, index).store(0, self.get(value));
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

    fn define(&mut self, id: Id, step: Value<'a, U32>) {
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
                self.items.table_entry(table, |last| self.entry(index, last))
            }
            Op::Point(net, dimension) => self.items.net(net).point(self.path, self.get(dimension)),
            Op::Load(array, index) => self.indexed(array, index).load(0),
            Op::Unary(Unary::Exp, a) => exp_by_cases(self.get(a)),
            Op::Unary(op, a) => op.apply(self.get(a)),
            Op::Binary(op, [a, b]) => op.apply(self.get(a), self.get(b)),
            Op::Ternary(Ternary::Select, [a, b, c]) => self.holds(a).pick(self.get(b), self.get(c)),
            Op::Ternary(op, [a, b, c]) => op.apply(self.get(a), self.get(b), self.get(c)),
            Op::Literal(_) | Op::Param(_) | Op::Step | Op::State => {
                unreachable!("no statement makes {op:?}")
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
            _ => return None,
        })
    }

    fn draw(&mut self, id: Id, site: Site, step: Value<'a, U32>) -> Value<'a, R> {
        let (Items { code, generator, .. }, path) = (self.items, self.path);
        match (site.sharing, self.group) {
            (Sharing::Paths, None) => generator.one(site, path),
            (sharing, Some(member)) => self.blocks.entry(id).or_insert_with(|| match sharing {
                Sharing::Paths => generator.four(site, path.shr(2), code.int(0)),
                Sharing::Steps => generator.four(site, path, step.shr(2)),
            })[member],
            (Sharing::Steps, None) => {
                // A queue, refilled at every fourth step.
                let queue = [(); 4].map(|()| code.register::<R>());
                code.when(step.any(3).not(), || {
                    let draws = generator.four(site, path, step.shr(2));
                    queue.iter().zip(draws).for_each(|(place, draw)| place.set(draw));
                });
                let draw = queue[0].variable();
                queue.windows(2).for_each(|pair| pair[0].set(pair[1]));
                draw
            }
        }
    }

    fn repeat(&mut self, inner: &Loop, outer: Option<Value<'a, U32>>) {
        let code = self.items.code;
        let state = Vec::from_iter(inner.carried.iter().map(|c| self.get(c.initial).variable()));
        for (carried, &value) in inner.carried.iter().zip(&state) {
            self.values.extend([(carried.current, value), (carried.last, value)]);
        }
        let steps = code.int(inner.steps.into());
        let (first, four_at_once) = (
            outer.map_or(code.int(0), |outer| outer.times(steps)),
            self.unrolls(inner, outer.is_some()),
        );
        let mut turn = |step: Value<'a, U32>, member| {
            self.group = member;
            self.steps.insert(inner.step, step);
            self.values.insert(inner.step, step.rounded());
            self.block(&inner.body, Some(first.plus(step)));
            let next = Vec::from_iter(inner.carried.iter().map(|c| self.get(c.next).variable()));
            state.iter().zip(next).for_each(|(current, next)| current.set(next));
            self.group = None;
        };
        if !four_at_once {
            return code.repeat(steps, |step| turn(step, None));
        }
        let step = code.int(0).variable();
        code.loop_until(|leave| {
            for member in 0..4 {
                turn(step, Some(member as usize));
                step.set(step.plus(code.int(1)));
                if member == (inner.steps - 1) % 4 {
                    leave(step.below(steps).not());
                }
            }
        });
    }

    /// Whether to emit together the four steps that share their draws.
    fn unrolls(&self, inner: &Loop, nested: bool) -> bool {
        let program = &self.items.launch.kernel.program;
        let draws = |statement: &Statement| matches!(*statement, Statement::Let(id) if matches!(program.nodes[id].op, Op::Draw(_)));
        let straight =
            |statement: &Statement| matches!(statement, Statement::Let(_) | Statement::Store(_));
        inner.steps >= 4
            && (!nested || inner.steps.is_multiple_of(4))
            && inner.body.iter().any(draws)
            && inner.body.iter().all(straight)
            && Cost::of(program, &inner.body).operations <= LIGHT
    }
}
