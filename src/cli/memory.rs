//! `--memory`.

use serde::{Deserialize, Serialize, Serializer};

use crate::{Error, Result};

/// The flag `--memory`, to flatten into the parameters of a job whose keys spill. A plan passes it to
/// each mapper and reducer, and a checkpoint is resumed under any.
#[derive(Clone, Copy, Debug, clap::Args, Deserialize)]
#[group(skip)]
#[command(about = None, long_about = None)]
#[serde(transparent)]
pub struct Memory {
    /// Spill keys to $TMPDIR past this much, such as 256MB or 8GiB [default: half of what is free]
    #[arg(long, value_name = "SIZE", value_parser = size, allow_hyphen_values = true)]
    memory: Option<u64>,
}

impl Memory {
    /// The bytes that were asked for, if any.
    pub fn bytes(self) -> Option<u64> {
        self.memory
    }
}

impl Serialize for Memory {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        self.memory.filter(|_| writer.is_human_readable()).serialize(writer)
    }
}

fn size(text: &str) -> Result<u64> {
    let number = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[number.len()..].to_lowercase();
    let (prefix, base) = match unit.trim_end_matches('b') {
        binary if binary.ends_with('i') => (binary.trim_end_matches('i'), 1024_f64),
        decimal => (decimal, 1000.0),
    };
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix);
    let bytes =
        number.trim().parse::<f64>().ok().zip(power).map(|(n, power)| n * base.powi(power as i32));
    let rule = "it must be at least 64KB, written like 256MB, 1.5G or 8GiB";
    bytes
        .filter(|&bytes| bytes >= 64e3)
        .map(|bytes| bytes as u64)
        .ok_or_else(|| Error::invalid("memory", text, rule))
}
