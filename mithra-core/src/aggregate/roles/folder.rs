//! How values reach an aggregator on the host.

/// The positions in a [`Group`].
pub const GROUP: usize = 32;

/// The values of [`GROUP`] positions, one at each, by their distance from the first. That is a
/// multiple of `GROUP`.
pub trait Group<'v, V: 'v>: Fn(usize) -> &'v V + Copy {}
impl<'v, V: 'v, F: Fn(usize) -> &'v V + Copy> Group<'v, V> for F {}

/// Builds the state of one node of the tree after another, on one thread.
///
/// It is given a node's values in order, and must finish with the bits that `add` within leaves and
/// `merge` between them would give. An aggregator with parts has a folder for each, so that every
/// part goes its own fastest way. An ordered fold has no folder.
pub trait Folder<V> {
    /// Its aggregator's.
    type State;
    /// What it keeps of one position, for [`add_to_leaf`](Self::add_to_leaf). `()` will do.
    type Leaf: Default;
    /// Whether it gains from owning the values. It is then given them all through
    /// [`keep`](Self::keep).
    const KEEPS: bool = false;

    /// Takes up the `state` of a leaf that was folded up to `position`. It comes before any value.
    fn resume(&mut self, state: Self::State, position: u64);

    /// Takes the next value.
    fn add(&mut self, value: &V, position: u64);

    /// Takes the next value, and may hold it until the node ends.
    #[inline(always)]
    fn keep(&mut self, value: V, position: u64) {
        self.add(&value, position);
    }

    /// Takes the next values, from position `first`.
    #[inline(always)]
    fn add_group<'v>(&mut self, group: impl Group<'v, V>, first: u64)
    where
        V: 'v,
    {
        (0..GROUP).for_each(|i| self.add(group(i), first + i as u64));
    }

    /// Takes the next value of a job that may have any number at a position, and whose leaves are
    /// single positions. `leaf` is that position's, and lies in the caller's registers.
    #[inline(always)]
    fn add_to_leaf(&mut self, leaf: &mut Self::Leaf, value: &V, position: u64) {
        let _ = leaf;
        self.add(value, position);
    }

    /// Takes the leaves of the four positions from `first`. A node that comes in this way does so
    /// throughout, and is whole groups.
    #[inline(always)]
    fn join_leaves(&mut self, leaves: [Self::Leaf; 4], first: u64) {
        let _ = (leaves, first);
    }

    /// The state of all that it has taken, after which it starts afresh.
    fn finish(&mut self) -> Self::State;
}
