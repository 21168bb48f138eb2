//! Variance reduction, tolerances, warnings and extending a run.

use mithra::job::Cancel;
use mithra::monte_carlo::{Goal, MonteCarlo, Sensitivity, Sequence, Warning};
use mithra::prelude::*;

use crate::{CALL_PRICE, assert_near, call, call_and_control, cdf};

#[test]
fn plain_sampling_is_the_plain_job() {
    let kernel = call().with_seed(3);
    let estimate = MonteCarlo::new(&kernel).run(100_003, &mithra::auto()).unwrap();
    let moments = Job::over(0..100_003).apply(&kernel).aggregate(Moments).run(&Serial).unwrap();
    assert_eq!(
        (Some(estimate.value.mean), estimate.value.stderr),
        (moments.mean(), moments.stderr())
    );
    assert_eq!((estimate.paths, estimate.warnings), (100_003, vec![]));
}

#[test]
fn kernel_that_has_been_run_gives_what_a_fresh_one_does_after_any_change() {
    let traced = |scale, table: &[f64]| {
        let picked = |k: &mithra::Tracer| k.table("t", table).clamped().get(9.0 * k.uniform());
        Kernel::trace(|k| k.param("scale", scale) * k.normal().exp() + picked(k)).unwrap()
    };
    let ways: [fn(MonteCarlo) -> MonteCarlo; 5] = [
        |method| method,
        MonteCarlo::antithetic,
        |method| method.with_sequence(Sequence::Sobol),
        |method| method.with_sequence(Sequence::Sobol).with_moro(),
        |method| method.with_shift([0.5]),
    ];
    let run = |way: fn(_) -> MonteCarlo, kernel| way(MonteCarlo::new(&kernel)).run(320, &Serial);
    let other = |kernel: Kernel| kernel.with_seed(5).with_precision(Precision::F32);
    for (first, second) in ways.into_iter().flat_map(|first| ways.map(|second| (first, second))) {
        let mut used = traced(1.0, &[1.0, 2.0]);
        run(first, used.clone()).unwrap();
        used.set("scale", 3.0).and(used.set_table("t", &[4.0, 5.0, 7.0])).unwrap();
        let fresh = traced(3.0, &[4.0, 5.0, 7.0]);
        assert_eq!(run(second, other(used)).unwrap(), run(second, other(fresh)).unwrap());
    }
}

#[test]
fn antithetic_uniform_has_no_error() {
    let estimate = MonteCarlo::new(&Kernel::trace(|k| k.uniform()).unwrap())
        .antithetic()
        .run(10_000, &Serial)
        .unwrap();
    assert_eq!((estimate.value.mean, estimate.paths), (0.5, 10_000));
    assert!(estimate.value.stderr.unwrap() < 1e-15);
}

#[test]
fn controls_cut_the_error_even_if_repeated_or_constant() {
    let kernel = Kernel::trace(|k| {
        let [value, control] = call_and_control(k);
        [value, 0.0.into(), control, 2.0 * control]
    });
    let controlled =
        MonteCarlo::new(&kernel.unwrap()).with_controls().run(1 << 18, &mithra::auto()).unwrap();
    assert_near(controlled.value, CALL_PRICE, 0.0, ());
    assert!(controlled.stddev.unwrap() < 14.72 / 2.5);
}

#[test]
fn shift_reaches_a_rare_event_through_a_loop_and_with_every_method() {
    let far = Kernel::trace(|k| {
        let walk = k.repeat(4, k.uniform() * 0.0, |walk, _| walk + k.normal());
        Var::from(walk.gt(12.0))
    });
    let shifted = MonteCarlo::new(&far.unwrap()).with_shift([9.0, 3.0, 3.0, 3.0, 3.0]);
    for method in
        [shifted.clone(), shifted.clone().antithetic(), shifted.with_sequence(Sequence::Sobol)]
    {
        let estimate = method.run(1 << 18, &mithra::auto()).unwrap();
        assert_near(estimate.value, cdf(-6.0), 0.0, &method);
        assert!(estimate.warnings.is_empty() && estimate.value.stderr.unwrap() < 0.01 * cdf(-6.0));
    }
}

