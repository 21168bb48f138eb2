//! Builds one node of the tree from its parts, left to right.

/// Merges two siblings. An empty one passes the other through.
#[inline]
pub(crate) fn join<S>(
    left: Option<S>,
    right: Option<S>,
    merge: impl FnOnce(&mut S, S),
) -> Option<S> {
    match (left, right) {
        (Some(mut left), Some(right)) => {
            merge(&mut left, right);
            Some(left)
        }
        (left, right) => left.or(right),
    }
}

/// The subtrees that still wait for their right siblings.
///
/// Parts may be missing. Two neighbours meet at the height of the highest bit in which their
/// positions differ, so the positions of the parts that are present fix the order of the merges.
#[derive(Debug)]
pub struct Stack<S> {
    waiting: Vec<(u64, S)>,
}

impl<S> Stack<S> {
    /// No part yet.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self { waiting: Vec::new() }
    }

    /// Adds the node that starts at `position`, to the right of all others.
    #[inline]
    pub fn push(&mut self, position: u64, state: S, merge: impl Fn(&mut S, S)) {
        while let [.., (left, _), (right, _)] = self.waiting[..]
            && left ^ right < right ^ position
        {
            self.merge_last(&merge);
        }
        self.waiting.push((position, state));
    }

    /// Joins all that wait, and leaves it empty.
    pub fn finish(&mut self, merge: impl Fn(&mut S, S)) -> Option<S> {
        while self.waiting.len() > 1 {
            self.merge_last(&merge);
        }
        self.waiting.pop().map(|(_, state)| state)
    }

    #[inline]
    fn merge_last(&mut self, merge: impl Fn(&mut S, S)) {
        if let Some((_, right)) = self.waiting.pop()
            && let Some((_, left)) = self.waiting.last_mut()
        {
            merge(left, right);
        }
    }
}
