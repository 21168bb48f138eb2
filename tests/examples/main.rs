//! The example programs, run as a user runs them.

mod black_scholes;
mod program;
#[path = "../reference/mod.rs"]
mod reference;
mod text;

#[test]
fn own_aggregator_runs_one_tree_and_one_fold() {
    let output = program::stdout(&mut program::example("own_aggregator"));
    assert!(output.contains("as a tree") && output.contains("as an ordered fold"), "{output}");
}
