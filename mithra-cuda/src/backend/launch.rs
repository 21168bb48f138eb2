//! One launch's grid and buffer.
//!
//! The buffer holds the module's data, its spill, any columns that the device does not keep, the
//! tallies, the lists, the results, and then the scratch.

use std::ops::Range;

use mithra_core::plumbing::{Launch, differing_bits, ignored_bits};

use super::columns::{self, Kept};
use super::tallies::Windows;
use crate::driver::Call;
use crate::ptx::{BLOCK, Header, Module, Part, WARP};

/// The words of columns or outputs in a launch: 32 MB, which runs the bus at full speed.
const CHUNK_WORDS: usize = 1 << 22;
/// Each block's state comes back to the host, so they are kept few.
const MOST_BLOCKS: u64 = 1 << 13;
/// From here on, a longer run hardly lowers a thread's share of joining the block.
const LONG_RUN: u64 = 32;
const MOST_BUCKETS: u64 = 1 << 18;
const LINE_WORDS: usize = 32;
/// The threads' scratch in a launch: 1 GB.
const SCRATCH_BYTES: usize = 1 << 30;

/// What came of a launch that reduces.
pub(super) enum Reading {
    Whole,
    /// A table of quantiles was too fine or too coarse, and it is now known what to try.
    Again,
    /// A table of quantiles was too small even at its coarsest.
    TooMany,
}

/// The most threads in a launch that reduces: a power of two.
fn most_threads(module: &Module) -> u64 {
    let fitting =
        SCRATCH_BYTES.checked_div(module.scratch).map_or(u64::MAX, |threads| threads as u64);
    1 << fitting.clamp(WARP, MOST_BLOCKS * BLOCK).ilog2()
}

pub(super) struct Layout<'a> {
    launch: &'a Launch<'a>,
    module: &'a Module,
    positions: Range<u64>,
    blocks: u64,
    threads: u64,
    run: u64,
    results: usize,
    kept: Option<&'a Kept>,
    /// For each reducer: the low bits that its table of quantiles ignores.
    ignored: Vec<u32>,
    windows: Windows,
}

impl<'a> Layout<'a> {
    /// The most items that a launch of this module can have: a power of two.
    pub(super) fn most_items(launch: &Launch<'_>, module: &Module, kept: bool) -> u64 {
        let outputs = if module.reduces { 0 } else { launch.kernel.program.outputs.len() };
        let chunk =
            CHUNK_WORDS.checked_div(if kept { outputs } else { module.columns.len() + outputs });
        let most = most_threads(module) * module.longest_run * module.unit;
        chunk.map_or(most, |items| most.min(1 << items.max(1).ilog2()))
    }

    pub(super) fn mapping(
        launch: &'a Launch<'a>,
        module: &'a Module,
        positions: Range<u64>,
    ) -> Self {
        let items = positions.end - positions.start;
        let results = items as usize * launch.kernel.program.outputs.len();
        let threads = items.next_multiple_of(WARP).min(BLOCK);
        Self {
            launch,
            module,
            positions,
            blocks: items.div_ceil(threads),
            threads,
            run: 1,
            results,
            kept: None,
            ignored: Vec::new(),
            windows: Windows::new(None),
        }
    }

    /// For a node of at least a warp of units.
    pub(super) fn reducing(
        launch: &'a Launch<'a>,
        module: &'a Module,
        node: Range<u64>,
        multiprocessors: u64,
    ) -> Self {
        let units = (node.end - node.start) / module.unit;
        // First fill the device once. Then lengthen the runs. Then add blocks, so that little of
        // the device idles while the last of them finish.
        let filling = (8 * multiprocessors).next_power_of_two() * BLOCK;
        let run = (units / filling).clamp(1, LONG_RUN.min(module.longest_run));
        let run = run.max(units / most_threads(module));
        let threads = (units / run).min(BLOCK);
        let blocks = units / run / threads;
        let words = |part: &Part| if let &Part::State(words) = part { words } else { 0 };
        let results = blocks as usize * module.parts.iter().map(words).sum::<usize>();
        Self {
            launch,
            module,
            positions: node,
            blocks,
            threads,
            run,
            results,
            kept: None,
            ignored: Vec::new(),
            windows: Windows::new(None),
        }
    }

    /// Reads the columns from the device's own copy, if there is one.
    pub(super) fn reading(self, kept: Option<&'a Kept>) -> Self {
        Self { kept, ..self }
    }

    pub(super) fn ignoring(self, ignored: Vec<u32>) -> Self {
        Self { ignored, ..self }
    }

    pub(super) fn tallying(self, windows: Windows) -> Self {
        Self { windows, ..self }
    }

    pub(super) fn items(&self) -> u64 {
        self.positions.end - self.positions.start
    }

    /// Whether its module can run no fewer items.
    pub(super) fn is_least(&self) -> bool {
        self.items() == if self.module.reduces { WARP * self.module.unit } else { 1 }
    }

    fn buckets(&self) -> u64 {
        (2 * self.items()).min(MOST_BUCKETS)
    }

    fn list_words(&self, part: &Part) -> usize {
        match *part {
            Part::State(_) => 0,
            Part::Counters(counters) => counters,
            Part::Buckets(_) => 4 * (self.buckets() as usize + 1),
        }
    }

    fn lists(&self) -> usize {
        self.module.parts.iter().map(|part| self.list_words(part)).sum()
    }

    /// With room to start at a line of the cache.
    fn scratch(&self) -> usize {
        (self.blocks * self.threads) as usize * self.module.scratch / 8 + LINE_WORDS
    }

