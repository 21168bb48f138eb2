//! Iterators of unknown length, read a window at a time.

use std::cell::RefCell;
use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::memory::{digest_of, numbered};
use super::{Input, Source, Windows};
use crate::error::{BoxError, Error, Result};
use crate::law::{Ordered, Unordered};

const WINDOW_ITEMS: usize = 1 << 16;
/// Ends a window early, which bounds its memory when items are large, and keeps progress moving
/// when they are slow to come.
const WINDOW_TIME: Duration = Duration::from_millis(20);

/// Any iterator as a job's input, in bounded memory.
///
/// The calling thread reads up to 65,536 items at a time, and the backend runs those. The result
/// has the bits of the same items in a `Vec`. The map gets a clone of each item, so that a
/// cancelled or failed run can be resumed; a finished one cannot be run again.
///
/// ```
/// use mithra::prelude::*;
///
/// let collatz = std::iter::successors(Some(27_u64), |&n| match n {
///     1 => None,
///     _ if n % 2 == 0 => Some(n / 2),
///     _ => Some(3 * n + 1),
/// });
/// let peak = Job::over(Stream::new(collatz)).aggregate(Max).run(&mithra::auto())?.unwrap();
/// assert_eq!((peak.value, peak.position), (9232, 77));
/// # Ok::<(), mithra::Error>(())
/// ```
pub struct Stream<'a, T, O = Ordered> {
    reader: RefCell<Reader<'a, T>>,
    order: PhantomData<O>,
}

struct Reader<'a, T> {
    items: Box<dyn Iterator<Item = Result<T, BoxError>> + 'a>,
    window: Window<T>,
    /// Whether the iterator has more after the window.
    state: State,
}

enum State {
    Open,
    Ended,
    /// The error is reported once the items before it are done.
    Failed(Option<BoxError>),
}

/// The items of a [`Stream`] that are in memory.
#[derive(Debug)]
pub struct Window<T> {
    first: u64,
    items: Vec<T>,
}

impl<'a, T> Stream<'a, T> {
    /// The items of an iterator.
    pub fn new(items: impl IntoIterator<Item = T, IntoIter: 'a>) -> Self
    where
        T: 'a,
    {
        Self::fallible(items.into_iter().map(Ok::<T, Infallible>))
    }

    /// The items of an iterator that can fail, such as [`std::io::BufRead::lines`]. Its first
    /// error ends the job as [`Error::Item`].
    pub fn fallible<E: Into<BoxError>>(
        items: impl IntoIterator<Item = Result<T, E>, IntoIter: 'a>,
    ) -> Self {
        let items = Box::new(items.into_iter().map(|item| item.map_err(Into::into)));
        let window = Window { first: 0, items: Vec::new() };
        Self {
            reader: RefCell::new(Reader { items, window, state: State::Open }),
            order: PhantomData,
        }
    }
}

impl<'a, T: 'a> Stream<'a, T, Unordered> {
    /// Items whose order differs from run to run, such as a hash map's or a channel's. Only a
    /// [`Commutative`](crate::Commutative) aggregator is admitted, so the result is repeatable.
    ///
    /// The job that was stopped can go on. Another refuses its work, as it cannot tell which items
    /// are done, unless those are hashed and come in the same order again.
    ///
    /// ```
    /// # use mithra::prelude::*;
    /// let set = std::collections::HashSet::from([1_u32, 2, 3]);
    /// assert_eq!(Job::over(Stream::unordered(&set)).aggregate(Sum).run(&Serial)?, 6);
    /// # Ok::<(), mithra::Error>(())
    /// ```
    ///
    /// A sum of floats would depend on the order:
    ///
    /// ```compile_fail,E0277
    /// # use mithra::prelude::*;
    /// let set = std::collections::HashSet::from([1_u32, 2, 3]);
    /// Job::over(Stream::unordered(&set)).map(|&n| n as f64).aggregate(Sum).run(&Serial);
    /// ```
    ///
    /// So would a fold, and a tuple takes its weakest law:
    ///
    /// ```compile_fail,E0277
    /// # use mithra::prelude::*;
    /// let set = std::collections::HashSet::from([1_u32, 2, 3]);
    /// Job::over(Stream::unordered(&set)).fold(0, |last, n| *last = **n).run(&Serial);
    /// ```
    ///
    /// ```compile_fail,E0277
    /// # use mithra::prelude::*;
    /// let set = std::collections::HashSet::from([1_u32, 2, 3]);
    /// Job::over(Stream::unordered(&set)).aggregate((Sum, Collect)).run(&Serial);
    /// ```
    pub fn unordered(items: impl IntoIterator<Item = T, IntoIter: 'a>) -> Self {
        Self { reader: Stream::new(items).reader, order: PhantomData }
    }
}

