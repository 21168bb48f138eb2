//! What the driver can refuse, in words.

use cust::error::CudaResult;

use super::loader::last_code;

const OUT_OF_MEMORY: u32 = 2;
const LAUNCH_TIMEOUT: u32 = 702;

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
}

/// cust's own text is fetched from the driver, which can fail, and it lacks the newer codes.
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
        700 | 714..=719 => "the GPU faulted or was lost",
        802..=804 => "the driver's library does not match its kernel module, or is not ready",
        _ => "see the list of CUresult codes",
    }
}

impl Failure {
    pub(crate) fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::Driver { code: OUT_OF_MEMORY, .. })
    }

    pub(crate) fn is_timeout(&self) -> bool {
        matches!(
            self,
            Self::Driver { code: LAUNCH_TIMEOUT, .. } | Self::Compile { code: LAUNCH_TIMEOUT, .. }
        )
    }
}

/// Turns the result of a call that was just made into a [`Failure`].
pub(super) trait During<T> {
    fn during(self, doing: &'static str) -> Result<T, Failure>;
}

impl<T> During<T> for CudaResult<T> {
    fn during(self, doing: &'static str) -> Result<T, Failure> {
        self.map_err(|_| Failure::Driver { doing, code: last_code() })
    }
}

impl During<()> for cust::sys::CUresult {
    fn during(self, doing: &'static str) -> Result<(), Failure> {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            _ => Err(Failure::Driver { doing, code: last_code() }),
        }
    }
}
