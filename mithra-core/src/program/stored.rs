//! The serde form of a kernel. `docs/formats.md` specifies it.
//!
//! What is read is outside input. It is flat, so that no depth can overflow the stack, and it goes
//! through the builder's limits and then the verifier.

use std::fmt;

use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Precision;
use super::builder::Builder;
use super::flow::needed;
use super::ir::{
    ArrayId, Binary, Exit, Id, Integral, Ir, NetId, Op, ParamId, Rule, RuleId, TableId, TallyId,
    Ternary, Unary,
};
use super::listing::lines;
use super::parameters::Parameters;
use super::passes::remove_dead_code;
use super::verify::verify;
use crate::error::{Error, Result};
use crate::random::DigitalNet;
use crate::random::net::directions;
use crate::random::site::{Distribution, Sharing, Site};

const VERSION: u32 = 1;
const MAX_LINES: usize = 1 << 22;

/// A name, a setting and the numbers of the operands.
type Line = (String, Option<u64>, Vec<u32>);

/// Floats are stored as their bits, since JSON has no infinity.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Kernel")]
pub(crate) struct StoredKernel {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    pub(crate) seed: u64,
    precision: String,
    parameters: Vec<(String, u64)>,
    tables: Vec<(String, Vec<u64>)>,
    nets: Vec<(bool, Vec<u64>)>,
    rules: Vec<(String, String)>,
    tallies: Vec<(String, Vec<usize>)>,
    sites: [[u32; 3]; 2],
    #[serde(deserialize_with = "few_lines")]
    lines: Vec<Line>,
}

fn known_version<'de, D: Deserializer<'de>>(reader: D) -> Result<u32, D::Error> {
    match u32::deserialize(reader)? {
        VERSION => Ok(VERSION),
        other => {
            let rule = format!("this release reads version {VERSION}, so upgrade mithra");
            Err(D::Error::custom(Error::invalid("the stored kernel's version", other, rule)))
        }
    }
}

fn too_long() -> Error {
    let rule = "write long runs of steps with `repeat`";
    Error::invalid("the stored kernel's number of lines", "over 2^22", rule)
}

fn few_lines<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<Line>, D::Error> {
    struct Few;
    impl<'de> Visitor<'de> for Few {
        type Value = Vec<Line>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list of lines")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Line>, A::Error> {
            let lines = std::iter::from_fn(|| list.next_element().transpose());
            let lines: Vec<Line> = lines.take(MAX_LINES + 1).collect::<Result<_, _>>()?;
            if lines.len() > MAX_LINES { Err(A::Error::custom(too_long())) } else { Ok(lines) }
        }
    }
    reader.deserialize_seq(Few)
}

impl StoredKernel {
    pub(crate) fn new(
        (program, parameters): (&Ir, &Parameters),
        seed: u64,
        precision: Precision,
    ) -> Result<Self> {
        let (mut numbers, mut made) = (vec![0; program.nodes.len()], 0..);
        let lines = Vec::from_iter(lines(program).into_iter().map(|line| {
            line.results.iter().zip(&mut made).for_each(|(&id, number)| numbers[id] = number);
            (line.name(), line.setting(), line.operands.iter().map(|&id| numbers[id]).collect())
        }));
        if lines.len() > MAX_LINES {
            return Err(too_long());
        }
        let bits = |values: &[f64]| values.iter().map(|value| value.to_bits()).collect();
        let fractions = |net: &DigitalNet| {
            let numbers = (0..net.dimensions()).flat_map(|dimension| directions(net, dimension));
            numbers.map(|number| number.reverse_bits()).collect()
        };
        Ok(Self {
            version: VERSION,
            seed,
            precision: precision.to_string(),
            parameters: parameters
                .numbers
                .iter()
                .map(|(name, x)| (name.into(), x.to_bits()))
                .collect(),
            tables: parameters.tables.iter().map(|(name, all)| (name.into(), bits(all))).collect(),
            nets: program
                .nets
                .iter()
                .map(|(net, scrambled)| (*scrambled, fractions(net)))
                .collect(),
            rules: program
                .rules
                .iter()
                .map(|rule| (rule.field.to_string(), rule.text.to_string()))
                .collect(),
            tallies: program
                .tallies
                .iter()
                .map(|tally| (tally.name.clone(), tally.axes.clone()))
                .collect(),
            sites: program.sites,
            lines,
        })
    }

