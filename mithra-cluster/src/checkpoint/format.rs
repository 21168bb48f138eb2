//! The bytes of a checkpoint. `docs/formats.md` specifies them.

use std::io::{self, Read};

use mithra_core::Defect;
use mithra_core::plumbing::Version;
use xxhash_rust::xxh3::xxh3_64;

use crate::encoding::Refusal;

const MAGIC: &[u8; 8] = b"MITHRACK";
const VERSION: u32 = 2;
/// The magic, the version and the payload's length.
const HEAD: usize = 20;
const CHECKSUM: usize = 8;

pub(super) fn seal(payload: &[u8]) -> Vec<u8> {
    let len = (payload.len() as u64).to_le_bytes();
    let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes(), &len, payload].concat();
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// The version and the payload. Of a file that is no checkpoint, only the start is read.
pub(super) fn unseal(mut file: impl Read) -> io::Result<Result<(Version, Vec<u8>), Refusal>> {
    let mut bytes = Vec::new();
    file.by_ref().take(HEAD as u64).read_to_end(&mut bytes)?;
    let (version, whole) = match read_head(&bytes) {
        Ok(head) => head,
        Err(refusal) => return Ok(Err(refusal)),
    };
    file.take(whole).read_to_end(&mut bytes)?;
    let found = bytes.len() as u64;
    if found < whole {
        let reason = format!("it is truncated, with {found} of its {whole} bytes");
        return Ok(Err(Refusal::new(Defect::Truncated, reason)));
    }
    let checksum = bytes.split_off(bytes.len() - CHECKSUM);
    if found > whole || checksum != xxh3_64(&bytes).to_le_bytes() {
        return Ok(Err(Refusal::new(
            Defect::Corrupt,
            "it is corrupt: its checksum does not match",
        )));
    }
    bytes.drain(..HEAD);
    Ok(Ok((version, bytes)))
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
