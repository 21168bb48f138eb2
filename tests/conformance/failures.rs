//! Errors and panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mithra::backend::Task;
use mithra::prelude::*;
use mithra::{Error, SimdLevel};

use crate::backends::{each, each_native};
use crate::oracle::{assert_same, rough};

#[track_caller]
fn failed_at<T>(result: mithra::Result<T>) -> u64 {
    match result.map(drop) {
        Err(Error::Item { position, .. }) => position,
        other => panic!("{other:?}"),
    }
}

#[test]
fn lowest_failing_index_is_reported_under_every_plan() {
    for first in [0, 31, 4097, 77_777] {
        // Later failures are many, and so are met sooner.
        let fails = move |n| n == first || n > 100_000;
        let job =
            Job::over(0..200_000).try_map(|n| if fails(n) { Err("no") } else { Ok(n as f64) });
        each_native(|backend| {
            assert_eq!(failed_at(job.clone().aggregate(Sum).run(backend)), first);
            assert_eq!(failed_at(job.clone().aggregate(Count).run(backend)), first);
            assert_eq!(failed_at(job.clone().fold(0.0, |a, x| *a -= x).run(backend)), first);
            let keyed = job.clone().map(|x| (x as u64 % 7, x)).aggregate(ByKey(Sum));
            assert_eq!(failed_at(keyed.run(backend)), first);
        });
    }
}

#[test]
fn failure_after_a_kernel_has_the_lowest_index() {
    let job = Job::over(0..20_000)
        .apply(Kernel::trace(|k| k.index()).unwrap())
        .try_map(|x| if x >= 1234.0 { Err("no") } else { Ok(x) })
        .aggregate(Sum);
    each(|backend| assert_eq!(failed_at(job.run(backend)), 1234));
}

#[test]
fn non_finite_values_are_counted_and_the_first_is_named() {
    let kernel = Kernel::trace(|k| {
        let n = k.index();
        (n.equals(9000.0) | n.equals(777.0)).select(f64::NAN, 1.0 / (n - 12_345.0))
    });
    let job = Job::over(0..20_000).apply(kernel.unwrap()).aggregate(Moments);
    each(|backend| {
        assert!(matches!(job.run(backend), Err(Error::NonFinite { count: 3, first: 777, .. })));
    });
}

#[test]
fn panic_reaches_the_caller_and_leaves_the_backend_and_the_work() {
    let job = |bad| {
        let value =
            move |n| if n == bad { std::panic::resume_unwind(Box::new(n)) } else { rough(n) };
        Job::over(0..50_000).map(value)
    };
    fn check<A: Aggregate<f64, Output = f64>, M: Map<u64, Value = f64, Code = mithra::Native>>(
        [broken, mended]: [Job<std::ops::Range<u64>, M, A>; 2],
    ) {
        each_native(|backend| {
            let mut partial = Partial::new();
            let run = AssertUnwindSafe(|| broken.resume(backend, &mut partial, &Control::new()));
            assert_eq!(catch_unwind(run).unwrap_err().downcast_ref(), Some(&40_000_u64));
            assert!(backend.name() == "scrambler" || partial.done() > 0);
            mended.resume(backend, &mut partial, &Control::new()).unwrap();
            assert_same(&mended.output(partial).unwrap(), &mended.run(&Serial).unwrap());
        });
    }
    check([40_000, u64::MAX].map(|bad| job(bad).aggregate(Sum)));
    check([40_000, u64::MAX].map(|bad| job(bad).fold(0.0, |a, x| *a = 0.5 * *a + x)));
}

#[test]
fn backend_that_skips_or_adds_work_is_an_error_not_a_wrong_number() {
    struct Shifted(u64, u64);
    impl Backend for Shifted {
        fn name(&self) -> &str {
            "shifted"
        }
        fn execute(&self, task: &Task<'_>, positions: std::ops::Range<u64>) -> mithra::Result<()> {
            task.worker().run(positions.start + self.0..positions.end + self.1)
        }
    }
    impl NativeBackend for Shifted {}
    let error = |backend| Job::over(0..9).aggregate(Sum).run(&backend).unwrap_err().to_string();
    assert_eq!(error(Shifted(1, 0)), "backend shifted: it left out positions 0..1");
    assert_eq!(error(Shifted(0, 1)), "a worker's range is 0..10; it must lie within 0..9");
}

#[test]
fn bad_settings_name_their_field() {
    let error = Kernel::trace(|k| k.column(usize::MAX)).unwrap_err().to_string();
    assert!(error.contains("a column's number is 18446744073709551615"), "{error}");
    let error = Cpu::new().unwrap().with_threads(0).unwrap_err().to_string();
    assert!(error.starts_with("threads is 0; it must be from 1 to "), "{error}");
    let error = "sse9".parse::<SimdLevel>().unwrap_err().to_string();
    assert!(error.starts_with("the SIMD level is \"sse9\"; it must be scalar"), "{error}");
}
