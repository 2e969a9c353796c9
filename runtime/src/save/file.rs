//! The files that a save may replace.

use std::io;
use std::path::Path;

use crate::content::pack::writing::Target;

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
