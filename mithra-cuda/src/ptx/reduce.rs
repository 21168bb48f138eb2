//! The job's tree within one block: along each thread's run, across each warp, then across warps.

use mithra_core::plumbing::{Bits, Float, Reducer};

use super::emitter::Emitter;
use super::item::Items;
use super::lists::Lists;
use super::private::{Private, STACK_BYTES};
use super::rules::{Double, Mapped, Rules, State};
use super::value::{F64, U32, U64, Value};
use super::{BLOCK, Header, LONGEST_RUN, Part, WARP};

/// The fewest levels of waiting subtrees that are worth keeping on the stack.
const FEWEST_LEVELS: usize = 5;

/// Emits the kernel's body. A thread takes `unit` items at a time: a leaf, or else a subtree.
///
/// Returns the most units in a thread's run, and where each reducer leaves its words.
pub(super) fn emit<'a>(
    code: &'a Emitter,
    items: &Items<'a>,
    reducers: &'a [Reducer],
    unit: u64,
    leaf: u64,
) -> (u64, Vec<Part>) {
    let run = code.header::<U32>(Header::Run);
    let each = run.times(code.int(unit));
    let block = Block {
        code,
        items,
        rules: Rules::new(code, reducers),
        lists: Lists::new(code, reducers),
        first_row: code.special("%ctaid.x").times(code.special("%ntid.x")).times(each),
        state: (0..reducers.iter().map(Reducer::words).sum()).map(|_| code.register()).collect(),
        count: code.register(),
    };
    let first = code.special("%tid.x").times(each);
    let most = LONGEST_RUN.ilog2() as usize + 1;
    let fitting = STACK_BYTES.checked_div(block.bytes()).filter(|&levels| levels >= FEWEST_LEVELS);
    let levels = fitting.unwrap_or(most).min(most);
    let stack = Private::new(code, levels * block.state.len());
    // The threads of a warp must add to a list together.
    if unit == 1 && items.straggle() && block.lists.parts().next().is_none() {
        items.run_in_turn([block.first_row.plus(first), run], |i, outputs| {
            block.set(
                block.rules.first(Mapped { outputs: &outputs, offset: first.plus(i).rounded() }),
            );
            block.count.set(block.count.constant(1.0));
            block.push(stack, i);
        });
    } else {
        code.repeat(run, |i| {
            block.start_unit(first.plus(i.times(code.int(unit))), unit, leaf);
            block.push(stack, i);
        });
    }
    block.join_threads();
    block.lists.finish();
    let mut lists = block.lists.parts();
    let part = |reducer: &Reducer| match reducer.words() {
        0 => lists.next(),
        words => Some(Part::State(words)),
    };
    (1 << (levels - 1), reducers.iter().filter_map(part).collect())
}

struct Block<'a, 'b> {
    code: &'a Emitter,
    items: &'b Items<'a>,
    rules: Rules<'a>,
    lists: Lists<'a>,
    first_row: Value<'a, U32>,
    /// The thread's newest subtree, and the number of its items.
    state: State<'a>,
    count: Double<'a>,
}

