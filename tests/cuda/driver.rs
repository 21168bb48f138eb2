//! What happens when there is no GPU to use, and when `auto()` takes one.

use mithra::prelude::*;
use mithra::{Cuda, Report};

use crate::emulator::{emulated, events};
use crate::{assert_noted, call};

/// A job that `auto()` judges large, but that ends soon on the emulator: most of its cost is a
/// loop of cheap steps.
fn run_large_job() -> Report {
    let kernel =
        Kernel::trace(|k| k.repeat(1 << 12, k.normal(), |x, _| (0..62).fold(x, |x, _| x + 1.0)));
    let job = Job::over(0..1100).apply(kernel.unwrap()).aggregate(Sum);
    let (sum, report) = job.run_reported(&mithra::auto()).unwrap();
    assert_eq!(sum, job.run(&Cpu::new().unwrap()).unwrap());
    report
}

#[track_caller]
fn assert_unavailable(cause: &str) {
    let error = Cuda::new().unwrap_err().to_string();
    assert!(error.starts_with("backend cuda: ") && error.contains(cause), "{error}");
    let report = run_large_job();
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
        assert!(events("context").is_empty());
        assert_eq!(run_large_job().backend, "cuda");
    });
}

#[test]
fn auto_finishes_on_the_cpu_when_the_gpu_is_lost() {
    emulated("LOSE_AFTER=1", || assert_noted(&run_large_job(), "faulted or was lost"));
}
