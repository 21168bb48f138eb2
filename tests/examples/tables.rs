//! Files of points, distances and sequences that are easy to misread.

use serde_json::{Value, json};

use crate::mining::{folder, result, run, save};
use crate::program::{assert_refused, script};

const CASES: &str = "$GOLDEN/../cases";

/// Asserts the mean of the points in each text.
#[track_caller]
fn assert_means(cases: &[(&str, &str, Value)]) {
    let folder = folder();
    for (text, flags, mean) in cases {
        save(&folder, "t.csv", text);
        let found = result(&folder, &format!("kmeans t.csv --k 1 {flags}"));
        assert_eq!(&found["centres"][0], mean, "{text}");
    }
}

#[track_caller]
fn assert_messages(cases: &[(&str, &str)]) {
    let folder = folder();
    for (text, message) in cases {
        save(&folder, "t.csv", text);
        assert_refused(&mut script(&folder, "kmeans t.csv --k 1"), message);
    }
}

#[test]
fn hard_point_files_are_read_or_name_their_doubt() {
    let folder = folder();
    for (file, message) in [
        ("years.csv", "--header"),
        ("thousands.csv", "line 3, column \"umsatz\": the cell is \"1.180\"; that is ambiguous"),
        ("totals.csv", "line 6 is labelled as a total"),
        ("hash_labels.txt", "line 1 starts with \"#10\""),
    ] {
        let command = format!("kmeans {CASES}/points_{file} --k 2");
        assert_refused(&mut script(&folder, &command), message);
    }
    for (file, sizes, first) in [
        ("years.csv --header yes", [2, 2], [1.45, 2.55]),
        ("ids.csv", [2, 2], [1.45, 2.5]),
        ("thousands.csv --decimal comma", [2, 2], [1065.0, 800.0]),
        ("hash_labels.txt --label 1", [2, 2], [1.5, 2.5]),
        ("time_course.tsv", [2, 2], [1.05, 2.1]),
        ("far_off.csv --precision f32", [3, 3], [1_700_000_002.0, 1.0]),
    ] {
        let found = result(&folder, &format!("kmeans {CASES}/points_{file} --initial-rows 0,3"));
        let near = |i: usize| (found["centres"][0][i].as_f64().unwrap() - first[i]).abs() < 1e-9;
        assert!(found["sizes"] == json!(sizes) && near(0) && near(1), "{file}: {found}");
    }
    let far = format!("kmeans {CASES}/points_far_off.csv --k 2 --precision f32 --plot p.svg");
    assert_eq!(result(&folder, &far)["sizes"], json!([3, 3]));
    assert!(run(&folder, "cat p.svg").contains("1700000020"));
}

#[test]
fn header_of_numbers_is_never_a_point() {
    assert_means(&[
        ("name,0.5,1.5\na,1,2\nb,3,4\n", "", json!([2.0, 3.0])),
        ("sample_id,400,410\n7,1,2\n9,3,4\n", "", json!([2.0, 3.0])),
        ("gene,0,1,ctrl\na,1,2,3\nb,3,4,5\n", "", json!([2.0, 3.0, 4.0])),
        ("group,1,2\nother,2,3\ngroup,3,1\n", "", json!([2.0, 2.0])),
        ("2019,2020\n2001,2003\n1998,2007\n", "", json!([2006.0, 2010.0])),
        ("0,1,2\n3,4,5\n6,7,8\n", "", json!([3.0, 4.0, 5.0])),
        ("id_1,1,2\nid_2,3,4\n", "", json!([2.0, 3.0])),
        ("1,2,3\n4,5,6\n7,8,9\n", "", json!([4.0, 5.0, 6.0])),
    ]);
    assert_messages(&[
        ("2021,2020\n500,90000\n7000,12\n", "--header"),
        ("0,1,2\n5,1,0\n0,3,9\n", "--header"),
        ("0,1,2,3,4\n0,0,5,13,9\n0,3,13,15,10\n", "--header"),
        (",1.5,9.5,2\nb,3,4,5\n", "--header"),
        ("1,10,100\n1.5,20.5,3\n90.5,2,300\n", "--header"),
        ("400.5,401.7,403.1\n1,2,3\n3,1,2\n2,3,1\n", "--header"),
        ("dose,0.5,5,max\na,1,2,3\nb,3,4,5\n", "--header yes"),
        ("Readings\n7;2\n3;4\n5;6\n", "could be a header or a title"),
        (
            &format!("0,1,2\n{}0,1,2\n", "0.5,2,3\n".repeat(300)),
            "line 302 could be the header again",
        ),
    ]);
}

