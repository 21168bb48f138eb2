//! The optional roles of an [`Aggregate`](super::Aggregate): how it runs fast, how it splits by key,
//! and how it is told from others.
//!
//! Every role has a default that is built on `empty`, `add` and `merge`, and none changes a result.
//!
//! | Role | Methods of `Aggregate` | Without it |
//! |---|---|---|
//! | [`Folder`]: values into the tree, on the host | [`folder`], [`add_group`] | The state is one whole, and is made anew for each leaf |
//! | [`Reduction`]: a kernel's outputs, in SIMD or on a GPU | [`reduction`] | Every output goes through the folder |
//! | [`Keys`]: a state that splits by key | [`keys`] | One thread folds all keys, and there is one partition |
//! | [`TallySums`]: what a kernel adds to its tallies | [`tallies`] | Those are not kept |
//! | A fault that ends a run early | [`fault`] | Only `output` can fail |
//! | Identity: a [`Digest`] for stored work | [`identify`], [`digest_state`] | Only witnesses tell it from another |
//!
//! Tuples, `Vec`s, [`Each`](super::Each), [`At`](super::At), [`Project`](super::Project) and
//! references pass each role on to their parts, but only tuples and references that of tallies.
//! A wrapper of your own does so with
//! [`forward_aggregate!`].
//!
//! [`folder`]: super::Aggregate::folder
//! [`add_group`]: super::Aggregate::add_group
//! [`reduction`]: super::Aggregate::reduction
//! [`keys`]: super::Aggregate::keys
//! [`tallies`]: super::Aggregate::tallies
//! [`fault`]: super::Aggregate::fault
//! [`identify`]: super::Aggregate::identify
//! [`digest_state`]: super::Aggregate::digest_state

mod folder;
mod forward;
pub(crate) mod keys;
mod reduction;
mod tree;

pub use super::tallies::TallySums;
pub use crate::fingerprint::Digest;
#[doc(inline)]
pub use crate::forward_aggregate;
pub use folder::{Folder, GROUP, Group};
pub use keys::{Keys, Sorted, TABLES};
pub use reduction::{Outputs, Reduction};
pub(super) use tree::Tree;
pub(crate) use tree::is_small;
