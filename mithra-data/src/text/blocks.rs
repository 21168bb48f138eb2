//! A text file in any usual encoding, a block of whole lines at a time.

use std::io::{self, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use mithra_core::plumbing::Foreign;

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
        let unpacked = input.open().and_then(peek).and_then(|(foreign, bytes)| match foreign {
            Some(Foreign::Compressed("gzip")) => peek(Box::new(MultiGzDecoder::new(bytes))),
            _ => Ok((foreign, bytes)),
        });
        let (foreign, bytes) = unpacked.map_err(Error::unreadable)?;
        let encoding = foreign.map(|foreign| match foreign {
            Foreign::Utf16 { big_endian } => Ok(if big_endian { UTF_16BE } else { UTF_16LE }),
            _ => Err(Error::form(format!("it is {foreign}"))),
        });
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding.transpose()?)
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
            let western = |line| WINDOWS_1252.decode_without_bom_handling(line).0;
            let lines = other.as_bytes().split_inclusive(|byte| b"\r\n".contains(byte));
            lines
                .map(|line| str::from_utf8(line).map_or_else(|_| western(line), Into::into))
                .collect()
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

/// What the first bytes show, and then all of them.
fn peek(mut bytes: Bytes) -> io::Result<(Option<Foreign>, Bytes)> {
    let mut head = Vec::new();
    bytes.by_ref().take(64).read_to_end(&mut head)?;
    Ok((Foreign::of(&head), Box::new(Cursor::new(head).chain(bytes))))
}
