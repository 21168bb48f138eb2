//! Names what is often mistaken for a file of UTF-8 text.

use std::fmt;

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
            [0xFF, 0xFF, 0xFF, 0xFF, _, _, _, 0, ..] => Self::Table("Arrow"),
            [b'O', b'b', b'j', 1, ..] => Self::Table("Avro"),
            [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] => Self::Archive,
            [0x1F, 0x8B, ..] => Self::Compressed("gzip"),
            // `pzstd` starts with a frame that is to be skipped.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
                Self::Compressed("zstd")
            }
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
            Self::Table("Avro") => f.write_str("Avro, a binary table; export it as Parquet or CSV"),
            Self::Table(name) => write!(
                f,
                "{name}, a binary table; `data::Dataset` reads it, with mithra's feature `parquet`"
            ),
            Self::Archive => {
                f.write_str("a zip archive or a workbook; unzip it, or save the sheet as CSV")
            }
            Self::Compressed(name @ ("gzip" | "zstd")) => {
                let feature = if *name == "gzip" { "data" } else { name };
                write!(f, "compressed with {name}; build with mithra's feature `{feature}`")
            }
            Self::Compressed(name) => write!(f, "compressed with {name}; decompress it first"),
            Self::Utf16 { .. } => f.write_str("UTF-16; save it as UTF-8"),
            Self::Utf32 => f.write_str("UTF-32; save it as UTF-8"),
        }
    }
}
