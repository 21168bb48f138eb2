//! The files that a folder or a glob stands for.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::MatchOptions;
use mithra_core::plumbing::is_address;

use super::cloud;

pub const WILDCARDS: [char; 3] = ['*', '?', '['];
/// As in a shell.
pub const MATCHING: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// A file itself; those in a folder, at any depth; or those that a pattern matches. They are sorted
/// by the bytes of their paths, as a store lists them. It is an error if there are none.
pub fn expand(path: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, pattern) = (Vec::new(), path.to_str().filter(|text| text.contains(WILDCARDS)));
    match pattern {
        _ if is_address(path) => files = cloud::expand(path)?,
        Some(pattern) if !path.exists() => {
            for found in glob::glob_with(pattern, MATCHING).map_err(io::Error::other)? {
                let found = found.map_err(io::Error::other)?;
                if !is_hidden(&found) || is_hidden(path) {
                    add(found, &mut files)?;
                }
            }
        }
        _ => add(path.into(), &mut files)?,
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    let reason = match pattern {
        _ if !files.is_empty() => return Ok(files),
        _ if path.is_dir() => {
            "it is a folder with no files, but for any with names like .crc or _SUCCESS"
        }
        Some(_) => "no file matches it",
        None => "there is no such object, nor any below it",
    };
    Err(io::Error::new(ErrorKind::NotFound, reason))
}

/// Spark and Hadoop leave such files, as `_SUCCESS` and `.part-0.crc`, among their results. One such as
/// `__init__.py` is a user's own.
pub fn is_hidden(path: &Path) -> bool {
    match path.file_name().unwrap_or_default().as_encoded_bytes() {
        [b'_', rest @ ..] => !rest.contains(&b'.'),
        name => name.starts_with(b"."),
    }
}

/// The log of a Delta or Hudi table says which of the files in its folder still count.
pub fn check_not_logged(below: &Path) -> io::Result<()> {
    match below.iter().find(|&part| part == "_delta_log" || part == ".hoodie") {
        None => Ok(()),
        Some(log) => Err(io::Error::other(format!(
            "it has a table's {}, so some of its files may be outdated; export the table, or name the files",
            log.display()
        ))),
    }
}

fn add(path: PathBuf, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if !path.is_dir() {
        files.push(path);
        return Ok(());
    }
    for entry in path.read_dir()? {
        let entry = entry?.path();
        check_not_logged(entry.strip_prefix(&path).unwrap_or(&entry))?;
        // A link to a folder may lead back up.
        if entry.is_symlink()
            && entry.is_dir()
            && path.canonicalize()?.starts_with(entry.canonicalize()?)
        {
            return Err(io::Error::other(format!(
                "{} links to a folder above it",
                entry.display()
            )));
        } else if !is_hidden(&entry) {
            if entry.is_symlink() && !entry.exists() {
                return Err(io::Error::other(format!("{} is a link to nothing", entry.display())));
            }
            add(entry, files)?;
        }
    }
    Ok(())
}
