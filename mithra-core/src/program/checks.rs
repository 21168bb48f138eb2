//! What a kernel must check as it runs, and the error of an item that fails.

use super::Precision;
use super::ir::{ArrayId, Id, NetId, Op, RuleId, Store, TableId, Varies};
use super::launch::Bound;
use super::spans::{Span, spans};
use crate::error::Error;

/// What a number is checked against.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Table(TableId),
    Array(ArrayId),
    Net(NetId),
    /// The whole numbers that the kernel's precision holds.
    Index,
    /// A rule, which holds where this condition does.
    Rule(RuleId, Id),
    /// A loop's cap, which is the number.
    Cap(RuleId),
}

impl Target {
    /// An index must be below this.
    pub(super) fn len(self, kernel: &Bound) -> u64 {
        match (self, kernel.precision) {
            (Self::Table(table), _) => kernel.tables[table].len() as u64,
            (Self::Array(array), _) => kernel.program.arrays[array] as u64,
            (Self::Net(net), _) => kernel.program.nets[net].0.dimensions() as u64,
            (Self::Index, Precision::F32) => 1 << f32::MANTISSA_DIGITS,
            (Self::Index, Precision::F64) => 1 << f64::MANTISSA_DIGITS,
            (Self::Rule(..) | Self::Cap(_), _) => 0,
        }
    }

    /// The error of an item for which the number was `value`.
    pub(super) fn refusal(self, kernel: &Bound, value: f64) -> Error {
        let (len, rules) = (self.len(kernel), &kernel.program.rules);
        let within = format!("it must be at least 0 and below {len}");
        let or_clamped = format!("{within}, or go through `clamped()`");
        match self {
            Self::Table(table) => {
                let (name, _) = kernel.parameters.tables.get(table.index());
                Error::invalid(format!("the index into table {name:?}"), value, or_clamped)
            }
            Self::Array(_) => {
                Error::invalid(format!("the index into an array of {len}"), value, or_clamped)
            }
            Self::Net(_) => Error::invalid("a point's dimension", value, within),
            Self::Index => {
                let rule = format!(
                    "in {} it is exact only below {len}; use `int_index()`, f64, or `rounded_index()` if items may share one",
                    kernel.precision
                );
                Error::invalid("`index()`", format_args!("about {value}"), rule)
            }
            Self::Rule(rule, _) if kernel.precision == Precision::F32 => {
                Error::invalid(&*rules[rule].field, value as f32, &*rules[rule].text)
            }
            Self::Rule(rule, _) => Error::invalid(&*rules[rule].field, value, &*rules[rule].text),
            Self::Cap(rule) => Error::invalid(
                &*rules[rule].field,
                format_args!("over {value}"),
                &*rules[rule].text,
            ),
        }
    }
}

/// The checks that a kernel still needs when it is run.
pub(super) struct Checks<'a> {
    pub(super) kernel: &'a Bound,
    spans: Vec<Span>,
    /// Whether some item's index is too large to be exact.
    rounds: bool,
}

impl<'a> Checks<'a> {
    pub(super) fn new(kernel: &'a Bound, rounds: bool) -> Self {
        Self { kernel, spans: spans(kernel), rounds }
    }

    fn may_leave(&self, target: Target, span: Span) -> bool {
        span.is_none_or(|[least, most]| least < 0.0 || most >= target.len(self.kernel) as f64)
    }

    /// The target and the number of a value that may be at fault.
    pub(super) fn of_value(&self, id: Id) -> Option<(Target, Id)> {
        let node = &self.kernel.program.nodes[id];
        let (target, index) = match node.op {
            Op::Require(rule, [holds, shown, _]) => {
                return (self.spans[holds] != Some([1.0; 2]))
                    .then_some((Target::Rule(rule, holds), shown));
            }
            _ if !node.checked => return None,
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
    pub(super) fn of_store(&self, store: &Store) -> Option<(Target, Id)> {
        let target = Target::Array(store.array);
        (store.checked && self.may_leave(target, self.spans[store.index]))
            .then_some((target, store.index))
    }
}
