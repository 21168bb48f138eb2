//! The example programs, run as a user runs them.

mod black_scholes;
mod book;
#[cfg(unix)]
mod crashes;
mod dated;
#[cfg(unix)]
mod group;
#[cfg(unix)]
mod mining;
#[cfg(unix)]
mod outputs;
mod program;
#[path = "../reference/mod.rs"]
mod reference;
#[cfg(unix)]
mod search;
mod simulations;
#[cfg(unix)]
mod streaming;
#[cfg(unix)]
mod tables;
mod text;
mod topics;

/// A dev-dependency or a feature that any default member asks for may be built with every example.
#[test]
fn first_command_of_the_readme_builds_few_crates() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo
        .args(["tree", "--prefix", "none"])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    let trees = program::stdout(&mut cargo);
    let own = trees.split("\n\n").find(|tree| tree.starts_with("mithra v")).unwrap();
    let crates = std::collections::BTreeSet::from_iter(
        own.lines().filter_map(|line| line.split(' ').next()),
    );
    let for_tests = ["astro-float-num", "criterion", "proptest"].map(|name| crates.contains(name));
    assert!(crates.len() <= 110 && for_tests == [false; 3], "{crates:?}");
}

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
