//! A checkpoint in a store. Each save replaces only the version that this run last saw.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};

use mithra_core::plumbing::{Rereadable, Slot};
use object_store::{
    Attribute, Attributes, ObjectMeta, ObjectStoreExt, PutMode, PutOptions, PutPayload,
    UpdateVersion,
};

use super::object::Object;

/// The name of the metadata that says which save of which run an object is.
const SAVED_BY: &str = "mithrarun";
const ATTEMPTS: usize = 4;

#[derive(Debug)]
struct Held {
    object: Object,
    /// The version to replace, unless there is none yet.
    version: Option<UpdateVersion>,
    run: String,
    saves: u64,
}

pub fn slot(address: &Path) -> io::Result<Box<dyn Slot>> {
    let run = format!("{:016x}", RandomState::new().hash_one(()));
    Ok(Box::new(Held { object: Object::at(address)?, version: None, run, saves: 0 }))
}

fn version_of(object: &ObjectMeta) -> UpdateVersion {
    UpdateVersion { e_tag: object.e_tag.clone(), version: object.version.clone() }
}

impl Held {
    fn put(&mut self, payload: PutPayload) -> io::Result<()> {
        let mode = self.version.clone().map_or(PutMode::Create, PutMode::Update);
        let saved_by = [(Attribute::Metadata(SAVED_BY.into()), self.mark())];
        let options =
            PutOptions { mode, attributes: Attributes::from_iter(saved_by), ..Default::default() };
        let saved = self
            .object
            .request(|store, key| async move { store.put_opts(&key, payload, options).await })?;
        self.version = Some(saved.into());
        Ok(())
    }

    /// Whether a save arrived although its answer did not. It would then look like another run's.
    fn has_arrived(&mut self) -> io::Result<bool> {
        let (found, attributes) = match self.object.head() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                self.version = None;
                return Ok(false);
            }
            found => found?,
        };
        let mark = attributes.get(&Attribute::Metadata(SAVED_BY.into())).map_or("", AsRef::as_ref);
        let is_unchanged = self.version.as_ref().is_some_and(|last| last.e_tag == found.e_tag);
        if !is_unchanged && !mark.starts_with(&self.run) {
            return Err(ErrorKind::ResourceBusy.into());
        }
        self.version = Some(version_of(&found));
        Ok(mark == self.mark())
    }

    fn mark(&self) -> String {
        format!("{}-{}", self.run, self.saves)
    }
}

impl Slot for Held {
    fn open(&mut self) -> io::Result<Option<Box<dyn Rereadable>>> {
        let found = self.object.request(|store, key| async move {
            let found = store.get(&key).await?;
            Ok((version_of(&found.meta), found.bytes().await?))
        });
        let (version, bytes) = match found {
            Err(cause) if cause.kind() == ErrorKind::NotFound => (None, None),
            found => Some(found?).unzip(),
        };
        self.version = version;
        Ok(bytes.map(|bytes| Box::new(Cursor::new(bytes)) as _))
    }

    fn replace(&mut self, bytes: &mut dyn Read) -> io::Result<()> {
        // Only a write in one piece can have a condition.
        let mut all = Vec::new();
        bytes.read_to_end(&mut all)?;
        let payload = PutPayload::from(all);
        let mut failure = None;
        self.saves += 1;
        for _ in 0..ATTEMPTS {
            match self.put(payload.clone()) {
                Err(cause) if cause.kind() == ErrorKind::PermissionDenied => return Err(cause),
                Err(cause) if !self.has_arrived()? => failure = Some(cause),
                _ => return Ok(()),
            }
        }
        // No other run has it, whatever the store said.
        failure.map_or(Ok(()), |cause| Err(io::Error::other(cause)))
    }

    fn scratch_folder(&self) -> PathBuf {
        std::env::temp_dir()
    }
}
