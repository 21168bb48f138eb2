//! Keeps a bad index, a broken rule or a loop that was cut short from reaching a result.
//!
//! Engines clamp every index, and stop at every cap. So a program that cannot be shown to be sound is
//! run in a *guarded* form. Each value that may depend on a bad one has a *fault* beside it: 0, or a
//! code for what was wrong. A fault that reaches a loop's condition or a tally *stops* the item, as
//! does a cap: it then enters no more loops, so that caps never multiply. The item's fault is one
//! more output. No bits of an item without one change.

use std::sync::Arc;

use super::checks::{Checks, Target};
use super::evaluate;
use super::flow::{Flow, Marks, Part};
use super::ir::{
    Addition, ArrayId, Binary, Carried, Exit, Id, Integral, Ir, Loop, Node, Op, Origin, Statement,
    Store, Ternary, Type, Varies, walk,
};
use super::launch::{Bound, Feed};
use super::verify::check_pass;
use crate::error::Result;

/// What a fault holds in place of a number that is 0.
const FOR_ZERO: f64 = f32::from_bits(1) as f64;

/// What a fault holds.
#[derive(Clone, Copy, PartialEq)]
enum Report {
    /// 1, which is all that a run needs to know.
    Any,
    /// One more than the check's place in [`Guard::targets`].
    Check,
    /// The number that was checked.
    Number,
}

impl Bound {
    /// The guarded form for paths below `end`, if any output could have a fault.
    pub(crate) fn guarded(&self, end: u64) -> Option<&Self> {
        let rounds = end > Target::Index.len(self);
        let build = || Some(Arc::new(build(self, rounds, Report::Any)?.0));
        self.guards[usize::from(rounds)].get_or_init(build).as_deref()
    }

    /// The outputs of one item, or what it did wrong and on which line.
    pub(crate) fn checked_item(&self, feed: Feed<'_>, position: u64) -> Result<Vec<f64>> {
        self.check(feed)?;
        let end = (feed.first_path + position).saturating_add(1);
        let guarded = self.guarded(end);
        let mut outputs = evaluate::item(guarded.unwrap_or(self), feed, position)?;
        if guarded.is_none() || outputs.pop() == Some(0.0) {
            return Ok(outputs);
        }
        let run = |report| {
            let (guarded, targets) = build(self, end > Target::Index.len(self), report)
                .expect("only a guarded kernel has faults");
            evaluate::item(&guarded, feed, position).map(|all| (all[all.len() - 1], targets))
        };
        let ((code, targets), (number, _)) = (run(Report::Check)?, run(Report::Number)?);
        let (target, origin) = targets[code as usize - 1];
        Err(target.refusal(self, if number == FOR_ZERO { 0.0 } else { number }).traced_at(origin))
    }
}

/// Takes the fault off each item's `width` outputs, or gives the first item that has one.
pub(crate) fn strip(outputs: &mut Vec<f64>, width: usize) -> Result<(), usize> {
    let rows = outputs.len() / (width + 1);
    for row in 0..rows {
        let first = row * (width + 1);
        if outputs[first + width] != 0.0 {
            return Err(row);
        }
        outputs.copy_within(first..first + width, row * width);
    }
    outputs.truncate(rows * width);
    Ok(())
}

