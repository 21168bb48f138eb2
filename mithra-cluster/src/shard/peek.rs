//! The parameters that some lines carry, before it is known which program they are for.

use std::io::BufRead;

use serde::de::DeserializeOwned;

use super::header::parameters;
use super::line::{PlanLine, ShardLine, next_line};

/// Reads up to the first line that has a header, and adds all that it reads to `taken`. It gives
/// `None` for lines that have none or are faulty, which the verb that reads them will explain.
pub fn peek_parameters<P: DeserializeOwned>(
    mut input: impl BufRead,
    taken: &mut Vec<u8>,
) -> mithra_core::Result<Option<P>> {
    let mut bytes = Vec::new();
    loop {
        let line = next_line(&mut input, &mut bytes)?.and_then(Result::ok);
        let header = line.and_then(|line| match line {
            "" => Some(None),
            _ => (PlanLine::parse(line).map(|line| Some(line.header)))
                .or_else(|_| ShardLine::parse(line).map(|line| line.header))
                .ok(),
        });
        taken.append(&mut bytes);
        match header {
            Some(None) => {}
            header => return Ok(header.flatten().and_then(|header| parameters(&header))),
        }
    }
}
