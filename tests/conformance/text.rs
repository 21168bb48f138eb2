//! The lines of files, as people save them.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use mithra::Error;
use mithra::prelude::*;
use mithra::source::Line;
use proptest::prelude::*;
use tempfile::NamedTempFile;

use crate::backends::each_native;
use crate::scrambler::Scrambler;
use crate::seeded;

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn read(lines: &Lines, backend: &dyn NativeBackend) -> mithra::Result<Vec<String>> {
    Job::over(lines.clone()).map(|line| line.to_string()).aggregate(Collect).run(backend)
}

#[test]
fn bom_crlf_and_a_missing_last_newline_give_the_clean_lines() {
    // Long enough for many reads, with one line longer than any of them.
    let mut clean: Vec<String> = (0..60_000).map(|n| "é".repeat(n % 11) + &n.to_string()).collect();
    (clean[7], clean[30_000]) = (String::new(), "x".repeat(700_000));
    for (start, ending, last) in [("", "\n", "\n"), ("\u{FEFF}", "\r\n", "\r\n"), ("", "\r", "")] {
        let saved = file(format!("{start}{}{last}", clean.join(ending)));
        let lines = Lines::open([&saved]).unwrap();
        each_native(|backend| assert!(read(&lines, backend).unwrap() == clean));
    }
}

proptest! {
    #![proptest_config(seeded::config(300))]

    #[test]
    fn any_split_of_any_files_gives_each_line_once(
        texts in prop::collection::vec(
            prop::collection::vec(prop::sample::select(&["a", "é", " ", "\n", "\r", "\r\n"][..]), 0..30),
            0..4,
        ),
        bom: bool,
        seed: u64,
    ) {
        let texts: Vec<String> = texts.iter().map(|pieces| pieces.concat()).collect();
        let start = if bom { "\u{FEFF}" } else { "" };
        let files: Vec<_> = texts.iter().map(|text| file(format!("{start}{text}"))).collect();
        let unix: Vec<_> = texts.iter().map(|t| t.replace("\r\n", "\n").replace('\r', "\n")).collect();
        let expected: Vec<&str> = unix.iter().flat_map(|text| text.lines()).collect();
        prop_assert_eq!(read(&Lines::open(&files).unwrap(), &Scrambler { seed }).unwrap(), &expected[..]);

        // Work is hashed as it is cut, and checked whole.
        let job = || Job::over(Lines::open(&files).unwrap()).aggregate(Count);
        let len: u64 = files.iter().map(|file| file.as_file().metadata().unwrap().len()).sum();
        let (mut partial, cut) = (Partial::new(), seed % (len + 1));
        for part in [cut..len, 0..cut] {
            job().run_part(&Serial, part, &mut partial, &Control::new()).unwrap();
        }
        prop_assert_eq!(job().output(partial).unwrap(), expected.len() as u64);
    }
}

#[test]
fn words_split_as_the_standard_library_splits_them() {
    let text = " To\tbe\u{A0}or  né\u{3000}not\u{1}to\u{B}be, a-very-long-word-of-over-24-bytes ";
    let saved = file(text);
    let words = Job::over(Lines::open([&saved]).unwrap()).flat_map(|line| line.into_words());
    let expected: Vec<&str> = text.split_whitespace().collect();
    assert_eq!(words.aggregate(Collect).run(&Serial).unwrap(), expected);
}

#[test]
fn invalid_utf8_names_the_file_and_the_first_place() {
    let (good, bad) = (file("fine\n"), file(b"one\r\ntwo\r\ncaf\xE9\r\n\xFF".repeat(500)));
    let lines = Lines::open([&good, &bad]).unwrap();
    each_native(|backend| {
        let error = read(&lines, backend).unwrap_err().to_string();
        let place = format!("{}, line 3 (byte 13): 0xE9 is not valid UTF-8", bad.path().display());
        assert!(error.starts_with(&place), "{error}");
    });
}

#[test]
fn line_past_the_limit_names_the_file_and_the_place() {
    let saved = file(format!("{}\r\n{}\r\n", "a".repeat(100), "b".repeat(101)));
    let lines = Lines::open([&saved]).unwrap().with_max_line_bytes(100);
    each_native(|backend| {
        let error = read(&lines, backend).unwrap_err();
        assert!(
            matches!(&error, Error::Text { path, line: 2, byte: 102, .. } if path == saved.path())
        );
        assert!(error.to_string().ends_with("longer than the limit of 100 bytes"));
    });
}

#[test]
fn failing_map_names_the_file_and_the_line() {
    let saved = file("1\n2\nthree\n4\nfive\n");
    let job = Job::over(Lines::open([&saved]).unwrap()).try_map(|line| line.parse::<u8>());
    each_native(|backend| {
        let error = job.clone().aggregate(Sum).run(backend).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{}, line 3: ", saved.path().display())), "{error}");
    });
}

#[test]
fn files_that_are_not_text_are_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("missing.txt"), folder.path().to_owned()] {
        let error = Lines::open([&path]).unwrap_err();
        assert!(matches!(&error, Error::File { path: named, .. } if *named == path), "{error}");
    }
    let address = Lines::open(["hdfs://me:secret@head/logs.txt"]).unwrap_err().to_string();
    assert!(address.contains("in HDFS") && !address.contains("secret"), "{address}");
    assert!(Lines::open([file("PAR1\nPAR2\nPAR1")].iter()).is_ok());
    // Its magic, its columns and footer, the footer's length, and its magic again.
    let parquet = [&b"PAR1"[..], &[0x15; 5000], &700_u32.to_le_bytes(), b"PAR1"].concat();
    for (bytes, cause) in [
        (&b"\xFF\xFEh\0i\0"[..], "UTF-16"),
        (b"h\0i\0", "UTF-16"),
        (b"\x1F\x8B\x08", "truncated"),
        (b"\xFD7zXZ\0", "compressed with xz"),
        (&parquet, "is Parquet, a binary table; `data::Dataset` reads it"),
    ] {
        let error = Lines::open([file(bytes)].iter()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn file_that_changes_in_mid_run_is_an_error_unless_it_only_grew() {
    let (old, new) = ("1\n".repeat(500_000), "2\n".repeat(500_000));
    let sum_with = |change: &(dyn Fn(&Path) + Sync)| {
        let saved = file(&old);
        // A clock's tick may be longer than this test.
        saved.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let value = |line: Line| {
            (line.place().offset == 1000).then(|| change(saved.path()));
            line.parse::<u64>()
        };
        Job::over(Lines::open([&saved]).unwrap()).try_map(value).aggregate(Sum).run(&Serial)
    };
    let outcomes = [
        sum_with(&|path| fs::write(path, &new).unwrap()),
        sum_with(&|path| fs::write(path, new.repeat(2)).unwrap()),
        sum_with(&|path| drop(file(&new).persist(path).unwrap())),
    ];
    for outcome in outcomes {
        assert!(outcome.unwrap_err().to_string().ends_with("it has changed since it was opened"));
    }
    let append = |path: &Path| {
        fs::OpenOptions::new().append(true).open(path).unwrap().write_all(b"5\n").unwrap();
    };
    assert_eq!(sum_with(&append).unwrap(), 500_000);
}
