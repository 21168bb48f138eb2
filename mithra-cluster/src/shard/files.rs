//! Cuts a list of files, among a job's parameters, down to those of one shard.

use std::ops::Range;
use std::path::PathBuf;

use mithra_core::plumbing::Excerpts;
use mithra_core::source::Lines;

/// What `mithra::cli::Files` puts before its list, in JSON. No text can hold it unescaped.
const MARK: &str = "\"mithra.files\":";

/// The text of a header on either side of its list.
pub(super) struct AroundFiles([String; 2]);

impl AroundFiles {
    /// If the header has one such list, and that is the job's source.
    pub(super) fn find(header: &str, lines: &Lines) -> Option<Self> {
        let (before, rest) = header.split_once(MARK).filter(|(_, rest)| !rest.contains(MARK))?;
        let mut json = serde_json::Deserializer::from_str(rest).into_iter::<Vec<PathBuf>>();
        let names = json.next()?.ok()?;
        let named = |(number, name): (usize, &PathBuf)| {
            lines
                .path(number)
                .is_some_and(|path| path.ends_with(name.strip_prefix(".").unwrap_or(name)))
        };
        let same = names.iter().enumerate().all(named) && lines.path(names.len()).is_none();
        (same && lines.is_whole())
            .then(|| Self([before, &rest[json.byte_offset()..]].map(String::from)))
    }

    /// The header for a mapper of these positions.
    pub(super) fn header(&self, lines: &Lines, positions: Range<u64>) -> Option<String> {
        let (excerpt, [before, after]) =
            (serde_json::to_string(&lines.excerpt(positions)).ok()?, &self.0);
        Some(format!("{before}{MARK}[],\"excerpt\":{excerpt}{after}"))
    }
}
