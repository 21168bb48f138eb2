//! Computes on the host what depends only on a cell of an interpolation and on the loops' steps.
//!
//! An item then finds its cell and reads a few neighbouring numbers, in place of interpolating in
//! time and dividing by the cell's width. They are computed as it would have, so no bit changes.

use std::sync::Arc;

use foldhash::HashMap;

use super::Precision;
use super::evaluate::{compute, rounded};
use super::flow::needed;
use super::ir::{Id, Ir, Op, Statement, TableId, Ternary, Type, Varies, walk};
use super::launch::Bound;
use super::passes::remove_dead_code;
use super::verify::check_pass;
use crate::random::site::Scalar;

/// The most entries in a table that is made.
const MOST_ENTRIES: usize = 1 << 16;
/// Fewer items than this do not repay the making.
const FEWEST_ITEMS: u64 = 256;

impl Bound {
    /// The form to run on this many items.
    pub(crate) fn tabulated(&self, items: u64) -> &Self {
        let cells = self.program.nodes.iter().filter_map(|node| match node.op {
            Op::Cell(knots, _) if node.varies == Varies::ByItem => {
                Some(self.tables[knots].len() as u64)
            }
            _ => None,
        });
        let repaid = cells.max().is_some_and(|cells| items >= cells.max(FEWEST_ITEMS));
        let made = repaid.then(|| self.tabulated.get_or_init(|| Some(Arc::new(tabulate(self)))));
        made.and_then(Option::as_deref).unwrap_or(self)
    }
}

/// What the host computes for one search.
struct Plan {
    cell: Id,
    cells: usize,
    /// The steps that its values change with, each with how many there are. The last runs fastest.
    steps: Vec<(Id, usize)>,
    /// The values that follow from those and from the cell, in order.
    work: Vec<Id>,
    /// Those of them that may be read from a table instead.
    reads: Vec<Id>,
}

fn tabulate(kernel: &Bound) -> Bound {
    let (old, mut counts) = (&*kernel.program, HashMap::default());
    walk(&old.body, &mut |statement| {
        if let Statement::Repeat(inner) = statement {
            counts.insert(inner.step, inner.steps as usize);
        }
    });
    let (mut program, mut plans) = (Ir { body: Vec::new(), ..old.clone() }, Vec::new());
    program.body =
        Planner { kernel, counts, program: &mut program, plans: &mut plans }.block(&old.body);
    // A read that only served another is dead by now, and needs no table.
    let (live, mut tables) = (needed(&program), kernel.tables.clone());
    remove_dead_code(&mut program, &live);
    for plan in &mut plans {
        plan.reads.retain(|&id| live[id]);
        for (number, &id) in (tables.len()..).zip(&plan.reads) {
            program.nodes[id].op =
                Op::Table(TableId::new(number), program.nodes[id].op.operands()[0]);
        }
        tables.extend(match kernel.precision {
            Precision::F64 => fill::<f64>(kernel, plan),
            Precision::F32 => fill::<f32>(kernel, plan),
        });
    }
    check_pass("tabulating", &program);
    let programs = [kernel.traced.clone(), program.into()];
    Bound {
        tables,
        ..Bound::new(programs, kernel.parameters.clone(), kernel.seed, kernel.precision)
    }
}

struct Planner<'a> {
    kernel: &'a Bound,
    /// By step: how many its loop has.
    counts: HashMap<Id, usize>,
    program: &'a mut Ir,
    plans: &'a mut Vec<Plan>,
}

