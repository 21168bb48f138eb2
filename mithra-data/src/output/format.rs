//! The format of a table that is written, which its path says.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use mithra_core::plumbing::cores;

use super::Cell;
use crate::store::compression::Compression;
use crate::store::in_parallel;

/// The cells that a thread writes at a time.
const SHARE_CELLS: usize = 1 << 15;

/// Puts the next row's cells in a list, and says whether there was one.
pub type Rows<'a> = &'a mut dyn FnMut(&mut Vec<Cell>) -> io::Result<bool>;

#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// With its delimiter.
    Csv(u8, Compression),
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Format {
    pub fn of(path: &Path) -> io::Result<Self> {
        let (compression, lower) = (Compression::of(path)?, path.as_os_str().to_ascii_lowercase());
        let is_compressed = !matches!(compression, Compression::Plain);
        let name = Path::new(&lower);
        let name = name.file_stem().filter(|_| is_compressed).map_or(name, Path::new);
        match name.extension().unwrap_or_default().to_str() {
            Some("parquet" | "pq") if is_compressed => {
                Err(io::Error::other("Parquet is compressed within; name a .parquet"))
            }
            #[cfg(feature = "parquet")]
            Some("parquet" | "pq") => Ok(Self::Parquet),
            #[cfg(not(feature = "parquet"))]
            Some("parquet" | "pq") => {
                Err(io::Error::other("Parquet needs a build with mithra's feature `parquet`"))
            }
            Some(other @ ("arrow" | "feather" | "xlsx" | "bz2" | "xz")) => {
                Err(io::Error::other(format!(
                    "mithra writes no .{other}; name a .csv, .tsv, .csv.gz, .csv.zst or .parquet"
                )))
            }
            Some(other @ ("png" | "jpg" | "jpeg" | "gif" | "pdf")) => Err(io::Error::other(
                format!("mithra writes no .{other}; name a picture .svg, or a table .csv"),
            )),
            Some("tsv") => Ok(Self::Csv(b'\t', compression)),
            _ => Ok(Self::Csv(b',', compression)),
        }
    }

    pub fn write(
        self,
        out: &mut (dyn Write + Send),
        header: &[&str],
        rows: Rows<'_>,
    ) -> io::Result<()> {
        match self {
            Self::Csv(delimiter, compression) => {
                compression.write(out, |out| write_csv(out, delimiter, header, rows))
            }
            #[cfg(feature = "parquet")]
            Self::Parquet => super::parquet::write(out, header, rows),
        }
    }
}

/// Turning numbers into text takes longer than making them, so each core does some of a batch.
fn write_csv(
    out: &mut dyn Write,
    delimiter: u8,
    header: &[&str],
    rows: Rows<'_>,
) -> io::Result<()> {
    let (width, mut row) = (header.len().max(1), Vec::new());
    let (share, mut cells) = (
        SHARE_CELLS.next_multiple_of(width),
        Vec::from_iter(header.iter().map(|&name| Cell::from(name))),
    );
    let mut has_more = true;
    while has_more {
        while cells.len() < share * cores().min(8) as usize && has_more {
            has_more = rows(&mut row)?;
            cells.append(&mut row);
        }
        for text in
            in_parallel(cells.chunks(share), cores(), |cells| csv_of(cells, width, delimiter))
        {
            out.write_all(&text?)?;
        }
        cells.clear();
    }
    Ok(())
}

fn csv_of(cells: &[Cell], width: usize, delimiter: u8) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    let (mut record, mut text) = (csv::ByteRecord::new(), String::new());
    for row in cells.chunks(width) {
        record.clear();
        for cell in row {
            text.clear();
            _ = write!(text, "{cell}");
            record.push_field(text.as_bytes());
        }
        writer.write_byte_record(&record)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}
