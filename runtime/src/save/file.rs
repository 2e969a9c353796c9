//! Writes a save to a file.

use std::io;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::pack::writing::Target;
use crate::world::World;

impl Target {
    /// A path that a save may be written to.
    ///
    /// # Errors
    ///
    /// Something other than a save is there, or the file is read-only.
    pub fn for_save(path: &Path) -> io::Result<Target> {
        let is_save = |start: &[u8]| start.starts_with(b"FIEFSAVE");
        Target::new(path)?.replacing_only("a save", is_save)?.outside_content("a save")
    }
}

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
}