#[test]
fn whole_numbers_with_a_comma_between_are_not_taken_for_decimals() {
    let rows = "25,3\n30,11\n60,12\n61,40\n";
    assert_messages(&[
        (&format!("age,2020\n{rows}"), "--header yes"),
        (&format!("NA,2\n{rows}"), "line 1, column 1: the cell is \"NA\""),
        (&format!("Ages\n{rows}"), "could be one number or 2; say --decimal"),
    ]);
    assert_means(&[
        (&format!("age,2020\n{rows}"), "--header yes", json!([44.0, 16.5])),
        (&format!("Ages\n{rows}"), "--decimal point --header no", json!([44.0, 16.5])),
        ("x\n1,5\n2,5\n", "--decimal comma", json!([2.0])),
        ("x\n1,5\n2,5\n", "--header yes", json!([2.0])),
        ("x\n1,5\n2\n2,5\n", "", json!([2.0])),
        ("x\n1,0625\n2,9375\n", "", json!([2.0])),
        ("\"x\"\n\"1\",5\n\"2\",7\n", "", json!([6.0])),
    ]);
}

#[test]
fn identifiers_are_no_coordinates() {
    for name in ["Customer ID", "customerId", "CustomerID", "id_client", "#"] {
        assert_means(&[(&format!("{name},x\n10001,1\n52002,3\n"), "", json!([2.0]))]);
    }
    assert_means(&[
        ("user_id,x\n10001.0,1\n52002.0,3\n", "", json!([2.0])),
        ("x,shop_id,user_id\n1,7,100\n3,7,200\n", "", json!([2.0])),
        ("pipe_ID,humid\n1.5,40\n2.5,40\n", "", json!([2.0, 40.0])),
        ("order_no,x\n901,1\n405,3\n", "--label order_no", json!([2.0])),
        ("order_no,x\n901,1\n405,3\n", "--coordinates x,1", json!([2.0, 653.0])),
        ("target,x,y\n1,2,5\n3,4,5\n", "--coordinates target,x", json!([2.0, 3.0])),
        ("gene,x\nNM_1.2,1\nNM_3.1,3\n", "", json!([2.0])),
        ("acid,valid,customers\n1,2,3\n3,4,5\n", "", json!([2.0, 3.0, 4.0])),
        ("od,id\n30,22.25\n32,22.75\n", "--coordinates od,id", json!([31.0, 22.5])),
        ("x,,y\n1,,2\n3,,4\n", "", json!([2.0, 3.0])),
    ]);
    assert_messages(&[
        ("order_no,x\n901,1\n405,3\n", "column \"order_no\" could identify the rows"),
        ("date,x\n45293,1\n45293,3\n", "column \"date\""),
        ("userid,x\n901,1\n405,3\n", "--coordinates"),
        ("od,id,length\n30,22.1,5\n32,22.3,6\n", "column \"id\" could identify"),
        ("mass,x\n12 kg,1\n14 kg,3\n", "line 2, column \"mass\""),
        ("lead,x\n<0.1,1\n<0.1,3\n0.4,5\n", "line 2, column \"lead\""),
    ]);
    for name in ["customer", "Account", "patient", "Kundennummer"] {
        assert_messages(&[(&format!("{name},x\n10001,1\n52002,3\n"), "could identify the rows")]);
    }
    let named =
        "printf 'name,customer_id,x\\nAnn,7,1\\n' | kmeans /dev/stdin --k 1 --output o >&2; cat o";
    assert_eq!(run(&folder(), named), "label,cluster\nAnn,0\n");
}

