//! The aggregators by themselves: their laws and their answers.

mod answers;
mod checker;
#[path = "../reference/mod.rs"]
mod reference;
#[path = "../seeded/mod.rs"]
mod seeded;
mod trees;
