//! Takes witnesses of a job's plain Rust, and asks it again.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::aggregate::Aggregate;
use crate::fingerprint::value::mix;
use crate::fingerprint::{Account, Witness};
use crate::law::Law;
use crate::map::Map;
use crate::source::Source;
use crate::source::known::Known;
use crate::tree::join;

/// Each witness's start, in sixteenths of the work, and its items. As many are taken, from the
/// first on, as the work can afford.
#[rustfmt::skip]
const PLACES: [(u64, u64); 16] = [
    (8, 1), (0, 4), (12, 1), (4, 2), (15, 16), (2, 16), (10, 16), (6, 16),
    (14, 16), (1, 16), (9, 16), (5, 16), (13, 16), (3, 16), (11, 16), (7, 16),
];
/// They may have this share of the positions, and each is run twice.
const POSITIONS: u64 = 32;
/// They may take this share of the time.
const TIME: u32 = 8;
/// The long one may take this share, besides a hundredth of the grace.
const LONG_TIME: u32 = 1024;
/// A `Job` value may spend this much on them in any case, on this many items at a time.
const GRACE: Duration = Duration::from_millis(500);
const GRACE_ITEMS: u64 = 24;
/// No further one is begun after this long, so that a cancel or a save stays prompt.
pub(super) const PROMPT: Duration = Duration::from_millis(250);
/// A `Job` value that has spent this much on checking them checks only the first of each set.
const CHECKING: Duration = Duration::from_secs(2);

/// The digest of a state's serde form, where the state is known to have one.
pub type StateDigest<S> = fn(&S) -> Option<u64>;

/// Work that was done, of which witnesses may take a share.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// How much.
    pub positions: u64,
    /// How long it took.
    pub elapsed: Duration,
}

impl Effort {
    /// The most that one position can have taken, on up to this many cores.
    pub(super) fn each(self, cores: u64) -> Duration {
        self.elapsed.mul_f64(cores.min(self.positions) as f64 / self.positions.max(1) as f64)
    }
}

/// A witness as it is being run.
pub(super) struct Replay<S> {
    positions: Range<u64>,
    /// Those of the first value and of the rest, so that `merge` is heard too.
    states: [Option<S>; 2],
    /// Sums over the values' positions and over the values, whose order within an item is free.
    sums: [u64; 2],
}

impl<S> Replay<S> {
    pub(super) fn at(start: u64) -> Self {
        Self { positions: start..start, states: [None, None], sums: [0; 2] }
    }
}

/// A job's map and aggregator, run on the calling thread in one fixed way.
pub(super) struct Examiner<'a, M, A, S> {
    pub(super) map: &'a M,
    pub(super) aggregate: &'a A,
    pub(super) digest: Option<StateDigest<S>>,
    pub(super) account: &'a Account,
}

