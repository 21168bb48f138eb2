//! Tables as a job's source: every row, in its place, however the CSV is written and cut.

use std::fmt::Debug;
use std::fs;

use mithra::cluster::Checkpoint;
use mithra::data::{Dataset, Decimal, InputFile, Records};
use mithra::prelude::*;
use mithra::source::{Column, Source, Text};
use proptest::collection::vec;
use proptest::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::text::gzip;

type Pair = (String, Option<f64>);

fn memory(bytes: impl AsRef<[u8]>) -> Dataset {
    Dataset::open([InputFile::memory("t.csv", bytes)]).unwrap()
}

fn all<T: DeserializeOwned>(records: &Records<T>) -> mithra::Result<Vec<T>> {
    records.read(0..records.extent()).map(|(_, record)| record).collect()
}

fn pairs(bytes: impl AsRef<[u8]>) -> mithra::Result<Vec<Pair>> {
    all(&memory(bytes).select(["name", "x"])?)
}

#[track_caller]
fn assert_refused<T: Debug>(outcome: mithra::Result<T>, message: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

/// What the crate `csv` writes, which is the reference for quoting.
fn written(rows: &[Pair], delimiter: u8, ending: &str, quotes: csv::QuoteStyle) -> Vec<u8> {
    let ending = match ending.as_bytes() {
        &[byte] => csv::Terminator::Any(byte),
        _ => csv::Terminator::CRLF,
    };
    let mut builder = csv::WriterBuilder::new();
    let mut writer =
        builder.delimiter(delimiter).terminator(ending).quote_style(quotes).from_writer(vec![]);
    writer.write_record(["note", "name", "x"]).unwrap();
    for (name, x) in rows {
        writer.write_record([name, name, &x.map_or(String::new(), |x| format!("{x:e}"))]).unwrap();
    }
    writer.into_inner().unwrap()
}

/// Rows whose text has line ends, quotes and what looks like other rows.
fn awkward(count: usize) -> Vec<Pair> {
    let row = |n: usize| {
        let name =
            ["plain", "a,b\nc,d,1\ne", "\"\n\",\"", "é\r\n", "12\" pipe", "\n"][n * n % 11 % 6];
        (format!("{name}{}", n % 50), (!n.is_multiple_of(7)).then(|| (n as f64).sqrt()))
    };
    (0..count).map(row).collect()
}

proptest! {
    #![proptest_config(crate::seeded::config(300))]

    #[test]
    fn any_rows_that_a_writer_quotes_read_back(
        rows in vec(("[ab,;\"\n\r é#]{0,70}", proptest::option::of(-1e9..1e9)), 0..30),
        delimiter in proptest::sample::select(&b",;\t|"[..]),
        ending in proptest::sample::select(&["\n", "\r\n", "\r"][..]),
        always in any::<bool>(),
    ) {
        let quotes = if always { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        prop_assert_eq!(pairs(written(&rows, delimiter, ending, quotes)).unwrap(), rows);
    }

    #[test]
    fn short_numbers_have_the_bits_that_std_reads(cells in vec("-?[0-9]{0,5}(\\.[0-9]{1,4})?[0-9]", 40)) {
        let expected = Vec::from_iter(cells.iter().map(|cell| cell.parse::<f64>().unwrap().to_bits()));
        for (mark, decimal) in [(".", Decimal::Point), (",", Decimal::Comma)] {
            let rows = String::from_iter(cells.iter().map(|cell| format!("9;{}\n", cell.replace('.', mark))));
            let found = memory(format!("name;x\n{rows}")).with_decimal(decimal).select::<f64>(["x"]).unwrap();
            prop_assert_eq!(&Vec::from_iter(all(&found).unwrap().into_iter().map(f64::to_bits)), &expected);
        }
    }

    #[test]
    fn texts_are_equal_and_ordered_as_their_strings(a in "[\0aé]{0,26}", b in "[\0aé]{0,3}", cut in 0..26_usize) {
        let b = String::from_iter(a.chars().take(cut)) + &b;
        let (own, other) = (Text::from(&*a), Text::from(b.clone()));
        prop_assert_eq!((own.as_str(), own.cmp(&other), own == other), (&*a, a.cmp(&b), a == b));
        prop_assert!(std::collections::HashSet::from([own]).contains(&*a));
    }

    #[test]
    fn any_bytes_are_read_or_refused_alike_from_any_row(body in "[a1,\"\n\r #]{0,200}", first in 0..9_u64) {
        if let Ok(records) = memory(format!("name,x\n{body}")).select::<(String, String)>(["name", "x"])
            && let Ok(rows) = all(&records).inspect_err(|error| assert!(!error.to_string().contains("fewer rows")))
        {
            let (first, end) = (first.min(records.extent()), records.extent());
            let later = records.read(first..end).map(|(_, row)| row.unwrap());
            prop_assert_eq!((rows.len() as u64, &later.collect::<Vec<_>>()[..]), (end, &rows[first as usize..]));
        }
    }
}

#[test]
fn large_file_with_quoted_line_ends_is_split_rightly_among_threads() {
    let rows = awkward(700_000);
    let bytes = written(&rows, b',', "\r\n", csv::QuoteStyle::Necessary);
    assert!(bytes.len() > 1 << 24, "it must be large enough to be counted on several threads");
    let records = memory(bytes).select::<Pair>(["name", "x"]).unwrap();
    assert!(
        Job::over(records.clone())
            .aggregate(Collect)
            .run(&Cpu::new().unwrap().with_threads(3).unwrap())
            .unwrap()
            == rows
    );
    for row in (0..70).rev().map(|n| n * 9973) {
        assert_eq!(records.read(row..row + 1).next().unwrap().1.unwrap(), rows[row as usize]);
    }
}

#[test]
fn one_table_has_the_same_bits_however_it_is_compressed_and_cut() {
    let (rows, folder) = (awkward(60_000), tempfile::tempdir().unwrap());
    let csv = |rows: &[Pair]| written(rows, b',', "\n", csv::QuoteStyle::Necessary);
    let (whole, at) = (csv(&rows), |name: &str| folder.path().join(name));
    fs::create_dir_all(at("parts/b")).unwrap();
    let reordered = rows[40_000..].iter().map(|(name, x)| {
        format!("{}\t\"{}\"\n", x.map_or("NA".into(), |x| x.to_string()), name.replace('"', "\"\""))
    });
    for (name, bytes) in [
        ("whole.csv", whole.clone()),
        ("members.gz", [gzip(&whole[..777]), gzip(&whole[777..])].concat()),
        ("parts/a-1.csv", csv(&rows[..7])),
        ("parts/a.csv", csv(&[])),
        ("parts/a/", vec![]),
        ("parts/b/10.csv.gz", gzip(csv(&rows[7..40_000]))),
        ("parts/b/9.tsv", format!("X\tName\n{}", String::from_iter(reordered)).into()),
        ("parts/c.csv", vec![]),
        ("parts/_SUCCESS", b"no table".into()),
        ("parts/.a.crc", b"no table".into()),
    ] {
        if name.ends_with('/') { fs::create_dir(at(name)) } else { fs::write(at(name), bytes) }
            .unwrap();
    }
    let sum = |(_, x): Pair| x.map(|x| 1.0 / x);
    let expected = Job::over(rows).map(sum).aggregate(IfSome(Sum)).run(&Serial).unwrap();
    for name in ["whole.csv", "members.gz", "parts", "parts/*", "p*s/[a-c]*"] {
        let job = Job::over(Dataset::open([at(name)]).unwrap().select(["name", "x"]).unwrap())
            .map(sum)
            .aggregate(IfSome(Sum));
        for threads in [1, 5] {
            assert_eq!(
                job.run(&Cpu::new().unwrap().with_threads(threads).unwrap()).unwrap(),
                expected,
                "{name}"
            );
        }
    }
    assert!(Dataset::open([at("*.tsv")]).unwrap_err().to_string().contains("no file matches it"));
    fs::create_dir(at("parts/_delta_log")).unwrap();
    assert!(Dataset::open([at("parts")]).unwrap_err().to_string().contains("may be outdated"));
}

#[test]
fn file_as_people_save_it_reads_like_a_clean_one() {
    let expected = [("Zürich", Some(1250.5)), ("12\" pipe", None), ("a, b", Some(-3.0))];
    let clean = "name,x\nZürich,1250.5\n12\" pipe,\n\"a, b\",-3\n";
    let utf16 = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let western = encoding_rs::WINDOWS_1252.encode(clean).0.into_owned();
    let texts = [
        clean,
        &format!("\u{FEFF}{}", clean.trim_end()),
        &format!("Report\n\n# made today\n{clean}\n \n\u{1A}"),
        "sep=;\r\nX;Name\r\n1.250,5;Zürich\r\nN/A;12\" pipe\r\n\r\n-3;a, b\r\n",
        "name, x\nZürich , \"1,250.50\"\n12\" pipe, NA\n \"a, b\", (3)\n",
        "name,x,\nZürich,1250.5,\n# a note\n\u{FEFF}name,x,\n12\" pipe,\\N,,\n\"a, b\",-3e0\n",
    ];
    for bytes in texts.into_iter().map(Vec::from).chain([utf16, western, gzip(clean)]) {
        let found = pairs(&bytes).unwrap();
        assert!(found.iter().map(|(name, x)| (&**name, *x)).eq(expected), "{found:?}");
    }
}

#[test]
fn lines_that_are_no_rows_are_not_counted_though_their_delimiters_make_up_for_each_other() {
    for lines in ["# title\n# a, b, c\nb,2\n", " \nb,2,\n"] {
        let found = pairs(format!("name,x\na,1\n{lines}")).unwrap();
        assert_eq!(found, [("a".into(), Some(1.0)), ("b".into(), Some(2.0))]);
    }
}

#[test]
fn bad_file_names_its_line_and_column() {
    let body = "\"a\nb\",1\r\n".repeat(100_000);
    for (rest, message) in [
        ("c,oops\n", "t.csv: line 200002, column \"x\": the cell is \"oops\"; it must be a number"),
        ("c,1.2.3\n", "the cell is \"1.2.3\""),
        ("c,1e999\n", "the cell is \"1e999\""),
        ("TOTAL,\n", "line 200002 is a total of the rows above it"),
        ("c\n", "line 200002: the number of cells is 1; it must be 2"),
        ("c,1,5\n", "line 200002: the number of cells is 3; it must be 2"),
        ("#1001,1,5\n", "line 200002: the number of cells is 3; it must be 2"),
        ("\"c,1\nd,2\n", "line 200002 opens a quote that is not closed"),
        ("\"c,1\n\"d\",2\n", "line 200002 opens a quote that is not closed"),
        (
            &format!("\"c,1\n{}", "d,2\n".repeat(5 << 20)),
            "line 200002 opens a quote that is not closed",
        ),
    ] {
        assert_refused(pairs(format!("name,x\n{body}{rest}")), message);
    }
    assert_eq!(pairs("name,x\nthe,9\ntop,4\ntotal,2\n").unwrap().len(), 3);
    let packed = gzip(format!("name,x\n{body}"));
    for (bytes, message) in [
        (&b"name,y\na,1\n"[..], "t.csv: it has no column \"x\"; its columns are \"name\", \"y\""),
        (b"name,x,x\na,1,2\n", "it has the column \"x\" more than once"),
        (
            b"name;x\na;950\nb;1.180\n",
            "line 3, column \"x\": the cell is \"1.180\"; that is ambiguous",
        ),
        (b"name,x\na,1\nb,2.5\nTotal,3.5\n,\n", "line 4 is a total of the rows above it"),
        (b"name,x\na,1.250\nb,\"1,5\"\n", "the cell is \"1.250\"; that is ambiguous"),
        (b"", "the file is empty"),
        (b"PK\x03\x04", "a zip archive"),
        (&packed[..packed.len() - 3], "it is truncated"),
    ] {
        assert_refused(pairs(bytes), message);
    }
}

#[test]
fn fields_take_their_types_and_nulls() {
    #[derive(Debug, Deserialize, PartialEq)]
    enum Side {
        Buy,
        Sell,
    }
    #[derive(Debug, Deserialize, PartialEq)]
    struct Trade {
        trade_id: u64,
        side: Side,
        lots: Option<i8>,
        country: Option<Text>,
        is_open: bool,
    }
    let header = "Is Open,unread,Trade ID,side,lots,country\n";
    let trades = |rows: &str| all(&memory(format!("{header}{rows}")).records::<Trade>()?);
    let trade =
        |trade_id, side, lots, country, is_open| Trade { trade_id, side, lots, country, is_open };
    assert_eq!(
        trades("TRUE,?,18446744073709551615,Buy,NA,NA\nno,?,2.0,Sell,-7,\n").unwrap(),
        [
            trade(u64::MAX, Side::Buy, None, Some("NA".into()), true),
            trade(2, Side::Sell, Some(-7), None, false)
        ]
    );
    assert_refused(
        trades("1,,1,Hold,1,\n"),
        "line 2, column \"side\": the cell is \"Hold\"; unknown variant",
    );
    assert_refused(trades("1,,1,Buy,300,\n"), "column \"lots\": the cell is \"300\"");
    assert_refused(trades("1,,1.5,Buy,1,\n"), "it must be a whole number");
    assert_refused(
        trades("1,,,Buy,1,\n"),
        "the cell is empty; it must be a number, unless it is read as an `Option`",
    );
    assert_refused(
        all(&memory("a,b\n1,2").select::<f64>(["a", "b"]).unwrap()),
        "the number of columns is 2",
    );
    assert!(
        memory("a\n1").records::<f64>().unwrap_err().to_string().contains("it must be a struct")
    );
}

#[test]
fn kernel_on_files_has_the_bits_of_columns_in_memory() {
    // So many columns make a window short, and the rows then fill several.
    let (rows, names) = (70_001_i64, ["key", "x"].into_iter().chain(["x"; 200]));
    let keys = Vec::from_iter((0..rows).map(|n| n % 5));
    let xs = Vec::from_iter(
        (0..rows).map(|n| if n % 9 == 0 { f64::NAN } else { (n % 1000) as f64 / 8.0 }),
    );
    let cells = keys.iter().zip(&xs).map(|(key, x)| format!("{key},{x}\n").replace("NaN", ""));
    let numbers = memory(format!("key,x\n{}", String::from_iter(cells))).numbers(names).unwrap();
    let kernel = Kernel::trace(|k| {
        let (x, is_given) = (k.column(1), !k.column(1).is_nan());
        k.sums_by_key("x", 5).add_if(is_given, k.int_column(0), x);
        is_given.select(x, 1.0) * k.normal()
    })
    .unwrap();
    let columns = Columns::new([Column::from(&keys), Column::from(&xs)]).unwrap();
    let expected =
        Job::over(&columns).apply(&kernel).aggregate((Moments, Tallies)).run(&Serial).unwrap();
    let given = || xs.iter().skip(3).step_by(5).filter(|x| !x.is_nan());
    let by_key = expected.1.by_key("x").unwrap();
    assert_eq!((by_key.counts[3], by_key.sums[3]), (given().count() as u64, given().sum()));

    let numbers = numbers.with_integers(["key"]).unwrap();
    let job = |numbers| Job::over(numbers).apply(&kernel).aggregate((Moments, Tallies));
    assert_eq!(
        job(numbers.clone().with_missing_as(f64::NAN)).run(&mithra::auto()).unwrap(),
        expected
    );
    assert_refused(
        job(numbers).run(&mithra::auto()),
        "t.csv: line 2, column \"x\": the cell is empty",
    );

    let late =
        memory("key,x\n1,2\n5,2\n1,oops\n").numbers(["key", "x"]).unwrap().with_integers(["key"]);
    assert_refused(
        job(late.unwrap()).run(&mithra::auto()),
        "t.csv, line 3: the bin along axis 0 of tally \"x\" is 5",
    );
}

#[test]
fn file_that_changes_is_refused_by_a_run_and_by_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let (file, saved) = (folder.path().join("t.csv"), folder.path().join("t.ckpt"));
    let job = |middle: &str| {
        fs::write(&file, format!("x,y\n{0}{middle}\n{0}", "1,0\n".repeat(50_000))).unwrap();
        Job::over(Dataset::open([&file]).unwrap().select::<u32>(["x"]).unwrap()).aggregate(Sum)
    };
    let resumed = |middle| Checkpoint::open(&saved, "sum")?.run(&job(middle), &Serial);
    assert_eq!((resumed("1,0").unwrap(), resumed("1,7").unwrap()), (100_001, 100_001));
    assert_refused(resumed("2,0"), "it is from another job");
    let opened = job("1,0");
    fs::write(&file, "x,y\n").unwrap();
    assert_refused(opened.run(&Serial), "since it was opened");
}

#[test]
fn gzipped_lines_have_the_places_and_bits_of_the_plain_file() {
    let folder = tempfile::tempdir().unwrap();
    let text = String::from_iter((0..300_000).map(|n| format!("{}\r\n", f64::from(n).sqrt())));
    let packed = [gzip(&text[..1001]), gzip(&text[1001..])].concat();
    let run = |name: &str, bytes: &[u8], threads| {
        fs::write(folder.path().join(name), bytes).unwrap();
        let job =
            Job::over(Lines::open([folder.path().join(name)])?).try_map(|line| line.parse::<f64>());
        job.aggregate((Sum, Max)).run(&Cpu::new()?.with_threads(threads)?)
    };
    let plain = run("plain", text.as_bytes(), 1).unwrap();
    assert_eq!([1, 4].map(|threads| run("packed", &packed, threads).unwrap()), [plain; 2]);
    for cut in [1, 8, packed.len() / 2] {
        assert_refused(run("cut", &packed[..packed.len() - cut], 2), "it is truncated");
    }
}
