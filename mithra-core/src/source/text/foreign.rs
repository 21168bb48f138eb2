//! Names what is often mistaken for a file of UTF-8 text.

use std::path::Path;
use std::{fmt, io};

/// What a file is, other than bytes of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    /// A binary table in this format.
    Table(&'static str),
    /// A zip archive, or a workbook of any age.
    Archive,
    /// Compressed with this program.
    Compressed(&'static str),
    /// With or without a byte-order mark.
    Utf16 {
        /// Whether the high byte comes first.
        big_endian: bool,
    },
    /// With or without a byte-order mark.
    Utf32,
}

impl Foreign {
    /// By a file's first 64 bytes or more.
    pub fn of(head: &[u8]) -> Option<Self> {
        // Latin text in UTF-16 without a BOM is valid UTF-8, with a NUL in every other byte.
        let head = &head[..head.len().min(64)];
        let nuls = |first| head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
        Some(match head {
            [b'P', b'A', b'R', b'1', 0x15, ..] => Self::Table("Parquet"),
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => Self::Table("Arrow"),
            [b'O', b'b', b'j', 1, ..] => Self::Table("Avro"),
            [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => Self::Archive,
            [0x1F, 0x8B, ..] => Self::Compressed("gzip"),
            [0x28, 0xB5, 0x2F, 0xFD, ..] => Self::Compressed("zstd"),
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Compressed("xz"),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => {
                Self::Compressed("bzip2")
            }
            [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Self::Utf32,
            [1..=255, 0, 0, 0, 1..=255, 0, 0, 0, ..] | [0, 0, 0, 1..=255, 0, 0, 0, 1..=255, ..] => {
                Self::Utf32
            }
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Self::Utf16 { big_endian: head[0] == 0xFE },
            _ if nuls(0).abs_diff(nuls(1)) > head.len() / 4 => {
                Self::Utf16 { big_endian: nuls(0) > nuls(1) }
            }
            _ => return None,
        })
    }
}

/// What it is, and what to do with it.
impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(name) => write!(
                f,
                "{name}, a binary table; export it as CSV, or read it with a crate such as \
                 `polars` or `arrow` and run the job over `Columns` or a `Vec`"
            ),
            Self::Archive => {
                f.write_str("a zip archive or a workbook; unzip it, or save the sheet as CSV")
            }
            Self::Compressed(name) => write!(f, "compressed with {name}; decompress it first"),
            Self::Utf16 { .. } => f.write_str("UTF-16; save it as UTF-8"),
            Self::Utf32 => f.write_str("UTF-32; save it as UTF-8"),
        }
    }
}

/// Why a path cannot be opened: `cause`, unless it is an address.
pub(super) fn address(path: &Path, cause: io::Error) -> io::Error {
    let (what, how) = match path.to_str().and_then(|path| path.split_once("://")) {
        Some(("s3" | "s3a" | "s3n", _)) => ("in Amazon S3", "`aws s3 cp`"),
        Some(("gs", _)) => ("in Google Cloud Storage", "`gcloud storage cp`"),
        Some(("az" | "abfs" | "abfss" | "wasb" | "wasbs", _)) => ("in Azure Storage", "`azcopy`"),
        Some(("hdfs", _)) => ("in HDFS", "`hadoop fs -get`"),
        Some(("http" | "https" | "ftp", _)) => ("on the web", "`curl`"),
        _ => return cause,
    };
    let reason = format!(
        "it is an address {what}, and `Lines` reads only local or mounted files; copy it here \
         with {how}, or give a reader's lines to `Stream::fallible`"
    );
    io::Error::new(cause.kind(), reason)
}
