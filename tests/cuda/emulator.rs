//! Runs a test again in a process of its own, on the emulator.

use std::collections::HashMap;
use std::process::Command;

const LOG: &str = "MITHRA_EMULATOR_LOG";

/// `settings` are the emulator's variables without their prefix, such as `DEVICES=3 MEMORY=4096`.
#[track_caller]
pub fn emulated(settings: &str, test: impl FnOnce()) {
    if std::env::var_os(LOG).is_some() {
        return test();
    }
    let (log, thread) = (tempfile::NamedTempFile::new().unwrap(), std::thread::current());
    let mut command =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/with-emulator"));
    command.arg(std::env::current_exe().unwrap()).args([
        "--exact",
        "--nocapture",
        thread.name().unwrap(),
    ]);
    command.env(LOG, log.path()).env("MITHRA_EMULATOR_DEVICES", "1");
    for (name, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
        command.env(format!("MITHRA_EMULATOR_{name}"), value);
    }
    let output = command.output().unwrap();
    let passed = String::from_utf8_lossy(&output.stdout).contains(" 1 passed");
    assert!(output.status.success() && passed, "{}", String::from_utf8_lossy(&output.stderr));
}

/// The numbers of each event of one kind so far.
pub fn events(kind: &str) -> Vec<HashMap<String, u64>> {
    let log = std::fs::read_to_string(std::env::var_os(LOG).unwrap()).unwrap();
    let number = |field: &str| {
        let (name, value) = field.split_once('=')?;
        Some((name.to_owned(), value.parse().ok()?))
    };
    let wanted =
        log.lines().filter(|line| line.split(' ').any(|field| field == format!("event={kind}")));
    wanted.map(|line| line.split(' ').filter_map(number).collect()).collect()
}

pub fn total(kind: &str, field: &str) -> u64 {
    events(kind).iter().map(|event| event[field]).sum()
}
