//! A text file in any usual encoding, a block of whole lines at a time.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use mithra_core::plumbing::Foreign;

use crate::store::compression::{self, Bytes, Decoder};
use crate::{Error, InputFile, Result};

const BLOCK_BYTES: u64 = 1 << 17;
const MOST_LINE_BYTES: usize = 1 << 26;

/// Yields text whose every line ends in LF, the last too.
pub struct Blocks {
    bytes: Bytes,
    pending: Vec<u8>,
    /// Whether it is the CSV of a binary table, and so is known to have a header and decimal points.
    pub is_columnar: bool,
}

impl Blocks {
    pub fn open(input: &InputFile) -> Result<Self> {
        let (kind, bytes) = input.open().and_then(peek).map_err(Error::unreadable)?;
        let (kind, bytes, is_columnar) = match (kind, kind.and_then(compression::decoder)) {
            #[cfg(feature = "parquet")]
            (Some(kind @ Foreign::Table("Parquet" | "Arrow")), _) => {
                let stored = input.blob().map_err(Error::unreadable)?;
                (None, Box::new(crate::dataset::arrow::as_csv(stored, kind)?) as _, true)
            }
            (_, Some(decode)) => {
                let (kind, bytes) = decode(bytes).and_then(peek).map_err(Error::unreadable)?;
                (kind, bytes, false)
            }
            _ => (kind, bytes, false),
        };
        let encoding = kind.map(|kind| match kind {
            Foreign::Utf16 { big_endian } => Ok(if big_endian { UTF_16BE } else { UTF_16LE }),
            _ => Err(Error::form(format!("it is {kind}"))),
        });
        Ok(Self {
            bytes: transcoded(bytes, encoding.transpose()?),
            pending: Vec::new(),
            is_columnar,
        })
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
        let mut text = block.unwrap_or_else(|other| decoded(other.as_bytes()).into_owned());
        if text.contains('\r') {
            text = super::with_line_feeds(&text);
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

/// Whole lines as text. Any that is not UTF-8 is read as Windows-1252.
pub fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        // A detector of code pages, such as chardetng, takes `1 250,50 €` for Cyrillic.
        let western = |line| WINDOWS_1252.decode_without_bom_handling(line).0;
        let lines = bytes.split_inclusive(|byte| b"\r\n".contains(byte));
        lines
            .map(|line| str::from_utf8(line).map_or_else(|_| western(line), Into::into))
            .collect::<String>()
            .into()
    })
}

/// What turns UTF-16 into UTF-8.
pub fn from_utf16(big_endian: bool) -> Decoder {
    match big_endian {
        true => |bytes| Ok(transcoded(bytes, Some(UTF_16BE))),
        false => |bytes| Ok(transcoded(bytes, Some(UTF_16LE))),
    }
}

/// Without any byte-order mark, and in UTF-8 if it was in this `encoding`.
fn transcoded(bytes: Bytes, encoding: Option<&'static Encoding>) -> Bytes {
    let mut builder = DecodeReaderBytesBuilder::new();
    Box::new(builder.encoding(encoding).strip_bom(true).utf8_passthru(true).build(bytes))
}

/// What the first bytes show, and then all of them.
fn peek(mut bytes: Bytes) -> io::Result<(Option<Foreign>, Bytes)> {
    let mut head = Vec::new();
    bytes.by_ref().take(64).read_to_end(&mut head)?;
    Ok((Foreign::of(&head), Box::new(Cursor::new(head).chain(bytes))))
}
