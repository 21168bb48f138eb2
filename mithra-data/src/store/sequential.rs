//! Bytes that are best read in order, made to be read by offset.
//!
//! A job's threads each read a range and then jump ahead. So a read takes up the nearest decoder
//! that an earlier one left behind it, and only starts another if there is none.

use std::fmt;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use mithra_core::plumbing::{Blob, mix};

use super::Pool;
use super::compression::{Bytes, Decoder};

/// What a cursor keeps of the bytes before a read, as the next may start at the last whole line.
const HISTORY: u64 = 1 << 19;
/// Past this gap, a new request costs less than reading on.
const REACH: u64 = 1 << 20;

/// Reads a blob in order. Its requests grow, so that a short look costs little.
pub struct BlobReader {
    blob: Arc<dyn Blob>,
    /// The offset after `window`.
    next: u64,
    window: Vec<u8>,
    taken: usize,
}

impl BlobReader {
    pub fn new(blob: Arc<dyn Blob>, offset: u64) -> Self {
        Self { blob, next: offset, window: Vec::new(), taken: 0 }
    }
}

impl BufRead for BlobReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.taken == self.window.len() {
            let most = if self.blob.stretch() == 0 { 1 << 18 } else { 1 << 22 };
            let len = (4 * self.window.len() as u64).clamp(1 << 16, most);
            self.window.clear();
            self.taken = 0;
            self.blob.append(self.next..self.next + len, &mut self.window)?;
            self.next += self.window.len() as u64;
        }
        Ok(&self.window[self.taken..])
    }

    fn consume(&mut self, len: usize) {
        self.taken += len;
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&len| self.consume(len))
    }
}

struct Cursor {
    /// The identity of what it reads.
    of: u64,
    rest: Bytes,
    /// The bytes before those, and the offset of the first.
    held: Vec<u8>,
    held_from: u64,
}

impl Cursor {
    fn held_to(&self) -> u64 {
        self.held_from + self.held.len() as u64
    }

    fn append(&mut self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        let history = HISTORY.max(4 * (offsets.end - offsets.start));
        let keep = offsets.start.saturating_sub(history);
        if let Some(gap) = keep.checked_sub(self.held_to()) {
            let passed = io::copy(&mut self.rest.by_ref().take(gap), &mut io::sink())?;
            self.held_from = self.held_to() + passed;
            self.held.clear();
        } else if keep > self.held_from + history {
            self.held.drain(..(keep - self.held_from) as usize);
            self.held_from = keep;
        }
        let lacking = offsets.end.saturating_sub(self.held_to());
        self.rest.by_ref().take(lacking).read_to_end(&mut self.held)?;
        let place = |offset: u64| (offset.min(self.held_to()) - self.held_from) as usize;
        bytes.extend_from_slice(&self.held[place(offsets.start)..place(offsets.end)]);
        Ok(())
    }
}

/// What some stored bytes decode to, or those bytes themselves.
pub struct Sequential {
    stored: Arc<dyn Blob>,
    decoder: Option<Decoder>,
    size: Option<u64>,
    cursors: Arc<Pool<Cursor>>,
}

impl Sequential {
    /// Bytes for which each read is a request, or else those themselves.
    pub fn reading_ahead(stored: Arc<dyn Blob>) -> Arc<dyn Blob> {
        match stored.stretch() {
            0 => stored,
            _ => Arc::new(Self { size: stored.size(), stored, decoder: None, cursors: cursors() }),
        }
    }

    pub fn decoding(stored: Arc<dyn Blob>, decoder: Decoder) -> Self {
        Self { stored, decoder: Some(decoder), size: None, cursors: cursors() }
    }

    /// Reads it through for its size, which checks it too.
    pub fn measured(self) -> io::Result<Self> {
        Ok(Self { size: Some(io::copy(&mut self.start(0)?.rest, &mut io::sink())?), ..self })
    }

    /// A cursor at or before `offset`.
    fn start(&self, offset: u64) -> io::Result<Cursor> {
        let held_from = if self.decoder.is_some() { 0 } else { offset };
        let stored: Bytes = Box::new(BlobReader::new(self.stored.clone(), held_from));
        let rest = match self.decoder {
            Some(decode) => decode(stored)?,
            None => stored,
        };
        Ok(Cursor { of: self.identity(), rest, held: Vec::new(), held_from })
    }
}

impl Blob for Sequential {
    fn size(&self) -> Option<u64> {
        self.size
    }

    fn append(&self, offsets: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        if offsets.is_empty() {
            return Ok(());
        }
        let identity = self.identity();
        let distance = |cursor: &Cursor| {
            let gap = offsets.start.saturating_sub(cursor.held_to());
            let is_behind = cursor.of == identity && cursor.held_from <= offsets.start;
            (is_behind && (gap <= REACH || self.decoder.is_some())).then_some(gap)
        };
        let mut cursor =
            self.cursors.take(distance).map_or_else(|| self.start(offsets.start), Ok)?;
        cursor.append(offsets, bytes).map(|()| self.cursors.park(cursor))
    }

    fn stretch(&self) -> u64 {
        if self.decoder.is_some() { u64::MAX } else { self.stored.stretch() }
    }

    fn identity(&self) -> u64 {
        mix(self.stored.identity())
    }

    fn version(&self) -> Option<u64> {
        self.stored.version()
    }
}

impl fmt::Debug for Sequential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stored.fmt(f)
    }
}

/// All that are open share one pool. That bounds the memory for any number of files, and lets a
/// mapper's next shard go on from its last.
fn cursors() -> Arc<Pool<Cursor>> {
    static SHARED: Mutex<Weak<Pool<Cursor>>> = Mutex::new(Weak::new());
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let pool = shared.upgrade().unwrap_or_else(|| Arc::new(Pool::new()));
    *shared = Arc::downgrade(&pool);
    pool
}
