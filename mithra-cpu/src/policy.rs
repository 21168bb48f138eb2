//! When kernels are compiled to machine code.

use mithra_core::{Error, Result};

const VARIABLE: &str = "MITHRA_JIT";

/// When a [`Cpu`](crate::Cpu) compiles a kernel to machine code. It never changes a result.
///
/// Only x86-64 with AVX2 or AVX-512 has a compiler. Elsewhere kernels are interpreted in SIMD, as they
/// are where the system refuses to run new code. No memory is writable and executable at once.
///
/// ```
/// use mithra::prelude::*;
/// use mithra::Jit;
///
/// let job = Job::over(0..10_000).apply(Kernel::trace(|k| k.normal().exp())?).aggregate(Moments);
/// let [compiled, interpreted] = [Jit::Always, Jit::Never].map(|jit| job.run(&Cpu::new()?.with_jit(jit)));
/// assert_eq!(compiled?, interpreted?);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Jit {
    /// For the parts of a kernel that a job runs often enough to repay it.
    #[default]
    Auto,
    /// However small the job.
    Always,
    /// The process then maps no executable memory.
    Never,
}

impl Jit {
    pub(crate) fn from_environment() -> Result<Self> {
        let text = std::env::var_os(VARIABLE).unwrap_or_default();
        let text = text.to_string_lossy();
        match &text.trim().to_ascii_lowercase()[..] {
            "" | "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err(Error::invalid(
                VARIABLE,
                format_args!("{text:?}"),
                "it must be auto, always or never",
            )),
        }
    }
}
