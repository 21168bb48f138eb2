//! What runs on the device, what crosses the bus, and who gets the work.

use std::collections::HashSet;

use mithra::prelude::*;

use crate::emulator::{emulated, events, total};
use crate::{assert_noted, call, cuda, hybrid};

#[test]
fn only_states_come_back() {
    emulated("", || {
        const PATHS: u64 = 1 << 19;
        let largest = Traced::new(Associative, |x: Var| [x], |[a], [b]| [a.max(b)]).unwrap();
        let all = (Count, Sum, Moments, Min, Max, Histogram::new(0.0..=99.0, 9).unwrap(), largest);
        let job = Job::over(0..PATHS).apply(call()).aggregate(all);
        assert_eq!(job.run(&cuda()).unwrap(), job.run(&Serial).unwrap());
        assert!(total("download", "bytes") < 8 * PATHS / 10);
    });
}

#[test]
fn changed_parameters_seeds_tables_and_edges_compile_nothing() {
    emulated("", || {
        let mut kernel = Kernel::trace(|k| {
            k.param("a", 1.0) * k.table("t", &[1.0]).clamped().get(9.0 * k.uniform())
        })
        .unwrap();
        let mut compiled = Vec::new();
        for round in 1..4 {
            let x = round as f64;
            kernel.set("a", x).unwrap();
            kernel.set_table("t", &[x, 2.0, 3.0, 4.0][..round]).unwrap();
            let scaled =
                Traced::new(Associative, |v: Var| [v * (x + 0.5)], |[a], [b]| [a + b]).unwrap();
            let job = Job::over(0..10_001).apply(kernel.clone().with_seed(round as u64));
            let job = job.aggregate((Sum, Histogram::new(0.0..=x, 5).unwrap(), scaled));
            assert_eq!(job.run(&cuda()).unwrap(), job.run(&Serial).unwrap());
            compiled.push(events("module").len());
        }
        assert_eq!(compiled, [1, 1, 1], "the last few paths need no module of their own");
    });
}

#[test]
fn faster_devices_take_more_of_the_work() {
    emulated("DEVICES=3 SLOWDOWN=1,30,1", || {
        let job = Job::over(0..3_000_000).apply(call()).aggregate(Moments);
        assert_eq!(job.run(&cuda()).unwrap(), job.run(&Cpu::new().unwrap()).unwrap());
        let mut work = [0; 3];
        events("launch")
            .iter()
            .for_each(|launch| work[launch["device"] as usize] += launch["work"]);
        assert!(0 < work[1] && work[1] < work[0].min(work[2]), "{work:?}");
    });
}

#[test]
fn hybrid_shares_the_work() {
    emulated("", || {
        const PATHS: u64 = 200_000_000;
        let job = Job::over(0..PATHS).apply(call()).aggregate(Moments);
        let (moments, report) = job.run_reported(&hybrid()).unwrap();
        assert_eq!((moments, &*report.backend), (job.run(&Cpu::new().unwrap()).unwrap(), "hybrid"));
        // A path is over 50 instructions.
        assert!((1..50 * PATHS).contains(&total("launch", "work")));
    });
}

#[test]
fn copies_overlap_the_compute() {
    emulated("SLOWDOWN=3", || {
        let values: Vec<f64> = (0..2_000_000).map(f64::from).collect();
        let columns = Columns::new([&values]).unwrap();
        let job = Job::over(&columns)
            .apply(Kernel::trace(|k| k.column(0).sqrt()).unwrap())
            .aggregate(Sum);
        assert_eq!(job.run(&cuda()).unwrap(), job.run(&Serial).unwrap());
        assert!(
            events("upload").iter().map(|upload| upload["stream"]).collect::<HashSet<_>>().len()
                > 1
        );
        assert!(total("launch", "overlapped") > 0);
    });
}

#[test]
fn report_says_what_stayed_on_the_host() {
    emulated("", || {
        let (_, report) =
            Job::over(0..999).apply(call()).aggregate(Collect).run_reported(&cuda()).unwrap();
        assert_noted(&report, "aggregated on the host");
        let (_, report) =
            Job::over(vec![3, 5]).apply(call()).aggregate(Sum).run_reported(&cuda()).unwrap();
        assert_noted(&report, "a GPU needs a kernel straight after a range");
    });
}

#[test]
fn many_modules_do_not_pile_up_or_break() {
    emulated("", || {
        for n in (0..520).chain(0..2).map(f64::from) {
            let job =
                Job::over(0..2).apply(Kernel::trace(|k| k.index() + n).unwrap()).aggregate(Collect);
            assert_eq!(job.run(&cuda()).unwrap(), [n, n + 1.0]);
        }
        assert_eq!(events("module").len(), 522, "the first two were unloaded");
    });
}
