//! Values as bytes, and the reasons to refuse bytes, for both formats.

use std::fmt::Display;

use mithra_core::plumbing::refused;
use mithra_core::{Defect, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why something is refused, before it is known what to call it.
#[derive(Debug)]
pub(crate) struct Refusal(pub(crate) Defect, pub(crate) String);

impl Refusal {
    pub(crate) fn new(defect: Defect, reason: impl Into<String>) -> Self {
        Self(defect, reason.into())
    }

    pub(crate) fn newer(version: impl Display, known: u32) -> Self {
        Self(Defect::NewerVersion, too_new(version, known))
    }

    pub(crate) fn other_job(part: impl Display) -> Self {
        Self(Defect::OtherJob, format!("it is from another job, which differs in its {part}"))
    }

    pub(crate) fn at(self, place: impl Display) -> Error {
        refused(place, self.0, self.1)
    }
}

/// Why something of a later format than the `known` one is refused.
pub fn too_new(version: impl Display, known: u32) -> String {
    format!(
        "it has format version {version}, and this release reads up to {known}; \
         it is from a newer mithra, or corrupt"
    )
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(unstorable)
}

/// The field that [`unstorable`] names.
pub(crate) const STATE: &str = "the job's state";

pub(crate) fn unstorable(cause: impl Display) -> Error {
    let rule = "it must suit a format with no field names: \
                no `flatten`, `untagged`, `skip_serializing_if` or `serde_json::Value`";
    Error::invalid(STATE, format_args!("not storable ({cause})"), rule)
}

/// Makes sure that what was just written can be read.
pub(crate) fn read_back<T: DeserializeOwned>(bytes: &[u8]) -> Result<()> {
    match postcard::take_from_bytes::<T>(bytes).map_err(unstorable)? {
        (_, []) => Ok(()),
        _ => Err(unstorable("it reads back as less than was written")),
    }
}

/// Reads a value from bytes whose checksum is good. It must take all of them.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        _ => Err(Refusal::other_job("type of state")),
    }
}
