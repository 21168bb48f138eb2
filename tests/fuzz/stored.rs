//! Checkpoints, plan lines and shard lines. Each is given a good checksum, or none would be read.

use std::path::Path;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use mithra::cluster::{Checkpoint, Program};
use mithra::monte_carlo::MonteCarlo;
use mithra::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::jobs::{self, Work};
use crate::{fixture, scratch};

const RUNS: u8 = 5;

/// Takes one of several runs on to `end`, in a checkpoint.
fn resume(run: u8, path: &Path, end: u64) -> mithra::Result<String> {
    let mut checkpoint = Checkpoint::open(path, "fuzz")?;
    let (pairs, normals) = (
        Job::over(0..end).map(|n| [(n % 3) as f64, jobs::wild(n)]),
        Job::over(0..end).apply(jobs::lognormal()),
    );
    Ok(match run % RUNS {
        0 => {
            let shapes =
                (Histogram::new(0.5..=1.5, 4)?, Quantiles, TopK(2), Count, Mean, Min, Moments);
            let found = checkpoint.run(&normals.aggregate(shapes), &Serial)?;
            format!("{found:?} {:?}", found.1.quantile(0.3))
        }
        1 => {
            let vectors = (Covariance, Each(Mean), At(1, Sum), ExactSums::new(3, 1, 1e17)?);
            let found = checkpoint.run(&pairs.aggregate(vectors), &Serial)?;
            format!("{found:?} {:?}", found.3.mean(2, 0))
        }
        2 => {
            let keyed =
                Job::over(0..end).map(|n| (n % 3, n)).aggregate(ByKey((Distinct, Sum, Collect)));
            format!("{:?}", checkpoint.run(&keyed, &Serial)?)
        }
        3 => {
            let kernel = Kernel::trace(|k| {
                k.tally("tally", [2]).clamped().add([2.0 * k.uniform()], k.normal());
                k.normal()
            })?;
            let method = MonteCarlo::new(&kernel);
            format!("{:?}", method.start(&Serial)?.saved_in(&mut checkpoint)?.run(end, &Serial)?)
        }
        _ => {
            let rounds = Rounds::at_most(end).saved_in(&mut checkpoint);
            format!("{:?}", rounds.run(1.0, |x: &f64| Ok(x / 2.0), |_, _| false)?.model)
        }
    })
}

/// The number of a run, a version, and a payload.
pub fn checkpoint(input: &[u8]) {
    let [run, version, payload @ ..] = input else { return };
    let head = [
        &b"MITHRACK"[..],
        &u32::from(*version).to_le_bytes(),
        &(payload.len() as u64).to_le_bytes(),
    ];
    let mut file = [&head.concat(), payload].concat();
    file.extend(xxh3_64(&file).to_le_bytes());
    let _ = resume(*run, &scratch(&file), 16);
}

pub fn checkpoint_seeds() -> Vec<Vec<u8>> {
    let seed = |run| {
        let folder = tempfile::tempdir().unwrap();
        resume(run, &folder.path().join("seed"), 6).unwrap();
        let file = std::fs::read(folder.path().join("seed")).unwrap();
        [&[run, 2], &file[20..file.len() - 8]].concat()
    };
    (0..RUNS).map(seed).collect()
}

fn sealed(line: &str) -> String {
    match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [kind, _, rest] => format!("{kind} {:016x} {rest}", xxh3_64(rest.as_bytes())),
        _ => line.into(),
    }
}

fn gather<W: Work>(job: fn(&u64) -> mithra::Result<W>, name: &str, lines: &[String]) {
    // A header may ask for any number of items.
    let program = Program::new(name, move |count: &u64| job(&(*count).min(600)));
    let _ = jobs::reduce(&program, lines);
    let _ = jobs::combine(&program, lines);
    let _ = program.map(lines.join("\n").as_bytes(), &mut Vec::new(), &Serial, |_| {});
}

fn gather_for(job: u8, lines: &[String]) {
    match job % 3 {
        0 => gather(jobs::every_state, "states", lines),
        1 => gather(jobs::keyed, "keyed", lines),
        _ => gather(jobs::mixed, "mixed", lines),
    }
}

/// The two shard lines of each job.
static SHARDS: LazyLock<[Vec<String>; 3]> = LazyLock::new(|| {
    fn shards<W: Work>(program: Program<'_, u64, W>) -> Vec<String> {
        jobs::map(&program, &jobs::plan(&program, 6, 2, 1), 1).unwrap()
    }
    let states = shards(Program::new("states", jobs::every_state));
    [states, shards(Program::new("keyed", jobs::keyed)), shards(Program::new("mixed", jobs::mixed))]
});

/// The field of a shard line that is its body.
const BODY: usize = 3;

/// The number of a job, and the body of its first shard.
pub fn body(input: &[u8]) {
    let [job, body @ ..] = input else { return };
    let (mut lines, body) = (SHARDS[usize::from(job % 3)].clone(), BASE64.encode(body));
    let fields =
        lines[0].split(' ').enumerate().map(|(i, field)| if i == BODY { &body } else { field });
    lines[0] = sealed(&Vec::from_iter(fields).join(" "));
    gather_for(*job, &lines);
}

pub fn body_seeds() -> Vec<Vec<u8>> {
    let body = |lines: &[String]| BASE64.decode(lines[0].split(' ').nth(BODY).unwrap()).unwrap();
    (0..).zip(&*SHARDS).map(|(job, lines)| [vec![job], body(lines)].concat()).collect()
}

/// The number of a job, and some lines.
pub fn lines(input: &[u8]) {
    let [job, text @ ..] = input else { return };
    let seal = |line: &str| {
        // Before the header is its hash, and in a shard line one more field.
        let mut fields = Vec::from_iter(line.splitn(7, ' ').map(String::from));
        if fields.len() == 7 && fields[0].ends_with("/2") && fields[6] != "-" {
            let place = if fields[0].contains("shard") { 4 } else { 5 };
            fields[place] = format!("{:016x}", xxh3_64(fields[6].as_bytes()));
        }
        sealed(&fields.join(" "))
    };
    gather_for(*job, &Vec::from_iter(String::from_utf8_lossy(text).lines().map(seal)));
}

pub fn line_seeds() -> Vec<Vec<u8>> {
    let golden = [(0, "v1/states"), (1, "v1/keyed"), (1, "v2/keyed"), (2, "v2/mixed")];
    let files = golden.into_iter().flat_map(|(job, name)| {
        ["plan", "shards"].map(|kind| (job, format!("golden/{name}.{kind}")))
    });
    files.map(|(job, name)| [vec![job], std::fs::read(fixture(&name)).unwrap()].concat()).collect()
}
