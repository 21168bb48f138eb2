//! The loop, its checkpoint, and ranks that fail. The ranks here are threads.

use std::time::Duration;

use mithra::cluster::{Checkpoint, Ranks};
use mithra::prelude::*;
use mithra::{Error, Iterated, Result};

use crate::{assert_refused, assert_same_everywhere};

/// Newton's iteration for the x at which the sum of (x + n)² is 10^10.
fn newton(
    ranks: &Ranks,
    backend: &dyn NativeBackend,
    rounds: Rounds<'_>,
    fail_below: f64,
) -> Result<Iterated<f64>> {
    let part = ranks.part(1001, Leaf::ITEM);
    let values = Vec::from_iter(part.range().map(|n| n as f64));
    let data = Columns::new([&values])?.part(part.range(), part.total())?.cached();
    let step = |&x: &f64| {
        if x < fail_below && ranks.rank() + 1 == ranks.size() {
            return Err(Error::invalid("x", "small", "this rank has had enough"));
        }
        let terms = Kernel::trace(|k| {
            [(k.param("x", x) + k.column(0)).powi(2), k.param("x", x) + k.column(0)]
        })?;
        part.run(
            &Job::over(&data)
                .apply(terms)
                .aggregate(Each(Sum))
                .finish(|[squares, sum]| x - (squares - 1e10) / (2.0 * sum)),
            backend,
        )
    };
    rounds.among(ranks).run(1e6, step, |old, new| (old - new).abs() < 1e-9)
}

#[test]
fn loop_says_whether_it_converged_and_tells_of_each_round() {
    let mut seen = Vec::new();
    let found = newton(
        &Ranks::alone(),
        &Serial,
        Rounds::at_most(100).on_progress(|round| seen.push(round.done)),
        0.0,
    )
    .unwrap();
    // The mean of the squares is (x + 500)² plus the variance of 0 to 1000.
    assert!(
        found.converged
            && (found.model - ((1e10_f64 / 1001.0 - 83_500.0).sqrt() - 500.0)).abs() < 1e-8
    );
    assert_eq!(seen, Vec::from_iter(1..=found.rounds));
    for most in [0, 3] {
        let capped = newton(&Ranks::alone(), &Serial, Rounds::at_most(most), 0.0).unwrap();
        assert_eq!((capped.rounds, capped.converged), (most, false));
    }
    assert_same_everywhere(|ranks, backend| newton(ranks, backend, Rounds::at_most(100), 0.0));
}

#[test]
fn failed_rank_rolls_back_to_the_last_round_and_any_number_resume() {
    let folder = tempfile::tempdir().unwrap();
    let run = |size, fail_below, most| {
        Ranks::simulate(size, |ranks| {
            let mut checkpoint = ranks
                .is_first()
                .then(|| Checkpoint::open(folder.path().join("x"), "newton"))
                .transpose()?
                .map(|file| file.with_interval(Duration::ZERO));
            let mut first = None;
            let rounds = Rounds::at_most(most)
                .saved_in(checkpoint.as_mut())
                .on_progress(|round| _ = first.get_or_insert(round.done));
            newton(ranks, &Serial, rounds, fail_below).map(|found| (found, first))
        })
    };
    // Each early round about halves x, so the fifth is the first to start below 1e5.
    let messages = Vec::from_iter(
        run(3, 1e5, 100).into_iter().map(|outcome| outcome.unwrap_err().to_string()),
    );
    assert_eq!(messages[..2], ["rank 2: x is small; this rank has had enough"; 2]);
    run(2, 0.0, 3).into_iter().for_each(|outcome| assert_refused(outcome, "at least the 4"));
    let unbroken = newton(&Ranks::alone(), &Serial, Rounds::at_most(100), 0.0).unwrap();
    run(2, 0.0, 100)
        .into_iter()
        .for_each(|outcome| assert_eq!(outcome.unwrap(), (unbroken.clone(), Some(5))));
}

#[test]
fn checkpoint_of_other_data_is_refused_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let halfway_to = |mean: f64| {
        let mut checkpoint = Checkpoint::open(folder.path().join("x"), "mean")?;
        Rounds::at_most(5).saved_in(&mut checkpoint).run(
            0.0,
            |x: &f64| Ok(x.midpoint(mean)),
            |_, _| false,
        )
    };
    assert_eq!([halfway_to(32.0).unwrap().model, halfway_to(32.0).unwrap().model], [31.0; 2]);
    assert_refused(halfway_to(33.0), "differs in its input");
}

