//! Quasi-random points, the bridge, and the normal distribution.

use mithra::finance::{Asian, Kind, Pricing};
use mithra::math;
use mithra::monte_carlo::{Bridge, MonteCarlo, Sequence, Warning, moro};
use mithra::prelude::*;

use crate::{call, cdf, model, option, reference};

const QUASI: [Sequence; 2] = [Sequence::Sobol, Sequence::Niederreiter];

fn points(sequence: Sequence, scrambled: bool) -> Kernel<[f64; 2]> {
    let net = sequence.net(1001).unwrap().unwrap();
    Kernel::trace(|k| [0.0, 1.0].map(|i| k.point(&net, scrambled, k.param("first", 0.0) + i)))
        .unwrap()
}

#[test]
fn sobol_matches_scipy_in_the_net_and_in_a_kernel() {
    let (net, mut kernel) =
        (Sequence::Sobol.net(1000).unwrap().unwrap(), points(Sequence::Sobol, false));
    for row in reference::rows("sobol") {
        let (index, dimension) =
            (row.text("index").parse().unwrap(), row.number("dimension") - 1.0);
        let expected = u64::from_str_radix(row.text("u64_hex"), 16).unwrap();
        assert_eq!(net.fraction(index, dimension as usize), Some(expected), "{row:?}");

        kernel.set("first", dimension).unwrap();
        let found =
            Job::over(index..index + 1).apply(&kernel).aggregate(Collect).run(&mithra::auto());
        assert_eq!(found.unwrap()[0][0], row.number("value") + 0.5_f64.powi(53), "{row:?}");
    }
}

#[test]
fn niederreiter_matches_gsl() {
    let net = Sequence::Niederreiter.net(12).unwrap().unwrap();
    for row in reference::rows("niederreiter") {
        let found = net.fraction(row.number("index") as u64, row.number("dimension") as usize - 1);
        assert_eq!(found.unwrap() >> 33, row.number("u31") as u64, "{row:?}");
    }
}

#[test]
fn first_sobol_points_keep_the_origin_and_its_normal_is_finite() {
    let net = Sequence::Sobol.net(2).unwrap().unwrap();
    let quarters = [0, 1, 2, 3]
        .map(|index| [0, 1].map(|i| net.fraction(index, i).unwrap() as f64 / 2_f64.powi(64)));
    assert_eq!(quarters, [[0.0, 0.0], [0.5, 0.5], [0.75, 0.25], [0.25, 0.75]]);
    for precision in [Precision::F64, Precision::F32] {
        let normal = Kernel::trace(|k| k.normal()).unwrap().with_precision(precision);
        let origin =
            MonteCarlo::new(&normal).with_sequence(Sequence::Sobol).unscrambled().run(1, &Serial);
        assert!((-9.0..-5.0).contains(&origin.unwrap().value.mean));
    }
}

#[test]
fn first_dimension_mirrors_the_gray_code_past_two_to_the_32() {
    for sequence in QUASI {
        let net = sequence.net(1).unwrap().unwrap();
        for index in [1_u64 << 30, (1 << 32) - 1, 1 << 32, u64::MAX] {
            assert_eq!(net.fraction(index, 0), Some((index ^ index >> 1).reverse_bits()));
        }
    }
}

#[test]
fn scramble_keeps_one_point_in_each_box_and_differs_by_seed() {
    for sequence in QUASI {
        let run = |seed| {
            let job =
                Job::over(1 << 40..(1 << 40) + 1024).apply(points(sequence, true).with_seed(seed));
            job.aggregate(Collect).run(&mithra::auto()).unwrap()
        };
        let (one, other) = (run(7), run(1234));
        assert!(one.iter().zip(&other).all(|(a, b)| a[0] != b[0] && a[1] != b[1]));
        for columns in (0..=10).map(|power| f64::from(1 << power)) {
            let boxes =
                one.iter().map(|[x, y]| ((x * columns) as u32, (y * 1024.0 / columns) as u32));
            assert_eq!(std::collections::HashSet::<_>::from_iter(boxes).len(), 1024, "{sequence}");
        }
    }
}

#[test]
fn last_dimensions_are_still_stratified_and_more_are_refused() {
    for sequence in QUASI {
        let net = sequence.net(Sequence::MAX_DIMENSIONS).unwrap().unwrap();
        let mut cells = Vec::from_iter(
            (0..1 << 18).map(|i| net.fraction(i, net.dimensions() - 1).unwrap() >> 46),
        );
        cells.sort_unstable();
        assert!(cells.into_iter().eq(0..1 << 18), "{sequence}");

        let long =
            Kernel::trace(|k| k.repeat(1 << 24, Var::from(0.0), |x, _| x + k.normal())).unwrap();
        let error = MonteCarlo::new(&long).with_sequence(sequence).start(&Serial).unwrap_err();
        assert!(error.to_string().starts_with("dimensions is 16777216; it must be at most 21201"));
    }
}

#[test]
fn unscrambled_run_claims_no_error_bar() {
    let estimate = MonteCarlo::new(&call())
        .with_sequence(Sequence::Niederreiter)
        .unscrambled()
        .with_moro()
        .run(1 << 20, &mithra::auto());
    let estimate = estimate.unwrap();
    assert_eq!((estimate.value.stderr, &estimate.warnings[..]), (None, &[Warning::NoErrorBar][..]));
    assert!((estimate.value.mean - crate::CALL_PRICE).abs() < 1e-3);
}

