//! The backends under test. Each prints its name first, so a failure's output ends with it.

use std::fmt::Debug;

use clap::Parser;
use mithra::cli::BackendFlags;
use mithra::prelude::*;
use mithra::{Jit, SimdLevel};

use crate::scrambler::Scrambler;

pub fn cpu(threads: usize) -> Cpu {
    Cpu::new().unwrap().with_threads(threads).unwrap()
}

fn on_gpu() -> bool {
    std::env::var_os("MITHRA_TEST_GPU").is_some()
}

/// A GPU's backends are had by name, so that this compiles where there are none.
#[derive(Parser)]
struct Named {
    #[command(flatten)]
    flags: BackendFlags,
}

fn named(backend: &str) -> BackendFlags {
    eprintln!("on {backend}");
    Named::parse_from(["test", "--backend", backend, "--threads", "1"]).flags
}

pub fn announced<B: Debug>(backend: B) -> B {
    eprintln!("on {backend:?}");
    backend
}

/// Runs `test` on each backend that takes plain Rust.
pub fn each_native(mut test: impl FnMut(&dyn NativeBackend)) {
    if on_gpu() {
        return test(&*named("hybrid").native().unwrap());
    }
    test(&announced(Serial));
    test(&announced(mithra::auto()));
    for threads in [1, 2, 3, 8] {
        test(&announced(cpu(threads)));
    }
    test(&announced(Scrambler { seed: 1 }));
}

/// Runs `test` on each backend and SIMD level.
pub fn each(mut test: impl FnMut(&dyn Backend)) {
    if !on_gpu() {
        each_native(|backend| test(backend));
    }
    each_engine(test);
}

/// Runs `test` on each way of running a kernel, other than `Serial`'s.
pub fn each_engine(mut test: impl FnMut(&dyn Backend)) {
    if on_gpu() {
        test(&*named("cuda").backend().unwrap());
        return test(&*named("hybrid").native().unwrap());
    }
    for level in SimdLevel::available() {
        let cpu = Cpu::new().unwrap().with_simd(level);
        test(&announced(cpu.clone().with_jit(Jit::Never)));
        if level >= SimdLevel::Avx2 {
            test(&announced(cpu.with_jit(Jit::Always)));
        }
    }
}
