//! A checkpoint gives the bits of an unbroken run, or is refused and left as it is.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use mithra::cluster::Checkpoint;
use mithra::job::Cancel;
use mithra::monte_carlo::{Goal, MonteCarlo, Sequence};
use mithra::prelude::*;
use mithra::{Defect, Result};
use proptest::prelude::*;
use proptest::sample::Index;
use tempfile::TempDir;

use crate::jobs::{cpu, lognormal, wild};
use crate::{assert_refused, seeded};

fn place() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.ckpt");
    (folder, path)
}

fn open(path: &Path) -> Checkpoint {
    Checkpoint::open(path, "test").unwrap().with_interval(Duration::ZERO)
}

fn sum(path: &Path, count: u64) -> Result<f64> {
    open(path).run(&Job::over(0..count).map(wild).aggregate(Sum), &Serial)
}

fn unbroken_sum(count: u64) -> f64 {
    Job::over(0..count).map(wild).aggregate(Sum).run(&Serial).unwrap()
}

proptest! {
    #![proptest_config(seeded::config(60))]

    #[test]
    fn damaged_file_is_refused_and_left_as_it_is(at: Index, flip in 1..=255_u8, damage in 0..3) {
        let (_folder, path) = place();
        sum(&path, 1001).unwrap();
        let mut bytes = fs::read(&path).unwrap();
        let at = at.index(bytes.len());
        match damage {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= flip,
            _ => bytes.insert(at + 1, flip),
        }
        fs::write(&path, &bytes).unwrap();
        let error = sum(&path, 2000).unwrap_err().to_string();
        prop_assert!(error.contains("truncated") || damage > 0 && error.contains("corrupt"), "{error}");
        prop_assert_eq!(fs::read(&path).unwrap(), bytes);
    }

    #[test]
    fn runs_cancelled_anywhere_end_in_the_unbroken_bits(stops in proptest::collection::vec((0..30_000_u64, 1..4_usize), 0..4)) {
        let (_folder, path) = place();
        let job = |stop, cancel: Cancel| {
            let value = move |n| {
                (n == stop).then(|| cancel.cancel());
                (n % 3, [wild(n), n as f64])
            };
            let fold = Fold::new(0.0, |sum: &mut f64, pair: &[f64; 2]| *sum += pair[0]);
            Job::over(0..30_000).map(value).aggregate(ByKey((fold, Covariance)))
        };
        for (stop, threads) in stops {
            let cancel = Cancel::new();
            open(&path).resume(&job(stop, cancel.clone()), &cpu(threads), &Control::new().cancelled_by(&cancel)).unwrap();
        }
        let whole = job(u64::MAX, Cancel::new());
        prop_assert_eq!(open(&path).run(&whole, &cpu(2)).unwrap(), whole.run(&Serial).unwrap());
    }
}

/// Copies of the file, taken as a run goes, stand for crashes at those moments.
#[test]
fn every_save_in_mid_run_resumes_to_the_same_bits_and_none_goes_back() {
    let (_folder, path) = place();
    let copies = Mutex::new(Vec::new());
    let value = |n: u64| {
        if n.is_multiple_of(50) {
            std::thread::sleep(Duration::from_millis(5));
            let mut copies = copies.lock().unwrap();
            copies.push(fs::read(&path).unwrap());
        }
        wild(n)
    };
    let expected =
        open(&path).run(&Job::over(0..10_000).map(value).aggregate(Sum), &cpu(3)).unwrap();
    assert_eq!(expected, unbroken_sum(10_000));
    let (mut copies, mut resumed) = (copies.into_inner().unwrap(), Vec::new());
    copies.dedup();
    for copy in copies {
        fs::write(&path, copy).unwrap();
        let mut checkpoint = open(&path);
        assert_eq!(
            checkpoint.run(&Job::over(0..10_000).map(wild).aggregate(Sum), &Serial).unwrap(),
            expected
        );
        resumed.push(checkpoint.resumed());
    }
    assert!(resumed.is_sorted() && resumed.last() > Some(&0), "{resumed:?}");
}

#[test]
fn failed_item_keeps_the_work_before_it() {
    let (_folder, path) = place();
    let job = |bad| {
        Job::over(0..1000)
            .try_map(move |n| if n == bad { Err("bad") } else { Ok(wild(n)) })
            .aggregate(Sum)
    };
    assert_eq!(open(&path).run(&job(700), &cpu(2)).unwrap_err().to_string(), "item 700: bad");
    let mut checkpoint = open(&path);
    assert_eq!(checkpoint.run(&job(u64::MAX), &Serial).unwrap(), unbroken_sum(1000));
    assert!(checkpoint.resumed() >= 700);
}

#[test]
fn iterator_is_resumed_past_the_items_done() {
    let (_folder, path) = place();
    let job = |count| Job::over(Stream::new((0..count).map(wild))).aggregate(Sum);
    open(&path).run(&job(70_001), &cpu(2)).unwrap();
    assert_eq!(open(&path).run(&job(200_000), &cpu(2)).unwrap(), unbroken_sum(200_000));
}

