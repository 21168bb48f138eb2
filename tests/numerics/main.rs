//! The maths functions, the random stream and the tracer, against values from outside mithra.

mod composed;
mod distributions;
mod passes;
mod pins;
mod random;
#[path = "../reference/mod.rs"]
mod reference;
#[path = "../seeded/mod.rs"]
mod seeded;
mod stored;
mod tracing;
mod ulps;
