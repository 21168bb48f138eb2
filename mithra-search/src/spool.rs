//! Segments that wait for their index. They lie in one file with no name, so none outlives a run.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_bytes::ByteBuf;

#[derive(Clone, Debug)]
pub(crate) struct Spooled {
    file: Arc<Mutex<File>>,
    start: u64,
    len: u64,
}

impl Spooled {
    fn new(bytes: &[u8]) -> io::Result<Self> {
        static SHARED: Mutex<Weak<Mutex<File>>> = Mutex::new(Weak::new());
        let file = {
            let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
            let fresh = || tempfile::tempfile().map(|file| Arc::new(Mutex::new(file)));
            let file = shared.upgrade().map_or_else(fresh, Ok)?;
            *shared = Arc::downgrade(&file);
            file
        };
        let mut locked = file.lock().unwrap_or_else(PoisonError::into_inner);
        let start = locked.seek(SeekFrom::End(0))?;
        locked.write_all(bytes)?;
        drop(locked);
        Ok(Self { file, start, len: bytes.len() as u64 })
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len as usize];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}

/// A segment, whose serde form is its bytes. One that a full disk did not take is not lost.
#[derive(Clone, Debug)]
pub(crate) enum Held {
    OnDisk(Spooled),
    InMemory(Arc<[u8]>),
}

impl Held {
    /// With the reason, if it is in memory.
    pub(crate) fn new(bytes: &[u8]) -> (Self, Option<io::Error>) {
        match Spooled::new(bytes) {
            Ok(spooled) => (Self::OnDisk(spooled), None),
            Err(cause) => (Self::InMemory(bytes.into()), Some(cause)),
        }
    }

    pub(crate) fn len(&self) -> u64 {
        match self {
            Self::OnDisk(spooled) => spooled.len,
            Self::InMemory(bytes) => bytes.len() as u64,
        }
    }

    pub(crate) fn read(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::OnDisk(spooled) => spooled.read(),
            Self::InMemory(bytes) => Ok(bytes.to_vec()),
        }
    }
}

impl Serialize for Held {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        writer.serialize_bytes(&self.read().map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Held {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Ok(Self::new(&ByteBuf::deserialize(reader)?).0)
    }
}
