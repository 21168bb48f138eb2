//! The markers that say what a backend may do with the aggregator.

use std::fmt::Debug;

use crate::sealed::Sealed;

/// What an aggregator promises of its `merge`: [`NoLaw`], [`Associative`] or [`Commutative`].
///
/// The trait is sealed:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, Debug, Default)]
/// struct Idempotent;
/// impl mithra::Law for Idempotent {
///     const ASSOCIATIVE: bool = true;
///     const COMMUTATIVE: bool = true;
///     type And<L: mithra::Law> = L;
///     type InOrder = mithra::Associative;
/// }
/// ```
pub trait Law: Copy + Debug + Default + Send + Sync + Sealed + 'static {
    /// Whether states of adjacent ranges may be merged.
    const ASSOCIATIVE: bool;
    /// Whether the order of the values is of no account.
    const COMMUTATIVE: bool;
    /// The weaker of this law and `L`.
    type And<L: Law>: Law;
    /// This law without commutativity.
    type InOrder: Law;
}

/// No promise. The map runs in parallel, and the aggregator folds left in input order, with keys in
/// parallel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NoLaw;

/// Adjacent states may be merged, so the aggregator runs as a tree that keeps the order.
///
/// Float addition belongs here: the tree is fixed, so its rounding is repeatable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Associative;

/// Associative, and the order is of no account. It runs on the same tree, and also admits
/// sources that have no order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Commutative;

impl Sealed for NoLaw {}
impl Law for NoLaw {
    const ASSOCIATIVE: bool = false;
    const COMMUTATIVE: bool = false;
    type And<L: Law> = NoLaw;
    type InOrder = NoLaw;
}

impl Sealed for Associative {}
impl Law for Associative {
    const ASSOCIATIVE: bool = true;
    const COMMUTATIVE: bool = false;
    type And<L: Law> = L::InOrder;
    type InOrder = Associative;
}

impl Sealed for Commutative {}
impl Law for Commutative {
    const ASSOCIATIVE: bool = true;
    const COMMUTATIVE: bool = true;
    type And<L: Law> = L;
    type InOrder = Associative;
}

/// The laws under which a job may be split by position: [`Associative`] and [`Commutative`].
#[diagnostic::on_unimplemented(
    message = "an aggregator with `{Self}` cannot be split and merged",
    note = "it must see its values in order: use `run` or `resume`, or give it a `merge` and a law"
)]
pub trait Splittable: Law {}
impl Splittable for Associative {}
impl Splittable for Commutative {}

/// Marks a source whose items come in the same order on every run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ordered;

/// Marks a source whose order is arbitrary, such as a hash map.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unordered;

/// The laws that give a repeatable result over a source with the order `O`.
#[diagnostic::on_unimplemented(
    message = "this source has no order, so its aggregator must be `Commutative`, not `{Self}`",
    note = "sort the items into a `Vec` first, or use an exact aggregator such as `Count`"
)]
pub trait Admits<O>: Law {}
impl<L: Law> Admits<Ordered> for L {}
impl Admits<Unordered> for Commutative {}
