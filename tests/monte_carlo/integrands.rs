//! Estimates of several outputs, of tallies and of plain Rust closures.

use std::f64::consts::E;

use mithra::monte_carlo::{Goal, MonteCarlo, Sequence, Warning};
use mithra::prelude::*;

use crate::assert_near;

fn methods(plain: MonteCarlo) -> [MonteCarlo; 4] {
    [
        plain.clone(),
        plain.clone().antithetic(),
        plain.clone().with_sequence(Sequence::Sobol),
        plain.with_shift([0.5]),
    ]
}

#[test]
fn every_output_of_a_kernel_or_a_closure_is_estimated_by_every_method() {
    let kernel =
        Kernel::trace(|k| (k.normal().exp(), k.uniform().powi(3), k.integer(0..4))).unwrap();
    let closure = |draws: &mut Draws| {
        Ok::<_, mithra::Error>([
            draws.normal().exp(),
            draws.uniform().powi(3),
            draws.integer(0..4)? as f64,
        ])
    };
    for plain in [MonteCarlo::new(&kernel), MonteCarlo::from_fn(0, closure)] {
        let stderrs = methods(plain).map(|method| {
            let estimate = method.run(1 << 16, &mithra::auto()).unwrap();
            assert_eq!(estimate, method.run(1 << 16, &Serial).unwrap());
            for (&found, truth) in estimate.outputs.iter().zip([E.sqrt(), 0.25, 1.5]) {
                assert_near(found, truth, 0.0, &method);
            }
            estimate.value.stderr.unwrap()
        });
        assert!(stderrs[1..].iter().all(|&stderr| stderr < 0.9 * stderrs[0]), "{stderrs:?}");
    }
}

#[test]
fn tolerance_and_warnings_cover_every_output() {
    let kernel = Kernel::trace(|k| [0.01 * k.normal(), 3.0 * k.normal()]).unwrap();
    let estimate = MonteCarlo::new(&kernel).run(Goal::absolute(0.01), &mithra::auto()).unwrap();
    assert!(estimate.outputs[1].half_width().unwrap() <= 0.01 && estimate.paths < 1_000_000);
    let rare = Kernel::trace(|k| (k.normal(), k.uniform().lt(1e-4))).unwrap();
    let warnings = MonteCarlo::new(&rare).run(50_000, &mithra::auto()).unwrap().warnings;
    assert!(matches!(warnings[..], [Warning::DoubtfulOutput { output: 1, .. }]), "{warnings:?}");
}

#[test]
fn closure_that_fails_names_its_path() {
    let method = MonteCarlo::from_fn(0, |draws: &mut Draws| {
        let rate = draws.uniform() - 0.01;
        draws.exponential(rate)
    });
    let first = (0..).find(|&path| Draws::new(0, path).uniform() <= 0.01).unwrap();
    let error = method.run(10_000, &mithra::auto()).unwrap_err().to_string();
    assert!(error.contains(&format!("{first}: the exponential's rate is -")), "{error}");
}

#[test]
fn tallies_are_estimated_by_each_method_that_suits_them() {
    let kernel = Kernel::trace(|k| {
        let u = k.uniform();
        k.tally("squares", [4]).add([4.0 * u], u * u);
        k.normal()
    });
    let [suited @ .., shifted] = methods(MonteCarlo::new(&kernel.unwrap()));
    for method in suited {
        let estimate = method.run(1 << 16, &mithra::auto()).unwrap();
        for (&found, truth) in estimate.tally("squares").unwrap().iter().zip([1.0, 7.0, 19.0, 37.0])
        {
            assert_near(found, truth / 192.0, 0.0, &method);
        }
    }
    assert!(shifted.run(100, &Serial).unwrap_err().to_string().contains("tall"));
}

#[test]
fn quasi_random_points_serve_a_loop_only_if_they_reach_to_its_cap() {
    let walk = |cap| {
        MonteCarlo::new(
            &Kernel::trace(|k| {
                k.repeat_until("walk", cap, Var::from(0.0), |sum, _| {
                    (sum + k.uniform(), sum.gt(1.0))
                })
            })
            .unwrap(),
        )
    };
    let error =
        walk(100_000).with_sequence(Sequence::Sobol).run(1024, &Serial).unwrap_err().to_string();
    assert!(error.contains("the loop \"walk\""), "{error}");
    // By Wald's identity, it is half of the e + 1 steps that are expected.
    for method in methods(walk(99)) {
        assert_near(
            method.run(1 << 17, &mithra::auto()).unwrap().value,
            (E + 1.0) / 2.0,
            0.0,
            &method,
        );
    }
}

#[test]
fn output_that_is_mostly_tiny_is_estimated() {
    let kernel =
        Kernel::trace(|k| [k.normal(), k.uniform().powi(100), 1e-30 * k.uniform().powi(5000)])
            .unwrap();
    for precision in [Precision::F64, Precision::F32] {
        let estimate = MonteCarlo::new(&kernel.clone().with_precision(precision))
            .run(500_000, &mithra::auto())
            .unwrap();
        assert_near(estimate.outputs[1], 1.0 / 101.0, 0.0, precision);
        assert_near(estimate.outputs[2], 1e-30 / 5001.0, 0.0, precision);
        assert!(estimate.outputs[2].to_string().contains("e-34 ± "), "{estimate}");
    }
}
