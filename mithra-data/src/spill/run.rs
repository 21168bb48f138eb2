//! Lists on the disk. All lie in one file with no name, whose blocks are used again.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use mithra_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

const BLOCK: usize = 1 << 15;
/// Entries are decoded from pages of about this size, each of which follows its length.
const PAGE: usize = 1 << 13;

struct Blocks {
    file: File,
    len: u32,
    free: Vec<u32>,
}

struct Scratch(Mutex<Blocks>);

impl Scratch {
    /// The one that this process has, for as long as any run is in it.
    fn shared() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Scratch>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(scratch) = shared.upgrade() {
            return Ok(scratch);
        }
        let blocks = Blocks { file: tempfile::tempfile()?, len: 0, free: Vec::new() };
        let scratch = Arc::new(Self(Mutex::new(blocks)));
        *shared = Arc::downgrade(&scratch);
        Ok(scratch)
    }

    fn lock(&self) -> MutexGuard<'_, Blocks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self, bytes: &[u8]) -> io::Result<u32> {
        let blocks = &mut *self.lock();
        let block = blocks.free.last().copied().unwrap_or(blocks.len);
        blocks.file.seek(SeekFrom::Start(u64::from(block) * BLOCK as u64))?;
        blocks.file.write_all(bytes)?;
        blocks.len += u32::from(blocks.free.pop().is_none());
        Ok(block)
    }

    fn read(&self, block: u32, bytes: &mut [u8]) -> io::Result<()> {
        let file = &mut self.lock().file;
        file.seek(SeekFrom::Start(u64::from(block) * BLOCK as u64))?;
        file.read_exact(bytes)
    }
}

/// The bytes of a run.
#[derive(Default)]
struct Stored {
    scratch: Option<Arc<Scratch>>,
    blocks: Vec<u32>,
    /// How many those hold. Only the last may be short.
    bytes: u64,
    /// Those that the disk has not taken. A full one thus loses no work.
    tail: Vec<u8>,
    /// Why entries are missing, if any are.
    broken: Option<String>,
}

impl Drop for Stored {
    fn drop(&mut self) {
        self.scratch.iter().for_each(|scratch| scratch.lock().free.append(&mut self.blocks));
    }
}

/// A list of `T` that has been written.
pub struct Run<T> {
    stored: Arc<Stored>,
    pub len: u64,
    entry: PhantomData<fn() -> T>,
}

/// A list of `T` that is being written.
pub struct Writer<T> {
    stored: Stored,
    len: u64,
    page: Vec<u8>,
    failure: Option<io::Error>,
    entry: PhantomData<fn(T)>,
}

impl<T: Serialize> Writer<T> {
    pub fn new() -> Self {
        let (stored, page, failure, entry) = Default::default();
        Self { stored, len: 0, page, failure, entry }
    }

    #[inline]
    pub fn push(&mut self, entry: &T) {
        match postcard::to_extend(entry, std::mem::take(&mut self.page)) {
            Ok(page) => (self.page, self.len) = (page, self.len + 1),
            Err(cause) => self.spoil(format!("a key, value or state does not serialise ({cause})")),
        }
        if self.page.len() >= PAGE {
            self.close_page(BLOCK);
        }
    }

    /// Makes every read of it fail.
    pub fn spoil(&mut self, reason: String) {
        self.failure = Some(io::Error::other(reason.clone()));
        self.stored.broken = Some(reason);
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// The run, and why the job should not go on, if it should not.
    pub fn finish(mut self) -> (Run<T>, Option<Error>) {
        self.close_page(1);
        self.stored.tail.shrink_to_fit();
        let fault = self.failure.map(|cause| {
            let cure = "make room there, set TMPDIR to another folder, or allow more memory";
            let cure =
                if self.stored.broken.is_some() { String::new() } else { format!("; {cure}") };
            failed("spill keys to", io::Error::new(cause.kind(), format!("{cause}{cure}")))
        });
        (Run { stored: Arc::new(self.stored), len: self.len, entry: PhantomData }, fault)
    }

    /// Writes blocks while it has at `least` this many bytes.
    fn close_page(&mut self, least: usize) {
        let Stored { scratch, blocks, bytes, tail, .. } = &mut self.stored;
        if !self.page.is_empty() {
            tail.extend((self.page.len() as u64).to_le_bytes());
            tail.append(&mut self.page);
        }
        let mut written = 0;
        while self.failure.is_none() && tail.len() - written >= least {
            let block = &tail[written..tail.len().min(written + BLOCK)];
            let shared = scratch.take().map_or_else(Scratch::shared, Ok);
            match shared.and_then(|shared| scratch.insert(shared).write(block)) {
                Ok(number) => {
                    blocks.push(number);
                    written += block.len();
                }
                Err(cause) => self.failure = Some(cause),
            }
        }
        *bytes += written as u64;
        tail.drain(..written);
    }
}

impl<T> Run<T> {
    pub fn reader(&self) -> Reader<T> {
        let blocks = BlockReader { stored: self.stored.clone(), passed: 0, block: Vec::new() };
        Reader { blocks, page: Vec::new(), at: 0, left: self.len, entry: PhantomData }
    }
}

struct BlockReader {
    stored: Arc<Stored>,
    passed: u64,
    block: Vec<u8>,
}

impl Read for BlockReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Stored { scratch, blocks, bytes, tail, .. } = &*self.stored;
        let mut rest = match scratch.as_ref().filter(|_| self.passed < *bytes) {
            Some(scratch) => {
                let within = (self.passed % BLOCK as u64) as usize;
                if within == 0 {
                    self.block.resize((bytes - self.passed).min(BLOCK as u64) as usize, 0);
                    scratch.read(blocks[(self.passed / BLOCK as u64) as usize], &mut self.block)?;
                }
                &self.block[within..]
            }
            None => &tail[(self.passed - bytes) as usize..],
        };
        rest.read(buffer).inspect(|&len| self.passed += len as u64)
    }
}

/// The entries of a run, in order.
pub struct Reader<T> {
    blocks: BlockReader,
    page: Vec<u8>,
    at: usize,
    left: u64,
    entry: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Reader<T> {
    #[inline]
    pub fn next(&mut self) -> Result<Option<T>> {
        let unread = |cause| failed("read back the keys that were spilled to", cause);
        if self.at == self.page.len() {
            self.turn_page().map_err(unread)?;
        }
        if self.left == 0 {
            return Ok(None);
        }
        let (entry, rest) = postcard::take_from_bytes(&self.page[self.at..]).map_err(|cause| {
            let rule = "it must suit a format with no field names";
            unread(io::Error::other(format!(
                "a key, value or state is not storable ({cause}); {rule}"
            )))
        })?;
        (self.at, self.left) = (self.page.len() - rest.len(), self.left - 1);
        Ok(Some(entry))
    }

    fn turn_page(&mut self) -> io::Result<()> {
        let Stored { bytes, tail, broken, .. } = &*self.blocks.stored;
        if let Some(reason) = broken {
            return Err(io::Error::other(reason.clone()));
        } else if self.blocks.passed < bytes + tail.len() as u64 {
            let mut len = [0; 8];
            self.blocks.read_exact(&mut len)?;
            self.page.resize(u64::from_le_bytes(len) as usize, 0);
            self.blocks.read_exact(&mut self.page)?;
            self.at = 0;
        }
        Ok(())
    }
}

fn failed(action: &str, cause: io::Error) -> Error {
    Error::io(format_args!("{action} {}", tempfile::env::temp_dir().display()), cause)
}
