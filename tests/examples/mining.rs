//! `kmeans`, `mds`, `gtm` and `align`, on files as people save them.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::program::{assert_refused, script, stdout};
use crate::reference;

pub fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "cp $GOLDEN/../reference/iris_points.csv iris.csv");
    folder
}

pub fn run(folder: &TempDir, text: &str) -> String {
    stdout(&mut script(folder, text))
}

pub fn result(folder: &TempDir, command: &str) -> Value {
    serde_json::from_str(&run(folder, &format!("{command} --json"))).unwrap()
}

pub fn save(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) {
    std::fs::write(folder.path().join(name), bytes).unwrap();
}

#[test]
fn kmeans_gives_the_reference_clusters_and_reports_a_cap() {
    let (folder, case) = (folder(), reference::rows("kmeans").remove(1));
    let command =
        format!("kmeans iris.csv --initial-rows {}", case.text("initial_rows").replace(' ', ","));
    let found = result(&folder, &format!("{command} --output out.csv"));
    assert_eq!(
        (&found["iterations"], &found["sizes"], &found["converged"]),
        (&json!(6), &json!([50, 62, 38]), &json!(true))
    );
    assert!((found["inertia"].as_f64().unwrap() - case.number("inertia")).abs() < 1e-10);
    assert_eq!(run(&folder, "xargs < out.csv"), format!("cluster {}\n", case.text("labels")));

    let capped = result(&folder, &format!("{command} --max-rounds 2 --checkpoint fit"));
    assert_eq!((&capped["iterations"], &capped["converged"]), (&json!(2), &json!(false)));
    let resumed = result(&folder, &format!("{command} --checkpoint fit --threads 3"));
    assert_eq!(
        (&resumed["resumed_iterations"], &resumed["centres"]),
        (&json!(2), &found["centres"])
    );
    assert_refused(
        &mut script(&folder, &format!("sed -i 9d iris.csv; {command} --checkpoint fit")),
        "another job",
    );
}

#[test]
fn point_files_as_people_save_them_give_the_clean_files_bits() {
    let folder = folder();
    let clean = result(&folder, "kmeans iris.csv --k 3")["centres"].clone();
    for saved in [
        "tail -n +2 iris.csv",
        "tail -n +2 iris.csv | sed 's/$/,setosa/'",
        "sed '1s/^/Id,/; 2,$s/^/7,/; s/$/\r/' iris.csv",
        "sed 's/,/;/g; s/\\./,/g' iris.csv",
        "echo '# a b c d'; tail -n +2 iris.csv | sed 's/,/   /g; s/^/ /'",
        "echo ,0,1,2,3; tail -n +2 iris.csv | nl -v0 -w1 -s,",
        "echo 0,1,2,3; tail -n +2 iris.csv",
        "printf 'Irises\\n\\n'; sed 's/[^,]*/ \"&\" /g; s/$/,/' iris.csv; echo ,,,",
        "sed 's/,/\\t/g' iris.csv | iconv -t UTF-16",
        "head -50 iris.csv; head -1 iris.csv; tail -n +51 iris.csv | tr '\\n' '\\r'",
    ] {
        assert_eq!(
            result(&folder, &format!("({saved}) | kmeans /dev/stdin --k 3"))["centres"],
            clean,
            "{saved}"
        );
    }
}

#[test]
fn no_row_or_column_is_misread_in_silence() {
    let folder = folder();
    for (text, flags, centre) in [
        ("\"V1\" \"V2\"\n\"1\" 0.5 1\n\"2\" 1.5 2\n", "", json!([1.0, 1.5])),
        ("x\n1,5\n2,25\n3,75\n", "--decimal comma", json!([2.5])),
        ("x y\n1,5 2,5\n3,5 4,5\n", "", json!([2.5, 3.5])),
        ("x,y\n1,5\n3,7\n", "", json!([2.0, 6.0])),
        ("value\n1\n2\n", "", json!([1.5])),
        ("1,2\n1.5,2\n5,8\n", "", json!([2.5, 4.0])),
        ("id,1.5,2\nde,3,4\nfr,4.5,6\n", "", json!([3.0, 4.0])),
        (",0\n0,1.5\n1,2.5\n", "", json!([2.0])),
        ("0,1,label\n5,3.5,0\n4,3,1\n", "", json!([4.5, 3.25])),
        ("name,x\n# 1,3\nb,2\nc,4\n", "", json!([3.0])),
        ("sep=;\n1;2\n3;4\n", "", json!([2.0, 3.0])),
        ("land,2019,2020\nfr,1.5,2.5\nde,3.5,4.5\n", "--header yes", json!([2.5, 3.5])),
    ] {
        save(&folder, "t.csv", text);
        assert_eq!(
            result(&folder, &format!("kmeans t.csv --k 1 {flags}"))["centres"][0],
            centre,
            "{text}"
        );
    }
    for (text, message) in [
        ("land,2019,2020\nfr,1.5,2.5\nde,3.5,4.5\n", "--header"),
        ("name,x,y\na,NA,NA\nb,3,4\nc,5,6\n", "line 2"),
        ("a,NA,NA\nb,3,4\nc,5,6\n", "line 1"),
        ("x,y\n1.5x,2.5x\n3,4\n5,6\n", "line 2"),
    ] {
        save(&folder, "t.csv", text);
        assert_refused(&mut script(&folder, "kmeans t.csv --k 1"), message);
    }
    save(&folder, "t.csv", "n,y\n1,9\n,\n2,4\n3,7\n4,1\n");
    let input = result(&folder, "kmeans t.csv --k 1")["input"].to_string();
    assert!(
        input.contains("1 empty or other lines skipped")
            && input.contains("seems to number the rows"),
        "{input}"
    );
}

