//! Reads what format version 1 stored. It has no witnesses and no digest of the input.
//!
//! Its checkpoints and headers are those of version 2 less their last fields. Their fingerprints
//! hash a kernel in another way, which the core keeps.

use std::collections::BTreeMap;

use mithra_core::Partial;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::encoding::{Refusal, decode};
use crate::shard::bundle::{Bundle, Mark};

/// The fields of a plan line that follow its range, as version 2 has them.
pub(crate) fn plan_fields(header: &str) -> String {
    format!("- {:016x} {header}", xxh3_64(header.as_bytes()))
}

/// The fields of a shard line that follow its body, as version 2 has them.
pub(crate) fn shard_fields(header: &str) -> String {
    format!("{:016x} - {header}", xxh3_64(header.as_bytes()))
}

/// A shard line's body.
pub(crate) fn bundle<S: DeserializeOwned>(bytes: &[u8]) -> Result<Bundle<S>, Refusal> {
    type Marks = BTreeMap<u32, (u64, u64, u64)>;
    let (marks, trees) = decode::<(Marks, BTreeMap<usize, Partial<S>>)>(bytes)?;
    let mark = |(shard, (start, end, digest))| (shard, Mark { start, end, digest, input: None });
    Ok(Bundle { marks: marks.into_iter().map(mark).collect(), trees, witnesses: BTreeMap::new() })
}
