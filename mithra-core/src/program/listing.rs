//! A program as a flat list of lines, which is both what is printed and what is stored.
//!
//! Values are numbered in the order in which the lines make them, and so are arrays.

use super::flow::needed;
use super::ir::{Id, Ir, Op, Origin, RuleId, Statement, TallyId, Varies};

/// What a line does.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Makes one value.
    Compute(Op),
    /// Makes an array of this length.
    Array(usize),
    /// Takes an index and a value.
    Store,
    /// Opens a loop of this many steps. It takes the first state, and makes the step and the state.
    Repeat(u32),
    /// The same, with a condition before the state, and any rule for its cap.
    While(u32, Option<RuleId>),
    /// The same for a branch.
    When,
    /// Closes any of those. It takes a `While`'s condition and the next state, and makes the last.
    End,
    /// Takes a bin and a weight.
    Add(TallyId),
    /// Takes the outputs.
    Return,
}

pub(super) struct Line {
    pub(super) action: Action,
    /// The number of the array that it uses.
    pub(super) array: Option<usize>,
    pub(super) operands: Vec<Id>,
    pub(super) results: Vec<Id>,
    checked: bool,
    pub(super) origin: Origin,
}

impl Line {
    fn new(action: Action, operands: Vec<Id>, results: Vec<Id>) -> Self {
        Self { action, array: None, operands, results, checked: true, origin: None }
    }

    /// An access whose index is not checked has a prefix.
    pub(super) fn name(&self) -> String {
        let (prefix, name) = match self.action {
            Action::Compute(op @ Op::Index) => ("rounded_", op.definition().name),
            Action::Compute(op @ (Op::Table(..) | Op::Point(..) | Op::Load(..))) => {
                ("clamped_", op.definition().name)
            }
            Action::Compute(op) => ("", op.definition().name),
            Action::Array(_) => ("", "array"),
            Action::Store => ("clamped_", "store"),
            Action::Repeat(_) => ("", "repeat"),
            Action::While(..) => ("", "while"),
            Action::When => ("", "when"),
            Action::End => ("", "end"),
            Action::Add(_) => ("", "tally"),
            Action::Return => ("", "return"),
        };
        if self.checked { name.to_owned() } else { format!("{prefix}{name}") }
    }

    /// The one number that it has besides its operands, if any.
    pub(super) fn setting(&self) -> Option<u64> {
        let number = match self.action {
            Action::Compute(op) => match op {
                Op::Literal(bits) => return Some(bits),
                Op::Param(param) => param.index(),
                Op::IntLiteral(integer) => return Some(integer as u64),
                Op::Column(column) | Op::IntColumn(column) => column,
                Op::Require(rule, _) => rule.index(),
                Op::Draw(site) => site.number as usize,
                Op::Table(table, _) | Op::Cell(table, _) | Op::Length(table) => table.index(),
                Op::Point(net, _) => net.index(),
                Op::Load(..) => self.array?,
                Op::Index | Op::IntIndex | Op::Step | Op::State(_) => return None,
                Op::Unary(..) | Op::Binary(..) | Op::Ternary(..) | Op::Integral(..) => return None,
            },
            Action::Array(len) => len,
            Action::Repeat(steps) => steps as usize,
            Action::While(cap, rule) => {
                return Some(u64::from(cap) | rule.map_or(0, |rule| rule.index() as u64 + 1) << 32);
            }
            Action::Add(tally) => tally.index(),
            Action::Store | Action::When | Action::End | Action::Return => self.array?,
        };
        Some(number as u64)
    }
}

/// First what the host computes once, then the work for each item, and last the outputs.
pub(super) fn lines(program: &Ir) -> Vec<Line> {
    let live = needed(program);
    let once = program.values().filter(|&(id, node)| node.varies == Varies::Never && live[id]);
    let arrays = vec![None; program.arrays.len()];
    let mut lister = Lister { program, lines: Vec::new(), arrays, made: 0 };
    once.for_each(|(id, _)| lister.compute(id));
    lister.block(&program.body);
    lister.lines.push(Line::new(Action::Return, program.outputs.clone(), Vec::new()));
    lister.lines
}

struct Lister<'a> {
    program: &'a Ir,
    lines: Vec<Line>,
    /// By array: its number among the `made`.
    arrays: Vec<Option<usize>>,
    made: usize,
}

impl Lister<'_> {
    fn compute(&mut self, id: Id) {
        let node = self.program.nodes[id];
        let array = if let Op::Load(array, _) = node.op { self.arrays[array] } else { None };
        let line = Line::new(Action::Compute(node.op), node.op.operands().to_vec(), vec![id]);
        self.lines.push(Line { array, checked: node.checked, origin: node.origin, ..line });
    }

    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                &Statement::Let(id) => self.compute(id),
                &Statement::Clear(array) => {
                    (self.arrays[array], self.made) = (Some(self.made), self.made + 1);
                    let line = Line::new(Action::Array(self.program.arrays[array]), vec![], vec![]);
                    self.lines.push(Line { array: self.arrays[array], ..line });
                }
                Statement::Store(store) => self.lines.push(Line {
                    array: self.arrays[store.array],
                    checked: store.checked,
                    origin: store.origin,
                    ..Line::new(Action::Store, vec![store.index, store.value], Vec::new())
                }),
                Statement::Add(addition) => self.lines.push(Line {
                    origin: addition.origin,
                    ..Line::new(
                        Action::Add(addition.tally),
                        vec![addition.bin, addition.weight],
                        Vec::new(),
                    )
                }),
                Statement::Repeat(inner) => {
                    let (mut initial, mut results): (Vec<Id>, Vec<Id>) =
                        inner.carried.iter().map(|part| (part.initial, part.current)).unzip();
                    results.insert(0, inner.step);
                    initial.splice(..0, inner.conditions().take(1));
                    let action = match inner.exit {
                        None => Action::Repeat(inner.steps),
                        Some(exit) if exit.again.is_some() => Action::While(inner.steps, exit.cap),
                        Some(_) => Action::When,
                    };
                    let line = Line::new(action, initial, results);
                    self.lines.push(Line { origin: self.program.nodes[inner.step].origin, ..line });
                    self.block(&inner.body);
                    let (mut next, last): (Vec<Id>, _) =
                        inner.carried.iter().map(|part| (part.next, part.last)).unzip();
                    next.splice(..0, inner.conditions().skip(1));
                    self.lines.push(Line::new(Action::End, next, last));
                }
            }
        }
    }
}
