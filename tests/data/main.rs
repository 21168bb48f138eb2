//! Files and pictures, through the library. `tests/examples` has more of them, through the programs.

mod book;
mod plots;
#[path = "../seeded/mod.rs"]
mod seeded;
mod tables;
mod text;