/// Gradient descent from zero on (w - 3)² / 2 + λ w² / 2, whose least is at 3 / (1 + λ).
fn ridge(
    folder: &tempfile::TempDir,
    ranks: &Ranks,
    lambda: f64,
    tolerance: f64,
) -> Result<Iterated<f64>> {
    let open = || Checkpoint::open(folder.path().join("x"), "ridge");
    let mut checkpoint = ranks.is_first().then(open).transpose()?;
    let step = |w: &f64| Ok(w - 0.1 * (w - 3.0 + lambda * w));
    let rounds = Rounds::at_most(1000).saved_in(checkpoint.as_mut()).among(ranks);
    rounds.run(0.0, step, |old, new| (old - new).abs() < tolerance)
}

#[test]
fn parameter_that_round_1_does_not_show_is_refused_on_every_rank() {
    let folder = tempfile::tempdir().unwrap();
    let found = ridge(&folder, &Ranks::alone(), 0.5, 1e-12).unwrap();
    assert!((found.model - 2.0).abs() < 1e-10);
    for outcome in Ranks::simulate(2, |ranks| ridge(&folder, ranks, 2.0, 1e-12)) {
        assert_refused(outcome, &format!("round {} gives another model", found.rounds));
    }
    assert_eq!(ridge(&folder, &Ranks::alone(), 0.5, 1e-12).unwrap(), found);
}

#[test]
fn tighter_rule_takes_a_converged_checkpoint_further() {
    let [used, fresh] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    assert!(ridge(&used, &Ranks::alone(), 0.5, 1e-2).unwrap().converged);
    let [further, unbroken] =
        [used, fresh].map(|folder| ridge(&folder, &Ranks::alone(), 0.5, 1e-12));
    assert_eq!(further.unwrap(), unbroken.unwrap());
}

#[test]
fn model_that_has_broken_down_has_not_converged() {
    let largest_move = |old: &[f64; 2], new: &[f64; 2]| {
        (0..2).map(|i| (old[i] - new[i]).abs()).fold(0.0, f64::max) < 1e-9
    };
    let run = |first, step: fn([f64; 2]) -> [f64; 2]| {
        Rounds::at_most(5000).run(first, |&model| Ok(step(model)), largest_move)
    };
    assert_refused(run([2.0, 3.0], |w| w.map(|w| w * w - w * 0.5)), "in 2 of its 2 floats");
    assert_refused(run([2.0, 3.0], |w| w.map(|w| w * w)), "in 2 of its 2 floats");
    assert_refused(run([1.0, -1.0], |w| w.map(f64::sqrt)), "round 1 is NaN or infinite in 1 of");
    // These stand for something, such as no estimate and no path.
    assert!(run([f64::NAN, 9.0], |w| w.map(f64::sqrt)).unwrap().converged);
    assert!(run([0.0, 1.0], |[_, w]| [f64::INFINITY, w]).unwrap().converged);
}

#[test]
fn panic_or_early_end_on_one_rank_reaches_the_others() {
    let messages = std::sync::Mutex::new(Vec::new());
    let panicking = || {
        Ranks::simulate(3, |ranks| {
            assert!(ranks.rank() != 1, "out of cheese");
            ranks.gather(1).inspect_err(|error| messages.lock().unwrap().push(error.to_string()))
        })
    };
    assert!(std::panic::catch_unwind(panicking).is_err());
    assert_eq!(*messages.lock().unwrap(), ["rank 1: it panicked: out of cheese"; 2]);
    let uneven =
        Ranks::simulate(2, |ranks| (0..=ranks.rank()).try_for_each(|_| ranks.gather(1).map(drop)));
    uneven.into_iter().for_each(|outcome| assert_refused(outcome, "out of step"));
}

#[test]
fn part_of_a_table_keeps_its_rows_numbers_and_runs_no_others() {
    let part = Columns::new([&[5.0, 6.0][..]]).unwrap().part(3..5, 9).unwrap();
    let job = Job::over(&part).map(|row| (row.index(), row.get(0))).aggregate(Collect);
    let mut partial = Partial::new();
    job.run_part(&Serial, 3..5, &mut partial, &Control::new()).unwrap();
    assert_eq!(job.output_so_far(partial).unwrap(), [(3, Some(5.0)), (4, Some(6.0))]);
    assert_refused(job.run(&Serial), "has only 3..5");
}

#[test]
fn version_1_checkpoint_of_rounds_is_resumed() {
    let golden = concat!(env!("CARGO_MANIFEST_DIR"), "/golden/v1/newton.ckpt");
    let copy = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(golden, &copy).unwrap();
    let mut checkpoint = Checkpoint::open(&copy, "newton").unwrap();
    let run = |rounds| newton(&Ranks::alone(), &Serial, rounds, 0.0).unwrap();
    assert_eq!(run(Rounds::at_most(100).saved_in(&mut checkpoint)), run(Rounds::at_most(100)));
    assert_eq!(checkpoint.resumed(), 5);
}
