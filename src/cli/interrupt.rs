//! Ctrl-C and SIGTERM, which cancel a run so that it can save.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::job::Cancel;
use crate::{Error, Result};

/// Turns Ctrl-C and SIGTERM into a [`Cancel`], for as long as it is held. Before and after, they end
/// the program.
///
/// ```
/// use mithra::prelude::*;
///
/// let interrupt = mithra::cli::Interrupt::catch()?;
/// let control = Control::new().cancelled_by(&interrupt.cancel());
/// // Resume a job under `control`, and save what it has done.
/// assert_eq!(interrupt.release(), None);
/// # Ok::<(), mithra::Error>(())
/// ```
#[derive(Debug)]
pub struct Interrupt(&'static Handlers);

/// A handler cannot be taken away again, so a process has one set.
#[derive(Debug, Default)]
struct Handlers {
    stopping: Arc<AtomicBool>,
    released: Arc<AtomicBool>,
    status: Arc<AtomicUsize>,
}

static HANDLERS: LazyLock<io::Result<Handlers>> = LazyLock::new(|| {
    let set = Handlers::default();
    // Schedulers often send SIGTERM twice, so a second must not cut the save short.
    for (signal, fatal) in [(SIGINT, &set.stopping), (SIGTERM, &set.released)] {
        flag::register_conditional_shutdown(signal, 128 + signal, fatal.clone())?;
        flag::register_usize(signal, set.status.clone(), 128 + signal as usize)?;
        flag::register(signal, set.stopping.clone())?;
    }
    Ok(set)
});

impl Interrupt {
    /// From now on either signal cancels, and a second Ctrl-C ends the program. Hold one at a time.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the system refuses a handler.
    pub fn catch() -> Result<Self> {
        let set =
            HANDLERS.as_ref().map_err(|cause| Error::io("catch signals", cause.kind().into()))?;
        set.status.store(0, SeqCst);
        [&set.stopping, &set.released].iter().for_each(|flag| flag.store(false, SeqCst));
        Ok(Self(set))
    }

    /// The flag that a signal sets.
    pub fn cancel(&self) -> Cancel {
        self.0.stopping.clone().into()
    }

    /// Lets signals end the program again, and gives the shell's status for any that came.
    pub fn release(self) -> Option<u8> {
        let status = &self.0.status;
        drop(self);
        Some(status.load(SeqCst) as u8).filter(|&status| status > 0)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        [&self.0.stopping, &self.0.released].iter().for_each(|flag| flag.store(true, SeqCst));
    }
}
