//! Which keys a reducer answers for.

use std::collections::BTreeSet;
use std::str::FromStr;

use mithra_core::{Error, Result};

/// The partitions of the keys that a reducer answers for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partitions {
    /// Every one, so that any lost line is an error.
    #[default]
    All,
    /// These, from 0. Lines of others are passed over.
    Only(BTreeSet<u32>),
    /// Those that an engine deals to it. Under Hadoop Streaming it works out which those are, so
    /// that a lost one is an error. Elsewhere they are those that it is sent a line of.
    Present,
}

/// Reads `all`, `present`, or numbers such as `0,3`.
impl FromStr for Partitions {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split(',').map(|number| number.trim().parse()).collect();
        match (text, numbers) {
            ("all", _) => Ok(Self::All),
            ("present", _) => Ok(Self::Present),
            (_, Ok(numbers)) => Ok(Self::Only(numbers)),
            _ => {
                let rule = "it must be all, present, or numbers such as 0,3";
                Err(Error::invalid("partitions", format_args!("{text:?}"), rule))
            }
        }
    }
}