#[test]
fn sigterm_saves_the_rounds_done() {
    let folder = folder();
    let fit = "mds iris.csv --checkpoint fit --checkpoint-every 1000";
    let interrupted = format!(
        "{fit} --steps 999999999 & until [ -s fit ]; do sleep 0.01; done; sleep 0.2; kill $!; wait $!"
    );
    assert_refused(&mut script(&folder, &interrupted), "interrupted; fit has the rounds");
    // Only a file with more than the first round is past this cap.
    assert_refused(
        &mut script(&folder, &format!("{fit} --steps 1")),
        "that the checkpoint has done",
    );
}

#[test]
fn version_1_checkpoints_from_a_default_start_are_resumed() {
    let folder = folder();
    for (name, flags) in [("mds", ""), ("gtm", ""), ("kmeans", "--k 5 --precision f32")] {
        let command = format!("{name} iris.csv {flags} --output");
        run(&folder, &format!("cp $GOLDEN/../cases/iris_{name}.ckpt fit; {command} fresh"));
        let resumed = result(&folder, &format!("{command} resumed --checkpoint fit"));
        assert_eq!(resumed["resumed_iterations"], 2, "{name}");
        run(&folder, "cmp fresh resumed");
    }
}

#[test]
fn version_1_checkpoints_from_a_start_that_has_changed_are_resumed() {
    let folder = folder();
    // They are what version 0.1.0 gave after four rounds.
    for (name, field, expected) in
        [("mds", "raw_stress", 11178142.302364353), ("gtm", "log_likelihood", -46442.08587830571)]
    {
        run(&folder, &format!("cp $GOLDEN/../cases/digits_{name}.ckpt fit"));
        let fit = |rounds| {
            let points = "$GOLDEN/../reference/digits_points.csv";
            result(&folder, &format!("{name} {points} --checkpoint fit --max-rounds {rounds}"))
        };
        assert_eq!(fit(3)["resumed_iterations"], 2);
        let last = fit(4);
        assert_eq!((&last["resumed_iterations"], &last[field]), (&json!(3), &json!(expected)));
    }
}

#[test]
fn bad_point_files_name_the_place() {
    let folder = folder();
    for (edit, message) in [
        ("4s/,[^,]*$//", "line 4: the number of cells is 3"),
        ("2s/$/,1/", "line 2: the number of cells is 5"),
        ("9s/^[^,]*//", "line 9, column \"x0\": the cell is empty"),
        ("2s/3.5/NaN/", "line 2, column \"x1\": the cell is \"NaN\""),
        ("1d; 2s/3.5/3.5x/", "line 1, column 2"),
        ("2,$d", "no numbers"),
        ("s/^/a,/; $s/^a/Total/", "line 151, the last, is labelled as a total"),
        ("4,$d", "k is 3; it must be from 1 to 2"),
    ] {
        assert_refused(
            &mut script(&folder, &format!("sed '{edit}' iris.csv > bad.csv; kmeans bad.csv --k 3")),
            message,
        );
    }
    assert_refused(
        &mut script(
            &folder,
            "(cat iris.csv; seq -f %g,2,3,4 99999; echo 1,2,3) > long.csv; gtm long.csv",
        ),
        "line 100151:",
    );
    assert_refused(&mut script(&folder, "gtm iris.csv --output ./iris.csv"), "is an input");
    assert_refused(
        &mut script(&folder, "seq 3000000 > many.csv; mds many.csv"),
        "interpolation, as with --sample",
    );
}

