//! What happens when there is no GPU to use, and when `auto()` takes one.

use mithra::prelude::*;
use mithra::{Cuda, Report};

use crate::emulator::{emulated, events};
use crate::{assert_noted, call};

/// Has `auto()` sum some paths as if the CPU had one thread, and checks the bits.
fn run_auto(kernel: &Kernel, paths: u64) -> Report {
    let job = Job::over(0..paths).apply(kernel).aggregate(Sum);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (sum, report) = pool.install(|| job.run_reported(&mithra::auto())).unwrap();
    assert_eq!(sum, job.run(&Cpu::new().unwrap()).unwrap());
    report
}

#[track_caller]
fn assert_unavailable(cause: &str) {
    let error = Cuda::new().unwrap_err().to_string();
    assert!(error.starts_with("backend cuda: ") && error.contains(cause), "{error}");
    let report = run_auto(&call(), 1 << 20);
    assert_eq!(report.backend, "cpu");
    assert_noted(&report, cause);
}

#[test]
fn missing_driver_is_named_and_auto_uses_the_cpu() {
    // A driver that is installed cannot be hidden.
    if !std::path::Path::new("/proc/driver/nvidia").exists() && Cuda::new().is_err() {
        assert_unavailable("the NVIDIA driver is missing (libcuda.so.1");
    }
}

#[test]
fn missing_device_is_named() {
    emulated("DEVICES=0", || assert_unavailable("no GPU is visible (CUDA error 100)"));
}

#[test]
fn code_that_cust_lacks_is_named() {
    emulated("INIT_ERROR=803", || assert_unavailable("does not match its kernel module"));
}

#[test]
fn auto_takes_the_gpu_only_for_a_job_that_gains() {
    emulated("", || {
        let small = Job::over(0..1000).apply(call()).aggregate(Sum).run_reported(&mithra::auto());
        assert_noted(&small.unwrap().1, "too small");
        let native = Job::over(0..1000).aggregate(Sum).run_reported(&mithra::auto());
        assert_noted(&native.unwrap().1, "a GPU needs a kernel");
        assert_noted(&run_auto(&call(), 1 << 20), "sooner than one could start");
        assert!(events("context").is_empty());

        Job::over(0..1024).apply(call()).aggregate(Sum).run(&Cuda::new().unwrap()).unwrap();
        assert_eq!(run_auto(&call(), 1 << 20).backend, "cuda", "it is open, and has the kernel");
    });
}

#[test]
fn auto_counts_the_time_to_compile() {
    emulated("LOSE_AFTER=0", || {
        let step = |k: &mithra::Tracer, x: Var| x * (0.01 * k.normal()).exp();
        let unrolled = Kernel::trace(|k| (0..252).fold(Var::from(1.0), |x, _| step(k, x))).unwrap();
        assert_noted(&run_auto(&unrolled, 1 << 21), "sooner than one could start and compile");
        assert!(events("context").is_empty());

        // The same work in a loop compiles quickly. The GPU is then lost, and the CPU finishes.
        let looped = Kernel::trace(|k| k.repeat(252, Var::from(1.0), |x, _| step(k, x))).unwrap();
        assert_noted(&run_auto(&looped, 1 << 21), "faulted or was lost");
    });
}

#[test]
fn short_jobs_with_one_kernel_repay_a_start_together() {
    emulated("LOSE_AFTER=0", || {
        let opened = |_: &u32| {
            run_auto(&call(), 1 << 24);
            !events("context").is_empty()
        };
        assert!((1..100).find(opened).is_some_and(|jobs| jobs > 3));
    });
}
