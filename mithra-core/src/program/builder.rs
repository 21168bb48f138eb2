//! Builds a program, for the tracer, the transforms and the reader of stored kernels alike.
//!
//! A value that depends on its operands alone is made once, in the outermost block that has them
//! all. A rule that is broken is remembered, and building goes on, so no caller handles errors.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use super::flow::needed;
use super::ir::{
    ArrayId, Binary, Carried, Id, Ir, Loop, NetId, Op, Origin, ParamId, Statement, Store, TableId,
    Varies,
};
use super::parameters::Parameters;
use super::passes::{form_multiply_adds, remove_dead_code};
use super::verify::check_pass;
use crate::error::{Error, Result};
use crate::random::DigitalNet;
use crate::random::site::{Distribution, Sharing, Site};

pub(crate) const MAX_ARRAY_ENTRIES: usize = 1 << 14;
/// Up to here a step's number is exact in `f32`.
const MAX_STEPS: u32 = 1 << 24;
/// The step is one word of Philox's counter.
const MAX_NESTED_STEPS: u64 = 1 << 32;
/// Every walk of a program recurses into its loops.
const MAX_NESTING: usize = 64;

/// Names a block, by its depth and by the order in which blocks were opened.
#[derive(Clone, Copy, PartialEq)]
struct Scope {
    depth: u32,
    number: u32,
}

/// The body of the kernel or of a loop, while it is open.
struct Block {
    scope: Scope,
    /// How many times it runs for one item.
    runs: u64,
    statements: Vec<Statement>,
    /// The loop, with neither a body nor the ends of its state.
    header: Option<Loop>,
}

#[derive(Default)]
pub(crate) struct Builder {
    /// That of whatever is made or refused next.
    pub(crate) origin: Origin,
    program: Ir,
    parameters: Parameters,
    /// The open blocks, outermost first.
    blocks: Vec<Block>,
    opened: u32,
    /// By value, and by array: its block.
    scopes: Vec<Scope>,
    array_scopes: Vec<Scope>,
    known: HashMap<(Op, bool), Id>,
    /// The sums that came from a finished program.
    settled: Vec<Id>,
    /// The entries of all the arrays.
    entries: usize,
    error: Option<Error>,
}

impl Builder {
    pub(crate) fn new() -> Self {
        // A small kernel would otherwise spend much of its tracing on growing these.
        const VALUES: usize = 112;
        let mut builder = Self::default();
        builder.program.nodes.reserve(VALUES);
        builder.scopes.reserve(VALUES);
        builder.known.reserve(VALUES);
        builder.open(1, None);
        builder.innermost().statements.reserve(VALUES / 4);
        builder
    }

    /// Makes this the result of [`finish`](Self::finish), unless there is an earlier error.
    pub(crate) fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// The same, pointing at the user's line.
    pub(crate) fn refuse(&mut self, error: Error) {
        self.fail(error.traced_at(self.origin));
    }

    pub(super) fn check(&mut self) -> Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    pub(crate) fn is_in_loop(&self) -> bool {
        self.blocks.len() > 1
    }

    pub(crate) fn is_in_scope(&self, id: Id) -> bool {
        self.is_open(self.scopes[id])
    }

    pub(crate) fn has_array(&self, array: ArrayId) -> bool {
        self.is_open(self.array_scopes[array])
    }

    fn is_open(&self, scope: Scope) -> bool {
        self.blocks.get(scope.depth as usize).is_some_and(|block| block.scope == scope)
    }

    fn innermost(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("the kernel's own block stays open")
    }

    fn open(&mut self, runs: u64, header: Option<Loop>) {
        let scope = Scope { depth: self.blocks.len() as u32, number: self.opened };
        self.blocks.push(Block { scope, runs, statements: Vec::new(), header });
        self.opened += 1;
    }

    /// The value of `op`, whose operands are in scope.
    pub(crate) fn value(&mut self, op: Op) -> Id {
        self.read(op, false)
    }

    pub(crate) fn literal(&mut self, value: f64) -> Id {
        self.value(Op::Literal(value.to_bits()))
    }

