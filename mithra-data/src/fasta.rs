//! Reads FASTA and FASTQ, as people save it.

use std::collections::HashSet;
use std::io::Cursor;

use crate::input::HELD_MEGABYTES;
use crate::text::trim;
use crate::{Error, InputFile, Result};

/// A record of FASTA or FASTQ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sequence {
    /// Its name, up to the first space.
    pub name: String,
    /// Its letters, in the case that they were written in.
    pub residues: Vec<u8>,
}

/// Reads the records of a FASTA or FASTQ file.
///
/// ```
/// use mithra::data::{InputFile, read_sequences};
///
/// let records = read_sequences(InputFile::memory("a.fasta", ">one wrapped\nACGT\nAC\n>two\nGG"))?;
/// assert_eq!((&*records[0].name, &*records[0].residues), ("one", &b"ACGTAC"[..]));
/// # Ok::<(), mithra::Error>(())
/// ```
///
/// # Errors
///
/// If it is neither, or a record has no residues or no name of its own.
pub fn read_sequences(input: impl Into<InputFile>) -> Result<Vec<Sequence>> {
    let input = input.into();
    read(&input).map_err(|error| error.in_file(input.name()))
}

fn read(input: &InputFile) -> Result<Vec<Sequence>> {
    // needletail takes no comments, and no record that ends the file with its name.
    let (mut tidied, mut kept) = (String::new(), 0_usize);
    for line in input.text_up_to(HELD_MEGABYTES)?.lines().map(trim).filter(|line| !line.is_empty())
    {
        // A record of FASTQ is four lines, and its qualities may start with anything.
        let within = tidied.starts_with('@') && kept % 4 != 0;
        if within || !line.starts_with([';', '#']) {
            tidied.extend([line, "\n"]);
            kept += 1;
        }
    }
    match tidied.chars().next() {
        None => return Err(Error::form("the file is empty")),
        Some('>') => tidied.push('\n'),
        Some('@') => {}
        Some(_) => return Err(Error::form("it is not FASTA, which starts with a line like >name")),
    }
    let malformed = |cause: needletail::errors::ParseError| Error::form(cause.to_string());
    let mut reader = needletail::parse_fastx_reader(Cursor::new(tidied)).map_err(malformed)?;
    let (mut sequences, mut seen) = (Vec::new(), HashSet::new());
    while let Some(record) = reader.next().transpose().map_err(malformed)? {
        let title = String::from_utf8_lossy(record.id());
        let name = title.split_whitespace().next().unwrap_or_default().to_owned();
        let mut residues = record.seq().into_owned();
        residues.retain(|byte| !byte.is_ascii_whitespace());
        let problem = if name.is_empty() {
            "it has no name"
        } else if residues.is_empty() {
            "it has no residues"
        } else if !seen.insert(name.clone()) {
            "an earlier record has that name, up to its first space"
        } else {
            sequences.push(Sequence { name, residues });
            continue;
        };
        return Err(Error::form(format!("record {} ({name:?}): {problem}", sequences.len() + 1)));
    }
    Ok(sequences)
}
