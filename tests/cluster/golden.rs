//! Files of each format version, which every later release must open. They are never rewritten.

use std::fs;
use std::path::PathBuf;

use mithra::Defect;
use mithra::cluster::{Checkpoint, Program};
use mithra::monte_carlo::Estimate;
use mithra::prelude::*;
use tempfile::NamedTempFile;

use crate::assert_refused;
use crate::jobs::*;

fn golden(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "golden", name].iter().collect()
}

fn copy(name: &str) -> NamedTempFile {
    let copy = NamedTempFile::new().unwrap();
    fs::copy(golden(name), &copy).unwrap();
    copy
}

/// Returns the plan, and the results of the old shards alone and with today's.
fn check<W: Work>(
    version: &str,
    program: &Program<'_, u64, W>,
    count: u64,
) -> (Vec<String>, [String; 3]) {
    let read = |kind| fs::read(golden(&format!("{version}/{}.{kind}", program.name()))).unwrap();
    let [plan, old] = ["plan", "shards"].map(read).map(lines);
    let (new, half) = (map(program, &plan, 2).unwrap(), old.len() / 2);
    let key = |line: &String| line.split_once('\t').map(|(key, _)| key.to_owned());
    assert!(old.iter().map(key).eq(new.iter().map(key)));
    // An old shard and one that is mapped today must be able to meet in one reducer.
    let mixed = [&old[..half], &new[half..]].concat();
    let twice = combine(program, &[&old[..], &new].concat()).unwrap();
    let results = [old, mixed, twice].map(|shards| reduce(program, &shards).unwrap());
    for result in &results {
        assert_eq!(result.split('|').next(), local(program, count).split('|').next());
    }
    (plan, results)
}

/// Its quantiles have coarser buckets than today's, and keep the accuracy that they were promised.
#[test]
fn version_1_lines_of_every_state_reduce_to_todays_bits() {
    let mut values = Job::over(0..515).apply(lognormal()).aggregate(Collect).run(&Serial).unwrap();
    values.sort_by(f64::total_cmp);
    for result in check("v1", &Program::new("states", every_state), 515).1 {
        let percentiles = Vec::from_iter(result.split('|').nth(1).unwrap().split_whitespace());
        for p in 1..100_usize {
            let exact = values[(515 * p).div_ceil(100) - 1];
            assert!(
                (percentiles[p - 1].parse::<f64>().unwrap() / exact - 1.0).abs() <= 5e-4,
                "{p}"
            );
        }
    }
}

#[test]
fn version_1_keys_fall_in_the_same_partitions() {
    check("v1", &Program::new("keyed", keyed), 50);
}

#[test]
fn version_1_partial_is_resumed() {
    let mut partial = serde_json::from_str("[1,[[0,4,6],[4,1,4]]]").unwrap();
    let job = Job::over(0..10).aggregate(Sum);
    assert_eq!(job.resume(&Serial, &mut partial, &Control::new()).unwrap().positions, 5);
    assert_eq!(job.output(partial).unwrap(), 45);
}

#[test]
fn version_2_lines_reduce_to_todays_bits_and_are_planned_alike() {
    let (mixed, keyed) = (Program::new("mixed", mixed), Program::new("keyed", keyed));
    assert_eq!(check("v2", &mixed, 515).0, plan(&mixed, 515, 2, 1));
    assert_eq!(check("v2", &keyed, 50).0, plan(&keyed, 50, 2, 12));
}

#[test]
fn version_2_checkpoint_over_a_file_is_resumed_by_its_job_alone() {
    let lengths = |more: usize| {
        let words = Job::over(Lines::open([golden("v2/words.txt")]).unwrap());
        let lengths =
            words.flat_map(|line| line.into_words()).map(move |word| (word.len() + more, word));
        lengths.map(|(len, word)| (word, len)).aggregate(ByKey((Sum, Mean)))
    };
    let copy = copy("v2/words.ckpt");
    let mut checkpoint = Checkpoint::open(&copy, "words").unwrap();
    assert_refused(checkpoint.run(&lengths(1), &Serial), Defect::OtherJob, "plain Rust");
    assert_eq!(checkpoint.run(&lengths(0), &cpu(2)).unwrap(), lengths(0).run(&Serial).unwrap());
    assert_eq!(checkpoint.resumed(), 43);
}

#[test]
fn version_2_partial_is_resumed_by_its_job_alone() {
    let stats = |first| {
        let values = Vec::from_iter([first].into_iter().chain((1..100).map(wild)));
        Job::over(values).aggregate((Moments, Max, Histogram::new(0.0..=1e9, 3).unwrap()))
    };
    let read = || serde_json::from_slice(&fs::read(golden("v2/partial.json")).unwrap()).unwrap();
    assert_refused(stats(1.0).output_so_far(read()), Defect::OtherJob, "its input");
    let (job, mut partial) = (stats(0.0), read());
    assert_eq!(job.resume(&Serial, &mut partial, &Control::new()).unwrap().positions, 40);
    assert_eq!(job.output(partial).unwrap(), job.run(&Serial).unwrap());
}

