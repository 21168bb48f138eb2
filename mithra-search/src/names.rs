//! How an index knows a file, from whichever folder it is named.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use mithra_core::plumbing::{is_address, without_secrets};
use mithra_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// A file of an index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// As it was given.
    name: String,
    /// What tells it from others.
    pub(crate) path: String,
    pub(crate) lines: u64,
}

impl Entry {
    pub(crate) fn new(name: &Path) -> Result<Self> {
        let text = |path: PathBuf| {
            let refuse = |_| Error::invalid("a file's path", name.display(), "it must be UTF-8");
            path.into_os_string().into_string().map_err(refuse)
        };
        Ok(Self { name: text(without_secrets(name))?, path: text(resolved(name))?, lines: 0 })
    }

    /// Its name if that leads to it from here, and otherwise its whole path.
    pub(crate) fn shown(&self) -> PathBuf {
        let (name, path) = (Path::new(&self.name), Path::new(&self.path));
        // This saves asking the disk about each folder.
        let is_plain = std::path::absolute(name).is_ok_and(|whole| whole == path);
        let leads = is_plain || resolved(name) == path;
        if leads { name } else { path }.into()
    }
}

/// The whole path, with the links to its folders followed. It need not exist any more.
fn resolved(path: &Path) -> PathBuf {
    if is_address(path) {
        return without_secrets(path);
    }
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let follow = |folder: &Path| {
        let mut whole = folder.canonicalize().ok().filter(|folder| folder.is_dir())?;
        whole.extend(path.strip_prefix(folder).ok()?);
        Some(whole)
    };
    path.ancestors().find_map(follow).unwrap_or_else(|| path.clone())
}

/// Marks the entries that each of `names` stands for, as a file, a folder or else a glob.
pub(crate) fn select(entries: &[Entry], names: &[PathBuf]) -> Result<Vec<bool>> {
    const WITHIN_FOLDERS: MatchOptions = MatchOptions {
        case_sensitive: true,
        require_literal_separator: true,
        require_literal_leading_dot: false,
    };
    let places = BTreeMap::from_iter(entries.iter().map(|entry| Path::new(&entry.path)).zip(0..));
    let mut marked = vec![false; entries.len()];
    for name in names {
        let path = resolved(name);
        let below =
            places.range::<&Path, _>(&*path..).take_while(|(own, _)| own.starts_with(&path));
        let mut found = Vec::<usize>::from_iter(below.map(|(_, &place)| place));
        if found.is_empty()
            && let Some(pattern) = pattern(&path)
        {
            let matches = |path: &Path| pattern.matches_path_with(path, WITHIN_FOLDERS);
            found
                .extend(places.iter().filter(|(own, _)| own.ancestors().any(matches)).map(|p| p.1));
        }
        if found.is_empty() {
            let rule = "it must be a file of the index, or a folder or glob that has some";
            return Err(Error::invalid("a name to remove", without_secrets(name).display(), rule));
        }
        found.into_iter().for_each(|place| marked[place] = true);
    }
    Ok(marked)
}

/// The folders that exist stand for themselves, whatever their names. So does a name such as `a[1]`,
/// which could otherwise remove `a1`.
fn pattern(path: &Path) -> Option<Pattern> {
    let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
    let rest = path.strip_prefix(folder).ok()?.to_str().filter(|rest| rest.contains(['*', '?']))?;
    let whole = Path::new(&Pattern::escape(folder.to_str()?)).join(rest);
    Pattern::new(whole.to_str()?).ok()
}
