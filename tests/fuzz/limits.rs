//! Inputs that are far past a limit of size or nesting. Each must be refused in the time and the memory
//! that libFuzzer allows.

use std::io::{BufReader, Read, Write};

use mithra::cluster::{Checkpoint, Program};
use mithra::finance::MarketData;
use mithra::prelude::*;
use serde_json::json;

use crate::files::{READERS, accepts};
use crate::{jobs, scratch};

const CASES: u8 = 2 * READERS + 8;

/// A small file in gzip whose text is `head`, and then 8 GB of `filler`.
fn endless(head: &str, filler: &str) -> std::path::PathBuf {
    let packed = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    scratch(
        &[packed(head), packed(&filler.repeat((1 << 20) / filler.len())).repeat(8 << 10)].concat(),
    )
}

fn stored_kernel(lines: Vec<serde_json::Value>) -> bool {
    let lines =
        [vec![json!(["index", null, []])], lines, vec![json!(["return", null, [0]])]].concat();
    let kernel = json!({
        "version": 1, "seed": 0, "precision": "f64", "parameters": [], "tables": [], "nets": [],
        "rules": [], "tallies": [], "sites": [[0, 0, 0], [0, 0, 0]], "lines": lines,
    });
    serde_json::from_value::<Kernel>(kernel).is_ok()
}

/// The number of a case.
pub fn refuse(input: &[u8]) {
    let &[case] = input else { return };
    let (program, deep) = (Program::new("mixed", jobs::mixed), 100_000);
    let accepted = match case.checked_sub(2 * READERS) {
        None if case < READERS => accepts(case, &endless("", "1")),
        None => accepts(case, &endless("a,b\n\"", "x\n")),
        Some(0) => MarketData::open(endless("", "# A comment\n")).is_ok(),
        Some(1) => {
            MarketData::open(scratch(format!("a = {}", "[".repeat(deep)).as_bytes())).is_ok()
        }
        Some(2) => {
            MarketData::open(scratch(format!("{}a = 1", "a.".repeat(deep)).as_bytes())).is_ok()
        }
        Some(3) => program
            .reduce(BufReader::new(b"0\tmithra-shard/2 ".chain(std::io::repeat(b'A'))))
            .is_ok(),
        Some(4) => {
            let rest = format!("0 0..1 - {0:016x} {{\"parameters\":{1}", 0, "[".repeat(deep));
            let line = format!(
                "mithra-plan/2 {:016x} {rest}",
                xxhash_rust::xxh3::xxh3_64(rest.as_bytes())
            );
            jobs::map(&program, &[line], 1).is_ok()
        }
        Some(5) => {
            let file = scratch(
                &[&b"MITHRACK\x02\0\0\0"[..], &(1_u64 << 40).to_le_bytes(), &[0; 99]].concat(),
            );
            let job = Job::over(0..9).aggregate(Count);
            Checkpoint::open(file, "fuzz")
                .and_then(|mut checkpoint| checkpoint.run(&job, &Serial))
                .is_ok()
        }
        Some(6) => stored_kernel(
            [vec![json!(["repeat", 1, []]); deep], vec![json!(["end", null, []]); deep]].concat(),
        ),
        _ => stored_kernel(vec![json!(["array", 1_u64 << 40, []])]),
    };
    assert!(!accepted, "case {case}");
}

pub fn seeds() -> Vec<Vec<u8>> {
    (0..CASES).map(|case| vec![case]).collect()
}