#[test]
fn version_2_checkpoint_of_a_book_is_resumed() {
    use mithra::data::InputFile;
    use mithra::finance::{Book, BookPricing, MarketData};

    let market = "valuation = 2027-01-04\ncurve.rate = 0.03\nunderlyings.A = { spot = 100, volatility = 0.2 }\n";
    let trades = "product,underlying,kind,strike,dates\nasian,A,call,100,2027-06-01 2028-01-04\nbad\neuropean,A,put,1,2027-06-01\n";
    let market = MarketData::open(InputFile::memory("m", market)).unwrap();
    let book = Book::open_dated(InputFile::memory("t", trades), market, None).unwrap();
    let pricing = BookPricing::new().with_paths(1000).unwrap().with_greeks().with_total();
    let (file, mut found) = (copy("v2/book.ckpt"), Vec::new());
    let mut checkpoint = Checkpoint::open(file.path(), "book").unwrap();
    let keep = |valuation: mithra::finance::Valuation| {
        found.push(valuation.estimate.ok());
        Ok::<_, mithra::Error>(())
    };
    pricing.start(&book).saved_in(&mut checkpoint).run(&Serial, keep).unwrap();
    assert_eq!(checkpoint.resumed(), 3);
    assert!(
        pricing.run(&book, &Serial).unwrap().into_iter().map(|now| now.estimate.ok()).eq(found)
    );
}

#[test]
fn version_2_checkpoint_of_rounds_is_resumed() {
    let copy = copy("v2/halves.ckpt");
    let mut checkpoint = Checkpoint::open(&copy, "halves").unwrap();
    let rounds = Rounds::at_most(9).saved_in(&mut checkpoint);
    assert_eq!(rounds.run(1024.0, |x: &f64| Ok(x / 2.0), |_, _| false).unwrap().model, 2.0);
    assert_eq!(checkpoint.resumed(), 5);
}

#[test]
fn version_1_checkpoint_is_resumed() {
    let walk = Kernel::trace(|k| {
        let (weights, seen) = (k.table("weights", &[0.5, 2.0]).clamped(), k.array(2).clamped());
        let end = k.repeat(3, Var::from(0.0), |at, step| {
            seen.set(step, at);
            at + weights.get(step) * k.normal()
        });
        end.max(seen.get(k.uniform() * 2.0))
    });
    let walk = walk.unwrap().with_seed(7);
    let job = |count| Job::over(0..count).apply(&walk).aggregate(Moments);
    let copy = copy("v1/walk.ckpt");
    let mut checkpoint = Checkpoint::open(&copy, ("walk", 1)).unwrap();
    assert_eq!(checkpoint.run(&job(5000), &cpu(2)).unwrap(), job(5000).run(&Serial).unwrap());
    assert_eq!(checkpoint.resumed(), 1001);
}

/// That release formed multiply-adds again in a kernel that was called, so last bits may differ.
#[test]
fn version_1_checkpoints_of_transformed_kernels_are_resumed_by_their_runs_alone() {
    let runs = crate::transformed::runs().unwrap();
    for (i, (name, run)) in runs.iter().enumerate() {
        let copy = copy(&format!("v1/transformed/{name}.ckpt"));
        let mut checkpoint = Checkpoint::open(&copy, name).unwrap();
        let other = runs[(i + 1) % runs.len()].1.start(&Serial).unwrap();
        assert_refused(other.saved_in(&mut checkpoint), Defect::OtherJob, "kernel");

        let simulation = run.start(&Serial).unwrap().saved_in(&mut checkpoint);
        let resumed = simulation.expect(name).run(1024, &cpu(2)).unwrap();
        let unbroken = run.run(1024, &Serial).unwrap();
        // A product is priced in antithetic pairs.
        assert_eq!(
            checkpoint.resumed(),
            if ["shifted", "called"].contains(name) { 256 } else { 128 }
        );
        assert!(resumed.value == unbroken.value || *name == "called", "{name}");
        let all = |estimate: Estimate| {
            estimate.sensitivities.into_iter().map(|(_, one)| one).chain([estimate.value])
        };
        for (resumed, unbroken) in all(resumed).zip(all(unbroken)) {
            assert!((resumed.mean / unbroken.mean - 1.0).abs() < 1e-12, "{name}");
        }
    }
}

#[test]
fn version_2_checkpoint_of_a_kernel_is_resumed() {
    let (name, run) = &crate::transformed::runs().unwrap()[4];
    let copy = copy("v2/shifted.ckpt");
    let mut checkpoint = Checkpoint::open(&copy, name).unwrap();
    let resumed = run.start(&Serial).unwrap().saved_in(&mut checkpoint).unwrap().run(1024, &Serial);
    assert_eq!(resumed.unwrap().value, run.run(1024, &Serial).unwrap().value);
    assert_eq!(checkpoint.resumed(), 256);
}