#[test]
fn another_job_is_refused_with_what_differs() {
    let (folder, path) = place();
    let run = |first, kernel: Kernel| {
        open(&path).run(&Job::over(first..100).apply(kernel).aggregate(Moments), &Serial)
    };
    run(0, lognormal()).unwrap();
    let (saved, mut wilder) = (fs::read(&path).unwrap(), lognormal());
    wilder.set("vol", 0.2_f64.next_up()).unwrap();
    assert_refused(run(0, wilder), Defect::OtherJob, "its parameters");
    assert_refused(run(0, lognormal().with_seed(1)), Defect::OtherJob, "its seed");
    assert_refused(
        run(0, lognormal().with_precision(Precision::F32)),
        Defect::OtherJob,
        "its precision",
    );
    assert_refused(run(0, Kernel::trace(|k| k.normal()).unwrap()), Defect::OtherJob, "its kernel");
    assert_refused(run(1, lognormal()), Defect::OtherJob, "its input");
    let values = Job::over(0..100).apply(lognormal());
    assert_refused(
        open(&path).run(&values.clone().aggregate(Mean), &Serial),
        Defect::OtherJob,
        "its aggregator",
    );
    let renamed =
        Checkpoint::open(&path, ("test", 2)).unwrap().run(&values.aggregate(Moments), &Serial);
    assert_refused(renamed, Defect::OtherJob, "its name");
    assert_eq!(fs::read(&path).unwrap(), saved);

    let (text, path) = (folder.path().join("words.txt"), folder.path().join("words.ckpt"));
    let count = |words| {
        fs::write(&text, words).unwrap();
        open(&path).run(&Job::over(Lines::open([&text])?).aggregate(Count), &Serial)
    };
    assert_eq!(count("a\nb").unwrap(), 2);
    assert_refused(count("a b"), Defect::OtherJob, "its input");
}

#[test]
fn newer_version_and_foreign_file_are_named() {
    let (_folder, path) = place();
    sum(&path, 10).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[8] = 3;
    fs::write(&path, bytes).unwrap();
    assert_refused(sum(&path, 10), Defect::NewerVersion, "format version 3");
    fs::write(&path, "my thesis").unwrap();
    assert_refused(sum(&path, 10), Defect::Foreign, "not a mithra checkpoint");
    assert_eq!(fs::read(&path).unwrap(), b"my thesis");
}

#[test]
fn two_runs_cannot_share_a_file_under_any_name() {
    let (folder, path) = place();
    let first = open(&path);
    assert_refused(Checkpoint::open(&path, "test"), Defect::InUse, "another run");
    #[cfg(unix)]
    {
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("run.ckpt", &link).unwrap();
        assert_refused(Checkpoint::open(&link, "test"), Defect::InUse, "another run");
    }
    drop(first);
    assert_eq!(sum(&path, 10).unwrap(), unbroken_sum(10));
    assert!(!folder.path().join("run.ckpt.saving").exists());
}

#[test]
fn saves_that_fail_in_mid_run_lose_neither_the_file_nor_the_result() {
    let (folder, path) = place();
    sum(&path, 100).unwrap();
    let (saved, obstacle) = (fs::read(&path).unwrap(), folder.path().join("run.ckpt.saving"));
    let value = |n| {
        (n == 100).then(|| fs::create_dir(&obstacle));
        wild(n)
    };
    let mut checkpoint = open(&path);
    let total = checkpoint.run(&Job::over(0..5000).map(value).aggregate(Sum), &Serial);
    assert_eq!(total.unwrap(), unbroken_sum(5000));
    assert!(checkpoint.failure().unwrap().to_string().starts_with("cannot save checkpoint"));
    assert_eq!(fs::read(&path).unwrap(), saved);
}

#[test]
fn state_that_cannot_be_read_back_is_an_error_at_the_start() {
    let ((_folder, path), calls) = (place(), AtomicU64::new(0));
    let value = |n| serde_json::Value::from((calls.fetch_add(1, Relaxed), n).1);
    let job = Job::over(0..1_000_000).map(value).aggregate(Collect);
    let error = Checkpoint::open(&path, "test").unwrap().run(&job, &Serial).unwrap_err();
    assert!(error.to_string().starts_with("the job's state is not storable"), "{error}");
    assert!(calls.into_inner() < 100);
}

#[test]
fn state_that_becomes_unreadable_costs_neither_the_file_nor_the_result() {
    let (_folder, path) = place();
    let job = |count| {
        Job::over(0..count)
            .map(|n| (n == 900).then_some(serde_json::Value::Null))
            .aggregate(Collect)
    };
    open(&path).run(&job(500), &Serial).unwrap();
    let mut checkpoint = Checkpoint::open(&path, "test").unwrap();
    assert_eq!(checkpoint.run(&job(1000), &Serial).unwrap().len(), 1000);
    assert!(checkpoint.failure().unwrap().to_string().contains("not storable"));
    checkpoint.run(&job(600), &Serial).unwrap();
    assert_eq!(checkpoint.resumed(), 500);
}

#[test]
fn simulation_resumes_to_more_paths_and_to_a_tolerance() {
    for sequence in [Sequence::Philox, Sequence::Sobol] {
        let (_folder, path) = place();
        let method = MonteCarlo::new(&lognormal()).with_sequence(sequence);
        let run = |goal: Goal, threads| {
            method.start(&Serial)?.saved_in(&mut open(&path))?.run(goal, &cpu(threads))
        };
        let tolerance = Goal::absolute(if sequence == Sequence::Sobol { 1e-5 } else { 1e-3 });
        for (goal, threads) in [(Goal::paths(1001), 1), (tolerance, 3), (Goal::paths(3_000_001), 2)]
        {
            assert_eq!(run(goal, threads).unwrap(), method.run(goal, &cpu(2)).unwrap());
        }
        assert_eq!(run(Goal::paths(3_000_001), 1).unwrap().report.positions, 0);
        assert!(run(Goal::paths(5), 1).unwrap_err().to_string().contains("at least the 3000001"));
    }
}
