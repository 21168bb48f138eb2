//! Reads FASTA and FASTQ, as people save it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use mithra::BoxError;
use mithra::mining::{Scoring, Sequences};

/// The records' names, and their sequences.
pub fn read(path: &Path, scoring: Scoring) -> Result<(Vec<String>, Sequences), BoxError> {
    parse(path, scoring).map_err(|problem| format!("{}: {problem}", path.display()).into())
}

fn parse(path: &Path, scoring: Scoring) -> Result<(Vec<String>, Sequences), BoxError> {
    let text = text_of(path).map_err(|cause| format!("it cannot be read: {cause}"))?;
    // needletail takes no comments, no bare CR and no record that ends the file with its name.
    let lines =
        text.split(['\n', '\r']).map(|line| line.trim_matches(['\u{feff}', '\u{1a}', '\0']).trim());
    let (mut tidied, mut kept) = (String::new(), 0_usize);
    for line in lines.filter(|line| !line.is_empty()) {
        // A record of FASTQ is four lines, and its qualities may start with anything.
        let within = tidied.starts_with('@') && kept % 4 != 0;
        if within || !line.starts_with([';', '#']) {
            tidied.extend([line, "\n"]);
            kept += 1;
        }
    }
    match tidied.chars().next() {
        None => return Err("the file is empty".into()),
        Some('>' | '@') => {}
        Some(_) => return Err("it is not FASTA, which starts with a line like >name".into()),
    }
    let ending = if tidied.starts_with('>') { "\n" } else { "" };
    let mut reader = needletail::parse_fastx_reader(Cursor::new(tidied + ending))?;
    let (mut names, mut seen, mut sequences) =
        (Vec::new(), HashSet::new(), Sequences::new(scoring));
    while let Some(record) = reader.next() {
        let (record, number) = (record?, names.len() + 1);
        let name = String::from_utf8_lossy(record.id())
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .to_owned();
        let mut residues = record.seq().into_owned();
        residues.retain(|byte| !byte.is_ascii_whitespace());
        let added = match name.as_str() {
            "" => Err("it has no name".into()),
            _ if residues.is_empty() => Err("it has no residues".into()),
            _ if !seen.insert(name.clone()) => {
                Err("an earlier record has that name, up to its first space".into())
            }
            _ => sequences.push(residues).map_err(|error| error.to_string()),
        };
        added.map_err(|problem: String| format!("record {number} ({name:?}): {problem}"))?;
        names.push(name);
    }
    if names.len() < 2 {
        return Err("it has one record, and a pair needs two".into());
    }
    Ok((names, sequences))
}

fn text_of(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.read_to_end(&mut bytes)?;
    if bytes.starts_with(&[0x1F, 0x8B]) {
        flate2::read::MultiGzDecoder::new(&std::mem::take(&mut bytes)[..])
            .read_to_end(&mut bytes)?;
    }
    // A byte-order mark overrides this choice.
    let encoding =
        if str::from_utf8(&bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    Ok(encoding.decode(&bytes).0.into_owned())
}
