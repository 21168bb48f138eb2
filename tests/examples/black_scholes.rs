//! The reference job.

use std::process::Command;

use serde_json::{Value, json};

use crate::program::{assert_refused, example, stdout};
use crate::reference;

fn command(flags: &str) -> Command {
    let mut command = example("black_scholes");
    command.args(["--json", "--paths", "100_003"]).args(flags.split_whitespace());
    command
}

fn priced(command: &mut Command) -> Value {
    serde_json::from_str(&stdout(command)).unwrap()
}

fn number(result: &Value, field: &str) -> f64 {
    result[field].as_f64().unwrap()
}

#[test]
fn every_reference_option_is_priced() {
    const PATHS: f64 = 4e6;
    for row in reference::rows("european") {
        let fields = ["kind", "spot", "strike", "rate", "dividend", "volatility", "expiry"];
        let flags = fields.map(|field| format!("--{field} {}", row.text(field))).join(" ");
        let (price, stddev) = (row.number("price"), row.number("payoff_stddev"));
        for (precision, epsilon) in [("f64", f64::EPSILON), ("f32", f32::EPSILON.into())] {
            let result =
                priced(&mut command(&format!("{flags} --paths {PATHS} --precision {precision}")));
            let closed_form = number(&result, "closed_form");
            assert!((closed_form - price).abs() <= 1e-11 * price, "{closed_form} for {row:?}");

            // Plain sampling cannot reach a price that rests on a handful of its paths.
            if stddev * stddev > PATHS / 1000.0 * price * price {
                continue;
            }
            let rounding = 4.0 * epsilon * row.number("spot").max(row.number("strike"));
            let error = (number(&result, "price") - price).abs();
            assert!(error <= 4.0 * stddev / PATHS.sqrt() + rounding, "{result} for {row:?}");
            assert!(
                (number(&result, "stddev") - stddev).abs() <= 0.1 * stddev,
                "{result} for {row:?}"
            );
            // Where the variance itself rests on rare paths, a warning is right.
            assert!(
                result["warnings"] == json!([]) || stddev > 5.0 * price,
                "{result} for {row:?}"
            );
        }
    }
}

#[test]
fn json_has_its_fields_and_the_same_bits_everywhere() {
    let serial = priced(&mut command("--backend serial"));
    let fields = [
        "price",
        "stderr",
        "low",
        "high",
        "stddev",
        "closed_form",
        "paths",
        "resumed_paths",
        "seconds",
        "backend",
        "warnings",
        "notes",
    ];
    assert!(serial.as_object().unwrap().keys().eq(fields));
    let half_width = 1.96 * number(&serial, "stderr");
    for (end, distance) in [("low", -half_width), ("high", half_width)] {
        assert!((number(&serial, end) - number(&serial, "price") - distance).abs() < 1e-4);
    }
    assert_eq!((&serial["paths"], &serial["backend"]), (&json!(100_003), &json!("serial")));
    for (flags, level) in
        [("", ""), ("--threads 3", "scalar"), ("--backend cpu", "avx2"), ("", "AVX512")]
    {
        let other = priced(command(flags).env("MITHRA_SIMD", level));
        assert_eq!((&other["price"], &other["stderr"]), (&serial["price"], &serial["stderr"]));
    }
    assert_ne!(priced(&mut command("--seed 1"))["price"], serial["price"]);
}

#[test]
fn zero_volatility_and_zero_expiry_are_exact() {
    let flat = priced(&mut command("--strike 102 --dividend 0.02 --volatility 0"));
    assert!((number(&flat, "price") - 0.994_466_031_6).abs() < 1e-10 && flat["stderr"] == 0.0);
    assert_eq!(priced(&mut command("--spot 110 --expiry 0"))["price"], 10.0);
}

#[test]
fn one_path_and_a_price_out_of_reach_warn() {
    let one = priced(&mut command("--paths 1"));
    assert!(
        ["stderr", "low", "high"].iter().all(|field| one[field].is_null())
            && one["warnings"][0].as_str().unwrap().contains("no standard error")
    );
    let far = priced(&mut command("--strike 400"));
    assert!(far["warnings"][0].as_str().unwrap().contains("cannot be trusted"));
}

#[test]
fn sequences_tolerance_and_the_papers_method() {
    for flags in ["--sequence sobol", "--sequence Niederreiter --tolerance 1e-3 --paths 1e9"] {
        let result = priced(&mut command(flags));
        assert!(
            (number(&result, "price") - 10.450_583_572).abs() < 4.0 * number(&result, "stderr")
        );
        assert!(number(&result, "stderr") < 2e-3 && number(&result, "paths") < 1e6);
    }
    let paper = priced(&mut command("--paper"));
    assert!(paper["stderr"].is_null() && (number(&paper, "price") - 10.450_583_572).abs() < 0.01);
}

#[test]
fn bad_input_names_its_field() {
    for (flags, message) in [
        ("--volatility -0.2", "volatility is -0.2; it must be finite and not negative"),
        ("--volatility NaN", "volatility is NaN"),
        ("--spot 0", "spot is 0"),
        ("--expiry inf", "expiry is inf"),
        ("--paths 0", "paths is 0"),
        ("--paths 2.5", "paths is 2.5"),
        ("--paths 1e30", "paths is 1e30"),
        ("--tolerance -1", "tolerance is -1"),
        ("--sequence halton", "sequence is \"halton\""),
        ("--plot no/such/folder.svg", "plot no/such/folder.svg cannot be written"),
        ("--threads 0", "threads is 0"),
        ("--kind straddle", "kind is \"straddle\""),
        ("--precision f16", "precision is \"f16\""),
        ("--spot 1e300 --precision f32", "payoffs overflow"),
    ] {
        assert_refused(&mut command(flags), message);
    }
    assert_refused(command("").env("MITHRA_SIMD", "sse9"), "MITHRA_SIMD is \"sse9\"");
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_prints_the_estimate_so_far() {
    let child = command("--paths 1e18").stdout(std::process::Stdio::piped()).spawn().unwrap();
    // Field 14 is the time in user mode, in ticks. Once it has some, the handler is in place.
    let ticks = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        stat.split(' ').nth(13).unwrap().parse::<u64>().unwrap()
    };
    while ticks() < 20 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    stdout(Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())));

    let output = child.wait_with_output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(result["warnings"][0].as_str().unwrap().starts_with("interrupted"));
    assert!((number(&result, "price") - 10.450_583_572).abs() < 6.0 * number(&result, "stderr"));
}

#[test]
fn closed_standard_error_is_no_panic() {
    for (flags, status) in [("", 0), ("--spot 0", 1)] {
        let output = command(flags).stderr(std::io::pipe().unwrap().1).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
    }
}
