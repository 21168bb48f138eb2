//! The trace that records a closure's operations on this thread.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;

use super::parameters::Parameters;
use super::var::Var;
use crate::error::Error;
use crate::program::ir::{Id, Node, Op, Program, Statement, Varies};

thread_local! {
    static CURRENT: RefCell<Option<Trace>> = const { RefCell::new(None) };
}

/// The body of the kernel or of a loop, while it is being traced.
pub(super) struct Block {
    number: usize,
    /// How many times it runs for one item.
    pub(super) runs: u64,
    pub(super) statements: Vec<Statement>,
}

/// A kernel under construction.
#[derive(Default)]
pub(super) struct Trace {
    pub(super) number: u32,
    pub(super) program: Program,
    pub(super) parameters: Parameters,
    /// The open blocks, outermost first.
    pub(super) blocks: Vec<Block>,
    /// The first rule broken. Tracing goes on, so that the closure needs no error handling.
    pub(super) error: Option<Error>,
    /// The entries of all the arrays.
    pub(super) entries: usize,
    /// The block of each value, by number.
    homes: Vec<usize>,
    blocks_opened: usize,
    known: HashMap<(Op, bool), Id>,
}

/// Runs `body` under a new trace, and returns the trace with the body's result.
pub(super) fn record<R>(body: impl FnOnce() -> R) -> (Trace, R) {
    /// Puts the outer trace back, after a panic too.
    struct Restore(Option<Trace>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }

    static TRACES: AtomicU32 = AtomicU32::new(0);
    let mut trace = Trace { number: TRACES.fetch_add(1, Ordering::Relaxed), ..Trace::default() };
    trace.make_room();
    trace.open(1);
    let _restore = Restore(CURRENT.replace(Some(trace)));
    let result = body();
    (CURRENT.take().expect("the trace stays until its body returns"), result)
}

/// Runs `action` on the current trace. It gives `None` for a value that has escaped its scope.
#[track_caller]
pub(super) fn with<R>(action: impl FnOnce(&mut Trace) -> Option<R>) -> R {
    match CURRENT.with_borrow_mut(|trace| trace.as_mut().and_then(action)) {
        Some(result) => result,
        None => escaped(),
    }
}

#[track_caller]
pub(super) fn escaped() -> ! {
    panic!(
        "a traced value is used outside the `Kernel::trace` or `repeat` closure that made it; \
         return it from the closure, or carry it in the loop's state"
    )
}

impl Trace {
    /// A small kernel would otherwise spend much of its tracing on growing these.
    fn make_room(&mut self) {
        const VALUES: usize = 56;
        self.program.nodes.reserve(VALUES);
        self.homes.reserve(VALUES);
        self.known.reserve(VALUES);
    }

    pub(super) fn open(&mut self, runs: u64) {
        self.blocks.push(Block { number: self.blocks_opened, runs, statements: Vec::new() });
        self.blocks_opened += 1;
    }

    /// The value's id, if it is in scope.
    pub(super) fn id(&self, var: Var) -> Option<Id> {
        let id = var.id as Id;
        (var.trace == self.number && self.depth(id).is_some()).then_some(id)
    }

    fn depth(&self, id: Id) -> Option<usize> {
        self.blocks.iter().position(|block| block.number == self.homes[id])
    }

    fn var(&self, id: Id) -> Var {
        Var { id: id as u32, trace: self.number, thread: PhantomData }
    }

    fn define(&mut self, node: Node, depth: usize) -> Id {
        let id = self.program.nodes.len();
        self.program.nodes.push(node);
        self.homes.push(self.blocks[depth].number);
        if node.varies != Varies::Never && node.op != Op::Looped {
            self.blocks[depth].statements.push(Statement::Let(id));
        }
        id
    }

    /// A value that depends on its operands alone. It is made once, in the outermost block that
    /// has them all.
    pub(super) fn pure(&mut self, op: Op) -> Var {
        self.pure_read(op, false)
    }

    /// The same for one that may be [checked](Node::checked).
    pub(super) fn pure_read(&mut self, op: Op, checked: bool) -> Var {
        if let Some(&id) = self.known.get(&(op, checked)) {
            return self.var(id);
        }
        let operands = op.operands().iter();
        let varies = match op {
            Op::Index | Op::Column(_) | Op::Point(..) => Some(Varies::ByItem),
            _ => operands.clone().map(|&id| self.program.nodes[id].varies).max(),
        };
        let depth = operands.filter_map(|&id| self.depth(id)).max();
        let id = self.define(
            Node { op, varies: varies.unwrap_or(Varies::Never), checked },
            depth.unwrap_or(0),
        );
        self.known.insert((op, checked), id);
        self.var(id)
    }

    /// A value that depends on where it is made, and so stays there.
    pub(super) fn pinned(&mut self, op: Op, varies: Varies) -> Var {
        self.pinned_node(Node { op, varies, checked: false })
    }

    pub(super) fn pinned_node(&mut self, node: Node) -> Var {
        let id = self.define(node, self.blocks.len() - 1);
        self.var(id)
    }

    pub(super) fn push(&mut self, statement: Statement) {
        let innermost = self.blocks.len() - 1;
        self.blocks[innermost].statements.push(statement);
    }

    pub(super) fn refuse(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }
}
