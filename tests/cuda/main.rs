//! The CUDA backend with no driver, and on emulated devices that are small, slow or failing.

#![cfg(target_os = "linux")]

mod driver;
mod emulator;
mod faults;
mod plans;
mod rounds;

use mithra::prelude::*;

fn call() -> Kernel {
    let payoff = |k: &mithra::Tracer| {
        (100.0 * (0.03 + k.param("vol", 0.2) * k.normal()).exp() - 100.0).max(0.0)
    };
    Kernel::trace(payoff).unwrap()
}

fn cuda() -> mithra::Cuda {
    mithra::Cuda::new().unwrap()
}

fn hybrid() -> mithra::Hybrid {
    mithra::Hybrid::new(cuda(), Cpu::new().unwrap())
}

#[track_caller]
fn assert_noted(report: &mithra::Report, text: &str) {
    assert!(report.notes.iter().any(|note| note.contains(text)), "{report}");
}
