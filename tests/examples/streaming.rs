//! The verbs under Hadoop Streaming's contract, simulated with `sort` and pipes.

use tempfile::TempDir;

use crate::program::{assert_refused, bits, script, stdout};

fn run(folder: &TempDir, text: &str) -> String {
    stdout(&mut script(folder, text))
}

/// Two files whose shards are cut within lines, characters and CRLFs.
fn corpus() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let line = |n: u64| format!("wörd{} shared\t語{}\r\n", n * n % 101, n % 7);
    std::fs::write(folder.path().join("a.txt"), String::from_iter((0..300).map(line))).unwrap();
    std::fs::write(folder.path().join("b c.txt"), "\u{feff}shared wörd4\n\nlast").unwrap();
    folder
}

#[test]
fn pipeline_prints_the_local_bits_for_every_method() {
    let folder = tempfile::tempdir().unwrap();
    for flags in [
        "",
        "--sequence sobol --precision f32",
        "--paper --kind put --strike 0.1e3",
        "--volatility 0",
    ] {
        let flags = format!("--paths 1000003 --seed 5 {flags}");
        let sharded = format!(
            "black_scholes plan --shards 64 {flags} | black_scholes map --threads 2 | tee lines | black_scholes reduce --json"
        );
        assert_eq!(
            bits(&run(&folder, &sharded)),
            bits(&run(&folder, &format!("black_scholes --json {flags}")))
        );
        let lines = run(&folder, "cat lines");
        assert!(lines.lines().count() == 64 && lines.lines().all(|line| line.len() < 4096));
    }
}

#[test]
fn offsets_repeated_tasks_and_combiners_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    // `NLineInputFormat` gives each mapper one line after its offset. Tasks 1 and 4 run twice.
    let hadoop = r#"
        black_scholes plan --shards 6 --paths 5e5 | grep -b '' | sed 's/:/	/' > plan
        for task in 1 2 3 4 5 6 1 4; do sed -n ${task}p plan | black_scholes map >> mapped 2>> log; done
        { head -3 mapped | sort | black_scholes combine | black_scholes combine
          sed -n 3,5p mapped | sort -r | black_scholes combine
          tail -3 mapped; } | sort | black_scholes reduce --json"#;
    assert_eq!(
        bits(&run(&folder, hadoop)),
        bits(&run(&folder, "black_scholes --json --paths 5e5"))
    );
    let log = run(&folder, "cat log");
    assert!(
        log.lines().count() >= 8
            && log.lines().all(|line| line.starts_with("reporter:status:shard ")),
        "{log}"
    );
}

#[test]
fn owed_lines_finish_a_job_whose_task_was_lost() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "black_scholes plan --shards 4 --paths 4096 | sed 3d | black_scholes map > done");
    let reduce = "black_scholes reduce --owed owed < done";
    assert_refused(&mut script(&folder, reduce), "shard 2 (positions 2048..3072): it is missing");
    let mended =
        run(&folder, "black_scholes map < owed | cat done - | black_scholes reduce --json");
    assert_eq!(bits(&mended), bits(&run(&folder, "black_scholes --json --paths 4096")));
}

/// The reducer that Hadoop's `HashPartitioner` sends a line to.
fn reducer_of(line: &str, reducers: i32) -> i32 {
    let key = line.split_once('\t').unwrap().0.bytes();
    (key.fold(1_i32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) & i32::MAX)
        % reducers
}

#[test]
fn hadoops_reducers_share_the_partitions_evenly_and_miss_a_lost_one() {
    let folder = corpus();
    let mapped = run(&folder, "word_count plan --shards 3 a.txt | word_count map | sort");
    let local = run(&folder, "word_count a.txt");
    let reduce = |(number, count), lines: &[&str], flags| {
        std::fs::write(folder.path().join("sent"), lines.join("\n")).unwrap();
        let task = format!("mapreduce_task_partition={number} mapreduce_job_reduces={count}");
        script(&folder, &format!("{task} word_count reduce {flags} < sent"))
    };
    for count in [1, 5, 16] {
        let mut printed = String::new();
        for number in 0..count {
            let sent =
                Vec::from_iter(mapped.lines().filter(|line| reducer_of(line, count) == number));
            assert!((16 / count..=(15 + count) / count).contains(&(sent.len() as i32 / 3)));
            printed += &stdout(&mut reduce((number, count), &sent, ""));
            for flags in ["", "--only present"] {
                let message =
                    if sent.len() > 3 { "it is missing" } else { "its partition is lost" };
                assert_refused(&mut reduce((number, count), &sent[3..], flags), message);
            }
        }
        let mut all = Vec::from_iter(printed.lines());
        all.sort();
        assert_eq!(all, Vec::from_iter(local.lines()));
    }
}

