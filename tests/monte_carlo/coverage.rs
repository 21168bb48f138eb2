//! How often the 95% interval holds the truth, over many seeds. `--nocapture` shows the shares.

use mithra::monte_carlo::{Estimate, Goal, MonteCarlo, Sensitivity, Sequence, Statistic};
use mithra::prelude::*;

use crate::{CALL_PRICE, call_and_control, cdf};

/// A call at the money on a spot of 100, with σ√T = `spread` and rT = 0.05; and its price.
fn call(spread: f64) -> (Kernel, f64) {
    let (strike, upper) = (100.0 * f64::exp(-0.05), 0.05 / spread + spread / 2.0);
    let payoff = Kernel::trace(|k| {
        let asset = k.param("spot", 100.0) * (spread * k.normal() - spread * spread / 2.0).exp();
        (asset - strike).max(0.0)
    });
    (payoff.unwrap(), 100.0 * cdf(upper) - strike * cdf(upper - spread))
}

/// The percentage of `seeds` whose interval holds the truth.
fn coverage(
    (seeds, goal, truth): (u64, Goal, f64),
    method: impl Fn(u64) -> MonteCarlo + Sync,
    statistic: fn(&Estimate) -> Statistic,
) -> f64 {
    let core = Cpu::new().unwrap().with_threads(1).unwrap();
    let covering =
        Job::over(0..seeds).try_map(|seed| method(seed).run(goal, &core)).filter(|found| {
            statistic(found).interval().is_some_and(|(low, high)| (low..=high).contains(&truth))
        });
    100.0 * covering.aggregate(Count).run(&mithra::auto()).unwrap() as f64 / seeds as f64
}

#[track_caller]
fn assert_covers(name: &str, run: (u64, Goal, f64), method: impl Fn(u64) -> MonteCarlo + Sync) {
    let share = coverage(run, method, |estimate| estimate.value);
    println!("{name}: {share}%");
    assert!((93.0..=97.0).contains(&share), "{name}: {share}%");
}

/// Each method on one call, at `paths` and to the tolerances of a plain and of a scrambled run.
fn assert_all_cover(spread: f64, seeds: u64, paths: u64, [plain, scrambled]: [f64; 2]) {
    let (kernel, truth) = call(spread);
    let check = |name: &str, goal, choose: fn(MonteCarlo) -> MonteCarlo| {
        let method = |seed| choose(MonteCarlo::new(&kernel.clone().with_seed(seed)));
        assert_covers(&format!("{spread}, {name}"), (seeds, goal, truth), method);
    };
    let sobol = |method: MonteCarlo| method.with_sequence(Sequence::Sobol);
    check("plain", paths.into(), |method| method);
    check("antithetic", paths.into(), MonteCarlo::antithetic);
    check("to a tolerance", Goal::absolute(plain), |method| method);
    check("scrambled", paths.into(), sobol);
    check("scrambled, uneven", (paths * 5 / 8 - 240).into(), sobol);
    check("scrambled, to a tolerance", Goal::absolute(scrambled), sobol);
    check("64 replicates", paths.into(), |method| {
        method.with_sequence(Sequence::Niederreiter).with_replicates(64)
    });
}

#[test]
fn every_method_covers_93_to_97_percent() {
    assert_all_cover(0.2, 2000, 1 << 14, [0.2, 0.01]);
    let controlled = Kernel::trace(call_and_control).unwrap();
    assert_covers("controlled", (2000, Goal::paths(1 << 14), CALL_PRICE), |seed| {
        MonteCarlo::new(&controlled.clone().with_seed(seed)).with_controls()
    });
}

#[test]
fn every_method_covers_93_to_97_percent_on_a_heavy_tail() {
    assert_all_cover(1.2, 2000, 1 << 15, [2.0, 0.5]);
}

#[test]
#[ignore = "takes minutes"]
fn every_method_covers_93_to_97_percent_on_longer_runs() {
    assert_all_cover(0.5, 4000, 1 << 17, [0.3, 0.005]);
    assert_all_cover(1.2, 4000, 1 << 20, [0.5, 0.03]);
    assert_all_cover(1.5, 2000, 1 << 21, [1.0, 0.1]);
}

#[test]
fn scrambled_sensitivity_and_an_integrand_with_no_tail_are_covered_too() {
    let sobol = |kernel: &Kernel, seed| {
        MonteCarlo::new(&kernel.clone().with_seed(seed)).with_sequence(Sequence::Sobol)
    };
    let (kernel, goal) = (call(1.2).0, Goal::paths(1 << 14));
    let with_delta = |seed| sobol(&kernel, seed).with_sensitivity(Sensitivity::to("spot"));
    let share =
        coverage((2000, goal, cdf(0.05 / 1.2 + 0.6)), with_delta, |found| found.sensitivities[0].1);
    assert!((93.0..=97.0).contains(&share), "delta: {share}%");

    let square = Kernel::trace(|k| k.uniform().powi(2)).unwrap();
    assert_covers("smooth", (2000, goal, 1.0 / 3.0), |seed| sobol(&square, seed));
}

#[test]
fn replicates_that_agree_by_chance_still_have_an_interval() {
    // Each replicate's 1,024 points have 300 below the level, or one time in 25 they have 301.
    let level = 300.04 / 1024.0;
    let step = Kernel::trace(|k| Var::from(k.uniform().lt(level))).unwrap();
    let method =
        |seed| MonteCarlo::new(&step.clone().with_seed(seed)).with_sequence(Sequence::Sobol);
    let share = coverage((500, Goal::paths(1 << 14), level), method, |found| found.value);
    assert!(share >= 93.0, "{share}%");
}
