//! Keeps an index that is out of range from reaching a result.
//!
//! Engines clamp every index. So a program with an index that cannot be shown to be in range is run
//! in a *guarded* form. Each value that may depend on that read has a *fault* beside it: 0, or a
//! code for what was read wrongly. The outputs' fault is one more output. No value's bits change.

use std::sync::Arc;

use super::flow::{downstream, walk};
use super::ir::{Binary, Carried, Id, Loop, Node, Op, Program, Statement, Ternary, Varies};
use super::launch::{Bound, Feed};
use super::spans::{Span, spans};
use super::{Precision, evaluate};
use crate::error::Result;

/// What an index is checked against.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Table(usize),
    Array(usize),
    Net(usize),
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

/// What a fault holds. Either is never 0, since 0 is always in range.
#[derive(Clone, Copy)]
enum Report {
    /// One more than the target's place in [`Builder::targets`].
    Code,
    Index,
}

impl Bound {
    /// The guarded form for paths below `end`, if any output could have a fault.
    pub(crate) fn guarded(&self, end: u64) -> Option<&Self> {
        let rounds = end > Target::Index.len(self);
        let build = || Some(Arc::new(build(self, rounds, Report::Code)?.0));
        self.guards[usize::from(rounds)].get_or_init(build).as_deref()
    }

    /// What an item read wrongly, and at which index, given the code of its fault.
    pub(crate) fn offence(
        &self,
        code: f64,
        end: u64,
        feed: Feed<'_>,
        position: u64,
    ) -> Result<(Target, f64)> {
        let (guarded, targets) = build(self, end > Target::Index.len(self), Report::Index)
            .expect("only a guarded kernel has faults");
        let index = evaluate::item(&guarded, feed, position)?[self.program.outputs.len()];
        Ok((targets[code as usize - 1], index))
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
        let node = self.kernel.program.nodes.get(id).filter(|node| node.checked)?;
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
    fn of_store(&self, statement: &Statement) -> Option<(Target, Id)> {
        let &Statement::Store { array, index, checked: true, .. } = statement else { return None };
        let target = Target::Array(array);
        self.may_leave(target, self.spans[index]).then_some((target, index))
    }
}

fn build(kernel: &Bound, rounds: bool, report: Report) -> Option<(Bound, Vec<Target>)> {
    let (old, ids) = (&*kernel.program, kernel.program.nodes.len());
    let checked = |node: &Node| node.checked && (rounds || node.op != Op::Index);
    if old.arrays.is_empty() && !old.nodes.iter().any(checked) {
        return None;
    }
    let checks = Checks { kernel, spans: spans(kernel), rounds };
    let mut seeds =
        Vec::from_iter((0..ids + old.arrays.len()).map(|id| checks.of_value(id).is_some()));
    walk(&old.body, &mut |statement| {
        if let Some((Target::Array(array), _)) = checks.of_store(statement) {
            seeds[ids + array] = true;
        }
    });
    let suspect = seeds.contains(&true).then(|| downstream(old, |id| seeds[id], |_| true))?;
    old.outputs.iter().find(|&&id| suspect[id])?;

    let mut builder = Builder {
        checks,
        report,
        arrays: Vec::new(),
        faults: vec![None; ids],
        targets: Vec::new(),
        program: Program { body: Vec::new(), ..old.clone() },
        zero: ids,
        suspect,
    };
    builder.literal(0.0);
    builder.add_arrays();
    (0..ids).filter(|&id| old.nodes[id].varies == Varies::Never).for_each(|id| builder.value(id));
    builder.block(&old.body);
    let faults = Vec::from_iter(old.outputs.iter().map(|&id| builder.faults[id]));
    let fault = builder.first(faults)?;
    let Builder { mut program, targets, .. } = builder;
    program.outputs.push(fault);
    let (param, tables) = (|id: Id, _| kernel.constants[id], kernel.tables.clone());
    Some((Bound::new(program.into(), param, tables, kernel.seed, kernel.precision), targets))
}

/// The arrays that hold one array's faults.
#[derive(Clone, Copy, Default)]
struct Shadow {
    /// Those of the values in it.
    entries: Option<usize>,
    /// One entry, for that of any index that was written at.
    whole: Option<usize>,
}

struct Builder<'a> {
    checks: Checks<'a>,
    report: Report,
    /// By id, then by array: whether it may have a fault.
    suspect: Vec<bool>,
    /// By id: the value that is its fault. `None` is 0, and costs nothing.
    faults: Vec<Option<Id>>,
    arrays: Vec<Shadow>,
    targets: Vec<Target>,
    /// Its body is the innermost block so far.
    program: Program,
    zero: Id,
}

