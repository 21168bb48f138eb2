//! Files that come and go, and folders that are not what they should be.

use mithra::prelude::*;
use mithra::search::{Index, IndexWriter};

use crate::{Desk, assert_says, contents, prose};

#[test]
fn index_after_any_changes_answers_as_one_that_is_made_afresh() {
    let desk = Desk::new();
    let name = |n: u64| format!("{n}.txt");
    let mut present = Vec::new();
    for step in 0..24_u64 {
        let file = desk.at(&name(step * step % 11));
        let is_known = present.contains(&file);
        present.retain(|other| *other != file);
        if is_known && step % 3 == 0 {
            assert_eq!(desk.writer().remove([&file], &Serial).unwrap().removed, 1);
        } else {
            std::fs::write(&file, prose(step, step * 37 % 200)).unwrap();
            let changes = desk.add(std::slice::from_ref(&file), &Serial);
            assert_eq!(
                (changes.added, changes.replaced),
                (usize::from(!is_known), usize::from(is_known))
            );
            present.push(file);
        }
        let fresh = desk.at(&format!("fresh{step}"));
        IndexWriter::open(&fresh).unwrap().add(&present, &Serial).unwrap();
        let [changed, fresh] = [desk.at("index"), fresh].map(|folder| Index::open(folder).unwrap());
        assert!(changed.files().eq(fresh.files()));
        for query in ["w0", "w5", "\"w0 w1\""] {
            let hits = |index: &Index| index.search(query, usize::MAX, &Serial).unwrap();
            assert_eq!(hits(&changed), hits(&fresh), "{step}: {query}");
        }
    }
}

#[test]
fn adding_file_after_file_leaves_few_segments() {
    let desk = Desk::new();
    (0..64).for_each(|n| _ = desk.add(&[desk.write(&format!("{n}"), prose(n, 20))], &Serial));
    assert!(contents(&desk.at("index")).len() <= 2 + 8);
    assert_eq!(Index::open(desk.at("index")).unwrap().files().len(), 64);
}

#[test]
fn file_counts_once_under_any_name_and_an_index_is_not_read_as_text() {
    let desk = Desk::new();
    let file = desk.write("sub/__a__.py", "word");
    let names = [desk.at("sub/../sub/./__a__.py"), desk.at("sub"), file];
    assert_eq!(desk.writer().add(&names, &Serial).unwrap().added, 1);
    assert_eq!(desk.writer().add([&desk.0], &Serial).unwrap().replaced, 1);
    assert_eq!(desk.find("word"), ["sub/__a__.py:1"]);
}

#[test]
fn deleted_files_are_removed_by_name_folder_or_glob_and_their_text_goes() {
    let desk = Desk::new();
    let names = ["a.log", "a.txt", "old/b.log", "old/c/d.log", "older", "[x].log", "x.log"];
    let text = |name| if name == "a.txt" { "kept" } else { "kept s3cr3t" };
    let files = names.map(|name| desk.write(name, text(name)));
    desk.add(&files, &Serial);
    let has_secret = || {
        let all = contents(&desk.at("index")).into_values().flatten().collect::<Vec<u8>>();
        all.windows(6).any(|bytes| bytes == b"s3cr3t")
    };
    assert!(has_secret());
    std::fs::remove_dir_all(desk.at("old")).unwrap();
    let remove =
        |names: &[&str]| desk.writer().remove(names.iter().map(|name| desk.at(name)), &Serial);
    assert_says(remove(&["a.txt", "b.txt"]), "b.txt; it must be a file of the index");
    assert_eq!(remove(&["[x].log"]).unwrap().removed, 1);
    assert_says(remove(&["[x].log"]), "it must be a file of the index");
    for (name, count) in [("*.log", 2), ("old", 2), ("older", 1)] {
        assert_eq!(remove(&[name]).unwrap().removed, count, "{name}");
    }
    assert_eq!((desk.find("kept"), has_secret()), (vec!["a.txt:1".into()], false));
    assert_eq!(remove(&["a.txt"]).unwrap().lines, 0);
    assert_eq!(desk.find("kept"), [""; 0]);
}

#[test]
fn writers_at_once_lose_nothing_and_a_reader_sees_only_whole_changes() {
    let desk = &Desk::new();
    let add = |name: String| desk.add(&[desk.write(&name, "word\n".repeat(10))], &Serial);
    add("first".into());
    let before = Index::open(desk.at("index")).unwrap();
    std::thread::scope(|scope| {
        let writers = [0, 1, 2]
            .map(|own| scope.spawn(move || (0..8).for_each(|n| _ = add(format!("{own}.{n}")))));
        while !writers.iter().all(|writer| writer.is_finished()) {
            let index = Index::open(desk.at("index")).unwrap();
            assert_eq!(index.search("word", 999, &Serial).unwrap().len(), 10 * index.files().len());
        }
    });
    assert_eq!(
        (desk.find("word").len(), before.search("word", 999, &Serial).unwrap().len()),
        (250, 10)
    );
}

#[test]
fn damage_is_named_and_never_written_over() {
    let desk = Desk::new();
    let file = desk.write("a", prose(0, 30));
    desk.add(&[file], &Serial);
    let other = [desk.write("b", prose(1, 30))];
    for (name, bytes) in contents(&desk.at("index")).into_iter().filter(|file| !file.1.is_empty()) {
        let (path, mut flipped) = (desk.at("index").join(name), bytes.clone());
        flipped[bytes.len() / 2] ^= 4;
        for spoilt in [&flipped[..], &bytes[..bytes.len() - 1], &[]] {
            std::fs::write(&path, spoilt).unwrap();
            let before = contents(&desk.at("index"));
            assert_says(Index::open(desk.at("index")), "is cut short or changed");
            let writer = IndexWriter::open(desk.at("index"));
            assert_says(writer.and_then(|writer| writer.add(&other, &Serial)), "it is damaged");
            assert_eq!(contents(&desk.at("index")), before);
        }
        std::fs::write(&path, bytes).unwrap();
    }
    desk.write("index/_index", b"MITHRAIX\x02\0\0\0 and the rest");
    assert_says(Index::open(desk.at("index")), "format version 2");
}

#[test]
fn other_folders_and_files_are_refused_and_left_alone() {
    let desk = Desk::new();
    let file = desk.write("notes/a", "word");
    assert_says(IndexWriter::open(desk.at("notes")), "in use for something else");
    assert_says(IndexWriter::open(&file), "in use for something else");
    assert_says(IndexWriter::open(file.join("below")), "write the index");
    assert_says(IndexWriter::open("s3://bucket/index"), "it must be on a disk");
    assert_says(Index::open(desk.at("notes")), "no index has been saved");
    assert_says(Index::open(&file), "it is a file");
    assert_says(desk.writer().remove([&file], &Serial), "no such folder");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("gone", desk.at("notes/link")).unwrap();
        assert_says(desk.writer().add([desk.at("notes")], &Serial), "link is a link to nothing");
    }
    assert_says(desk.writer().add([desk.write("latin", b"caf\xE9")], &Serial), "line 1");
    assert!(!desk.at("index").exists());
}
