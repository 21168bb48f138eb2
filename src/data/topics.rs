//! Documents from files, and topics in them. `docs/formats.md` has the format.

use serde::{Deserialize, Serialize};

use super::{Error, InputFile, Output, Result};
use crate::mining::{Corpus, Topics};

const FORMAT: &str = "mithra-topics";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    format: String,
    version: u64,
    model: T,
}

impl Corpus {
    /// Reads a document from each line of some files, as [`from_texts`](Self::from_texts) does. A
    /// blank line is an empty one. It needs the feature `data`.
    ///
    /// # Errors
    ///
    /// If a file cannot be read as text or has a table's name, or if all are empty.
    pub fn read(input: impl Into<InputFile>) -> Result<Self> {
        let input = input.into();
        let texts = input.files()?.iter().map(prose).collect::<Result<Vec<_>>>()?;
        let lines = texts.iter().flat_map(|text| text.lines());
        Self::from_texts(lines).map_err(|error| Error::from(error).in_file(input.name()))
    }
}

/// A table's header and other columns would be taken for words.
fn prose(file: &InputFile) -> Result<String> {
    let name = file.name().to_string_lossy().to_lowercase();
    match name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.') {
        Some((_, "csv" | "tsv" | "parquet" | "arrow" | "feather" | "json" | "jsonl")) => {
            let problem = "by its name it is not plain text; name a table's column of documents \
                with --column or `Dataset::select`, or give a .txt with one on each line";
            Err(Error::form(problem).in_file(file.name()))
        }
        _ => file.text(),
    }
}

impl Topics {
    /// Writes them as JSON, from which they come back with the same bits. It needs the feature `data`.
    ///
    /// # Errors
    ///
    /// Those of [`Output::write`].
    pub fn save(&self, output: Output) -> Result<()> {
        let saved = Saved { format: FORMAT.into(), version: VERSION, model: self };
        output.write(serde_json::to_vec(&saved).map_err(|cause| Error::form(cause.to_string()))?)
    }

    /// Reads what [`save`](Self::save) wrote. It needs the feature `data`.
    ///
    /// # Errors
    ///
    /// If the file is unreadable, damaged, of another kind, or from a newer release.
    pub fn read(input: impl Into<InputFile>) -> Result<Self> {
        let input = input.into();
        let (text, refuse) =
            (input.text()?, |problem: String| Error::form(problem).in_file(input.name()));
        let foreign = |cause: &dyn ToString| {
            refuse(format!("it is damaged, or no model of topics ({})", cause.to_string()))
        };
        let Saved::<serde::de::IgnoredAny> { format, version, .. } =
            serde_json::from_str(&text).map_err(|cause| foreign(&cause))?;
        if format != FORMAT {
            return Err(foreign(&format!("its format is {format:?}")));
        } else if version != VERSION {
            return Err(refuse(format!(
                "it is of version {version}, and this release reads only {VERSION}"
            )));
        }
        let Saved::<Self> { model, .. } =
            serde_json::from_str(&text).map_err(|cause| foreign(&cause))?;
        model.check().map_err(|cause| foreign(&cause))?;
        Ok(model)
    }
}
