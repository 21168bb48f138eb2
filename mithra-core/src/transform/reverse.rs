//! Reverse derivatives: the program, and then its statements backward, carrying *adjoints*.
//!
//! Within loops, the way forward saves on *tapes* what cannot be computed again: states, draws and
//! what arrays gave. The way back computes the rest of each step from those. A tape that it turns
//! out not to read is dead code.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Callee;
use super::activity::Variable;
use super::calculus::Calculus;
use super::import::Import;
use crate::program::builder::Builder;
use crate::program::flow::Marks;
use crate::program::ir::{
    ArrayId, Binary, Exit, Id, Ir, Loop, Node, Op, Statement, TableId, TallyId, Unary, Varies,
};

/// By the index of an old id: a value's adjoint so far, within one block.
type Adjoints = BTreeMap<usize, Id>;

/// Gives the program's outputs, and the adjoint of each parameter for the output `of`. Those of the
/// tables' entries are added to `tallies`.
pub(super) fn reverse(
    builder: &mut Builder,
    callee @ (program, _): Callee<'_>,
    (of, active): (Id, &Marks),
    tallies: &[(TableId, TallyId)],
) -> (Vec<Id>, HashMap<Variable, Id>) {
    let (import, one) = (Import::new(builder, callee), builder.literal(1.0));
    let values = vec![None; program.nodes.len()];
    let (tapes, arrays, found) = Default::default();
    let mut sweep =
        Sweep { builder, program, import, active, tallies, one, values, tapes, arrays, found };
    let constants = Vec::from_iter(
        program.values().filter(|(_, node)| node.varies == Varies::Never).map(|(id, _)| id),
    );
    constants.iter().for_each(|&id| sweep.compute(id, true));
    sweep.make_tapes(&program.body, None);
    sweep.forward(&program.body, None);
    let outputs = program.outputs.iter().map(|&id| sweep.get(id)).collect();

    let mut adjoints = Adjoints::new();
    sweep.gain(&mut adjoints, of, Some(one));
    sweep.backward(&program.body, None, &mut adjoints);
    constants.iter().rev().for_each(|&id| sweep.pass_on(id, &mut adjoints));
    (outputs, sweep.found)
}

struct Sweep<'a> {
    builder: &'a mut Builder,
    program: &'a Ir,
    import: Import<'a>,
    active: &'a Marks,
    tallies: &'a [(TableId, TallyId)],
    one: Id,
    /// By old id: its value in the block that is being built. The step of a loop that may be left
    /// stands, outside the loop, for how many steps were taken.
    values: Vec<Option<Id>>,
    /// By old id: an array with an entry for each run of its block, and for an integer three.
    tapes: HashMap<Id, Vec<ArrayId>>,
    /// On the way forward the arrays, and on the way back their adjoints.
    arrays: HashMap<ArrayId, ArrayId>,
    found: HashMap<Variable, Id>,
}

/// Whether a value costs much more to compute again than to keep.
fn is_dear(node: Node) -> bool {
    node.varies == Varies::ByItem
        && matches!(node.op, Op::Unary(Unary::NormalCdf | Unary::InverseNormal, _))
}

/// What a statement makes in its own block that the way back cannot compute, or had better not.
fn saved(program: &Ir, statement: &Statement) -> Vec<Id> {
    match statement {
        &Statement::Let(id)
            if matches!(program.nodes[id].op, Op::Draw(_) | Op::Load(..) | Op::Point(..)) =>
        {
            vec![id]
        }
        &Statement::Let(id) if is_dear(program.nodes[id]) => vec![id],
        Statement::Repeat(inner) => inner
            .carried
            .iter()
            .map(|part| part.last)
            .chain(inner.exit.and(Some(inner.step)))
            .collect(),
        _ => Vec::new(),
    }
}

