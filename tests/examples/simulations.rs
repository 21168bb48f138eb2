//! `photons`, `epidemic` and `local_vol`, against the reference tables.

use std::process::Command;

use serde_json::Value;

use crate::program::{assert_refused, example, stdout};
use crate::reference::{self, Row};

const SURFACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/reference/local_vol_surface.csv");

fn run(command: &mut Command, row: &Row, flags: &[&str]) -> Value {
    command.args(flags.iter().map(|flag| format!("--{flag}={}", row.text(flag))));
    serde_json::from_str(&stdout(command.args(["--json", "--paths", "2^17"]))).unwrap()
}

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(
        || vec![value.as_f64().unwrap()],
        |list| list.iter().flat_map(numbers).collect(),
    )
}

#[track_caller]
fn assert_near(result: &Value, row: &Row, names: &[&str], slack: f64) {
    assert!(result["seconds"].as_f64().unwrap() > 0.0);
    for name in names {
        let (found, stderr) =
            (numbers(&result[name])[0], numbers(&result[format!("{name}_stderr")])[0]);
        assert!(
            (found - row.number(name)).abs() <= 4.0 * stderr + slack,
            "{name} is {found} ± {stderr}: {row:?}"
        );
    }
}

#[test]
fn photons_match_adding_doubling() {
    for row in reference::rows("photons") {
        let result = run(&mut example("photons"), &row, &["albedo", "thickness", "anisotropy"]);
        assert_near(&result, &row, &["reflected", "transmitted"], row.number("error"));
        let fates =
            ["reflected", "transmitted", "absorbed"].map(|name| numbers(&result[name])).concat();
        assert!((fates.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        if row.number("albedo") == 0.0 {
            for (bin, (found, stderr)) in
                (0..).zip(fates[2..].iter().zip(numbers(&result["absorbed_stderr"])))
            {
                let beer = (-0.01 * f64::from(bin)).exp() * -(-0.01_f64).exp_m1();
                assert!((found - beer).abs() < 5.0 * stderr);
            }
        }
    }
}

#[test]
fn epidemics_match_the_exact_recursion() {
    for row in reference::rows("epidemic") {
        let result =
            run(&mut example("epidemic"), &row, &["population", "infectious", "beta", "gamma"]);
        assert_near(&result, &row, &["mean_final_size", "minor_chance", "mean_duration"], 0.0);
    }
}

#[test]
fn local_volatility_matches_quadrature_at_every_node() {
    for (number, row) in reference::rows("local_vol").iter().enumerate() {
        let result = run(
            example("local_vol").args([SURFACE, "--vegas"]),
            row,
            &["kind", "spot", "strike", "expiry", "steps"],
        );
        assert_near(&result, row, &["price", "delta"], row.number("error"));
        if number == 0 {
            let nodes = reference::rows("local_vol_vegas");
            let nodes = nodes
                .iter()
                .flat_map(|row| (50..200).step_by(5).map(|spot| row.number(&spot.to_string())));
            let found = numbers(&result["vegas"]).into_iter().zip(numbers(&result["vegas_stderr"]));
            // Few paths reach the nodes with tiny vegas, so their error bars mean little.
            let scores = Vec::from_iter(
                found
                    .zip(nodes)
                    .filter(|(_, exact)| exact.abs() > 0.01)
                    .map(|((vega, stderr), exact)| (vega - exact) / stderr),
            );
            let spread = (scores.iter().map(|score| score * score).sum::<f64>()
                / scores.len() as f64)
                .sqrt();
            assert!(
                scores.len() > 500
                    && (0.7..1.4).contains(&spread)
                    && scores.iter().all(|score| score.abs() < 6.0),
                "{spread}"
            );
        }
    }
}

#[test]
fn each_draws_its_picture_and_has_the_same_bits_on_one_thread() {
    let folder = tempfile::tempdir().unwrap();
    for (name, flags, title) in [
        ("photons", &[][..], "Absorption by depth"),
        ("epidemic", &[], "Final sizes"),
        ("local_vol", &[SURFACE], "Vega by node"),
    ] {
        let [serial, cpu] = ["serial", "cpu"].map(|backend| {
            let rest = [
                "--paths",
                "700",
                "--seed",
                "3",
                "--json",
                "--plot",
                "plot.svg",
                "--backend",
                backend,
            ];
            let mut result: Value = serde_json::from_str(&stdout(
                example(name).current_dir(&folder).args(flags).args(rest),
            ))
            .unwrap();
            result
                .as_object_mut()
                .unwrap()
                .retain(|name, _| name != "seconds" && name != "backend");
            result
        });
        assert_eq!(serial, cpu);
        assert!(std::fs::read_to_string(folder.path().join("plot.svg")).unwrap().contains(title));
    }
}

#[test]
fn bad_flags_and_surfaces_are_refused() {
    assert_refused(
        example("photons").args(["--albedo", "1.5"]),
        "albedo is 1.5; it must be from 0 to 1",
    );
    assert_refused(example("photons").args(["--plot", "beam.png"]), "mithra writes no .png");
    assert_refused(example("epidemic").args(["--infectious", "101"]), "infectious is 101;");
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, message) in [
        ("", "the file is empty"),
        ("time,90,110\n", "no rows below the header"),
        ("time,90,110\n0,0.2\n", "the number of cells is 2; it must be 3"),
        ("time,90,110\n0,0.2,n/a\n", "\"n/a\"; it must be a finite number"),
        ("time,90,90\n0,0.2,0.2\n", "a column's heading is 90; it must not be repeated"),
        ("time,90,110\n0,20,21\n", "write 20% as 0.2"),
    ] {
        std::fs::write(&file, text).unwrap();
        assert_refused(example("local_vol").arg(file.path()), message);
    }
}