#[test]
fn rare_digital_never_stops_at_zero_plus_or_minus_zero() {
    let digital = Kernel::trace(|k| Var::from(k.uniform().lt(1e-4))).unwrap();
    for (seed, sequence) in (0..10).zip([Sequence::Philox, Sequence::Sobol].into_iter().cycle()) {
        let method = MonteCarlo::new(&digital.clone().with_seed(seed)).with_sequence(sequence);
        let estimate = method.run(Goal::absolute(1e-3), &mithra::auto()).unwrap();
        assert!(estimate.value.mean * estimate.paths as f64 > 99.5 && estimate.warnings.is_empty());
        assert_near(estimate.value, 1e-4, 0.0, seed);
    }
}

#[test]
fn wild_and_unreachable_calls_say_that_their_error_bar_cannot_be_trusted() {
    let warnings =
        |kernel: &Kernel| MonteCarlo::new(kernel).run(1 << 20, &mithra::auto()).unwrap().warnings;
    let wild =
        Kernel::trace(|k| (100.0 * (5.0 * k.normal() - 12.45).exp() - 100.0).max(0.0)).unwrap();
    for (seed, precision) in (0..8).zip([Precision::F64, Precision::F32].into_iter().cycle()) {
        assert_eq!(
            warnings(&wild.clone().with_seed(seed).with_precision(precision)),
            [Warning::FewDominate]
        );
    }
    // A milder tail is enough to skew the means of 16 replicates.
    let skewed = Kernel::trace(|k| (1.6 * k.normal()).exp()).unwrap();
    let scrambled =
        MonteCarlo::new(&skewed).with_sequence(Sequence::Sobol).run(1 << 16, &mithra::auto());
    assert_eq!(scrambled.unwrap().warnings, [Warning::FewDominate]);
    let mut far = call();
    far.set("strike", 1000.0).unwrap();
    assert!(matches!(warnings(&far)[..], [Warning::FewOffMode { samples: 0, .. }]));
    assert!(warnings(&far)[0].to_string().contains("cannot be trusted"));
}

#[test]
fn tolerance_is_met_promptly_or_said_to_be_missed() {
    let method = MonteCarlo::new(&call());
    for goal in [Goal::absolute(0.05), Goal::relative(0.05 / CALL_PRICE)] {
        let estimate = method.run(goal, &mithra::auto()).unwrap();
        assert!((0.046..0.0502).contains(&estimate.value.half_width().unwrap()), "{estimate}");
        assert_eq!(estimate, method.run(goal, &Serial).unwrap());
    }
    let capped = method.run(Goal::absolute(1e-9).capped(5001), &Serial).unwrap();
    assert_eq!((capped.paths, capped.warnings), (5001, vec![Warning::ToleranceMissed]));
}

#[test]
fn any_count_works_and_extends_without_redoing_anything() {
    for sequence in [Sequence::Philox, Sequence::Sobol] {
        let method = MonteCarlo::new(&call())
            .with_sequence(sequence)
            .with_sensitivity(Sensitivity::to("strike"));
        let (mut simulation, mut before) = (method.start(&Serial).unwrap(), 0);
        for paths in [1, 2, 15, 17, 1000, 1000, 100_003] {
            let estimate = simulation.run(paths, &mithra::auto()).unwrap();
            assert_eq!(
                (estimate.paths, estimate.report.positions),
                (paths, paths - std::mem::replace(&mut before, paths))
            );
            assert_eq!(estimate, method.run(paths, &Serial).unwrap());
            assert_eq!(estimate.value.stderr.is_none(), paths == 1);
        }
        assert_near(simulation.run(100_003, &Serial).unwrap().value, CALL_PRICE, 0.0, sequence);
        assert!(
            simulation.run(99, &Serial).unwrap_err().to_string().contains("at least the 100003")
        );
    }
}

#[test]
fn cancelled_run_gives_an_honest_estimate() {
    for sequence in [Sequence::Philox, Sequence::Sobol] {
        let cancel = Cancel::new();
        let simulation = MonteCarlo::new(&call())
            .with_sequence(sequence)
            .start(&Serial)
            .unwrap()
            .cancelled_by(&cancel);
        let mut simulation =
            simulation.on_progress(|mithra::job::Progress { done: paths, .. }| {
                if paths > 100_000 {
                    cancel.cancel()
                }
            });
        let estimate = simulation.run(1 << 60, &mithra::auto()).unwrap();
        assert_eq!(estimate.warnings, [Warning::Interrupted]);
        assert!((estimate.value.mean - CALL_PRICE).abs() < 6.0 * estimate.value.stderr.unwrap());
    }
}

