//! Property tests that try the same cases on every run.

use proptest::test_runner::{Config, RngSeed};

/// `cases` cases, times `MITHRA_TEST_EFFORT` if that is set.
pub fn config(cases: u32) -> Config {
    let effort: f64 = std::env::var("MITHRA_TEST_EFFORT").map_or(1.0, |text| text.parse().unwrap());
    Config {
        cases: (f64::from(cases) * effort).ceil() as u32,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        max_shrink_time: 60_000,
        ..Config::default()
    }
}