#[test]
fn ten_times_the_files_and_shards_cost_about_ten_times_the_bytes_and_reduce_needs_no_file() {
    let bytes = |files: usize| {
        let folder = tempfile::tempdir().unwrap();
        let texts = folder.path().join("texts");
        std::fs::create_dir(&texts).unwrap();
        for n in 0..files {
            let text = if n % 9 == 0 { String::new() } else { format!("word{} all\n", n % 7) };
            std::fs::write(texts.join(format!("a-day-of-logs-{n:05}.txt")), text).unwrap();
        }
        let plan = format!("word_count plan --shards {} ./texts/* > plan", files / 25);
        let local = run(
            &folder,
            &format!("{plan}; (cd / && word_count map) < plan > lines; word_count texts/*"),
        );
        // A mapper opens no file but its own, and the first that has text.
        run(&folder, "rm texts/*0002.txt; tail -1 plan | word_count map >> lines");
        assert_refused(
            &mut script(&folder, "head -1 plan | word_count map"),
            "00002.txt cannot be read",
        );
        assert_eq!(
            run(&folder, "rm -r texts; tac lines | word_count combine | word_count reduce"),
            local
        );
        ["plan", "lines"].map(|name| folder.path().join(name).metadata().unwrap().len())
    };
    let (few, many) = (bytes(500), bytes(5000));
    assert!(many[0] < 15 * few[0] && many[1] < 12 * few[1], "{few:?} {many:?}");
}

#[test]
fn owed_file_is_replaced_and_not_written_in_place() {
    let folder = tempfile::tempdir().unwrap();
    let plan = run(
        &folder,
        "black_scholes plan --shards 4 --paths 4096 | tee plan; ln plan kept; ln -s plan link",
    );
    let reduce = "sed 3d plan | black_scholes map | black_scholes reduce --owed link";
    assert_refused(&mut script(&folder, reduce), "shard 2 ");
    assert_eq!(run(&folder, "cat kept"), plan);
    assert_eq!(run(&folder, "test -L link; cut -d' ' -f3 plan; ls"), "2\nkept\nlink\nplan\n");
}

#[test]
fn closed_standard_error_changes_no_result_or_status() {
    let folder = corpus();
    let status = |text| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        script(&folder, text).stderr(writer).output().unwrap().status.code()
    };
    assert_eq!(
        status("log_stats plan a.txt --lenient | log_stats map | log_stats reduce"),
        Some(0)
    );
    assert_eq!(status("word_count gone.txt"), Some(1));
    assert_eq!(status("word_count --no-such-flag"), Some(2));
}

#[test]
fn keyed_examples_print_the_local_output_through_one_reducer_or_many() {
    let folder = corpus();
    for program in ["word_count", "inverted_index"] {
        let local = run(&folder, &format!("{program} a.txt 'b c.txt'"));
        // Tasks start in folders of their own.
        run(
            &folder,
            &format!(
                "{program} plan --shards 37 --partitions 5 a.txt 'b c.txt' | (cd / && {program} map) | sort > lines"
            ),
        );
        assert_eq!(run(&folder, &format!("{program} combine < lines | {program} reduce")), local);

        // Of four reducers, one has two partitions, and a fifth would have none.
        let reducer =
            |n| format!("awk -F'\\t' '$1 % 4 == {n}' lines | {program} reduce --only present");
        let parts = Vec::from_iter((0..5).map(|n| run(&folder, &reducer(n))));
        assert!(parts.iter().all(|part| part.lines().count() < local.lines().count() * 2 / 3));
        let mut all = Vec::from_iter(parts.iter().flat_map(|part| part.lines()));
        all.sort();
        assert_eq!(all, Vec::from_iter(local.lines()));
    }
    let query = "--query 'shared wörd4'";
    let local = run(&folder, &format!("inverted_index {query} a.txt 'b c.txt'"));
    assert_eq!(run(&folder, &format!("inverted_index reduce {query} < lines")), local);
    assert_refused(
        &mut script(&folder, &format!("inverted_index reduce --only 0 {query} < lines")),
        "every partition",
    );
}

#[test]
fn log_stats_names_or_counts_bad_lines() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "(seq 200 | sed 's|^|/a |'; echo /b 7; echo /b slow) > log");
    assert_refused(&mut script(&folder, "log_stats log"), "log, line 202: its time");
    let sharded = run(
        &folder,
        "log_stats plan log --lenient | log_stats map | log_stats reduce 2> said; cat said",
    );
    assert_eq!(sharded, "/a\t200\t100.5\t198\t200\n/b\t1\t7\t7\t7\n1 lines could not be read\n");
}

#[test]
fn misuse_is_named() {
    let folder = corpus();
    for (text, message) in [
        ("black_scholes plan --shards 0", "shards is 0"),
        ("black_scholes plan --shards 1e9", "it must be from 1 to 16777216"),
        ("black_scholes plan --partitions 2", "has a `ByKey`"),
        ("black_scholes plan --volatility -1", "volatility is -1"),
        ("black_scholes map --strike 90 < /dev/null", "--strike"),
        (
            "black_scholes plan --paths 9 | black_scholes map > s; black_scholes reduce --owed s < s",
            "a new file",
        ),
        ("black_scholes reduce < /dev/null", "no shard lines"),
        ("word_count plan a.txt | black_scholes map", "the program \"word_count\""),
        ("word_count plan a.txt > plan; echo more >> a.txt; word_count map < plan", "in its input"),
        (
            "PYSPARK_DRIVER_PYTHON=./none black_scholes spark",
            "cannot run Spark's launcher with ./none",
        ),
    ] {
        assert_refused(&mut script(&folder, text), message);
    }
}

#[test]
fn version_1_lines_of_the_reference_job_meet_new_ones() {
    let folder = tempfile::tempdir().unwrap();
    let mixed = "tail -2 $GOLDEN/v1/black_scholes.plan | black_scholes map | cat <(head -2 $GOLDEN/v1/black_scholes.shards) - | black_scholes reduce --json";
    assert_eq!(
        bits(&run(&folder, mixed)),
        bits(&run(&folder, "black_scholes --json --paths 100003"))
    );
}
