//! Packs: their files, their manifests, and the order in which they load.

mod calendar;
mod decode;
mod files;
mod folder;
mod gather;
mod manifest;
pub(crate) mod portable;
pub(crate) mod register;
#[cfg(test)]
mod tests;
mod unread;
pub(crate) mod writing;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::PackId;
use fief_lang::source::{FileId, Sources, Span};
use fief_stdlib::calendar::{Calendar, Date};
use smol_str::SmolStr;

use crate::content::pack::register::Register;
use crate::types::LoadLimits;
pub(crate) use decode::{add_data, add_source, edited};
use files::Contents;
pub(crate) use gather::gather;
pub(crate) use manifest::Format;
pub(crate) use unread::UnreadFile;

pub(crate) const REGISTER: &str = "keys.lock";

const UNREADABLE: Code = Code("P001");
const TOO_LARGE: Code = Code("P002");
const BAD_SYMLINK: Code = Code("P003");
const BAD_ENCODING: Code = Code("P004");
const BAD_TOML: Code = Code("P005");
const BAD_SETTING: Code = Code("P006");
const UNKNOWN_SETTING: Code = Code("P007");
const MISSING_DEPENDENCY: Code = Code("P008");
const CYCLE: Code = Code("P009");
const TWO_MANIFESTS: Code = Code("P010");
const BAD_REGISTER: Code = Code("K001");
const INNER_PACK: Code = Code("P011");
const NOT_PORTABLE: Code = Code("P012");

/// A pack's scripts, data and manifest in memory, with those of the packs that it depends on.
///
/// It does not see later changes on disk: open it again for those. Only a translation is read later, when
/// its language is first asked for, and a WebAssembly module when it is loaded. Clones share the files.
#[derive(Clone)]
pub struct Pack {
    /// The pack itself, and then all that it depends on.
    members: Arc<[Contents]>,
}

/// A path that cannot be opened as a pack.
#[derive(Clone, Debug)]
pub struct PackError {
    message: String,
}

/// A pack in its place in the order of loading.
#[derive(Clone, Debug)]
pub(crate) struct LoadedPack {
    pub name: SmolStr,
    /// Whether its manifest gives that name.
    pub states_name: bool,
    /// As its manifest writes it.
    pub version: Option<SmolStr>,
    /// Whether the caller gave it, rather than only a `depends`.
    pub named: bool,
    /// Where `golden/` lives: the pack's folder, or a single file's parent. `None` from memory.
    pub folder: Option<PathBuf>,
    /// Its folder or its one script, without any `..` or symlink. `None` from memory.
    pub real_path: Option<PathBuf>,
    /// All that it depends on, directly or not, in order.
    pub depends: Vec<PackId>,
    /// By relative path.
    pub scripts: Vec<FileId>,
    pub data: Vec<DataFile>,
    pub start: Option<Date>,
    pub calendar: Option<Calendar>,
    pub seed: Option<u64>,
    pub centres: Vec<manifest::Centre>,
    pub register: Option<Register>,
    pub texts: Vec<UnreadFile>,
    pub modules: Vec<UnreadFile>,
    /// The declared clauses that it wants translated.
    pub translated_clauses: Vec<(String, Span)>,
}

/// A file that holds a table's rows, or looks as if it were meant to.
#[derive(Clone, Debug)]
pub(crate) struct DataFile {
    /// The path as messages show it.
    pub path: String,
    /// The path inside the pack.
    pub relative: String,
    /// The file's name up to its extension.
    pub stem: SmolStr,
    pub content: DataContent,
    pub format: Format,
}

#[derive(Clone, Debug)]
pub(crate) enum DataContent {
    Bytes(Arc<Vec<u8>>),
    /// It could not be read, and an error says so already.
    Refused,
    /// A CSV file in a folder below `data/`.
    Buried,
    /// A CSV file outside `data/`, or another kind of file inside.
    Stray,
}

impl Pack {
    /// Reads a folder or a single `.fief` file, and the packs that its `depends` lead to.
    ///
    /// It fails only if the path is missing, unreadable or not a pack. Mistakes inside the pack
    /// are reported when it is compiled.
    pub fn open(path: impl AsRef<Path>) -> Result<Pack, PackError> {
        Pack::open_within(path.as_ref(), &LoadLimits::default(), &|_| None)
    }

    /// A pack of one script, from memory.
    pub fn from_script(name: &str, script: &str) -> Pack {
        Pack::from_files(name, [(format!("{name}.fief"), script.into())])
    }

    pub(crate) fn open_within(
        path: &Path,
        limits: &LoadLimits,
        built_in: &dyn Fn(&str) -> Option<Pack>,
    ) -> Result<Pack, PackError> {
        let members = folder::open_with_dependencies(path, limits, built_in);
        Ok(Pack { members: members.map_err(|message| PackError { message })?.into() })
    }

    /// Makes a pack from files in memory, each with its path inside the pack, parted by `/`.
    ///
    /// Messages show a file as `name/path`. An entry of `depends` is met by a pack that is loaded
    /// earlier and whose name is the entry's last part.
    pub fn from_files(name: &str, files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Pack {
        Pack { members: Arc::new([Contents::from_memory(name, files)]) }
    }

    /// The `name` in its manifest, or else the name of its folder or file, or the one that it was given.
    pub fn name(&self) -> &str {
        &self.members[0].name
    }
}

impl fmt::Debug for Pack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Pack").field("name", &self.name()).finish_non_exhaustive()
    }
}

impl fmt::Display for PackError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for PackError {}

/// Gives a diagnostic the place of a file whose text is not at hand.
pub(crate) fn about_file(diagnostic: Diagnostic, path: &str, sources: &mut Sources) -> Diagnostic {
    diagnostic.label(Span { file: sources.add(path, ""), start: 0, end: 0 }, "this file")
}
