//! Objects in Amazon S3, Azure Storage and Google Cloud Storage.

mod credentials;
mod object;
mod slot;
mod upload;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::TryStreamExt;
use glob::Pattern;
use mithra_core::plumbing::{Blob, digest_at};
use object_store::{GetOptions, ObjectMeta};

use super::expand::{MATCHING, WILDCARDS, check_not_logged, is_hidden};
use object::Object;
pub use slot::slot;
pub use upload::Upload;

/// What repays the wait for a request and for the read-ahead to grow.
const STRETCH: u64 = 1 << 25;

/// One version of an object.
#[derive(Debug)]
struct Pinned(Object, ObjectMeta);

pub fn open(address: &Path) -> io::Result<Arc<dyn Blob>> {
    let object = Object::at(address)?;
    let (version, _) = object.head()?;
    Ok(Arc::new(Pinned(object, version)))
}

impl Blob for Pinned {
    fn size(&self) -> Option<u64> {
        Some(self.1.size)
    }

    fn append(&self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        let (Self(object, pinned), offsets) = (self, offsets.start..offsets.end.min(self.1.size));
        if offsets.is_empty() {
            return Ok(());
        }
        let (if_match, range) = (pinned.e_tag.clone(), Some(offsets.into()));
        let options = GetOptions { if_match, range, ..GetOptions::default() };
        let read = object.request(|store, key| async move {
            let found = store.get_opts(&key, options).await?;
            Ok((found.meta.e_tag.clone(), found.bytes().await?))
        });
        match read {
            // A store may take no notice of the condition.
            Ok((version, read)) if version == pinned.e_tag => bytes.extend_from_slice(&read),
            Err(cause) if cause.kind() != ErrorKind::ResourceBusy => return Err(cause),
            _ => return Err(io::Error::other("it has changed since it was opened")),
        }
        Ok(())
    }

    fn stretch(&self) -> u64 {
        STRETCH
    }

    fn identity(&self) -> u64 {
        digest_at(self.version().unwrap_or(0), &self.0.address(&self.0.key))
    }

    fn version(&self) -> Option<u64> {
        self.1.e_tag.as_ref().map(|tag| digest_at(self.1.size, tag))
    }
}

/// The object at an address, or else those below it or that it matches.
pub fn expand(address: &Path) -> io::Result<Vec<PathBuf>> {
    let object = Object::at(address)?;
    let key = object.key.as_ref();
    if !key.is_empty() && !key.contains('*') && !address.to_string_lossy().ends_with('/') {
        match object.head() {
            // Some stores have an empty object for each folder.
            Ok((found, _)) if found.size > 0 => return Ok(vec![address.into()]),
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
            found => {
                let below = list(&object)?;
                return Ok(if below.is_empty() && found.is_ok() {
                    vec![address.into()]
                } else {
                    below
                });
            }
        }
    }
    list(&object)
}

fn list(object: &Object) -> io::Result<Vec<PathBuf>> {
    let key = object.key.as_ref();
    let plain = key.find(WILDCARDS).map_or(key.len(), |first| key[..first].rfind('/').unwrap_or(0));
    let (folder, pattern) =
        (Object::key(&key[..plain])?, Pattern::new(key).map_err(io::Error::other)?);
    let all: Vec<ObjectMeta> =
        object.repeated(|store, _| store.list(Some(&folder)).try_collect())?;
    for below in all.iter().filter_map(|found| found.location.as_ref().strip_prefix(key)) {
        check_not_logged(Path::new(below))?;
    }
    let is_wanted = |found: &&ObjectMeta| {
        for (depth, path) in Path::new(found.location.as_ref()).ancestors().enumerate() {
            if pattern.matches_path_with(path, MATCHING) && (depth > 0 || plain < key.len()) {
                return !is_hidden(path) || is_hidden(Path::new(key));
            } else if is_hidden(path) {
                break;
            }
        }
        false
    };
    let found = all.iter().filter(|found| found.size > 0).filter(is_wanted);
    Ok(found.map(|found| object.address(&found.location).into()).collect())
}
