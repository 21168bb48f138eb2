//! `--backend` and `--threads`.

use std::ops::Range;

use crate::backend::Task;
use crate::map::Code;
use crate::{Backend, Cpu, Error, NativeBackend, Result, Serial};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Choice {
    Auto,
    Serial,
    Cpu,
    Cuda,
    Hybrid,
}

/// The flags `--backend` and `--threads`, to flatten into a command.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None, next_help_heading = "Backend (it never changes the result)")]
pub struct BackendFlags {
    /// Where to run
    #[arg(long, value_enum, ignore_case = true, default_value_t = Choice::Auto)]
    backend: Choice,
    /// Threads of the CPU backend [default: all cores]
    #[arg(long, allow_hyphen_values = true)]
    threads: Option<String>,
}

impl BackendFlags {
    /// The backend for a job whose map is a kernel.
    ///
    /// # Errors
    ///
    /// If the flags break a rule, or the backend is not to be had.
    pub fn backend(&self) -> Result<Box<dyn Backend>> {
        match self.backend {
            #[cfg(feature = "cuda")]
            Choice::Cuda => self.cpu().and(Ok(Box::new(crate::Cuda::new()?))),
            _ => Ok(self.native()?),
        }
    }

    /// The backend for a job whose map is plain Rust.
    ///
    /// # Errors
    ///
    /// As for [`backend`](Self::backend), and for `cuda`.
    pub fn native(&self) -> Result<Box<dyn NativeBackend>> {
        let cpu = self.cpu()?;
        Ok(match self.backend {
            Choice::Serial => Box::new(Serial),
            Choice::Auto if self.threads.is_none() => Box::new(crate::auto()),
            Choice::Auto | Choice::Cpu => Box::new(cpu),
            #[cfg(feature = "cuda")]
            Choice::Hybrid => Box::new(crate::Hybrid::new(crate::Cuda::new()?, cpu)),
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
    ///
    /// # Errors
    ///
    /// As for [`backend`](Self::backend).
    pub fn cores(&self) -> Result<Option<Cpu>> {
        matches!(self.backend, Choice::Auto | Choice::Cpu).then(|| self.cpu()).transpose()
    }

    /// The backend for a map written in `C`, under the one type that every map accepts.
    pub(super) fn suiting<C: Code>(&self) -> Result<Box<dyn NativeBackend>> {
        if C::PORTABLE { Ok(Box::new(ForKernels(self.backend()?))) } else { self.native() }
    }

    fn cpu(&self) -> Result<Cpu> {
        let Some(text) = &self.threads else { return Cpu::new() };
        Cpu::new()?.with_threads(super::count("threads", text)?.try_into().unwrap_or(usize::MAX))
    }
}

/// A backend that is known to be given only kernels.
struct ForKernels(Box<dyn Backend>);

impl Backend for ForKernels {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn execute(&self, task: &Task<'_>, positions: Range<u64>) -> Result<()> {
        self.0.execute(task, positions)
    }
}

impl NativeBackend for ForKernels {}
