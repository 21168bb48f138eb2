//! Builds a program, for the tracer, the transforms and the reader of stored kernels alike.
//!
//! A value that depends on its operands alone is made once, in the outermost block that has them
//! all, but no item's work leaves a branch. A rule that is broken is remembered, and building goes on, so no caller handles errors.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::flow::needed;
use super::ir::{
    Addition, ArrayId, Binary, Carried, Exit, Id, Integral, Ir, Loop, Op, Origin, Rule, RuleId,
    Statement, Store, TallyId, Ternary, Type, Varies,
};
use super::parameters::Parameters;
use super::passes::{form_multiply_adds, remove_dead_code};
use super::verify::check_pass;
use crate::error::{Error, Result};
use crate::random::site::{Distribution, Sharing, Site};

pub(crate) const MAX_ARRAY_ENTRIES: usize = 1 << 20;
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
    /// The steps of the fixed loops around it, together.
    runs: u64,
    /// The same of all loops, as the random stream counts them.
    strides: u64,
    /// The depth of the innermost branch around it, or 0.
    branch: usize,
    statements: Vec<Statement>,
    /// The loop, with neither a body nor the ends of its state.
    header: Option<Loop>,
}

#[derive(Default)]
pub(crate) struct Builder {
    /// That of whatever is made or refused next.
    pub(crate) origin: Origin,
    pub(super) program: Ir,
    pub(super) parameters: Parameters,
    pub(super) rules: HashMap<Rule, RuleId>,
    pub(super) tallies: HashMap<String, TallyId>,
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
    /// Whether a draw's step needs the top of the site's number.
    laps: bool,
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
        builder.open(1, 1, 0);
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

    fn open(&mut self, runs: u64, strides: u64, branch: usize) {
        let scope = Scope { depth: self.blocks.len() as u32, number: self.opened };
        self.blocks.push(Block {
            scope,
            runs,
            strides,
            branch,
            statements: Vec::new(),
            header: None,
        });
        self.opened += 1;
    }

    /// The value of `op`, whose operands are in scope.
    pub(crate) fn value(&mut self, op: Op) -> Id {
        self.read(op, false)
    }

    pub(crate) fn literal(&mut self, value: f64) -> Id {
        self.value(Op::Literal(value.to_bits()))
    }

    /// `yes` where the condition holds and `no` elsewhere, be they numbers or integers.
    pub(crate) fn select(&mut self, condition: Id, yes: Id, no: Id) -> Id {
        self.value(match self.program.is_integer(yes) {
            true => Op::Integral(Integral::Select, [condition, yes, no]),
            false => Op::Ternary(Ternary::Select, [condition, yes, no]),
        })
    }

    pub(crate) fn varies(&self, id: Id) -> Varies {
        self.program.nodes[id].varies
    }

    /// `id`, or the nearest number if it is an integer.
    pub(crate) fn number(&mut self, id: Id) -> Id {
        match self.program.is_integer(id) {
            true => self.value(Op::integral(Integral::ToNumber, &[id])),
            false => id,
        }
    }

    /// The zero that can stand where `like` does.
    pub(crate) fn zero_like(&mut self, like: Id) -> Id {
        self.value(if self.program.is_integer(like) { Op::IntLiteral(0) } else { Op::Literal(0) })
    }

    /// The condition that a loop has carried as this number.
    pub(crate) fn condition(&mut self, number: Id) -> Id {
        let zero = self.literal(0.0);
        self.value(Op::Binary(Binary::Less, [zero, number]))
    }

