//! Writing files.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use fief::World;

/// Writes a whole file and the folders above it, or leaves the old file as it was.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().map_err(|error| cannot_write(path, &error))
}

/// Makes the folders above a file and tries writing there, so that a long run does not end on a wrong path.
pub fn prepare(path: &Path) -> Result<(), String> {
    let attempt = || -> io::Result<()> {
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        AtomicWriteFile::open(path)?.discard()
    };
    attempt().map_err(|error| cannot_write(path, &error))
}

pub fn save(world: &World, path: &Path) -> Result<(), String> {
    world.save(path).map_err(|error| cannot_write(path, &error))
}

pub fn cannot_write(path: &Path, error: &io::Error) -> String {
    let reason = error.get_ref().map_or(error.kind().to_string(), ToString::to_string);
    format!("cannot write `{}`: {reason}", path.display())
}
