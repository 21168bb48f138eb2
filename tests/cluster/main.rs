//! Checkpoints and shards, through the library. `tests/examples` has them as commands.

mod changes;
mod checkpoints;
mod collectives;
mod fingerprints;
mod golden;
mod jobs;
#[path = "../seeded/mod.rs"]
mod seeded;
mod shards;
mod transformed;

use mithra::{Defect, Error};

#[track_caller]
fn assert_refused<T>(outcome: mithra::Result<T>, expected: Defect, text: &str) {
    match outcome.err().expect("it must be refused") {
        error @ Error::Refused { defect, .. } => {
            assert!(defect == expected && error.to_string().contains(text), "{defect:?}: {error}");
        }
        error => panic!("{error}"),
    }
}
