//! Σ and Φ together: the values of a range of positions.

use std::ops::Range;

use crate::error::{BoxError, Error};
use crate::map::{Code, Map};
use crate::math::scalar::with_fma;
use crate::program::guard;
use crate::program::launch::{Engine, Launch};
use crate::program::reducer::Reducer;
use crate::source::Source;
use crate::tree::cut;

/// The values that are made at once where each position gives exactly one, so that the compiler
/// can unroll and vectorise.
pub(super) const GROUP: usize = 32;

/// The outputs that an engine is asked for at a time: 64 KB.
const ENGINE_OUTPUTS: usize = 1 << 13;
/// A device is asked for enough to fill it, up to this.
const MOST_OUTPUTS: usize = 1 << 22;

/// Why a range gave no result.
pub(super) enum Fault {
    Source(u64, Box<Error>),
    Map(u64, BoxError),
    Engine(Box<Error>),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Engine(Box::new(error))
    }
}

pub(super) struct Values<'a, S, M> {
    source: &'a S,
    map: &'a M,
    engine: Option<(&'a Launch<'a>, Box<dyn Engine + 'a>)>,
    outputs: Vec<f64>,
}

impl<'a, S: Source, M: Map<S::Item>> Values<'a, S, M> {
    pub(super) fn new(
        source: &'a S,
        map: &'a M,
        engine: Option<(&'a Launch<'a>, Box<dyn Engine + 'a>)>,
    ) -> Self {
        Self { source, map, engine, outputs: Vec::new() }
    }

    /// Calls `take` with each value and its position, in order.
    #[inline(always)]
    pub(super) fn each(
        &mut self,
        range: Range<u64>,
        mut take: impl FnMut(u64, M::Value),
    ) -> Result<(), Fault> {
        let map = self.map;
        if M::Code::PORTABLE && self.engine.is_some() {
            return self.blocks(range, |block, outputs, width| {
                block.zip(outputs.chunks_exact(width)).try_for_each(|(position, row)| {
                    map.after_kernel(row, |value| take(position, value))
                        .map_err(|cause| Fault::Map(position, cause))
                })
            });
        }
        for (position, item) in self.source.read(range) {
            let item = item.map_err(|error| Fault::Source(position, Box::new(error)))?;
            map.apply(item, |value| take(position, value))
                .map_err(|cause| Fault::Map(position, cause))?;
        }
        Ok(())
    }

    pub(super) const MAY_BE_DENSE: bool =
        size_of::<M::Value>() <= 64 && (S::DENSE && M::ONE_TO_ONE || M::KERNEL_ALONE);

    /// Whether [`groups`](Self::groups) can be used.
    #[inline(always)]
    pub(super) fn is_dense(&self) -> bool {
        Self::MAY_BE_DENSE && (!M::KERNEL_ALONE || self.engine.is_some())
    }

    /// Calls `take` with each group of values and its first position. The range holds whole groups.
    #[inline(always)]
    pub(super) fn groups(
        &mut self,
        range: Range<u64>,
        mut take: impl FnMut(u64, &[M::Value; GROUP]),
    ) -> Result<(), Fault> {
        let map = self.map;
        if M::KERNEL_ALONE {
            return self.blocks(range, |block, outputs, width| {
                for (first, rows) in block.step_by(GROUP).zip(outputs.chunks_exact(width * GROUP)) {
                    let value = |i: usize| {
                        let mut made = None;
                        let _ = map
                            .after_kernel(&rows[i * width..][..width], |value| made = Some(value));
                        made.expect("a kernel gives one value")
                    };
                    take(first, &std::array::from_fn(value));
                }
                Ok(())
            });
        }
        // Rust never reorders or fuses float operations, so wider instructions change no bits.
        with_fma(
            #[inline(always)]
            || {
                for first in range.step_by(GROUP) {
                    let mut items = self.source.read(span(first, GROUP));
                    let value = |_| {
                        let mut made = None;
                        if let Some((_, Ok(item))) = items.next() {
                            let _ = map.apply(item, |value| made = Some(value));
                        }
                        made.expect("each position gives one value")
                    };
                    take(first, &std::array::from_fn(value));
                }
            },
        );
        Ok(())
    }

    /// Calls `take` with every fourth position, and with what `fill` made of the values of each of
    /// the four from there. The source is dense, and the range holds whole groups.
    #[inline(always)]
    pub(super) fn fours<T>(
        &mut self,
        range: Range<u64>,
        mut fill: impl FnMut(&mut Option<T>, u64, M::Value),
        mut take: impl FnMut(u64, [Option<T>; 4]),
    ) -> Result<(), Fault> {
        let map = self.map;
        if M::Code::PORTABLE && self.engine.is_some() {
            return self.blocks(range, |block, outputs, width| {
                for (first, rows) in block.step_by(4).zip(outputs.chunks_exact(width * 4)) {
                    let mut rows = rows.chunks_exact(width);
                    let made = four(first, |position, made| {
                        let row = rows.next().unwrap_or_default();
                        map.after_kernel(row, |value| fill(made, position, value))
                    });
                    take(first, made?);
                }
                Ok(())
            });
        }
        for first in range.step_by(4) {
            let mut items = self.source.read(span(first, 4));
            let made = four(first, |position, made| match items.next() {
                Some((_, Ok(item))) => map.apply(item, |value| fill(made, position, value)),
                _ => unreachable!("each position holds an item"),
            });
            take(first, made?);
        }
        Ok(())
    }

    /// Calls `take` with each block of positions, the kernel's outputs there, and their number an item.
    #[inline(always)]
    fn blocks(
        &mut self,
        range: Range<u64>,
        mut take: impl FnMut(Range<u64>, &[f64], usize) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Some((launch, engine)) = &mut self.engine else {
            unreachable!("the job has no kernel")
        };
        let width = launch.width();
        let size = (ENGINE_OUTPUTS / width).next_power_of_two().max(512) as u64;
        let filling = engine.grain().min((MOST_OUTPUTS / width).next_power_of_two() as u64);
        for block in cut(range, size.max(filling)) {
            self.outputs.clear();
            engine.outputs(block.clone(), &mut self.outputs)?;
            if launch.guarded
                && let Err(row) = guard::strip(&mut self.outputs, width)
            {
                return Err(self.explain(block.start + row as u64));
            }
            take(block, &self.outputs, width)?;
        }
        Ok(())
    }

    /// Why the kernel's guard stopped an item, in the words of the kernel itself.
    #[cold]
    fn explain(&self, position: u64) -> Fault {
        let item = self.source.read(position..position + 1).find_map(|(_, item)| item.ok());
        let cause = item.and_then(|item| self.map.apply(item, drop).err());
        Fault::Map(position, cause.expect("the kernel fails where its guard does"))
    }

    /// Has the engine reduce a node, if it can, and gives what it ran.
    pub(super) fn reduce(
        &mut self,
        node: Range<u64>,
        words: &mut Vec<u64>,
    ) -> Result<Option<&'a Launch<'a>>, Fault> {
        let Some((launch, engine)) = &mut self.engine else { return Ok(None) };
        let repays = |reducer: &Reducer| node.end - node.start >= reducer.least_node();
        if !launch.reducers.as_ref().is_some_and(|reducers| reducers.iter().all(repays)) {
            return Ok(None);
        }
        words.clear();
        Ok(engine.reduce(node, words)?.then_some(*launch))
    }

    /// Calls `take` with the value of a kernel whose `width` outputs all equal `number`.
    pub(super) fn sample(&self, width: usize, number: f64, take: &mut dyn FnMut(&M::Value)) {
        let _ = self.map.after_kernel(&vec![number; width], |value| take(&value));
    }
}

/// What `make` makes at each of the four positions from `first`.
#[inline(always)]
fn four<T>(
    first: u64,
    mut make: impl FnMut(u64, &mut Option<T>) -> Result<(), BoxError>,
) -> Result<[Option<T>; 4], Fault> {
    let mut made = [None, None, None, None];
    for (i, made) in made.iter_mut().enumerate() {
        let position = first + i as u64;
        make(position, made).map_err(|cause| Fault::Map(position, cause))?;
    }
    Ok(made)
}

/// `len` positions, in a form whose length the compiler can see.
#[inline(always)]
fn span(first: u64, len: usize) -> Range<u64> {
    first..first.checked_add(len as u64).expect("the positions lie within a range")
}
