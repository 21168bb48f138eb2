//! The bytes of a save, on their way to its file. Long ones wait on the disk, so that a state which
//! has spilled need not come back into memory to be saved.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

use mithra_core::plumbing::storage;
use mithra_core::{Error, Result};
use postcard::ser_flavors::Flavor;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::encoding::unstorable;

const HELD_BYTES: usize = 1 << 23;
/// The longest single string that can be read. Room for it costs nothing until it is used.
const MOST_BORROWED: u64 = 1 << 32;

#[derive(Debug)]
pub(super) struct Spool<'a> {
    folder: &'a Path,
    /// The first bytes, and how many.
    file: Option<(File, u64)>,
    rest: Vec<u8>,
    failure: Option<io::Error>,
}

impl<'a> Spool<'a> {
    /// With `value` in it, of which what memory is not to hold goes to `folder`.
    pub(super) fn of(value: &impl Serialize, folder: &'a Path) -> Result<Self> {
        Self { folder, file: None, rest: Vec::new(), failure: None }.and(value)
    }

    /// With `value` after what it has.
    pub(super) fn and(mut self, value: &impl Serialize) -> Result<Self> {
        let written = postcard::serialize_with_flavor(value, &mut self);
        match self.failure.take() {
            Some(cause) => Err(self.failed(cause)),
            None => written.map(|()| self).map_err(unstorable),
        }
    }

    pub(super) fn len(&self) -> u64 {
        self.file.as_ref().map_or(0, |(_, len)| *len) + self.rest.len() as u64
    }

    /// All its bytes.
    pub(super) fn reader(&self) -> Result<impl Read> {
        let first: Box<dyn Read> = match self.file.as_ref().map(|(file, _)| file) {
            Some(mut file) => Box::new(file.rewind().map(|()| file).map_err(|e| self.failed(e))?),
            None => Box::new(io::empty()),
        };
        Ok(first.chain(&self.rest[..]))
    }

    /// Makes sure that it can be read as a `T`, and no more.
    pub(super) fn read_back<T: DeserializeOwned>(&self) -> Result<()> {
        let mut values = Values::new(self.reader()?, self.len());
        values.next::<T>().map_err(unstorable)?;
        match values.is_done() {
            true => Ok(()),
            false => Err(unstorable("it reads back as less than was written")),
        }
    }

    fn failed(&self, cause: io::Error) -> Error {
        Error::io(format_args!("put a checkpoint together in {}", self.folder.display()), cause)
    }

    #[cold]
    fn overflow(&mut self) -> io::Result<()> {
        let Some(storage) = storage() else { return Ok(()) };
        let (file, len) = match &mut self.file {
            Some(file) => file,
            none => none.insert((storage.scratch(self.folder)?, 0)),
        };
        file.write_all(&self.rest)?;
        *len += self.rest.len() as u64;
        self.rest.clear();
        Ok(())
    }
}

impl Flavor for &mut Spool<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        let was_short = self.rest.len() < HELD_BYTES;
        self.rest.extend_from_slice(bytes);
        if was_short && self.rest.len() >= HELD_BYTES {
            self.failure = self.overflow().err();
            return self
                .failure
                .as_ref()
                .map_or(Ok(()), |_| Err(postcard::Error::SerializeBufferFull));
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Reads values one after another from so many bytes.
pub(super) struct Values<R> {
    bytes: io::Take<BufReader<R>>,
    borrowed: Vec<u8>,
}

impl<R: Read> Values<R> {
    pub(super) fn new(bytes: R, len: u64) -> Self {
        let borrowed = vec![0; len.min(MOST_BORROWED) as usize];
        Self { bytes: BufReader::new(bytes).take(len), borrowed }
    }

    pub(super) fn next<T: DeserializeOwned>(&mut self) -> postcard::Result<T> {
        postcard::from_io((&mut self.bytes, &mut self.borrowed)).map(|(value, _)| value)
    }

    pub(super) fn is_done(&self) -> bool {
        self.bytes.limit() == 0
    }
}
