//! The bytes of a checkpoint. `docs/formats.md` specifies them.

use std::io::{self, Cursor, Read, SeekFrom};

use mithra_core::Defect;
use mithra_core::plumbing::{Rereadable, Version};
use xxhash_rust::xxh3::Xxh3Default;

use crate::encoding::Refusal;

const MAGIC: &[u8; 8] = b"MITHRACK";
const VERSION: u32 = 2;
/// The magic, the version and the payload's length.
const HEAD: usize = 20;
const CHECKSUM: usize = 8;

/// A file whose payload has `len` bytes.
pub(super) fn seal(payload: impl Read, len: u64) -> impl Read {
    let head = [&MAGIC[..], &VERSION.to_le_bytes(), &len.to_le_bytes()].concat();
    Sealed { bytes: Cursor::new(head).chain(payload), hasher: Xxh3Default::new(), checksum: None }
}

/// Some bytes, and then their checksum.
struct Sealed<R> {
    bytes: R,
    hasher: Xxh3Default,
    checksum: Option<Cursor<[u8; CHECKSUM]>>,
}

impl<R: Read> Read for Sealed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.bytes.read(buffer)?;
        if len > 0 || buffer.is_empty() {
            self.hasher.update(&buffer[..len]);
            return Ok(len);
        }
        let digest = self.hasher.digest().to_le_bytes();
        self.checksum.get_or_insert(Cursor::new(digest)).read(buffer)
    }
}

/// Checks a file, and leaves it at its payload. It gives the version and the payload's length. Of
/// a file that is no checkpoint, only the start is read.
pub(super) fn unseal(file: &mut dyn Rereadable) -> io::Result<Result<(Version, u64), Refusal>> {
    let (mut head, mut checksum) = (Vec::new(), Vec::new());
    file.take(HEAD as u64).read_to_end(&mut head)?;
    let (version, whole) = match read_head(&head) {
        Ok(head) => head,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let found = file.seek(SeekFrom::End(0))?;
    if found < whole {
        let reason = format!("it is truncated, with {found} of its {whole} bytes");
        return Ok(Err(Refusal::new(Defect::Truncated, reason)));
    }
    file.rewind()?;
    let mut hasher = Xxh3Default::new();
    io::copy(&mut file.take(whole - CHECKSUM as u64), &mut hasher)?;
    file.take(CHECKSUM as u64 + 1).read_to_end(&mut checksum)?;
    if checksum != hasher.digest().to_le_bytes() {
        let reason = "it is corrupt: its checksum does not match";
        return Ok(Err(Refusal::new(Defect::Corrupt, reason)));
    }
    file.seek(SeekFrom::Start(HEAD as u64))?;
    Ok(Ok((version, whole - (HEAD + CHECKSUM) as u64)))
}

/// The version and the length of the whole file.
fn read_head(head: &[u8]) -> Result<(Version, u64), Refusal> {
    if !head.starts_with(MAGIC) && !MAGIC.starts_with(head) {
        return Err(Refusal::new(Defect::Foreign, "it is not a mithra checkpoint, or is corrupt"));
    }
    let fields = head.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk);
    let Some((&version, Ok(len))) = fields.map(|(version, len)| (version, len.try_into())) else {
        let reason = format!("it is truncated, with only {} bytes", head.len());
        return Err(Refusal::new(Defect::Truncated, reason));
    };
    let whole = u64::from_le_bytes(len).saturating_add((HEAD + CHECKSUM) as u64);
    match u32::from_le_bytes(version) {
        1 => Ok((Version::One, whole)),
        VERSION => Ok((Version::Current, whole)),
        0 => Err(Refusal::new(Defect::Corrupt, "it is corrupt: there is no format version 0")),
        version => Err(Refusal::newer(version, VERSION)),
    }
}
