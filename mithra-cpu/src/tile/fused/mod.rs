//! Runs stretches of a tile's instructions as machine code, where a job is long enough to repay that.
//!
//! A stretch is one loop, in which values stay in the processor's registers and unlike work overlaps.
//! Loops, packing and tallies stay with the interpreter, on the same registers. So any stretch can be
//! interpreted instead, on any tile.

mod bounds;
mod draws;
mod liveness;
mod stretches;
mod subtrees;
mod trace;

use mithra_core::backend::Task;
use mithra_core::plumbing::{Launch, Site};

use super::Share;
use super::compiled::{Array, Compiled, Instruction, Steps};
use super::memory::Memory;
use super::reduce::folds::Folds;
use super::tables::Search;
use crate::Jit;
use crate::jit::{Routine, Streams, Width};
use crate::simd::Quad;
use draws::StepDraws;
use stretches::Stretch;
use trace::{Arguments, Context};

/// How the registers of a tile lie in memory.
#[derive(Clone, Copy)]
struct Layout {
    width: Width,
    /// The quads in a register, and from one to the next.
    capacity: usize,
    stride: usize,
}

impl Layout {
    fn width<Q>() -> Option<Width> {
        [Width::Avx2, Width::Avx512].into_iter().find(|&width| 4 * width as usize == size_of::<Q>())
    }

    fn of<Q: Quad>(memory: &Memory<Q>) -> Self {
        let width = Self::width::<Q>().expect("there is no fuser otherwise");
        Self { width, capacity: memory.capacity, stride: memory.stride }
    }
}

/// The [delays](crate::jit::Graph::delay) from each row of a turn to the next, and from each quad.
#[derive(Clone, Copy)]
struct Stagger {
    row: usize,
    quad: usize,
}

impl Stagger {
    const USUAL: Self = Self { row: 8, quad: 40 };

    fn of(self, quad: usize, row: usize) -> usize {
        quad * self.quad + row * self.row
    }
}

/// A routine that is compiled when it is first wanted. The system may refuse it.
type Lazy<T> = Option<Option<Box<T>>>;

pub(super) struct Fuser<'a> {
    task: &'a Task<'a>,
    stretches: Vec<Stretch>,
    /// By stretch: its code, and that which also folds the outputs or takes several steps.
    routines: Vec<[Lazy<(Routine, Arguments)>; 2]>,
    /// Whether to compile the draws inside loops.
    drawing: bool,
    /// Their routines, by distribution and by whether the items are packed.
    draws: [[Lazy<StepDraws>; 2]; 3],
}

impl<'a> Fuser<'a> {
    /// Marks the stretches of `code` that repay compiling, for about this many items.
    pub(super) fn new<Q: Quad>(
        code: &mut Compiled,
        launch: &Launch<'_>,
        Share { jit, items, task }: Share<'a>,
    ) -> Option<Self> {
        let width = Layout::width::<Q>()?;
        let quads = match jit {
            Jit::Auto => items / Q::ITEMS as u64,
            Jit::Always => u64::MAX,
            Jit::Never => return None,
        };
        let (stretches, drawing) = stretches::mark(code, launch.kernel, width, quads)?;
        if stretches.is_empty() && !drawing {
            return None;
        }
        let routines = stretches.iter().map(|_| [None, None]).collect();
        Some(Self { task, stretches, routines, drawing, draws: Default::default() })
    }

    /// Runs a stretch on some quads of the tile from `first_path`, unless it returns false. If it is
    /// the body of some `steps`, it takes several of them.
    pub(super) fn run<Q: Quad>(
        &mut self,
        (number, instructions, steps): (usize, &[Instruction], Option<&Steps>),
        (code, launch, searches): (&Compiled, &Launch<'_>, &[Search<'_, Q::Lane>]),
        memory: &mut Memory<Q>,
        folds: &mut Folds<Q::Level>,
        (first_path, quads): (u64, usize),
    ) -> bool {
        let stretch = &self.stretches[number];
        let folding = stretch.is_last && folds.wanted && !folds.list.is_empty();
        // The reducers take the states of four turns at a time.
        let turn = stretch.quads.min(memory.capacity / if folding { 4 } else { 1 });
        if folding && !quads.is_multiple_of(4 * turn)
            || stretch.draws && !first_path.is_multiple_of(4)
        {
            return false;
        }
        let compiled = self.routines[number][usize::from(folding || steps.is_some())]
            .get_or_insert_with(|| {
                let (layout, shared) = (Layout::of(memory), &memory.shared[..]);
                let folds = folding.then_some(&folds.list[..]);
                let context = Context {
                    layout,
                    code,
                    launch,
                    searches,
                    shared,
                    stretch,
                    quads: turn,
                    steps,
                    folds,
                };
                trace::compile(context, instructions).map(|code| noted(self.task, code))
            });
        let Some((routine, arguments)) = compiled.as_deref_mut() else { return false };
        if !arguments.set(routine, memory, first_path) {
            return false;
        }
        let (turns, shared) = (quads.div_ceil(turn), &memory.shared[..]);
        let folds = if folding {
            folds.fill(memory.capacity / turn, (turn * Q::WIDE).ilog2())
        } else {
            &mut []
        };
        routine.run(
            turns,
            Streams { tile: Q::slots_mut(&mut memory.quads), items: &[], folds, shared },
        );
        true
    }

    /// Does what [`draw_steps`](super::random::Generator::draw_steps) does, into `len` quads of the
    /// four registers from `register`, unless it returns false.
    pub(super) fn draw_steps<Q: Quad>(
        &mut self,
        (site, seed): (Site, u64),
        counter: (u64, u64),
        items: Option<&[u64]>,
        memory: &mut Memory<Q>,
        (register, len): (usize, usize),
    ) -> bool {
        if !self.drawing {
            return false;
        }
        let draws = self.draws[site.distribution as usize][usize::from(items.is_some())]
            .get_or_insert_with(|| {
                StepDraws::compile::<Q::Lane>(
                    Layout::of(memory),
                    (site.distribution, seed),
                    items.is_some(),
                )
                .map(|code| noted(self.task, code))
            });
        let tile = Q::slots_mut(memory.registers_mut(Array { first: register, len: 4 }));
        draws
            .as_mut()
            .is_some_and(|draws| draws.run(site, counter, len, tile, items.unwrap_or_default()))
    }
}

/// Says in the run's report that some of its kernel was compiled.
fn noted<T>(task: &Task<'_>, code: T) -> Box<T> {
    task.note("compiled");
    Box::new(code)
}