    pub(crate) fn read(&self) -> Result<(Ir, Parameters, Precision)> {
        let mut reader = Reader { builder: Builder::new(), ..Reader::default() };
        reader.declare(self)?;
        let mut outputs = None;
        for (number, line) in (1..).zip(&self.lines) {
            let read = match outputs {
                Some(_) => Err("nothing may follow `return`".to_owned()),
                None => reader.line(line).map_err(str::to_owned),
            };
            let checked = reader.builder.check().map_err(|error| error.to_string());
            outputs = checked.and(read).map_err(|rule| {
                let name = String::from_iter(line.0.chars().take(40));
                Error::invalid(
                    format!("the stored kernel's line {number}"),
                    format!("{name:?}"),
                    rule,
                )
            })?;
        }
        let unsound = |rule| Error::invalid("the stored kernel", "unsound", rule);
        let outputs = outputs.ok_or_else(|| unsound("it must end in `return`".to_owned()))?;
        let (mut program, parameters, _) = reader.builder.into_parts(outputs)?;
        verify(&program).map_err(unsound)?;
        let live = needed(&program);
        remove_dead_code(&mut program, &live);
        Ok((program, parameters, self.precision.parse()?))
    }
}

/// Each list is by the stored number.
#[derive(Default)]
struct Reader {
    builder: Builder,
    params: Vec<ParamId>,
    tables: Vec<TableId>,
    nets: Vec<NetId>,
    rules: Vec<RuleId>,
    tallies: Vec<TallyId>,
    arrays: Vec<ArrayId>,
    values: Vec<Id>,
}

fn find<T: Copy>(list: &[T], number: u64) -> Result<T, &'static str> {
    let found = usize::try_from(number).ok().and_then(|number| list.get(number));
    found.copied().ok_or("it may use only what comes before it")
}

fn narrow<T: TryFrom<u64>>(number: u64) -> Result<T, &'static str> {
    number.try_into().map_err(|_| "its setting is too large")
}

impl Reader {
    fn declare(&mut self, stored: &StoredKernel) -> Result<()> {
        let builder = &mut self.builder;
        for (name, bits) in &stored.parameters {
            self.params.push(builder.param(name, f64::from_bits(*bits)));
        }
        for (name, bits) in &stored.tables {
            self.tables
                .push(builder.table(name, bits.iter().copied().map(f64::from_bits).collect()));
        }
        for (scrambled, numbers) in &stored.nets {
            let (dimensions, []) = numbers.as_chunks() else {
                let rule = "it must have 64 for each dimension";
                return Err(Error::invalid("a stored net's count of numbers", numbers.len(), rule));
            };
            self.nets.push(builder.net(&DigitalNet::new(dimensions.iter().copied())?, *scrambled));
        }
        for (field, text) in &stored.rules {
            self.rules.push(builder.rule(Rule { field: field[..].into(), text: text[..].into() }));
        }
        self.tallies.extend(stored.tallies.iter().map(|(name, axes)| builder.tally(name, axes)));
        for (sharing, counts) in Sharing::ALL.into_iter().zip(stored.sites) {
            for (distribution, count) in Distribution::ALL.into_iter().zip(counts) {
                builder.reserve_sites(sharing, distribution, count);
            }
        }
        builder.check()
    }

