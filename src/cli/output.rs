//! A file that a command writes.

use std::path::Path;

use crate::BoxError;
use crate::cluster::Ranks;
use crate::data::Output;

/// [Opens](Output::open) the file that `flag` names, for a command that does not run on ranks. If
/// `mpirun` has started copies of it, only the first will write, or without the feature `mpi` they
/// are refused. Call it once. It needs the feature `data`.
///
/// # Errors
///
/// Those of `Output::open` and of [`Ranks::world`].
pub fn output(flag: &str, path: &Path, taken: &[&Path]) -> Result<Output, BoxError> {
    Ranks::world(|ranks| {
        Output::open_among(path, taken, ranks).map_err(|error| format!("{flag} {error}").into())
    })
}
