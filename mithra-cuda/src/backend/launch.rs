//! One launch's grid and buffer.
//!
//! The buffer holds the module's data, its spill, the columns, the lists, and then the results.

use std::ops::Range;

use mithra_core::plumbing::Launch;
use mithra_core::source::Column;

use crate::driver::Call;
use crate::ptx::{BLOCK, Header, LONGEST_RUN, Module, Part, WARP};

/// The words of columns or outputs in a launch: 32 MB, which runs the bus at full speed.
const CHUNK_WORDS: usize = 1 << 22;
/// Each block's state comes back to the host, so they are kept few.
const MOST_BLOCKS: u64 = 1 << 15;
/// From here on, a longer run hardly lowers a thread's share of joining the block.
const LONG_RUN: u64 = 32;
const MOST_BUCKETS: u64 = 1 << 18;

pub(super) struct Layout<'a> {
    launch: &'a Launch<'a>,
    module: &'a Module,
    positions: Range<u64>,
    blocks: u64,
    threads: u64,
    run: u64,
    results: usize,
}

impl<'a> Layout<'a> {
    /// The most items that a launch of this module can have: a power of two.
    pub(super) fn most_items(launch: &Launch<'_>, module: &Module) -> u64 {
        let outputs = if module.reduces { 0 } else { launch.kernel.program.outputs.len() };
        let chunk = CHUNK_WORDS.checked_div(module.columns.len() + outputs);
        chunk.map_or(MOST_BLOCKS * BLOCK * LONGEST_RUN * module.unit, |items| {
            1 << items.max(1).ilog2()
        })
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
        let run = (units / filling).clamp(1, LONG_RUN).max(units / (MOST_BLOCKS * BLOCK));
        let threads = (units / run).min(BLOCK);
        let blocks = units / run / threads;
        let words = |part: &Part| if let &Part::State(words) = part { words } else { 0 };
        let results = blocks as usize * module.parts.iter().map(words).sum::<usize>();
        Self { launch, module, positions: node, blocks, threads, run, results }
    }

    pub(super) fn items(&self) -> u64 {
        self.positions.end - self.positions.start
    }

    fn buckets(&self) -> u64 {
        (2 * self.items()).min(MOST_BUCKETS)
    }

    fn list_words(&self, part: &Part) -> usize {
        match *part {
            Part::State(_) => 0,
            Part::Counters(counters) => counters,
            Part::Buckets => 4 * (self.buckets() as usize + 1),
        }
    }

    fn lists(&self) -> usize {
        self.module.parts.iter().map(|part| self.list_words(part)).sum()
    }

    /// Each column that is read, with the words that it takes.
    fn columns(&self) -> impl Iterator<Item = (Column<'a>, usize)> {
        let pairs = self.items().div_ceil(2) as usize;
        self.module.columns.iter().map(move |&number| match self.launch.feed.columns[number] {
            column @ Column::F32(_) => (column, pairs),
            column => (column, 2 * pairs),
        })
    }

    pub(super) fn call(&self) -> Call<'a> {
        let Module { text, data, spill, .. } = self.module;
        let columns = data.len() + spill.len();
        let inputs = columns + self.columns().map(|(_, words)| words).sum::<usize>();
        let mut arguments = self.module.arguments.clone();
        for (field, value) in [
            (Header::Data, 0),
            (Header::Spill, data.len() as u64),
            (Header::Columns, columns as u64),
            (Header::Lists, inputs as u64),
            (Header::Results, (inputs + self.lists()) as u64),
            (Header::FirstPath, self.launch.feed.first_path + self.positions.start),
            (Header::Items, self.items()),
            (Header::Run, self.run),
            (Header::Buckets, self.buckets()),
        ] {
            arguments[field as usize] = value;
        }
        Call {
            text,
            grid: (self.blocks as u32, self.threads as u32),
            arguments,
            addresses: Header::ADDRESSES,
            inputs,
            results: self.lists() + self.results,
            zeroed: self.lists(),
        }
    }

    pub(super) fn fill(&self, mut inputs: &mut [u64]) {
        let mut next = |words: usize| inputs.split_off_mut(..words).expect("the call has room");
        for words in [&self.module.data, &self.module.spill] {
            next(words.len()).copy_from_slice(words);
        }
        let rows = self.positions.start as usize..self.positions.end as usize;
        for (column, words) in self.columns() {
            let words = next(words).iter_mut();
            match column {
                Column::F64(values) => {
                    words.zip(&values[rows.clone()]).for_each(|(word, x)| *word = x.to_bits())
                }
                Column::F32(values) => {
                    words.zip(values[rows.clone()].chunks(2)).for_each(|(word, pair)| {
                        *word = pair.iter().rfold(0, |word, x| word << 32 | u64::from(x.to_bits()));
                    })
                }
                _ => unreachable!("this crate's version is tied to that of the core"),
            }
        }
    }

    /// Appends a piece for each block. Returns false if a table of quantiles overflowed.
    pub(super) fn read_pieces(&self, results: &[u64], words: &mut Vec<u64>) -> bool {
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
                    (Part::Buckets, [[_, homeless, _, _], ..]) if *homeless > 0 => return false,
                    (Part::Buckets, buckets) => {
                        let used = buckets.iter().filter(|[_, count, ..]| *count > 0);
                        words.push(3 * used.clone().count() as u64);
                        words.extend(
                            used.flat_map(|&[_, count, most, not_least]| [count, most, !not_least]),
                        );
                    }
                }
            }
        }
        true
    }
}