impl<T> Reader<'_, T> {
    fn end(&self) -> u64 {
        self.window.first + self.window.items.len() as u64
    }

    /// Replaces the window with the next, which stops at `limit` or before.
    fn refill(&mut self, limit: u64) {
        self.window.first = self.end();
        self.window.items.clear();
        let started = Instant::now();
        while self.end() < limit {
            match self.items.next() {
                Some(Ok(item)) => self.window.items.push(item),
                Some(Err(error)) => return self.state = State::Failed(Some(error)),
                None => return self.state = State::Ended,
            }
            let held = self.window.items.len();
            let check_clock = held < 64 || held.is_multiple_of(64);
            if self.end().is_multiple_of(WINDOW_ITEMS as u64)
                || check_clock && started.elapsed() > WINDOW_TIME
            {
                return;
            }
        }
    }
}

impl<T: Clone + Sync, O> Input for Stream<'_, T, O> {
    type Item = T;
    type Order = O;
}

impl<T: Clone + Sync, O> Windows for Stream<'_, T, O> {
    type Window = Window<T>;

    fn known_extent(&self) -> Option<u64> {
        let reader = self.reader.borrow();
        matches!(reader.state, State::Ended).then(|| reader.end())
    }

    fn whole(&self) -> Option<&Window<T>> {
        None
    }

    fn readable(&self) -> Range<u64> {
        self.reader.borrow().window.first..u64::MAX
    }

    fn windows(
        &self,
        wanted: Range<u64>,
        mut run: impl FnMut(&Window<T>, Range<u64>) -> Result<bool>,
    ) -> Result<()> {
        let reader = &mut *self.reader.borrow_mut();
        if wanted.start < reader.window.first {
            let rule = format!("it cannot go back to item {}; make a new one", wanted.start);
            return Err(Error::invalid(
                "the stream",
                format_args!("at item {}", reader.end()),
                rule,
            ));
        }
        loop {
            let (position, first) = (reader.end(), reader.window.first);
            if !run(&reader.window, first.max(wanted.start)..position.min(wanted.end))?
                || position >= wanted.end
            {
                return Ok(());
            }
            match &mut reader.state {
                State::Open => reader.refill(wanted.end),
                State::Ended => {
                    reader.window = Window { first: position, items: Vec::new() };
                    return Ok(());
                }
                State::Failed(cause) => {
                    let cause = cause.take().unwrap_or_else(|| "the iterator failed here".into());
                    return Err(Error::Item { position, place: format!("item {position}"), cause });
                }
            }
        }
    }
}

impl<T: Clone + Sync> Source for Window<T> {
    type Item = T;
    const DENSE: bool = true;

    fn extent(&self) -> u64 {
        self.first + self.items.len() as u64
    }

    #[inline]
    fn read(&self, positions: Range<u64>) -> impl Iterator<Item = (u64, Result<T>)> {
        numbered(&self.items, self.first, positions)
            .map(|(position, item)| (position, Ok(item.clone())))
    }

    fn digest(&self, positions: Range<u64>) -> Result<Option<u64>> {
        digest_of(&self.items, self.first, positions)
    }
}

impl<T, O> fmt::Debug for Stream<'_, T, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").finish_non_exhaustive()
    }
}
