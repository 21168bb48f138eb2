//! gzip and zstd. A file that is read is known by its first bytes, and one that is written by its name.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use mithra_core::plumbing::Foreign;

pub type Bytes = Box<dyn Read + Send>;
pub type Decoder = fn(Bytes) -> io::Result<Bytes>;

/// What decompresses a file of this kind, with all its members, if this program can.
pub fn decoder(kind: Foreign) -> Option<Decoder> {
    match kind {
        Foreign::Compressed("gzip") => {
            Some(|bytes| Ok(Box::new(Whole(MultiGzDecoder::new(bytes)))))
        }
        #[cfg(feature = "zstd")]
        Foreign::Compressed("zstd") => Some(|bytes| {
            let mut decoder = zstd::Decoder::new(bytes)?;
            // `zstd --long` goes this far. Memory is taken only for the window that a file has.
            decoder.window_log_max(if usize::BITS == 64 { 31 } else { 30 })?;
            Ok(Box::new(Whole(decoder)))
        }),
        _ => None,
    }
}

/// A decoder that says so if its file is cut short.
struct Whole<R>(R);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| match cause.kind() {
            // Some readers take that kind of error for the end of their input.
            ErrorKind::UnexpectedEof => {
                io::Error::new(ErrorKind::InvalidData, format!("it is truncated ({cause})"))
            }
            _ => cause,
        })
    }
}

/// How a file that is written is compressed.
#[derive(Clone, Copy, Debug)]
pub enum Compression {
    Plain,
    Gzip,
    #[cfg(feature = "zstd")]
    Zstd,
}

impl Compression {
    pub fn of(path: &Path) -> io::Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("gz") => Ok(Self::Gzip),
            #[cfg(feature = "zstd")]
            Some("zst") => Ok(Self::Zstd),
            #[cfg(not(feature = "zstd"))]
            Some("zst") => Err(io::Error::other("zstd needs a build with mithra's feature `zstd`")),
            _ => Ok(Self::Plain),
        }
    }

    /// Passes what `fill` writes to `out`.
    pub fn write(
        self,
        out: &mut (dyn Write + Send),
        fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Self::Plain => fill(out),
            Self::Gzip => {
                let mut encoder = GzEncoder::new(out, flate2::Compression::default());
                fill(&mut encoder).and_then(|()| encoder.try_finish())
            }
            #[cfg(feature = "zstd")]
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, 0)?;
                encoder.include_checksum(true)?;
                fill(&mut encoder).and_then(|()| encoder.do_finish())
            }
        }
    }
}
