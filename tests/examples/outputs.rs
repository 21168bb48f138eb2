//! Where `--output` and `--plot` write, and what a failure leaves there.

use std::process::Stdio;

use crate::mining::{folder, run};
use crate::program::{assert_refused, example, script};

const FIT: &str = "kmeans iris.csv --k 3";

#[test]
fn run_that_fails_or_is_killed_leaves_the_old_file() {
    let folder = folder();
    run(&folder, "families > a.fasta");
    for command in [
        "mds iris.csv --output",
        "gtm iris.csv --plot",
        "align a.fasta --output",
        "black_scholes --paths 1024 --plot",
        "convergence --paths 1024",
    ] {
        // The limit on a file's size kills it in mid-write, or fails the write if that is ignored.
        let limited =
            |first| format!("! ({first} ulimit -c 0 -f 1; exec {command} out/old) 2>&1 | cat");
        let script = format!("mkdir out; echo old > out/old; {}", limited("trap '' XFSZ;"));
        assert!(run(&folder, &script).contains("out/old cannot be written"), "{command}");
        assert_eq!(run(&folder, "ls -A out; cat out/old"), "old\nold\n", "{command}");
        run(&folder, &limited(""));
        assert_eq!(run(&folder, "cat out/old; rm -r out"), "old\n", "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn file_that_fails_costs_neither_the_other_nor_the_result() {
    let folder = folder();
    let printed = run(&folder, &format!("! {FIT} --output /dev/full --plot p.svg 2>&1; cat p.svg"));
    for part in ["inertia", "/dev/full cannot be written", "</svg>"] {
        assert!(printed.contains(part), "{printed}");
    }
}

#[test]
fn bad_target_is_refused_before_the_fit() {
    let folder = folder();
    run(&folder, "cp iris.csv copy; ln iris.csv hard; ln -s iris.csv soft; ln -s new link");
    run(
        &folder,
        "ln -s loop loop; for n in 1 2 3; do seq -s, $n 2 $((8193 + n)) | sed 's/^/9.5,/'; done > wide.csv",
    );
    for (flags, message) in [
        ("--output hard", "is an input"),
        ("--plot soft", "is an input"),
        ("--output new --plot link", "another output"),
        ("--output ./fit", "another output"),
        ("--output missing/out", "missing/out cannot be written: there is no folder"),
        ("--output missing/", "cannot be written"),
        ("--plot .", "cannot be written"),
        ("--plot p.PNG", "name a picture .svg"),
        ("--plot loop", "symbolic links"),
    ] {
        assert_refused(&mut script(&folder, &format!("{FIT} --checkpoint fit {flags}")), message);
    }
    let wide = "kmeans wide.csv --k 2 --checkpoint fit --output new --plot p.svg";
    assert_refused(&mut script(&folder, wide), "--plot needs the principal axes");
    run(&folder, "cmp iris.csv copy; [ ! -e new -a ! -s fit -a ! -e p.svg ]");
}

#[test]
fn replaced_file_keeps_its_links_and_permissions() {
    let folder = folder();
    run(
        &folder,
        "mkdir d; echo old > d/old; chmod 640 d/old; ln -s old d/a; ln -s d/a a; ln -s d/new b",
    );
    run(&folder, &format!("umask 002; {FIT} --output a --plot b; [ -L a -a -L b -a -L d/a ]"));
    let found = run(&folder, "ls -l d/old d/new | cut -c1-10; head -1 d/old; ls -A d | xargs");
    assert_eq!(found, "-rw-rw-r--\n-rw-r-----\ncluster\na new old\n");
}

#[test]
fn streams_are_written_as_they_are() {
    let folder = folder();
    let table = run(&folder, &format!("{FIT} --output t > /dev/null; cat t"));
    for (command, before) in [
        ("--output /dev/stdout", ""),
        ("--output /dev/stdout > f; cat f", ""),
        ("--output f > f; cat f", ""),
        ("--output /dev/stdout >> log; cat log", "log\n"),
    ] {
        let printed = run(&folder, &format!("echo log > log; {FIT} {command}"));
        assert!(printed.starts_with(&format!("{before}{table}input ")), "{command}: {printed}");
    }
    for command in [
        format!("mkfifo p; cat p & {FIT} --output p > /dev/null; wait; [ -p p ]"),
        format!("exec 3> gone 4< gone; rm gone; {FIT} --output /dev/fd/3 > /dev/null; cat <&4"),
    ] {
        assert_eq!(run(&folder, &command), table, "{command}");
    }
}

#[test]
fn closed_standard_streams_cost_no_file() {
    let folder = folder();
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let mut fit = example("gtm");
    fit.args(["iris.csv", "--output", "/dev/stdout", "--plot", "p.svg"]).current_dir(&folder);
    assert!(fit.stdout(closed()).stderr(closed()).status().unwrap().success());
    assert!(run(&folder, "cat p.svg").contains("</svg>"));

    // Progress is first shown after two seconds, which pass here while the fit is stopped.
    let slow = "mds iris.csv --steps 20000 --checkpoint fit --output m.csv & \
                until [ -s fit ]; do sleep 0.01; done; kill -STOP $!; sleep 2; kill -CONT $!; wait $!";
    assert!(script(&folder, slow).stdout(closed()).stderr(closed()).status().unwrap().success());
    assert_eq!(run(&folder, "wc -l < m.csv").trim(), "151");
}

#[cfg(not(feature = "mpi"))]
#[test]
fn launched_copies_are_refused_and_a_plain_run_in_a_slurm_step_is_not() {
    let folder = folder();
    let step = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4";
    for launcher in [
        "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2",
        "PMI_RANK=0 PMI_SIZE=2",
        "MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=2",
        "JSM_NAMESPACE_RANK=0 JSM_NAMESPACE_SIZE=2",
        "PMIX_RANK=1",
        "PMI_ID=1",
        "PALS_RANKID=1",
        &format!("{step} SLURM_TASK_PID=$$"),
    ] {
        for writer in [&format!("{FIT} --output"), "black_scholes --plot", "convergence"] {
            let command = format!("{launcher} exec {writer} out");
            assert_refused(&mut script(&folder, &command), "built without `--features mpi`");
        }
    }
    run(&folder, &format!("[ ! -e out ]; {step} SLURM_TASK_PID=1 {FIT}; PMIX_RANK=0 {FIT}"));
    run(&folder, &format!("PMI_RANK=1 PMI_SIZE=2 MITHRA_ALONE=1 {FIT}"));
}
