//! Where bytes are kept: in folders, compressed, or in object stores.

#[cfg_attr(not(feature = "cloud"), path = "no_cloud.rs")]
pub mod cloud;
pub mod compression;
mod expand;
mod pool;
mod sequential;
mod threads;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mithra_core::plumbing::{Blob, Foreign, LocalFile, Named, Slot, Storage, cores, is_address};
use mithra_core::{Error, Result};

pub use expand::{WILDCARDS, expand};
pub use pool::Pool;
pub use sequential::{BlobReader, Sequential};
pub use threads::in_parallel;

/// Requests to a store mostly wait, so this many are made at once on any machine.
const REQUESTS: u64 = 16;

/// The bytes of one file, as they are stored.
pub fn open(path: &Path) -> io::Result<Arc<dyn Blob>> {
    if is_address(path) { cloud::open(path) } else { Ok(Arc::new(LocalFile::open(path)?)) }
}

/// Those of each file that `paths` name, or of `paths` themselves unless they are to be `expanded`.
pub fn open_all(paths: &[PathBuf], expanded: bool) -> Vec<Result<Named>> {
    let threads = if paths.iter().any(|path| is_address(path)) { REQUESTS } else { 1 };
    let names = |path: &PathBuf| match expanded {
        true => expand(path),
        false => Ok(vec![path.clone()]),
    };
    let named = paths.iter().zip(in_parallel(paths.iter(), threads, names));
    let files = named.flat_map(|(path, names)| match names {
        Ok(names) => Vec::from_iter(names.into_iter().map(Ok)),
        Err(cause) => vec![Err(Error::file(path, cause))],
    });
    in_parallel(files, threads, |path| {
        let path = path?;
        let bytes = open(&path).map_err(|cause| Error::file(&path, cause))?;
        Ok((path, bytes))
    })
}

/// What the first bytes show a file to be, if not text.
pub fn kind_of(bytes: &dyn Blob) -> io::Result<Option<Foreign>> {
    let mut head = Vec::new();
    bytes.append(0..64, &mut head).map(|()| Foreign::of(&head))
}

/// A file's bytes, decompressed, and read ahead if they are far away.
pub fn unpacked(stored: Arc<dyn Blob>, measured: bool) -> io::Result<Arc<dyn Blob>> {
    let Some(decoder) = kind_of(&*stored)?.and_then(compression::decoder) else {
        return Ok(Sequential::reading_ahead(stored));
    };
    let plain = Sequential::decoding(stored, decoder);
    Ok(Arc::new(if measured { plain.measured()? } else { plain }))
}

/// What the crates below this one gain from it.
struct Everything;

inventory::submit!(&Everything as &'static dyn Storage);

impl Storage for Everything {
    fn texts(&self, paths: &[PathBuf], measured: bool) -> Vec<Result<Named>> {
        in_parallel(open_all(paths, measured), cores(), |file| {
            let (path, stored) = file?;
            let text = unpacked(stored, measured).map_err(|cause| Error::file(&path, cause))?;
            Ok((path, text))
        })
    }

    fn slot(&self, address: &Path) -> io::Result<Box<dyn Slot>> {
        cloud::slot(address)
    }

    fn scratch(&self, folder: &Path) -> io::Result<File> {
        tempfile::tempfile_in(folder)
    }
}
