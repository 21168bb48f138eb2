//! Replaces a file whole or not at all.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// Gives a file these bytes, even if the process is killed, or leaves it as it was. A link stays a
/// link, and a pipe or device is written to.
pub fn replace_file(path: &Path, mut bytes: &[u8]) -> io::Result<()> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let path = follow_links(path)?;
    replace_through(&private_beside(&path), &path, &mut bytes)
}

/// Writes `staged`, which no one else may be using, and renames it over `path`.
pub fn replace_through(staged: &Path, path: &Path, bytes: &mut dyn Read) -> io::Result<()> {
    let mut write = || {
        // A run that was killed may have left one.
        _ = fs::remove_file(staged);
        let mut file = File::create_new(staged)?;
        if let Ok(old) = path.metadata() {
            // Some file systems have none to set.
            _ = file.set_permissions(old.permissions());
        }
        io::copy(&mut io::BufReader::with_capacity(1 << 16, &mut *bytes), &mut file)?;
        file.sync_all().or_else(|error| match error.kind() {
            ErrorKind::Unsupported | ErrorKind::InvalidInput => Ok(()),
            _ => Err(error),
        })
    };
    write().and_then(|()| fs::rename(staged, path)).inspect_err(|_| _ = fs::remove_file(staged))?;
    // This hastens the new name to the disk. Where a folder cannot be synced, as on Windows and some
    // network mounts, a power cut may bring back the old file, which is whole too.
    _ = path.parent().map(|folder| File::open(folder)?.sync_all());
    Ok(())
}

/// Unlike `canonicalize`, it follows a link to a file that is yet to be made.
pub(crate) fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = path.read_link() else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links go round in a circle"))
}

pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{suffix}"));
    name.into()
}

/// A name that no other process picks, on any machine.
pub(crate) fn private_beside(path: &Path) -> PathBuf {
    beside(path, &format!("saving-{:016x}", RandomState::new().hash_one(())))
}