fn build(kernel: &Bound, rounds: bool, report: Report) -> Option<(Bound, Vec<(Target, Origin)>)> {
    let old = &*kernel.program;
    let checked = |node: &Node| node.checked && (rounds || node.op != Op::Index);
    if old.arrays.is_empty() && old.rules.is_empty() && !old.nodes.iter().any(checked) {
        return None;
    }
    let checks = Checks::new(kernel, rounds);
    let read = old.values().filter(|&(id, _)| checks.of_value(id).is_some());
    let mut seeds = Vec::from_iter(read.map(|(id, _)| Part::Value(id)));
    walk(&old.body, &mut |statement| {
        if let Statement::Store(store) = statement {
            seeds.extend(checks.of_store(store).map(|_| Part::Array(store.array)));
        }
    });
    let suspect = if seeds.is_empty() {
        Marks::new(old, false)
    } else {
        Flow::to_users(old).reach(seeds, |_| true)
    };
    if !old.outputs.iter().any(|&id| suspect[id]) && !may_stop(&old.body, &suspect) {
        return None;
    }

    let mut program = Ir { body: Vec::new(), ..old.clone() };
    let mut guard = Guard {
        checks,
        report,
        arrays: Vec::new(),
        faults: vec![None; old.nodes.len()],
        stopped: None,
        targets: Vec::new(),
        zero: program.push(Op::Literal(0), false, None),
        program,
        suspect,
    };
    guard.add_arrays();
    old.values()
        .filter(|(_, node)| node.varies == Varies::Never)
        .for_each(|(id, _)| guard.value(id));
    guard.block(&old.body);
    let faults = Vec::from_iter(old.outputs.iter().map(|&id| guard.faults[id]));
    let fault = guard.first([guard.stopped].into_iter().chain(faults))?;
    let Guard { mut program, targets, .. } = guard;
    program.outputs.push(fault);
    check_pass("guarding", &program);
    let programs = [kernel.traced.clone(), program.into()];
    Some((Bound::new(programs, kernel.parameters.clone(), kernel.seed, kernel.precision), targets))
}

/// Whether any of these statements may stop an item.
fn may_stop(statements: &[Statement], suspect: &Marks) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::Add(addition) => suspect[addition.bin] || suspect[addition.weight],
        Statement::Repeat(inner) => {
            inner.exit.is_some_and(|exit| exit.cap.is_some())
                || inner.conditions().any(|id| suspect[id])
                || may_stop(&inner.body, suspect)
        }
        Statement::Let(_) | Statement::Clear(_) | Statement::Store(_) => false,
    })
}

/// The arrays that hold one array's faults.
#[derive(Clone, Copy, Default)]
struct Shadow {
    /// Those of the values in it.
    entries: Option<ArrayId>,
    /// One entry, for that of any index that was written at.
    whole: Option<ArrayId>,
}

struct Guard<'a> {
    checks: Checks<'a>,
    report: Report,
    /// What may have a fault.
    suspect: Marks,
    /// By id: the value that is its fault. `None` is 0, and costs nothing.
    faults: Vec<Option<Id>>,
    /// The fault that has stopped the item so far.
    stopped: Option<Id>,
    arrays: Vec<Shadow>,
    targets: Vec<(Target, Origin)>,
    /// Its body is the innermost block so far.
    program: Ir,
    zero: Id,
}

