//! The format of a table that is written, which its path says.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use super::Cell;
use crate::store::packing::Packing;

/// Puts the next row's cells in a list, and says whether there was one.
pub type Rows<'a> = &'a mut dyn FnMut(&mut Vec<Cell>) -> io::Result<bool>;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    Csv(Packing),
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Format {
    pub fn of(path: &Path) -> io::Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            #[cfg(feature = "parquet")]
            Some("parquet") => Ok(Self::Parquet),
            #[cfg(not(feature = "parquet"))]
            Some("parquet") => {
                Err(io::Error::other("Parquet needs a build with mithra's feature `parquet`"))
            }
            Some(other @ ("arrow" | "feather" | "xlsx" | "bz2" | "xz")) => Err(io::Error::other(
                format!("mithra writes no .{other}; name a .csv, .csv.gz, .csv.zst or .parquet"),
            )),
            _ => Packing::of(path).map(Self::Csv),
        }
    }

    pub fn write(
        self,
        out: &mut (dyn Write + Send),
        header: &[&str],
        rows: Rows<'_>,
    ) -> io::Result<()> {
        match self {
            Self::Csv(packing) => packing.write(out, |out| write_csv(out, header, rows)),
            #[cfg(feature = "parquet")]
            Self::Parquet => super::parquet::write(out, header, rows),
        }
    }
}

fn write_csv(out: &mut dyn Write, header: &[&str], rows: Rows<'_>) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out);
    let (mut cells, mut record, mut text) = (
        Vec::from_iter(header.iter().map(|&name| Cell::from(name))),
        csv::ByteRecord::new(),
        String::new(),
    );
    loop {
        record.clear();
        for cell in &cells {
            text.clear();
            _ = write!(text, "{cell}");
            record.push_field(text.as_bytes());
        }
        // The kind of error tells a reader that has gone from a disk that is full.
        writer.write_byte_record(&record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        })?;
        if !rows(&mut cells)? {
            return writer.flush();
        }
    }
}
