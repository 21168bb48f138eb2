//! Gives one parser whatever libFuzzer makes up. It may refuse that, but may not panic, hang or take
//! much memory. `MITHRA_FUZZ` names the parser, and its first inputs are written to `MITHRA_CORPUS`.

#![no_main]

mod files;
#[path = "../cluster/jobs.rs"]
#[allow(dead_code, reason = "the tests of clusters use the rest")]
mod jobs;
mod kernels;
mod limits;
mod stored;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

struct Target {
    name: &'static str,
    seeds: fn() -> Vec<Vec<u8>>,
    read: fn(&[u8]),
}

const TARGETS: [Target; 7] = [
    Target { name: "checkpoints", seeds: stored::checkpoint_seeds, read: stored::checkpoint },
    Target { name: "bodies", seeds: stored::body_seeds, read: stored::body },
    Target { name: "lines", seeds: stored::line_seeds, read: stored::lines },
    Target { name: "kernels", seeds: kernels::seeds, read: kernels::read },
    Target { name: "tables", seeds: files::table_seeds, read: files::table },
    Target { name: "markets", seeds: files::market_seeds, read: files::market },
    Target { name: "limits", seeds: limits::seeds, read: limits::refuse },
];

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("MITHRA_FUZZ").unwrap();
    TARGETS.iter().find(|target| target.name == name).expect("MITHRA_FUZZ names a target")
});

/// A file or a folder among the tests.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

/// One file, which each input overwrites.
fn scratch(bytes: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let path = FOLDER.path().join("input");
    std::fs::write(&path, bytes).unwrap();
    path
}

fn write_seeds() {
    let Some(corpus) = std::env::var_os("MITHRA_CORPUS") else { return };
    for (number, seed) in (TARGET.seeds)().into_iter().enumerate() {
        std::fs::write(Path::new(&corpus).join(format!("seed-{number}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| (TARGET.read)(input));
