//! A result on its way to a store, where it appears whole or not at all.

use std::io::{self, ErrorKind, Write};
use std::mem::take;
use std::path::Path;

use futures_util::TryStreamExt;
use object_store::{MultipartUpload, ObjectStoreExt};

use super::object::Object;

/// S3 takes 10,000 parts, so this allows for 160 GB.
const PART_BYTES: usize = 1 << 24;

#[derive(Debug)]
pub struct Upload {
    object: Object,
    /// Once the result is too long for one request.
    parts: Option<Box<dyn MultipartUpload>>,
    held: Vec<u8>,
}

impl Upload {
    /// Starts an upload and gives it up, which tries the bucket and the right to write.
    pub fn check(address: &Path) -> io::Result<Self> {
        let object = Object::at(address)?;
        let folder =
            || io::Error::new(ErrorKind::IsADirectory, "it names a folder, and must name a file");
        if object.key.as_ref().is_empty() || address.to_string_lossy().ends_with('/') {
            return Err(folder());
        }
        let mut trial = Self { object: object.clone(), parts: None, held: vec![0] };
        trial.send_part()?;
        // The object would hide those below its name. One who may write need not have the right to list.
        let below =
            object.request(|store, key| async move { store.list(Some(&key)).try_next().await });
        if matches!(below, Ok(Some(found)) if found.location != object.key) {
            return Err(folder());
        }
        Ok(Self { object, parts: None, held: Vec::new() })
    }

    /// Replaces the object with what `fill` writes.
    pub fn write(
        mut self,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<()> {
        fill(&mut self)?;
        if self.parts.is_none() {
            let all = take(&mut self.held).into();
            return self
                .object
                .request(|store, key| async move { store.put(&key, all).await })
                .map(drop);
        }
        self.send_part()?;
        let mut parts = self.parts.take().expect("it has sent some");
        self.object.request(|_, _| async move { parts.complete().await }).map(drop)
    }

    fn send_part(&mut self) -> io::Result<()> {
        let parts = match &mut self.parts {
            Some(parts) => parts,
            none => none.insert(
                self.object
                    .repeated(|store, key| async move { store.put_multipart(&key).await })?,
            ),
        };
        self.object.request(|_, _| parts.put_part(take(&mut self.held).into()))
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.held.len() == PART_BYTES && !bytes.is_empty() {
            self.send_part()?;
        }
        self.held.write(&bytes[..bytes.len().min(PART_BYTES - self.held.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A store keeps the parts of an upload that is not given up, and charges for them.
impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(mut parts) = self.parts.take() {
            _ = self.object.request(|_, _| async move { parts.abort().await });
        }
    }
}
