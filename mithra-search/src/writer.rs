//! Adds files to an index, and removes them.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use mithra_core::plumbing::{is_address, without_secrets};
use mithra_core::source::Lines;
use mithra_core::{Defect, Error, NativeBackend, Result};

use crate::job::{Indexing, Piece, Segments};
use crate::manifest::{Folder, Manifest, SEGMENT, STAGED, Stored};
use crate::names::{Entry, select};
use crate::regroup::regroup;

const LOCK: &str = "_lock";

/// Changes the index in a folder, or makes one there. The [module](crate) has an example.
///
/// Each change is made whole or not at all, even if the process is killed. Two at once take turns,
/// and a search never waits for either.
#[derive(Clone, Debug)]
pub struct IndexWriter {
    folder: Folder,
}

/// What a change did to an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// The files that are new to it.
    pub added: usize,
    /// Those that it had, and whose lines are now the latest.
    pub replaced: usize,
    /// Those that it has no more.
    pub removed: usize,
    /// All that it has now.
    pub files: usize,
    /// Their lines.
    pub lines: u64,
}

impl IndexWriter {
    /// Checks that an index can be saved in `folder`, which need not exist. It makes nothing yet.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for an address; [`Error::Refused`] if it has other files and no index, or an
    /// index that is damaged or from a newer release; and [`Error::Io`] if it cannot be written.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let path = folder.as_ref();
        if is_address(path) {
            let rule = "it must be on a disk; save it there, and copy it to the store";
            return Err(Error::invalid(
                "the index's folder",
                without_secrets(path).display(),
                rule,
            ));
        }
        let folder = Folder(path.into());
        let whole = std::path::absolute(path).map_err(|cause| folder.unwritten(cause))?;
        let is_seen = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_used = path.read_dir().is_ok_and(|entries| entries.flatten().any(is_seen));
        if folder.manifest()?.is_none() && (path.is_file() || is_used && !path.join(LOCK).exists())
        {
            let reason = "it is in use for something else; name a new folder, or that of an index";
            return Err(folder.refusal(Defect::Foreign, reason));
        }
        let nearest = whole.ancestors().find(|path| path.exists()).unwrap_or(&whole);
        tempfile::tempfile_in(nearest).map_err(|cause| folder.unwritten(cause.kind().into()))?;
        Ok(Self { folder })
    }

    /// Indexes some files, folders or globs. A file that the index has already is replaced.
    ///
    /// # Errors
    ///
    /// Those of [`Lines`], and of [`save`](Self::save).
    pub fn add(
        &self,
        paths: impl IntoIterator<Item: AsRef<Path>>,
        backend: &dyn NativeBackend,
    ) -> Result<Changes> {
        self.save(Indexing::new().job(Lines::open(paths)?).run(backend)?, backend)
    }

    /// Stores the result of an [`Indexing::job`]. It opens none of the job's files.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the folder cannot be written, and [`Error::Refused`] if the index is damaged.
    pub fn save(&self, segments: Segments, backend: &dyn NativeBackend) -> Result<Changes> {
        let _lock = self.lock()?;
        let mut manifest = self.folder.manifest()?.unwrap_or_default();
        let old = manifest.files.len();
        manifest.files.extend(segments.files);
        let last =
            HashMap::<_, _>::from_iter(manifest.files.iter().map(|file| &file.path).zip(0..));
        let is_outdated = |(place, file): (usize, &Entry)| last[&file.path] != place;
        let outdated = Vec::from_iter(manifest.files.iter().enumerate().map(is_outdated));
        let replaced = outdated[..old].iter().filter(|&&is| is).count();
        let now = self.change(manifest, segments.pieces, &outdated, backend)?;
        Ok(Changes { added: now.files - old, replaced, ..now })
    }

    /// Removes some files, or those in some folders or globs. They need not exist any more. Their
    /// text is gone from the index's own files when it returns.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a path stands for none of the index's files, and then nothing is removed.
    /// [`Error::Refused`] if there is no index. Otherwise as for [`save`](Self::save).
    pub fn remove(
        &self,
        paths: impl IntoIterator<Item: AsRef<Path>>,
        backend: &dyn NativeBackend,
    ) -> Result<Changes> {
        let paths = Vec::from_iter(paths.into_iter().map(|path| PathBuf::from(path.as_ref())));
        // Before the lock, which would make the folder.
        self.folder.saved_manifest()?;
        let _lock = self.lock()?;
        let manifest = self.folder.saved_manifest()?;
        let (old, gone) = (manifest.files.len(), select(&manifest.files, &paths)?);
        let now = self.change(manifest, Vec::new(), &gone, backend)?;
        Ok(Changes { removed: old - now.files, ..now })
    }

    fn lock(&self) -> Result<File> {
        let lock = || {
            fs::create_dir_all(&self.folder.0)?;
            let file = File::options().create(true).append(true).open(self.folder.0.join(LOCK))?;
            file.lock().map(|()| file)
        };
        lock().map_err(|cause| self.folder.unwritten(cause))
    }

    /// `manifest` lists the files of the `new` pieces already. Those that are `gone` are left out.
    fn change(
        &self,
        Manifest { files, segments }: Manifest,
        new: Vec<(u32, Piece)>,
        gone: &[bool],
        backend: &dyn NativeBackend,
    ) -> Result<Changes> {
        self.folder.load_all(&segments)?;
        let (mut kept, mut dropped, mut start) = (Vec::new(), Vec::new(), 0);
        for (file, &is_gone) in files.into_iter().zip(gone) {
            let lines = start..start + file.lines;
            start = lines.end;
            match is_gone {
                true => dropped.extend(Some(lines).filter(|lines| !lines.is_empty())),
                false => kept.push(file),
            }
        }
        let changed =
            regroup(&self.folder, (segments, new), &dropped, backend).and_then(|segments| {
                let manifest = Manifest { files: kept, segments };
                self.folder.commit(&manifest).map(|()| (manifest.files.len(), manifest.lines()))
            });
        self.sweep();
        changed.map(|(files, lines)| Changes { added: 0, replaced: 0, removed: 0, files, lines })
    }

    /// Deletes what the index does not name: outdated segments, and those of a change that failed.
    fn sweep(&self) {
        let Ok(manifest) = self.folder.manifest() else { return };
        let segments = manifest.unwrap_or_default().segments;
        let named = HashSet::<_>::from_iter(segments.iter().map(Stored::name));
        for entry in self.folder.0.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().unwrap_or_default();
            if name.starts_with(SEGMENT) && !named.contains(&name) || name.starts_with(STAGED) {
                // Windows keeps one that is being searched, until a later change.
                _ = fs::remove_file(entry.path());
            }
        }
    }
}
