//! The CUDA backend's speed, against a hand-written kernel and against this host's CPU.
//!
//! `gpu DIR [WORD]` takes the baseline's PTX from DIR, and prints the rows whose name has the word.
//! `gpu --emit DIR` needs no GPU: it writes our own PTX there, for the assembler.

mod baseline;
mod jobs;
#[path = "../workloads/kernels.rs"]
mod kernels;
mod timing;

use std::ops::Range;
use std::path::Path;

use mithra::backend::Task;
use mithra::prelude::*;
use mithra::{BoxError, Cuda};
use mithra_core::plumbing::Internals;
use mithra_cuda::plumbing::Module;

/// Writes a job's PTX to a file, and has `Serial` run it.
struct Emitter<'a>(&'a Path);

impl Backend for Emitter<'_> {
    fn name(&self) -> &str {
        "emitter"
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> mithra::Result<()> {
        let module = task.launch().and_then(Module::reducing).expect("the job runs on a device");
        std::fs::write(self.0, module.text)
            .map_err(|error| mithra::Error::backend("emitter", error))?;
        Serial.execute(task, positions)
    }
}

fn emit(folder: &Path) -> Result<(), BoxError> {
    for call in baseline::CALLS {
        let job = Job::over(0..1).apply(call.kernel()?).aggregate(Moments);
        job.run(&Emitter(&folder.join(call.file())))?;
    }
    for (name, kernel) in jobs::simulations()? {
        let file = folder.join(format!("{}.ptx", name.replace([' ', ','], "_")));
        jobs::simulate(&kernel, 1, &Emitter(&file))?;
    }
    Ok(())
}

fn compare(folder: &Path, word: &str) -> Result<(), BoxError> {
    let (cuda, finding) = timing::timed(Cuda::new)?;
    let cpu = Cpu::new()?;
    let devices = Vec::from_iter(cuda.devices()).join(", ");
    println!("{devices}, and {} threads with {}.\n", cpu.threads(), cpu.simd());
    jobs::latency(&cuda, finding)?;
    baseline::compare(folder, word, &cuda)?;
    jobs::compare(word, &cuda, &cpu)
}

fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match &arguments[..] {
        [flag, folder] if flag == "--emit" => emit(folder.as_ref()),
        [folder] => compare(folder.as_ref(), ""),
        [folder, word] => compare(folder.as_ref(), word),
        _ => {
            println!("`scripts/gpu-bundle` builds this benchmark, with its baseline.");
            Ok(())
        }
    }
}
