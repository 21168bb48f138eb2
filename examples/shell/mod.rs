//! What the examples share: the backend flags, counts like `4e9`, and how they end.

#![allow(dead_code, reason = "each example uses a part")]

use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use mithra::{BoxError, Cpu, Error, NativeBackend, Serial};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Choice {
    Auto,
    Serial,
    Cpu,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Backend (it never changes the result)")]
pub struct BackendFlags {
    /// Where to run
    #[arg(long, value_enum, ignore_case = true, default_value_t = Choice::Auto)]
    backend: Choice,
    /// Threads of the CPU backend [default: all cores]
    #[arg(long, allow_hyphen_values = true)]
    threads: Option<String>,
}

impl BackendFlags {
    pub fn backend(&self) -> mithra::Result<Box<dyn NativeBackend>> {
        let cpu = Cpu::new()?;
        let threads = self.threads.as_deref().map(|text| count("threads", text)).transpose()?;
        Ok(match (self.backend, threads) {
            (Choice::Serial, _) => Box::new(Serial),
            (Choice::Auto, None) => Box::new(mithra::auto()),
            (Choice::Cpu, None) => Box::new(cpu),
            (_, Some(threads)) => {
                Box::new(cpu.with_threads(threads.try_into().unwrap_or(usize::MAX))?)
            }
        })
    }
}

/// Reads a positive whole number, written like `4000`, `4_000` or `4e3`.
pub fn count(field: &str, text: &str) -> mithra::Result<u64> {
    let digits = text.trim().replace('_', "");
    let scientific = || {
        let number = digits.parse::<f64>().ok()?;
        (number.fract() == 0.0 && number < u64::MAX as f64).then_some(number as u64)
    };
    let rule = "it must be a whole number from 1 to 2^64 - 1, written like 4000, 4_000 or 4e3";
    let count = digits.parse().ok().or_else(scientific).filter(|&count| count > 0);
    count.ok_or_else(|| Error::invalid(field, if text.is_empty() { "empty" } else { text }, rule))
}

pub type Out = BufWriter<StdoutLock<'static>>;

/// Runs an example, and turns its error into a message and an exit status.
pub fn main(example: impl FnOnce(&mut Out) -> Result<ExitCode, BoxError>) -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    match example(&mut out).and_then(|status| Ok(out.flush().map(|()| status)?)) {
        Ok(status) => status,
        // A reader such as `head` has all that it wants.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
