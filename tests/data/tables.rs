//! Tables in and out, alone and on ranks.

use mithra::Precision;
use mithra::cluster::Ranks;
use mithra::data::{Cell, Cure, Decimal, Error, ErrorKind, InputFile, Output, Table, TableOptions};
use mithra::mining::{Dissimilarities, Points};

fn file(text: &str) -> InputFile {
    InputFile::memory("t.csv", text)
}

#[test]
fn each_doubt_names_the_method_that_settles_it() {
    let new = TableOptions::new;
    for (text, cure, settled, first) in [
        ("2021,2020\n500,9\n7,12", Cure::Header, new().with_header(true), [500.0, 7.0]),
        ("tenor,0.5,1\nUSD,4,5\nEUR,2,3", Cure::Header, new().with_header(true), [4.0, 2.0]),
        (
            "px,72,67\n2024-01-02,4,5\n2024-01-03,2,3",
            Cure::Header,
            new().with_header(true),
            [4.0, 2.0],
        ),
        ("<0.1\n4\n2", Cure::Header, new().with_header(true), [4.0, 2.0]),
        ("x,0.5,max\n1,2,3\n4,5,6", Cure::HasHeader, new().with_header(true), [1.0, 4.0]),
        ("a;b\n1.180;1\n2;3", Cure::Decimal, new().with_decimal(Decimal::Comma), [1180.0, 2.0]),
        ("zip,x\n901,1\n405,3", Cure::Columns, new().with_coordinates(["x"]), [1.0, 3.0]),
        ("#10 1 2\n#11 5 3", Cure::LabelsFirst, new().with_label("1"), [1.0, 5.0]),
    ] {
        let error = Table::open(file(text)).and_then(Table::columns).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("`TableOptions::with_") && !message.contains("--"), "{message}");
        assert_eq!(error.cure(), Some(cure), "{message}");
        assert_eq!(settled.open(file(text)).unwrap().columns().unwrap()[0], first);
    }
}

#[test]
fn numbers_beside_a_heading_of_dates_are_names() {
    for names in ["7203,6758,9984", "0.25,0.5,1"] {
        let table = Table::open(file(&format!("Date,{names}\n2024-01-02,1,2,3\n2024-01-03,4,5,6")));
        let table = table.unwrap();
        assert_eq!(table.names().join(","), names);
        assert_eq!(table.columns().unwrap()[0], [1.0, 4.0]);
    }
}

#[test]
fn empty_cell_of_a_lone_column_is_no_blank_line() {
    let read = |text| Table::open(file(text)).and_then(Table::columns);
    assert_eq!(read("ret\n0.1\n\"\"\n0.2").unwrap_err().line(), Some(3));
    assert_eq!(read("ret\n0.1\n\n0.2").unwrap(), [[0.1, 0.2]]);
    assert_eq!(read("a,b\n1,2\n\"\"\n3,5").unwrap(), [[1.0, 3.0], [2.0, 5.0]]);
}

#[test]
fn record_finds_a_column_as_the_file_writes_it_and_names_one_that_is_missing() {
    let sheet = mithra::data::Sheet::open(file("Zero Rate\n2%"), &["Zero Rate"], &[]).unwrap();
    let record = sheet.records().next().unwrap();
    assert_eq!(record.number("Zero Rate").unwrap(), 0.02);
    assert!(record.number("zero").unwrap_err().to_string().contains("zero is missing"));
}

#[test]
fn bad_cell_is_the_last_item_and_has_its_place_value_and_rule() {
    let mut table = Table::open(file("x,y\n1,2\n\n3,NaN\n5,6\n")).unwrap();
    let error = table.nth(1).unwrap().unwrap_err();
    assert_eq!((error.path(), error.line()), (Some("t.csv".as_ref()), Some(4)));
    let ErrorKind::Invalid { value, rule, .. } = error.kind() else { panic!("{error}") };
    assert_eq!((error.column(), &**value), (Some("y"), "\"NaN\""));
    assert_eq!(rule, "it must be a finite number");
    assert!(table.next().is_none());
}

