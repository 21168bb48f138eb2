//! The finished parts of a run.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::{Ordered, Plan, Stack, join};
use crate::error::{Error, Result};
use crate::fingerprint::{Evidence, gaps_between};

/// A node, or the start of a leaf. It has no state if its items gave no value.
#[derive(Clone, Debug)]
pub(crate) struct Piece<S> {
    pub(crate) range: Range<u64>,
    pub(crate) state: Option<S>,
}

impl<S> Piece<S> {
    /// The parent of two siblings, given in either order.
    pub(crate) fn join(self, other: Self, merge: impl FnOnce(&mut S, S)) -> Self {
        let (left, right) =
            if self.range.start < other.range.start { (self, other) } else { (other, self) };
        Self {
            range: left.range.start..right.range.end,
            state: join(left.state, right.state, merge),
        }
    }
}

/// The work that a job has finished so far.
///
/// It holds the largest complete subtrees of the positions done: a few states for each unbroken
/// range. It outlives a cancelled, failed or panicking run, and any backend can carry on from it,
/// over a longer source too. See [`Job::resume`](crate::Job::resume) and
/// [`Job::run_part`](crate::Job::run_part).
///
/// It knows the job that filled it, and any other refuses it. It is serialisable if its states are.
#[derive(Clone)]
pub struct Partial<S> {
    pub(super) plan: Option<Plan>,
    /// By first position. No two overlap.
    pub(super) pieces: Ordered<Piece<S>>,
    pub(crate) evidence: Option<Evidence>,
}

impl<S> Partial<S> {
    /// No work yet.
    pub fn new() -> Self {
        Self { plan: None, pieces: Ordered::new(), evidence: None }
    }

    /// How many positions are done.
    pub fn done(&self) -> u64 {
        self.pieces.range(..).map(|piece| piece.range.end - piece.range.start).sum()
    }

    /// The parts of `positions` that are not done, in order.
    pub fn gaps(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        gaps_between(self.pieces.range(..positions.end).map(|piece| piece.range.clone()), positions)
    }

    /// Whether all of `positions` are done.
    pub fn covers(&self, mut positions: Range<u64>) -> bool {
        while let Some(end) = self.done_until(positions.start).filter(|_| !positions.is_empty()) {
            positions.start = end;
        }
        positions.is_empty()
    }

    /// The plan of the work held, if there is any.
    pub(crate) fn plan(&self) -> Option<Plan> {
        self.plan.filter(|_| !self.pieces.is_empty())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// The parts of `positions` that are done, in order.
    pub(crate) fn ranges(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        gaps_between(self.gaps(positions.clone()), positions)
    }

    pub(crate) fn first_state(&self) -> Option<&S> {
        self.pieces.range(..).find_map(|piece| piece.state.as_ref())
    }

    /// Lends out the work and its evidence apart, which come together again after a panic too.
    pub(crate) fn with_evidence<R>(
        &mut self,
        body: impl FnOnce((&mut Self, &mut Option<Evidence>)) -> R,
    ) -> R {
        let mut evidence = self.evidence.take();
        let outcome = catch_unwind(AssertUnwindSafe(|| body((self, &mut evidence))));
        self.evidence = evidence;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// One past the last position done.
    pub(crate) fn end(&self) -> u64 {
        self.pieces.range(..).next_back().map_or(0, |piece| piece.range.end)
    }

    /// Ties an empty partial to a job's plan, and refuses one that has another.
    pub(crate) fn bind(&mut self, plan: Plan) -> Result<()> {
        match self.plan() {
            Some(own) if own != plan => Err(Error::invalid(
                "partial",
                format_args!("the work of {own}"),
                format!("it must come from this job, which is {plan}"),
            )),
            _ => {
                self.plan = Some(plan);
                Ok(())
            }
        }
    }

    /// The end of the piece that holds `position`.
    pub(crate) fn done_until(&self, position: u64) -> Option<u64> {
        let piece = self.pieces.range(..=position).next_back()?;
        (position < piece.range.end).then_some(piece.range.end)
    }

    /// Whether a piece has exactly this range.
    pub(crate) fn holds(&self, range: &Range<u64>) -> bool {
        self.pieces.range(range.start..).next().is_some_and(|piece| piece.range == *range)
    }

    /// Removes the piece with exactly this range.
    pub(crate) fn take(&mut self, range: &Range<u64>) -> Option<Piece<S>> {
        if self.holds(range) { self.pieces.remove(range.start) } else { None }
    }

    /// Stores `piece`, unless its sibling is here: then both come back, to be joined and offered
    /// again. A caller that holds a lock can release it while it merges.
    pub(crate) fn offer(&mut self, piece: Piece<S>) -> Option<(Piece<S>, Piece<S>)> {
        // Pieces of one tree nest, so of two that overlap, one covers the other.
        if self.done_until(piece.range.start).is_some_and(|end| piece.range.end <= end) {
            return None;
        }
        for start in
            Vec::from_iter(self.pieces.range(piece.range.clone()).map(|inner| inner.range.start))
        {
            self.pieces.remove(start);
        }
        let sibling = self.plan.and_then(|plan| plan.sibling(&piece.range));
        match sibling.and_then(|range| self.take(&range)) {
            Some(sibling) => Some((piece, sibling)),
            None => {
                self.pieces.insert(piece.range.start, piece);
                None
            }
        }
    }

    /// Adds the work of `other`, which has the same plan. Work done by both counts once.
    pub(crate) fn absorb(&mut self, other: Self, merge: impl Fn(&mut S, S)) {
        for mut piece in other.pieces.into_values() {
            while let Some((one, other)) = self.offer(piece) {
                piece = one.join(other, &merge);
            }
        }
    }

    /// One partial for each of `parts`, all over the same positions. `deal` splits a state.
    pub(crate) fn split(self, parts: u32, deal: impl Fn(S) -> BTreeMap<u32, S>) -> Vec<Self> {
        let mut split = Vec::from_iter((0..parts).map(|_| Self { plan: self.plan, ..Self::new() }));
        for Piece { range, state } in self.pieces.into_values() {
            let mut states = state.map(&deal).unwrap_or_default();
            for (number, part) in (0..).zip(&mut split) {
                let piece = Piece { range: range.clone(), state: states.remove(&number) };
                part.pieces.insert(range.start, piece);
            }
        }
        split
    }

    /// The root of the tree, with any gaps taken as empty.
    pub(crate) fn into_root(self, merge: impl Fn(&mut S, S)) -> Option<S> {
        let mut stack = Stack::new();
        for piece in self.pieces.into_values() {
            if let Some(state) = piece.state {
                stack.push(piece.range.start, state, &merge);
            }
        }
        stack.finish(&merge)
    }
}

impl<S> Default for Partial<S> {
    fn default() -> Self {
        Self::new()
    }
}

/// Shows the ranges held, as states may be large.
impl<S> fmt::Debug for Partial<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Partial ")?;
        f.debug_list().entries(self.pieces.range(..).map(|piece| &piece.range)).finish()
    }
}
