//! A strict stand-in for `libcuda.so.1` that interprets PTX, for testing without a GPU.
//!
//! Follow one kernel through. [`api`] checks a call's arguments. `ptx` decodes the module once,
//! binding each instruction to a function from `arithmetic`. `driver` queues the launch on a
//! stream. When the stream is synchronised, `machine` runs the launch on the waiting thread.

pub mod api;
mod arithmetic;
mod driver;
mod machine;
mod ptx;
mod settings;
mod status;
