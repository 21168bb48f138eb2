//! Dated trades and swaptions through `book`, and `own_model`.

use std::process::Command;

use serde_json::Value;

use crate::book::objects;
use crate::program::{assert_refused, example, stdout};
use crate::reference;

fn book(flags: &str) -> Command {
    let mut command = example("book");
    command
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/reference"))
        .args(flags.split_whitespace());
    command
}

/// A number or a list of them, each with its standard error.
fn estimates(result: &Value, name: &str) -> Vec<(f64, f64)> {
    let list = |value: &Value| {
        value
            .as_array()
            .cloned()
            .unwrap_or(vec![value.clone()])
            .into_iter()
            .map(|x| x.as_f64().unwrap())
    };
    let stderr = if name == "price" { "stderr".into() } else { format!("{name}_stderr") };
    list(&result[name]).zip(list(&result[stderr])).collect()
}

/// Each of `columns` is within four standard errors and the row's own error. A Bermudan may be 0.2% low, and
/// its risks off by 2% of its largest of that kind.
fn check_table(name: &str, flags: &str, columns: &[&str]) {
    let (results, rows) =
        (objects(&stdout(&mut book(&format!("{name}.csv --json {flags}")))), reference::rows(name));
    assert_eq!(results.len(), rows.len());
    for (result, row) in results.iter().zip(&rows) {
        let is_bermudan = name == "hull_white" || row.text("product") == "bermudan";
        for &column in columns {
            let (found, truths) = (estimates(result, column), row.list(column));
            let largest = truths.iter().fold(0.0, |most, truth| truth.abs().max(most));
            assert_eq!(found.len(), truths.len());
            for ((found, stderr), truth) in found.into_iter().zip(truths) {
                let slack = match column {
                    "price" if is_bermudan && found < truth => 0.002 * truth,
                    "delta" | "rate_risks" | "volatility_risks" if is_bermudan => 0.02 * largest,
                    _ => 0.0,
                };
                assert!(
                    (found - truth).abs() <= 4.0 * stderr + row.number("error") + slack,
                    "{flags}: {column} of {result} for {row:?}"
                );
            }
        }
    }
}

fn check_tables(flags: &str) {
    check_table("dated", &format!("--market market.toml {flags}"), &["price"]);
    check_table(
        "dated",
        &format!("--market market.toml --greeks {flags}"),
        &["price", "delta", "rate_risks", "volatility_risks"],
    );
    check_table("hull_white", &format!("--product swaption {flags}"), &["price", "exposures"]);
}

#[test]
fn dated_trades_and_swaptions_have_their_reference_values() {
    check_tables("--paths 2^17");
    check_tables("--paths 2^16 --sequence sobol");
}

#[test]
#[ignore = "takes half a minute"]
fn dated_trades_and_swaptions_have_them_at_the_default_paths() {
    ["", "--sequence sobol", "--no-variance-reduction"].into_iter().for_each(check_tables);
}

#[test]
fn results_go_to_a_spreadsheet_with_the_total_and_with_text_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let [trades, results] = ["trades.csv", "results.csv"].map(|name| folder.path().join(name));
    let rows = "id;Product;Underlying;Kind;Strike;Dates;Quantity\n=1+1;European;ACME;Call;100,5;03.04.2027;-2\nb;Asian;ACME;Put;x;05.04.2027;1";
    std::fs::write(&trades, rows).unwrap();
    let run = |flags: &str| {
        book(&format!("--market market.toml --paths 1e4 --json {flags}"))
            .arg(&trades)
            .arg("--output")
            .arg(&results)
            .output()
            .unwrap()
    };
    assert!(String::from_utf8(run("").stderr).unwrap().contains("or pass --date-order dmy or mdy"));

    let output = run("--greeks --total --date-order dmy");
    let lines = objects(str::from_utf8(&output.stdout).unwrap());
    assert_eq!(
        (output.status.code(), &lines[2]["line"], &lines[2]["price"]),
        (Some(1), &"total".into(), &lines[0]["value"])
    );
    assert!(lines[2]["warnings"][0].as_str().unwrap().contains("not priced, and left out: 1"));
    let sheet: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_path(&results).unwrap().deserialize().map(Result::unwrap).collect();
    assert_eq!([&sheet[0]["id"], &sheet[2]["line"]], ["'=1+1", "total"]);
    assert!(sheet[1]["warnings"].contains("line 3, column strike"));
    let risk = lines[0]["rate_risks"][0].as_f64().unwrap();
    assert_eq!(
        [0, 2].map(|row| sheet[row]["rate_risks 2027-04-05"].parse::<f64>().unwrap()),
        [risk, -2.0 * risk]
    );
}

#[test]
fn book_needs_one_kind_of_market_and_keeps_its_inputs() {
    assert_refused(&mut book("dated.csv"), "--product");
    assert_refused(
        &mut book("dated.csv --market market.toml --product asian"),
        "cannot be used with",
    );
    assert_refused(&mut book("dated.csv --market dated.csv"), "dated.csv: line 1");
    let folder = tempfile::tempdir().unwrap();
    let market = folder.path().join("market.toml");
    std::fs::write(&market, include_str!("../reference/market.toml")).unwrap();
    assert_refused(
        book("dated.csv --market").arg(&market).arg("--output").arg(&market),
        "cannot be written",
    );
}

#[test]
fn own_model_has_a_barrier_and_a_bermudan_with_all_their_risks() {
    let output = stdout(example("own_model").args(["--paths", "2^13"]));
    let counts = ["gamma: ", "d/dvol_of_vol: ", "d/drate: ", "missing", "warning"]
        .map(|part| output.matches(part).count());
    assert_eq!(counts, [2, 2, 2, 0, 0], "{output}");
}
