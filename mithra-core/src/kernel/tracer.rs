//! A kernel's inputs and loops.

use std::marker::PhantomData;

use super::shapes::LoopState;
use super::trace::{self, Trace};
use super::var::Var;
use super::{check_param, check_table};
use crate::error::Error;
use crate::program::ir::{Carried, Id, Loop, Op, Statement, Varies};
use crate::random::DigitalNet;
use crate::random::site::{Distribution, Sharing, Site};

/// Up to here a step's number is exact in `f32`.
const MAX_STEPS: u32 = 1 << 24;
/// The step is one word of Philox's counter.
const MAX_NESTED_STEPS: u64 = 1 << 32;
const MAX_ARRAY_ENTRIES: usize = 1 << 14;

/// What [`Kernel::trace`](crate::Kernel::trace) hands its closure: the source of a kernel's inputs.
#[derive(Debug)]
pub struct Tracer {
    pub(super) thread: PhantomData<*const ()>,
}

impl Tracer {
    /// A named parameter. [`Kernel::set`](crate::Kernel::set) changes it without tracing again.
    ///
    /// Asking twice for one name and value gives the same parameter.
    pub fn param(&self, name: &str, value: f64) -> Var {
        trace::with(|trace| {
            let checked = check_param(name, value);
            let (number, unique) = declare(&mut trace.parameters.numbers, name, value);
            if let Err(error) = checked.and(unique) {
                trace.refuse(error);
            }
            Some(trace.pure(Op::Param(number)))
        })
    }

    /// A named table of parameters, to be indexed at run time. It must not be empty.
    pub fn table(&self, name: &str, values: &[f64]) -> Table {
        trace::with(|trace| {
            let checked = check_table(name, values);
            let (number, unique) = declare(&mut trace.parameters.tables, name, values.into());
            if let Err(error) = checked.and(unique) {
                trace.refuse(error);
            }
            Some(Table { number, witness: trace.pure(Op::Literal(0)) })
        })
    }

    /// The item's index, rounded to the kernel's precision: exact up to 2^53, or 2^24 in `f32`.
    pub fn index(&self) -> Var {
        trace::with(|trace| Some(trace.pure(Op::Index)))
    }

    /// The item's entry in a column of [`Columns`](crate::source::Columns), counted from 0.
    pub fn column(&self, column: usize) -> Var {
        trace::with(|trace| {
            trace.program.columns = trace.program.columns.max(column.saturating_add(1));
            Some(trace.pure(Op::Column(column)))
        })
    }

    /// A new standard normal. Its magnitude is below 7.6.
    pub fn normal(&self) -> Var {
        trace::with(|trace| Some(draw(trace, Distribution::Normal)))
    }

    /// A new uniform, strictly between 0 and 1.
    pub fn uniform(&self) -> Var {
        trace::with(|trace| Some(draw(trace, Distribution::Uniform)))
    }

    /// The item's coordinate in one dimension of a net, strictly between 0 and 1: the midpoint of
    /// its cell of 2^−52, or of 2^−23 in `f32`. The kernel's seed keys the scramble.
    ///
    /// The dimension counts from 0, and is clamped to the net. It may depend on a loop's step, but
    /// not on the item. `mithra::monte_carlo` puts points in place of any kernel's draws.
    #[track_caller]
    pub fn point(&self, net: &DigitalNet, scrambled: bool, dimension: impl Into<Var>) -> Var {
        let (read, dimension) = ((net.clone(), scrambled), dimension.into());
        trace::with(|trace| {
            let (dimension, nets) = (trace.id(dimension)?, &mut trace.program.nets);
            let number = nets.iter().take_while(|&known| *known != read).count();
            nets.extend((number == nets.len()).then_some(read));
            if trace.program.nodes[dimension].varies == Varies::ByItem {
                let rule = "it must be the same for all items";
                trace.refuse(Error::invalid(
                    "a point's dimension",
                    "different for each item",
                    rule,
                ));
            }
            Some(trace.pure(Op::Point(number, dimension)))
        })
    }

    /// Makes [`Kernel::trace`](crate::Kernel::trace) return this error, unless it has an earlier
    /// one. The closure goes on, so a helper needs no error handling of its own.
    pub fn fail(&self, error: Error) {
        trace::with(|trace| {
            trace.refuse(error);
            Some(())
        });
    }

    /// An array of `len` zeros for each item. A kernel's arrays may hold 16,384 entries in all.
    pub fn array(&self, len: usize) -> Array {
        trace::with(|trace| {
            let room = MAX_ARRAY_ENTRIES.saturating_sub(trace.program.arrays.iter().sum());
            if !(1..=room).contains(&len) {
                let rule = format!(
                    "it must be at least 1, and at most {MAX_ARRAY_ENTRIES} over all arrays"
                );
                trace.refuse(Error::invalid("array length", len, rule));
            }
            let number = trace.program.arrays.len();
            trace.program.arrays.push(len.min(room));
            trace.push(Statement::Clear(number));
            Some(Array { number, witness: trace.pinned(Op::Literal(0), Varies::Never) })
        })
    }