impl Guard<'_> {
    fn node(&mut self, op: Op) -> Id {
        let id = self.program.push(op, false, None);
        if self.program.nodes[id].has_statement() {
            self.program.body.push(Statement::Let(id));
        }
        id
    }

    fn literal(&mut self, value: f64) -> Id {
        self.node(Op::Literal(value.to_bits()))
    }

    fn select(&mut self, condition: Id, yes: Option<Id>, no: Option<Id>) -> Option<Id> {
        if yes == no {
            return yes;
        }
        let [yes, no] = [yes, no].map(|fault| fault.unwrap_or(self.zero));
        Some(self.node(Op::Ternary(Ternary::Select, [condition, yes, no])))
    }

    /// `yes` where there is a `fault`, and `no` elsewhere.
    fn at_fault(&mut self, fault: Id, yes: Option<Id>, no: Option<Id>) -> Option<Id> {
        let sound = self.node(Op::Binary(Binary::Equal, [fault, self.zero]));
        self.select(sound, no, yes)
    }

    /// The first of these that is not 0.
    fn first(&mut self, faults: impl IntoIterator<Item = Option<Id>>) -> Option<Id> {
        faults.into_iter().fold(None, |earlier, later| match earlier.zip(later) {
            Some((a, b)) if a != b && self.report == Report::Any => {
                Some(self.node(Op::Binary(Binary::Max, [a, b])))
            }
            Some((a, b)) if a != b => self.at_fault(a, earlier, later),
            _ => earlier.or(later),
        })
    }

    /// The fault of a check that has failed.
    fn report(&mut self, target: Target, number: Id, origin: Origin) -> Option<Id> {
        self.targets.push((target, origin));
        match self.report {
            Report::Any => Some(self.literal(1.0)),
            Report::Check => Some(self.literal(self.targets.len() as f64)),
            Report::Number => {
                let for_zero = self.literal(FOR_ZERO);
                self.at_fault(number, Some(number), Some(for_zero))
            }
        }
    }

    fn check(&mut self, check: Option<(Target, Id)>, origin: Origin) -> Option<Id> {
        let (target, number) = check?;
        let holds = if let Target::Rule(_, holds) = target {
            holds
        } else {
            let len = self.literal(target.len(self.checks.kernel) as f64);
            let above = self.node(Op::Binary(Binary::AtMost, [self.zero, number]));
            let below = self.node(Op::Binary(Binary::Less, [number, len]));
            self.node(Op::Binary(Binary::And, [above, below]))
        };
        let report = self.report(target, number, origin);
        self.select(holds, None, report)
    }

    fn stop(&mut self, fault: Option<Id>) {
        self.stopped = self.first([self.stopped, fault]);
    }

    fn unless_stopped(&mut self, condition: Id) -> Id {
        let Some(stopped) = self.stopped else { return condition };
        let sound = self.node(Op::Binary(Binary::Equal, [stopped, self.zero]));
        self.node(Op::Binary(Binary::And, [condition, sound]))
    }

    fn add_arrays(&mut self) {
        let old = &self.checks.kernel.program;
        self.arrays = vec![Shadow::default(); old.arrays.len()];
        walk(&old.body, &mut |statement| {
            let Statement::Store(store @ Store { array, index, value, .. }) = statement else {
                return;
            };
            let (array, index, value) = (*array, *index, *value);
            let mut new = |len| {
                self.program.arrays.push(len);
                ArrayId::new(self.program.arrays.len() - 1)
            };
            if self.suspect[value] {
                self.arrays[array].entries.get_or_insert_with(|| new(old.arrays[array]));
            }
            if self.suspect[index] || self.checks.of_store(store).is_some() {
                self.arrays[array].whole.get_or_insert_with(|| new(1));
            }
        });
    }

    fn value(&mut self, id: Id) {
        if !self.suspect[id] {
            return;
        }
        let Node { op, origin, .. } = self.program.nodes[id];
        let own = self.check(self.checks.of_value(id), origin);
        let mut faults = Vec::from_iter(op.operands().iter().map(|&id| self.faults[id]));
        match op {
            Op::Ternary(Ternary::Select, [condition, ..])
            | Op::Integral(Integral::Select, [condition, ..]) => {
                faults = vec![faults[0], self.select(condition, faults[1], faults[2])];
            }
            Op::Binary(op @ (Binary::And | Binary::Or), [a, b]) => {
                // A side is of no account if the other is sound and settles the answer.
                let mut unless_settled = |other, fault| match op {
                    Binary::And => self.select(other, fault, None),
                    _ => self.select(other, None, fault),
                };
                let (left, right) = (unless_settled(b, faults[0]), unless_settled(a, faults[1]));
                let both = faults[1].and_then(|other| self.at_fault(other, faults[0], None));
                faults = vec![both, left, right];
            }
            Op::Load(array, index) => {
                let Shadow { entries, whole } = self.arrays[array];
                let whole = whole.map(|whole| self.node(Op::Load(whole, self.zero)));
                faults.extend([
                    whole,
                    own,
                    entries.map(|entries| self.node(Op::Load(entries, index))),
                ]);
            }
            _ => faults.push(own),
        }
        self.faults[id] = self.first(faults);
    }

    fn store(&mut self, array: ArrayId, index: Id, fault: Option<Id>) {
        let value = fault.unwrap_or(self.zero);
        self.program.body.push(Statement::Store(Store {
            array,
            index,
            value,
            checked: false,
            origin: None,
        }));
    }

    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            if !matches!(statement, Statement::Repeat(_)) {
                self.program.body.push(statement.clone());
            }
            match *statement {
                Statement::Let(id) => self.value(id),
                Statement::Clear(array) => {
                    let Shadow { entries, whole } = self.arrays[array];
                    self.program
                        .body
                        .extend(entries.into_iter().chain(whole).map(Statement::Clear));
                }
                Statement::Store(store @ Store { array, index, value, origin, .. }) => {
                    let Shadow { entries, whole } = self.arrays[array];
                    if let Some(entries) = entries {
                        self.store(entries, index, self.faults[value]);
                    }
                    if let Some(whole) = whole {
                        let before = self.node(Op::Load(whole, self.zero));
                        let own = self.check(self.checks.of_store(&store), origin);
                        let fault = self.first([Some(before), self.faults[index], own]);
                        self.store(whole, self.zero, fault);
                    }
                }
                Statement::Add(Addition { bin, weight, .. }) => {
                    // A weight of 0 goes nowhere.
                    let misplaced =
                        self.faults[bin].and_then(|fault| self.at_fault(weight, Some(fault), None));
                    self.stop(self.faults[weight]);
                    self.stop(misplaced);
                }
                Statement::Repeat(ref inner) => self.repeat(inner),
            }
        }
    }

    fn state(&mut self) -> Id {
        self.node(Op::State(Type::Number))
    }

    /// One more part of the state of the loop whose body has just ended.
    fn carried(&mut self, [initial, current, next]: [Option<Id>; 3]) -> Carried {
        let [initial, current, next] = [initial, current, next].map(|id| id.unwrap_or(self.zero));
        Carried { initial, current, next, last: self.state() }
    }

    fn repeat(&mut self, inner: &Loop) {
        let mut exit = inner.exit;
        if let Some(Exit { enter, .. }) = &mut exit {
            self.stop(self.faults[*enter]);
            *enter = self.unless_stopped(*enter);
        }
        let suspects = Vec::from_iter(inner.carried.iter().filter(|c| self.suspect[c.current]));
        for part in &suspects {
            self.faults[part.current] = Some(self.state());
        }
        let stops = may_stop(&inner.body, &self.suspect)
            || inner.conditions().skip(1).any(|id| self.suspect[id]);
        let (before, within) = (self.stopped, stops.then(|| self.state()));
        self.stopped = within.or(before);

        let outer = std::mem::take(&mut self.program.body);
        self.block(&inner.body);
        if let Some(Exit { again: Some(again), .. }) = exit.as_mut().filter(|_| stops) {
            self.stop(self.faults[*again]);
            *again = self.unless_stopped(*again);
        }
        let (body, mut carried) =
            (std::mem::replace(&mut self.program.body, outer), inner.carried.clone());

        for part in suspects {
            carried.push(
                self.carried([part.initial, part.current, part.next].map(|id| self.faults[id])),
            );
            self.faults[part.last] = carried.last().map(|part| part.last);
        }
        if stops {
            carried.push(self.carried([before, within, self.stopped]));
            self.stopped = carried.last().map(|part| part.last);
        }
        let cut = exit.and_then(|exit| exit.cap.zip(exit.again)).map(|(cap, again)| {
            let current = self.state();
            (cap, self.carried([None, Some(current), Some(again)]))
        });
        carried.extend(cut.map(|(_, part)| part));
        self.program.body.push(Statement::Repeat(Loop { carried, body, exit, ..*inner }));
        if let Some((cap, Carried { last: would_go_on, .. })) = cut {
            let steps = self.literal(inner.steps.into());
            let report =
                self.report(Target::Cap(cap), steps, self.program.nodes[inner.step].origin);
            let fault = self.at_fault(would_go_on, report, None);
            self.stop(fault);
        }
    }
}