    /// The same for one that may be [checked](super::ir::Node::checked).
    pub(crate) fn read(&mut self, op: Op, checked: bool) -> Id {
        let depth = match op {
            // These depend on where they are made, and so stay there.
            Op::Draw(_) | Op::Load(..) | Op::Step | Op::State => self.blocks.len() - 1,
            Op::Literal(_)
            | Op::Param(_)
            | Op::Index
            | Op::Column(_)
            | Op::Table(..)
            | Op::Point(..)
            | Op::Unary(..)
            | Op::Binary(..)
            | Op::Ternary(..) => {
                match self.known.entry((op, checked)) {
                    Entry::Occupied(known) => return *known.get(),
                    Entry::Vacant(new) => new.insert(Id::new(self.program.nodes.len())),
                };
                op.operands().iter().map(|&id| self.scopes[id].depth as usize).max().unwrap_or(0)
            }
        };
        match op {
            Op::Column(i) if i >= u32::MAX as usize => {
                self.refuse(Error::invalid("a column's number", i, "it must be below 2^32 - 1"));
            }
            Op::Column(i) => self.program.columns = self.program.columns.max(i + 1),
            Op::Point(_, dimension) if self.program.nodes[dimension].varies == Varies::ByItem => {
                let rule = "it must be the same for all items";
                self.refuse(Error::invalid("a point's dimension", "different for each item", rule));
            }
            _ => {}
        }
        let (id, block) = (self.program.push(op, checked, self.origin), &mut self.blocks[depth]);
        self.scopes.push(block.scope);
        if self.program.nodes[id].has_statement() {
            block.statements.push(Statement::Let(id));
        }
        id
    }

    /// [`read`](Self::read), for an operation of a finished program. Whether that fused it with a
    /// product is part of its meaning, and is not decided again.
    pub(crate) fn copy(&mut self, op: Op, checked: bool) -> Id {
        let id = self.read(op, checked);
        self.settled.extend(matches!(op, Op::Binary(Binary::Add | Binary::Sub, _)).then_some(id));
        id
    }

    pub(crate) fn param(&mut self, name: &str, value: f64) -> ParamId {
        let (param, declared) = self.parameters.declare(name, value);
        declared.unwrap_or_else(|error| self.refuse(error));
        param
    }

    /// Declares each parameter of another program.
    pub(crate) fn params(&mut self, other: &Parameters) -> Vec<ParamId> {
        if self.parameters.numbers.values.is_empty() {
            // A transform starts so, and need not look each name up.
            self.parameters.numbers = other.numbers.clone();
            return (0..other.numbers.values.len()).map(ParamId::new).collect();
        }
        other.numbers.iter().map(|(name, &value)| self.param(name, value)).collect()
    }

    pub(crate) fn table(&mut self, name: &str, values: Arc<[f64]>) -> TableId {
        let (table, declared) = self.parameters.declare_table(name, values);
        declared.unwrap_or_else(|error| self.refuse(error));
        table
    }

    pub(crate) fn net(&mut self, net: &DigitalNet, scrambled: bool) -> NetId {
        let (nets, wanted) = (&mut self.program.nets, (net.clone(), scrambled));
        let number = nets.iter().take_while(|&known| *known != wanted).count();
        nets.extend((number == nets.len()).then_some(wanted));
        NetId::new(number)
    }

    /// How a draw here fills its blocks.
    pub(super) fn sharing(&self) -> Sharing {
        if self.is_in_loop() { Sharing::Steps } else { Sharing::Paths }
    }

    /// A draw at a new site.
    pub(crate) fn draw(&mut self, distribution: Distribution) -> Id {
        let sharing = self.sharing();
        let number = self.reserve_sites(sharing, distribution, 1);
        self.value(Op::Draw(Site { distribution, sharing, number }))
    }

    /// The number of the first of `count` new sites.
    pub(crate) fn reserve_sites(&mut self, sharing: Sharing, of: Distribution, count: u32) -> u32 {
        let sites = &mut self.program.sites[sharing as usize][of as usize];
        let (first, all) = (*sites, u64::from(*sites) + u64::from(count));
        *sites = all.min(Site::LIMIT.into()) as u32;
        if all > Site::LIMIT.into() {
            let rule = "a kernel may trace 2^24 of a kind; draw inside `repeat`";
            self.refuse(Error::invalid("the number of draws", all, rule));
        }
        first
    }