#[test]
fn mds_takes_exactly_the_reference_steps_with_any_header() {
    let (folder, step) = (folder(), reference::rows("smacof").remove(2));
    let rows = Vec::from_iter(
        reference::rows("smacof_input")
            .into_iter()
            .filter(|row| row.text("case") == step.text("case")),
    );
    let table = |column| {
        String::from_iter(rows.iter().map(|row| row.text(column).replace(' ', ",") + "\n"))
    };
    save(&folder, "x.csv", table("initial_position"));
    let command =
        format!("mds --dissimilarities d.csv --initial x.csv --steps {}", step.text("steps"));
    for header in ["", "a,b,c,d,e,f,g,h,i,j\n", "0,1,2,3,4,5,6,7,8,9\n", "1,2,3,4,5,6,7,8,9,10\n"] {
        save(&folder, "d.csv", header.to_owned() + &table("dissimilarities"));
        let found = result(&folder, &command);
        assert!(
            (found["raw_stress"].as_f64().unwrap() / step.number("raw_stress") - 1.0).abs() < 1e-11,
            "{header}"
        );
    }
    for (matrix, message) in [
        ("0,1\n2,0\n", "symmetric"),
        ("0,-1\n-1,0\n", "row 0, column 1"),
        ("0,1,2\n1,0,2\n", "square"),
    ] {
        save(&folder, "d.csv", matrix);
        assert_refused(&mut script(&folder, "mds --dissimilarities d.csv"), message);
    }
}

#[test]
fn labels_stay_text_in_tables_and_plots() {
    let folder = folder();
    run(
        &folder,
        "sed '1s/$/,kind/; 2,70s/$/,=1+1/; 71,$s/$/,\"<b>\\&,\\x01\"/' iris.csv > labelled.csv",
    );
    for command in ["gtm", "gtm --sample 40", "mds --dimensions 3", "mds --sample 40"] {
        run(&folder, &format!("{command} labelled.csv --output out.csv --plot out.svg"));
        let (table, plot) = (run(&folder, "cat out.csv"), run(&folder, "cat out.svg"));
        assert!(
            table.lines().count() == 151
                && table.contains("\n'=1+1,")
                && table.contains("\n\"<b>&,"),
            "{table}"
        );
        assert!(
            plot.matches("<circle").count() == 152
                && plot.contains("&lt;b&gt;&amp;")
                && !plot.contains('\u{1}')
        );
    }
}

#[test]
fn fasta_as_people_save_it_gives_each_pair_once() {
    let folder = folder();
    save(&folder, "a.fasta", ">one first\nACGTACGT\nNNAC\n>\"two\"\nacgtacgt\n\n>three\nCCCC");
    let expected = "{\"a\":\"one\",\"b\":\"\\\"two\\\"\",\"score\":32}\n{\"a\":\"one\",\"b\":\"three\",\"score\":4}\n{\"a\":\"\\\"two\\\"\",\"b\":\"three\",\"score\":4}\n";
    for saved in
        ["cat", "gzip", "sed 's/$/\r/'", "tr '\\n' '\\r'", "iconv -t UTF-16", "cat <(echo) -"]
    {
        let command = format!(
            "({saved}) < a.fasta > b; align b --match 4 --mismatch -5 --gap-open 8 --gap-extend 2 --json"
        );
        assert_eq!(run(&folder, &command), expected, "{saved}");
    }
    for (text, message) in [
        (">a\nACGT\n>b\nACJT", "record 2 (\"b\"): residue 3 is 'J'"),
        (">a\nA\n>b", "no residues"),
        (">a\nA\n>a\nC", "that name"),
        ("ACGT", "not FASTA"),
    ] {
        save(&folder, "bad", text);
        assert_refused(&mut script(&folder, "align bad"), message);
    }
}

#[test]
fn documented_pipeline_finds_the_families() {
    let (folder, manual) = (folder(), include_str!("../../docs/iteration.md"));
    let commands = manual.split("```").find(|block| block.contains("families >")).unwrap();
    run(&folder, commands.strip_prefix("sh").unwrap());
    // Each family's letter goes with one cluster, and each cluster with one family.
    let pairs = run(
        &folder,
        "tail -n +2 clusters.csv | sed 's/_[0-9]*//' | sort -u | tee pairs | wc -l; cut -d, -f2 pairs | sort -u | wc -l",
    );
    assert_eq!(Vec::from_iter(pairs.split_whitespace()), ["4", "4"]);
}
