//! A file that will take another's place once it is whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

/// Unless it takes that place, it is removed.
pub enum Draft {
    /// Not even a killed run leaves it behind.
    #[cfg(target_os = "linux")]
    Nameless(File),
    /// Where the system or the file system has no such files.
    Named(NamedTempFile),
}

impl Draft {
    /// In the folder of `real`, and with its permissions.
    pub fn beside(real: &Path) -> io::Result<Self> {
        let (folder, old) = (real.parent().unwrap_or(real), fs::metadata(real));
        let named = || match old {
            // It is private until it has them.
            Ok(_) => NamedTempFile::new_in(folder),
            Err(_) => Builder::new().make_in(folder, |path| File::create_new(path)),
        };
        let draft = Self::nameless(folder).map_or_else(|| named().map(Self::Named), Ok).map_err(
            |cause| {
                io::Error::other(match cause.kind() {
                    ErrorKind::NotFound => format!("there is no folder {}", folder.display()),
                    kind => format!("no file can be made in {}: {kind}", folder.display()),
                })
            },
        )?;
        if let Ok(old) = old {
            // Only root can give a file away, only a member can give it to a group, and some file
            // systems have no permissions to set.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                _ = fchown(draft.file(), None, Some(old.gid()));
                _ = fchown(draft.file(), Some(old.uid()), None);
            }
            _ = draft.file().set_permissions(old.permissions());
        }
        Ok(draft)
    }

    /// It gets its name through `/proc`, so that must be there.
    #[cfg(target_os = "linux")]
    fn nameless(folder: &Path) -> Option<Self> {
        use rustix::fs::{Mode, OFlags, open};
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = open(folder, flags, Mode::from_raw_mode(0o666)).ok()?;
        Path::new("/proc/self/fd").exists().then(|| Self::Nameless(file.into()))
    }

    #[cfg(not(target_os = "linux"))]
    fn nameless(_: &Path) -> Option<Self> {
        None
    }

    pub fn file(&self) -> &File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Nameless(file) => file,
            Self::Named(file) => file.as_file(),
        }
    }

    pub fn replace(self, real: &Path) -> io::Result<()> {
        self.file().sync_all()?;
        match self {
            #[cfg(target_os = "linux")]
            Self::Nameless(file) => {
                use rustix::fs::{AtFlags, CWD, linkat};
                // A link cannot replace a file, so it has a name of its own for a moment.
                let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
                let link = |name: &Path| Ok(linkat(CWD, &own, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
                Ok(Builder::new().make_in(real.parent().unwrap_or(real), link)?.persist(real)?)
            }
            Self::Named(file) => Ok(file.persist(real).map(drop)?),
        }
    }
}
