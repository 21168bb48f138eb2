//! Iterators, slices and other jobs' outputs.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mithra::job::Cancel;
use mithra::prelude::*;

use crate::backends::each_native;
use crate::oracle::{assert_same, rough, tree};

#[test]
fn iterator_and_collected_output_have_the_bits_of_the_tree() {
    for len in [0, 1, 65_535, 65_536, 65_537, 200_001] {
        let expected = tree(&(Sum, Min), &(0..len).map(|n| [rough(n)]).collect::<Vec<_>>());
        each_native(|backend| {
            let stream = Job::over(Stream::new((0..len).map(rough))).aggregate((Sum, Min));
            assert_same(&stream.run(backend).unwrap(), &expected);
            let output = Job::over(0..len).map(rough).aggregate(Collect).run(backend).unwrap();
            assert_same(&Job::over(output).aggregate((Sum, Min)).run(backend).unwrap(), &expected);
        });
    }
}

#[test]
fn iterator_is_read_a_bounded_way_ahead() {
    each_native(|backend| {
        let (mapped, lead) = (AtomicU64::new(0), Cell::new(0));
        let note_lead = |n: &u64| lead.set(lead.get().max(n.saturating_sub(mapped.load(Relaxed))));
        let job = Job::over(Stream::new((0..400_000).inspect(note_lead)))
            .map(|n| mapped.fetch_max(n, Relaxed))
            .aggregate(Count);
        assert_eq!(job.run(backend).unwrap(), 400_000);
        assert!(lead.get() <= 65_536);
    });
}

#[test]
fn cancelled_iterator_loses_and_repeats_no_item() {
    each_native(|backend| {
        let cancel = Cancel::new();
        let job = Job::over(Stream::new(0..150_000))
            .map(|n| {
                if n == 70_000 {
                    cancel.cancel();
                }
                n
            })
            .fold(Vec::new(), |all, n| all.push(*n));
        let (mut partial, control) = (Partial::new(), Control::new().cancelled_by(&cancel));
        assert!(!job.resume(backend, &mut partial, &control).unwrap().complete);
        assert!(job.resume(backend, &mut partial, &Control::new()).unwrap().complete);
        assert!(job.output(partial).unwrap().into_iter().eq(0..150_000));
    });
}

#[test]
fn first_failure_wins_between_the_iterator_and_the_map() {
    each_native(|backend| {
        let failure = |bad_map| {
            let items = (0..1000).map(|n| if n == 500 { Err("unreadable") } else { Ok(n) });
            let job = Job::over(Stream::fallible(items))
                .try_map(move |n| if n == bad_map { Err("unmapped") } else { Ok(n) });
            job.aggregate(Count).run(backend).unwrap_err().to_string()
        };
        assert_eq!(failure(499), "item 499: unmapped");
        assert_eq!(failure(501), "item 500: unreadable");
    });
}

#[test]
fn spent_iterator_is_an_error_not_an_empty_result() {
    let job = Job::over(Stream::new(0..10_u64)).aggregate(Sum);
    assert_eq!(job.run(&Serial).unwrap(), 45);
    assert!(job.run(&Serial).unwrap_err().to_string().contains("cannot go back to item 0"));
}