impl Sweep<'_> {
    fn get(&self, id: Id) -> Id {
        self.values[id].expect("operands come before their users")
    }

    fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.builder.value(Op::Binary(op, [a, b]))
    }

    /// On the way back nothing is `checked`, since the outputs have been.
    fn compute(&mut self, id: Id, checked: bool) {
        let node = self.program.nodes[id];
        self.builder.origin = node.origin;
        let op = match self.import.op(self.builder, node.op).with_operands(|id| self.get(id)) {
            Op::Load(array, index) => Op::Load(self.arrays[&array], index),
            Op::Require(_, [.., value]) if !checked => return self.values[id] = Some(value),
            op => op,
        };
        self.values[id] = Some(self.builder.copy(op, checked && node.checked));
    }

    /// Within loops, a block runs up to `runs` times.
    fn make_tapes(&mut self, statements: &[Statement], runs: Option<usize>) {
        let make = |this: &mut Self, id: Id, runs: usize| {
            let count = if this.program.is_integer(id) { super::pieces::COUNT } else { 1 };
            this.tapes.insert(
                id,
                (0..count)
                    .map(|_| this.builder.uncounted_array(runs.clamp(1, u32::MAX as usize)))
                    .collect(),
            );
        };
        for statement in statements {
            runs.inspect(|&runs| {
                saved(self.program, statement).into_iter().for_each(|id| make(self, id, runs))
            });
            if let Statement::Repeat(inner) = statement {
                let runs = runs.unwrap_or(1).saturating_mul(inner.steps as usize);
                inner.carried.iter().for_each(|part| make(self, part.current, runs));
                self.make_tapes(&inner.body, Some(runs));
            }
        }
    }

    fn save(&mut self, id: Id, run: Id) {
        let value = self.get(id);
        let pieces = if self.program.is_integer(id) {
            super::pieces::split(self.builder, value)
        } else {
            vec![value]
        };
        self.tapes[&id]
            .iter()
            .zip(pieces)
            .for_each(|(&tape, piece)| self.builder.store(tape, run, piece, false));
    }

    fn restore(&mut self, id: Id, run: Id) {
        let pieces = Vec::from_iter(
            self.tapes[&id].iter().map(|&tape| self.builder.value(Op::Load(tape, run))),
        );
        self.values[id] = Some(if self.program.is_integer(id) {
            super::pieces::join(self.builder, &pieces)
        } else {
            pieces[0]
        });
    }

    /// The number of a run of a loop's body, among all of them.
    fn run(&mut self, inner: &Loop, outer: Option<Id>) -> Id {
        let (step, steps) = (self.get(inner.step), self.builder.literal(inner.steps.into()));
        outer.map_or(step, |outer| {
            let before = self.binary(Binary::Mul, outer, steps);
            self.binary(Binary::Add, before, step)
        })
    }

    fn forward(&mut self, statements: &[Statement], run: Option<Id>) {
        for statement in statements {
            match statement {
                &Statement::Let(id) => self.compute(id, true),
                &Statement::Clear(array) => {
                    _ = self.arrays.insert(array, self.builder.array(self.program.arrays[array]))
                }
                Statement::Store(store) => {
                    self.builder.origin = store.origin;
                    let (index, value) = (self.get(store.index), self.get(store.value));
                    self.builder.store(self.arrays[&store.array], index, value, store.checked);
                }
                Statement::Add(addition) => {
                    let (bin, weight) = (self.get(addition.bin), self.get(addition.weight));
                    self.builder.add(self.import.tallies[addition.tally], bin, weight);
                }
                Statement::Repeat(inner) => self.repeat_forward(inner, run),
            }
            run.inspect(|&run| {
                saved(self.program, statement).into_iter().for_each(|id| self.save(id, run))
            });
        }
    }

    fn repeat_forward(&mut self, inner: &Loop, outer: Option<Id>) {
        self.builder.origin = self.program.nodes[inner.step].origin;
        let mut initial = Vec::from_iter(inner.carried.iter().map(|part| self.get(part.initial)));
        initial.push(self.builder.literal(0.0));
        let exit = inner.exit.map(|exit| self.import.exit(exit, self.get(exit.enter)));
        let (step, current) = self.builder.begin_loop(inner.steps, exit, &initial);
        self.values[inner.step] = Some(step);
        let run = self.run(inner, outer);
        for (part, value) in inner.carried.iter().zip(current) {
            self.values[part.current] = Some(value);
            self.save(part.current, run);
        }
        self.forward(&inner.body, Some(run));
        let mut next = Vec::from_iter(inner.carried.iter().map(|part| self.get(part.next)));
        next.push(self.binary(Binary::Add, step, self.one));
        let again = inner.conditions().nth(1).map(|again| self.get(again));
        let mut last = self.builder.end_loop(&next, again);
        self.values[inner.step] = last.pop();
        inner
            .carried
            .iter()
            .zip(last)
            .for_each(|(part, value)| self.values[part.last] = Some(value));
    }

    /// Adds to a value's adjoint.
    fn gain(&mut self, adjoints: &mut Adjoints, id: Id, amount: Option<Id>) {
        if let Some(amount) = amount.filter(|_| self.active[id]) {
            let sum = adjoints
                .get(&id.index())
                .map_or(amount, |&so_far| self.binary(Binary::Add, so_far, amount));
            adjoints.insert(id.index(), sum);
        }
    }

    /// Passes a value's whole adjoint on to what it is made from.
    fn pass_on(&mut self, id: Id, adjoints: &mut Adjoints) {
        let Some(adjoint) = adjoints.remove(&id.index()) else { return };
        let Node { op, origin, .. } = self.program.nodes[id];
        self.builder.origin = origin;
        match op {
            Op::Param(param) => _ = self.found.insert(Variable::Param(param), adjoint),
            Op::Table(table, index) => {
                for &(_, tally) in self.tallies.iter().filter(|(wanted, _)| *wanted == table) {
                    self.builder.add(tally, self.get(index), adjoint);
                }
            }
            Op::Load(array, index) => {
                let (array, index) = (self.arrays[&array], self.get(index));
                let so_far = self.builder.value(Op::Load(array, index));
                let sum = self.binary(Binary::Add, so_far, adjoint);
                self.builder.store(array, index, sum, false);
            }
            _ => {
                for (place, &operand) in
                    op.operands().iter().enumerate().filter(|&(_, &id)| self.active[id])
                {
                    let (values, result) = (&self.values, self.get(id));
                    let value = |id: Id| values[id].expect("operands come before their users");
                    let tangents = std::array::from_fn(|i| (i == place).then_some(adjoint));
                    let calculus = Calculus::new(self.builder, self.program, self.one).backward();
                    let amount = calculus.tangent(op, value, tangents, result);
                    self.gain(adjoints, operand, amount);
                }
            }
        }
    }

    fn backward(&mut self, statements: &[Statement], run: Option<Id>, adjoints: &mut Adjoints) {
        for statement in statements {
            let saved = saved(self.program, statement);
            match (statement, run) {
                (&Statement::Clear(array), _) => {
                    self.arrays
                        .insert(array, self.builder.uncounted_array(self.program.arrays[array]));
                }
                (&Statement::Let(id), Some(_)) if saved.is_empty() => self.compute(id, false),
                (_, Some(run)) => saved.into_iter().for_each(|id| self.restore(id, run)),
                (_, None) => {}
            }
        }
        for statement in statements.iter().rev() {
            match statement {
                &Statement::Let(id) => self.pass_on(id, adjoints),
                Statement::Store(store) if self.active[store.array] => {
                    let (array, index) = (self.arrays[&store.array], self.get(store.index));
                    let (adjoint, zero) =
                        (self.builder.value(Op::Load(array, index)), self.builder.literal(0.0));
                    self.builder.store(array, index, zero, false);
                    self.gain(adjoints, store.value, Some(adjoint));
                }
                Statement::Repeat(inner) => self.repeat_backward(inner, run, adjoints),
                Statement::Clear(_) | Statement::Store(_) | Statement::Add(_) => {}
            }
        }
    }

    fn repeat_backward(&mut self, inner: &Loop, outer: Option<Id>, adjoints: &mut Adjoints) {
        let zero = self.builder.literal(0.0);
        let parts = Vec::from_iter(inner.carried.iter().filter(|part| self.active[part.current]));
        let initial = Vec::from_iter(
            parts.iter().map(|part| adjoints.remove(&part.last.index()).unwrap_or(zero)),
        );
        // A branch needs no tape of its own: its condition and its first state are at hand.
        let is_branch = inner.exit.is_some_and(|exit| exit.again.is_none());
        let taken = if inner.exit.is_some() && !is_branch {
            self.get(inner.step)
        } else {
            self.builder.literal(inner.steps.into())
        };
        let exit = inner.exit.map(|exit| {
            let enter =
                if is_branch { self.get(exit.enter) } else { self.builder.condition(taken) };
            Exit { enter, again: exit.again.and(Some(enter)), cap: None }
        });
        let last_step = self.binary(Binary::Sub, taken, self.one);
        let (undone, current) = self.builder.begin_loop(inner.steps, exit, &initial);
        let step = self.binary(Binary::Sub, last_step, undone);
        self.values[inner.step] = Some(step);
        let run = self.run(inner, outer);
        for part in &inner.carried {
            match is_branch {
                true => self.values[part.current] = Some(self.get(part.initial)),
                false => self.restore(part.current, run),
            }
        }

        let mut within = Adjoints::new();
        parts
            .iter()
            .zip(current)
            .for_each(|(part, adjoint)| self.gain(&mut within, part.next, Some(adjoint)));
        self.backward(&inner.body, Some(run), &mut within);
        let mut next = Vec::from_iter(
            parts.iter().map(|part| within.remove(&part.current.index()).unwrap_or(zero)),
        );
        // What is left is that of values from outside, and is added up over the steps.
        for (index, &amount) in &within {
            let so_far = self.builder.carry(adjoints.remove(index).unwrap_or(zero));
            next.push(self.binary(Binary::Add, so_far, amount));
        }
        let again = exit.and_then(|exit| exit.again).map(|_| self.builder.condition(step));
        let last = self.builder.end_loop(&next, again);
        adjoints.extend(within.into_keys().zip(last[parts.len()..].iter().copied()));
        parts
            .iter()
            .zip(last)
            .for_each(|(part, adjoint)| self.gain(adjoints, part.initial, Some(adjoint)));
    }
}
