//! Loops that end on a condition, and branches, against the same in plain Rust.

use mithra::Error;
use mithra::prelude::*;

use crate::backends::{each, each_engine};
use crate::oracle::assert_same;

/// The steps from `n` to 1, and the highest number on the way.
fn collatz(mut n: i64) -> (i64, i64) {
    let (mut steps, mut peak) = (0, n);
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        (steps, peak) = (steps + 1, peak.max(n));
    }
    (steps, peak)
}

fn traced_collatz(k: &mithra::Tracer, n: Int, cap: u32) -> (Int, Int) {
    let (_, steps, peak) = k.repeat_while(
        "collatz",
        cap,
        (n, Int::from(0), n),
        |(n, ..)| n.gt(1),
        |(n, steps, peak), _| {
            let n = k.branch((n & 1).equals(0), || n >> 1, || 3 * n + 1);
            (n, steps + 1, peak.max(n))
        },
    );
    (steps, peak)
}

#[test]
fn each_item_takes_its_own_steps() {
    let job = Job::over(0..3001)
        .apply(Kernel::trace(|k| traced_collatz(k, k.int_index(), 500)).unwrap())
        .aggregate(Collect);
    let expected = Vec::from_iter((0..3001).map(collatz));
    each(|backend| assert_eq!(job.run(backend).unwrap(), expected));
}

#[test]
fn loops_nest_in_loops_of_either_kind() {
    let kernel = Kernel::trace(|k| {
        let seen = k.array(3);
        let total = k.repeat(3, Int::from(0), |total, lap| {
            let start = (k.int_index() % 50 + lap.to_int(), total);
            let (_, total) = k.repeat_until("outer", 60, start, |(n, total), _| {
                seen.set(lap, seen.get(lap) + 1.0);
                let steps = k.repeat(2, total, |total, _| total + traced_collatz(k, n, 200).0);
                ((n - 7, steps), n.lt(7))
            });
            total
        });
        (total, seen.get(2.0))
    });
    let expected = Vec::from_iter((0..700).map(|item: i64| {
        let starts = |lap| (0..=item % 50 + lap).rev().step_by(7);
        ((0..3).flat_map(starts).map(|n| 2 * collatz(n).0).sum::<i64>(), starts(2).count() as f64)
    }));
    let job = Job::over(0..700).apply(kernel.unwrap()).aggregate(Collect);
    each(|backend| assert_eq!(job.run(backend).unwrap(), expected));
}

#[test]
fn cap_is_an_error_that_names_the_loop_and_the_lowest_path() {
    // The first that takes over 170 steps takes 178, so that a cap of 178 lets it through.
    for cap in [170, 177, 178] {
        let first = (0..).find(|&n| collatz(n).0 > i64::from(cap)).unwrap() as u64;
        let job = Job::over(0..9000)
            .apply(Kernel::trace(|k| traced_collatz(k, k.int_index(), cap).0).unwrap())
            .aggregate(Sum);
        each(|backend| {
            let error = job.run(backend).unwrap_err();
            assert!(matches!(error, Error::Item { position, .. } if position == first), "{error}");
            assert!(
                error.to_string().contains("the loop \"collatz\"")
                    && error.to_string().contains("loops.rs"),
                "{error}"
            );
        });
    }
}

#[test]
fn loops_that_never_end_fail_without_running_every_cap_out() {
    let endless = Kernel::trace(|k| {
        let spin =
            |x| k.repeat_until("inner", 1 << 12, x, |x: Var, _| (x + k.uniform(), x.lt(0.0)));
        k.repeat_until("outer", 1 << 20, k.uniform(), |x, _| (spin(x), x.lt(0.0)))
    });
    let job = Job::over(5..1 << 40).apply(endless.unwrap()).aggregate(Sum);
    each_engine(|backend| {
        let error = job.run(backend).unwrap_err().to_string();
        assert!(error.contains("5: the number of steps of the loop \"inner\""), "{error}");
    });
}

#[test]
fn draws_depend_on_no_other_item() {
    // Most walks end at once, and a few take hundreds of steps.
    let walk = Kernel::trace(|k| {
        let (place, steps) = k.repeat_until(
            "walk",
            1 << 20,
            (Var::from(0.5), Var::from(0.0)),
            |(place, _), step| {
                let place = k.when(k.uniform().lt(0.1), place + k.normal(), |place| {
                    place - k.exponential(4.0)
                });
                ((place, step), place.lt(0.0) | place.gt(20.0))
            },
        );
        [place, steps, k.normal()]
    });
    for precision in [Precision::F64, Precision::F32] {
        let walk = walk.as_ref().unwrap().clone().with_precision(precision);
        for paths in [0..1, 3..1200, (1 << 34) - 200..(1 << 34) + 200] {
            let expected = Vec::from_iter(paths.clone().map(|path| walk.evaluate(path).unwrap()));
            each(|backend| {
                assert_same(
                    &Job::over(paths.clone()).apply(&walk).aggregate(Collect).run(backend).unwrap(),
                    &expected,
                )
            });
        }
    }
}

