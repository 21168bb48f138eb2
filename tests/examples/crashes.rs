//! `black_scholes --checkpoint`, killed, interrupted and short of disk.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use mithra::random::Draws;
use serde_json::Value;

use crate::program::{assert_refused, bits, example, script, stdout};

fn command(file: &Path, flags: &str) -> Command {
    let mut command = example("black_scholes");
    command.arg("--checkpoint").arg(file).arg("--json").args(flags.split_whitespace());
    command
}

fn number(json: &str, field: &str) -> u64 {
    serde_json::from_str::<Value>(json).unwrap()[field].as_u64().unwrap()
}

fn unbroken(flags: &str) -> [Value; 5] {
    bits(&stdout(example("black_scholes").arg("--json").args(flags.split_whitespace())))
}

/// Starts an endless run, and waits for its first save, by which time it handles signals.
fn started(file: &Path, flags: &str) -> Child {
    // A save replaces the file, and two of them can share a time of modification.
    let version = || file.metadata().and_then(|found| Ok((found.ino(), found.modified()?))).ok();
    let before = version();
    let mut child = command(file, &format!("--paths 2^50 --threads 2 {flags}"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    while version() == before {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(5));
    }
    child
}

/// Returns the exit status and the output.
fn signalled(child: Child, signal: &str) -> (Option<i32>, String) {
    std::thread::sleep(Duration::from_millis(300));
    stdout(Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())));
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn fifty_kills_end_in_the_unbroken_bits() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.ckpt");
    let mut moments = Draws::new(0, 0);
    for kill in 0..50 {
        let flags = format!("--paths 2^50 --checkpoint-every 0.001 --threads {}", 1 + kill % 3);
        let mut child = command(&file, &flags).spawn().unwrap();
        std::thread::sleep(Duration::from_secs_f64(0.06 * moments.uniform()));
        assert_eq!(child.try_wait().unwrap(), None);
        child.kill().unwrap();
        child.wait().unwrap();
    }
    // Too few paths are refused with the number reached, which tells how many are enough.
    let refusal = String::from_utf8(command(&file, "--paths 1").output().unwrap().stderr).unwrap();
    let reached: u64 =
        refusal.split(' ').filter_map(|word| word.parse().ok()).next_back().expect(&refusal);
    let flags = format!("--paths {}", reached + 1_000_003);
    let resumed = stdout(&mut command(&file, &flags));
    assert!(number(&resumed, "resumed_paths") > 0);
    assert_eq!(bits(&resumed), unbroken(&flags));
}

#[test]
fn ctrl_c_and_sigterm_save_every_finished_path() {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut saved) = (folder.path().join("run.ckpt"), 0);
    for (signal, status) in [("INT", 130), ("TERM", 143), ("INT", 130)] {
        let child = started(&file, "--checkpoint-every 1000");
        assert_refused(&mut command(&file, ""), "another run is using it");
        let (code, json) = signalled(child, signal);
        assert_eq!((code, number(&json, "resumed_paths")), (Some(status), saved));
        saved = number(&json, "paths");
    }
}

#[test]
fn full_disk_and_bad_flags_leave_the_last_good_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.ckpt");
    stdout(&mut command(&file, "--paths 1000"));
    let good = std::fs::read(&file).unwrap();
    let no_room = "trap '' XFSZ; ulimit -f 0; black_scholes --checkpoint run.ckpt --paths 2000";
    assert_refused(&mut script(&folder, no_room), "cannot save checkpoint run.ckpt");
    assert_refused(&mut command(&file, "--paths 2000 --strike 90"), "differs in its parameters");
    assert_refused(&mut command(&file, "--paths 2000 --sequence sobol"), "sampling method");
    assert_refused(&mut command(&file, "--checkpoint-every -1"), "checkpoint-every is -1");
    assert_refused(&mut command(folder.path(), ""), "is a directory");
    assert_eq!(
        (std::fs::read(&file).unwrap(), folder.path().read_dir().unwrap().count()),
        (good, 1)
    );
}

#[test]
fn saves_that_keep_failing_are_told_once_while_the_run_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let (file, log) = (folder.path().join("run.ckpt"), folder.path().join("log"));
    let mut command = command(&file, "--paths 2^50 --threads 1 --checkpoint-every 0.01");
    let mut child = command.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
    let mut wait_until = |done: &dyn Fn() -> bool| {
        while !done() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(5));
        }
    };
    let said = || std::fs::read_to_string(&log).unwrap();
    wait_until(&|| {
        file.exists() && std::fs::create_dir(folder.path().join("run.ckpt.saving")).is_ok()
    });
    wait_until(&|| said().ends_with('\n'));
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(child.try_wait().unwrap(), None);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(said().starts_with("warning: cannot save checkpoint") && said().lines().count() == 1);
}

/// A library that is loaded first answers as such mounts do: ENOSYS or ENOLCK, and EINVAL.
#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn file_system_without_locks_or_a_sync_of_folders_keeps_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let mount = r#"
        unsafe extern "C" { fn __errno_location() -> *mut i32; }
        fn fail(call: &str, errno: i32) -> i32 {
            std::fs::write(call, "").unwrap();
            unsafe { *__errno_location() = errno };
            -1
        }
        #[unsafe(no_mangle)]
        extern "C" fn flock(_: i32, _: i32) -> i32 {
            fail("flock", std::env::var("ERRNO").unwrap().parse().unwrap())
        }
        #[unsafe(no_mangle)]
        extern "C" fn fsync(fd: i32) -> i32 {
            if std::path::Path::new(&format!("/proc/self/fd/{fd}")).is_dir() { fail("fsync", 22) } else { 0 }
        }"#;
    std::fs::write(folder.path().join("mount.rs"), mount).unwrap();
    stdout(&mut script(&folder, "rustc --edition 2024 --crate-type cdylib mount.rs"));
    let run = |errno, paths| {
        let flags = format!("--checkpoint run.ckpt --json --paths {paths}");
        let text =
            format!("ERRNO={errno} LD_PRELOAD=./libmount.so black_scholes {flags}; rm flock fsync");
        stdout(&mut script(&folder, &text))
    };
    run(38, 1000);
    let resumed = run(37, 3000);
    assert_eq!(
        (number(&resumed, "resumed_paths"), bits(&resumed)),
        (1000, unbroken("--paths 3000"))
    );
}

#[test]
fn version_1_checkpoint_is_resumed_on_another_backend() {
    let folder = tempfile::tempdir().unwrap();
    let resume = "cp $GOLDEN/v1/black_scholes.ckpt old; black_scholes --checkpoint old --paths 3e5 --backend serial --json";
    let resumed = stdout(&mut script(&folder, resume));
    assert_eq!(
        (number(&resumed, "resumed_paths"), bits(&resumed)),
        (100_003, unbroken("--paths 3e5"))
    );
}
