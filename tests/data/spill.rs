//! Keys that spill have the bits of those that do not, under any budget and on any way through the job.

use mithra::cluster::{Checkpoint, Program, Ranks};
use mithra::job::Cancel;
use mithra::prelude::*;
use proptest::prelude::*;

/// Its result shows every merge and the order of every value, so that it tells any two trees apart.
#[derive(Clone, Copy)]
struct Shape<L>(Leaf, L);

impl<L: mithra::Law> Aggregate<u64> for Shape<L> {
    type State = u64;
    type Law = L;
    type Output = u64;

    fn empty(&self) -> u64 {
        1
    }
    fn add(&self, state: &mut u64, value: &u64, position: u64) {
        *state = scrambled(*state ^ value.rotate_left(32) ^ position);
    }
    fn merge(&self, left: &mut u64, right: u64) {
        *left = scrambled(scrambled(*left) ^ right);
    }
    fn output(&self, state: u64) -> mithra::Result<u64> {
        Ok(state)
    }
    fn leaf(&self) -> Leaf {
        self.0
    }
}

const TREE: Shape<Associative> = Shape(Leaf::ITEM, Associative);

fn scrambled(n: u64) -> u64 {
    let n = n.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (n ^ n >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 7
}

/// So many pairs, some two to a position, spread over eleven leaves and a half.
#[derive(Clone, Copy)]
struct Sparse {
    pairs: u64,
    keys: u64,
}

const EXTENT: u64 = 23 << 20;

impl mithra::source::Source for Sparse {
    type Item = [(u64, u64); 2];

    fn extent(&self) -> u64 {
        EXTENT
    }

    fn read(
        &self,
        positions: std::ops::Range<u64>,
    ) -> impl Iterator<Item = (u64, mithra::Result<Self::Item>)> {
        let (gap, keys) = (2 * EXTENT / self.pairs, self.keys);
        // A few keys are everywhere, and most are rare.
        let pair = move |n: u64| (scrambled(n) % if n.is_multiple_of(3) { 5 } else { keys }, n);
        let filled = (positions.start.next_multiple_of(gap)..positions.end).step_by(gap as usize);
        filled.map(move |position| (position, Ok([pair(position), pair(position + 1)])))
    }
}

macro_rules! job {
    ($source:expr, $aggregate:expr) => {
        Job::over($source).flat_map(std::convert::identity).aggregate($aggregate)
    };
}

fn collected<T>(stream: mithra::Result<impl Iterator<Item = mithra::Result<T>>>) -> Vec<T> {
    stream.unwrap().map(Result::unwrap).collect()
}

fn cpu(threads: usize) -> Cpu {
    Cpu::new().unwrap().with_threads(threads).unwrap()
}

proptest! {
    #![proptest_config(crate::seeded::config(24))]

    #[test]
    fn budget_never_changes_a_tree_a_fold_or_an_exact_sum(
        pairs in 2..40_000_u64,
        keys in 1..30_000_u64,
        budget in (0..21).prop_map(|bits| 1_u64 << bits),
        // More threads than leaves take another way.
        threads in proptest::sample::select(&[1, 2, 3, 13][..]),
    ) {
        let (source, backend) = (Sparse { pairs, keys }, cpu(threads));
        macro_rules! check {
            ($inner:expr) => {
                let spilled = collected(job!(source, ByKey($inner).spilling_within(budget)).run(&backend));
                prop_assert!(spilled == job!(source, ByKey($inner)).run(&Serial).unwrap());
            };
        }
        check!(TREE);
        check!(Shape(Leaf::ANY, NoLaw));
        check!((Sum, Min, ExactDistinct));
    }
}

const SOURCE: Sparse = Sparse { pairs: 60_000, keys: 20_000 };

fn in_memory() -> Vec<(u64, u64)> {
    job!(SOURCE, ByKey(TREE)).run(&Serial).unwrap()
}

#[test]
fn spilled_work_is_resumed_under_another_budget_or_none() {
    let (folder, cancel) = (tempfile::tempdir().unwrap(), Cancel::new());
    let open = |name: &str| Checkpoint::open(folder.path().join(name), "shape").unwrap();
    let (first, mut part) = (job!(SOURCE, ByKey(TREE).spilling_within(20_000)), Partial::new());
    // It stops within a leaf, whose later values must go on from a state that was stored.
    first.run_part(&Serial, 0..5_000_001, &mut part, &Control::new()).unwrap();
    let stored = serde_json::to_string(&part).unwrap();
    for budget in [1, 1 << 30] {
        let (later, mut part) = (
            job!(SOURCE, ByKey(TREE).spilling_within(budget)),
            serde_json::from_str(&stored).unwrap(),
        );
        later.resume(&cpu(2), &mut part, &Control::new()).unwrap();
        assert!(collected(later.output(part)) == in_memory());
    }
    assert!(
        collected(open("a").with_interval(Default::default()).run(&first, &cpu(2))) == in_memory()
    );
    cancel.cancel();
    let plain = job!(SOURCE, ByKey(TREE));
    let (work, _) =
        open("a").resume(&plain, &Serial, &Control::new().cancelled_by(&cancel)).unwrap();
    assert!(plain.output(work).unwrap() == in_memory());
}

#[test]
fn shards_have_the_same_states_under_any_budget() {
    let program = |budget| {
        Program::new("shape", move |&(): &()| Ok(job!(SOURCE, ByKey(TREE).spilling_within(budget))))
    };
    let (mut plan, mut shards) = (Vec::new(), Vec::new());
    program(1 << 30).plan(&(), 5, 3, &mut plan).unwrap();
    // Each shard comes twice, and a duplicate whose digest differs would be refused.
    for budget in [10_000, 1 << 30] {
        program(budget).map(&plan[..], &mut shards, &cpu(2), |_| {}).unwrap();
    }
    assert!(
        collected(program(10_000).reduce(&shards[..]).map(|reduced| reduced.output)) == in_memory()
    );
    let on_ranks = Ranks::simulate(3, |ranks| {
        let job = job!(SOURCE, ByKey(TREE).spilling_within(10_000));
        ranks.part(EXTENT, Leaf::of(1 << 21)).run(&job, &Serial)
    });
    assert!(on_ranks.into_iter().all(|found| collected(found) == in_memory()));
}

#[test]
fn checkpoint_too_long_for_memory_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let pair = |n: u64| (format!("{:0>100}", scrambled(n) % 150_000), n);
    let job = Job::over(0..200_000).map(pair).aggregate(ByKey(Sum).spilling_within(1 << 20));
    for resumed in [0, 200_000] {
        let mut checkpoint = Checkpoint::open(folder.path().join("long"), "long").unwrap();
        let sums = collected(checkpoint.run(&job, &cpu(2)));
        assert_eq!(
            (sums.iter().map(|sum| sum.1).sum::<u64>(), checkpoint.resumed()),
            ((0..200_000).sum(), resumed)
        );
        assert!(
            sums.is_sorted()
                && std::fs::metadata(folder.path().join("long")).unwrap().len() > 1 << 23
        );
    }
}

#[test]
fn failing_key_ends_the_stream_after_the_keys_before_it() {
    let job =
        Job::over(vec![(2, 100_i8), (1, 1), (2, 100), (3, 1)]).aggregate(ByKey(Sum).spilling());
    let found = Vec::from_iter(
        job.run(&Serial).unwrap().map(|group| group.map_err(|error| error.to_string())),
    );
    assert_eq!(found, [Ok((1, 1)), Err("key 2: the sum 200 does not fit in i8".into())]);
}
