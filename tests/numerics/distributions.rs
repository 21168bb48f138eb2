//! Each distribution against its exact chances, in kernels and in plain Rust.

use mithra::prelude::*;
use mithra::{Result, Tracer};
use rand_distr::Distribution;

use crate::reference;

const PATHS: u64 = 1 << 18;

fn traced(k: &Tracer, name: &str, first: Var, second: Var) -> Var {
    match name {
        "exponential" => k.exponential(first),
        "gamma" => k.gamma(first, second),
        "beta" => k.beta(first, second),
        "chi_squared" => k.chi_squared(first),
        "student_t" => k.student_t(first),
        "poisson" => k.poisson(first).into(),
        _ => k.binomial(first.to_int(), second).into(),
    }
}

fn plain(draws: &mut Draws, name: &str, first: f64, second: f64) -> Result<f64> {
    match name {
        "exponential" => draws.exponential(first),
        "gamma" => draws.gamma(first, second),
        "beta" => draws.beta(first, second),
        "chi_squared" => draws.chi_squared(first),
        "student_t" => draws.student_t(first),
        "poisson" => draws.poisson(first).map(|count| count as f64),
        _ => draws.binomial(first as i64, second).map(|count| count as f64),
    }
}

fn of_kernel(kernel: Kernel, paths: u64) -> Vec<f64> {
    Job::over(0..paths).apply(kernel).aggregate(Collect).run(&mithra::auto()).unwrap()
}

fn of_draws(draw: impl Fn(&mut Draws) -> Result<f64> + Send + Sync, paths: u64) -> Vec<f64> {
    Job::over(0..paths)
        .try_map(|path| draw(&mut Draws::new(0, path)))
        .aggregate(Collect)
        .run(&mithra::auto())
        .unwrap()
}

/// Pearson's test of the share of samples at or below each cut, at a level of about 1e-6.
#[track_caller]
fn assert_fits(samples: &[f64], cuts: &[f64], chances: &[f64], context: impl std::fmt::Debug) {
    assert!(!cuts.is_empty() && !samples.iter().any(|x| x.is_nan()), "{context:?}");
    let mut counts = vec![0.0; cuts.len() + 1];
    samples.iter().for_each(|x| counts[cuts.partition_point(|cut| cut < x)] += 1.0);
    let edges = [&[0.0], chances, &[1.0]].concat();
    let expected = edges.windows(2).map(|pair| (pair[1] - pair[0]) * samples.len() as f64);
    let score: f64 =
        counts.iter().zip(expected).map(|(count, mean)| (count - mean).powi(2) / mean).sum();
    // Wilson and Hilferty's cube root is close to normal.
    let (freedom, spread) = (cuts.len() as f64, 2.0 / (9.0 * cuts.len() as f64));
    assert!(
        ((score / freedom).cbrt() - 1.0 + spread) / spread.sqrt() < 4.75,
        "{score} on {freedom}: {context:?}"
    );
}

fn check_table(paths: u64) {
    for row in reference::rows("distributions") {
        let (name, first, second) = (row.text("name"), row.number("first"), row.number("second"));
        let (cuts, chances) = (row.list("cuts"), row.list("chances"));
        let kernel =
            Kernel::trace(|k| traced(k, name, k.param("first", first), k.param("second", second)))
                .unwrap();
        let context = |way| (way, name, first, second);
        assert_fits(&of_kernel(kernel.clone(), paths), &cuts, &chances, context("f64"));
        assert_fits(
            &of_draws(|draws| plain(draws, name, first, second), paths),
            &cuts,
            &chances,
            context("plain"),
        );
        if row.text("single") == "true" {
            assert_fits(
                &of_kernel(kernel.with_precision(Precision::F32), paths),
                &cuts,
                &chances,
                context("f32"),
            );
        }
    }
}

#[test]
fn each_fits_its_exact_distribution() {
    check_table(PATHS);
}

#[test]
#[ignore = "takes a minute"]
fn each_fits_on_eight_million_draws() {
    check_table(1 << 23);
}

#[test]
fn counts_with_no_spread_are_exact() {
    for (name, first, second, count) in [
        ("poisson", 0.0, 0.0, 0.0),
        ("binomial", 0.0, 0.5, 0.0),
        ("binomial", 70.0, 0.0, 0.0),
        ("binomial", 70.0, 1.0, 70.0),
    ] {
        let kernel = Kernel::trace(|k| traced(k, name, first.into(), second.into())).unwrap();
        assert_eq!(of_kernel(kernel, 999), [count; 999]);
        assert_eq!(of_draws(|draws| plain(draws, name, first, second), 999), [count; 999]);
    }
}

