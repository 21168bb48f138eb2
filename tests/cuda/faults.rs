//! Devices that run out of memory, kill long launches, vanish or cannot compile.

use mithra::prelude::*;
use mithra::{Error, Report};

use crate::emulator::{emulated, events, total};
use crate::{assert_noted, call, cuda, hybrid};

/// Runs a tree, an ordered fold and a keyed job, and checks their bits.
fn run_each_plan(paths: u64, backend: &dyn Backend) -> [Report; 3] {
    macro_rules! checked {
        ($job:expr) => {{
            let (job, cpu) = ($job, Cpu::new().unwrap());
            let (output, report) = job.run_reported(backend).unwrap();
            assert_eq!(output, job.run(&cpu).unwrap());
            report
        }};
    }
    let job = || Job::over(0..paths).apply(call());
    [
        checked!(job().aggregate((Moments, Max, Quantiles))),
        checked!(job().fold(0.0, |state, x| *state = 0.99 * *state + x)),
        checked!(job().map(|x| (x as u64 % 7, x)).aggregate(ByKey(Sum))),
    ]
}

#[test]
fn device_that_kills_long_launches_still_finishes_with_the_same_bits() {
    emulated("WORK_LIMIT=400000", || {
        assert_noted(&run_each_plan(200_003, &cuda())[0], "met its watchdog");
        let killed = events("fault").len();
        assert!((1..20).contains(&killed), "{killed}");
        run_each_plan(200_003, &cuda());
        assert_eq!(events("fault").len(), killed, "the limit is remembered");
    });
}

#[test]
fn watchdog_that_allows_less_than_a_warp_is_survived() {
    emulated("WORK_LIMIT=6000", || drop(run_each_plan(2001, &cuda())));
}

#[test]
fn item_that_no_launch_can_finish_is_an_error_not_a_hang() {
    emulated("WORK_LIMIT=100000", || {
        for (steps, cause) in [(1 << 24, "too many for a GPU"), (1 << 16, "the watchdog killed")] {
            let long = Kernel::trace(|k| k.repeat(steps, k.index(), |x, _| x + 1.0)).unwrap();
            let error = Job::over(0..100).apply(long).aggregate(Sum).run(&cuda()).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert_eq!(Job::over(0..100).apply(call()).aggregate(Count).run(&cuda()).unwrap(), 100);
    });
}

fn stream_columns_past(bytes: u64) {
    let prices: Vec<f64> = (0..300_001).map(|n| f64::from(n).sqrt()).collect();
    let amounts: Vec<f32> = (0..300_001).map(|n| (n % 97) as f32).collect();
    let columns = [(&prices).into(), (&prices).into(), mithra::source::Column::from(&amounts)];
    let columns = Columns::new(columns).unwrap();
    let job = Job::over(&columns).apply(Kernel::trace(|k| k.column(2) * k.column(0)).unwrap());
    let job = job.aggregate((Sum, Max));

    let (output, report) = job.run_reported(&cuda()).unwrap();
    assert_eq!(output, job.run(&Serial).unwrap());
    assert_noted(&report, "short of memory");
    let uploaded = total("upload", "bytes");
    assert!(
        uploaded > 10 * bytes && (12 * 300_001..13 * 300_001).contains(&uploaded),
        "{uploaded}"
    );
}

#[test]
fn columns_larger_than_the_device_stream_through() {
    emulated("MEMORY=40000", || stream_columns_past(40_000));
}

#[test]
fn shortage_of_pinned_memory_shrinks_the_chunks_too() {
    emulated("PINNED_MEMORY=40000", || stream_columns_past(40_000));
}

#[test]
fn device_with_no_memory_is_an_error() {
    emulated("MEMORY=1", || {
        let error = Job::over(0..9999).apply(call()).aggregate(Sum).run(&cuda()).unwrap_err();
        assert!(error.to_string().contains("too little free memory"), "{error}");
    });
}

#[test]
fn lost_device_hands_its_work_to_the_others() {
    emulated("DEVICES=3 LOSE_AFTER=2,,5", || {
        for report in run_each_plan(300_001, &cuda()) {
            assert_noted(&report, "GPU 0 (mithra emulator) dropped out");
        }
    });
}

#[test]
fn device_lost_within_an_ordered_fold_hands_over_too() {
    emulated("DEVICES=2 LOSE_AFTER=6,", || {
        let job =
            Job::over(0..400_000).apply(call()).fold(0.0, |state, x| *state = 0.99 * *state + x);
        let (output, report) = job.run_reported(&cuda()).unwrap();
        assert_eq!(output, job.run(&Serial).unwrap());
        assert_noted(&report, "dropped out");
    });
}

#[test]
fn last_device_lost_is_an_error_that_keeps_the_finished_work() {
    emulated("LOSE_AFTER=4", || {
        let (job, mut partial) =
            (Job::over(0..1_000_000).apply(call()).aggregate(Moments), Partial::new());
        let error = job.resume(&cuda(), &mut partial, &Control::new()).unwrap_err();
        assert!(matches!(&error, Error::Backend { backend, .. } if backend == "cuda"), "{error}");

        let done = partial.done();
        let report = job.resume(&hybrid(), &mut partial, &Control::new()).unwrap();
        assert!(done > 0 && done + report.positions == 1_000_000);
        assert_eq!(job.output(partial).unwrap(), job.run(&Serial).unwrap());
    });
}

#[test]
fn compile_failure_carries_the_log() {
    emulated("JIT_ERROR=ptxas-is-unwell", || {
        let error = Job::over(0..9999).apply(call()).aggregate(Sum).run(&cuda()).unwrap_err();
        assert!(error.to_string().contains("ptxas-is-unwell"), "{error}");
    });
}
