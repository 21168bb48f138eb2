//! Runs a program one number at a time: the oracle for every other engine.

use std::ops::Range;
use std::sync::Arc;

use super::Precision;
use super::ir::{Id, Ir, Op, Statement, Store, Varies, entry, inputs};
use super::launch::{Bound, Engine, Feed};
use super::parameters::Parameters;
use crate::error::Result;
use crate::math::scalar::with_fma;
use crate::random::net::{digits, fraction, scramble_keys};
use crate::random::site::Scalar;

/// The value of an operation that reads nothing of the item but its operands.
#[inline(always)]
fn pure<F: Scalar>(op: Op, values: &[F], tables: &[Arc<[f64]>]) -> F {
    match op {
        Op::Unary(op, a) => op.apply(values[a]),
        Op::Binary(op, [a, b]) => op.apply(values[a], values[b]),
        Op::Ternary(op, [a, b, c]) => op.apply(values[a], values[b], values[c]),
        Op::Table(table, index) => {
            let table = &tables[table];
            rounded(table[entry(values[index].into(), table.len())])
        }
        inputs!() | Op::Point(..) | Op::Load(..) => unreachable!("{op:?} is an input"),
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
fn rounded<F: Scalar>(value: f64) -> F {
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
            op => pure(op, &values, &parameters.tables.values),
        });
    }
    values
}

/// The scalar engine for a kernel.
pub fn engine<'a>(kernel: &'a Bound, feed: Feed<'a>) -> Box<dyn Engine + 'a> {
    match kernel.precision {
        Precision::F64 => Box::new(Evaluator::<f64>::new(kernel, feed)),
        Precision::F32 => Box::new(Evaluator::<f32>::new(kernel, feed)),
    }
}

/// The outputs of one item.
pub(crate) fn item(kernel: &Bound, feed: Feed<'_>, position: u64) -> Result<Vec<f64>> {
    let mut outputs = Vec::new();
    engine(kernel, feed).outputs(position..position + 1, &mut outputs)?;
    Ok(outputs)
}

/// A block of draws, under the words of its counter.
type Block<F> = ((u64, u32), [F; 4]);

struct Evaluator<'a, F> {
    kernel: &'a Bound,
    feed: Feed<'a>,
    position: u64,
    values: Vec<F>,
    arrays: Vec<Vec<F>>,
    /// By id: the last block that a draw used.
    blocks: Vec<Option<Block<F>>>,
    /// The next state of a loop, while the current one is still being read.
    moving: Vec<F>,
}

impl<'a, F: Scalar> Evaluator<'a, F> {
    fn new(kernel: &'a Bound, feed: Feed<'a>) -> Self {
        Self {
            kernel,
            feed,
            position: 0,
            values: kernel.constants.iter().copied().map(rounded).collect(),
            arrays: kernel.program.arrays.iter().map(|&len| vec![F::default(); len]).collect(),
            blocks: vec![None; kernel.constants.len()],
            moving: Vec::new(),
        }
    }

    fn run(&mut self, statements: &[Statement], step: u32) {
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
    fn execute(&mut self, statement: &Statement, step: u32) {
        match *statement {
            Statement::Let(id) => self.values[id] = self.value(id, step),
            Statement::Clear(array) => self.arrays[array].fill(F::default()),
            Statement::Store(Store { array, index, value, .. }) => {
                let array = &mut self.arrays[array];
                let index = entry(self.values[index].into(), array.len());
                array[index] = self.values[value];
            }
            Statement::Repeat(ref inner) => {
                for carried in &inner.carried {
                    self.values[carried.current] = self.values[carried.initial];
                }
                for i in 0..inner.steps {
                    self.values[inner.step] = F::nearest_to(i.into());
                    self.run(&inner.body, step * inner.steps + i);
                    self.moving.extend(inner.carried.iter().map(|c| self.values[c.next]));
                    for (carried, next) in inner.carried.iter().zip(self.moving.drain(..)) {
                        self.values[carried.current] = next;
                    }
                }
                for carried in &inner.carried {
                    self.values[carried.last] = self.values[carried.current];
                }
            }
        }
    }

    #[inline(always)]
    fn value(&mut self, id: Id, step: u32) -> F {
        let path = self.feed.first_path + self.position;
        match self.kernel.program.nodes[id].op {
            Op::Index => F::nearest_to(path),
            Op::Column(column) => rounded(
                self.feed.columns[column].get((self.position - self.feed.first_row) as usize),
            ),
            Op::Load(array, index) => {
                let array = &self.arrays[array];
                array[entry(self.values[index].into(), array.len())]
            }
            Op::Point(net, dimension) => {
                let (net, scrambled) = &self.kernel.program.nets[net];
                let dimension = entry(self.values[dimension].into(), net.dimensions());
                let keys = scrambled.then(|| scramble_keys(self.kernel.seed, dimension));
                F::point(fraction(digits(net, path, dimension), keys))
            }
            Op::Draw(site) => {
                let (counter, place) = site.locate(path, step);
                match &mut self.blocks[id] {
                    Some((held, draws)) if *held == counter => draws[place],
                    stale => {
                        stale.insert((counter, site.block(self.kernel.seed, counter))).1[place]
                    }
                }
            }
            op => pure(op, &self.values, &self.kernel.tables),
        }
    }
}

impl<F: Scalar> Engine for Evaluator<'_, F> {
    fn outputs(&mut self, positions: Range<u64>, outputs: &mut Vec<f64>) -> Result<()> {
        let program = &self.kernel.program;
        for position in positions {
            self.position = position;
            self.run(&program.body, 0);
            outputs.extend(program.outputs.iter().map(|&id| self.values[id].into()));
        }
        Ok(())
    }
}
