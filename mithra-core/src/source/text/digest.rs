//! A digest of a file's bytes that adds up over any cuts, and is about as fast as reading them.

use std::ops::Range;

use super::file::TextFile;
use crate::error::Result;
use crate::fingerprint::value::mix;
use crate::tree::cut;

const BLOCK: usize = 4096;
const READ: u64 = 1 << 18;

/// What each 32-bit word of a block is multiplied by. Being odd, they lose no change to one word.
static FACTORS: [u64; BLOCK / 4] = {
    let (mut factors, mut i) = ([0; BLOCK / 4], 0);
    while i < factors.len() {
        factors[i] = mix(i as u64) | 1;
        i += 1;
    }
    factors
};

/// The digest of the lines that start at `offsets`, wherever they end. It is linear in their bytes.
pub(super) fn of_lines(file: &TextFile, offsets: Range<u64>) -> Result<u64> {
    let (key, mut sum) = (mix(mix(file.number as u64) ^ file.start), 0_u64);
    if let Some(version) = file.bytes.as_ref().and_then(|bytes| bytes.version()) {
        return Ok((mix(key ^ version) | 1).wrapping_mul(offsets.end - offsets.start));
    }
    let mut bytes = Vec::new();
    for chunk in cut(boundary(file, offsets.start)?..boundary(file, offsets.end)?, READ) {
        // Zeros stand for the rest of the first block, and of the last word.
        let first = chunk.start / BLOCK as u64;
        bytes.clear();
        bytes.resize(chunk.start as usize % BLOCK, 0);
        file.append(chunk, &mut bytes)?;
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        for (number, block) in (first..).zip(bytes.chunks(BLOCK)) {
            let words = block.as_chunks().0.iter().map(|&word| u64::from(u32::from_le_bytes(word)));
            let terms = words.zip(&FACTORS).map(|(word, factor)| factor.wrapping_mul(word));
            let block = terms.fold(0, u64::wrapping_add);
            sum = sum.wrapping_add(block.wrapping_mul(mix(key ^ number) | 1));
        }
    }
    Ok(sum)
}

/// The first offset from `offset` on that is the file's start or end, or follows an LF or a CR.
fn boundary(file: &TextFile, offset: u64) -> Result<u64> {
    if offset == 0 || offset == file.len {
        return Ok(offset);
    }
    let mut bytes = Vec::new();
    for chunk in cut(offset - 1..file.len, BLOCK as u64) {
        bytes.clear();
        file.append(chunk.clone(), &mut bytes)?;
        if let Some(found) = memchr::memchr2(b'\n', b'\r', &bytes) {
            return Ok(chunk.start + found as u64 + 1);
        }
    }
    Ok(file.len)
}
