//! What every backend must do. Each test runs on all of them, one written here included.
//!
//! With the feature `cuda` and `MITHRA_TEST_GPU` set, they run on `Cuda` and `Hybrid` instead.

mod backends;
mod compiled;
mod control;
mod failures;
mod idle;
mod indices;
mod integers;
mod kernels;
mod keys;
mod loops;
mod oracle;
mod products;
mod programs;
mod reduce;
mod reducers;
mod roles;
mod scrambler;
#[path = "../seeded/mod.rs"]
mod seeded;
mod sharing;
mod sources;
mod splits;
mod tallies;
mod text;
