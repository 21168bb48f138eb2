//! Smith-Waterman-Gotoh scores for all pairs of some sequences.

mod batch;
mod blosum62;
mod cells;
mod scoring;
mod striped;

use std::fmt;
use std::ops::Range;

use super::memory::check_room;
use crate::aggregate::Collect;
use crate::cluster::Ranks;
use crate::job::Progress;
use crate::{Control, Error, Job, Leaf, NativeBackend, Result};
pub use scoring::Scoring;

/// The targets in a batch, which fill the widest vectors.
const LANES: usize = 32;
/// Fewer targets than this would leave too many lanes idle, so each is striped by itself.
const FEWEST_IN_BATCH: usize = 12;
/// The vectors of cells in one item of the job: a few milliseconds.
const ITEM_WORK: usize = 1 << 21;

/// Sequences of DNA or protein, to be aligned each with each.
///
/// ```
/// use mithra::mining::{Scoring, Sequences};
///
/// let mut sequences = Sequences::new(Scoring::dna(5, -4)?.with_gaps(10, 1)?);
/// sequences.push("GGGGACGTACGT")?;
/// sequences.push("acgtacgtTTTT")?;
/// assert_eq!(sequences.align(&mithra::auto())?.get(0, 1), Some(8 * 5));
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone)]
pub struct Sequences {
    scoring: Scoring,
    codes: Vec<Vec<u8>>,
}

/// The best local alignment score of each pair of [`Sequences`].
#[derive(Clone, PartialEq, Eq)]
pub struct Scores {
    /// By sequence: its place in order of length, and its score with itself.
    sequences: Vec<(usize, u32)>,
    /// By place: where its score with the first place is, and the step to that with each next one.
    layout: Vec<(usize, usize)>,
    scores: Vec<u32>,
}

impl Sequences {
    /// None yet.
    pub fn new(scoring: Scoring) -> Self {
        Self { scoring, codes: Vec::new() }
    }

    /// Adds a sequence, which may be empty.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for an unknown residue, counted from 1, or a length whose score could pass
    /// 2^31.
    pub fn push(&mut self, residues: impl AsRef<[u8]>) -> Result<()> {
        let (residues, most) =
            (residues.as_ref(), (i32::MAX / i32::from(self.scoring.best())) as usize);
        if residues.len() > most {
            let rule = format!("with these scores it must be at most {most}");
            return Err(Error::invalid("the sequence's length", residues.len(), rule));
        }
        self.scoring.encode(residues).map(|codes| self.codes.push(codes))
    }

    /// Aligns every pair.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the scores would not fit in memory, before any is computed; and the
    /// backend's.
    pub fn align(&self, backend: &dyn NativeBackend) -> Result<Scores> {
        self.align_with(backend, &Ranks::alone(), |_| {})
    }

    /// [`align`](Self::align), shared among ranks that each have every sequence. It is collective.
    /// `progress` counts this rank's blocks of pairs.
    ///
    /// # Errors
    ///
    /// As for `align`, and those of [`Ranks::gather`].
    pub fn align_with(
        &self,
        backend: &dyn NativeBackend,
        ranks: &Ranks,
        mut progress: impl FnMut(Progress) + Send,
    ) -> Result<Scores> {
        let count = self.codes.len();
        // They are held twice over while the ranks' or threads' shares are joined.
        let remedy = "align a sample of the sequences, and place the rest by interpolation";
        check_room(
            format!("the size of the scores of {count} sequences"),
            4 * (count as u128).pow(2),
            remedy,
        )?;
        let mut order = Vec::from_iter(0..count);
        order.sort_by_key(|&i| self.codes[i].len());
        let sorted = Vec::from_iter(order.iter().map(|&i| &self.codes[i][..]));

        let (mut items, mut layout, mut first) = (Vec::new(), Vec::new(), 0);
        for targets in batches(&sorted) {
            layout.extend((0..targets.len()).map(|lane| (first + lane, targets.len())));
            first += (targets.end - 1) * targets.len();
            items.extend(query_blocks(&sorted, &targets).map(|queries| (queries, targets.clone())));
        }
        let part = ranks.part(items.len() as u64, Leaf::ITEM);
        let control = Control::new().on_progress(|mut at| {
            at.total = Some(part.range().end - part.range().start);
            progress(at);
        });
        let job = Job::over(&items).flat_map(|(queries, targets)| {
            cells::align(&self.scoring, &sorted[queries.clone()], &sorted[targets.clone()])
        });
        let scores = part.run_with(&job.aggregate(Collect), backend, &control)?;

        let mut sequences = vec![(0, 0); count];
        order
            .iter()
            .enumerate()
            .for_each(|(place, &i)| sequences[i] = (place, self.own_score(&self.codes[i])));
        Ok(Scores { sequences, layout, scores })
    }

    /// The best stretch of a sequence against itself, with no gaps.
    fn own_score(&self, codes: &[u8]) -> u32 {
        let score =
            |&code: &u8| i32::from(self.scoring.matrix[usize::from(code)][usize::from(code)]);
        let ending_here = codes.iter().map(score).scan(0, |sum, score| {
            *sum = (*sum + score).max(0);
            Some(*sum as u32)
        });
        ending_here.max().unwrap_or(0)
    }
}

/// Cuts sequences of rising length into runs of like length, or else ones.
fn batches(sorted: &[&[u8]]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let longest = 2 * sorted.get(start)?.len() + 32;
        let alike =
            sorted[start..].iter().take(LANES).take_while(|codes| codes.len() <= longest).count();
        let end = start + if alike < FEWEST_IN_BATCH { 1 } else { alike };
        Some(std::mem::replace(&mut start, end)..end)
    })
}

/// Cuts the sequences before the last of some targets into blocks of about equal work.
fn query_blocks(sorted: &[&[u8]], targets: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (last, mut start) = (targets.end - 1, 0);
    let vectors = sorted[last].len() / if targets.len() == 1 { LANES / 2 } else { 1 } + 16;
    std::iter::from_fn(move || {
        let (mut end, mut work) = (start, 0);
        while end < last && work < ITEM_WORK {
            (work, end) = (work + (sorted[end].len() + 1) * vectors, end + 1);
        }
        (start < end).then(|| std::mem::replace(&mut start, end)..end)
    })
}

impl Scores {
    /// The number of sequences.
    pub fn count(&self) -> usize {
        self.sequences.len()
    }

    /// The score of two sequences, numbered from 0 in the order pushed. That of one with itself
    /// allows no gaps.
    pub fn get(&self, a: usize, b: usize) -> Option<u32> {
        let (&(a, own), &(b, _)) = (self.sequences.get(a)?, self.sequences.get(b)?);
        let (first, step) = self.layout[a.max(b)];
        Some(if a == b { own } else { self.scores[first + a.min(b) * step] })
    }

    /// 1 less the pair's score over the mean of their scores with themselves: 0 for equal
    /// sequences, and 1 for those with nothing in common.
    pub fn dissimilarity(&self, a: usize, b: usize) -> Option<f64> {
        let [both, own, other] = [self.get(a, b)?, self.get(a, a)?, self.get(b, b)?].map(f64::from);
        Some(if own + other == 0.0 {
            f64::from(a != b)
        } else {
            (1.0 - 2.0 * both / (own + other)).max(0.0)
        })
    }
}

impl fmt::Debug for Sequences {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sequences").field("count", &self.codes.len()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scores").field("count", &self.count()).finish_non_exhaustive()
    }
}
