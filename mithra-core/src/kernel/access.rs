//! What a kernel reads by an index: tables, arrays, nets, and the item's own index.

use std::marker::PhantomData;

use super::trace::{self, Trace};
use super::{Tracer, Var};
use crate::program::ir::{ArrayId, Op, TableId};
use crate::random::DigitalNet;

impl Tracer {
    /// A named table of parameters, to be indexed at run time. It must not be empty.
    #[track_caller]
    pub fn table(&self, name: &str, values: &[f64]) -> Table {
        trace::with(|trace| {
            let id = trace.builder.table(name, values.into());
            Some(Table { id, trace: trace.number, checked: true, thread: PhantomData })
        })
    }

    /// An array of `len` zeros for each item. A kernel's arrays may hold 2^20 entries in all.
    #[track_caller]
    pub fn array(&self, len: usize) -> Array {
        trace::with(|trace| {
            let id = trace.builder.array(len);
            Some(Array { id, trace: trace.number, checked: true, thread: PhantomData })
        })
    }

    /// The item's index. From 2^53 on, or 2^24 in `f32`, the kernel's numbers cannot hold it: an
    /// item there fails if its index reaches an output. [`int_index`](Self::int_index) is exact.
    #[track_caller]
    pub fn index(&self) -> Var {
        trace::with(|trace| Some(trace.read(Op::Index, true)))
    }

    /// The item's index, rounded to the kernel's precision, so that late items may share one.
    #[track_caller]
    pub fn rounded_index(&self) -> Var {
        trace::with(|trace| Some(trace.value(Op::Index)))
    }

    /// The item's coordinate in one dimension of a net, strictly between 0 and 1: the midpoint of
    /// its cell of 2^−52, or of 2^−23 in `f32`. The kernel's seed keys the scramble.
    ///
    /// The dimension counts from 0, and is checked as [a table's index](Table::get) is. It may
    /// depend on a loop's step, but not on the item. `mithra::monte_carlo` puts points in place of
    /// any kernel's draws.
    #[track_caller]
    pub fn point(&self, net: &DigitalNet, scrambled: bool, dimension: impl Into<Var>) -> Var {
        let dimension = dimension.into();
        trace::with(|trace| {
            let op = Op::Point(trace.builder.net(net, scrambled), trace.id(dimension)?);
            Some(trace.read(op, true))
        })
    }
}

/// A table of parameters in a kernel. See [`Tracer::table`].
#[derive(Clone, Copy, Debug)]
pub struct Table {
    id: TableId,
    trace: u32,
    checked: bool,
    thread: PhantomData<*const ()>,
}

impl Table {
    /// The entry at `index`, which is rounded down.
    ///
    /// An index that is negative, NaN or past the end fails the item, if what it reads reaches an
    /// output, a tally or the condition of a loop or branch. It does no harm on the side that a `select` discards, nor beside a condition that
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
            Some(trace.read(Op::Table(self.id_in(trace)?, trace.id(index)?), self.checked))
        })
    }

    /// The number of its entries, which follows [`Kernel::set_table`](crate::Kernel::set_table).
    #[track_caller]
    pub fn len(self) -> Var {
        trace::with(|trace| Some(trace.value(Op::Length(self.id_in(trace)?))))
    }

    pub(super) fn id_in(self, trace: &Trace) -> Option<TableId> {
        (self.trace == trace.number).then_some(self.id)
    }

    /// The same table, in which an index past either end names that end, and NaN the first entry.
    #[must_use]
    pub fn clamped(self) -> Self {
        Self { checked: false, ..self }
    }
}

/// An array that each item has to itself. See [`Tracer::array`].
///
/// An index is checked as [a table's](Table::get) is. A write outside the array spoils all that is
/// read from it afterwards.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    id: ArrayId,
    trace: u32,
    checked: bool,
    thread: PhantomData<*const ()>,
}

impl Array {
    /// The entry at `index`.
    #[track_caller]
    pub fn get(self, index: impl Into<Var>) -> Var {
        let index = index.into();
        trace::with(|trace| {
            let op = Op::Load(self.id_in(trace)?, trace.id(index)?);
            Some(trace.read(op, self.checked))
        })
    }

    /// Writes the entry at `index`.
    #[track_caller]
    pub fn set(self, index: impl Into<Var>, value: impl Into<Var>) {
        let (index, value) = (index.into(), value.into());
        trace::with(|trace| {
            let (array, index, value) = (self.id_in(trace)?, trace.id(index)?, trace.id(value)?);
            trace.builder.store(array, index, value, self.checked);
            Some(())
        });
    }

    fn id_in(self, trace: &Trace) -> Option<ArrayId> {
        (self.trace == trace.number && trace.builder.has_array(self.id)).then_some(self.id)
    }

    /// The same array, in which an index past either end names that end, and NaN the first entry.
    #[must_use]
    pub fn clamped(self) -> Self {
        Self { checked: false, ..self }
    }
}
