//! Encodings, line ends and quotes.

use std::io::Write;

use flate2::write::GzEncoder;
use mithra::data::{Cell, InputFile, Output, Result, Row, Table};
use proptest::prelude::*;

fn rows(bytes: impl AsRef<[u8]>) -> Result<Vec<Row>> {
    Table::open(InputFile::memory("t.csv", bytes))?.collect()
}

pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(text.as_ref()).unwrap();
    packed.finish().unwrap()
}

#[test]
fn windows_1252_is_read_however_little_shows_it() {
    for (bytes, label) in
        [(&b"Caf\xE9"[..], "Café"), (b"\xA9\xAE", "©®"), (b"\x8Aibenik", "Šibenik")]
    {
        let row = rows([b"name;x\n", bytes, b";1\xA0250,50\xA0\x80\n"].concat()).unwrap().remove(0);
        assert_eq!((row.label.unwrap(), row.numbers), (label.into(), vec![1250.5]));
    }
}

#[test]
fn line_of_windows_1252_leaves_the_others_alone() {
    let rows = rows([&b"name,x\nCaf\xE9,1\n"[..], "Zürich,5\n".as_bytes()].concat()).unwrap();
    assert!(rows.iter().map(|row| row.label.as_deref().unwrap()).eq(["Café", "Zürich"]));
}

#[test]
fn long_file_has_the_same_rows_and_lines_however_it_is_saved() {
    // The one accent is far past the first block, and quoted line ends lie across blocks.
    let text = format!("name,x\n\n{}Café,2", "\"a\n\"\"b\"\"\",1.5\n\n".repeat(30_000));
    let expected = rows(&text).unwrap();
    let (first, last) = (&expected[0], &expected[30_000]);
    assert_eq!((first.line, first.label.as_deref()), (3, Some("a\n\"b\"")));
    assert_eq!((last.line, last.label.as_deref()), (90_003, Some("Café")));
    let utf16 = |start: &str, order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("{start}{text}").encode_utf16().flat_map(order))
    };
    for (case, bytes) in [
        format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('\n', "\r").into(),
        encoding_rs::WINDOWS_1252.encode(&text).0.into(),
        utf16("\u{FEFF}", u16::to_le_bytes),
        utf16("\u{FEFF}", u16::to_be_bytes),
        utf16("", u16::to_le_bytes),
        utf16("", u16::to_be_bytes),
        [gzip(&text[..100]), gzip(&text[100..])].concat(),
    ]
    .iter()
    .enumerate()
    {
        assert!(rows(bytes).unwrap() == expected, "case {case}");
    }
}

#[test]
fn file_that_cannot_be_read_whole_names_the_cause() {
    let (body, packed) = ("b,2\n".repeat(300_000), gzip("1,2\n3,5\n".repeat(100)));
    for (bytes, message) in [
        (&packed[..packed.len() - 9], "t.csv: it cannot be read"),
        (b"\xFF\xFE\0\x001\0\0\0", "UTF-32"),
        (b"\xFD7zXZ\0", "compressed with xz"),
        (b"\"name,x\na,1\n", "line 1 opens a quote"),
        (b"name,x\na,1\n\"b,2\nc,3\n", "line 3 opens a quote"),
        (b"name,x\na,1\n\"b,2\n\"c\",3\n", "line 3 opens a quote"),
        (b"name,x\na,1\n\"b,2\n\"c, d\",3\n", "line 3 opens a quote"),
        (format!("name,x\na,1\n\"{body}").as_bytes(), "line 3 opens a quote"),
    ] {
        let error = rows(bytes).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let error = Table::open("hdfs://head/t.csv").unwrap_err().to_string();
    assert!(error.contains("it is an address in HDFS"), "{error}");
}

proptest! {
    #![proptest_config(crate::seeded::config(200))]

    #[test]
    fn what_is_written_reads_back(
        written in prop::collection::vec(("[ab=+'#\",;é][ab\",;\n=]{0,5}z", -1e300..1e300_f64), 1..20),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.csv");
        let cells = written.iter().map(|(label, x)| [Cell::from(&**label), (*x).into()]);
        Output::open(&path, &[]).unwrap().write_table(&["label", "x0"], cells).unwrap();
        let read = Table::open(&path).unwrap().map(Result::unwrap);
        prop_assert_eq!(Vec::from_iter(read.map(|row| (row.label.unwrap(), row.numbers[0]))), written);
    }

    #[test]
    fn no_text_panics_or_gives_a_line_past_its_end(text in "(sep=é\n)?[0-2a#é\u{FEFF}\0 \t\",;.\r\n]{0,40}") {
        let last = text.split(['\r', '\n']).count() as u64;
        match rows(&text) {
            Ok(rows) => prop_assert!(rows.iter().all(|row| row.line <= last)),
            Err(error) => prop_assert!(error.path().is_some() && error.line().unwrap_or(0) <= last),
        }
    }
}
