//! Work that outlives a process and outgrows a machine: checkpoints, shards, Spark, rounds and MPI.
//!
//! Depend on the `mithra` crate, which re-exports these as `mithra::cluster`.

mod checkpoint;
mod cuts;
mod encoding;
mod memory;
mod ranks;
mod replace;
mod rounds;
mod shard;
mod spark;
mod version1;

pub use checkpoint::Checkpoint;
pub use ranks::{Part, Ranks};
pub use rounds::{Iterated, Round, Rounds, Watched};
pub use shard::{Gathered, MAX_LINE_BYTES, Partitions, Program, Reduced, Shardable};
pub use spark::Spark;

/// What the root crate builds on. It is not public API, and changes in any release.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::checkpoint::{Keep, Saver};
    pub use crate::encoding::too_new;
    pub use crate::memory::free_memory;
    pub use crate::replace::{replace_file, replace_through};
    pub use crate::shard::{Reducer, Work, peek_parameters};
}