#[test]
fn integers_are_even_over_any_range() {
    // With no rejection, every third of the last two would come twice as often.
    for range in [0..3, -7..5, i64::MIN..1 << 62, 0..3 << 61] {
        let kernel = Kernel::trace(|k| k.integer(range.clone())).unwrap();
        let traced =
            Job::over(0..PATHS).apply(kernel).aggregate(Collect).run(&mithra::auto()).unwrap();
        let plain = Vec::from_iter(
            (0..PATHS).map(|path| Draws::new(0, path).integer(range.clone()).unwrap()),
        );
        for all in [traced, plain] {
            assert!(all.iter().all(|n| range.contains(n)));
            let third = range.end.abs_diff(range.start) / 3;
            for part in [&|n| n % 3, &|n| n / third] as [&dyn Fn(u64) -> u64; 2] {
                let parts =
                    Vec::from_iter(all.iter().map(|n| part(n.abs_diff(range.start)) as f64));
                assert_fits(&parts, &[0.0, 1.0], &[1.0 / 3.0, 2.0 / 3.0], &range);
            }
        }
    }
}

#[test]
fn choices_follow_their_weights() {
    let weights = [0.0, 3e-9, 0.0, 1e-12, 5e-9, 1.999e-9, 0.0];
    for all in [
        of_kernel(Kernel::trace(|k| k.choice(&weights).to_var()).unwrap(), PATHS),
        of_kernel(Kernel::trace(|k| k.choice_among(weights).to_var()).unwrap(), PATHS),
        of_draws(|draws| Ok(draws.choice(&weights)? as f64), PATHS),
    ] {
        assert!(all.iter().all(|&place| weights[place as usize] > 0.0));
        assert_fits(&all, &[1.0, 3.0, 4.0], &[0.3, 0.3001, 0.8001], "choice");
    }
}

#[test]
fn directions_are_even_along_every_axis() {
    // By Archimedes' theorem, the part along any axis is uniform.
    let kernel = Kernel::trace(|k| k.direction()).unwrap();
    let traced = Job::over(0..PATHS).apply(kernel).aggregate(Collect).run(&mithra::auto()).unwrap();
    let plain = Vec::from_iter((0..PATHS).map(|path| Draws::new(0, path).direction()));
    let dot = |a: &[f64; 3], b: &[f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let chances = [0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.999];
    for all in [traced, plain] {
        assert!(all.iter().all(|point| (dot(point, point) - 1.0).abs() < 1e-15));
        for axis in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.48, -0.6, 0.64]] {
            let parts = Vec::from_iter(all.iter().map(|point| dot(point, &axis)));
            assert_fits(&parts, &chances.map(|chance| 2.0 * chance - 1.0), &chances, axis);
        }
    }
}

#[test]
fn rand_distr_draws_from_the_stream() {
    let weibull = rand_distr::Weibull::new(2.0, 1.5).unwrap();
    let cuts = [0.01, 0.5, 1.0, 2.0, 4.0, 8.0];
    let chances = cuts.map(|x: f64| -(-(x / 2.0).powf(1.5)).exp_m1());
    assert_fits(&of_draws(|draws| Ok(weibull.sample(draws)), PATHS), &cuts, &chances, "Weibull");
}

#[test]
fn bad_parameter_is_named() {
    for (name, first, second, message) in [
        ("exponential", 0.0, 0.0, "the exponential's rate is 0; it must be finite and positive"),
        ("gamma", -1.0, 1.0, "the gamma's shape is -1;"),
        ("gamma", 1.0, f64::INFINITY, "the gamma's scale is inf;"),
        ("beta", 1.0, f64::NAN, "the beta's beta is NaN;"),
        ("chi_squared", 0.0, 0.0, "the number of degrees of freedom is 0;"),
        ("student_t", -2.0, 0.0, "the number of degrees of freedom is -2;"),
        ("poisson", -0.5, 0.0, "the Poisson's mean is -0.5; it must be from 0 to 1e15"),
        ("binomial", -3.0, 0.5, "the binomial's number of trials is -3;"),
        ("binomial", 3.0, 1.5, "the binomial's chance is 1.5; it must be from 0 to 1"),
    ] {
        let kernel = Kernel::trace(|k| traced(k, name, first.into(), second.into())).unwrap();
        let run = Job::over(0..99).apply(kernel).aggregate(Sum).run(&mithra::auto());
        for error in
            [run.unwrap_err(), plain(&mut Draws::new(0, 0), name, first, second).unwrap_err()]
        {
            assert!(error.to_string().contains(message), "{error}");
        }
    }
    for (error, message) in [
        (Kernel::trace(|k| k.choice(&[1.0, -1.0])).unwrap_err(), "a choice's weight is -1"),
        (Kernel::trace(|k| k.choice(&[])).unwrap_err(), "the sum of a choice's weights is 0"),
        (
            Kernel::trace(|k| k.choice_among([0.0])).unwrap().evaluate(0).unwrap_err(),
            "the sum of a choice's weights is 0",
        ),
        (
            Kernel::trace(|k| k.integer(4..4)).unwrap().evaluate(0).unwrap_err(),
            "range of a random integer is 0",
        ),
        (Draws::new(0, 0).integer(4..4).unwrap_err(), "range of a random integer is 4..4"),
    ] {
        assert!(error.to_string().contains(message), "{error}");
    }
}
