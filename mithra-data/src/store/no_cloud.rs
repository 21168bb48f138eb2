//! Object stores, in a program that is built without them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mithra_core::plumbing::{Blob, Slot, unreachable_address};

pub fn open(address: &Path) -> io::Result<Arc<dyn Blob>> {
    Err(unreachable_address(address))
}

pub fn expand(address: &Path) -> io::Result<Vec<PathBuf>> {
    Err(unreachable_address(address))
}

pub fn slot(address: &Path) -> io::Result<Box<dyn Slot>> {
    Err(unreachable_address(address))
}

#[derive(Debug)]
pub enum Upload {}

impl Upload {
    pub fn check(address: &Path) -> io::Result<Self> {
        Err(unreachable_address(address))
    }

    pub fn write(
        self,
        _: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {}
    }
}
