//! Writes a save to a file.

use std::io;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::world::World;

impl World {
    /// Writes a save under a temporary name and then renames it, so that a failure leaves the old file whole.
    ///
    /// # Errors
    ///
    /// The file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        // A rename would put a file in place of a symlink or a device.
        let path = path.as_ref().canonicalize().unwrap_or_else(|_| path.as_ref().into());
        if path.exists() && !path.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let mut file = AtomicWriteFile::open(path)?;
        self.write_save(&mut file)?;
        file.commit()
    }
}
