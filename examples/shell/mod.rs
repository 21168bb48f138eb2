//! What the examples share: the backend flags, counts like `4e9`, and how they end.

#![allow(dead_code, reason = "each example uses a part")]

use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use mithra::{Backend, BoxError, Cpu, Error, NativeBackend, Serial};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Choice {
    Auto,
    Serial,
    Cpu,
    Cuda,
    Hybrid,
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
    /// The backend for a job whose Φ is a kernel.
    pub fn backend(&self) -> mithra::Result<Box<dyn Backend>> {
        match self.backend {
            #[cfg(feature = "cuda")]
            Choice::Cuda => self.cpu().and(Ok(Box::new(mithra::Cuda::new()?))),
            _ => Ok(self.native()?),
        }
    }

    /// The backend for a job whose Φ is plain Rust.
    pub fn native(&self) -> mithra::Result<Box<dyn NativeBackend>> {
        let cpu = self.cpu()?;
        Ok(match self.backend {
            Choice::Serial => Box::new(Serial),
            Choice::Auto if self.threads.is_none() => Box::new(mithra::auto()),
            Choice::Auto | Choice::Cpu => Box::new(cpu),
            #[cfg(feature = "cuda")]
            Choice::Hybrid => Box::new(mithra::Hybrid::new(mithra::Cuda::new()?, cpu)),
            gpu => {
                let rule = match cfg!(feature = "cuda") {
                    true => "this job is plain Rust, which a GPU cannot run",
                    false => "this program was built without it; add `--features cuda`",
                };
                return Err(Error::invalid("backend", format!("{gpu:?}").to_lowercase(), rule));
            }
        })
    }

    /// The CPU backend, if it is the one chosen or may be.
    pub fn cores(&self) -> mithra::Result<Option<Cpu>> {
        matches!(self.backend, Choice::Auto | Choice::Cpu).then(|| self.cpu()).transpose()
    }

    fn cpu(&self) -> mithra::Result<Cpu> {
        let Some(text) = &self.threads else { return Cpu::new() };
        Cpu::new()?.with_threads(count("threads", text)?.try_into().unwrap_or(usize::MAX))
    }
}

/// Reads a positive whole number, written like `4000`, `4_000`, `4e3` or `2^12`.
pub fn count(field: &str, text: &str) -> mithra::Result<u64> {
    let digits = text.trim().replace('_', "");
    let scientific = || {
        let number = digits.parse::<f64>().ok()?;
        (number.fract() == 0.0 && number < u64::MAX as f64).then_some(number as u64)
    };
    let power = || {
        let (base, exponent) = digits.split_once('^')?;
        base.parse::<u64>().ok()?.checked_pow(exponent.parse().ok()?)
    };
    let rule =
        "it must be a whole number from 1 to 2^64 - 1, written like 4000, 4_000, 4e3 or 2^12";
    let count = digits.parse().ok().or_else(scientific).or_else(power).filter(|&count| count > 0);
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
