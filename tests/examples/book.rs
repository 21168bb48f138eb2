//! The reference tables through `book`, and files as people save them.

use std::process::{Command, Output};

use serde_json::Value;

use crate::program::{assert_refused, example, stdout};
use crate::reference;

pub fn objects(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Prices a table. Each row is within four standard errors, its own error and `bias` times its
/// price; or else it is out of reach of sampling, and warns.
fn check_table(name: &str, column: &str, bias: f64, flags: &str) {
    let product = name.replace("_rebate", "").replace('_', "-");
    let mut command = example("book");
    command.arg(format!("{}/reference/{name}.csv", env!("CARGO_MANIFEST_DIR")));
    command.args(["--json", "--product", &product]).args(flags.split_whitespace());
    let (results, rows) = (objects(&stdout(&mut command)), reference::rows(name));
    assert_eq!(results.len(), rows.len());
    for (result, row) in results.iter().zip(rows) {
        let (price, stderr) = (row.number(column), result["stderr"].as_f64().unwrap());
        let own_error = if ["american", "barrier_rebate"].contains(&name) { 1e-7 } else { 1e-9 };
        let near = (result["price"].as_f64().unwrap() - price).abs()
            <= 4.0 * stderr + own_error + bias * price;
        let out_of_reach = name == "european" && row.number("payoff_stddev") > 100.0 * price;
        let warned = result["warnings"].to_string().contains("cannot be trusted");
        assert!(if out_of_reach { warned } else { near }, "{flags}: {result} for {row:?}");
    }
}

fn check_tables(flags: &str) {
    for name in ["european", "barrier", "barrier_rebate", "barrier_discrete", "basket"] {
        check_table(name, "price", 0.0, flags);
    }
    check_table("asian", "arithmetic_price", 0.0, flags);
    check_table("merton", "price", 0.0, flags);
    check_table("heston", "price", 0.002, flags);
    check_table("american", "price", 0.003, flags);
}

#[test]
fn every_reference_table_is_priced() {
    check_tables("--paths 2^17");
}

#[test]
fn every_reference_table_is_priced_on_sobol_with_greeks() {
    check_tables("--paths 2^15 --sequence sobol --greeks");
}

#[test]
#[ignore = "takes minutes"]
fn every_reference_table_is_priced_by_every_method_at_the_default_paths() {
    for flags in
        ["", "--no-variance-reduction", "--greeks", "--sequence sobol", "--sequence niederreiter"]
    {
        check_tables(flags);
    }
}

const HEADER: &str = "kind,spot,strike,rate,dividend,volatility,expiry";
const CLEAN: &str = "call,1250.5,1200,0.05,0,0.2,1\nput,42,40,-0.0075,0.011,0.35,0.5";

fn with_file<T>(bytes: impl AsRef<[u8]>, flags: &str, run: impl FnOnce(&mut Command) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("trades.csv"), bytes).unwrap();
    let mut command = example("book");
    command.current_dir(&folder).args(["trades.csv", "--product", "european", "--paths", "4000"]);
    run(command.args(flags.split_whitespace()))
}

fn prices(bytes: impl AsRef<[u8]>, flags: &str) -> Vec<Value> {
    let output = with_file(bytes, &format!("--json {flags}"), stdout);
    objects(&output).iter().map(|result| result["price"].clone()).collect()
}

