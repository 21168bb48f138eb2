//! Runs a program one number at a time: the oracle for every other engine.

use std::ops::Range;
use std::sync::Arc;

use super::Precision;
use super::ir::{Addition, Id, Ir, Loop, NetId, Op, Statement, Store, Varies, entry, inputs};
use super::launch::{Bound, Engine, Feed, Launch};
use super::parameters::Parameters;
use super::tally::{Additions, TallyLayout};
use crate::error::Result;
use crate::math::scalar::with_fma;
use crate::random::net::{digits, fraction, scramble_keys};
use crate::random::site::{Scalar, Site};

/// The value of an operation on floats that reads nothing of the item but its operands.
#[inline(always)]
fn pure<F: Scalar>(op: Op, values: &[F], tables: &[Arc<[f64]>]) -> F {
    match op {
        Op::Unary(op, a) => op.apply(values[a]),
        Op::Binary(op, [a, b]) => op.apply(values[a], values[b]),
        Op::Ternary(op, [a, b, c]) => op.apply(values[a], values[b], values[c]),
        Op::Require(_, [.., value]) => values[value],
        Op::Table(table, index) => {
            let table = &tables[table];
            rounded(table[entry(values[index].into(), table.len())])
        }
        Op::Cell(table, x) => {
            let inner = tables[table].get(1..tables[table].len() - 1).unwrap_or_default();
            F::nearest_to(
                inner.partition_point(|&knot| rounded::<F>(knot).at_most(values[x])) as u64
            )
        }
        inputs!() | Op::Point(..) | Op::Load(..) | Op::Integral(..) => {
            unreachable!("{op:?} is no function of floats")
        }
    }
}

/// Computes `ops` in turn into `values`, from index `first`. Their operands index `values` too.
pub fn compute<F: Scalar>(ops: &[Op], values: &mut [F], first: usize, tables: &[Arc<[f64]>]) {
    with_fma(
        #[inline(always)]
        || {
            for (to, &op) in (first..).zip(ops) {
                values[to] = pure(op, values, tables);
            }
        },
    );
}

#[inline(always)]
pub(super) fn rounded<F: Scalar>(value: f64) -> F {
    F::default().constant(value)
}

/// By id: the value of each node that never varies, and 0 for the others.
pub(crate) fn constants(program: &Ir, parameters: &Parameters) -> Vec<f64> {
    let mut values = Vec::with_capacity(program.nodes.len());
    for node in &program.nodes {
        values.push(match node.op {
            _ if node.varies != Varies::Never => 0.0,
            Op::Literal(bits) => f64::from_bits(bits),
            Op::Param(param) => parameters.numbers.values[param],
            Op::IntLiteral(integer) => f64::from_bits(integer as u64),
            Op::Length(table) => parameters.tables.values[table].len() as f64,
            Op::Integral(op, operands) => {
                f64::from_bits(op.apply::<f64>(operands.map(|id| f64::to_bits(values[id]))))
            }
            op => pure(op, &values, &parameters.tables.values),
        });
    }
    values
}

/// The scalar engine for a launch.
pub fn engine<'a>(launch: &Launch<'a>) -> Box<dyn Engine + 'a> {
    evaluator(launch.kernel, launch.feed, launch.tallies)
}

fn evaluator<'a>(
    kernel: &'a Bound,
    feed: Feed<'a>,
    tallies: Option<TallyLayout>,
) -> Box<dyn Engine + 'a> {
    match kernel.precision {
        Precision::F64 => Box::new(Evaluator::<f64>::new(kernel, feed, tallies)),
        Precision::F32 => Box::new(Evaluator::<f32>::new(kernel, feed, tallies)),
    }
}

/// The outputs of one item.
pub(crate) fn item(kernel: &Bound, feed: Feed<'_>, position: u64) -> Result<Vec<f64>> {
    let mut outputs = Vec::new();
    evaluator(kernel, feed, None).outputs(position..position + 1, &mut outputs)?;
    Ok(outputs)
}

/// A block of draws, under the words of its counter.
type Block<F> = ((u64, u64), [F; 4]);

struct Evaluator<'a, F> {
    kernel: &'a Bound,
    feed: Feed<'a>,
    position: u64,
    /// By id. A value is in the one or the other, as its type says.
    values: Vec<F>,
    integers: Vec<u64>,
    arrays: Vec<Vec<F>>,
    /// By id: the last block that a draw used.
    blocks: Vec<Option<Block<F>>>,
    /// The next state of a loop, while the current one is still being read.
    moving: Vec<(F, u64)>,
    tallies: Option<TallyLayout>,
    additions: Additions,
}

impl<'a, F: Scalar> Evaluator<'a, F> {
    fn new(kernel: &'a Bound, feed: Feed<'a>, tallies: Option<TallyLayout>) -> Self {
        Self {
            kernel,
            feed,
            position: 0,
            values: kernel.constants.iter().copied().map(rounded).collect(),
            integers: kernel.constants.iter().map(|constant| constant.to_bits()).collect(),
            arrays: vec![Vec::new(); kernel.program.arrays.len()],
            blocks: vec![None; kernel.constants.len()],
            moving: Vec::new(),
            tallies,
            additions: Additions::default(),
        }
    }

    fn path(&self) -> u64 {
        self.feed.first_path + self.position
    }

    fn row(&self) -> usize {
        (self.position - self.feed.first_row) as usize
    }