impl Builder<'_> {
    fn node(&mut self, op: Op) -> Id {
        let operands = op.operands().iter().map(|&id| self.program.nodes[id].varies);
        let varies = match op {
            Op::Looped | Op::Load(..) => Varies::ByItem,
            _ => operands.max().unwrap_or(Varies::Never),
        };
        let id = self.program.nodes.len();
        self.program.nodes.push(Node { op, varies, checked: false });
        if varies != Varies::Never && op != Op::Looped {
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

    /// The first of these that is not 0.
    fn first(&mut self, faults: impl IntoIterator<Item = Option<Id>>) -> Option<Id> {
        faults.into_iter().fold(None, |earlier, later| match earlier.zip(later) {
            Some((fault, _)) => self.select(fault, earlier, later),
            None => earlier.or(later),
        })
    }

    fn check(&mut self, check: Option<(Target, Id)>) -> Option<Id> {
        let (target, index) = check?;
        self.targets.push(target);
        let len = self.literal(target.len(self.checks.kernel) as f64);
        let above = self.node(Op::Binary(Binary::AtMost, [self.zero, index]));
        let below = self.node(Op::Binary(Binary::Less, [index, len]));
        let inside = self.node(Op::Binary(Binary::And, [above, below]));
        let report = match self.report {
            Report::Code => self.literal(self.targets.len() as f64),
            Report::Index => index,
        };
        self.select(inside, None, Some(report))
    }

    fn add_arrays(&mut self) {
        let old = &self.checks.kernel.program;
        self.arrays = vec![Shadow::default(); old.arrays.len()];
        walk(&old.body, &mut |statement| {
            let &Statement::Store { array, index, value, .. } = statement else { return };
            let mut new = |len| {
                self.program.arrays.push(len);
                self.program.arrays.len() - 1
            };
            if self.suspect[value] {
                self.arrays[array].entries.get_or_insert_with(|| new(old.arrays[array]));
            }
            if self.suspect[index] || self.checks.of_store(statement).is_some() {
                self.arrays[array].whole.get_or_insert_with(|| new(1));
            }
        });
    }

    fn value(&mut self, id: Id) {
        if !self.suspect[id] {
            return;
        }
        let (op, own) = (self.program.nodes[id].op, self.check(self.checks.of_value(id)));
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
                let both = faults[1].and_then(|other| self.select(other, faults[0], None));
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

    fn store(&mut self, array: usize, index: Id, fault: Option<Id>) {
        let value = fault.unwrap_or(self.zero);
        self.program.body.push(Statement::Store { array, index, value, checked: false });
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
                Statement::Store { array, index, value, .. } => {
                    let Shadow { entries, whole } = self.arrays[array];
                    if let Some(entries) = entries {
                        self.store(entries, index, self.faults[value]);
                    }
                    if let Some(whole) = whole {
                        let before = self.node(Op::Load(whole, self.zero));
                        let own = self.check(self.checks.of_store(statement));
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
            self.faults[carried.current] = Some(self.node(Op::Looped));
        }
        let outer = std::mem::take(&mut self.program.body);
        self.block(&inner.body);
        let (body, mut carried) =
            (std::mem::replace(&mut self.program.body, outer), inner.carried.clone());
        for part in suspects {
            self.faults[part.last] = Some(self.node(Op::Looped));
            let [initial, current, next, last] = [part.initial, part.current, part.next, part.last]
                .map(|id| self.faults[id].unwrap_or(self.zero));
            carried.push(Carried { initial, current, next, last });
        }
        self.program.body.push(Statement::Repeat(Loop { carried, body, ..*inner }));
    }
}
