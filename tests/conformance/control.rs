//! Reports, progress, cancelling and partial work.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mithra::backend::Cancellable;
use mithra::job::Cancel;
use mithra::prelude::*;
use mithra::{Error, Plan};

use crate::backends::{each, each_native};
use crate::oracle::{assert_same, rough};

#[test]
fn report_gives_the_backend_and_the_plan() {
    each_native(|backend| {
        let (_, tree) = Job::over(5..105).aggregate(Sum).run_reported(backend).unwrap();
        assert_eq!(
            (&*tree.backend, tree.plan),
            (&*backend.name().replace("auto", "cpu"), Plan::Tree { leaf: 1 })
        );
        assert_eq!((tree.positions, tree.complete), (100, true));
        let with_no_law = Job::over(0..9).aggregate((Sum, Fold::new((), |(), _: &u64| ())));
        assert_eq!(with_no_law.run_reported(backend).unwrap().1.plan, Plan::Fold);
    });
}

#[test]
fn cancelled_run_keeps_its_work_and_resumes_to_the_same_bits() {
    const LEN: u64 = 3_000_000;
    fn check<A: Aggregate<f64, Output = f64, State: Clone>>(aggregate: A) {
        let expected = Job::over(0..LEN).map(rough).aggregate(&aggregate).run(&Serial).unwrap();
        each_native(|backend| {
            let (cancel, calls) = (Cancel::new(), AtomicU64::new(0));
            let watched = |n| {
                if !cancel.is_cancelled() && calls.fetch_add(1, Relaxed) == 5000 {
                    cancel.cancel();
                }
                rough(n)
            };
            let job = Job::over(0..LEN).map(watched).aggregate(&aggregate);
            let mut partial = Partial::new();
            let first = job.resume(backend, &mut partial, &Control::new().cancelled_by(&cancel));
            let first = first.unwrap();
            assert!(!first.complete && first.positions == partial.done());
            // The scrambler may start an ordered fold anywhere.
            assert!(backend.name() == "scrambler" || first.positions > 5000);
            assert!(matches!(job.output(partial.clone()), Err(Error::Incomplete { .. })));

            let second = job.resume(backend, &mut partial, &Control::new()).unwrap();
            assert_eq!(first.positions + second.positions, LEN);
            assert_same(&job.output(partial).unwrap(), &expected);
        });
    }
    check(Sum);
    check(Fold::new(0.0, |state: &mut f64, x: &f64| *state = 0.999 * *state + x));
}

#[test]
fn cancellable_backend_stops_a_run_whose_kept_work_goes_on_only_for_the_same_items() {
    let mut values = Vec::from_iter((0..1_000_000).map(rough));
    let expected = Job::over(&values).aggregate(Sum).run(&Serial).unwrap();
    let (cancel, control, mut kept) = (Cancel::new(), Control::new(), Partial::new());
    let watched = |&x: &f64| {
        cancel.cancel();
        x
    };
    let job = Job::over(&values).map(watched).aggregate(Sum);
    let stopping = Cancellable::new(Serial, &cancel);
    assert_eq!(job.run_or_keep(&stopping, &mut kept, &control).unwrap(), None);
    assert!((1..1_000_000).contains(&kept.done()));
    each_native(|backend| {
        let found = job.run_or_keep(backend, &mut kept.clone(), &control).unwrap();
        assert_same(&found, &Some(expected));
    });
    values[0] += 1.0;
    let other = Job::over(&values).map(watched).aggregate(Sum);
    assert!(matches!(other.run_or_keep(&Serial, &mut kept, &control), Err(Error::Refused { .. })));
}

#[test]
fn endless_kernel_reports_rising_progress_until_it_is_cancelled() {
    let job =
        Job::over(0..1 << 60).apply(Kernel::trace(|k| k.normal()).unwrap()).aggregate(Moments);
    each(|backend| {
        let (cancel, mut seen, mut partial) = (Cancel::new(), Vec::new(), Partial::new());
        let control = Control::new().cancelled_by(&cancel).on_progress(|progress| {
            assert_eq!(progress.total, Some(1 << 60));
            seen.push(progress.done);
            cancel.cancel();
        });
        assert!(!job.resume(backend, &mut partial, &control).unwrap().complete);
        drop(control);
        assert!(seen.len() >= 2 && seen[0] > 0 && seen.is_sorted(), "{seen:?}");
        assert_eq!(job.output_so_far(partial).unwrap().count(), *seen.last().unwrap());
    });
}

#[test]
fn finished_run_extends_to_the_bits_of_a_longer_one() {
    let kernel = Kernel::trace(|k| k.normal().exp()).unwrap();
    let job = |len| Job::over(0..len).apply(&kernel).aggregate(Moments);
    let expected = job(25_000).run(&Serial).unwrap();
    each(|backend| {
        let mut partial = Partial::new();
        job(9_999).resume(backend, &mut partial, &Control::new()).unwrap();
        let report = job(25_000).resume(backend, &mut partial, &Control::new()).unwrap();
        assert_eq!(report.positions, 15_001);
        assert_eq!(job(25_000).output(partial).unwrap(), expected);
    });
}

#[test]
fn partial_of_another_plan_or_a_longer_source_is_refused() {
    let mut partial = Partial::new();
    Job::over(0..100).aggregate(Count).resume(&Serial, &mut partial, &Control::new()).unwrap();
    let shorter = Job::over(0..50).aggregate(Count).output(partial.clone());
    let folded = Job::over(0..100).fold(0_u64, |count, _| *count += 1).output(partial);
    for error in [shorter.unwrap_err(), folded.unwrap_err()] {
        assert!(matches!(&error, Error::Invalid { field, .. } if field == "partial"), "{error}");
    }
}
