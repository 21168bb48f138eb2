//! What a kernel reads by an index: tables, arrays, nets, and the item's own index.

use std::sync::Arc;

use super::{Kernel, Tracer, Var, trace};
use crate::error::Error;
use crate::program::guard::Target;
use crate::program::ir::{Node, Op, Statement, Varies};
use crate::random::DigitalNet;

pub(super) const MAX_ARRAY_ENTRIES: usize = 1 << 14;

impl Tracer {
    /// A named table of parameters, to be indexed at run time. It must not be empty.
    pub fn table(&self, name: &str, values: &[f64]) -> Table {
        table(name, values.into())
    }

    /// An array of `len` zeros for each item. A kernel's arrays may hold 16,384 entries in all.
    pub fn array(&self, len: usize) -> Array {
        trace::with(|trace| {
            let room = MAX_ARRAY_ENTRIES - trace.entries;
            if !(1..=room).contains(&len) {
                let rule = format!(
                    "it must be from 1 to {room}, as a kernel's arrays, with their copies for \
                     derivatives, bumps and mirror images, may have {MAX_ARRAY_ENTRIES} entries"
                );
                trace.refuse(Error::invalid("array length", len, rule));
            }
            let number = trace.program.arrays.len();
            trace.program.arrays.push(len.min(room));
            trace.entries += len.min(room);
            trace.push(Statement::Clear(number));
            let witness = trace.pinned(Op::Literal(0), Varies::Never);
            Some(Array { number, witness, checked: true })
        })
    }

    /// The item's index. From 2^53 on, or 2^24 in `f32`, the kernel's numbers cannot hold it: an
    /// item there fails if its index reaches an output.
    pub fn index(&self) -> Var {
        trace::with(|trace| Some(trace.pure_read(Op::Index, true)))
    }

    /// The item's index, rounded to the kernel's precision, so that late items may share one.
    pub fn rounded_index(&self) -> Var {
        trace::with(|trace| Some(trace.pure(Op::Index)))
    }

    /// The item's coordinate in one dimension of a net, strictly between 0 and 1: the midpoint of
    /// its cell of 2^−52, or of 2^−23 in `f32`. The kernel's seed keys the scramble.
    ///
    /// The dimension counts from 0, and is checked as [a table's index](Table::get) is. It may
    /// depend on a loop's step, but not on the item. `mithra::monte_carlo` puts points in place of
    /// any kernel's draws.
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
            Some(trace.pure_read(Op::Point(number, dimension), true))
        })
    }
}

pub(super) fn table(name: &str, values: Arc<[f64]>) -> Table {
    trace::with(|trace| {
        let (number, declared) = trace.parameters.declare_table(name, values);
        declared.unwrap_or_else(|error| trace.refuse(error));
        Some(Table { number, witness: trace.pure(Op::Literal(0)), checked: true })
    })
}

/// A table of parameters in a kernel. See [`Tracer::table`].
#[derive(Clone, Copy, Debug)]
pub struct Table {
    number: usize,
    /// In scope exactly where the table is.
    witness: Var,
    checked: bool,
}

impl Table {
    /// The entry at `index`, which is rounded down.
    ///
    /// An index that is negative, NaN or past the end fails the item, if what it reads reaches an
    /// output. It does no harm on the side that a `select` discards, nor beside a condition that
    /// settles an `&` or `|`.
    ///
    /// ```
    /// use mithra::prelude::*;
    ///
    /// let fees = |k: &mithra::Tracer| k.table("fees", &[5.0, 3.0, 2.0]);
    /// let error = Kernel::trace(|k| fees(k).get(k.index()))?.evaluate(7).unwrap_err();
    /// assert!(error.to_string().starts_with("the index into table \"fees\" is 7;"));
    ///
    /// let or_none = Kernel::trace(|k| k.index().lt(3.0).select(fees(k).get(k.index()), 0.0))?;
    /// let or_last = Kernel::trace(|k| fees(k).clamped().get(k.index()))?;
    /// assert_eq!((or_none.evaluate(7)?, or_last.evaluate(7)?), (0.0, 2.0));
    /// # Ok::<(), mithra::Error>(())
    /// ```
    #[track_caller]
    pub fn get(self, index: impl Into<Var>) -> Var {
        let index = index.into();
        trace::with(|trace| {
            trace.id(self.witness)?;
            Some(trace.pure_read(Op::Table(self.number, trace.id(index)?), self.checked))
        })
    }

    /// The same table, in which an index past either end names that end, and NaN the first entry.
    #[must_use]
    pub fn clamped(self) -> Self {
        self.checked(false)
    }

    pub(super) fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }
}

/// An array that each item has to itself. See [`Tracer::array`].
///
/// An index is checked as [a table's](Table::get) is. A write outside the array spoils all that is
/// read from it afterwards.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    number: usize,
    /// In scope exactly where the array is.
    witness: Var,
    checked: bool,
}

impl Array {
    /// The entry at `index`.
    #[track_caller]
    pub fn get(self, index: impl Into<Var>) -> Var {
        let index = index.into();
        trace::with(|trace| {
            trace.id(self.witness)?;
            let op = Op::Load(self.number, trace.id(index)?);
            Some(trace.pinned_node(Node { op, varies: Varies::ByItem, checked: self.checked }))
        })
    }

    /// Writes the entry at `index`.
    #[track_caller]
    pub fn set(self, index: impl Into<Var>, value: impl Into<Var>) {
        let (index, value) = (index.into(), value.into());
        trace::with(|trace| {
            trace.id(self.witness)?;
            let (index, value) = (trace.id(index)?, trace.id(value)?);
            trace.push(Statement::Store {
                array: self.number,
                index,
                value,
                checked: self.checked,
            });
            Some(())
        });
    }

    /// The same array, in which an index past either end names that end, and NaN the first entry.
    #[must_use]
    pub fn clamped(self) -> Self {
        self.checked(false)
    }

    pub(super) fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }
}

/// The error of an item whose result depends on a bad index.
pub(super) fn refusal<V>(kernel: &Kernel<V>, target: Target, index: f64) -> Error {
    let len = target.len(kernel.bound());
    let within = format!("it must be at least 0 and below {len}");
    let or_clamped = format!("{within}, or go through `clamped()`");
    match target {
        Target::Table(number) => {
            let name = kernel.parameters.tables.name(number);
            Error::invalid(format!("the index into table {name:?}"), index, or_clamped)
        }
        Target::Array(_) => {
            Error::invalid(format!("the index into an array of {len}"), index, or_clamped)
        }
        Target::Net(_) => Error::invalid("a point's dimension", index, within),
        Target::Index => {
            let rule = format!(
                "in {} it is exact only below {len}; use f64, or `rounded_index()` if items may share one",
                kernel.precision
            );
            Error::invalid("`index()`", format_args!("about {index}"), rule)
        }
    }
}
