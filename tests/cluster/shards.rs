//! Whatever happens to shard lines, the result is the right bits or an error.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use mithra::Defect;
use mithra::cluster::{MAX_LINE_BYTES, Partitions, Program};
use mithra::monte_carlo::{MonteCarlo, Sensitivity, Sequence};
use mithra::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::jobs::*;
use crate::{assert_refused, seeded};

/// What an engine may do on the way, none of which changes the result.
#[derive(Clone, Debug)]
enum Mishap {
    Swap(Index, Index),
    Repeat(Index),
    Combine(Index, usize),
}

fn mishaps() -> impl Strategy<Value = Vec<Mishap>> {
    let mishap = prop_oneof![
        any::<(Index, Index)>().prop_map(|(a, b)| Mishap::Swap(a, b)),
        any::<Index>().prop_map(Mishap::Repeat),
        (any::<Index>(), 1..9_usize).prop_map(|(first, len)| Mishap::Combine(first, len)),
    ];
    vec(mishap, 0..40)
}

fn suffer<W: Work>(
    program: &Program<'_, u64, W>,
    mut lines: Vec<String>,
    mishaps: &[Mishap],
) -> Vec<String> {
    for mishap in mishaps {
        let len = lines.len();
        match mishap {
            Mishap::Swap(a, b) => lines.swap(a.index(len), b.index(len)),
            Mishap::Repeat(line) => lines.push(line.get(&lines).clone()),
            Mishap::Combine(first, most) => {
                let some = first.index(len)..len.min(first.index(len) + most);
                let combined = combine(program, &lines[some.clone()]).unwrap();
                lines.splice(some, combined);
            }
        }
    }
    lines
}

/// Changes a byte of a line's body and mends its checksum, so that the decoder meets the damage.
fn forge(line: &str, at: Index, byte: u8) -> String {
    let [kind, _, partition, body, header] = line.splitn(5, ' ').collect::<Vec<_>>()[..] else {
        panic!()
    };
    let mut body = BASE64.decode(body).unwrap();
    *at.get_mut(&mut body) = byte;
    let content = format!("{partition} {} {header}", BASE64.encode(body));
    format!("{kind} {:016x} {content}", xxhash_rust::xxh3::xxh3_64(content.as_bytes()))
}

proptest! {
    #![proptest_config(seeded::config(100))]

    #[test]
    fn shuffled_repeated_and_combined_lines_give_the_local_bits(
        count in 0..3000_u64, shards in 1..20_u32, partitions in 1..6_u32, mishaps in mishaps(),
    ) {
        fn check<W: Work>(program: &Program<'_, u64, W>, count: u64, cut: (u32, u32), mishaps: &[Mishap]) {
            let lines = map(program, &plan(program, count, cut.0, cut.1), 2).unwrap();
            assert_eq!(reduce(program, &suffer(program, lines, mishaps)).unwrap(), local(program, count));
        }
        check(&Program::new("mixed", mixed), count, (shards, 1), &mishaps);
        check(&Program::new("every state", every_state), count, (shards, 1), &mishaps);
        check(&Program::new("keyed", keyed), count, (shards, partitions), &mishaps);
    }

    #[test]
    fn dropped_line_is_named_and_the_owed_plan_mends_it(
        shards in 2..20_u32, partitions in 1..4_u32, lost: Index, mishaps in mishaps(),
    ) {
        let program = Program::new("keyed", keyed);
        let plan = plan(&program, 500, shards, partitions);
        let mut lines = map(&program, &plan, 1).unwrap();
        let lost = lost.index(lines.len());
        lines.remove(lost);
        let mut lines = suffer(&program, lines, &mishaps);

        let owed_line = &plan[lost / partitions as usize];
        let range = owed_line.split(' ').nth(3).unwrap();
        assert_refused(reduce(&program, &lines), Defect::Missing, &format!("(positions {range})"));
        let mut owed = Vec::new();
        program.gather(lines.join("\n").as_bytes(), Partitions::All).unwrap().write_owed(&mut owed).unwrap();
        let owed = crate::jobs::lines(owed);
        prop_assert_eq!(Vec::from_iter(owed.iter().map(|line| line.split(' ').nth(3))), [Some(range)]);
        lines.extend(map(&program, &owed, 3).unwrap());
        prop_assert_eq!(reduce(&program, &lines).unwrap(), local(&program, 500));
    }
}

