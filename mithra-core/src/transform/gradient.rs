//! Derivatives by name, taken forward or in reverse.

use foldhash::HashSet;

use super::Callee;
use super::activity::{Activity, Variable};
use super::derivative::forward;
use super::reverse::reverse;
use crate::error::{Error, Result};
use crate::program::builder::{Builder, MAX_ARRAY_ENTRIES};
use crate::program::ir::{Binary, Id, Ir, Op, Rule, TableId};
use crate::program::parameters::Parameters;

type Traced = (Ir, Parameters);

/// Where the derivatives of one output go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sink {
    /// After the program's outputs. They must be by parameters.
    Outputs,
    /// Each to the tally named `d/d` and then its name.
    Tallies,
}

/// A program that gives the outputs, and then their derivatives by each parameter in turn.
pub(crate) fn derivatives(
    callee @ (program, parameters): Callee<'_>,
    by: &[&str],
) -> Result<Traced> {
    let activity = Activity::new(program, &program.outputs);
    let active = |&name: &&str| activity.smooth(name, Variable::Param(parameters.number(name)?));
    let (active, mut builder) = (by.iter().map(active).collect::<Result<_>>()?, Builder::new());
    let outputs = forward(&mut builder, callee, active).concat();
    builder.finish(outputs, false)
}

/// A program that gives the outputs, and the derivatives of one. Up to `few` parameters go forward
/// whatever that costs.
pub(crate) fn gradient(
    callee @ (program, parameters): Callee<'_>,
    output: usize,
    by: &[&str],
    sink: Sink,
    few: usize,
) -> Result<Traced> {
    let Some(&of) = program.outputs.get(output) else {
        let rule = format!(
            "it must be below {}, the number of the kernel's outputs",
            program.outputs.len()
        );
        return Err(Error::invalid("the output to differentiate", output, rule));
    };
    let (mut variables, mut names) = (Vec::new(), HashSet::default());
    for &name in by.iter().filter(|&&name| sink == Sink::Outputs || names.insert(name)) {
        variables.push((
            name,
            match (parameters.number(name), parameters.table(name)) {
                (Err(_), Ok(table)) if sink == Sink::Tallies => Variable::Table(table),
                (Err(_), Err(table))
                    if sink == Sink::Tallies && parameters.numbers.values.is_empty() =>
                {
                    return Err(table);
                }
                (param, _) => Variable::Param(param?),
            },
        ));
    }
    let request =
        Request { callee, output, of, variables, sink, activity: Activity::new(program, &[of]) };
    let has_tables = request.tables().next().is_some();
    if !has_tables && by.len() <= few {
        return request.forward();
    }
    match request.reverse() {
        Ok(traced) if has_tables || request.forward_costs_over(cost(&traced.0)) => Ok(traced),
        Err(error) if has_tables => Err(error),
        _ => request.forward(),
    }
}

fn entries(program: &Ir) -> usize {
    program.live_arrays().into_iter().map(|array| program.arrays[array]).sum()
}

fn cost(program: &Ir) -> u64 {
    program.cost().saturating_add(entries(program) as u64)
}

struct Request<'a> {
    callee: Callee<'a>,
    output: usize,
    of: Id,
    variables: Vec<(&'a str, Variable)>,
    sink: Sink,
    activity: Activity<'a>,
}

impl Request<'_> {
    fn tables(&self) -> impl Iterator<Item = (&str, TableId)> {
        self.variables.iter().filter_map(|&(name, variable)| match variable {
            Variable::Table(table) => Some((name, table)),
            Variable::Param(_) => None,
        })
    }

    /// Each value that moves with a parameter has a tangent of about two operations.
    fn forward_costs_over(&self, limit: u64) -> bool {
        let (program, _) = self.callee;
        let mut total = cost(program);
        self.variables.iter().any(|&(_, variable)| {
            let active = self.activity.of(|other| other == variable);
            total = program.cost_of(|id| active[id]).saturating_mul(2).saturating_add(total);
            total > limit
        })
    }

    fn forward(&self) -> Result<Traced> {
        let active =
            self.variables.iter().map(|&(name, variable)| self.activity.smooth(name, variable));
        let (active, mut builder) = (active.collect::<Result<_>>()?, Builder::new());
        let mut all = forward(&mut builder, self.callee, active).into_iter();
        let outputs = all.next().expect("the program's own come first");
        self.finish(builder, outputs, all.map(|tangents| Some(tangents[self.output])).collect())
    }

    fn reverse(&self) -> Result<Traced> {
        let wanted = HashSet::from_iter(self.variables.iter().map(|&(_, variable)| variable));
        let active = self.activity.of(|variable| wanted.contains(&variable));
        if self.activity.jumps(&active) {
            self.variables
                .iter()
                .try_for_each(|&(name, variable)| self.activity.smooth(name, variable).map(drop))?;
        }
        let (mut builder, tables) = (Builder::new(), &self.callee.1.tables);
        let tallies = Vec::from_iter(self.tables().map(|(name, table)| {
            (table, builder.tally(&format!("d/d{name}"), &[tables.values[table].len()]))
        }));
        let (mut outputs, found) = reverse(&mut builder, self.callee, (self.of, &active), &tallies);
        for (_, table) in self.tables() {
            outputs[self.output] =
                with_length_kept(&mut builder, tables.get(table.index()), outputs[self.output]);
        }
        let slopes =
            self.variables.iter().map(|(_, variable)| found.get(variable).copied()).collect();
        let traced = self.finish(builder, outputs, slopes)?;
        if entries(&traced.0) <= MAX_ARRAY_ENTRIES {
            return Ok(traced);
        }
        let rule = format!(
            "it must be at most {MAX_ARRAY_ENTRIES}: a gradient saves the state and the draws of each \
             step that a path may take, so take fewer steps or lower a loop's cap"
        );
        Err(Error::invalid("the count of numbers saved for a path", entries(&traced.0), rule))
    }

    fn finish(
        &self,
        mut builder: Builder,
        mut outputs: Vec<Id>,
        slopes: Vec<Option<Id>>,
    ) -> Result<Traced> {
        let zero = builder.literal(0.0);
        for (&(name, variable), slope) in self.variables.iter().zip(slopes) {
            match (self.sink, variable) {
                (Sink::Outputs, _) => outputs.push(slope.unwrap_or(zero)),
                (Sink::Tallies, Variable::Param(_)) => {
                    let tally = builder.tally(&format!("d/d{name}"), &[1]);
                    builder.add(tally, zero, slope.unwrap_or(zero));
                }
                (Sink::Tallies, Variable::Table(_)) => {}
            }
        }
        builder.finish(outputs, false)
    }
}

/// `value`, on condition that a table still has as many entries as its tally has bins.
fn with_length_kept(
    builder: &mut Builder,
    (name, values): (&str, &std::sync::Arc<[f64]>),
    value: Id,
) -> Id {
    let length = Op::Length(builder.table(name, values.clone()));
    let (length, then) = (builder.value(length), builder.literal(values.len() as f64));
    let same = builder.value(Op::Binary(Binary::Equal, [length, then]));
    let text = format!("it must be {}, as when the gradient was taken", values.len());
    let rule = builder
        .rule(Rule { field: format!("the length of table {name:?}").into(), text: text.into() });
    builder.value(Op::Require(rule, [same, length, value]))
}
