//! Names what is often mistaken for a file of UTF-8 text.

use std::io;
use std::path::Path;

/// What a file is, by the bytes at its two ends, and what to do with it.
pub(super) fn format(ends: &[u8]) -> Option<String> {
    let table = |name| {
        format!(
            "the file is {name}, a binary table; export it as CSV, or read it with a crate such as \
             `polars` or `arrow` and run the job over `Columns` or a `Vec`"
        )
    };
    let packed = |name| format!("the file is compressed with {name}; decompress it first");
    // Latin text in UTF-16 without a BOM is valid UTF-8, with a NUL in every other byte.
    let head = &ends[..ends.len().min(64)];
    let nuls_from = |first| head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
    let alternating = nuls_from(0).abs_diff(nuls_from(1)) > head.len() / 4;
    Some(match ends {
        // Text may start with these letters too, but has no footer's length before them.
        [b'P', b'A', b'R', b'1', .., 0, b'P', b'A', b'R', b'1'] => table("Parquet"),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0, ..] => table("Arrow"),
        [b'O', b'b', b'j', 1, ..] => table("Avro"),
        [b'P', b'K', 3, 4, ..] => {
            "the file is a zip archive or a workbook; unzip it, or save the sheet as CSV".into()
        }
        [0x1F, 0x8B, ..] => packed("gzip"),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => packed("zstd"),
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => packed("xz"),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => packed("bzip2"),
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            "the file is UTF-32; save it as UTF-8".into()
        }
        _ if alternating || matches!(head, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) => {
            "the file is UTF-16; save it as UTF-8".into()
        }
        _ => return None,
    })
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
