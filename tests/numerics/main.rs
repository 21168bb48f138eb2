//! The maths functions, the random stream and the tracer, against values from outside mithra.

mod pins;
mod random;
#[path = "../reference/mod.rs"]
mod reference;
mod tracing;
mod ulps;