proptest! {
    #![proptest_config(seeded::config(2000))]

    #[test]
    fn damaged_text_gives_the_right_bits_or_an_error(at: Index, len in 0..4_usize, new in vec(any::<u8>(), 0..3), in_plan: bool) {
        let damage = |lines: &[String]| {
            let mut bytes = lines.join("\n").into_bytes();
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + len), new.clone());
            bytes
        };
        let program = Program::new("mixed", mixed);
        let (plan, mut shards) = (plan(&program, 40, 3, 1), Vec::new());
        let mapped = match in_plan {
            true => program.map(&damage(&plan)[..], &mut shards, &Serial, |_| {}).map(|()| shards),
            false => Ok(damage(&map(&program, &plan, 1).unwrap())),
        };
        if let Ok(reduced) = mapped.and_then(|shards| program.reduce(&shards[..])) {
            prop_assert_eq!(format!("{:?}", reduced.output), local(&program, 40));
        }
    }

    /// A forged number cannot be told from a true one, so what counts is that there is an answer.
    #[test]
    fn forged_body_is_decoded_or_refused(at: Index, byte: u8) {
        fn check<W: Work>(program: &Program<'_, u64, W>, at: Index, byte: u8) {
            let line = forge(&map(program, &plan(program, 6, 1, 1), 1).unwrap()[0], at, byte);
            match combine(program, &[line]) {
                Ok(lines) => assert_eq!(lines.len(), 1),
                Err(error) => assert!(error.to_string().starts_with("line 1: ") || error.to_string().starts_with("partial is"), "{error}"),
            }
        }
        check(&Program::new("every state", every_state), at, byte);
        check(&Program::new("keyed", keyed), at, byte);
    }
}

#[test]
fn a_shard_has_one_line_whatever_maps_it() {
    let program = Program::new("every state", every_state);
    let plan = plan(&program, 50_000, 5, 1);
    let mut serial = Vec::new();
    program.map(plan.join("\n").as_bytes(), &mut serial, &Serial, |_| {}).unwrap();
    assert_eq!(map(&program, &plan, 3).unwrap(), lines(serial));
}

#[test]
fn keyed_float_sums_keep_their_bits_across_leaves_and_partitions() {
    let sums =
        |&count: &u64| Ok(Job::over(0..count).map(|n| (n % 11, wild(n))).aggregate(ByKey(Sum)));
    let (program, count) = (Program::new("sums", sums), (5 << 21) + 77);
    let plan = plan(&program, count, 64, 4);
    assert_eq!(plan.len(), 5);
    let lines = map(&program, &plan, 2).unwrap();
    assert_eq!(
        program.reduce(lines.join("\n").as_bytes()).unwrap().output,
        sums(&count).unwrap().run(&Serial).unwrap()
    );
}

#[test]
fn each_key_goes_to_one_reducer_and_an_empty_partition_is_still_marked() {
    let counts =
        |&count: &u64| Ok(Job::over(0..count).map(|n| (n % 5, ())).aggregate(ByKey(Count)));
    let program = Program::new("counts", counts);
    let lines = map(&program, &plan(&program, 100, 3, 8), 1).unwrap();
    assert_eq!(lines.len(), 3 * 8);
    let mut all = Vec::new();
    for partition in 0..8 {
        let own = Vec::from_iter(
            lines.iter().filter(|line| line.starts_with(&format!("{partition}\t"))).cloned(),
        );
        let finish =
            |lines: &[String], only| program.gather(lines.join("\n").as_bytes(), only)?.finish();
        let reduced = finish(&own, Partitions::Present).unwrap().unwrap();
        assert!(!reduced.whole && reduced.output.len() < 5);
        let chosen = finish(&lines, partition.to_string().parse().unwrap()).unwrap().unwrap();
        assert_eq!(chosen.output, reduced.output);
        assert_refused(finish(&own[1..], Partitions::Present), Defect::Missing, "shard 0 ");
        assert_refused(finish(&own, Partitions::All), Defect::Missing, "--only");
        all.extend(reduced.output);
    }
    all.sort();
    assert_eq!(all, [(0, 20), (1, 20), (2, 20), (3, 20), (4, 20)]);
}

#[test]
fn keys_within_a_composition_are_partitioned_and_the_rest_goes_to_the_first() {
    let job = |&count: &u64| {
        let entries = (At(0, ByKey(Count)), Each(ByKey(Sum)));
        let pairs = Project(|&n: &u64| [(n % 5, wild(n)), (n % 7, wild(n))], vec![entries]);
        Ok(Job::over(0..count).aggregate((pairs, Project(|&n: &u64| wild(n), Moments))))
    };
    let program = Program::new("nested", job);
    let lines = map(&program, &plan(&program, 100, 3, 4), 1).unwrap().join("\n");
    let whole = program.reduce(lines.as_bytes()).unwrap().output;
    assert_eq!(whole, job(&100).unwrap().run(&Serial).unwrap());

    let mut counts = Vec::new();
    for partition in 0..4 {
        let gathered = program.gather(lines.as_bytes(), partition.to_string().parse().unwrap());
        let (mut pairs, moments) = gathered.unwrap().finish().unwrap().unwrap().output;
        assert_eq!(moments.count(), if partition == 0 { 100 } else { 0 });
        assert!(pairs[0].0.len() < 5);
        counts.append(&mut pairs[0].0);
    }
    counts.sort();
    assert_eq!(counts, [(0, 20), (1, 20), (2, 20), (3, 20), (4, 20)]);
}

