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
fn killed_launch_ends_the_use_of_every_gpu_and_the_cpu_finishes() {
    emulated("DEVICES=2 WORK_LIMIT=400000,", || {
        let both = hybrid();
        let killed = Job::over(0..1 << 20).apply(call()).aggregate(Sum).run(&cuda()).unwrap_err();
        let launches = events("launch").len();
        for report in run_each_plan(200_003, &both) {
            assert_noted(&report, "GPU 1 (mithra emulator) dropped out: the watchdog killed");
        }
        assert_eq!(events("launch").len(), launches);
        for error in [killed, mithra::Cuda::new().unwrap_err()] {
            assert!(error.to_string().contains("no more work on any GPU"), "{error}");
        }
    });
}

#[test]
fn fault_in_mid_run_leaves_the_rest_to_the_cpu() {
    emulated("LOSE_AFTER=1 LOSE_WITH=700", || {
        let job = Job::over(0..1 << 29).apply(call()).aggregate(Moments);
        let (moments, report) = job.run_reported(&hybrid()).unwrap();
        assert_eq!(moments, job.run(&Cpu::new().unwrap()).unwrap());
        assert_noted(&report, "faulted or was lost (CUDA error 700)");
    });
}

#[test]
fn launches_stay_under_a_watchdog_from_the_first() {
    emulated("WORK_LIMIT=2000000000", || {
        // A block of these on each multiprocessor would be killed.
        let long = Kernel::trace(|k| k.repeat(1 << 21, k.index(), |x, _| x + 1.0)).unwrap();
        let job = |kernel| Job::over(0..512).apply(kernel).aggregate(Sum).run(&cuda());
        assert_eq!(job(long).unwrap(), 512.0 * (2_097_152.0 + 255.5));
        let endless = Kernel::trace(|k| k.repeat(1 << 24, k.index(), |x, _| x + 1.0)).unwrap();
        let error = job(endless).unwrap_err();
        assert!(error.to_string().contains("too many for a GPU"), "{error}");
        assert!(events("fault").is_empty());
    });
}

#[test]
fn large_arrays_take_memory_only_for_the_threads_of_a_launch() {
    // There is room for the arrays of 600 threads, where the device holds 2,048.
    emulated("MEMORY=5000000", || {
        let kernel = Kernel::trace(|k| {
            let (first, second) = (k.array(700), k.array(301));
            first.set(700.0 * k.uniform(), k.normal());
            second.set(300.0, k.index());
            k.repeat(700, second.get(300.0), |sum, step| sum + step * first.get(step))
        });
        let job = Job::over(0..8192).apply(kernel.unwrap()).aggregate(Moments);
        let (moments, report) = job.run_reported(&cuda()).unwrap();
        assert_eq!(moments, job.run(&Serial).unwrap());
        assert_noted(&report, "short of memory");
        assert!(events("launch").len() <= 8192 / 128, "{}", events("launch").len());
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
        uploaded > 10 * bytes && (12 * (300_001 - 128)..13 * 300_001).contains(&uploaded),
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
    emulated("DEVICES=3 LOSE_AFTER=0,,5 LOSE_WITH=214", || {
        for report in run_each_plan(1_300_001, &cuda()) {
            assert_noted(&report, "GPU 0 (mithra emulator) dropped out");
        }
    });
}

#[test]
fn device_lost_within_an_ordered_fold_hands_over_too() {
    emulated("DEVICES=2 LOSE_AFTER=6, LOSE_WITH=214", || {
        let job =
            Job::over(0..400_000).apply(call()).fold(0.0, |state, x| *state = 0.99 * *state + x);
        let (output, report) = job.run_reported(&cuda()).unwrap();
        assert_eq!(output, job.run(&Serial).unwrap());
        assert_noted(&report, "dropped out");
    });
}

#[test]
fn last_device_lost_is_an_error_that_keeps_the_finished_work() {
    emulated("LOSE_AFTER=2", || {
        let (job, mut partial) =
            (Job::over(0..1_000_000).apply(call()).aggregate(Moments), Partial::new());
        let both = hybrid();
        let error = job.resume(&cuda(), &mut partial, &Control::new()).unwrap_err();
        assert!(matches!(&error, Error::Backend { backend, .. } if backend == "cuda"), "{error}");

        let done = partial.done();
        let report = job.resume(&both, &mut partial, &Control::new()).unwrap();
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
