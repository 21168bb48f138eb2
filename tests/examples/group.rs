//! `group` on CSV. `tests/engines` has it on the other formats, and on object stores.

use std::fmt::Write;
use std::fs;

use tempfile::TempDir;

use crate::program::{assert_refused, script, stdout};

const GROUP: &str = "group --by station --value temperature";

/// `t.csv`, with three leaves of rows, some of which take two lines.
fn stations() -> TempDir {
    let (folder, mut text) = (tempfile::tempdir().unwrap(), String::from("temperature,station\n"));
    for n in 0..4_300_000_u64 {
        let key = n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 49;
        match key % 16 {
            0 => writeln!(text, "{}.1,\"{key}\n1,a\"", n % 97),
            _ => writeln!(text, "{}.3,s{key}", n % 89),
        }
        .unwrap();
    }
    fs::write(folder.path().join("t.csv"), text).unwrap();
    folder
}

#[test]
fn result_is_sorted_and_counts_only_the_values_that_are_there() {
    let folder = tempfile::tempdir().unwrap();
    let rows = "station,temperature\nb,1.5\n=a,-2\nb,\nnone,NA\n,7\nb,4\n\"x, y\",0.25\n";
    fs::write(folder.path().join("t.csv"), rows).unwrap();
    let expected = "station,count,min,mean,max\n,1,7.0,7.0,7.0\n'=a,1,-2.0,-2.0,-2.0\nb,2,1.5,2.75,4.0\nnone,0,,,\n\"x, y\",1,0.25,0.25,0.25\n";
    for command in
        ["t.csv", "t.csv --output o.csv; cat o.csv", "t.csv --output o.gz; gunzip < o.gz"]
    {
        assert_eq!(stdout(&mut script(&folder, &format!("{GROUP} {command}"))), expected);
    }
    for command in ["o.tsv; cat o.tsv", "o.TSV.gz; gunzip < o.TSV.gz"] {
        let tabbed = stdout(&mut script(&folder, &format!("{GROUP} t.csv --output {command}")));
        assert!(tabbed.ends_with("\nnone\t0\t\t\t\nx, y\t1\t0.25\t0.25\t0.25\n"), "{tabbed}");
    }
    for (flags, message) in [
        ("t.csv --output o.parquet.gz", "Parquet is compressed within"),
        ("t.csv --output t.csv", "it is an input"),
        (". --output o.csv", "it is an input"),
        ("t.csv --output none/o.csv", "there is no folder"),
        ("t.csv --memory 256", "memory is 256; it must be at least 64KB"),
        ("t.csv --value station", "t.csv: line 2, column \"station\": the cell is \"b\""),
        ("t.csv --by city", "it has no column \"city\""),
    ] {
        assert_refused(&mut script(&folder, &format!("{GROUP} {flags}")), message);
    }
}

#[test]
fn every_way_of_running_writes_the_same_bytes() {
    let flags = GROUP.trim_start_matches("group");
    let text = format!(
        "{GROUP} t.csv --backend serial > whole
        {GROUP} t.csv --memory 300KB --threads 3 | cmp - whole
        gzip -1 < t.csv > t.gz
        for input in t.csv t.gz; do
            group plan $input {flags} --memory 1MB --shards 2 --partitions 3 > plan
            (cd / && tac $OLDPWD/plan | group map 2> /dev/null) > shards
            mv $input away
            group combine < shards | group reduce --output out.csv && cmp out.csv whole
            mv away $input
        done
        (echo temperature,station; seq -f %.0f,a 90000) > short.csv
        group plan short.csv t.csv short.csv {flags} --shards 2 | group map 2> /dev/null | group reduce > joined
        {GROUP} short.csv t.csv short.csv | cmp - joined
        group plan t.csv {flags} --shards 2 > plan
        sed -i '$s/[.]/9/' t.csv
        tail -1 plan | group map 2>&1 > /dev/null | tail -1 || true"
    );
    let refusal = stdout(&mut script(&stations(), &text));
    assert!(
        refusal.contains("the job has changed since it was planned, in its input"),
        "{refusal}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn killed_run_leaves_no_file_and_resumes_under_another_budget() {
    let text = format!(
        "mkdir scratch out && export TMPDIR=$PWD/scratch
        {GROUP} t.csv > whole
        {GROUP} t.csv --memory 100KB --threads 1 --checkpoint saved --checkpoint-every 0.01 --output out/o.csv &
        until ls -l /proc/$!/fd | grep 'scratch/.*deleted' > /dev/null && [ -n \"$(find . -name saved -size +100k)\" ]; do
            kill -0 $!
            sleep 0.01
        done
        kill -9 $! && wait $! || true
        find scratch out -type f
        {GROUP} t.csv --checkpoint saved --output out/o.csv 2>&1 | grep -o 'rows were resumed'
        cmp out/o.csv whole"
    );
    assert_eq!(stdout(&mut script(&stations(), &text)), "rows were resumed\n");
}

#[test]
fn scratch_folder_that_takes_nothing_ends_the_job_with_the_cure() {
    let folder = tempfile::tempdir().unwrap();
    let rows = "(echo station,temperature; seq -f %.0f,1 200000) > t.csv";
    for limit in ["export TMPDIR=none", "trap '' XFSZ; ulimit -f 100"] {
        let command = format!("{rows}; {limit}; {GROUP} t.csv --memory 100KB");
        assert_refused(
            &mut script(&folder, &command),
            "make room there, set TMPDIR to another folder",
        );
    }
}