impl<M, A, S> Examiner<'_, M, A, S> {
    /// Runs items of `positions` while `more` holds of their count. `None` if one fails.
    pub(super) fn feed<W: Source>(
        &self,
        replay: &mut Replay<S>,
        (window, positions): (&W, Range<u64>),
        mut more: impl FnMut(u64) -> bool,
    ) -> Option<()>
    where
        M: Map<W::Item>,
        A: Aggregate<M::Value, State = S>,
    {
        let (known, Replay { positions: run, states, sums }) = (Known::data(), replay);
        // An ordered fold may rely on having seen all that came before.
        let adds = A::Law::ASSOCIATIVE || run.start == 0;
        for (count, (position, item)) in (1..).zip(window.read(positions)) {
            let take = |value| {
                let values = [value];
                let digests =
                    [mix(position), known.as_ref().map_or(0, |k| k.sum(&values, position))];
                *sums = [0, 1].map(|i| sums[i].wrapping_add(digests[i]));
                if adds {
                    let state =
                        &mut states[usize::from(A::Law::ASSOCIATIVE && states[0].is_some())];
                    let state = state.get_or_insert_with(|| self.aggregate.empty());
                    self.aggregate.add(state, &values[0], position);
                }
            };
            self.map.apply(item.ok()?, take).ok()?;
            run.end = position + 1;
            if !more(count) {
                break;
            }
        }
        Some(())
    }

    pub(super) fn conclude<I>(&self, replay: Replay<S>) -> Witness
    where
        M: Map<I>,
        A: Aggregate<M::Value, State = S>,
    {
        let Replay { positions, states: [first, rest], sums: [places, values] } = replay;
        let state = join(first, rest, |left, right| self.aggregate.merge(left, right));
        let stored = state.as_ref().zip(self.digest).and_then(|(state, digest)| digest(state));
        let state = state.and_then(|state| self.aggregate.digest_state(state));
        let values = Known::<M::Value>::data().map(|_| values);
        Witness { positions, digests: [Some(places), values, state, stored] }
    }

    /// `None` if there is no item, or one fails. The run itself reports that.
    fn one<W: Source>(
        &self,
        (window, positions): (&W, Range<u64>),
        more: impl FnMut(u64) -> bool,
    ) -> Option<Witness>
    where
        M: Map<W::Item>,
        A: Aggregate<M::Value, State = S>,
    {
        let run = AssertUnwindSafe(|| {
            let mut replay = Replay::at(positions.start);
            self.feed(&mut replay, (window, positions), more)?;
            Some(self.conclude(replay)).filter(|witness| !witness.positions.is_empty())
        });
        catch_unwind(run).ok().flatten()
    }

    /// Witnesses spread over some ranges, as far as `effort` affords them if an item takes `each`.
    /// `None` if the job does not give the same twice, and so can have none.
    pub(super) fn spread<W: Source>(
        &self,
        (window, ranges): (&W, &[Range<u64>]),
        effort: Effort,
        mut each: Duration,
    ) -> Option<Vec<Witness>>
    where
        M: Map<W::Item>,
        A: Aggregate<M::Value, State = S>,
    {
        let (grace, started) = (self.grace(), Instant::now());
        let time = effort.elapsed / TIME + grace;
        let most =
            (effort.positions / POSITIONS).max(if grace.is_zero() { 0 } else { GRACE_ITEMS });
        let (mut witnesses, mut run) = (Vec::new(), 0);
        for (sixteenths, items) in PLACES {
            let end = started.elapsed() + each.saturating_mul(2 * items as u32);
            if run + items > most || end > time || run > 0 && end > PROMPT {
                break;
            }
            let take = || self.one((window, from(sixteenths, ranges)?), |count| count < items);
            let witness = take();
            if witness != take() {
                return None;
            }
            witnesses.extend(witness);
            run += items;
            each = started.elapsed() / (2 * run as u32);
        }
        charge(&self.account.taking, started);
        Some(witnesses)
    }

    /// One witness with the rest of the positions' share, if its items are so quick. It sees a change
    /// that touches few of them, as that of a filter's threshold does.
    pub(super) fn long<W: Source>(
        &self,
        (window, ranges): (&W, &[Range<u64>]),
        effort: Effort,
    ) -> Option<Witness>
    where
        M: Map<W::Item>,
        A: Aggregate<M::Value, State = S>,
    {
        let short: u64 = PLACES.iter().map(|(_, items)| items).sum();
        let most =
            (effort.positions / POSITIONS).checked_sub(short).filter(|_| !M::KERNEL_ALONE)?;
        let (time, started) = (effort.elapsed / LONG_TIME + self.grace() / 100, Instant::now());
        let more =
            |count: u64| count < most && (!count.is_multiple_of(16) || started.elapsed() < time);
        let witness = self.one((window, from(3, ranges)?), more);
        let again = witness
            .as_ref()
            .and_then(|first| self.one((window, first.positions.clone()), |_| true));
        charge(&self.account.taking, started);
        again.filter(|again| Some(again) == witness.as_ref())
    }

    /// Witnesses of all of some ranges, if the job is so quick. They stand in for a hash of items
    /// that have none.
    pub(super) fn throughout<W: Source>(
        &self,
        (window, ranges): (&W, &[Range<u64>]),
        effort: Effort,
    ) -> Vec<Witness>
    where
        M: Map<W::Item>,
        A: Aggregate<M::Value, State = S>,
    {
        let (grace, started) = (self.grace(), Instant::now());
        let in_time = || effort.elapsed < grace && started.elapsed() < grace;
        // The clock costs more than many an item.
        let more = |count: u64| count > 1024 && !count.is_multiple_of(1024) || in_time();
        let ranges = ranges.iter().take_while(|_| in_time());
        let witnesses =
            ranges.filter_map(|range| self.one((window, range.clone()), more)).collect();
        charge(&self.account.taking, started);
        witnesses
    }

    fn grace(&self) -> Duration {
        GRACE.saturating_sub(Duration::from_micros(self.account.taking.load(Relaxed)))
    }

    pub(super) fn may_check_more(&self) -> bool {
        Duration::from_micros(self.account.checking.load(Relaxed)) < CHECKING
    }
}

pub(super) fn charge(account: &AtomicU64, since: Instant) {
    account.fetch_add(since.elapsed().as_micros() as u64, Relaxed);
}

/// The rest of a range, from so many sixteenths of the way through them all.
fn from(sixteenths: u64, ranges: &[Range<u64>]) -> Option<Range<u64>> {
    let total: u64 = ranges.iter().map(|range| range.end - range.start).sum();
    let mut ahead = (u128::from(total) * u128::from(sixteenths) / 16) as u64;
    ranges.iter().find_map(|range| match ahead.checked_sub(range.end - range.start) {
        Some(beyond) => {
            ahead = beyond;
            None
        }
        None => Some(range.start + ahead..range.end),
    })
}
