//! Files and pictures, through the library. `tests/examples` has more of them, through the programs.

mod book;
mod datasets;
mod dated;
mod market;
mod plots;
#[path = "../reference/mod.rs"]
mod reference;
#[path = "../seeded/mod.rs"]
mod seeded;
mod spill;
mod tables;
mod text;
mod watch;
