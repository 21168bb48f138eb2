//! Stored kernels. One that is accepted must print, and give the same bits in machine code.

use std::cell::Cell;
use std::ops::Range;

use mithra::Jit;
use mithra::backend::Task;
use mithra::prelude::*;
use mithra_core::plumbing::{Internals, Ir, Statement};

use crate::fixture;

/// The most statements that one item may run.
fn most_work(statements: &[Statement], program: &Ir) -> u64 {
    let work = |statement: &Statement| match statement {
        Statement::Repeat(inner) => {
            most_work(&inner.body, program).saturating_mul(inner.steps.into())
        }
        &Statement::Clear(array) => program.arrays[array] as u64,
        _ => 1,
    };
    statements.iter().map(work).fold(1, u64::saturating_add)
}

thread_local! {
    static IS_SHORT: Cell<bool> = const { Cell::new(false) };
}

/// `Serial`, but only for a kernel that is sure to end soon.
#[derive(Debug)]
struct IfShort;

impl Backend for IfShort {
    fn name(&self) -> &str {
        "if short"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> mithra::Result<()> {
        let program = &task.launch().unwrap().kernel.program;
        IS_SHORT.set(most_work(&program.body, program) < 10_000);
        if IS_SHORT.get() { Serial.execute(task, positions) } else { Ok(()) }
    }
}

pub fn read(input: &[u8]) {
    let Ok(kernel) = postcard::from_bytes::<Kernel<Vec<f64>>>(input) else { return };
    let again: Kernel<Vec<f64>> =
        postcard::from_bytes(&postcard::to_stdvec(&kernel).unwrap()).unwrap();
    assert_eq!(again.to_string().lines().count(), kernel.to_string().lines().count());
    let job = Job::over(0..3).apply(kernel).aggregate(Collect);
    IS_SHORT.set(false);
    let expected = format!("{:?}", job.run(&IfShort));
    if IS_SHORT.get() {
        let cpu = Cpu::new().unwrap().with_threads(1).unwrap().with_jit(Jit::Always);
        assert_eq!(format!("{:?}", job.run(&cpu)), expected);
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let golden = serde_json::from_slice(&std::fs::read(fixture("golden/kernels/v1.json")).unwrap());
    let walk = Kernel::trace(|k| {
        vec![k.repeat(9, k.uniform(), |x, step| (x * step + k.normal()).sin().max(x).ln())]
    });
    let kernels: [Kernel<Vec<f64>>; 2] = [golden.unwrap(), walk.unwrap()];
    kernels.iter().map(|kernel| postcard::to_stdvec(kernel).unwrap()).collect()
}
