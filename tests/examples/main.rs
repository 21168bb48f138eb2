//! The example programs, run as a user runs them.

mod black_scholes;
mod book;
#[cfg(unix)]
mod crashes;
#[cfg(unix)]
mod mining;
#[cfg(unix)]
mod outputs;
mod program;
#[path = "../reference/mod.rs"]
mod reference;
#[cfg(unix)]
mod streaming;
#[cfg(unix)]
mod tables;
mod text;

#[test]
fn own_aggregator_runs_one_tree_and_one_fold() {
    let output = program::stdout(&mut program::example("own_aggregator"));
    assert!(output.contains("as a tree") && output.contains("as an ordered fold"), "{output}");
}

#[test]
fn autocallable_is_priced_with_its_greeks_on_both_models() {
    let output = program::stdout(program::example("autocallable").args(["--paths", "2^14"]));
    assert_eq!(
        (output.matches("gamma: ").count(), output.matches("warning").count()),
        (2, 0),
        "{output}"
    );
}

#[test]
fn plots_have_a_line_for_each_sequence() {
    let folder = tempfile::tempdir().unwrap();
    for (name, flags) in
        [("black_scholes", &["--plot", "error.svg"][..]), ("convergence", &["error.svg"])]
    {
        program::stdout(
            program::example(name).current_dir(&folder).args(flags).args(["--paths", "2^11"]),
        );
        let svg = std::fs::read_to_string(folder.path().join("error.svg")).unwrap();
        assert!(["<svg", "philox", "niederreiter", "sobol"].iter().all(|part| svg.contains(part)));
    }
}
