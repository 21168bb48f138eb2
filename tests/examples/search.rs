//! `inverted_index --save` and `search`.

use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::mining::{folder, run, save};
use crate::program::{assert_refused, example, script};

fn logs() -> TempDir {
    let folder = folder();
    save(
        &folder,
        "a.log",
        "connection reset by peer\n\nreset the connection, then wait for a peer\n",
    );
    save(&folder, "b.log", "Connection RESET\r\n");
    folder
}

#[test]
fn saved_files_are_searched_added_to_and_removed() {
    let folder = logs();
    let said = run(
        &folder,
        "inverted_index a.log --save idx; gzip b.log; inverted_index b.log.gz --save idx",
    );
    assert!(said.ends_with("files   2: 1 added, 0 replaced, 0 removed\nlines   4\n"), "{said}");
    let phrase = "b.log.gz:1:Connection RESET\na.log:1:connection reset by peer\n";
    assert_eq!(run(&folder, r#"search idx '"connection reset"'"#), phrase);
    assert_eq!(
        run(&folder, "search idx 'connection reset' peer"),
        "a.log:1:connection reset by peer\n"
    );
    let hits = run(&folder, "search idx 'reset connection' --json");
    let place = |line| {
        let hit: Value = serde_json::from_str(line).unwrap();
        json!([hit["file"], hit["line"]])
    };
    assert_eq!(
        Value::from_iter(hits.lines().map(place)),
        json!([["b.log.gz", 1], ["a.log", 1], ["a.log", 3]])
    );
    assert_eq!(
        run(&folder, "search idx reset --limit 2 2>&1 | grep -c 'more lines have it'"),
        "1\n"
    );

    // From elsewhere, a hit still leads to its file.
    run(&folder, "mkdir sub; cd sub; test -f $(search ../idx wait | cut -d: -f1)");
    run(&folder, "rm a.log; cd sub; inverted_index ../a.log --save ../idx --remove");
    assert_eq!(run(&folder, "search idx --files; search idx peer"), "b.log.gz\t1\n");
}

#[test]
fn verbs_find_the_job_from_their_lines_and_store_the_local_bytes() {
    run(
        &logs(),
        "inverted_index a.log b.log --save local
         inverted_index plan a.log b.log --save sharded > plan
         (echo; cat plan plan) | (cd / && inverted_index map | inverted_index combine) > lines
         inverted_index reduce < lines; (cd / && inverted_index reduce) < lines; inverted_index reduce < lines
         diff -r local sharded",
    );
}

#[test]
fn mistakes_are_named_before_any_work() {
    let folder = logs();
    for (command, message) in [
        ("inverted_index a.log --save b.log", "in use for something else"),
        ("inverted_index a.log --save idx --query reset", "does not go with --save"),
        ("inverted_index a.log --remove", "--save"),
        ("inverted_index plan a.log --save idx --remove", "unexpected argument"),
        ("inverted_index a.log gone.log --save idx", "gone.log cannot be read"),
        ("search idx reset", "there is no such folder"),
        ("inverted_index a.log --save i > said; search i reset --limit 0", "limit is 0"),
    ] {
        assert_refused(&mut script(&folder, command), message);
    }
}

#[test]
fn build_that_is_killed_at_any_step_leaves_the_last_index_or_the_next() {
    let folder = logs();
    let count =
        || run(&folder, "search idx reset --limit all | wc -l").trim().parse::<u64>().unwrap();
    let names = || {
        let entries = folder.path().join("idx").read_dir().unwrap();
        std::collections::BTreeSet::from_iter(entries.map(|entry| entry.unwrap().file_name()))
    };
    run(&folder, "seq 500 | sed 's/$/ reset/' > c.log");
    // A segment appears and is renamed, so is the list, and then the outdated segment goes.
    for changes in 1..=5 {
        run(&folder, "rm -rf idx; inverted_index a.log --save idx");
        let (mut build, mut seen) = (example("inverted_index"), vec![names()]);
        build.args(["c.log", "--save", "idx"]).current_dir(&folder).stdout(Stdio::null());
        let mut build = build.spawn().unwrap();
        while seen.len() <= changes && build.try_wait().unwrap().is_none() {
            seen.push(names());
            seen.dedup();
        }
        build.kill().and_then(|()| build.wait()).unwrap();
        assert!([2, 502].contains(&count()));
        run(&folder, "inverted_index c.log --save idx");
        assert_eq!(count(), 502);
        assert!(names().iter().all(|name| !name.to_string_lossy().contains("saving")));
    }
}

#[test]
fn full_disk_is_an_error_that_leaves_the_last_index() {
    let folder = logs();
    run(&folder, "inverted_index a.log --save idx; cp -r idx before; seq 20000 > c.log");
    let limited = "trap '' XFSZ; ulimit -f 16; inverted_index c.log --save idx";
    assert_refused(&mut script(&folder, limited), "write the index");
    run(&folder, "diff -r idx before");
}