#[test]
fn draws_take_consecutive_dimensions_through_nested_loops() {
    // Unscrambled point 5, with each of ten draws weighted by its turn.
    let kernel = Kernel::trace(|k| {
        let draw = |(sum, turn): (Var, Var), _| (sum + turn * k.uniform(), turn + 1.0);
        let first = draw((0.0.into(), 1.0.into()), k.index());
        let looped = k.repeat(2, first, |state, step| draw(k.repeat(3, state, draw), step));
        k.index().equals(5.0).select(6.0 * draw(looped, k.index()).0, 0.0)
    });
    let found = MonteCarlo::new(&kernel.unwrap())
        .with_sequence(Sequence::Sobol)
        .unscrambled()
        .run(6, &Serial)
        .unwrap();
    let net = Sequence::Sobol.net(10).unwrap().unwrap();
    let expected: f64 =
        (0..10).map(|i| (i + 1) as f64 * net.fraction(5, i).unwrap() as f64 / 2_f64.powi(64)).sum();
    assert!((found.value.mean - expected).abs() < 1e-12);
}

#[test]
fn bridge_gives_independent_standard_steps() {
    let steps = Kernel::trace(|k| {
        let bridge = Bridge::draw(k, 7, 2);
        Vec::from_iter((0..7).flat_map(|step| bridge.normals(f64::from(step))))
    });
    let found = Job::over(0..250_000)
        .apply(steps.unwrap())
        .aggregate(Covariance)
        .run(&mithra::auto())
        .unwrap();
    for (i, j) in (0..14).flat_map(|i| (0..14).map(move |j| (i, j))) {
        // Five standard errors of a variance.
        assert!(
            (found.covariance(i, j).unwrap() - f64::from(i == j)).abs()
                < 5.0 * (2.0 / 250e3_f64).sqrt()
        );
    }
}

#[test]
fn quasi_random_error_is_far_below_philox() {
    let (european, asian) =
        (option(Kind::Call, 100.0), Asian::arithmetic(option(Kind::Call, 100.0), 64).unwrap());
    for (product, gain) in [(&european as &dyn mithra::finance::Product, 30.0), (&asian, 10.0)] {
        let pricing = |sequence| {
            Pricing::new(model(), product).with_variance_reduction(false).with_sequence(sequence)
        };
        let philox =
            pricing(Sequence::Philox).run(1 << 20, &mithra::auto()).unwrap().value.stderr.unwrap();
        for sequence in QUASI {
            // The scatter over seeds, which does not rely on the error bar.
            let means = Vec::from_iter((0..12).map(|seed| {
                pricing(sequence).with_seed(seed).run(1 << 20, &mithra::auto()).unwrap().value.mean
            }));
            let error =
                Job::over(&means).aggregate(Moments).run(&Serial).unwrap().stddev().unwrap();
            println!("{sequence}: {:.0} times below Philox", philox / error);
            assert!(error * gain < philox);
        }
    }
}

#[test]
fn inverse_normal_and_moro_match_their_references() {
    let mut kernel = Kernel::trace(|k| moro(k.param("p", 0.5))).unwrap();
    for row in reference::rows("inverse_normal") {
        let (p, x) = (row.number("p"), row.number("x"));
        assert!(
            (math::inverse_normal(p) - x).abs() <= 1e-15 * x.abs(),
            "{} for {row:?}",
            math::inverse_normal(p)
        );
        kernel.set("p", p).unwrap();
        assert!(
            (kernel.evaluate(0).unwrap() - row.number("moro")).abs() <= 1e-13 * x.abs(),
            "{row:?}"
        );
    }
    assert_eq!([0.0, 1.0].map(math::inverse_normal), [f64::NEG_INFINITY, f64::INFINITY]);
    assert!([-0.1, 1.1, f64::NAN].map(math::inverse_normal).iter().all(|x| x.is_nan()));
}

#[test]
fn normal_distribution_matches_mpmath_far_into_the_tail() {
    for row in reference::rows("normal_cdf") {
        assert!(
            (math::normal_cdf(row.number("x")) / row.number("p") - 1.0).abs() < 1e-15,
            "{row:?}"
        );
    }
}

#[test]
fn normal_distribution_matches_libm_in_both_precisions() {
    for x in (-37_000..8000).map(|n| f64::from(n) / 1000.0) {
        // libm's argument is rounded, which costs it x² ε in the tail.
        let (p, slack) = (cdf(x), 1.0 + x * x);
        assert!((math::normal_cdf(x) / p - 1.0).abs() < 1e-15 * slack, "{x}");
        assert!(x > -0.5 || (math::inverse_normal(p) / x - 1.0).abs() < 1.5e-15, "{x}");
        if (-12.0..-0.5).contains(&x) {
            assert!((f64::from(math::normal_cdf(x as f32)) / p - 1.0).abs() < 5e-7 * slack, "{x}");
            assert!((f64::from(math::inverse_normal(p as f32)) / x - 1.0).abs() < 1e-6, "{x}");
        }
    }
    assert_eq!([f64::NEG_INFINITY, f64::INFINITY].map(math::normal_cdf), [0.0, 1.0]);
}