    /// [`value`](Self::value), for one that may be [checked](super::ir::Node::checked).
    pub(crate) fn read(&mut self, op: Op, checked: bool) -> Id {
        let innermost = self.blocks.len() - 1;
        let depth = match op {
            // These depend on where they are made, and so stay there.
            Op::Draw(_) | Op::Load(..) | Op::Step | Op::State(_) => innermost,
            _ => {
                let (blocks, new) = (&self.blocks, Id::new(self.program.nodes.len()));
                let is_open = |scope: Scope| {
                    blocks.get(scope.depth as usize).is_some_and(|block| block.scope == scope)
                };
                match self.known.entry((op, checked)) {
                    Entry::Occupied(known) if is_open(self.scopes[*known.get()]) => {
                        return *known.get();
                    }
                    entry => entry.insert_entry(new),
                };
                let mut depths = op.operands().iter().map(|&id| self.scopes[id].depth as usize);
                let (branch, depth) = (blocks[innermost].branch, depths.clone().max().unwrap_or(0));
                let stays = branch > depth
                    && depths.next().is_some()
                    && self.program.infer(op).1 == Varies::ByItem;
                if stays { branch } else { depth }
            }
        };
        self.admit(op);
        let (id, block) = (self.program.push(op, checked, self.origin), &mut self.blocks[depth]);
        self.scopes.push(block.scope);
        if self.program.nodes[id].has_statement() {
            block.statements.push(Statement::Let(id));
        }
        id
    }

    /// Notes what a new value needs of the source and of the random stream, or refuses it.
    fn admit(&mut self, op: Op) {
        match op {
            Op::Column(i) | Op::IntColumn(i) if i >= u32::MAX as usize => {
                self.refuse(Error::invalid("a column's number", i, "it must be below 2^32 - 1"));
            }
            Op::Column(i) | Op::IntColumn(i) => {
                self.program.columns = self.program.columns.max(i + 1);
                self.program.integer_columns.extend((op == Op::IntColumn(i)).then_some(i));
            }
            Op::Point(_, dimension) if self.program.nodes[dimension].varies == Varies::ByItem => {
                let rule = "it must be the same for all items";
                self.refuse(Error::invalid("a point's dimension", "different for each item", rule));
            }
            Op::Cell(table, _) => {
                self.parameters.check_knots(table).unwrap_or_else(|error| self.refuse(error));
            }
            Op::Draw(_) => {
                let strides = self.innermost().strides;
                self.laps |= strides > Site::LAP;
                if strides > Site::MOST_STEPS {
                    let rule = "it must be at most 2^42, so lower a cap; a branch counts for 4, and \
                                a distribution that rejects for up to 256";
                    self.refuse(Error::invalid(
                        "the product of the steps and caps of the loops around a draw",
                        strides,
                        rule,
                    ));
                }
            }
            _ => {}
        }
    }

    /// [`read`](Self::read), for an operation of a finished program. Whether that fused it with a
    /// product is part of its meaning, and is not decided again.
    pub(crate) fn copy(&mut self, op: Op, checked: bool) -> Id {
        let id = self.read(op, checked);
        self.settled.extend(matches!(op, Op::Binary(Binary::Add | Binary::Sub, _)).then_some(id));
        id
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
        self.entries += len.min(room);
        self.uncounted_array(len.min(room))
    }

    /// The same for a caller that counts the entries of those that turn out to be live.
    pub(crate) fn uncounted_array(&mut self, len: usize) -> ArrayId {
        let (array, scope) = (ArrayId::new(self.program.arrays.len()), self.innermost().scope);
        self.program.arrays.push(len);
        self.array_scopes.push(scope);
        self.innermost().statements.push(Statement::Clear(array));
        array
    }

    pub(crate) fn store(&mut self, array: ArrayId, index: Id, value: Id, checked: bool) {
        let store = Store { array, index, value, checked, origin: self.origin };
        self.innermost().statements.push(Statement::Store(store));
    }

    pub(crate) fn add(&mut self, tally: TallyId, bin: Id, weight: Id) {
        let addition = Addition { tally, bin, weight, origin: self.origin };
        self.innermost().statements.push(Statement::Add(addition));
    }

