//! Writing files.

use std::io;
use std::path::Path;

use fief::World;
use fief::editor::{Batch, Target};

/// Writes a whole file and the folders above it, or leaves the old file as it was.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), String> {
    Target::new(path).and_then(|target| write(&target, bytes)).map_err(|error| cannot_write(path, &error))
}

pub fn write(target: &Target, bytes: &[u8]) -> io::Result<()> {
    let mut batch = Batch::default();
    batch.add(target, |out| out.write_all(bytes))?;
    batch.commit()
}

/// Tries whether a save could be written, so that a long run does not end on a wrong path. It leaves no trace.
pub fn try_saving(path: &Path) -> Result<(), String> {
    let attempt = Target::for_save(path).and_then(|target| Batch::default().add(&target, |_| Ok(())));
    attempt.map_err(|error| cannot_write(path, &error))
}

/// Makes the folders above the file too.
pub fn save(world: &World, path: &Path) -> Result<(), String> {
    let attempt = || {
        let target = Target::for_save(path)?;
        target.path().parent().map(std::fs::create_dir_all).transpose()?;
        world.save(target.path())
    };
    attempt().map_err(|error| cannot_write(path, &error))
}

pub fn cannot_write(path: &Path, error: &io::Error) -> String {
    let reason = error.get_ref().map_or(error.kind().to_string(), ToString::to_string);
    format!("cannot write `{}`: {reason}", path.display())
}
