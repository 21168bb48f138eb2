//! How an aggregator runs beside its kernel, in SIMD or on a GPU.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::aggregate::Vector;
use crate::program::reducer::Reducer;
use crate::tree::Stack;

/// The outputs of a kernel that make up each value of type `V`.
pub struct Outputs<'a, V: 'a> {
    pub(crate) range: Range<usize>,
    /// Lends a value whose numbers all equal the one given.
    pub(crate) lend: Arc<Lend<'a, V>>,
}

type Lend<'a, V> = dyn Fn(f64, &mut dyn FnMut(&V)) + Send + Sync + 'a;

impl<'a, V> Outputs<'a, V> {
    /// Some of the outputs, if there are such, as the values of another aggregator. `filled` gives the
    /// value whose numbers all equal its argument.
    pub fn part<W>(
        &self,
        entries: Range<usize>,
        filled: impl Fn(f64) -> W + Send + Sync + 'a,
    ) -> Option<Outputs<'a, W>> {
        (!entries.is_empty() && entries.end <= self.range.len()).then(|| Outputs {
            range: self.range.start + entries.start..self.range.start + entries.end,
            lend: Arc::new(move |x, take| take(&filled(x))),
        })
    }
}

impl<'a, V: Vector> Outputs<'a, V> {
    /// The output that is one entry of each vector, if they have such an entry.
    pub fn entry(&self, index: usize) -> Option<Outputs<'a, V::Entry>> {
        let (output, lend) = (self.range.clone().nth(index)?, self.lend.clone());
        Some(Outputs {
            range: output..output + 1,
            lend: Arc::new(move |x, take| lend(x, &mut |vector| take(&vector.entries()[0]))),
        })
    }
}

/// What an engine does in an aggregator's place, and how that gives a state `S`.
///
/// Get one from the aggregators that have one, and [`map`](Self::map) its state to your own:
///
/// ```
/// use mithra::aggregate::roles::{Outputs, Reduction};
/// use mithra::prelude::*;
///
/// /// The least and the greatest value, which are never NaN.
/// struct Span;
///
/// impl Aggregate<f64> for Span {
///     type State = [f64; 2];
///     type Law = Associative;
///     type Output = [f64; 2];
///     # fn empty(&self) -> [f64; 2] { [f64::INFINITY, -f64::INFINITY] }
///     # fn add(&self, span: &mut [f64; 2], x: &f64, _: u64) { self.merge(span, [*x; 2]) }
///     # fn merge(&self, span: &mut [f64; 2], [low, high]: [f64; 2]) {
///     #     *span = [if low < span[0] { low } else { span[0] }, if high > span[1] { high } else { span[1] }];
///     # }
///     # fn output(&self, span: [f64; 2]) -> mithra::Result<[f64; 2]> { Ok(span) }
///     // …
///
///     fn reduction<'a>(&'a self, outputs: &Outputs<'a, f64>) -> Option<Reduction<'a, [f64; 2]>> {
///         let both = (Min, Max).reduction(outputs)?;
///         Some(both.map(|(low, high)| [low, high].map(|end| end.unwrap().value)))
///     }
/// }
///
/// let job = Job::over(0..10_000).apply(Kernel::trace(|k| k.index())?).aggregate(Span);
/// assert_eq!(job.run(&mithra::auto())?, [0.0, 9999.0]);
/// # Ok::<(), mithra::Error>(())
/// ```
pub struct Reduction<'a, S: 'a> {
    reducers: Vec<Reducer>,
    read: Read<'a, S>,
}

/// Makes a piece's state from its positions and the next words. It gives `None` if the words do not
/// tell all of it, as when a bad value must be found and counted.
type Read<'a, S> = Box<dyn Fn(Range<u64>, &mut &[u64]) -> Option<S> + Sync + 'a>;

impl<'a, S> Reduction<'a, S> {
    /// The same work, for another state. Merging converted states must give the conversion of the
    /// merged ones. A GPU leaves most states of a `Histogram`, `Quantiles` or `ExactSums` empty, and
    /// puts their values in another.
    pub fn map<T>(self, convert: impl Fn(S) -> T + Sync + 'a) -> Reduction<'a, T> {
        let read = self.read;
        Reduction::new(self.reducers, move |piece, words| read(piece, words).map(&convert))
    }

    /// One reducer. `state` is given a piece's positions, and the reducer's words for it.
    pub(crate) fn of(
        reducer: Reducer,
        state: impl Fn(Range<u64>, &[u64]) -> Option<S> + Sync + 'a,
    ) -> Self {
        let fixed = reducer.words();
        Self::new(vec![reducer], move |piece, words| {
            let len = if fixed > 0 { fixed } else { *words.split_off_first()? as usize };
            state(piece, words.split_off(..len)?)
        })
    }

    pub(crate) fn new(
        reducers: Vec<Reducer>,
        read: impl Fn(Range<u64>, &mut &[u64]) -> Option<S> + Sync + 'a,
    ) -> Self {
        Self { reducers, read: Box::new(read) }
    }

    /// Several, side by side.
    pub(crate) fn all(parts: impl Iterator<Item = Option<Self>>) -> Option<Reduction<'a, Vec<S>>> {
        let mut reducers = Vec::new();
        let reads: Vec<_> =
            parts.map(|part| Some(part?.moved_to(&mut reducers))).collect::<Option<_>>()?;
        Some(Reduction::new(reducers, move |piece, words| {
            reads.iter().map(|read| read(piece.clone(), words)).collect()
        }))
    }

    /// Moves its reducers to the end of a list, and leaves the means to read their words.
    pub(crate) fn moved_to(mut self, reducers: &mut Vec<Reducer>) -> Read<'a, S> {
        reducers.append(&mut self.reducers);
        self.read
    }

    /// The same, but it tells nothing of a piece in which the kernel's `guard` output is ever set.
    pub(crate) fn guarded_by(mut self, guard: usize) -> Self {
        self.reducers.push(Reducer::Sum(guard));
        let read = self.read;
        Self::new(self.reducers, move |piece, words| {
            let state = read(piece, words)?;
            (f64::from_bits(*words.split_off_first()?) == 0.0).then_some(state)
        })
    }

    pub(crate) fn reducers(&self) -> &[Reducer] {
        &self.reducers
    }

    /// The state of the node at `start`, if an engine's words tell all of it.
    pub(crate) fn read(
        &self,
        mut start: u64,
        mut words: &[u64],
        merge: impl Fn(&mut S, S),
    ) -> Option<S> {
        let mut stack = Stack::new();
        while let Some(len) = words.split_off_first() {
            stack.push(start, (self.read)(start..start + len, &mut words)?, &merge);
            start += len;
        }
        stack.finish(merge)
    }
}

impl<V> fmt::Debug for Outputs<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Outputs").field(&self.range).finish()
    }
}

impl<S> fmt::Debug for Reduction<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reduction").field(&self.reducers).finish()
    }
}