impl<'a> Block<'a, '_> {
    fn bytes(&self) -> usize {
        8 * self.state.len()
    }

    fn set(&self, next: State<'a>) {
        // A word of the next state may be another word of this one.
        let next = Vec::from_iter(next.into_iter().map(Value::variable));
        self.state.iter().zip(next).for_each(|(word, next)| word.set(next));
    }

    /// Makes the state that of two siblings.
    fn join(&self, left: &[Double<'a>], right: &[Double<'a>]) {
        self.set(self.rules.halves(left, right, self.count));
        self.count.set(self.count + self.count);
    }

    fn store(&self, space: &str, address: impl std::fmt::Display) {
        for (i, &word) in self.state.iter().enumerate() {
            self.code.store(space, &address, 8 * i, word);
        }
    }

    /// The state of one item or of some fours, from `offset` in the block.
    fn subtree(&self, offset: Value<'a, U32>, count: u64) -> State<'a> {
        if count > self.items.most_at_once() {
            let [left, right] = [0, count / 2]
                .map(|first| self.subtree(offset.plus(self.code.int(first)), count / 2));
            return self.rules.halves(&left, &right, self.code.float((count / 2) as f64));
        }
        let outputs = self.items.run(self.first_row.plus(offset), count);
        outputs.iter().for_each(|outputs| self.lists.add(outputs));
        let item = |i: usize| Mapped {
            outputs: &outputs[i],
            offset: offset.plus(offset.constant(i as u64)).rounded(),
        };
        if count == 1 {
            return self.rules.first(item(0));
        }
        let pair = |i| self.rules.pair(item(2 * i), item(2 * i + 1));
        let mut states = Vec::from_iter((0..outputs.len() / 2).map(pair));
        while states.len() > 1 {
            let each = self.code.float((outputs.len() / states.len()) as f64);
            states =
                states.chunks(2).map(|pair| self.rules.halves(&pair[0], &pair[1], each)).collect();
        }
        states.remove(0)
    }

    fn start_unit(&self, offset: Value<'a, U32>, unit: u64, leaf: u64) {
        let code = self.code;
        if leaf == 1 {
            self.set(self.subtree(offset, unit));
        } else {
            code.repeat(code.int(leaf), |i| {
                let item = self.subtree(offset.plus(i), 1);
                code.when(i.any(u32::MAX), || {
                    self.set(self.rules.append(&self.state, &item, i.rounded()))
                });
                code.on_first(i, || self.set(item));
            });
        }
        self.count.set(self.count.constant(unit as f64));
    }

    /// Joins unit number `i` with the subtrees that wait for it, one for each trailing one of `i`.
    fn push(&self, stack: Private<'a, F64>, i: Value<'a, U32>) {
        let (bits, level, words) = (i.variable(), stack.variable(), self.state.len());
        self.code.loop_while(
            || bits.any(1),
            || {
                self.join(&Vec::from_iter((0..words).map(|word| level.load(word))), &self.state);
                level.advance(words);
                bits.set(bits.shr(1));
            },
        );
        self.state.iter().enumerate().for_each(|(word, &value)| level.store(word, value));
    }

    /// Leaves the tree of a warp's first `lanes` states in lane 0, the lower lane always on the left.
    fn join_lanes(&self, lanes: Value<'a, U32>) {
        let (code, distance) = (self.code, self.code.int(1).variable());
        let down = |half: Value<'a, U32>| {
            code.op::<U32>("shfl.sync.down.b32", &[&half, &distance, &"31, 0xFFFFFFFF"]).widen()
        };
        let shuffled = |word: &Double<'a>| {
            let bits = word.cast::<U64>();
            down(bits.shr(32).low()).shl(32).or(down(bits.low())).cast()
        };
        code.loop_while(
            || distance.below(lanes),
            || {
                self.join(&self.state, &Vec::from_iter(self.state.iter().map(shuffled)));
                distance.set(distance.shl(1));
            },
        );
    }

    fn join_threads(&self) {
        if self.state.is_empty() {
            return;
        }
        let (code, thread) = (self.code, self.code.special("%tid.x"));
        let (warp, warps) = (thread.shr(WARP.ilog2()), code.special("%ntid.x").shr(WARP.ilog2()));
        let shared = code.array("shared", self.bytes() * (BLOCK / WARP) as usize);
        let place = |warp: Value<'a, U32>| shared.plus(warp.times(code.int(self.bytes() as u64)));
        self.join_lanes(code.int(WARP));
        code.on_first(thread.and(code.int(WARP - 1)), || self.store("shared", place(warp)));
        code.barrier();
        code.on_first(warp, || {
            let own = place(thread.and(warps.minus(code.int(1))));
            self.set((0..self.state.len()).map(|i| code.load("shared", own, 8 * i)).collect());
            self.join_lanes(warps);
            let own = code.special("%ctaid.x").scaled(self.bytes());
            code.on_first(thread, || self.store("global", code.address(Header::Results).plus(own)));
        });
    }
}
