//! Files of each format version, which every later release must open. They are never rewritten.

use std::fs;
use std::path::PathBuf;

use mithra::cluster::{Checkpoint, Program};
use mithra::prelude::*;

use crate::jobs::*;

fn golden(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "golden", "v1", name].iter().collect()
}

fn check<W: Work>(program: &Program<'_, u64, W>, count: u64) {
    let read = |kind| lines(fs::read(golden(&format!("{}.{kind}", program.name()))).unwrap());
    let (plan, shards) = (read("plan"), read("shards"));
    assert_eq!(reduce(program, &shards).unwrap(), local(program, count));
    // An old shard and one that is mapped today must be able to meet in one reducer.
    assert_eq!(map(program, &plan, 2).unwrap(), shards);
}

#[test]
fn version_1_lines_of_every_state_reduce_to_todays_bits() {
    check(&Program::new("states", every_state), 515);
}

#[test]
fn version_1_keys_fall_in_the_same_partitions() {
    check(&Program::new("keyed", keyed), 50);
}

#[test]
fn version_1_checkpoint_is_resumed() {
    let walk = Kernel::trace(|k| {
        let (weights, seen) = (k.table("weights", &[0.5, 2.0]).clamped(), k.array(2).clamped());
        let end = k.repeat(3, Var::from(0.0), |at, step| {
            seen.set(step, at);
            at + weights.get(step) * k.normal()
        });
        end.max(seen.get(k.uniform() * 2.0))
    });
    let walk = walk.unwrap().with_seed(7);
    let job = |count| Job::over(0..count).apply(&walk).aggregate(Moments);
    let copy = tempfile::NamedTempFile::new().unwrap();
    fs::copy(golden("walk.ckpt"), &copy).unwrap();
    let mut checkpoint = Checkpoint::open(&copy, ("walk", 1)).unwrap();
    assert_eq!(checkpoint.run(&job(5000), &cpu(2)).unwrap(), job(5000).run(&Serial).unwrap());
    assert_eq!(checkpoint.resumed(), 1001);
}
