//! Builds and runs the examples.

use std::collections::HashMap;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

/// `cargo test` has usually built them already, but not if it was given one test's name.
static PROGRAMS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--workspace", "--examples", "--message-format=json", "--profile"]);
    cargo.arg(if cfg!(debug_assertions) { "test" } else { "release" });
    let program = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        Some((message["target"]["name"].as_str()?.into(), message["executable"].as_str()?.into()))
    };
    stdout(&mut cargo).lines().filter_map(program).collect()
});

pub fn example(name: &str) -> Command {
    Command::new(&PROGRAMS[name])
}

/// What a command that must succeed prints.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Asserts that a command fails with this in its message, prints no result and does not panic.
#[track_caller]
pub fn assert_refused(command: &mut Command, message: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains(message), "{command:?} does not say {message:?}: {stderr}");
    assert!(matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(), "{output:?}");
}

/// Runs a `bash` script in `folder`, with the examples on its path. Any command may fail it.
pub fn script(folder: &tempfile::TempDir, text: &str) -> Command {
    let examples = std::path::Path::new(&PROGRAMS["black_scholes"]).parent().unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", text]).current_dir(folder);
    bash.env("PATH", format!("{}:{}", examples.display(), std::env::var("PATH").unwrap()));
    bash.env("LC_ALL", "C").env("GOLDEN", concat!(env!("CARGO_MANIFEST_DIR"), "/golden"));
    bash
}

/// The fields of `black_scholes --json` that no way of running it may change.
pub fn bits(json: &str) -> [Value; 5] {
    let result: Value = serde_json::from_str(json).unwrap();
    assert!(result["price"].is_number(), "{result}");
    ["price", "stderr", "stddev", "paths", "warnings"].map(|field| result[field].clone())
}
