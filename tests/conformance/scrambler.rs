//! A backend on the public API alone, with the worst schedule that it can think of.

use std::ops::Range;
use std::sync::Mutex;

use mithra::backend::Task;
use mithra::prelude::*;

/// Cuts the work anywhere, shuffles the pieces, runs some twice, and races three threads over them.
#[derive(Debug)]
pub struct Scrambler {
    pub seed: u64,
}

impl Scrambler {
    fn pieces(&self, Range { start, end }: Range<u64>) -> Vec<Range<u64>> {
        let mut draws = Draws::new(self.seed, start);
        let mut below = |limit: u64| (draws.uniform() * limit as f64) as u64;
        let mut cuts: Vec<u64> = (0..12).map(|_| start + below(end - start)).collect();
        cuts.extend([start, end]);
        cuts.sort_unstable();
        let mut pieces: Vec<_> = cuts.windows(2).map(|pair| pair[0]..pair[1]).collect();
        pieces.extend_from_within(3..5);
        for i in 1..pieces.len() {
            pieces.swap(i, below(i as u64 + 1) as usize);
        }
        pieces
    }
}

impl Backend for Scrambler {
    fn name(&self) -> &str {
        "scrambler"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> mithra::Result<()> {
        let pieces = Mutex::new(self.pieces(positions));
        let next = || pieces.lock().unwrap().pop().filter(|_| !task.is_stopped());
        let work = || {
            let mut worker = task.worker();
            std::iter::from_fn(next).try_for_each(|piece| worker.run(piece))
        };
        std::thread::scope(|scope| {
            [(); 3].map(|()| scope.spawn(work)).into_iter().try_for_each(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}

impl NativeBackend for Scrambler {}
