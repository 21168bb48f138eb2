//! A text file in any usual encoding, a block of whole lines at a time.

use std::io::{self, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, InputFile, Result};

const BLOCK_BYTES: u64 = 1 << 17;
const MOST_LINE_BYTES: usize = 1 << 26;

type Bytes = Box<dyn Read + Send>;

/// Yields text whose every line ends in LF, the last too.
pub struct Blocks {
    bytes: Bytes,
    pending: Vec<u8>,
}

impl Blocks {
    pub fn open(input: &InputFile) -> Result<Self> {
        let unpacked = input.open().and_then(peek).and_then(|(head, bytes)| match head[..] {
            [0x1F, 0x8B, ..] => peek(Box::new(MultiGzDecoder::new(bytes))),
            _ => Ok((head, bytes)),
        });
        let (head, bytes) = unpacked.map_err(Error::unreadable)?;
        if let Some(format) = foreign(&head) {
            return Err(Error::form(format!("it is {format}")));
        }
        // The decoder knows UTF-16 only by its byte-order mark. Every other byte of its ASCII is 0.
        let ascii = head.windows(4).position(|bytes| matches!(bytes, [1..=255, 0, 1..=255, 0]));
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(ascii.map(|at| [UTF_16LE, UTF_16BE][at % 2]))
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(bytes);
        Ok(Self { bytes: Box::new(decoded), pending: Vec::new() })
    }

    fn next_block(&mut self) -> Result<Option<String>> {
        let len = loop {
            let old = self.pending.len();
            let read = self.bytes.by_ref().take(BLOCK_BYTES).read_to_end(&mut self.pending);
            if read.map_err(Error::unreadable)? < BLOCK_BYTES as usize {
                break self.pending.len();
            }
            // A last CR may be half of a CRLF.
            let new = self.pending[old..].strip_suffix(b"\r").unwrap_or(&self.pending[old..]);
            if let Some(end) = new.iter().rposition(|byte| b"\r\n".contains(byte)) {
                break old + end + 1;
            } else if self.pending.len() > MOST_LINE_BYTES {
                return Err(Error::form("it has a line of over 64 MB"));
            }
        };
        let rest = self.pending.split_off(len);
        let block = String::from_utf8(std::mem::replace(&mut self.pending, rest));
        let mut text = block.unwrap_or_else(|other| {
            // A detector of code pages, such as chardetng, takes `1 250,50 €` for Cyrillic.
            WINDOWS_1252.decode_without_bom_handling(other.as_bytes()).0.into()
        });
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        text.extend((!text.ends_with('\n')).then_some('\n'));
        Ok((len > 0).then_some(text))
    }
}

impl Iterator for Blocks {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().transpose()
    }
}

/// The first bytes, and then all of them.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::new();
    bytes.by_ref().take(4096).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

/// What a file is that is not read, and the cure.
fn foreign(head: &[u8]) -> Option<&'static str> {
    match head {
        [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            Some("a workbook or an archive; save it as CSV")
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some("Parquet; save it as CSV"),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => Some("Arrow; save it as CSV"),
        [b'O', b'b', b'j', 1, ..] => Some("Avro; save it as CSV"),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => Some("compressed with zstd; decompress it first"),
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Some("compressed with xz; decompress it first"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            Some("compressed with bzip2; decompress it first")
        }
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..] => Some("UTF-32; save it as UTF-8"),
        _ => None,
    }
}
