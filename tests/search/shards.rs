//! The job on threads and in shards, and what a release has stored.

use std::path::{Path, PathBuf};

use mithra::cluster::Program;
use mithra::prelude::*;
use mithra::search::{Index, IndexWriter};

use crate::{Desk, contents, prose, small};

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/golden/index");

#[test]
fn threads_and_shards_that_are_retried_store_the_same_bytes() {
    let desk = Desk::new();
    let files =
        vec![desk.write("a", prose(1, 700)), desk.write("b", ""), desk.write("c", prose(2, 400))];
    let afresh = || {
        let stored = contents(&desk.at("index"));
        std::fs::remove_dir_all(desk.at("index")).unwrap();
        stored
    };
    assert_eq!(desk.add(&files, &Serial).lines, 1100);
    let expected = afresh();
    for threads in [2, 16] {
        desk.add(&files, &Cpu::new().unwrap().with_threads(threads).unwrap());
        assert!(afresh() == expected, "{threads} threads");
    }
    let program =
        Program::new("index", |files: &Vec<PathBuf>| Ok(small().job(Lines::open(files)?)));
    for shards in [1, 7] {
        let (mut plan, mut lines) = (Vec::new(), Vec::new());
        assert_eq!(program.plan(&files, shards, 1, &mut plan).unwrap(), shards);
        program.map(&plan[..], &mut lines, &Serial, |_| {}).unwrap();
        program
            .map(&plan[..], &mut lines, &Cpu::new().unwrap().with_threads(3).unwrap(), |_| {})
            .unwrap();
        let backward = Vec::from_iter(str::from_utf8(&lines).unwrap().lines().rev()).join("\n");
        // The reducer is retried too.
        for _ in 0..2 {
            let segments = program.reduce(backward.as_bytes()).unwrap().output;
            assert_eq!(desk.writer().save(segments, &Serial).unwrap().lines, 1100);
        }
        assert!(afresh() == expected, "{shards} shards");
    }
}

#[test]
fn index_and_segments_of_version_1_open() {
    let desk = Desk::new();
    let program = Program::new("golden", |file: &PathBuf| {
        Ok(small().with_segment_bytes(64).job(Lines::open([file])?))
    });
    let lines = std::fs::read(format!("{GOLDEN}/v1.shards")).unwrap();
    let reduced = program.reduce(&lines[..]).unwrap();
    desk.writer().save(reduced.output, &Serial).unwrap();

    // A change merges the stored segment with one of this release.
    for (name, bytes) in contents(&Path::new(GOLDEN).join("v1")) {
        desk.write(&format!("grown/{}", name.display()), bytes);
    }
    let more = [desk.write("more", prose(0, 99))];
    IndexWriter::open(desk.at("grown")).unwrap().add(more, &Serial).unwrap();
    for folder in [Path::new(GOLDEN).join("v1"), desk.at("index"), desk.at("grown")] {
        let index = Index::open(folder).unwrap();
        let lines = |query| {
            Vec::from_iter(index.search(query, 9, &Serial).unwrap().iter().map(|hit| hit.line))
        };
        assert_eq!(
            [lines("tide"), lines("\"comes in\""), lines("café"), lines("東京")],
            [vec![1, 6, 3], vec![1], vec![4], vec![5]]
        );
        let last = index.search("shore", 9, &Serial).unwrap().remove(0);
        assert!(
            last.file.ends_with("verse.txt") && last.text == "and then it is night on the shore"
        );
    }
}
