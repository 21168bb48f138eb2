//! The stored index.

mod changes;
mod queries;
mod shards;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mithra::prelude::*;
use mithra::search::{Changes, Index, IndexWriter, Indexing};

struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        std::fs::write(self.at(name), text).unwrap();
        self.at(name)
    }

    fn writer(&self) -> IndexWriter {
        IndexWriter::open(self.at("index")).unwrap()
    }

    /// With segments of a few lines.
    fn add(&self, files: &[PathBuf], backend: &dyn NativeBackend) -> Changes {
        let segments = small().job(Lines::open(files).unwrap()).run(backend).unwrap();
        self.writer().save(segments, backend).unwrap()
    }

    /// `name:line` of each hit, the best first.
    fn find(&self, query: &str) -> Vec<String> {
        let index = Index::open(self.at("index")).unwrap();
        let place = |hit: mithra::search::Hit| {
            format!("{}:{}", hit.file.strip_prefix(&self.0).unwrap().display(), hit.line)
        };
        index.search(query, usize::MAX, &Serial).unwrap().into_iter().map(place).collect()
    }
}

fn small() -> Indexing {
    Indexing::new().with_segment_bytes(2048)
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into(), std::fs::read(entry.path()).unwrap())).collect()
}

/// Lines of up to 11 words from `w0` to `w23`, of which the first are the commonest.
fn prose(seed: u64, lines: u64) -> String {
    let draw = |n: u64| xxhash_rust::xxh3::xxh3_64_with_seed(&n.to_le_bytes(), seed);
    let line = |n: u64| {
        let word = |i| format!("w{}", draw(32 * n + i) % (1 + draw(32 * n + 16 + i) % 24));
        Vec::from_iter((0..draw(32 * n + 15) % 12).map(word)).join(" ") + "\n"
    };
    (0..lines).map(line).collect()
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: mithra::Result<T>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