#[test]
fn duplicate_that_differs_is_an_error_even_inside_a_combined_line() {
    let calls = AtomicU64::new(0);
    let unrepeatable =
        |&count: &u64| Ok(Job::over(0..count).map(|_| calls.fetch_add(1, Relaxed)).aggregate(Sum));
    let program = Program::new("unrepeatable", unrepeatable);
    let plan = plan(&program, 100, 4, 1);
    let mut lines = combine(&program, &map(&program, &plan, 1).unwrap()).unwrap();
    lines.extend(map(&program, &plan[2..3], 1).unwrap());
    assert_refused(
        reduce(&program, &lines),
        Defect::Conflict,
        "line 2: it is a duplicate of shard 2 (positions 50..75)",
    );
}

#[test]
fn duplicate_whose_hash_map_and_set_have_another_order_is_counted_once() {
    type Squares = (HashMap<u64, u64>, HashSet<u64>);
    let union = |(mut map, mut set): Squares, more: Squares| {
        map.extend(more.0);
        set.extend(more.1);
        (map, set)
    };
    let squares = |&count: &u64| {
        let one = |n| (HashMap::from([(n, n * n)]), HashSet::from([n]));
        Ok(Job::over(0..count).map(one).reduce(Associative, union))
    };
    let program = Program::new("squares", squares);
    let plan = plan(&program, 64, 1, 1);
    let twice = [map(&program, &plan, 1).unwrap(), map(&program, &plan, 1).unwrap()].concat();
    assert_ne!(twice[0], twice[1]);
    let output = program.reduce(twice.join("\n").as_bytes()).unwrap().output;
    assert_eq!(output, Some(((0..64).map(|n| (n, n * n)).collect(), (0..64).collect())));
}

#[test]
fn lines_of_another_job_or_a_newer_release_are_refused() {
    let program = Program::new("mixed", mixed);
    let mapped = |count, shards| map(&program, &plan(&program, count, shards, 1), 1).unwrap();
    let (plan, lines) = (plan(&program, 40, 2, 1), mapped(40, 2));
    let beside = |others: Vec<String>| reduce(&program, &[lines.clone(), others].concat());
    assert_refused(beside(mapped(41, 2)), Defect::OtherJob, "line 3: it is from another job");
    assert_refused(beside(mapped(40, 3)), Defect::OtherJob, "shards or partitions");
    assert_refused(
        beside(vec![lines[0].replace("shard/2", "shard/3")]),
        Defect::NewerVersion,
        "version 3",
    );
    assert_refused(beside(plan.clone()), Defect::Foreign, "goes to `map`");
    assert_refused(map(&program, &lines, 1), Defect::Foreign, "`reduce`");
    assert_refused(
        reduce(&Program::new("other", mixed), &lines),
        Defect::OtherJob,
        "the program \"mixed\"",
    );
    assert_refused(
        map(&Program::new("mixed", every_state), &plan, 1),
        Defect::OtherJob,
        "changed since it was planned",
    );
    assert_refused(
        map(&Program::new("mixed", |&n| mixed(&(n + 9))), &plan, 1),
        Defect::OtherJob,
        "positions",
    );
    assert_refused(reduce(&program, &[]), Defect::Missing, "no shard lines");
}

#[test]
fn endless_line_is_refused_at_the_limit() {
    let mut endless = std::io::repeat(b'x').take(u64::MAX);
    let outcome = Program::new("mixed", mixed).reduce(BufReader::new(&mut endless));
    assert_refused(outcome, Defect::TooLong, "268435456 bytes");
    assert!(u64::MAX - endless.limit() < MAX_LINE_BYTES as u64 + (1 << 20));
}

#[test]
fn state_that_cannot_be_read_back_fails_in_the_first_shard() {
    let values =
        |&count: &u64| Ok(Job::over(0..count).map(serde_json::Value::from).aggregate(Collect));
    let program = Program::new("values", values);
    let error = map(&program, &plan(&program, 4, 2, 1), 1).unwrap_err();
    assert!(error.to_string().starts_with("the job's state is not storable"), "{error}");
}

#[test]
fn long_result_is_cut_into_lines_that_may_part_and_repeat() {
    let all = |&count: &u64| {
        let values = Job::over(0..count).map(wild).aggregate(Collect);
        Ok(values.finish(move |values| values.into_iter().eq((0..count).map(wild))))
    };
    let program = Program::new("all", all);
    let mut lines = map(&program, &plan(&program, 1_000_000, 2, 1), 2).unwrap();
    assert!(lines.len() == 4 && lines.iter().all(|line| line.len() < (4 << 20) + 1024));
    assert_refused(reduce(&program, &lines[..3]), Defect::Missing, "shard 1 ");
    // Each combiner has a whole shard or none, and a piece of the other.
    lines.reverse();
    let combined =
        [&lines[..3], &lines[3..], &lines[..1]].map(|some| combine(&program, some).unwrap());
    assert_eq!(reduce(&program, &combined.concat()).unwrap(), "true");
}