    /// A new array of zeros.
    pub(crate) fn array(&mut self, len: usize) -> ArrayId {
        let room = MAX_ARRAY_ENTRIES - self.entries;
        if !(1..=room).contains(&len) {
            let rule = format!(
                "it must be from 1 to {room}, as a kernel's arrays, with their copies for \
                 derivatives, bumps and mirror images, may have {MAX_ARRAY_ENTRIES} entries"
            );
            self.refuse(Error::invalid("array length", len, rule));
        }
        let (array, scope) = (ArrayId::new(self.program.arrays.len()), self.innermost().scope);
        self.program.arrays.push(len.min(room));
        self.entries += len.min(room);
        self.array_scopes.push(scope);
        self.innermost().statements.push(Statement::Clear(array));
        array
    }

    pub(crate) fn store(&mut self, array: ArrayId, index: Id, value: Id, checked: bool) {
        let store = Store { array, index, value, checked, origin: self.origin };
        self.innermost().statements.push(Statement::Store(store));
    }

    /// Opens a loop, and gives its step and its state.
    pub(crate) fn begin_loop(&mut self, steps: u32, initial: &[Id]) -> (Id, Vec<Id>) {
        let runs = self.innermost().runs.saturating_mul(steps.into());
        if steps > MAX_STEPS || runs > MAX_NESTED_STEPS {
            let rule = "a loop may have 2^24 steps, and nested loops 2^32 together";
            self.refuse(Error::invalid("steps", steps, rule));
        }
        if self.blocks.len() > MAX_NESTING {
            let rule = format!("it must be at most {MAX_NESTING}");
            self.refuse(Error::invalid("the depth of the loops", self.blocks.len(), rule));
        }
        self.open(runs, None);
        let step = self.value(Op::Step);
        let current = Vec::from_iter(initial.iter().map(|_| self.value(Op::State)));
        let begun =
            |(&initial, &current)| Carried { initial, current, next: current, last: current };
        let carried = initial.iter().zip(&current).map(begun).collect();
        self.innermost().header = Some(Loop { steps, step, carried, body: Vec::new() });
        (step, current)
    }

    /// Closes the innermost loop, and gives its last state.
    pub(crate) fn end_loop(&mut self, next: &[Id]) -> Vec<Id> {
        let Some(Block { header: Some(mut inner), statements, .. }) = self.blocks.pop() else {
            unreachable!("a loop is open")
        };
        if next.len() != inner.carried.len() {
            let rule =
                format!("each step must return the {} that it was given", inner.carried.len());
            self.refuse(Error::invalid("the loop state's length", next.len(), rule));
        }
        inner.body = statements;
        inner.carried.iter_mut().zip(next).for_each(|(carried, &next)| carried.next = next);
        inner.carried.iter_mut().for_each(|carried| carried.last = self.value(Op::State));
        let last = inner.carried.iter().map(|carried| carried.last).collect();
        self.innermost().statements.push(Statement::Repeat(inner));
        last
    }

    /// The program just as it was built, and the sums that came from finished ones.
    pub(super) fn into_parts(mut self, outputs: Vec<Id>) -> Result<(Ir, Parameters, Vec<Id>)> {
        if outputs.is_empty() {
            self.refuse(Error::invalid("the number of outputs", 0, "it must be at least 1"));
        }
        self.check()?;
        let body = self.blocks.swap_remove(0).statements;
        Ok((Ir { outputs, body, ..self.program }, self.parameters, self.settled))
    }

    /// The traced program: its multiply-adds are formed, and unless it is to `keep_dead` code, it
    /// has only what its outputs need.
    pub(crate) fn finish(self, outputs: Vec<Id>, keep_dead: bool) -> Result<(Ir, Parameters)> {
        let (mut program, parameters, settled) = self.into_parts(outputs)?;
        check_pass("building", &program);
        let mut live = needed(&program, |_| true);
        form_multiply_adds(&mut program, &mut live, &settled);
        if !keep_dead {
            remove_dead_code(&mut program, &live);
        }
        Ok((program, parameters))
    }
}
