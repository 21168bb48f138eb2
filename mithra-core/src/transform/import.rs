//! Declares what a finished program names in the builder that takes it up.

use super::Callee;
use crate::error::Error;
use crate::program::builder::Builder;
use crate::program::ir::{Exit, Id, NetId, Op, ParamId, RuleId, TableId, TallyId};
use crate::random::site::{Distribution, Sharing, Site};

/// Each list has the new id, by the old. Tables and nets are taken over when they are first read.
pub(super) struct Import<'a> {
    callee: Callee<'a>,
    params: Vec<ParamId>,
    tables: Vec<Option<TableId>>,
    nets: Vec<Option<NetId>>,
    rules: Vec<RuleId>,
    pub(super) tallies: Vec<TallyId>,
    /// By sharing and distribution: the sites that came before the program's.
    sites: [[u32; 3]; 2],
}

impl<'a> Import<'a> {
    pub(super) fn new(builder: &mut Builder, callee @ (program, parameters): Callee<'a>) -> Self {
        let sites = Sharing::ALL.map(|sharing| {
            let counts = program.sites[sharing as usize];
            Distribution::ALL.map(|of| builder.reserve_sites(sharing, of, counts[of as usize]))
        });
        if builder.is_in_loop() && program.sites[Sharing::Paths as usize] != [0; 3] {
            let rule = "a kernel that draws outside any loop or branch must be called outside any";
            builder.refuse(Error::invalid("a call", "inside `repeat` or its like", rule));
        }
        Self {
            callee,
            params: builder.params(parameters),
            tables: vec![None; parameters.tables.values.len()],
            nets: vec![None; program.nets.len()],
            rules: program.rules.iter().map(|rule| builder.rule(rule.clone())).collect(),
            tallies: program
                .tallies
                .iter()
                .map(|tally| builder.tally(&tally.name, &tally.axes))
                .collect(),
            sites,
        }
    }

    pub(super) fn table(&mut self, builder: &mut Builder, table: TableId) -> TableId {
        let (name, values) = self.callee.1.tables.get(table.index());
        *self.tables[table].get_or_insert_with(|| builder.table(name, values.clone()))
    }

    /// The same operation under the builder's names, but for its operands and its array.
    pub(super) fn op(&mut self, builder: &mut Builder, op: Op) -> Op {
        match op {
            Op::Param(param) => Op::Param(self.params[param]),
            Op::Table(table, index) => Op::Table(self.table(builder, table), index),
            Op::Cell(table, x) => Op::Cell(self.table(builder, table), x),
            Op::Length(table) => Op::Length(self.table(builder, table)),
            Op::Point(net, dimension) => {
                let (points, scrambled) = &self.callee.0.nets[net];
                Op::Point(
                    *self.nets[net].get_or_insert_with(|| builder.net(points, *scrambled)),
                    dimension,
                )
            }
            Op::Draw(site) => {
                let earlier = self.sites[site.sharing as usize][site.distribution as usize];
                Op::Draw(Site { number: site.number + earlier, ..site })
            }
            Op::Require(rule, operands) => Op::Require(self.rules[rule], operands),
            Op::Literal(_) | Op::Index | Op::Column(_) | Op::Load(..) => op,
            Op::IntLiteral(_) | Op::IntIndex | Op::IntColumn(_) => op,
            Op::Unary(..) | Op::Binary(..) | Op::Ternary(..) | Op::Integral(..) => op,
            Op::Step | Op::State(_) => unreachable!("a loop makes {op:?}"),
        }
    }

    /// What begins a loop like one with this exit, on a new condition.
    pub(super) fn exit(&self, exit: Exit, enter: Id) -> Exit {
        Exit {
            enter,
            again: exit.again.and(Some(enter)),
            cap: exit.cap.map(|rule| self.rules[rule]),
        }
    }
}