#[test]
fn draws_in_a_loop_are_independent_of_its_ending() {
    // Wald's identities: the sum of a stopped walk has mean 0, and its square that of the steps.
    let walk = Kernel::trace(|k| {
        let (sum, steps) =
            k.repeat_until("walk", 9999, (Var::from(0.0), Var::from(0.0)), |(sum, _), step| {
                let sum =
                    sum + k.when(k.uniform().lt(0.5), Var::from(0.0), |_| k.normal() + k.normal());
                ((sum, step + 1.0), sum.lt(-1.0) | sum.gt(4.0))
            });
        [sum, sum * sum - steps]
    });
    for summary in Job::over(0..400_000)
        .apply(walk.unwrap())
        .aggregate(Each(Moments))
        .run(&mithra::auto())
        .unwrap()
    {
        assert!(summary.mean().unwrap().abs() < 4.0 * summary.stderr().unwrap(), "{summary:?}");
    }
}

#[test]
fn side_that_is_not_taken_neither_fails_nor_writes() {
    let kernel = Kernel::trace(|k| {
        let (fees, paid, n) = (k.table("fees", &[5.0, 3.0]), k.array(1), k.index());
        k.when(n.lt(2.0), (), |()| paid.set(0.0, fees.get(n)));
        paid.get(0.0)
            + k.when(n.lt(0.0), n, |n| k.repeat_until("never", 9, n, |n, _| (n, n.gt(0.0))))
    });
    let job = Job::over(0..4).apply(kernel.unwrap()).aggregate(Collect);
    each(|backend| assert_eq!(job.run(backend).unwrap(), [5.0, 4.0, 2.0, 3.0]));
}

#[test]
fn interpolation_is_linear_between_uneven_knots_and_flat_outside() {
    // A product of two linear functions is bilinear, and so is met exactly.
    let (rows, columns) =
        ([-2.0, -1.75, 0.25, 4.25], Vec::from_iter((0..9).map(|i| f64::from(1 << i) / 32.0)));
    let exact = |x: f64, y: f64| (1.0 + x.clamp(-2.0, 4.25)) * (3.0 - y.clamp(1.0 / 32.0, 8.0));
    let values =
        Vec::from_iter(rows.iter().flat_map(|&x| columns.iter().map(move |&y| exact(x, y))));
    let kernel = Kernel::trace(|k| {
        let (x, y) =
            ((k.int_index() % 40).to_var() / 4.0 - 3.0, (k.int_index() / 40).to_var() / 8.0 - 1.0);
        let surface = k.surface("surface", &rows, &columns, &values);
        let by_step = k.repeat(4, Var::from(0.0), |sum, step| sum + surface.at(step, y));
        [
            surface.at(x, y),
            by_step,
            k.curve("bent", &rows, &[0.0, 1.0, -1.0, 7.0]).at(x),
            k.curve("flat", &[1.0], &[9.0]).at(x),
        ]
    });
    let expected = Vec::from_iter((0..4000).map(|n| {
        let (x, y) = (f64::from(n % 40) / 4.0 - 3.0, f64::from(n / 40) / 8.0 - 1.0);
        let bent = (4.0 * (x + 2.0)).clamp(0.0, 1.0) - (x + 1.75).clamp(0.0, 2.0)
            + 2.0 * (x - 0.25).clamp(0.0, 4.0);
        [exact(x, y), (0..4).map(|step| exact(step.into(), y)).sum(), bent, 9.0]
    }));
    for precision in [Precision::F64, Precision::F32] {
        let job = Job::over(0..4000)
            .apply(kernel.as_ref().unwrap().clone().with_precision(precision))
            .aggregate(Collect);
        each(|backend| assert!(job.run(backend).unwrap() == expected));
    }
    let error = Kernel::trace(|k| k.curve("rate", &[1.0, 1.0], &[2.0, 3.0]).at(0.0))
        .unwrap_err()
        .to_string();
    assert!(error.contains("rate.knots"), "{error}");
}

#[test]
fn long_array_starts_as_zeros_unless_a_loop_fills_it() {
    let kernel = Kernel::trace(|k| {
        let [filled, short, read] = [40, 41, 40].map(|len| k.array(len));
        k.repeat(40, (), |(), step| {
            filled.set(step, k.index() + step);
            short.set(step, 1.0);
            read.set(step, read.get(step) + 1.0);
        });
        let results = [filled.get(39.0) - k.index(), short.get(40.0), read.get(k.uniform() * 40.0)];
        short.set(40.0, 7.0);
        [results[0], results[1], results[2], short.get(40.0)]
    });
    let job = Job::over(0..5000).apply(kernel.unwrap()).aggregate(Each(Sum));
    each(|backend| {
        assert_eq!(job.run(backend).unwrap(), [39.0, 0.0, 1.0, 7.0].map(|x| 5000.0 * x))
    });
}
