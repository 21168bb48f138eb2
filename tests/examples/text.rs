//! Word count and the inverted index.

use std::process::Command;

use tempfile::TempDir;

use crate::program::{assert_refused, example, stdout};

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.txt"), "to be or\nnot to be\n").unwrap();
    std::fs::write(folder.path().join("b.txt"), "\u{FEFF}To é\r\n\r\nbe\tto  be").unwrap();
    std::fs::write(folder.path().join("latin.txt"), b"ok\ncaf\xE9\n").unwrap();
    folder
}

fn command(name: &str, folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = example(name);
    command.current_dir(folder).args(arguments);
    command
}

#[test]
fn word_count_sorts_by_word_and_keeps_case() {
    let output = stdout(&mut command("word_count", &folder(), &["a.txt", "b.txt"]));
    assert_eq!(output, "To\t1\nbe\t4\nnot\t1\nor\t1\nto\t3\né\t1\n");
}

#[test]
fn inverted_index_lists_each_line_once_in_order() {
    let output = stdout(&mut command("inverted_index", &folder(), &["b.txt", "a.txt"]));
    assert_eq!(output.lines().nth(1), Some("be\tb.txt:3\ta.txt:1\ta.txt:2"));
}

#[test]
fn query_finds_the_lines_with_every_word() {
    let query = |words| {
        stdout(&mut command("inverted_index", &folder(), &["a.txt", "b.txt", "--query", words]))
    };
    assert_eq!(query("be to"), "a.txt:1:to be or\na.txt:2:not to be\nb.txt:3:be\tto  be\n");
    assert_eq!(query("not be"), "a.txt:2:not to be\n");
    assert_eq!(query("be absent"), "");
}

#[test]
fn bad_files_are_named() {
    let folder = folder();
    for name in ["word_count", "inverted_index"] {
        assert_refused(
            &mut command(name, &folder, &["a.txt", "gone.txt"]),
            "file gone.txt cannot be read",
        );
        assert_refused(&mut command(name, &folder, &["latin.txt"]), "latin.txt, line 2 (byte 6)");
    }
}