    fn begin_loop(
        &mut self,
        steps: u32,
        exit: Option<Exit>,
        initial: &[Id],
    ) -> Result<Option<Vec<Id>>, &'static str> {
        let (step, state) = self.builder.begin_loop(steps, exit, initial);
        self.values.extend([step].into_iter().chain(state));
        Ok(None)
    }

    /// Builds one line, and gives the outputs if it has them.
    fn line(&mut self, (name, setting, operands): &Line) -> Result<Option<Vec<Id>>, &'static str> {
        let builder = &mut self.builder;
        let operands = operands.iter().map(|&number| find(&self.values, number.into()));
        let operands = operands.collect::<Result<Vec<Id>, _>>()?;
        let outside = "what a loop makes may be used only within it";
        if !operands.iter().all(|&id| builder.is_in_scope(id)) {
            return Err(outside);
        }
        let array = |number| {
            find(&self.arrays, number)
                .and_then(|a| builder.has_array(a).then_some(a).ok_or(outside))
        };
        let unknown = "there is no such operation with that setting and those operands";
        let checked = matches!(&name[..], "index" | "table" | "point" | "load" | "store");
        let op = match (&name[..], *setting, &operands[..]) {
            ("literal", Some(bits), []) => Op::Literal(bits),
            ("param", Some(number), []) => Op::Param(find(&self.params, number)?),
            ("index" | "rounded_index", None, []) => Op::Index,
            ("column", Some(number), []) => Op::Column(narrow(number)?),
            ("int_literal", Some(bits), []) => Op::IntLiteral(bits as i64),
            ("int_index", None, []) => Op::IntIndex,
            ("int_column", Some(number), []) => Op::IntColumn(narrow(number)?),
            ("length", Some(number), []) => Op::Length(find(&self.tables, number)?),
            ("cell", Some(number), &[a]) => Op::Cell(find(&self.tables, number)?, a),
            ("require", Some(number), &[a, b, c]) => {
                Op::Require(find(&self.rules, number)?, [a, b, c])
            }
            ("tally", Some(number), &[bin, weight]) => {
                builder.add(find(&self.tallies, number)?, bin, weight);
                return Ok(None);
            }
            ("table" | "clamped_table", Some(number), &[a]) => {
                Op::Table(find(&self.tables, number)?, a)
            }
            ("point" | "clamped_point", Some(number), &[a]) => {
                Op::Point(find(&self.nets, number)?, a)
            }
            ("load" | "clamped_load", Some(number), &[a]) => Op::Load(array(number)?, a),
            ("store" | "clamped_store", Some(number), &[index, value]) => {
                let array = array(number)?;
                builder.store(array, index, value, checked);
                return Ok(None);
            }
            ("array", Some(len), []) => {
                self.arrays.push(builder.array(narrow(len)?));
                return Ok(None);
            }
            ("repeat", Some(steps), initial) => {
                return self.begin_loop(narrow(steps)?, None, initial);
            }
            ("while", Some(setting), &[enter, ref initial @ ..]) => {
                let cap = (setting >> 32)
                    .checked_sub(1)
                    .map(|rule| find(&self.rules, rule))
                    .transpose()?;
                return self.begin_loop(
                    setting as u32,
                    Some(Exit { enter, again: Some(enter), cap }),
                    initial,
                );
            }
            ("when", None, &[enter, ref initial @ ..]) => {
                return self.begin_loop(1, Some(Exit { enter, again: None, cap: None }), initial);
            }
            ("end", None, mut next) if builder.is_in_loop() => {
                let again =
                    builder.awaits_condition().then(|| next.split_off_first().ok_or(unknown));
                self.values.extend(builder.end_loop(next, again.transpose()?.copied()));
                return Ok(None);
            }
            ("return", None, _) if !builder.is_in_loop() => return Ok(Some(operands)),
            ("end" | "return", None, _) => return Err("each `repeat` must have one `end`"),
            (_, Some(number), []) => {
                let distribution = Distribution::ALL.into_iter().find(|one| one.name() == name);
                let (sharing, number) = (builder.sharing(), narrow(number)?);
                Op::Draw(Site { distribution: distribution.ok_or(unknown)?, sharing, number })
            }
            (_, None, _) if let Some(op) = Integral::named(name) => (operands.len()
                == op.definition().operands.len())
            .then(|| Op::integral(op, &operands))
            .ok_or(unknown)?,
            (_, None, &[a]) => Op::Unary(Unary::named(name).ok_or(unknown)?, a),
            (_, None, &[a, b]) => Op::Binary(Binary::named(name).ok_or(unknown)?, [a, b]),
            (_, None, &[a, b, c]) => Op::Ternary(Ternary::named(name).ok_or(unknown)?, [a, b, c]),
            _ => return Err(unknown),
        };
        self.values.push(builder.read(op, checked));
        Ok(None)
    }
}
