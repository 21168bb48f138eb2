//! A file that one run holds, and replaces whole or not at all.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub(super) struct HeldFile {
    /// With links followed, so that two names for a file share one lock, and a link stays a link.
    path: PathBuf,
    /// The system lets go of it when the process ends, however that happens.
    _lock: File,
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
            let lock = OpenOptions::new().append(true).create(true).open(&lock_path)?;
            match lock.try_lock() {
                Ok(()) if is_at(&lock, &lock_path)? => return Ok(Some(Self { path, _lock: lock })),
                // The last holder removed it between the open and the lock.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    /// `None` if it does not exist.
    pub(super) fn open(&self) -> io::Result<Option<File>> {
        match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => file.map(Some),
        }
    }

    pub(super) fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        let staged = beside(&self.path, "saving");
        let write = || {
            // A run that was killed may have left one.
            _ = fs::remove_file(&staged);
            let mut file = File::create_new(&staged)?;
            if let Ok(old) = self.path.metadata() {
                // Some file systems have none to set.
                _ = file.set_permissions(old.permissions());
            }
            file.write_all(bytes)?;
            file.sync_all()?;
            fs::rename(&staged, &self.path)
        };
        write().inspect_err(|_| _ = fs::remove_file(&staged))?;
        // The new name is durable only once its folder is.
        match self.path.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }
}

impl Drop for HeldFile {
    fn drop(&mut self) {
        if cfg!(unix) {
            _ = fs::remove_file(beside(&self.path, "lock"));
        }
    }
}

/// Unlike `canonicalize`, it follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = path.read_link() else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links go round in a circle"))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{suffix}"));
    name.into()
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
