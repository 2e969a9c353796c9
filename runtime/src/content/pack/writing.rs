//! Writes files without harm to what is there: whole or not at all, through symlinks, and never over a
//! read-only file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::TempPath;

use super::files::Role;

/// As many as Linux follows.
const MOST_SYMLINKS: usize = 40;

/// Where a path leads, without any `..` or symlink, whether or not something is there yet.
pub(crate) fn resolved(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_SYMLINKS {
        let Some(known) = path.ancestors().find(|known| known.symlink_metadata().is_ok()) else {
            return Ok(path);
        };
        let rest = path.components().skip(known.components().count());
        path = match (known.canonicalize(), fs::read_link(known)) {
            (Ok(mut real), _) => {
                let mut has_gone_up = false;
                for part in rest {
                    has_gone_up |= part == Component::ParentDir;
                    if part == Component::ParentDir { _ = real.pop() } else { real.push(part) }
                }
                // Going up from a folder that is not there may come back to a symlink.
                if !has_gone_up {
                    return Ok(real);
                }
                real
            }
            (Err(_), Ok(target)) => known.with_file_name("").join(target).components().chain(rest).collect(),
            (Err(error), _) => return Err(error),
        };
    }
    Err(io::Error::other("its symlinks lead round in a loop"))
}

/// A path at which a file may be made or replaced.
pub struct Target {
    path: PathBuf,
    exists: bool,
}

impl Target {
    /// # Errors
    ///
    /// Something is there that is no file, or that may not be written.
    pub fn new(path: &Path) -> io::Result<Target> {
        let exists = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            Err(error) => return Err(error),
            Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a file")),
            // A rename would replace it all the same.
            Ok(found) if found.permissions().readonly() => {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            // This fails for another user's file, and on Windows for one that a spreadsheet has open.
            Ok(_) => File::options().write(true).open(path).map(|_| true)?,
        };
        Ok(Target { path: resolved(path)?, exists })
    }

    /// Refuses a file that is there already, unless `is_of_kind` accepts its first bytes or it is empty.
    ///
    /// # Errors
    ///
    /// The file is not `kind`, or cannot be read.
    pub fn replacing_only(self, kind: &str, is_of_kind: impl Fn(&[u8]) -> bool) -> io::Result<Target> {
        let mut start = vec![];
        if self.exists {
            File::open(&self.path)?.take(1024).read_to_end(&mut start)?;
        }
        if start.is_empty() || is_of_kind(&start) {
            return Ok(self);
        }
        let message = format!("it is there already, and is not {kind}; choose another name, or delete it");
        Err(io::Error::new(io::ErrorKind::AlreadyExists, message))
    }

    /// Refuses a name that a pack would read as one of its own files.
    ///
    /// # Errors
    ///
    /// It has such a name.
    pub fn outside_content(self, kind: &str) -> io::Result<Target> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        if Role::of(&name).is_none() {
            return Ok(self);
        }
        let message = format!("that is the name of a pack's own file, and not of {kind}; choose another");
        Err(io::Error::new(io::ErrorKind::InvalidInput, message))
    }

    /// Without any `..` or symlink.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn exists(&self) -> bool {
        self.exists
    }
}

/// Files that are all written under temporary names before any takes its place. If it is dropped first, it
/// leaves nothing behind.
#[derive(Default)]
pub struct Batch {
    files: Vec<(TempPath, PathBuf)>,
    /// The folders that were made for them, outermost first.
    folders: Vec<PathBuf>,
}

impl Batch {
    /// # Errors
    ///
    /// The file, or a folder above it, cannot be written.
    pub fn add(
        &mut self,
        target: &Target,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let folder = target.path.parent().unwrap_or(&target.path);
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            // Another thread may be making it too.
            fs::create_dir_all(folder)?;
            self.folders.push(folder.into());
        }
        // The crate's own files are private to their owner.
        let create = |path: &Path| File::create_new(path);
        let temporary = tempfile::Builder::new().make_in(folder, create).map_err(|error| error.kind())?;
        let (file, temporary) = temporary.into_parts();
        if target.exists {
            file.set_permissions(fs::metadata(&target.path)?.permissions())?;
        }
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.into_inner()?.sync_all()?;
        self.files.push((temporary, target.path.clone()));
        Ok(())
    }

    /// Puts the files in their places, in the order of adding.
    ///
    /// # Errors
    ///
    /// One cannot be renamed.
    pub fn commit(mut self) -> io::Result<()> {
        self.files.drain(..).try_for_each(|(temporary, path)| temporary.persist(path))?;
        self.folders.clear();
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.files.clear();
        self.folders.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

/// Whether a file is in the `data` of a folder that holds a manifest or a script.
pub(crate) fn is_data_of_pack(path: &Path) -> bool {
    let is_data = |folder: &&Path| folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case("data"));
    let entries =
        path.parent().filter(is_data).and_then(Path::parent).and_then(|pack| fs::read_dir(pack).ok());
    let mut roles =
        entries.into_iter().flatten().flatten().map(|entry| Role::of(&entry.file_name().to_string_lossy()));
    roles.any(|role| matches!(role, Some(Role::Manifest | Role::Script | Role::Register)))
}

/// The error, with the file that it is about in its message.
pub(crate) fn about(path: &Path, error: &io::Error) -> io::Error {
    let reason = error.get_ref().map_or(error.kind().to_string(), ToString::to_string);
    io::Error::new(error.kind(), format!("cannot write `{}`: {reason}", path.display()))
}
