//! The source and the map together: the values of a range of positions.

use std::mem::needs_drop;
use std::ops::Range;

use crate::aggregate::roles::{Folder, GROUP, TallySums};
use crate::error::{BoxError, Error};
use crate::map::{Code, Map};
use crate::math::scalar::with_fma;
use crate::program::guard;
use crate::program::launch::{Engine, Launch};
use crate::program::reducer::Reducer;
use crate::source::Source;
use crate::tree::cut;

/// The values that a one-to-one map makes in one loop, which the compiler can then vectorise.
const MAPPED: usize = 4 * GROUP;

/// The outputs that an engine is asked for at a time: 64 KB.
const ENGINE_OUTPUTS: usize = 1 << 13;
/// A device is asked for enough to fill it, up to this.
const MOST_OUTPUTS: usize = 1 << 22;

/// The one value that a call gives to `$emit`.
macro_rules! only {
    ($emit:ident => $call:expr) => {{
        let mut made = None;
        let $emit = |value| made = Some(value);
        let _ = $call;
        made.expect("each position gives one value")
    }};
}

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
    words: Vec<u64>,
}

impl<'a, S: Source, M: Map<S::Item>> Values<'a, S, M> {
    pub(super) fn new(
        source: &'a S,
        map: &'a M,
        engine: Option<(&'a Launch<'a>, Box<dyn Engine + 'a>)>,
    ) -> Self {
        Self { source, map, engine, outputs: Vec::new(), words: Vec::new() }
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
                    map.after_kernel(
                        row,
                        #[inline(always)]
                        |value| take(position, value),
                    )
                    .map_err(|cause| Fault::Map(position, cause))
                })
            });
        }
        for (position, item) in self.source.read(range) {
            let item = item.map_err(|error| Fault::Source(position, Box::new(error)))?;
            map.apply(
                item,
                #[inline(always)]
                |value| take(position, value),
            )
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
    ///
    /// The map runs ahead in a loop of its own, unless the aggregator is so `light` that the two
    /// vectorise as one.
    #[inline(always)]
    pub(super) fn groups(
        &mut self,
        light: bool,
        range: Range<u64>,
        mut take: impl FnMut(u64, &[M::Value; GROUP]),
    ) -> Result<(), Fault> {
        let map = self.map;
        if M::KERNEL_ALONE {
            return self.blocks(range, |block, outputs, width| {
                for (first, rows) in block.step_by(GROUP).zip(outputs.chunks_exact(width * GROUP)) {
                    let value =
                        |i| only!(emit => map.after_kernel(&rows[i * width..][..width], emit));
                    take(first, &std::array::from_fn(value));
                }
                Ok(())
            });
        }
        if light {
            with_fma(
                #[inline(always)]
                || {
                    for first in range.step_by(GROUP) {
                        // This changes nothing, but shows the compiler that the group is whole.
                        let first = first.min(u64::MAX - GROUP as u64);
                        let mut items = self.source.read(first..first + GROUP as u64);
                        let value = |_| only!(emit => items.next().map(|(_, item)| item.map(|item| map.apply(item, emit))));
                        take(first, &std::array::from_fn(value));
                    }
                },
            );
            return Ok(());
        }
        let (mut made, len) = (Vec::new(), if needs_drop::<M::Value>() { GROUP } else { MAPPED });
        // Rust never reorders or fuses float operations, so wider instructions change no bits.
        with_fma(
            #[inline(always)]
            || {
                for block in cut(range, len as u64) {
                    let (items, len) =
                        (self.source.read(block.clone()), (block.end - block.start) as usize);
                    let values = items.map(
                        #[inline(always)]
                        |(_, item)| only!(emit => item.map(|item| map.apply(item, emit))),
                    );
                    if made.len() < len {
                        made = values.collect();
                    } else {
                        // Unlike `extend`, this is sure to be inlined here.
                        for (place, value) in made.iter_mut().zip(values) {
                            *place = value;
                        }
                    }
                    for (first, group) in block.step_by(GROUP).zip(made.as_chunks().0) {
                        take(first, group);
                    }
                }
            },
        );
        Ok(())
    }

    /// Gives `folder` the leaves of four positions at a time, and says whether any had a value. The
    /// source is dense, and the range holds whole groups.
    #[inline(always)]
    pub(super) fn fours(
        &mut self,
        range: Range<u64>,
        folder: &mut impl Folder<M::Value>,
    ) -> Result<bool, Fault> {
        let (map, mut filled) = (self.map, false);
        // Unrolled by hand, as the leaves must not be indexed.
        macro_rules! four {
            ($first:ident, $emit:ident => $values:expr) => {
                let leaves = four!($first, $emit => $values; 0 1 2 3);
                folder.join_leaves(leaves, $first);
            };
            ($first:ident, $emit:ident => $values:expr; $($i:literal)*) => {[$({
                let (position, mut leaf) = ($first + $i, Default::default());
                let $emit = std::convert::identity(#[inline(always)] |value| {
                    filled = true;
                    folder.add_to_leaf(&mut leaf, &value, position);
                });
                $values.map_err(|cause| Fault::Map(position, cause))?;
                leaf
            }),*]};
        }
        if M::Code::PORTABLE && self.engine.is_some() {
            self.blocks(range, |block, outputs, width| {
                let mut rows = outputs.chunks_exact(width);
                for first in block.step_by(4) {
                    four!(first, emit => map.after_kernel(rows.next().unwrap_or_default(), emit));
                }
                Ok(())
            })?;
            return Ok(filled);
        }
        let source = self.source;
        for four in range.start / 4..range.end / 4 {
            let first = 4 * four;
            let mut items = source.read(span(first, 4));
            four!(first, emit => match items.next() {
                Some((_, Ok(item))) => map.apply(item, emit),
                _ => unreachable!("each position holds an item"),
            });
        }
        Ok(filled)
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

    /// Drops what the engine has added to the tallies in an attempt that came to nothing.
    pub(super) fn forget_additions(&mut self) {
        if let Some((Launch { tallies: Some(_), .. }, engine)) = &mut self.engine {
            engine.take_additions();
        }
    }

    /// What it has added since, which was for just these positions.
    pub(super) fn tallies(&mut self, range: Range<u64>) -> TallySums {
        let Some((launch @ Launch { tallies: Some(_), .. }, engine)) = &mut self.engine else {
            return TallySums::default();
        };
        let paths = launch.feed.first_path + range.start..launch.feed.first_path + range.end;
        TallySums::new(&launch.kernel.program.tallies, paths, engine.take_additions())
    }

    /// The engine's words for a node, if it can reduce it.
    pub(super) fn reduce(&mut self, node: Range<u64>) -> Result<Option<&[u64]>, Fault> {
        let Some((launch, engine)) = &mut self.engine else { return Ok(None) };
        let repays = |reducer: &Reducer| node.end - node.start >= reducer.least_node();
        self.words.clear();
        let reduced =
            launch.reducers.iter().flatten().all(repays) && engine.reduce(node, &mut self.words)?;
        Ok(reduced.then_some(&self.words))
    }
}

/// `len` positions, in a form whose length the compiler can see.
#[inline(always)]
fn span(first: u64, len: usize) -> Range<u64> {
    first..first.checked_add(len as u64).expect("the positions lie within a range")
}