    fn run(&mut self, statements: &[Statement], step: u64) {
        with_fma(
            #[inline(always)]
            || {
                for statement in statements {
                    self.execute(statement, step);
                }
            },
        );
    }

    #[inline(always)]
    fn execute(&mut self, statement: &Statement, step: u64) {
        let program = &self.kernel.program;
        match *statement {
            Statement::Let(id) if program.is_integer(id) => {
                self.integers[id] = self.integer(id, step)
            }
            Statement::Let(id) => self.values[id] = self.value(id, step),
            Statement::Clear(array) => {
                self.arrays[array].clear();
                self.arrays[array].resize(program.arrays[array], F::default());
            }
            Statement::Store(Store { array, index, value, .. }) => {
                let array = &mut self.arrays[array];
                let index = entry(self.values[index].into(), array.len());
                array[index] = self.values[value];
            }
            Statement::Add(Addition { tally, bin, weight, .. }) => {
                let (tally, weight) = (&program.tallies[tally], self.values[weight].into());
                if let Some(layout) = self.tallies.filter(|_| weight != 0.0) {
                    let bin = tally.first + entry(self.values[bin].into(), tally.bins());
                    self.additions.add(layout, bin, self.path(), weight);
                }
            }
            Statement::Repeat(ref inner) => self.repeat(inner, step.wrapping_mul(inner.stride())),
        }
    }

    #[inline(always)]
    fn repeat(&mut self, inner: &Loop, first: u64) {
        let holds = |this: &Self, id: Id| this.values[id].into() != 0.0;
        let get = |this: &Self, id: Id| (this.values[id], this.integers[id]);
        for part in &inner.carried {
            (self.values[part.current], self.integers[part.current]) = get(self, part.initial);
        }
        let mut goes = inner.exit.is_none_or(|exit| holds(self, exit.enter));
        for i in 0..inner.steps {
            if !goes {
                break;
            }
            self.values[inner.step] = F::nearest_to(i.into());
            self.run(&inner.body, first.wrapping_add(i.into()));
            goes = inner.exit.and_then(|exit| exit.again).is_none_or(|again| holds(self, again));
            self.moving
                .extend(inner.carried.iter().map(|c| (self.values[c.next], self.integers[c.next])));
            for (part, next) in inner.carried.iter().zip(self.moving.drain(..)) {
                (self.values[part.current], self.integers[part.current]) = next;
            }
        }
        for part in &inner.carried {
            (self.values[part.last], self.integers[part.last]) = get(self, part.current);
        }
    }

    /// A value's bits.
    #[inline(always)]
    fn word(&self, id: Id) -> u64 {
        if self.kernel.program.is_integer(id) {
            self.integers[id]
        } else {
            self.values[id].to_word()
        }
    }

    fn integer(&mut self, id: Id, step: u64) -> u64 {
        match self.kernel.program.nodes[id].op {
            Op::IntIndex => self.path(),
            Op::IntColumn(column) => self.feed.columns[column]
                .get_int(self.row())
                .expect("the source was checked") as u64,
            Op::Draw(site) => self.draw(id, site, step).to_word(),
            Op::Integral(op, operands) => op.apply::<F>(operands.map(|id| self.word(id))),
            Op::Require(_, [.., value]) => self.integers[value],
            op => unreachable!("no statement makes an integer by {op:?}"),
        }
    }

    #[inline(always)]
    fn draw(&mut self, id: Id, site: Site, step: u64) -> F {
        let (counter, place) = site.locate(self.path(), step);
        match &mut self.blocks[id] {
            Some((held, draws)) if *held == counter => draws[place],
            stale => stale.insert((counter, site.block(self.kernel.seed, counter))).1[place],
        }
    }

    #[inline(always)]
    fn value(&mut self, id: Id, step: u64) -> F {
        match self.kernel.program.nodes[id].op {
            Op::Index => F::nearest_to(self.path()),
            Op::Column(column) => rounded(self.feed.columns[column].get(self.row())),
            Op::Load(array, index) => {
                let array = &self.arrays[array];
                array[entry(self.values[index].into(), array.len())]
            }
            Op::Point(net, dimension) => {
                point(self.kernel, net, self.path(), self.values[dimension].into())
            }
            Op::Draw(site) => self.draw(id, site, step),
            Op::Integral(..) => F::from_word(self.integer(id, step)),
            op => pure(op, &self.values, &self.kernel.tables),
        }
    }
}

/// A path's coordinate in one of a kernel's nets.
pub fn point<F: Scalar>(kernel: &Bound, net: NetId, path: u64, dimension: f64) -> F {
    let (net, scrambled) = &kernel.program.nets[net];
    let dimension = entry(dimension, net.dimensions());
    let keys = scrambled.then(|| scramble_keys(kernel.seed, dimension));
    F::point(fraction(digits(net, path, dimension), keys))
}

impl<F: Scalar> Engine for Evaluator<'_, F> {
    fn outputs(&mut self, positions: Range<u64>, outputs: &mut Vec<f64>) -> Result<()> {
        let program = &self.kernel.program;
        for position in positions {
            self.position = position;
            self.run(&program.body, 0);
            outputs.extend(program.outputs.iter().map(|&id| match program.is_integer(id) {
                true => f64::from_bits(self.integers[id]),
                false => self.values[id].into(),
            }));
        }
        Ok(())
    }

    fn take_additions(&mut self) -> Additions {
        std::mem::take(&mut self.additions)
    }
}