#[test]
fn ranks_read_and_write_their_own_rows() {
    let body = String::from_iter((0..700).map(|i| format!("p{i},{}.5\n", i % 7)));
    let folder = tempfile::tempdir().unwrap();
    let (text, path) = (format!("name,x\n{body}"), folder.path().join("out.csv"));
    let copy = |text: &str, size| {
        Ranks::simulate(size, |ranks| {
            let output = Output::open_among(&path, &[], ranks)?;
            let read = Points::read_with(file(text), &TableOptions::new(), Precision::F64, ranks)?;
            let (part, labels) = (read.values.part(), read.labels.unwrap());
            output.write_table_in_parts(part, &["name", "x"], |row| {
                let point = read.values.get(part.range().start + row as u64).unwrap();
                [Cell::from(labels.get(row).unwrap()), point[0].into()]
            })
        })
    };
    for size in [1, 2, 5] {
        copy(&text, size).into_iter().for_each(Result::unwrap);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
        for outcome in copy(&format!("{text}Total,2450"), size) {
            assert!(outcome.unwrap_err().to_string().contains("line 702, the last, is labelled"));
        }
    }
}

#[test]
fn ranks_share_a_matrix_under_a_header_of_numbers() {
    let parts = Ranks::simulate(4, |ranks| {
        let matrix = file("1,2,3\n0,3,4\n3,0,5\n4,5,0");
        let read = Dissimilarities::read_with(matrix, &TableOptions::new(), ranks)?;
        Ok::<_, Error>(read.values.part().range())
    });
    assert!(parts.into_iter().flat_map(Result::unwrap).eq(0..3));
}

#[test]
fn distances_from_dot_products_in_f32_are_read() {
    let point = |i| {
        let mut draws = mithra::random::Draws::new(0, i);
        [(); 5].map(|()| 10.0 + draws.normal() as f32)
    };
    let points = Vec::from_iter((0..50).map(point));
    let distance = |x: &[f32; 5], y: &[f32; 5]| {
        let square = |x: &[f32; 5]| x.iter().rev().map(|a| a * a).sum::<f32>();
        let dot: f32 = x.iter().zip(y).map(|(a, b)| a * b).sum();
        (square(x) + square(y) - 2.0 * dot).max(0.0).sqrt()
    };
    assert!(points.iter().any(|x| distance(x, x) > 0.01));
    let row =
        |x| Vec::from_iter(points.iter().map(|y| distance(x, y).to_string())).join(",") + "\n";
    let read = Dissimilarities::read(file(&String::from_iter(points.iter().map(row))));
    assert_eq!(read.unwrap().values.count(), 50);
}

#[test]
fn ragged_row_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    std::fs::write(&path, "old").unwrap();
    let written = Output::open(&path, &[])
        .unwrap()
        .write_table(&["a", "b"], [&[1.0, 2.0][..], &[3.0]].map(Vec::from));
    assert!(written.unwrap_err().to_string().contains("a row's length is 1; it must be 2"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
}

#[test]
fn files_of_one_table_may_have_their_columns_in_any_order() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("0", "name,x,y\n"),
        ("1", "name,x,y\na,1,2\nb,3,4\n"),
        ("2", ""),
        ("3", "Y;name;X\n6,5;c;5\n"),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let columns = || Table::open(folder.path())?.columns();
    assert_eq!(columns().unwrap(), [[1.0, 3.0, 5.0], [2.0, 4.0, 6.5]]);
    for (text, message) in [
        ("name,x,z\nd,1,2\n", "4: it has the numbers [\"x\", \"z\"]"),
        ("name,x,y\nd,1,2\ne,1,\n", "4: line 3"),
    ] {
        std::fs::write(folder.path().join("4"), text).unwrap();
        let error = columns().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn grid_may_start_after_empty_columns() {
    for text in [",time,90,110\n,1,0.2,0.3\n", ",,,90,110\n,,,,\n,,1,0.2,0.3\n"] {
        let grid = mithra::data::Grid::read(InputFile::memory("vols.csv", text)).unwrap();
        assert_eq!([grid.rows, grid.columns, grid.values], [&[1.0][..], &[90., 110.], &[0.2, 0.3]]);
    }
}

#[test]
fn grid_whose_rows_have_lost_their_headings_is_refused() {
    let file = InputFile::memory("vols.csv", ",90,100,110\n,0.2,0.3,0.4\n");
    assert!(mithra::data::Grid::read(file).unwrap_err().to_string().contains("the row's heading"));
}
