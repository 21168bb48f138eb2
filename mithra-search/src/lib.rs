//! A stored index of the lines of text files, which a job builds. It needs the feature `search`.
//!
//! ```
//! use mithra::search::{Index, IndexWriter};
//! # let scratch = tempfile::tempdir().unwrap();
//! # let (play, folder) = (scratch.path().join("play.txt"), scratch.path().join("index"));
//! # std::fs::write(&play, "To be, or not to be,\nthat is the question").unwrap();
//!
//! let backend = mithra::auto();
//! IndexWriter::open(&folder)?.add([&play], &backend)?;
//! let hits = Index::open(&folder)?.search(r#"is "the question""#, 10, &backend)?;
//! assert_eq!((&hits[0].file, hits[0].line), (&play, 2));
//! # Ok::<(), mithra::Error>(())
//! ```
//!
//! [`Indexing`] gives the job itself, to run in shards. The segments and queries are
//! [tantivy](https://docs.rs/tantivy)'s.

mod each;
mod index;
mod job;
mod manifest;
mod mounted;
mod names;
mod query;
mod regroup;
mod segment;
mod spool;
mod words;
mod writer;

pub use index::{Hit, Index};
pub use job::{Indexing, Segmented, Segmenter, Segments};
pub use writer::{Changes, IndexWriter};
