//! Cuts a list of files, among a job's parameters, down to those of one shard.

use std::ops::Range;
use std::path::PathBuf;

use mithra_core::plumbing::Excerpts;
use serde::de::{DeserializeOwned, IgnoredAny};

/// What `mithra::cli::Files` puts before its list, in JSON. No text can hold it unescaped.
const MARK: &str = "\"mithra.files\":";
/// What follows the list in the plan line of one shard.
const EXCERPT: &str = ",\"excerpt\":";

/// The text of a header before its list, that list, and the text after it.
pub(super) struct AroundFiles([String; 3]);

impl AroundFiles {
    /// If the header has one such list, and that is the job's source.
    pub(super) fn find(header: &str, files: &dyn Excerpts) -> Option<Self> {
        let (before, rest) = header.split_once(MARK).filter(|(_, rest)| !rest.contains(MARK))?;
        let ((names, after), paths) = (take::<Vec<PathBuf>>(rest)?, files.paths());
        let same = names.len() == paths.len()
            && (names.iter().zip(paths))
                .all(|(name, path)| path.ends_with(name.strip_prefix(".").unwrap_or(name)));
        let list = &rest[..rest.len() - after.len()];
        (same && files.is_whole()).then(|| Self([before, list, after].map(String::from)))
    }

    /// The header for a mapper of these positions, which has the list too if it must pass that on.
    pub(super) fn header(
        &self,
        files: &dyn Excerpts,
        positions: Range<u64>,
        passes_on: bool,
    ) -> Option<String> {
        let (excerpt, [before, list, after]) =
            (serde_json::to_string(&files.excerpt(positions)).ok()?, &self.0);
        let list = if passes_on { list } else { "[]" };
        Some(format!("{before}{MARK}{list}{EXCERPT}{excerpt}{after}"))
    }
}

/// A header that has an excerpt, without it.
pub(super) fn without_excerpt(header: &str) -> Option<String> {
    let (_, rest) = take::<IgnoredAny>(header.split_once(MARK)?.1)?;
    let (_, after) = take::<IgnoredAny>(rest.strip_prefix(EXCERPT)?)?;
    Some([&header[..header.len() - rest.len()], after].concat())
}

/// The value that starts some JSON, and the text after it.
fn take<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
    let mut json = serde_json::Deserializer::from_str(text).into_iter();
    Some((json.next()?.ok()?, &text[json.byte_offset()..]))
}
