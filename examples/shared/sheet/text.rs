//! A text file in any usual encoding, a block of whole rows at a time.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Decoder, UTF_16BE, UTF_16LE, WINDOWS_1252};

const BLOCK_BYTES: usize = 1 << 17;
/// A quote that is still open after this much is taken for a stray one.
const QUOTED_BYTES: usize = 1 << 20;
const MOST_LINE_BYTES: usize = 1 << 26;

/// Yields text whose every line ends as LF, or what is wrong with the file.
pub struct Blocks {
    file: File,
    /// For UTF-16.
    decoder: Option<Decoder>,
    pending: Vec<u8>,
    started: bool,
    ended: bool,
}

impl Blocks {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file = File::open(path).map_err(unreadable)?;
        Ok(Self { file, decoder: None, pending: Vec::new(), started: false, ended: false })
    }

    fn read_more(&mut self) -> Result<(), String> {
        let mut bytes = Vec::with_capacity(BLOCK_BYTES);
        self.ended = self
            .file
            .by_ref()
            .take(BLOCK_BYTES as u64)
            .read_to_end(&mut bytes)
            .map_err(unreadable)?
            < BLOCK_BYTES;
        if !std::mem::replace(&mut self.started, true) {
            self.decoder = decoder_for(&bytes)?;
            bytes.drain(..if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        }
        if let Some(decoder) = &mut self.decoder {
            let mut text = String::with_capacity(2 * bytes.len() + 8);
            _ = decoder.decode_to_string(&bytes, &mut text, self.ended);
            bytes = text.into();
        }
        self.pending.append(&mut bytes);
        Ok(())
    }

    /// The length of the whole rows that are pending.
    fn whole(&self) -> Option<usize> {
        // A last CR may be half of a CRLF.
        let pending = self.pending.strip_suffix(b"\r").unwrap_or(&self.pending);
        let len = pending.iter().rposition(|byte| b"\r\n".contains(byte))? + 1;
        let quotes = pending[..len].iter().filter(|&&byte| byte == b'"').count();
        (quotes % 2 == 0 || len > QUOTED_BYTES).then_some(len)
    }

    fn next_block(&mut self) -> Result<Option<String>, String> {
        let len = loop {
            match self.whole() {
                _ if self.ended => break self.pending.len(),
                Some(len) => break len,
                None if self.pending.len() > MOST_LINE_BYTES => {
                    return Err("it has a line of over 64 MB".into());
                }
                None => self.read_more()?,
            }
        };
        let rest = self.pending.split_off(len);
        let text =
            String::from_utf8(std::mem::replace(&mut self.pending, rest)).unwrap_or_else(|other| {
                WINDOWS_1252.decode_without_bom_handling(other.as_bytes()).0.into()
            });
        Ok((len > 0).then(|| {
            if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
        }))
    }
}

impl Iterator for Blocks {
    type Item = Result<String, String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().transpose()
    }
}

fn unreadable(cause: std::io::Error) -> String {
    format!("it cannot be read: {cause}")
}

fn decoder_for(head: &[u8]) -> Result<Option<Decoder>, String> {
    let mostly_nul = |first| {
        4 * head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count() > head.len()
    };
    let encoding = match head {
        [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => {
            return Err("it is a workbook or an archive; save it as CSV".into());
        }
        [0x1F, 0x8B, ..] => return Err("it is compressed with gzip; decompress it first".into()),
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] => return Err("it is UTF-32; save it as UTF-8".into()),
        [0xFF, 0xFE, ..] => UTF_16LE,
        [0xFE, 0xFF, ..] => UTF_16BE,
        _ if mostly_nul(1) => UTF_16LE,
        _ if mostly_nul(0) => UTF_16BE,
        _ => return Ok(None),
    };
    Ok(Some(encoding.new_decoder()))
}