#[test]
fn thousands_mark_follows_the_other_numbers_or_is_asked_for() {
    assert_means(&[
        ("a;b\n1.180;0,5\n820;1,5\n", "", json!([1000.0, 1.0])),
        ("a;b\n1.250;0.5\n2;1.5\n", "", json!([1.625, 1.0])),
        ("a;b\n1.180;1.000.000\n820;0\n", "", json!([1000.0, 500_000.0])),
        ("-5 -6\n100 200\n301 403\n", "", json!([132.0, 199.0])),
        ("a,b\n1.250,1\n2,3\n", "", json!([1.625, 2.0])),
        ("1.250\t2.500\n3.750\t1.500\n", "", json!([2.5, 2.0])),
        ("a;b\n1.250e+00;1\n2;3\n", "", json!([1.625, 2.0])),
        ("a;b\n1.250;1\n2;3\n", "--decimal point", json!([1.625, 2.0])),
    ]);
    let late = format!("a\tb\n{}1.180\t5\n", "1\t2\n".repeat(40_000));
    assert_messages(&[
        ("a\tb\n950\t700\n1.180\t900\n", "--decimal"),
        ("a\n950\n1.180\n", "--decimal"),
        ("a;b\n1.180;2.500\n3.100;4.000\n", "--decimal"),
        ("a;b;c\n1.180;0,5;52.52\n", "--decimal"),
        (&late, "line 40002"),
    ]);
}

#[test]
fn summary_rows_are_refused_wherever_they_are() {
    let body = "a,1,20\nb,2,30\nc,10,11\nd,11,12\n";
    assert_messages(&[
        (&format!("n,x,y\nTotal,24,73\n{body}"), "line 2 is labelled as a total"),
        (&format!("n,x,y\nMittelwert,6,18\n{body}"), "line 2 is labelled"),
        (&format!("n,x,y\n{body}Total sales,24,73\nSpread,10,19\n"), "line 6 is labelled"),
        (&format!("n,x,y\n{body}Min,1,11\nMedian,6,16\nMax,11,30\n"), "line 7 is labelled"),
        (&format!("n,x,y\n{body}All,24,73\n"), "line 6, the last,"),
        (&format!("n,x,y\n{body},24,73\n"), "line 6 is the total of the rows above"),
        (&format!("n,x,y\n{body}Overall,6,18.25\n"), "line 6, the last,"),
        (&format!("n,x,y\n{body},24,73\n,6,18.25\n"), "line 6 is the total"),
        (&format!("n,x,y\n{body},6,18.3\n,24,73\n"), "line 7 is the total"),
        ("n,x\na,1\nb,2\nN Total,3\nc,10\nd,20\nS Total,30\nGrand Total,33\n", "line 4 is"),
    ]);
    assert_means(&[
        ("n,x\na,10\nTotal,4\nb,16\n", "", json!([10.0])),
        ("n,x\ngood,1\naverage,2\naverage,3\n", "", json!([2.0])),
        ("n,x\nAnn,1\nBob,2\nMax,9\n", "", json!([4.0])),
    ]);
}

#[test]
fn comments_are_skipped_and_rows_that_start_like_them_are_not() {
    assert_means(&[
        ("#x y\n#1.0 9.0\n1 2\n# 5 5\n#made in 2020\n3 4\n", "", json!([2.0, 3.0])),
        ("# seed, 5\nx,y\n1,2\n# 7,7\n3,4\n", "", json!([2.0, 3.0])),
        ("#10,1,2\n#11,2,3\nc,3,4\n", "", json!([2.0, 3.0])),
        ("name,kind,x\n# 1,red,1\nb,red,2\nc,blue,6\n", "", json!([3.0])),
    ]);
    assert_messages(&[
        ("name,x,y\nb,1,2\n# 1,3,NA\nc,3,4\n", "line 3"),
        ("x,y\n#1.5,2\n#2.5,2\n3,4\n", "A comment starts with # and a space"),
        ("a 1 2\n#b 2 3\nc 3 4\n", "line 2 starts with \"#b\""),
    ]);
}

