//! What a program names and its statements refer to: parameters, tables, nets, rules and tallies.

use std::sync::Arc;

use super::builder::Builder;
use super::ir::{NetId, ParamId, Rule, RuleId, TableId, TallyId, TallyShape};
use super::parameters::Parameters;
use super::tally::MOST_BINS;
use crate::error::Error;
use crate::random::DigitalNet;

impl Builder {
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

    pub(crate) fn rule(&mut self, rule: Rule) -> RuleId {
        *self.rules.entry(rule).or_insert_with_key(|rule| {
            self.program.rules.push(rule.clone());
            RuleId::new(self.program.rules.len() - 1)
        })
    }

    pub(crate) fn tally_name(&self, tally: TallyId) -> String {
        self.program.tallies[tally].name.clone()
    }

    pub(crate) fn tally(&mut self, name: &str, axes: &[usize]) -> TallyId {
        let tallies = &mut self.program.tallies;
        let first = tallies.last().map_or(0, |last| last.first + last.bins());
        let mut shape = TallyShape { name: name.into(), axes: axes.into(), first };
        let rule = match self.tallies.get(name) {
            Some(&known) if tallies[known].axes == axes => return known,
            Some(&known) => Some(format!("it must be {:?}, as before", tallies[known].axes)),
            None if (1..=3).contains(&axes.len())
                && (1..=MOST_BINS - first.min(MOST_BINS)).contains(&shape.bins()) =>
            {
                None
            }
            None => Some(
                "it must have 1 to 3 axes, none empty, and a kernel's tallies 2^24 bins in all"
                    .into(),
            ),
        };
        if let Some(rule) = rule {
            self.refuse(Error::invalid(
                format!("the shape of tally {name:?}"),
                format_args!("{axes:?}"),
                rule,
            ));
            shape.axes = vec![1];
        }
        self.program.tallies.push(shape);
        *self.tallies.entry(name.into()).or_insert(TallyId::new(self.program.tallies.len() - 1))
    }
}
