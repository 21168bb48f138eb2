//! The finished pieces of a run, and the values that wait their turn, under one lock.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::tree::{Ordered, Partial, Piece, Plan, Snapshot};

/// No map or aggregator runs under its lock, so no worker ever waits for another's.
pub(super) struct Results<'a, S, B> {
    plan: Plan,
    snapshot: Option<Snapshot<'a, S>>,
    locked: Mutex<Locked<'a, S, B>>,
}

struct Locked<'a, S, B> {
    partial: &'a mut Partial<S>,
    /// Batches of values, by first position, each with its positions.
    parked: Ordered<(Range<u64>, B)>,
    /// The pairs of siblings that are out being merged. A snapshot would lack them.
    joining: usize,
}

impl<'a, S, B> Results<'a, S, B> {
    pub(super) fn new(
        partial: &'a mut Partial<S>,
        plan: Plan,
        snapshot: Option<Snapshot<'a, S>>,
    ) -> Self {
        Self {
            plan,
            snapshot,
            locked: Mutex::new(Locked { partial, parked: Ordered::new(), joining: 0 }),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Locked<'a, S, B>> {
        self.locked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Drops the batches that an interrupted pass left, and returns the positions done.
    pub(super) fn restart(&self) -> u64 {
        let mut locked = self.lock();
        locked.parked = Ordered::new();
        locked.partial.done()
    }

    pub(super) fn gaps(&self, positions: Range<u64>) -> Vec<Range<u64>> {
        self.lock().partial.gaps(positions)
    }

    pub(super) fn store(&self, mut piece: Piece<S>, merge: impl Fn(&mut S, S)) {
        let mut locked = self.lock();
        while let Some((one, other)) = locked.partial.offer(piece) {
            locked.joining += 1;
            drop(locked);
            piece = one.join(other, &merge);
            locked = self.lock();
            locked.joining -= 1;
        }
        if let Some(snapshot) = self.snapshot.filter(|_| locked.joining == 0) {
            snapshot(locked.partial);
        }
    }

    /// Removes the fold of a leaf up to `position`, if it has got exactly that far.
    pub(super) fn take_before(&self, position: u64) -> Option<Piece<S>> {
        take_open(self.lock().partial, self.plan.before(position))
    }

    pub(super) fn park(&self, range: Range<u64>, batch: B) {
        self.lock().parked.insert(range.start, (range, batch));
    }

    /// Removes an open leaf and the batches that carry it on, and says where they end.
    pub(super) fn take_ready(&self) -> Option<(Piece<S>, Vec<B>, u64)> {
        let Locked { partial, parked, .. } = &mut *self.lock();
        let piece = parked
            .range(..)
            .find_map(|(range, _)| take_open(partial, self.plan.before(range.start)))?;
        let (mut batches, mut end) = (Vec::new(), piece.range.end);
        while end - piece.range.start < self.plan.leaf()
            && let Some((range, batch)) = parked.remove(end)
        {
            batches.push(batch);
            end = range.end;
        }
        Some((piece, batches, end))
    }
}

fn take_open<S>(partial: &mut Partial<S>, range: Range<u64>) -> Option<Piece<S>> {
    if range.is_empty() { Some(Piece { range, state: None }) } else { partial.take(&range) }
}