#[test]
fn distances_with_rounding_noise_are_read() {
    let folder = folder();
    for file in ["rounded_diagonal", "f32"] {
        let read = format!("{CASES}/distances_{file}.csv");
        let clean = format!(
            "awk -F, -v OFS=, '{{ for (i = 1; i <= NF; i++) $i = i == NR ? 0 : sprintf(\"%.5f\", $i) }} 1' {read}"
        );
        run(&folder, &format!("{clean} > clean.csv; sed '1s/,[^,]*/&e-1/' {read} > skewed.csv"));
        let [noisy, clean] = [&read, "clean.csv"].map(|path| {
            result(&folder, &format!("mds --dissimilarities {path}"))["raw_stress"]
                .as_f64()
                .unwrap()
        });
        assert!((noisy - clean).abs() < 1e-4, "{noisy} {clean}");
        assert_refused(&mut script(&folder, "mds --dissimilarities skewed.csv"), "symmetric");
    }
}

#[test]
fn matrix_that_is_out_of_shape_names_the_cause() {
    let folder = folder();
    for (text, message) in [
        (",3.5,4.5\n3.5,0,5\n4.5,5,0\n", "line 1, column 1: the cell is empty"),
        (",b,a,c\na,1,0,2\nb,0,1,3\nc,3,2,0\n", "must be in one order"),
        ("```csv\nn,a,b\na,0,1\nb,1,0\n```\n", "line 5: the number of cells is 1"),
        ("n,a,b\na,0,1\nb,1,0\nTotal,1,1\n", "no row or column of totals"),
    ] {
        save(&folder, "d.csv", text);
        assert_refused(&mut script(&folder, "mds --dissimilarities d.csv"), message);
    }
}

#[test]
fn fastq_scores_as_its_reads_do_whatever_their_qualities() {
    let folder = folder();
    // Twenty matches, at 5 each.
    for edit in ["", "s/^[#;]/@/", "s/^[#;]/+/", "s/^[#;]/>/", "s/^@read/# note\\n&/", "s/$/\r/"] {
        let command = format!("sed '{edit}' {CASES}/quality.fastq > q; align q");
        assert_eq!(run(&folder, &command), "read1\tread2\t100\n", "{edit}");
    }
}

#[test]
fn own_output_reads_back_with_the_same_names() {
    let folder = folder();
    let names = |file: &str| {
        let mut reader = csv::Reader::from_path(folder.path().join(file)).unwrap();
        Vec::from_iter(reader.records().map(|row| row.unwrap()[0].to_owned()))
    };
    let assert_names = |fasta: &str, expected: &[&str]| {
        let steps = [
            &format!("align {fasta} --output d.csv"),
            "mds --dissimilarities d.csv --output m.csv",
            "gtm m.csv --output g.csv",
            "kmeans g.csv --k 2 --output k.csv",
        ];
        run(&folder, &steps.join("; "));
        for file in ["d.csv", "m.csv", "g.csv", "k.csv"] {
            assert_eq!(names(file), expected, "{file}");
        }
    };
    assert_names(&format!("{CASES}/odd_names.fasta"), &["3E12", "group", "'=1+1", "total"]);
    assert!(run(&folder, "head -1 d.csv").contains(",'=1+1,"));
    assert!(run(&folder, &format!("align {CASES}/odd_names.fasta")).contains("\n'=1+1\ttotal\t"));
    let sequences = ["ACGTACGTAC", "ACGTTCGTAC", "TTGTACGTAA", "ACGGGGGTAC"];
    for (given, written) in [
        (["1", "2", "3", "4"], None),
        (["0.5", "007", "1,5", "-2"], None),
        (["name", "id", "label", "sum"], None),
        (["NA", "null", "?", "nan"], None),
        (["gi|12|34|", "5|6", "7;8", "\"a"], None),
        (["#1", "'=2", "-inf", "'x"], Some(["'#1", "''=2", "'-inf", "'x"])),
    ] {
        let records =
            given.iter().zip(sequences).map(|(name, bases)| format!(">{name}\n{bases}\n"));
        save(&folder, "a.fasta", String::from_iter(records));
        assert_names("a.fasta", &written.unwrap_or(given));
    }
}
