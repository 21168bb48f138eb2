//! Work that outlives a process and outgrows a machine: checkpoints, shards and Spark.
//!
//! Depend on the `mithra` crate, which re-exports these as `mithra::cluster`.

mod checkpoint;
mod digest;
mod encoding;
mod shard;
mod spark;

pub use checkpoint::Checkpoint;
pub use shard::{Gathered, MAX_LINE_BYTES, Partitions, Program, Reduced, Shardable};
pub use spark::Spark;

/// What the root crate builds on. It is not public API, and changes in any release.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::checkpoint::Saver;
    pub use crate::shard::Sealed;
}
