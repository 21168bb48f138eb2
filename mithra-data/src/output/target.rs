//! Where a result goes: a file that is replaced whole, or a stream.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use mithra_core::plumbing::is_address;
use same_file::Handle;

use super::draft::Draft;
use crate::store::{self, cloud::Upload};

/// Linux follows no more symbolic links than this.
const MOST_LINKS: usize = 40;

/// A path that has been checked. Nothing there has changed.
#[derive(Debug)]
pub enum Target {
    /// Where it is, past any symbolic links.
    File(PathBuf),
    /// A pipe, a device, or a descriptor such as `/dev/fd/3`.
    Stream(File),
    /// Opened again, it would have a position of its own, and what is printed would overwrite it.
    StandardOutput,
    Object(Upload),
}

impl Target {
    /// Refuses a path that cannot be written, or is one of the `taken` under any name.
    pub fn check(path: &Path, taken: &[&Path]) -> io::Result<Self> {
        let kind =
            if is_address(path) { Self::Object(Upload::check(path)?) } else { Self::of(path)? };
        // Asking a store about each of many inputs would take minutes.
        let may_hold = |other: &&&Path| match (is_address(path), is_address(other)) {
            (true, true) => {
                path.starts_with(other) || other.to_string_lossy().contains(store::WILDCARDS)
            }
            (own, other) => own == other,
        };
        // Any that cannot be listed will be refused when it is read.
        let files = |&other: &&Path| store::expand(other).unwrap_or_else(|_| vec![other.into()]);
        let mut taken = taken.iter().filter(may_hold).flat_map(files);
        let is_same = |other: PathBuf| match (path.is_file() && other.is_file(), &kind) {
            (true, _) => same_file::is_same_file(path, &other).unwrap_or(false),
            (_, Self::Object(_)) => other == path,
            (_, Self::File(real)) => resolve(&other).is_ok_and(|other| other == *real),
            _ => false,
        };
        if taken.any(is_same) {
            return Err(io::Error::other("it is an input or another output"));
        }
        Ok(kind)
    }

    /// Replaces a file with what `fill` writes. Until all of that is on the disk, the old one stays.
    pub fn write(
        self,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Self::File(real) => {
                let draft = Draft::beside(&real)?;
                fill(&mut draft.file()).and_then(|()| draft.replace(&real))
            }
            Self::Object(upload) => upload.write(fill),
            Self::Stream(mut stream) => fill(&mut stream),
            Self::StandardOutput => {
                match fill(&mut io::stdout()).and_then(|()| io::stdout().flush()) {
                    // A reader such as `head` has all that it wants.
                    Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
                    written => written,
                }
            }
        }
    }

    fn of(path: &Path) -> io::Result<Self> {
        let real = resolve(path)?;
        match File::options().append(true).open(path) {
            Ok(file) if Handle::stdout().ok() == Some(Handle::from_file(file.try_clone()?)?) => {
                Ok(Self::StandardOutput)
            }
            Ok(file) if !file.metadata()?.is_file() || is_descriptor(&real) => {
                Ok(Self::Stream(file))
            }
            Err(cause) if cause.kind() != ErrorKind::NotFound || is_descriptor(&real) => Err(cause),
            _ => Draft::beside(&real).map(|_| Self::File(real)),
        }
    }
}

fn is_descriptor(real: &Path) -> bool {
    real.starts_with("/proc") || real.starts_with("/dev/fd")
}

/// Follows symbolic links, to a file that need not exist or to a descriptor.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let name = path.file_name().filter(|_| !path.to_string_lossy().ends_with(['/', '\\']));
        let (folder, name) = path.parent().zip(name).ok_or_else(|| {
            io::Error::new(ErrorKind::IsADirectory, "it names a folder, and must name a file")
        })?;
        let real = folder.canonicalize().unwrap_or_else(|_| folder.into()).join(name);
        match fs::read_link(&real) {
            Ok(link) if !is_descriptor(&real) => path = real.with_file_name(link),
            _ => return Ok(real),
        }
    }
    Err(io::Error::other("it has too many symbolic links"))
}