    /// Runs `body` `steps` times. It takes the state and the step's number, from 0, and returns
    /// the next state. The result is the last state.
    ///
    /// The body is traced once, and its draws are new at each step. A loop may have 2^24 steps,
    /// and nested loops 2^32 together.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// // The highest point of a random walk of 100 steps.
    /// let peak = Kernel::trace(|k| {
    ///     let zero = Var::from(0.0);
    ///     let (_, peak) = k.repeat(100, (zero, zero), |(walk, peak), _step| {
    ///         let walk = walk + k.normal();
    ///         (walk, peak.max(walk))
    ///     });
    ///     peak
    /// })?;
    /// assert!(peak.evaluate(17)? >= 0.0);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn repeat<S: LoopState>(
        &self,
        steps: u32,
        initial: S,
        body: impl FnOnce(S, Var) -> S,
    ) -> S {
        let before = initial.flattened();
        let (starts, step, current) = trace::with(|trace| {
            let starts = ids(trace, &before)?;
            let runs = trace.blocks.last()?.runs.saturating_mul(steps.into());
            if steps > MAX_STEPS || runs > MAX_NESTED_STEPS {
                let rule = "a loop may have 2^24 steps, and nested loops 2^32 together";
                trace.refuse(Error::invalid("steps", steps, rule));
            }
            trace.open(runs);
            Some((starts, trace.pinned(Op::Looped, Varies::ByStep), looped(trace, before.len())))
        });

        let after = body(initial.rebuild(&mut current.iter().copied()), step).flattened();

        let last = trace::with(|trace| {
            let next = ids(trace, &after)?;
            if next.len() != starts.len() {
                let rule = format!("each step must return the {} that it was given", starts.len());
                trace.refuse(Error::invalid("the loop state's length", next.len(), rule));
            }
            let body = trace.blocks.pop()?.statements;
            let last = looped(trace, starts.len());
            let carried = (0..starts.len().min(next.len()))
                .map(|i| Carried {
                    initial: starts[i],
                    current: current[i].id as Id,
                    next: next[i],
                    last: last[i].id as Id,
                })
                .collect();
            trace.push(Statement::Repeat(Loop { steps, step: step.id as Id, carried, body }));
            Some(last)
        });
        initial.rebuild(&mut last.into_iter())
    }
}

pub(super) fn ids(trace: &Trace, vars: &[Var]) -> Option<Vec<Id>> {
    vars.iter().map(|&var| trace.id(var)).collect()
}

fn looped(trace: &mut Trace, count: usize) -> Vec<Var> {
    (0..count).map(|_| trace.pinned(Op::Looped, Varies::ByItem)).collect()
}

fn draw(trace: &mut Trace, distribution: Distribution) -> Var {
    let sharing = if trace.blocks.len() > 1 { Sharing::Steps } else { Sharing::Paths };
    let sites = &mut trace.program.sites[sharing as usize][distribution as usize];
    let number = std::mem::replace(sites, *sites + 1);
    if number == Site::LIMIT {
        let rule = "a kernel may trace 2^24 of a kind; draw inside `repeat`";
        trace.refuse(Error::invalid("the number of draws", number + 1, rule));
    }
    trace.pinned(Op::Draw(Site { distribution, sharing, number }), Varies::ByItem)
}

/// The number of the entry called `name`, and whether it has this value.
fn declare<T: PartialEq>(
    entries: &mut Vec<(String, T)>,
    name: &str,
    value: T,
) -> (usize, Result<(), Error>) {
    match entries.iter().position(|(known, _)| known == name) {
        Some(number) if entries[number].1 == value => (number, Ok(())),
        Some(number) => (
            number,
            Err(Error::invalid(name, "declared with two values", "each name must have one")),
        ),
        None => {
            entries.push((name.to_owned(), value));
            (entries.len() - 1, Ok(()))
        }
    }
}

/// A table of parameters in a kernel. See [`Tracer::table`].
#[derive(Clone, Copy, Debug)]
pub struct Table {
    number: usize,
    /// In scope exactly where the table is.
    witness: Var,
}

impl Table {
    /// The entry at `index`, which is rounded toward zero and clamped to the table. NaN gives the
    /// first entry.
    #[track_caller]
    pub fn get(self, index: impl Into<Var>) -> Var {
        let index = index.into();
        trace::with(|trace| {
            trace.id(self.witness)?;
            Some(trace.pure(Op::Table(self.number, trace.id(index)?)))
        })
    }
}

/// An array that each item has to itself. See [`Tracer::array`].
///
/// An index is rounded toward zero and clamped to the array, and NaN names the first entry.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    number: usize,
    /// In scope exactly where the array is.
    witness: Var,
}

impl Array {
    /// The entry at `index`.
    #[track_caller]
    pub fn get(self, index: impl Into<Var>) -> Var {
        let index = index.into();
        trace::with(|trace| {
            trace.id(self.witness)?;
            Some(trace.pinned(Op::Load(self.number, trace.id(index)?), Varies::ByItem))
        })
    }

    /// Writes the entry at `index`.
    #[track_caller]
    pub fn set(self, index: impl Into<Var>, value: impl Into<Var>) {
        let (index, value) = (index.into(), value.into());
        trace::with(|trace| {
            trace.id(self.witness)?;
            let (index, value) = (trace.id(index)?, trace.id(value)?);
            trace.push(Statement::Store { array: self.number, index, value });
            Some(())
        });
    }
}