#[test]
fn intervals_use_students_t() {
    // From the tables of the t distribution.
    for (paths, t) in [(2, 12.706), (6, 2.571), (7, 2.447), (16, 2.131), (121, 1.980)] {
        let value = MonteCarlo::new(&Kernel::trace(|k| k.normal()).unwrap())
            .run(paths, &Serial)
            .unwrap()
            .value;
        assert!((value.half_width().unwrap() / value.stderr.unwrap() - t).abs() < 6e-4, "{paths}");
    }
}

#[test]
fn bad_settings_name_their_field() {
    let method = || MonteCarlo::new(&call());
    let sobol = || method().with_sequence(Sequence::Sobol);
    for (method, goal, start) in [
        (method(), Goal::paths(0), "paths is 0"),
        (method(), Goal::absolute(f64::NAN), "tolerance is NaN"),
        (method().with_moro(), Goal::paths(9), "sequence is philox"),
        (sobol().with_replicates(4), Goal::paths(9), "replicates is 4"),
        (sobol().unscrambled(), Goal::absolute(0.1), "tolerance is 0.1; an unscrambled"),
        (method().with_shift([1.0, 1.0]), Goal::paths(9), "the length of the shift is 2"),
        (
            method().with_sensitivity(Sensitivity::to("spot")),
            Goal::paths(9),
            "parameter is \"spot\"",
        ),
        (
            method().with_sensitivity(Sensitivity::to("spot").bumped(1.0)),
            Goal::paths(9),
            "parameter is \"spot\"",
        ),
        (
            method().with_sensitivity(Sensitivity::to("strike").bumped(0.0)),
            Goal::paths(9),
            "the bump of strike is 0",
        ),
        (
            method()
                .with_sensitivity(Sensitivity::to("strike"))
                .with_sensitivity(Sensitivity::to("strike").bumped(1.0)),
            Goal::paths(9),
            "the label of two sensitivities is \"strike\"",
        ),
    ] {
        let error = method.run(goal, &Serial).unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn precision_of_a_format_is_decimals_and_never_cuts_a_statistic_short() {
    let kernel = Kernel::trace(|k| 17.96 + 1e-4 * k.normal()).unwrap();
    let value = MonteCarlo::new(&kernel).run(1000, &Serial).unwrap().value;
    assert_eq!(format!("{value:>12.1}"), "  18.0 ± 0.0");
}

#[test]
fn nan_is_reported_with_a_cure_that_works_here() {
    let root = |k: &mithra::Tracer| k.normal().sqrt();
    let (bad, controlled) =
        (Kernel::trace(root).unwrap(), Kernel::trace(|k| [root(k), k.normal()]));
    for error in [
        MonteCarlo::new(&bad).run(100, &Serial).unwrap_err(),
        MonteCarlo::new(&controlled.unwrap()).with_controls().run(100, &Serial).unwrap_err(),
        mithra::monte_carlo::tail_risk(&bad, 0.9, 100, &Serial).unwrap_err(),
    ] {
        let message = error.to_string();
        assert!(matches!(error, mithra::Error::NonFinite { .. }));
        assert!(
            message.contains("x.is_nan().select(0.0, x)") && !message.contains("filter"),
            "{message}"
        );
    }
    let cured = Kernel::trace(|k| {
        let x = root(k);
        x.is_nan().select(0.0, x)
    });
    // Half of E √|Z|, which is 2^¼ Γ(¾) / √π.
    let estimate = MonteCarlo::new(&cured.unwrap()).run(1 << 16, &mithra::auto()).unwrap();
    assert_near(estimate.value, 0.411_089_479, 0.0, ());
}

#[test]
fn value_at_risk_keeps_its_digits_far_from_zero() {
    let risk = |loss: &Kernel| {
        mithra::monte_carlo::tail_risk(loss, 0.99, 1 << 14, &mithra::auto()).unwrap()
    };
    for origin in [0.0, 1e6, -1e9] {
        let loss = Kernel::trace(|k| origin + k.normal()).unwrap();
        let mut all = Job::over(0..1 << 14).apply(&loss).aggregate(Collect).run(&Serial).unwrap();
        all.sort_by(f64::total_cmp);
        assert!((risk(&loss).value_at_risk - all[16_220]).abs() < 1e-4, "{origin}");
        let certain = risk(&Kernel::trace(|_| Var::from(origin)).unwrap()).value_at_risk;
        assert!((certain - origin).abs() < 1e-6, "{certain}");
    }
}
