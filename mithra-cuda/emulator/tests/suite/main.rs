//! The emulator's tests, as one binary so that they build quickly.

mod arithmetic;
mod calls;
mod compiled;
mod execution;
mod faults;
mod gpu;
mod isolation;
mod loading;
mod streams;
mod warps;
