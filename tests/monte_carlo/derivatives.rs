//! The derivative transform, against differences.

use mithra::prelude::*;
use mithra::{Error, Tracer};

type Body = fn(&Tracer, Var) -> Var;

fn kernel(body: Body) -> Kernel {
    Kernel::trace(|k| body(k, k.param("x", 0.7))).unwrap()
}

const SMOOTH: [Body; 6] = [
    |k, x| (x * k.uniform() + 1.0).ln() * (x - k.normal()).sin() / (2.0 + x.cos()),
    |k, x| (-x * k.normal()).exp().sqrt() - x.powi(3) + x.mul_add(x, k.normal()),
    |k, x| {
        ((x + k.normal()).normal_cdf() * 0.9).inverse_normal() - x * (k.normal() - x * k.uniform())
    },
    |k, x| {
        k.repeat(5, (x, Var::from(1.0)), |(a, b), step| {
            (b + 0.1 * step, a * (0.1 * x * k.normal()).exp())
        })
        .1
    },
    |k, x| {
        let array = k.array(3);
        k.repeat(4, (), |(), _| {
            array.set(3.0 * k.uniform(), array.get(3.0 * k.uniform()) * x + x.exp())
        });
        array.get(0.0) + array.get(2.0) * k.table("t", &[2.0, 3.0]).get(2.0 * k.uniform())
    },
    |k, x| k.normal().gt(0.0).select(x * x, (1.0 + (x - 0.7).powi(2)).sqrt()),
];

const KINKED: [Body; 2] = [
    |k, x| (x * k.normal()).max(0.2 * x) + (x - k.normal()).abs().min(x),
    |k, x| {
        let gap = x - k.normal();
        gap.gt(0.0).continuous().select(gap, -2.0 * gap)
    },
];

fn shifted(body: Body, by: f64, path: u64) -> f64 {
    let mut kernel = kernel(body);
    kernel.set("x", 0.7 + by).unwrap();
    kernel.evaluate(path).unwrap()
}

#[test]
fn first_derivatives_match_differences_and_bumps_match_changed_parameters() {
    for (i, body) in SMOOTH.into_iter().chain(KINKED).enumerate() {
        let derived = kernel(body).derivatives(&["x"]).unwrap();
        let bumped =
            Kernel::trace(|k| k.call_with_bumps(&kernel(body), &[("x", 0.25.into())]).concat())
                .unwrap();
        for path in 0..50 {
            let (found, difference) = (
                derived.evaluate(path).unwrap(),
                (shifted(body, 1e-6, path) - shifted(body, -1e-6, path)) / 2e-6,
            );
            assert_eq!(found[0], shifted(body, 0.0, path));
            assert!(
                (found[1] - difference).abs() < 1e-7,
                "{found:?} against {difference} in body {i}"
            );
            assert_eq!(
                bumped.evaluate(path).unwrap(),
                [0.0, 0.25].map(|by| shifted(body, by, path))
            );
        }
    }
}

#[test]
fn second_derivatives_match_differences_and_kinks_refuse_them() {
    let twice = |body| kernel(body).derivatives(&["x"])?.derivatives(&["x"]);
    for (i, body) in SMOOTH.into_iter().enumerate() {
        for path in 0..50 {
            let [down, middle, up] = [-1e-4, 0.0, 1e-4].map(|by| shifted(body, by, path));
            let found = twice(body).unwrap().evaluate(path).unwrap()[3];
            assert!((found - (up - 2.0 * middle + down) / 1e-8).abs() < 1e-5, "body {i}");
        }
    }
    assert!(KINKED.into_iter().all(|body| matches!(twice(body), Err(Error::Discontinuous { .. }))));
}

#[test]
fn jumps_are_refused_through_loops_and_arrays_with_the_remedies_named() {
    let jumps: [(Body, &str); 5] = [
        (|k, x| k.normal().gt(x).into(), "a comparison"),
        (|k, x| (x * k.normal()).floor(), "`floor`"),
        (|k, x| k.table("t", &[1.0, 2.0]).get(x * k.normal()), "an index"),
        (
            |k, x| {
                let array = k.array(2);
                array.set(x * k.normal(), 1.0);
                array.get(0.0)
            },
            "an index",
        ),
        // The comparison sees the parameter only after two turns of the loop.
        (
            |k, x| {
                k.repeat(9, [x, 0.0.into(), 0.0.into(), 1.0.into()], |[a, b, c, alive], _| {
                    [a + k.normal(), a, b, c.lt(1.0).select(alive, 0.0)]
                })[3]
            },
            "a comparison",
        ),
    ];
    for (body, cause) in jumps {
        let message = kernel(body).derivatives(&["x"]).unwrap_err().to_string();
        assert!(
            [cause, "by x", "smooth_step", "bump", "continuous()"]
                .iter()
                .all(|part| message.contains(part)),
            "{message}"
        );
    }
}

#[test]
fn root_of_a_floored_variance_has_a_finite_derivative() {
    let derived = kernel(|k, x| (x * k.normal()).max(0.0).sqrt()).derivatives(&["x"]).unwrap();
    for found in (0..50).map(|path| derived.evaluate(path).unwrap()) {
        assert!((found[1] - found[0] / 1.4).abs() < 1e-15);
    }
}

#[test]
fn smoothed_step_has_the_density_as_its_derivative_and_a_frozen_value_none() {
    let derived = kernel(|k, x| (x - k.normal()).smooth_step(0.05) + x.frozen().floor())
        .derivatives(&["x"])
        .unwrap();
    let found = Job::over(0..1 << 20)
        .apply(derived)
        .aggregate(At(1, Moments))
        .run(&mithra::auto())
        .unwrap();
    let variance = 1.0 + 0.05_f64.powi(2);
    let density = (-0.49 / 2.0 / variance).exp() / (std::f64::consts::TAU * variance).sqrt();
    assert!((found.mean().unwrap() - density).abs() < 4.0 * found.stderr().unwrap());
}
