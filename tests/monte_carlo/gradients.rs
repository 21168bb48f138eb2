//! Reverse derivatives, against differences and closed forms.

use mithra::monte_carlo::{MonteCarlo, Sequence};
use mithra::prelude::*;
use mithra::{Error, Tracer};

use crate::{assert_near, cdf};

const WEIGHTS: [f64; 3] = [0.3, -0.2, 0.5];

/// Compares the gradient of a few paths with central differences of the kernel itself.
#[track_caller]
fn assert_matches_differences(body: impl Fn(&Tracer, Var, mithra::kernel::Table) -> Var) {
    let kernel =
        Kernel::trace(|k| body(k, k.param("x", 0.4), k.table("weights", &WEIGHTS))).unwrap();
    let job =
        Job::over(0..5).apply(kernel.gradient(0, &["x", "weights"]).unwrap()).aggregate(Tallies);
    let tallies = job.run(&mithra::auto()).unwrap();
    let found =
        [&tallies.get("d/dx").unwrap().sums[..], &tallies.get("d/dweights").unwrap().sums].concat();
    for (which, found) in found.into_iter().enumerate() {
        let [up, down] = [1e-6, -1e-6].map(|step| {
            let (mut kernel, mut all) = (kernel.clone(), [&[0.4], &WEIGHTS[..]].concat());
            all[which] += step;
            kernel.set("x", all[0]).and_then(|()| kernel.set_table("weights", &all[1..])).unwrap();
            (0..5).map(|path| kernel.evaluate(path).unwrap()).sum::<f64>()
        });
        let expected = (up - down) / 2e-6;
        assert!(
            (found - expected).abs() < 1e-7 * (1.0 + expected.abs()),
            "{found} for {expected} by input {which}"
        );
    }
}

#[test]
fn every_function_has_its_slope() {
    let functions: [fn(Var) -> Var; 16] = [
        Var::exp,
        Var::ln,
        Var::sqrt,
        Var::sin,
        Var::cos,
        Var::exp_m1,
        Var::ln_1p,
        Var::tanh,
        Var::acos,
        Var::erf,
        Var::erfc,
        Var::ln_gamma,
        Var::normal_cdf,
        Var::inverse_normal,
        |x| (x - 3.0).ln_gamma(),
        |x| (40.0 * x).ln_gamma(),
    ];
    for function in functions {
        assert_matches_differences(|k, x, weights| function(x * k.uniform() + weights.get(0.0)));
    }
    assert_matches_differences(|k, x, weights| {
        (x + k.uniform()).powf(weights.get(1.0)) + weights.get(2.0).atan2(x * k.normal())
    });
}

#[test]
fn loops_of_both_kinds_and_branches_are_gone_back_through() {
    assert_matches_differences(|k, x, weights| {
        let (a, b) = k.repeat(3, (x, Var::from(1.0)), |(a, b), step| {
            let a = k.repeat_until("inner", 40, a, |a, _| {
                ((a * weights.get(step) + k.normal()).sin(), k.uniform().lt(0.5))
            });
            let b = k.branch(
                k.uniform().lt(0.5),
                || b * a + x,
                || k.repeat(2, b, |b, _| b.cos() * weights.get(3.0 * k.uniform())),
            );
            (b - a, a * b)
        });
        a * b.exp()
    });
}

#[test]
fn arrays_are_gone_back_through() {
    assert_matches_differences(|k, x, weights| {
        let seen = k.array(4);
        let end = k.repeat(9, x, |at, _| {
            let place = 4.0 * k.uniform();
            seen.set(place, seen.get(place) * weights.get(1.0) + at);
            (at + seen.get(4.0 * k.uniform()) * weights.get(0.0)).tanh()
        });
        end * seen.get(2.0)
    });
}

#[test]
fn interpolation_is_differentiated_as_it_stands() {
    assert_matches_differences(|k, x, _| {
        let (curve, surface) = (
            k.curve("weights", &[-1.0, 0.2, 0.7], &WEIGHTS),
            k.surface("other", &[0.0, 5.0], &[-1.0, 2.0], &[1.0, 2.0, -4.0, 3.0]),
        );
        k.repeat(6, x, |at, step| curve.at(at + k.normal()) * surface.at(step, at))
    });
}

#[test]
fn estimate_has_the_closed_forms_by_every_method() {
    // The call's variance is the sum of a table, so each entry has the same slope.
    let call = Kernel::trace(|k| {
        let variances = k.table("variances", &[0.01, 0.005, 0.025]);
        let log = k.repeat(3, k.param("spot", 100.0).ln(), |log, step| {
            log + variances.get(step).sqrt() * k.normal() - 0.5 * variances.get(step)
        });
        (log.exp() - 100.0).max(0.0)
    });
    let plain = MonteCarlo::new(&call.unwrap()).with_gradient();
    let slope = 100.0 * (-0.005_f64).exp() / std::f64::consts::TAU.sqrt() / 0.4;
    for method in [
        plain.clone(),
        plain.clone().antithetic(),
        plain.clone().with_sequence(Sequence::Sobol),
        plain.with_shift([0.3]),
    ] {
        let estimate = method.run(1 << 17, &mithra::auto()).unwrap();
        assert_near(estimate.gradient_by("spot").unwrap()[0], cdf(0.1), 0.0, &method);
        estimate
            .gradient_by("variances")
            .unwrap()
            .iter()
            .for_each(|&found| assert_near(found, slope, 0.0, &method));
        assert_eq!(method.run(5000, &mithra::auto()).unwrap(), method.run(5000, &Serial).unwrap());
    }
}

#[test]
fn three_thousand_parameters_cost_a_few_paths() {
    let kernel = Kernel::trace(|k| {
        (0..3000).fold(k.normal(), |x, i| (x + k.param(&format!("p{i}"), 0.0)) * 1.0001)
    })
    .unwrap();
    let names = Vec::from_iter(kernel.parameters().map(|(name, _)| name));
    assert!(kernel.gradient(0, &names).unwrap().cost() < 20 * kernel.cost());
    let estimate = MonteCarlo::new(&kernel).with_gradient().run(300, &mithra::auto()).unwrap();
    for i in [0, 1234, 2999] {
        assert!(
            (estimate.gradient_by(&format!("p{i}")).unwrap()[0].mean - 1.0001_f64.powi(3000 - i))
                .abs()
                < 1e-11
        );
    }
}

#[test]
fn jumps_are_refused_in_both_directions() {
    let bodies: [fn(&Tracer, Var) -> Var; 6] = [
        |k, x| k.normal().gt(x).into(),
        |k, x| (x * k.normal()).to_int().to_var(),
        |k, x| k.when(k.normal().gt(x), x, |x| 2.0 * x),
        |k, x| k.repeat_until("walk", 99, Var::from(0.0), |sum, _| (sum + k.uniform(), sum.gt(x))),
        |k, x| k.poisson(x).into(),
        |k, x| k.gamma(x, 1.0),
    ];
    for body in bodies {
        let kernel =
            Kernel::trace(|k| body(k, k.param("x", 1.0) + k.table("shift", &[0.0]).get(0.0)))
                .unwrap();
        for error in
            [kernel.derivatives(&["x"]).unwrap_err(), kernel.gradient(0, &["shift"]).unwrap_err()]
        {
            assert!(
                matches!(error, Error::Discontinuous { .. })
                    && error.to_string().contains("gradients.rs"),
                "{error}"
            );
        }
    }
    assert_matches_differences(|k, x, weights| k.gamma(0.7, x) + k.exponential(weights.get(0.0)));
}
