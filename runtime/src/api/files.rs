//! Writes a world to files.

use std::io;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use super::World;
use crate::content::data::export;
use crate::content::pack::writing::Target;

impl World {
    /// Writes a save under a temporary name and then renames it, so that a failure leaves the old file whole.
    /// It follows a symlink, and replaces only a save or an empty file.
    ///
    /// # Errors
    ///
    /// The file cannot be written, is read-only or is of another kind, or its name is that of a script, a data
    /// file or a manifest.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let mut file = AtomicWriteFile::open(Target::for_save(path.as_ref())?.path())?;
        self.write_save(&mut file)?;
        file.commit()
    }

    /// Writes each table as `Table.csv` in a folder, for spreadsheets, and each archive as `archived/Table.csv`.
    /// It is not a save: variables and scheduled events are left out. Gives the files.
    ///
    /// # Errors
    ///
    /// A file cannot be written, is read-only or is no CSV file; or it is inside one of the world's packs, or is
    /// another pack's data. The message names the file, and none has been changed.
    pub fn export(&self, folder: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
        export(&self.game.state.store, &self.content, folder.as_ref())
    }
}
