//! Files that are read only when they are needed: translations and WebAssembly modules.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::LoadedPack;
use super::files::Role;
use super::portable::composed;

#[derive(Clone, Debug)]
pub(crate) struct UnreadFile {
    /// The path as messages show it.
    pub path: String,
    /// The path inside the pack.
    pub relative: String,
    pub(super) content: Location,
}

#[derive(Clone, Debug)]
pub(super) enum Location {
    Memory(Arc<Vec<u8>>),
    Disk(PathBuf),
}

impl UnreadFile {
    /// Or why it cannot be read.
    pub fn read(&self, most: u64) -> Result<Arc<Vec<u8>>, String> {
        let too_large = || Err(format!("it is larger than the limit of {most} bytes"));
        match &self.content {
            Location::Memory(bytes) if bytes.len() as u64 > most => too_large(),
            Location::Memory(bytes) => Ok(bytes.clone()),
            Location::Disk(path) => match fs::metadata(path) {
                Ok(about) if about.len() > most => too_large(),
                // Opening a pipe would wait for ever.
                Ok(about) if !about.is_file() => Err("it is not a file".into()),
                _ => fs::read(path).map(Arc::new).map_err(|error| error.kind().to_string()),
            },
        }
    }
}

impl LoadedPack {
    /// A pack of one script has those in the script's folder and below.
    pub fn module(&self, relative: &str) -> Option<UnreadFile> {
        let (Some(folder), true) = (&self.folder, self.real_path.as_deref().is_some_and(Path::is_file))
        else {
            return self.modules.iter().find(|file| composed(&file.relative) == composed(relative)).cloned();
        };
        let is_below = Path::new(relative).components().all(|part| matches!(part, Component::Normal(_)));
        let path =
            Some(folder.join(relative)).filter(|_| is_below && Role::of(relative) == Some(Role::Module))?;
        let (real_path, real_folder) = (path.canonicalize().ok()?, folder.canonicalize().ok()?);
        real_path.starts_with(real_folder).then(|| UnreadFile {
            path: path.strip_prefix(".").unwrap_or(&path).display().to_string(),
            relative: relative.into(),
            content: Location::Disk(real_path),
        })
    }
}
