//! A file that one run holds.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mithra_core::plumbing::{Rereadable, Slot};

use crate::replace::{beside, follow_links, private_beside, replace_through};

#[derive(Debug)]
pub(super) struct HeldFile {
    /// With links followed, so that two names for a file share one lock, and a link stays a link.
    path: PathBuf,
    /// The system lets go of it when the process ends, however that happens. There is none on a
    /// file system without locks.
    lock: Option<File>,
}

impl HeldFile {
    /// `None` if another run holds it. The file itself need not exist.
    pub(super) fn hold(path: &Path) -> io::Result<Option<Self>> {
        let path = follow_links(path)?;
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(metadata) if !metadata.is_file() => {
                return Err(io::Error::other("it is not a regular file"));
            }
            _ => {}
        }
        let lock_path = beside(&path, "lock");
        loop {
            // Windows locks no file that is open only to append, and NFS none that is only read.
            let lock =
                OpenOptions::new().write(true).create(true).truncate(false).open(&lock_path)?;
            match lock.try_lock() {
                Ok(()) if is_at(&lock, &lock_path)? => {
                    return Ok(Some(Self { path, lock: Some(lock) }));
                }
                // The last holder removed it between the open and the lock.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                // Lustre says ENOSYS, NFS ENOLCK, and others have numbers of their own.
                Err(TryLockError::Error(_)) => return Ok(Some(Self { path, lock: None })),
            }
        }
    }
}

impl Slot for HeldFile {
    fn open(&mut self) -> io::Result<Option<Box<dyn Rereadable>>> {
        match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Ok(Some(Box::new(file?))),
        }
    }

    fn replace(&mut self, bytes: &mut dyn Read) -> io::Result<()> {
        // With no lock, another run may be saving too. Each must then rename only its own bytes.
        let staged = match self.lock {
            Some(_) => beside(&self.path, "saving"),
            None => private_beside(&self.path),
        };
        replace_through(&staged, &self.path, bytes)
    }

    fn scratch_folder(&self) -> PathBuf {
        self.path.parent().unwrap_or(&self.path).into()
    }
}

impl Drop for HeldFile {
    fn drop(&mut self) {
        // A machine that has locks may hold what this one could not.
        if cfg!(unix) && self.lock.is_some() {
            _ = fs::remove_file(beside(&self.path, "lock"));
        }
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let held = file.metadata()?;
    Ok(path.metadata().is_ok_and(|named| (named.dev(), named.ino()) == (held.dev(), held.ino())))
}

/// Here a lock file is never removed.
#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}
