//! How often the 95% interval holds the truth, over 1,000 seeds. `--nocapture` shows the shares.

use std::ops::RangeInclusive;

use mithra::monte_carlo::{Goal, MonteCarlo, Sequence};
use mithra::prelude::*;

use crate::{CALL_PRICE, call, call_and_control};

#[track_caller]
fn assert_covers(
    name: &str,
    band: RangeInclusive<u64>,
    goal: Goal,
    method: impl Fn(u64) -> MonteCarlo + Sync,
) {
    let core = Cpu::new().unwrap().with_threads(1).unwrap();
    let covering =
        Job::over(0..1000).try_map(|seed| method(seed).run(goal, &core)).filter(|estimate| {
            estimate.value.interval().is_some_and(|(low, high)| (low..=high).contains(&CALL_PRICE))
        });
    let covered = covering.aggregate(Count).run(&mithra::auto()).unwrap();
    println!("{name}: {covered} of 1000");
    assert!(band.contains(&covered), "{name}: {covered}");
}

fn plain(seed: u64) -> MonteCarlo {
    MonteCarlo::new(&call().with_seed(seed))
}

#[test]
fn plain_antithetic_and_controlled_intervals_cover_93_to_97_percent() {
    let goal = Goal::paths(1 << 14);
    assert_covers("plain", 930..=970, goal, plain);
    assert_covers("antithetic", 930..=970, goal, |seed| plain(seed).antithetic());
    let controlled = |seed| {
        MonteCarlo::new(&Kernel::trace(call_and_control).unwrap().with_seed(seed)).with_controls()
    };
    assert_covers("controlled", 930..=970, goal, controlled);
}

#[test]
fn scrambled_and_run_to_tolerance_intervals_cover_90_percent() {
    assert_covers("to a tolerance", 900..=1000, Goal::absolute(0.2), plain);
    for sequence in [Sequence::Sobol, Sequence::Niederreiter] {
        let method = |seed| plain(seed).with_sequence(sequence);
        assert_covers("scrambled", 900..=1000, Goal::paths(1 << 14), method);
        assert_covers("scrambled, uneven", 900..=1000, Goal::paths(10_000), method);
        assert_covers("scrambled, to a tolerance", 900..=1000, Goal::absolute(0.005), method);
    }
}
