//! Tallies hold exact sums, and error bars that are right.

use mithra::Error;
use mithra::prelude::*;

use crate::backends::{each, each_native};
use crate::oracle::{assert_same, rough};

#[test]
fn sums_are_exact_however_the_weights_cancel() {
    let kernel = Kernel::trace(|k| {
        let (grid, n) = (k.tally("grid", [2, 3, 5]), k.int_index());
        let bin = [n % 2, n % 3, n % 5];
        k.repeat_while(
            "adds",
            9,
            n % 4,
            |left| left.gt(0),
            |left, _| {
                for weight in [1e300, 3e-300, -1e300, -1e-7, 0.25, 1e-7, -3e-300] {
                    grid.add(bin, weight);
                }
                left - 1
            },
        )
    });
    let mut expected = [0.0; 30];
    (0..2500).for_each(|n| expected[n % 2 * 15 + n % 3 * 5 + n % 5] += (n % 4) as f64 / 4.0);
    let job = Job::over(0..2500).apply(kernel.unwrap()).aggregate(Tallies);
    each(|backend| assert_eq!(job.run(backend).unwrap().get("grid").unwrap().sums, expected));
}

#[test]
fn bin_that_all_items_name_has_the_state_of_adding_one_by_one() {
    let kernel = Kernel::trace(|k| {
        let tally = k.tally("steps", [7]);
        let sizes = k.table("sizes", &[1.0, 1e-9, 1e25, 0.0, 1e-310, 1e290]);
        k.repeat(6, k.index(), |n, step| {
            tally.add([step], sizes.get(step) * k.normal() * (step * k.normal()).exp());
            k.when(step.equals(2.0), (), |()| {
                [n, -n].into_iter().for_each(|x| tally.add([6.0], x * 1e-30))
            });
            n
        })
    });
    for precision in [Precision::F64, Precision::F32] {
        let mut kernel = kernel.as_ref().unwrap().clone().with_precision(precision);
        if precision == Precision::F32 {
            kernel.set_table("sizes", &[1.0, 1e-9, 1e25, 0.0, 1e-40, 1e10]).unwrap();
        }
        let job = Job::over(13..5000).apply(kernel).aggregate(Tallies);
        let state = |backend: &dyn Backend| {
            let mut partial = Partial::new();
            job.resume(backend, &mut partial, &Control::new()).unwrap();
            (serde_json::to_string(&partial).unwrap(), job.output(partial).unwrap())
        };
        let expected = state(&Serial);
        each(|backend| assert!(state(backend) == expected));
    }
}

#[test]
fn lane_takes_any_number_of_the_largest_weights_of_a_window() {
    let (weight, paths) = (2.0 - f64::EPSILON, 1 << 18);
    let kernel = Kernel::trace(|k| {
        k.tally("one", [1]).add([0.0], k.index().lt(1e9).select(weight, 0.0));
        k.index()
    });
    let job = Job::over(0..paths).apply(kernel.unwrap()).aggregate(Tallies);
    each_native(|backend| {
        assert_eq!(job.run(backend).unwrap().get("one").unwrap().sums, [weight * paths as f64]);
    });
}

#[test]
fn million_bins_work() {
    let kernel = Kernel::trace(|k| {
        let n = k.int_index() * 7919 % 1_000_000;
        k.tally("cube", [100, 100, 100]).add([n / 10_000, n / 100 % 100, n % 100], k.index());
        n
    });
    let mut expected = vec![0.0; 1_000_000];
    (0..20_000).for_each(|n| expected[n * 7919 % 1_000_000] += n as f64);
    let job = Job::over(0..20_000).apply(kernel.unwrap()).aggregate(Tallies);
    each(|backend| assert!(job.run(backend).unwrap().get("cube").unwrap().sums == expected));
}

#[test]
fn error_bars_count_an_item_once_however_often_it_adds() {
    // Each of 400 bins gets twice the same normal, so its standard deviation is 2.
    let kernel = Kernel::trace(|k| {
        let tally = k.tally("twice", [400]);
        k.repeat(400, k.index(), |n, bin| {
            let z = k.normal();
            (0..2).for_each(|_| tally.add([bin], z));
            n
        })
    });
    let tallies = Job::over(0..10_000)
        .apply(kernel.unwrap())
        .aggregate(Tallies)
        .run(&mithra::auto())
        .unwrap();
    let variance =
        tallies.get("twice").unwrap().stderrs.iter().map(|stderr| stderr * stderr).sum::<f64>()
            / 400.0;
    // It rests on 400 × 31 degrees of freedom.
    assert!((variance / 4e-4 - 1.0).abs() < 4.0 * (2.0 / 12_400.0_f64).sqrt(), "{variance}");
}

#[test]
fn resumed_run_has_the_same_bits() {
    let kernel = Kernel::trace(|k| {
        k.tally("bins", [7]).cropped().add([3.0 * k.normal() + 3.0], k.normal().exp());
        k.normal()
    });
    let kernel = kernel.unwrap();
    let job = |end| Job::over(0..end).apply(&kernel).aggregate((Moments, Tallies));
    let expected = job(9000).run(&Serial).unwrap();
    each(|backend| {
        let mut partial = Partial::new();
        for end in [1, 4321, 9000] {
            job(end).resume(backend, &mut partial, &Control::new()).unwrap();
        }
        assert_same(&job(9000).output(partial).unwrap(), &expected);
    });
}

#[test]
fn bin_outside_the_grid_fails_or_is_clamped_or_cropped() {
    type Grid = mithra::kernel::Tally<1>;
    let job = |edge: fn(Grid) -> Grid| {
        let kernel = Kernel::trace(|k| {
            edge(k.tally("depth", [3])).add([k.index() - 2.0], k.index().gt(0.0));
            k.index()
        });
        Job::over(0..8).apply(kernel.unwrap()).aggregate(Tallies)
    };
    each(|backend| {
        let error = job(|grid| grid).run(backend).unwrap_err().to_string();
        assert!(error.contains("1: the bin of tally \"depth\" is -1;"), "{error}");
        assert_eq!(
            job(Grid::clamped).run(backend).unwrap().get("depth").unwrap().sums,
            [2.0, 1.0, 4.0]
        );
        assert_eq!(job(Grid::cropped).run(backend).unwrap().get("depth").unwrap().sums, [1.0; 3]);
    });
}

#[test]
fn weight_that_is_not_finite_is_counted_and_the_first_is_named() {
    let kernel = Kernel::trace(|k| {
        k.tally("bins", [1]).add([0.0], 1.0 / ((k.int_index() + 300) % 1000).to_var());
        k.index()
    });
    let job = Job::over(0..3000).apply(kernel.unwrap()).aggregate(Tallies);
    each(|backend| {
        assert!(matches!(job.run(backend), Err(Error::NonFinite { count: 3, first: 700, .. })))
    });
}

#[test]
fn weighted_histogram_has_exact_sums() {
    let weights = |n: u64| {
        [rough(n) * 1e30, 0.5, -rough(n) * 1e30].map(|weight| ((n % 6) as f64 - 1.0, weight))
    };
    let job = Job::over(0..6000)
        .flat_map(weights)
        .aggregate(Histogram::new(0.0..=3.5, 2).unwrap().weighted());
    each_native(|backend| {
        let bins = job.run(backend).unwrap();
        assert_eq!((bins.below, &bins.sums[..], bins.above), (500.0, &[1000.0; 2][..], 500.0));
    });
}