#[test]
fn long_parameters_are_in_few_lines_and_reach_every_reducer() {
    let program = Program::new("x".repeat(5000), keyed);
    let plan = plan(&program, 500, 16, 4);
    let mut lines = map(&program, &plan, 1).unwrap();
    // Shard 0 has them for each partition, and shards 1, 2, 4 and 8 for the first.
    assert_eq!((lines.len(), lines.iter().filter(|line| line.len() > 5000).count()), (64, 8));
    let bare = &lines[60..];
    assert_eq!(combine(&program, bare).unwrap(), bare);
    assert_refused(reduce(&program, bare), Defect::Missing, "shard 0: ");

    let mut owed = Vec::new();
    let gathered = program.gather(lines[4..].join("\n").as_bytes(), Partitions::All).unwrap();
    gathered.write_owed(&mut owed).unwrap();
    let again = map(&program, &crate::jobs::lines(owed), 1).unwrap();
    lines.splice(..4, again);
    lines.reverse();
    assert_eq!(reduce(&program, &lines).unwrap(), local(&program, 500));
    let combined = combine(&program, &lines).unwrap();
    assert!(combined.len() == 4 && combined.iter().all(|line| line.len() > 5000));
    let other = map(&program, &crate::jobs::plan(&program, 501, 16, 4)[15..], 1).unwrap();
    assert_refused(reduce(&program, &[other, lines].concat()), Defect::OtherJob, "line 1: ");
}

#[test]
fn absent_file_that_a_result_needs_is_an_error_and_not_empty() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("text");
    std::fs::write(&path, "a\nb\n").unwrap();
    let share = |_: &u64| {
        let all = Job::over(Lines::open([&path])?).aggregate(Count).run(&Serial)?;
        Ok(Job::over(Lines::open([&path])?).aggregate(Count).finish(move |count| (count, all)))
    };
    let program = Program::new("share", share);
    let lines = map(&program, &plan(&program, 0, 2, 1), 1).unwrap();
    std::fs::remove_file(&path).unwrap();
    assert!(matches!(reduce(&program, &lines), Err(mithra::Error::File { .. })));
}

#[test]
fn every_sampling_method_shards_to_its_local_estimate() {
    let plain = MonteCarlo::new(&lognormal()).with_sensitivity(Sensitivity::to("vol"));
    let sobol = plain.clone().with_sequence(Sequence::Sobol);
    for method in
        [plain.clone(), plain.antithetic(), sobol.clone().with_replicates(17), sobol.unscrambled()]
    {
        let program = Program::new("estimate", |&paths: &u64| method.fixed_run(paths));
        for (paths, shards) in [(1, 4), (9, 2), (5001, 1), (5001, 7), (5001, 40)] {
            let mut lines = map(&program, &plan(&program, paths, shards, 1), 2).unwrap();
            lines.reverse();
            let reduced = program.reduce(lines.join("\n").as_bytes()).unwrap();
            assert_eq!(reduced.output, method.run(paths, &Serial).unwrap());
        }
    }
}

#[test]
fn tallies_and_gradients_cross_shards_with_their_bits() {
    let walk = |&paths: &u64| {
        let kernel = Kernel::trace(|k| {
            let (visits, scale) =
                (k.tally("visits", [3, 4]).clamped(), k.curve("scale", &[0.0, 2.0], &[1.0, 0.5]));
            k.repeat_until("walk", 99, Var::from(0.0), |place, step| {
                visits.add([step, place], k.gamma(0.5, 1.0));
                (place + scale.at(place) * k.normal(), k.poisson(0.4).gt(0))
            })
        })?;
        MonteCarlo::new(&kernel).with_gradient().fixed_run(paths)
    };
    let weighted = |&count: &u64| {
        Ok(Job::over(0..count)
            .map(|n| (wild(n), wild(n + 1)))
            .aggregate(Histogram::new(0.0..=1e9, 3)?.weighted()))
    };
    fn check<W: Work>(program: Program<'_, u64, W>) {
        let shards = map(&program, &plan(&program, 3001, 7, 1), 2).unwrap();
        let combined = [combine(&program, &shards[3..]).unwrap(), shards[..3].to_vec()].concat();
        let results = [reduce(&program, &combined).unwrap(), local(&program, 3001)];
        assert_eq!(results[0].split("report").next(), results[1].split("report").next());
    }
    check(Program::new("walk", walk));
    check(Program::new("weighted", weighted));
}