    /// Opens a loop, and gives its step and its state. Unless it is a branch, any `exit` has some
    /// value for `again`, which its end replaces.
    pub(crate) fn begin_loop(
        &mut self,
        steps: u32,
        exit: Option<Exit>,
        initial: &[Id],
    ) -> (Id, Vec<Id>) {
        let &mut Block { runs, strides, branch, .. } = self.innermost();
        let runs = runs.saturating_mul(if exit.is_some() { 1 } else { steps.into() });
        if exit.is_some() && !(1..=MAX_STEPS).contains(&steps) {
            self.refuse(Error::invalid("a loop's cap", steps, "it must be from 1 to 2^24"));
        } else if steps > MAX_STEPS || runs > MAX_NESTED_STEPS {
            let rule = "a loop may have 2^24 steps, and nested loops 2^32 together";
            self.refuse(Error::invalid("steps", steps, rule));
        }
        if self.blocks.len() > MAX_NESTING {
            let rule = format!("it must be at most {MAX_NESTING}");
            self.refuse(Error::invalid("the depth of the loops", self.blocks.len(), rule));
        }
        let step = Id::new(self.program.nodes.len());
        let header = Loop { steps, exit, step, carried: Vec::new(), body: Vec::new() };
        let branch =
            if exit.is_some_and(|exit| exit.again.is_none()) { self.blocks.len() } else { branch };
        self.open(runs, strides.saturating_mul(header.stride()), branch);
        self.innermost().header = Some(header);
        (self.value(Op::Step), initial.iter().map(|&initial| self.carry(initial)).collect())
    }

    /// Adds a part to the state of the innermost loop, from a value outside it.
    pub(crate) fn carry(&mut self, initial: Id) -> Id {
        let ty = if self.program.is_integer(initial) { Type::Integer } else { Type::Number };
        let current = self.value(Op::State(ty));
        let header = self.innermost().header.as_mut().expect("a loop is open");
        header.carried.push(Carried { initial, current, next: current, last: current });
        current
    }

    /// Whether the innermost loop's end needs a condition.
    pub(super) fn awaits_condition(&mut self) -> bool {
        self.innermost().header.as_ref().and_then(|header| header.exit?.again).is_some()
    }

    /// Closes the innermost loop, and gives its last state.
    pub(crate) fn end_loop(&mut self, next: &[Id], again: Option<Id>) -> Vec<Id> {
        let Some(Block { header: Some(mut inner), statements, .. }) = self.blocks.pop() else {
            unreachable!("a loop is open")
        };
        inner.exit = inner.exit.map(|exit| Exit { again, ..exit });
        if next.len() != inner.carried.len() {
            let rule =
                format!("each step must return the {} that it was given", inner.carried.len());
            self.refuse(Error::invalid("the loop state's length", next.len(), rule));
        }
        inner.body = statements;
        inner.carried.iter_mut().zip(next).for_each(|(carried, &next)| carried.next = next);
        inner
            .carried
            .iter_mut()
            .for_each(|carried| carried.last = self.value(self.program.nodes[carried.current].op));
        let last = inner.carried.iter().map(|carried| carried.last).collect();
        self.innermost().statements.push(Statement::Repeat(inner));
        last
    }

    /// The program just as it was built, and the sums that came from finished ones.
    pub(super) fn into_parts(mut self, outputs: Vec<Id>) -> Result<(Ir, Parameters, Vec<Id>)> {
        if outputs.is_empty() {
            self.refuse(Error::invalid("the number of outputs", 0, "it must be at least 1"));
        }
        let sites = self.program.sites[Sharing::Steps as usize].into_iter().max().unwrap_or(0);
        if self.laps && sites > 1 << Site::LAP_SHIFT {
            let rule = "it must be at most 2^16, where nested loops have over 2^34 steps together";
            self.refuse(Error::invalid("the number of draws of one kind in loops", sites, rule));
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
        let mut live = needed(&program);
        form_multiply_adds(&mut program, &mut live, &settled);
        if !keep_dead {
            remove_dead_code(&mut program, &live);
        }
        Ok((program, parameters))
    }
}