impl Planner<'_> {
    /// The statements, with each search's reads straight after it.
    fn block(&mut self, statements: &[Statement]) -> Vec<Statement> {
        let mut plans = self.plan(statements);
        let moved =
            foldhash::HashSet::from_iter(plans.values().flat_map(|plan| plan.reads.clone()));
        let mut block = Vec::new();
        for statement in statements {
            match statement {
                Statement::Let(id) if moved.contains(id) => {}
                Statement::Repeat(inner) => {
                    let (body, carried) = (self.block(&inner.body), inner.carried.clone());
                    block.push(Statement::Repeat(super::ir::Loop { body, carried, ..*inner }));
                }
                _ => block.push(statement.clone()),
            }
            if let Statement::Let(id) = statement
                && let Some(plan) = plans.remove(id)
            {
                self.read(&plan, &mut block);
                self.plans.push(plan);
            }
        }
        block
    }

    fn read(&mut self, plan: &Plan, block: &mut Vec<Statement>) {
        let mut value = |op| {
            let id = self.program.push(op, false, None);
            block.extend(self.program.nodes[id].has_statement().then_some(Statement::Let(id)));
            id
        };
        let mut digits = plan.steps.iter().copied().chain([(plan.cell, plan.cells)]);
        let (first, _) = digits.next().expect("there is the cell");
        let index = digits.fold(first, |index, (digit, base)| {
            let base = value(Op::Literal((base as f64).to_bits()));
            value(Op::Ternary(Ternary::MulAdd, [index, base, digit]))
        });
        for &id in &plan.reads {
            self.program.nodes[id].op = Op::Table(TableId::new(0), index);
            block.push(Statement::Let(id));
        }
    }

    /// By the search that each is for.
    fn plan(&self, statements: &[Statement]) -> HashMap<Id, Plan> {
        let nodes = &self.kernel.program.nodes;
        // By value: the one search that it follows from, and whether it has read a table since.
        let (mut plans, mut origins) =
            (HashMap::<Id, Plan>::default(), HashMap::<Id, (Id, bool)>::default());
        for statement in statements {
            let &Statement::Let(id) = statement else { continue };
            match nodes[id].op {
                _ if nodes[id].varies != Varies::ByItem => {}
                Op::Cell(knots, _) => {
                    let cells = self.kernel.tables[knots].len().max(2) - 1;
                    plans.insert(
                        id,
                        Plan {
                            cell: id,
                            cells,
                            steps: Vec::new(),
                            work: Vec::new(),
                            reads: Vec::new(),
                        },
                    );
                    origins.insert(id, (id, false));
                }
                op @ (Op::Table(..) | Op::Unary(..) | Op::Binary(..) | Op::Ternary(..)) => {
                    let varying =
                        op.operands().iter().filter(|&&id| nodes[id].varies == Varies::ByItem);
                    let joined = varying.map(|id| origins.get(id).copied()).reduce(|a, b| {
                        a.zip(b).filter(|(a, b)| a.0 == b.0).map(|(a, b)| (a.0, a.1 | b.1))
                    });
                    let Some((cell, read)) = joined.flatten() else { continue };
                    let (read, plan) = (
                        read || matches!(op, Op::Table(..)),
                        plans.get_mut(&cell).expect("it came first"),
                    );
                    origins.insert(id, (cell, read));
                    plan.work.push(id);
                    plan.reads.extend((read && nodes[id].ty == Type::Number).then_some(id));
                }
                _ => {}
            }
        }
        plans.retain(|_, plan| self.add_steps(plan));
        plans
    }

    /// Adds what the plan's work needs of the loops' steps, and says whether its tables will fit.
    fn add_steps(&self, plan: &mut Plan) -> bool {
        let nodes = &self.kernel.program.nodes;
        let (mut open, mut seen) = (plan.work.clone(), foldhash::HashSet::default());
        while let Some(id) = open.pop() {
            for &operand in nodes[id].op.operands() {
                if nodes[operand].varies == Varies::ByStep && seen.insert(operand) {
                    open.push(operand);
                    match self.counts.get(&operand) {
                        Some(&count) => plan.steps.push((operand, count)),
                        None => plan.work.push(operand),
                    }
                }
            }
        }
        plan.steps.sort_by_key(|(step, _)| step.index());
        plan.work.sort_by_key(|&id| (nodes[id].varies, id.index()));
        let entries =
            plan.steps.iter().fold(plan.cells, |all, &(_, count)| all.saturating_mul(count));
        (1..=MOST_ENTRIES).contains(&entries)
    }
}

/// A table for each of the plan's reads.
fn fill<F: Scalar>(kernel: &Bound, plan: &Plan) -> Vec<Arc<[f64]>> {
    let nodes = &kernel.program.nodes;
    // It works in slots: the steps, the cell, the work, and then the constants.
    let inputs = plan.steps.iter().map(|&(step, _)| step).chain([plan.cell]);
    let mut slots = HashMap::from_iter(inputs.chain(plan.work.iter().copied()).zip(0..));
    let mut values = vec![F::default(); slots.len()];
    let mut slot = |id: Id| {
        Id::new(*slots.entry(id).or_insert_with(|| {
            values.push(rounded(kernel.constants[id]));
            values.len() - 1
        }))
    };
    let ops = Vec::from_iter(plan.work.iter().map(|&id| nodes[id].op.with_operands(&mut slot)));
    let reads = Vec::from_iter(plan.reads.iter().copied().map(slot));
    let (by_step, by_cell) =
        ops.split_at(plan.work.partition_point(|&id| nodes[id].varies == Varies::ByStep));

    let (mut tables, first) = (vec![Vec::new(); reads.len()], plan.steps.len() + 1);
    for mut row in 0..plan.steps.iter().map(|&(_, count)| count).product() {
        for (value, &(_, count)) in values.iter_mut().zip(&plan.steps).rev() {
            (*value, row) = (F::nearest_to((row % count) as u64), row / count);
        }
        compute(by_step, &mut values, first, &kernel.tables);
        for cell in 0..plan.cells {
            values[first - 1] = F::nearest_to(cell as u64);
            compute(by_cell, &mut values, first + by_step.len(), &kernel.tables);
            tables
                .iter_mut()
                .zip(&reads)
                .for_each(|(table, &read)| table.push(values[read].into()));
        }
    }
    tables.into_iter().map(Arc::from).collect()
}
