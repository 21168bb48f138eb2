//! A block's shared memory, with a race detector.
//!
//! A clock ticks at every barrier, and each word remembers who last read, wrote and atomically
//! changed it, and when. Conflicting accesses race unless a barrier joined their threads between
//! the two. The clock never restarts, so a new block needs nothing cleared.

use super::trap::{Checked, undefined};
use crate::arithmetic::lanes::each;

#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    Read,
    Write,
    /// An atomic or a volatile access. These do not race with each other.
    Atomic,
}

/// The threads that have touched a word in one way.
#[derive(Clone, Copy, Default)]
struct Visitors {
    time: u64,
    lanes: u32,
    /// `None` if they come from several warps.
    warp: Option<u8>,
}

#[derive(Clone, Copy, Default)]
struct Word {
    value: u32,
    written_at: u64,
    visitors: [Visitors; 3],
}

#[derive(Default)]
struct Clocks {
    now: u64,
    block_start: u64,
    block_barrier: u64,
    /// For each warp, its last barrier with a full mask.
    warp_barrier: [u64; 32],
    /// For each thread and lane, the time before which that lane's accesses are visible to it.
    partial_barrier: Vec<[u64; 32]>,
}

impl Clocks {
    /// Whether all these visits happened before whatever `thread` does now.
    #[inline(always)]
    fn ordered(&self, visitors: &Visitors, thread: usize) -> bool {
        let &Visitors { time, lanes, warp } = visitors;
        time < self.block_barrier
            || warp == Some((thread / 32) as u8)
                && (time < self.warp_barrier[thread / 32]
                    || each(lanes & !(1 << (thread % 32)))
                        .all(|lane| time < self.partial_barrier[thread][lane]))
    }
}

#[derive(Default)]
pub struct SharedMemory {
    words: Vec<Word>,
    clocks: Clocks,
}

impl SharedMemory {
    pub fn reset(&mut self, bytes: usize) {
        self.words.resize((bytes / 4).max(self.words.len()), Word::default());
        self.clocks.partial_barrier.resize(1024, [0; 32]);
        self.block_barrier();
        self.clocks.block_start = self.clocks.now;
    }

    pub fn block_barrier(&mut self) {
        self.clocks.now += 1;
        self.clocks.block_barrier = self.clocks.now;
    }

    pub fn warp_barrier(&mut self, warp: usize, team: u32) {
        let clocks = &mut self.clocks;
        clocks.now += 1;
        if team == u32::MAX {
            clocks.warp_barrier[warp] = clocks.now;
            return;
        }
        let rows = &mut clocks.partial_barrier[32 * warp..][..32];
        let mut joined = [0; 32];
        for lane in each(team) {
            joined = std::array::from_fn(|other| rows[lane][other].max(joined[other]));
            joined[lane] = clocks.now;
        }
        each(team).for_each(|lane| rows[lane] = joined);
    }

    /// Records an access, unless it races with an earlier one.
    #[inline(always)]
    pub fn touch(&mut self, word: usize, thread: usize, touch: Touch) -> Checked {
        let (warp, lane) = (Some((thread / 32) as u8), thread % 32);
        let visitors = &mut self.words[word].visitors;
        for (earlier, verb) in
            [(Touch::Read, "read"), (Touch::Write, "wrote"), (Touch::Atomic, "atomically used")]
        {
            let conflicts = earlier != touch || touch == Touch::Write;
            if conflicts && !self.clocks.ordered(&visitors[earlier as usize], thread) {
                let race = "shared-memory race: with no barrier since, another thread";
                return Err(undefined(lane, format_args!("{race} {verb} byte {}", 4 * word)));
            }
        }
        let alike = &mut visitors[touch as usize];
        let time = self.clocks.now;
        *alike = if self.clocks.ordered(alike, thread) {
            Visitors { time, lanes: 1 << lane, warp }
        } else {
            let warp = warp.filter(|_| alike.warp == warp);
            Visitors { time, lanes: alike.lanes | 1 << lane, warp }
        };
        Ok(())
    }

    pub fn load(&self, word: usize) -> Option<u32> {
        let word = &self.words[word];
        (word.written_at >= self.clocks.block_start).then_some(word.value)
    }

    pub fn store(&mut self, word: usize, value: u32) {
        let word = &mut self.words[word];
        (word.value, word.written_at) = (value, self.clocks.now);
    }
}
