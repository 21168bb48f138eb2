//! What the driver can refuse, in words.

use std::sync::OnceLock;

const OUT_OF_MEMORY: u32 = 2;
const LAUNCH_TIMEOUT: u32 = 702;

/// The first code after which, by `cuda.h`, all further CUDA work in the process fails.
static STICKY: OnceLock<u32> = OnceLock::new();

/// Why a GPU cannot do its work.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Failure {
    #[error("the NVIDIA driver is missing ({0}); install it, or use the CPU backend")]
    NoDriver(String),
    #[error("no visible GPU has compute capability 7.0 or later")]
    TooOld,
    #[error("{doing} failed: {} (CUDA error {code})", meaning(*code))]
    Driver { doing: &'static str, code: u32 },
    #[error("the driver could not compile the kernel: {} (CUDA error {code}); its log says: {log}", meaning(*code))]
    Compile { code: u32, log: String },
    #[error(
        "one item takes about {0} operations, too many for a GPU whose launches have a time limit"
    )]
    ItemTooLong(u64),
    #[error("{} (CUDA error {code}), and the driver allows this process no more work on any GPU", meaning(*code))]
    Sticky { code: u32 },
}

/// The driver's own texts are terse, and fetching them can fail.
fn meaning(code: u32) -> &'static str {
    match code {
        OUT_OF_MEMORY => "there is too little free memory",
        34 => "the library is a toolkit's stub, not the driver",
        46 => "the GPU is busy or unavailable",
        100 => "no GPU is visible",
        214 => "the GPU's memory has an uncorrectable error",
        218 => "the PTX is not valid",
        221 => "the driver's PTX compiler is missing",
        222 => "the driver is too old for this PTX",
        500 => "the driver lacks a function, and may be too old",
        LAUNCH_TIMEOUT => "the watchdog killed a launch",
        226 | 700 | 714..=719 => "the GPU faulted or was lost",
        802..=804 => "the driver's library does not match its kernel module, or is not ready",
        _ => "see the list of CUresult codes",
    }
}

impl Failure {
    pub(crate) fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::Driver { code: OUT_OF_MEMORY, .. })
    }

    /// The failure that has ended the process's use of GPUs, if one has.
    pub(crate) fn sticky() -> Result<(), Self> {
        STICKY.get().map_or(Ok(()), |&code| Err(Self::Sticky { code }))
    }
}

/// What a call of the driver returned.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(super) struct Status(u32);

impl Status {
    pub(super) const NOT_FOUND: Self = Self(500);
    pub(super) const NOT_READY: Self = Self(600);

    pub(super) fn during(self, doing: &'static str) -> Result<(), Failure> {
        match self.0 {
            0 => Ok(()),
            code @ (226 | 700 | LAUNCH_TIMEOUT | 710 | 714..=719 | 721 | 810 | 911) => {
                Err(Failure::Sticky { code: *STICKY.get_or_init(|| code) })
            }
            code => Err(Failure::Driver { doing, code }),
        }
    }
}
