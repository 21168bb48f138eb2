//! A program as text.

use std::fmt::{self, Write};

use super::ir::{Ir, Op, Type, Varies};
use super::listing::{Action, lines};
use super::parameters::Parameters;

/// Writes a line for each step. The alternate form ends each with the user's line that traced it.
pub(crate) fn write(
    program: &Ir,
    parameters: &Parameters,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let (mut names, mut named, mut depth) = (vec![String::new(); program.nodes.len()], 0, 0);
    for line in lines(program) {
        let literal = match line.action {
            Action::Compute(Op::Literal(bits)) => Some(format!("{:?}", f64::from_bits(bits))),
            Action::Compute(Op::IntLiteral(integer)) => Some(integer.to_string()),
            _ => None,
        };
        if let Some(literal) = literal {
            names[line.results[0]] = literal;
            continue;
        }
        let mut results = Vec::new();
        for &id in &line.results {
            let letter = match (program.nodes[id].ty, program.nodes[id].varies) {
                (Type::Condition, _) => 'c',
                (Type::Integer, _) => 'n',
                (Type::Number, Varies::Never) => 'p',
                (Type::Number, Varies::ByStep) => 's',
                (Type::Number, Varies::ByItem) => 'v',
            };
            (names[id], named) = (format!("{letter}{named}"), named + 1);
            results.push(names[id].clone());
        }
        let array = line.array.map(|number| format!("a{number}"));
        let setting = match line.action {
            Action::Compute(Op::Param(param)) => {
                let (name, value) = parameters.numbers.get(param.index());
                Some(format!("{name:?}, {value:?}"))
            }
            Action::Compute(Op::Table(table, _) | Op::Cell(table, _) | Op::Length(table)) => {
                Some(format!("{:?}", parameters.tables.get(table.index()).0))
            }
            Action::Compute(Op::Require(rule, _)) => {
                Some(format!("{:?}", program.rules[rule].field))
            }
            Action::While(cap, _) => Some(cap.to_string()),
            Action::Add(tally) => Some(format!("{:?}", program.tallies[tally].name)),
            Action::Array(len) => {
                results.extend(array);
                Some(len.to_string())
            }
            _ => array.or(line.setting().map(|number| number.to_string())),
        };
        let operands = line.operands.iter().map(|&id| names[id].as_str());
        let arguments = Vec::from_iter(setting.as_deref().into_iter().chain(operands));

        depth -= usize::from(matches!(line.action, Action::End));
        let mut text = "  ".repeat(depth);
        depth += usize::from(matches!(
            line.action,
            Action::Repeat(_) | Action::While(..) | Action::When
        ));
        if !results.is_empty() {
            write!(text, "{} = ", results.join(", "))?;
        }
        write!(text, "{}({})", line.name(), arguments.join(", "))?;
        match line.origin.filter(|_| f.alternate()) {
            Some(origin) => writeln!(f, "{text:47} // {origin}")?,
            None => writeln!(f, "{text}")?,
        }
    }
    Ok(())
}