#[test]
fn files_as_people_save_them_give_the_clean_files_bits() {
    let (clean, semicolons) = (format!("{HEADER}\n{CLEAN}\n"), HEADER.replace(',', ";"));
    let german =
        format!("{semicolons}\ncall;1.250,50;1200;5 %;0;0,2;1\nput;42;40;-0,75%;1,1%;0,35;0,5\n");
    let utf16 = |order: fn(u16) -> [u8; 2], start: &str| {
        Vec::from_iter(
            format!("{start}{}", clean.replace(',', "\t")).encode_utf16().flat_map(order),
        )
    };
    let expected = prices(&clean, "");
    for bytes in [
        format!("\u{FEFF}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace('\n', "\r").trim().into(),
        [b"Caf\xE9 desk, Q3\n\n", clean.as_bytes()].concat(),
        utf16(u16::to_le_bytes, "\u{FEFF}"),
        utf16(u16::to_be_bytes, "\u{FEFF}"),
        utf16(u16::to_le_bytes, ""),
        format!("sep=;\n{german}").into(),
        german.into(),
        format!("{HEADER},note\ncall, \"1,250.50\" ,1200,0.05,0,0.2,1,5\" pipe\nput,42,40,-0.0075,0.011,0.35,0.5").into(),
        format!("Title\n{HEADER},note\n{},\"a \"\"b\"\"\n,,,,,,,,,c\"", CLEAN).into(),
        utf16(u16::to_le_bytes, "€ desk\n"),
        clean.to_uppercase().replace(',', " , ").replace('\n', "\n,,,,,,\n\n").into(),
        format!("note,{HEADER},\n\"two\nlines, quoted\",Call,\"1,250.50\",\"1,200\",5%,0%,20%,1.0,\n,put,$42,4e1,(0.0075),.011,35%,0.500,\n").into(),
    ] {
        assert_eq!(prices(&bytes, ""), expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn trades_result_depends_neither_on_other_rows_nor_on_the_backend() {
    let (both, second) =
        (format!("{HEADER}\n{CLEAN}"), format!("{HEADER}\n{}", CLEAN.lines().nth(1).unwrap()));
    assert_eq!(prices(&both, "")[1..], prices(second, "--backend serial"));
    assert_ne!(prices(&both, "--seed 1"), prices(&both, ""));
}

#[test]
fn bad_rows_are_named_and_the_others_are_priced() {
    let rows = [
        ("call;100;100;0,05;0;-0,2;1", "line 3, column volatility: volatility is -0.2"),
        ("call;1.250;100;5%;0;20%;1", "line 4, column spot: spot is \"1.250\"; that is ambiguous"),
        (
            "call;100;n/a;0,05;0;0,2;1",
            "line 5, column strike: strike is \"n/a\"; it must be a number",
        ),
        ("call;100;100;0,05;0;0,2", "line 6, column expiry: expiry is empty"),
        ("call;100;100;0,05;0;0,2;1;7", "line 7: the number of cells is 8"),
        ("swap;100;100;0,05;0;0,2;1", "line 8, column kind"),
        ("call;1,2,3;100;0,05;0;0,2;1", "line 9, column spot"),
        ("call;100;100;90000%;0;0,2;1", "line 10: its payoffs overflow"),
    ];
    let text = format!(
        "{}\n\n{}\ncall;100;100;0,05;0;0,2;1\n",
        HEADER.replace(',', ";"),
        rows.map(|row| row.0).join("\n")
    );
    let Output { status, stdout, stderr } =
        with_file(text, "--json", |command| command.output().unwrap());
    let (results, stderr) =
        (objects(&String::from_utf8(stdout).unwrap()), String::from_utf8(stderr).unwrap());
    for (result, (_, message)) in results.iter().zip(rows) {
        assert!(
            result["error"].as_str().unwrap().starts_with(message) && stderr.contains(message),
            "{result}"
        );
    }
    assert!(status.code() == Some(1) && results.len() == 9 && results[8]["price"].is_f64());
}

#[test]
fn bad_files_and_sizes_past_a_limit_are_refused() {
    let refused = |text: &str, flags, message| {
        with_file(text, flags, |command| assert_refused(command, message))
    };
    refused("", "", "trades.csv: the file is empty");
    refused(HEADER, "", "no rows below the header");
    let open = format!("{HEADER},note\n{}", CLEAN.replace('\n', ",\"open\n"));
    for text in [open.clone(), format!("{open},\"closed\"")] {
        refused(&text, "", "line 2 opens a quote that is not closed");
    }
    refused("PK\u{3}\u{4}", "", "save the sheet as CSV");
    refused(
        "kind,spot,strike\ncall,1,1",
        "",
        "lacks the columns: rate, expiry, dividend, volatility",
    );
    refused(&format!("{HEADER},Spot\n"), "", "the column spot more than once");
    refused(HEADER, "--tolerance 0", "tolerance is 0");
    let failure = |text: String, flags| {
        with_file(text, flags, |command| {
            String::from_utf8(command.output().unwrap().stderr).unwrap()
        })
    };
    assert!(
        failure(format!("{HEADER},fixings\ncall,1,1,0,0,0.2,1,1e9"), "--product asian")
            .contains("must be from 1 to 10000")
    );
}

#[test]
fn greeks_and_a_tolerance_reach_the_json_and_the_table() {
    let text = format!("{HEADER}\ncall,100,100,0.05,0,0.2,1");
    let result =
        &objects(&with_file(&text, "--json --greeks --tolerance 0.05 --paths 1e7", stdout))[0];
    let number = |field: &str| result[field].as_f64().unwrap();
    assert!(1.96 * number("stderr") <= 0.05 && number("paths") < 1e6);
    assert!((0.09..=0.1).contains(&(number("high") - number("low"))), "{result}");
    assert!((number("high").midpoint(number("low")) - number("price")).abs() < 1e-12);
    for (name, truth) in
        [("delta", 0.636_830_651), ("gamma", 0.018_762_017), ("theta", -6.414_027_546)]
    {
        assert!((number(name) - truth).abs() < 4.0 * number(&format!("{name}_stderr")), "{result}");
    }
    assert!(with_file(&text, "--greeks", stdout).lines().next().unwrap().contains("gamma"));
}

/// Each row's error, or an empty text if it was priced; and standard error.
fn errors(bytes: impl AsRef<[u8]>, flags: &str) -> (Vec<String>, String) {
    let output = with_file(bytes, &format!("--json {flags}"), |command| command.output().unwrap());
    let errors = objects(&String::from_utf8(output.stdout).unwrap());
    let errors =
        Vec::from_iter(errors.iter().map(|row| row["error"].as_str().unwrap_or("").to_owned()));
    assert_eq!(output.status.success(), errors.iter().all(String::is_empty));
    (errors, String::from_utf8(output.stderr).unwrap())
}

#[track_caller]
fn assert_errors(bytes: impl AsRef<[u8]>, flags: &str, parts: &[&str]) {
    let found = errors(bytes, flags).0;
    let fits = |(error, part): (&String, &&str)| {
        error.contains(part) && error.is_empty() == part.is_empty()
    };
    assert!(found.len() == parts.len() && found.iter().zip(parts).all(fits), "{found:#?}");
}

#[test]
fn shifted_cells_are_refused_and_padding_is_not() {
    assert_errors(
        include_str!("../cases/book_shifted.csv"),
        "",
        &["more cells than the header"; 2],
    );
    let row = "call,100,100,0.05,0,0.2,1";
    assert_errors(format!("{HEADER}\n{row},,"), "", &[""]);
    assert_errors(format!("{HEADER},note\n{row},,\n{row},desk 7,\n{row},7"), "", &[""; 3]);
    assert_errors(
        format!("{HEADER},note\ncall,100,100,0.05,0,0,08,1"),
        "",
        &["volatility is 0,08"],
    );
    let kind_last =
        "spot,strike,rate,dividend,volatility,expiry,kind,note\n1,250,1200,0,0,0.2,1,call,";
    assert_errors(kind_last, "", &["more cells than the header"]);
    let rebate_last =
        format!("{HEADER},barrier_type,barrier,rebate\n{row},up-out,1,250,\n{row},up-out,150,#N/A");
    assert_errors(
        rebate_last,
        "--product barrier",
        &["more cells than the header", "column rebate"],
    );
}

#[test]
fn numbers_in_another_unit_are_refused_with_the_spelling_to_use() {
    assert_errors(
        include_str!("../cases/book_units.csv"),
        "",
        &["write 5% or 0.05", "write 105 for"],
    );
    let rows = [
        ("call,100,100,-1,0,0.2,1", "column rate"),
        ("call,100,100,0.05,7,0.2,1", "write 7% or 0.07"),
        ("call,100,100,0.05,$0.50,0.2,1", "not cash"),
        ("call,100,100,0.05,0,20,1", "write 20% or 0.2"),
        ("call,100,100,0.05,0,0.2,365", "it must be in years"),
        ("put,100,100,120%,0,600%,1", ""),
    ];
    assert_errors(
        format!("{HEADER}\n{}", rows.map(|row| row.0).join("\n")),
        "",
        &rows.map(|row| row.1),
    );
}

#[test]
fn terms_that_the_product_lacks_are_refused_and_other_columns_are_named_once() {
    let other = include_str!("../cases/book_other_terms.csv");
    assert_errors(other, "", &["this file is being priced as --product european"]);
    assert_errors(other.replace("asian", "European"), "", &["column past_fixings"]);

    let cells = [
        ("90,,,", "column barrier_level"),
        (",3,,", "column rebate"),
        (",,American,", "column style"),
        ("0.00,-,European,1", ""),
        (",n/a,,", ""),
    ];
    let rows = cells.map(|(cells, _)| format!("call,100,100,0.05,0,0.2,1,{cells}")).join("\n");
    let text = format!("{HEADER},Barrier level,rebate,style,Desk\n{rows}");
    assert_errors(&text, "", &cells.map(|cell| cell.1));
    let stderr = errors(text, "").1;
    assert_eq!(stderr.matches("desk").count(), 1);
    assert!(stderr.contains("columns not used: style, desk\n"), "{stderr}");
    assert_eq!(errors(format!("{HEADER}\n{CLEAN}"), "").1, "");
}

#[test]
fn cell_that_names_another_product_refuses_its_row_under_any_column() {
    let check = |column: &str, cell, flags, part| {
        let text = format!("{HEADER},{column}\ncall,100,100,0.05,0,0.2,1,{cell}");
        assert_errors(text, flags, &[part]);
    };
    for (column, cell) in [
        ("type", "american"),
        ("Option Style", "American (any day)"),
        ("product_type", "asian"),
        ("payoff", "digital"),
        ("flag", "Bermudan call"),
        ("product", "European digital"),
    ] {
        check(column, cell, "", "being priced as --product european");
    }
    for (column, cell) in
        [("product", "European Call"), ("region", "Asian"), ("client", "American Airlines")]
    {
        check(column, cell, "", "");
    }
    check("product", "European Put", "", "it must agree with the kind, which is call");
    check("ko_level", "120", "", "column ko_level");
    check("exercise_dates,type", "4,European", "--product american", "column type");
    let barrier = "barrier_type,barrier,Rebate Amount";
    check(barrier, "up-out,150,3", "--product barrier", "a column named rebate, so rename");
}

#[test]
fn discrete_barrier_takes_a_rebate_that_may_be_empty() {
    // It is never started, and so is worth its rebate at expiry.
    let row = "call,100,100,0.05,0,0.2,1,down-in,1,4";
    let text = format!("{HEADER},barrier_type,barrier,monitoring_dates,rebate\n{row},3\n{row},");
    let found = prices(text, "--product barrier-discrete");
    assert!((found[0].as_f64().unwrap() - 3.0 * (-0.05_f64).exp()).abs() < 1e-12);
    assert!(found[1].as_f64().unwrap().abs() < 1e-12);
}

#[test]
fn rounded_singular_correlation_is_priced() {
    let rounded = include_str!("../cases/basket_rounded.csv");
    let [rounded, exact] = [rounded.into(), rounded.replace("0.707107", "0.7071067811865475")]
        .map(|text: String| prices(text, "--product basket")[0].as_f64().unwrap());
    assert!((rounded - exact).abs() < 1e-3, "{rounded} for {exact}");
}

#[test]
fn greeks_that_do_not_exist_are_missing_with_the_reason() {
    let text = format!("{HEADER}\ncall,100,100,0.05,0,0.2,0");
    let result = &objects(&with_file(&text, "--json --greeks", stdout))[0];
    assert_eq!((result.get("gamma"), &result["price"]), (Some(&Value::Null), &0.0.into()));
    let reason = result["warnings"][0].as_str().unwrap();
    assert!(reason.contains("gamma") && reason.contains("kink"), "{result}");
    assert_eq!(with_file(&text, "--greeks", stdout).matches("  missing").count(), 5);
}

#[test]
fn closed_standard_error_loses_no_row() {
    let text = format!("{HEADER},desk\nswap,1,1,0,0,0,1\n{CLEAN}");
    let closed = std::io::pipe().unwrap().1;
    let output = with_file(text, "--json", |command| command.stderr(closed).output().unwrap());
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(objects(&String::from_utf8(output.stdout).unwrap()).len(), 3);
}
