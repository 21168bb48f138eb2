//! Ctrl-C and SIGTERM, which cancel a run so that it can save.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use mithra::job::Cancel;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

#[derive(Default)]
pub struct Interrupt {
    stopping: Arc<AtomicBool>,
    released: Arc<AtomicBool>,
    status: Arc<AtomicUsize>,
}

impl Interrupt {
    /// From now on either signal sets the cancel flag, and a second Ctrl-C ends the program.
    pub fn catch() -> io::Result<Self> {
        let caught = Self::default();
        // Schedulers often send SIGTERM twice, so a second must not cut the save short.
        for (signal, fatal) in [(SIGINT, &caught.stopping), (SIGTERM, &caught.released)] {
            flag::register_conditional_shutdown(signal, 128 + signal, fatal.clone())?;
            flag::register_usize(signal, caught.status.clone(), 128 + signal as usize)?;
            flag::register(signal, caught.stopping.clone())?;
        }
        Ok(caught)
    }

    pub fn cancel(&self) -> Cancel {
        self.stopping.clone().into()
    }

    /// Lets signals end the program again, and gives the shell's status for any that came.
    pub fn release(self) -> Option<u8> {
        [self.stopping, self.released].iter().for_each(|flag| flag.store(true, SeqCst));
        Some(self.status.load(SeqCst) as u8).filter(|&status| status > 0)
    }
}
