//! The test that a control's mean is zero: what it must refuse, and what it must not.

use mithra::Tracer;
use mithra::finance::{Payoff, Pricing};
use mithra::monte_carlo::{MonteCarlo, Sequence};
use mithra::prelude::*;

use crate::{call_and_control, cdf, model};

type Control = fn(&Tracer, Var) -> Var;

/// The reference call with its true control, and then another that is made from that.
fn method(control: Control, seed: u64) -> MonteCarlo {
    let kernel = Kernel::trace(|k| {
        let [value, asset] = call_and_control(k);
        [value, asset, control(k, asset)]
    });
    MonteCarlo::new(&kernel.unwrap().with_seed(seed)).with_controls()
}

#[test]
fn output_whose_mean_is_not_zero_is_refused_by_its_number() {
    let controls: [Control; 6] = [
        |k, _| 5.0 + k.normal(),
        |_, asset| asset + 5.0,
        |_, _| 5.0.into(),
        |_, asset| (-asset).max(0.0),
        |k, _| (2.5 * k.normal()).exp(),
        |k, _| k.uniform().lt(0.03).into(),
    ];
    for control in controls {
        let method = method(control, 0);
        for error in [
            method.start(&mithra::auto()).unwrap_err(),
            method.clone().antithetic().fixed_run(100).unwrap_err(),
            method.with_sequence(Sequence::Sobol).run(100, &mithra::auto()).unwrap_err(),
        ] {
            assert!(error.to_string().starts_with("the mean of output 2 is "), "{error}");
        }
    }
    let own = Payoff::new(1.0, |market| {
        let end = market.at_expiry();
        market.control(end.price() - 100.0);
        end.price()
    });
    let error = Pricing::new(model(), &own).run(100, &mithra::auto()).unwrap_err();
    assert!(error.to_string().starts_with("the mean of output 1 is 5.1"), "{error}");
}

#[test]
fn longer_run_finds_a_smaller_fault() {
    let method = method(|k, _| 0.03 + k.normal(), 0);
    assert!(method.run(1 << 22, &mithra::auto()).unwrap_err().to_string().contains("output 2"));
    assert!(method.fixed_run(1 << 22).is_err());
}

#[test]
fn quasi_random_run_finds_a_fault_that_independent_paths_could_not() {
    let controls: [Control; 2] = [|_, asset| asset + 0.1, |_, asset| asset - 0.02];
    for control in controls {
        let method = method(control, 0).with_sequence(Sequence::Sobol);
        assert!(method.run(1 << 18, &mithra::auto()).unwrap_err().to_string().contains("output 2"));
    }
}

fn assert_no_false_alarm(seeds: u64) {
    let controls: [Control; 9] = [
        |k, _| (2.0 * k.normal() - 2.0).exp() - 1.0,
        |k, _| (3.0 * k.normal() - 4.5).exp() - 1.0,
        |k, _| 1.0 - (6.0 * k.normal() - 18.0).exp(),
        // Pareto's law, with an infinite variance.
        |k, _| (k.uniform().ln() * (-1.0 / 1.25)).exp() - 5.0,
        |k, _| Var::from(k.uniform().lt(2e-3)) - 2e-3,
        |k, _| Var::from(k.uniform().lt(1e-9)) - 1e-9,
        |k, _| (k.normal() - 3.3).max(0.0) - (1.722_568_939_053_68e-3 - 3.3 * cdf(-3.3)),
        |k, _| k.uniform().lt(5e-5).select(2e4, 0.0) - 1.0 + k.normal(),
        |k, _| 1e3 * k.normal(),
    ];
    for (i, control) in controls.into_iter().enumerate() {
        for seed in 0..seeds {
            // A scrambled run has both tests.
            let sequence = if seed % 4 == 0 { Sequence::Sobol } else { Sequence::Philox };
            let started = method(control, seed).with_sequence(sequence).start(&mithra::auto());
            assert!(started.is_ok(), "control {i}, seed {seed}: {started:?}");
        }
    }
}

#[test]
fn true_controls_pass_even_if_heavy_tailed_or_rarely_not_zero() {
    assert_no_false_alarm(30);
}

#[test]
#[ignore = "takes minutes"]
fn true_controls_pass_on_many_seeds() {
    assert_no_false_alarm(2000);
}