    /// The launch's rows of the columns that are here.
    fn rows(&self) -> Range<usize> {
        let row = |position| (position - self.launch.feed.first_row) as usize;
        row(self.positions.start)..row(self.positions.end)
    }

    /// The module's arguments and its spill, with each column's offset, and the words of the
    /// columns that go with the launch.
    fn words(&self) -> (Vec<u64>, Vec<u64>, usize) {
        let (mut words, mut staged) =
            ([&self.module.arguments[..], &self.module.spill].concat(), 0);
        for &(number, slot) in &self.module.columns {
            let column = self.launch.feed.columns[number];
            words[slot] = match self.kept {
                Some(kept) => {
                    8 * kept.starts[number] + self.rows().start * columns::entry_bytes(column)
                }
                None => {
                    let end = staged + columns::words(column, self.rows().len());
                    8 * std::mem::replace(&mut staged, end)
                }
            } as u64;
        }
        for (part, &ignored) in self.module.parts.iter().zip(&self.ignored) {
            if let &Part::Buckets(slot) = part {
                words[slot] = ignored.into();
            }
        }
        let spill = words.split_off(self.module.arguments.len());
        (words, spill, staged)
    }

    pub(super) fn call(&self) -> Call<'a> {
        let (Module { text, data, .. }, (mut arguments, spill, staged)) =
            (self.module, self.words());
        let columns = data.len() + spill.len();
        let (inputs, zeroed) = (columns + staged, self.windows.words() + self.lists());
        for (field, value) in [
            (Header::Data, 0),
            (Header::Spill, data.len() as u64),
            (Header::Columns, columns as u64),
            (Header::Tallies, inputs as u64),
            (Header::Lists, (inputs + self.windows.words()) as u64),
            (Header::Results, (inputs + zeroed) as u64),
            (Header::Scratch, (inputs + zeroed + self.results).next_multiple_of(LINE_WORDS) as u64),
            (Header::FirstPath, self.launch.feed.first_path + self.positions.start),
            (Header::Items, self.items()),
            (Header::Run, self.run),
            (Header::Windows, self.windows.held),
            (Header::Buckets, self.buckets()),
        ] {
            arguments[field as usize] = value;
        }
        Call {
            text,
            grid: (self.blocks as u32, self.threads as u32),
            arguments,
            addresses: Header::ADDRESSES,
            resident: self.kept.map(|kept| (Header::Columns as usize, &kept.buffer)),
            inputs,
            results: zeroed + self.results,
            zeroed,
            scratch: self.scratch(),
        }
    }

    pub(super) fn fill(&self, mut inputs: &mut [u64]) {
        let mut next = |words: usize| inputs.split_off_mut(..words).expect("the call has room");
        for words in [&self.module.data, &self.words().1] {
            next(words.len()).copy_from_slice(words);
        }
        for &(number, _) in self.module.columns.iter().filter(|_| self.kept.is_none()) {
            let column = self.launch.feed.columns[number];
            columns::pack(column, self.rows(), next(columns::words(column, self.rows().len())));
        }
    }

    /// Judges the tables of quantiles, and sets `due` to what their values call for at least.
    fn judge(&self, mut lists: &[u64], due: &mut [u32]) -> Reading {
        let mut reading = Reading::Whole;
        for (part, due) in self.module.parts.iter().zip(due) {
            let list = lists.split_off(..self.list_words(part)).unwrap_or_default();
            let (Part::Buckets(_), [[_, homeless, ..], buckets @ ..]) =
                (part, list.as_chunks::<4>().0)
            else {
                continue;
            };
            // The ends of the buckets are some of the values, so all of them call for no less.
            let ends = Vec::from_iter(used(buckets).map(|[_, most, least]| [most, least]));
            let tried = std::mem::replace(due, ignored_bits(ends.concat()));
            if *homeless > 0 && *due <= tried {
                return Reading::TooMany;
            } else if *homeless > 0 || ends.iter().any(|&[a, b]| differing_bits(a, b) > *due) {
                reading = Reading::Again;
            }
        }
        reading
    }

    /// Appends a piece for each block, if the reading is whole.
    pub(super) fn read_pieces(
        &self,
        results: &[u64],
        words: &mut Vec<u64>,
        due: &mut [u32],
    ) -> Reading {
        if let reading @ (Reading::Again | Reading::TooMany) = self.judge(results, due) {
            return reading;
        }
        let (mut lists, mut states) = results.split_at(self.lists());
        for _ in 0..self.blocks {
            words.push(self.items() / self.blocks);
            for part in &self.module.parts {
                // The first piece takes all of the lists, and leaves the others none.
                let list = lists.split_off(..self.list_words(part)).unwrap_or_default();
                match (*part, list.as_chunks().0) {
                    (Part::State(len), _) => {
                        words.extend(states.split_off(..len).unwrap_or_default())
                    }
                    (Part::Counters(_), _) => words.extend([list.len() as u64].iter().chain(list)),
                    (Part::Buckets(_), buckets) => {
                        words.push(3 * used(buckets).count() as u64);
                        words.extend(used(buckets).flatten());
                    }
                }
            }
        }
        Reading::Whole
    }
}

/// The count, the greatest bits and the least of each bucket that has values.
fn used(buckets: &[[u64; 4]]) -> impl Iterator<Item = [u64; 3]> {
    let used = buckets.iter().filter(|[_, count, ..]| *count > 0);
    used.map(|&[_, count, most, not_least]| [count, most, !not_least])
}
