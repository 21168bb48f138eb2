//! Keeps an index that is out of range from reaching a result.
//!
//! Engines clamp every index. So a program with an index that cannot be shown to be in range is run
//! in a *guarded* form. Each value that may depend on that read has a *fault* beside it: 0, or a
//! code for what was read wrongly. The outputs' fault is one more output. No value's bits change.

use std::sync::Arc;

use super::flow::{Flow, Marks, Part};
use super::ir::{
    ArrayId, Binary, Carried, Id, Ir, Loop, NetId, Node, Op, Origin, Statement, Store, TableId,
    Ternary, Varies, walk,
};
use super::launch::{Bound, Feed};
use super::spans::{Span, spans};
use super::verify::check_pass;
use super::{Precision, evaluate};
use crate::error::Result;

/// What an index is checked against.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Table(TableId),
    Array(ArrayId),
    Net(NetId),
    /// The whole numbers that the kernel's precision holds.
    Index,
}

impl Target {
    /// An index must be below this.
    pub(crate) fn len(self, kernel: &Bound) -> u64 {
        match (self, kernel.precision) {
            (Self::Table(table), _) => kernel.tables[table].len() as u64,
            (Self::Array(array), _) => kernel.program.arrays[array] as u64,
            (Self::Net(net), _) => kernel.program.nets[net].0.dimensions() as u64,
            (Self::Index, Precision::F32) => 1 << f32::MANTISSA_DIGITS,
            (Self::Index, Precision::F64) => 1 << f64::MANTISSA_DIGITS,
        }
    }
}

/// What a fault holds. None is ever 0, since 0 is always in range.
#[derive(Clone, Copy, PartialEq)]
enum Report {
    /// 1, which is all that a run needs to know.
    Any,
    /// One more than the check's place in [`Guard::targets`].
    Check,
    Index,
}

impl Bound {
    /// The guarded form for paths below `end`, if any output could have a fault.
    pub(crate) fn guarded(&self, end: u64) -> Option<&Self> {
        let rounds = end > Target::Index.len(self);
        let build = || Some(Arc::new(build(self, rounds, Report::Any)?.0));
        self.guards[usize::from(rounds)].get_or_init(build).as_deref()
    }

    /// What an item with a fault read wrongly, on which line, and at which index.
    pub(crate) fn offence(
        &self,
        end: u64,
        feed: Feed<'_>,
        position: u64,
    ) -> Result<(Target, Origin, f64)> {
        let run = |report| {
            let (guarded, targets) = build(self, end > Target::Index.len(self), report)
                .expect("only a guarded kernel has faults");
            evaluate::item(&guarded, feed, position).map(|all| (all[all.len() - 1], targets))
        };
        let ((code, targets), (index, _)) = (run(Report::Check)?, run(Report::Index)?);
        let (target, origin) = targets[code as usize - 1];
        Ok((target, origin, index))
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

/// The checks that a kernel still needs when it is run.
struct Checks<'a> {
    kernel: &'a Bound,
    spans: Vec<Span>,
    /// Whether some item's index is too large to be exact.
    rounds: bool,
}

impl Checks<'_> {
    fn may_leave(&self, target: Target, span: Span) -> bool {
        span.is_none_or(|[least, most]| least < 0.0 || most >= target.len(self.kernel) as f64)
    }

    /// The target and the index of a read that may be out of range.
    fn of_value(&self, id: Id) -> Option<(Target, Id)> {
        let node = Some(&self.kernel.program.nodes[id]).filter(|node| node.checked)?;
        let (target, index) = match node.op {
            Op::Table(table, index) => (Target::Table(table), index),
            Op::Load(array, index) => (Target::Array(array), index),
            Op::Point(net, dimension) => (Target::Net(net), dimension),
            _ => return self.rounds.then_some((Target::Index, id)),
        };
        // What never varies is read in `f64`, before its index is rounded.
        let exact = (node.varies == Varies::Never).then(|| self.kernel.constants[index]);
        let span = exact.map_or(self.spans[index], |x| x.is_finite().then_some([x; 2]));
        self.may_leave(target, span).then_some((target, index))
    }

    /// The same for a write.
    fn of_store(&self, store: &Store) -> Option<(Target, Id)> {
        let target = Target::Array(store.array);
        (store.checked && self.may_leave(target, self.spans[store.index]))
            .then_some((target, store.index))
    }
}

fn build(kernel: &Bound, rounds: bool, report: Report) -> Option<(Bound, Vec<(Target, Origin)>)> {
    let old = &*kernel.program;
    let checked = |node: &Node| node.checked && (rounds || node.op != Op::Index);
    if old.arrays.is_empty() && !old.nodes.iter().any(checked) {
        return None;
    }
    let checks = Checks { kernel, spans: spans(kernel), rounds };
    let read = old.values().filter(|&(id, _)| checks.of_value(id).is_some());
    let mut seeds = Vec::from_iter(read.map(|(id, _)| Part::Value(id)));
    walk(&old.body, &mut |statement| {
        if let Statement::Store(store) = statement {
            seeds.extend(checks.of_store(store).map(|_| Part::Array(store.array)));
        }
    });
    let suspect = (!seeds.is_empty()).then(|| Flow::to_users(old).reach(seeds, |_| true))?;
    old.outputs.iter().find(|&&id| suspect[id])?;

    let mut program = Ir { body: Vec::new(), ..old.clone() };
    let mut guard = Guard {
        checks,
        report,
        arrays: Vec::new(),
        faults: vec![None; old.nodes.len()],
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
    let fault = guard.first(faults)?;
    let Guard { mut program, targets, .. } = guard;
    program.outputs.push(fault);
    check_pass("guarding", &program);
    let programs = [kernel.traced.clone(), program.into()];
    Some((Bound::new(programs, kernel.parameters.clone(), kernel.seed, kernel.precision), targets))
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

    fn check(&mut self, check: Option<(Target, Id)>, origin: Origin) -> Option<Id> {
        let (target, index) = check?;
        self.targets.push((target, origin));
        let len = self.literal(target.len(self.checks.kernel) as f64);
        let above = self.node(Op::Binary(Binary::AtMost, [self.zero, index]));
        let below = self.node(Op::Binary(Binary::Less, [index, len]));
        let inside = self.node(Op::Binary(Binary::And, [above, below]));
        let report = match self.report {
            Report::Any => self.literal(1.0),
            Report::Check => self.literal(self.targets.len() as f64),
            Report::Index => index,
        };
        self.select(inside, None, Some(report))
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
            Op::Ternary(Ternary::Select, [condition, ..]) => {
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
                Statement::Repeat(ref inner) => self.repeat(inner),
            }
        }
    }

    fn repeat(&mut self, inner: &Loop) {
        let suspects = Vec::from_iter(inner.carried.iter().filter(|c| self.suspect[c.current]));
        for carried in &suspects {
            self.faults[carried.current] = Some(self.node(Op::State));
        }
        let outer = std::mem::take(&mut self.program.body);
        self.block(&inner.body);
        let (body, mut carried) =
            (std::mem::replace(&mut self.program.body, outer), inner.carried.clone());
        for part in suspects {
            self.faults[part.last] = Some(self.node(Op::State));
            let [initial, current, next, last] = [part.initial, part.current, part.next, part.last]
                .map(|id| self.faults[id].unwrap_or(self.zero));
            carried.push(Carried { initial, current, next, last });
        }
        self.program.body.push(Statement::Repeat(Loop { carried, body, ..*inner }));
    }
}
