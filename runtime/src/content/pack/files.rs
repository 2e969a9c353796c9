//! One pack's files in memory, and what each is for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::Sources;
use smol_str::SmolStr;

use super::manifest::Manifest;
use super::portable::composed;
use super::{Pack, REGISTER, TOO_LARGE};
use crate::types::LoadLimits;

#[derive(Default)]
pub(super) struct Contents {
    pub name: SmolStr,
    /// The name that it has without a manifest.
    pub plain_name: SmolStr,
    /// What messages put before a file's relative path.
    pub prefix: String,
    /// `None` from memory.
    pub home: Option<Home>,
    /// By relative path.
    pub files: BTreeMap<String, File>,
    /// What was left out, by relative path, and why.
    pub refused: BTreeMap<String, Diagnostic>,
    /// The folders below that are packs of their own: each manifest's relative path, and the real folder.
    pub inner_packs: Vec<(String, PathBuf)>,
    /// For each entry of `depends` on disk, what it leads to.
    pub dependencies: Vec<Dependency>,
}

pub(super) enum Dependency {
    /// Its place among the pack's members.
    Member(usize),
    BuiltIn(Pack),
    /// Why it cannot be opened.
    Missing(String),
}

pub(super) struct Home {
    /// The same by whichever route the pack is reached.
    pub real_path: PathBuf,
    pub folder: PathBuf,
}

pub(super) struct File {
    pub role: Role,
    /// Empty where the role does not call for them.
    pub bytes: Arc<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Manifest,
    Register,
    Script,
    Data,
    BuriedData,
    StrayData,
    /// A translation, which is read only when its language is asked for.
    Text,
    /// WebAssembly, which is read only if an `extern` names it.
    Module,
}

impl Role {
    /// `None` for a file that is none of Fief's business.
    pub fn of(relative: &str) -> Option<Role> {
        let path = relative.to_ascii_lowercase();
        match path.strip_prefix("data/") {
            _ if path == "pack.toml" => Some(Role::Manifest),
            _ if relative == REGISTER => Some(Role::Register),
            _ if path.ends_with(".fief") => Some(Role::Script),
            _ if path.ends_with(".wasm") || path.ends_with(".wat") => Some(Role::Module),
            _ if path.starts_with("text/") && path.ends_with(".ftl") => Some(Role::Text),
            Some(rest) if rest.ends_with(".csv") && rest.contains('/') => Some(Role::BuriedData),
            Some(rest) if rest.ends_with(".csv") => Some(Role::Data),
            Some(_) => Some(Role::StrayData),
            None => path.ends_with(".csv").then_some(Role::StrayData),
        }
    }

    /// The most bytes that such a file may have, or `None` if it is not read with its pack.
    pub fn size_limit(self, limits: &LoadLimits) -> Option<u64> {
        match self {
            Role::Manifest | Role::Script => Some(limits.script_bytes),
            Role::Data | Role::Register => Some(limits.data_bytes),
            Role::BuriedData | Role::StrayData | Role::Text | Role::Module => None,
        }
    }
}

/// Whether a file or folder belongs to an editor, an archiver or version control.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || name.ends_with('~') || name == "__MACOSX"
}

impl Contents {
    pub fn new(plain_name: &str, prefix: String, home: Option<Home>) -> Contents {
        let plain_name = SmolStr::from(composed(plain_name));
        Contents { name: plain_name.clone(), plain_name, prefix, home, ..Contents::default() }
    }

    pub fn from_memory(name: &str, files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Contents {
        let prefix = if name.is_empty() { String::new() } else { format!("{name}/") };
        let mut contents = Contents::new(name, prefix, None);
        // A host's own limits are applied when the pack loads.
        let largest = LoadLimits { script_bytes: u64::MAX, data_bytes: u64::MAX, ..LoadLimits::default() }
            .cut_to_safe();
        for (path, bytes) in files {
            let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
            let relative = parts.join("/");
            if let Some(role) = Role::of(&relative)
                && !parts.into_iter().any(is_hidden)
                && contents.admits(&relative, role, bytes.len() as u64, &largest)
            {
                contents.files.insert(relative, File { role, bytes: bytes.into() });
            }
        }
        contents.take_name();
        contents
    }

    /// A file's path as messages show it.
    pub fn shown(&self, relative: &str) -> String {
        format!("{}{relative}", self.prefix)
    }

    /// Whether a file is small enough. One that is not is noted as refused.
    pub fn admits(&mut self, relative: &str, role: Role, size: u64, limits: &LoadLimits) -> bool {
        let Some(refusal) = self.too_large(relative, role, size, limits) else { return true };
        self.refused.insert(relative.into(), refusal);
        false
    }

    pub fn too_large(
        &self,
        relative: &str,
        role: Role,
        size: u64,
        limits: &LoadLimits,
    ) -> Option<Diagnostic> {
        let limit = role.size_limit(limits).filter(|&limit| size > limit)?;
        let limit = if limit.trailing_zeros() >= 20 {
            format!("{} MiB", limit >> 20)
        } else {
            format!("{limit} bytes")
        };
        let message = format!("`{}` is larger than the limit of {limit}", self.shown(relative));
        let help = match role {
            Role::Data => "move some rows to a second pack, or make them with `rows N` and defaults",
            _ => "split it into several files",
        };
        Some(Diagnostic::error(TOO_LARGE, message).help(help))
    }

    pub fn files_with(&self, role: Role) -> impl Iterator<Item = (&str, &[u8])> {
        let chosen = self.files.iter().filter(move |(_, file)| file.role == role);
        chosen.map(|(relative, file)| (relative.as_str(), file.bytes.as_slice()))
    }

    pub fn manifest(&self, sources: &mut Sources, diagnostics: &mut Vec<Diagnostic>) -> Manifest {
        match self.files_with(Role::Manifest).next() {
            Some((relative, bytes)) => Manifest::read(&self.shown(relative), bytes, sources, diagnostics),
            None => Manifest::default(),
        }
    }

    /// Takes the manifest's name, and gives the manifest. Its mistakes wait until the pack is gathered.
    pub fn take_name(&mut self) -> Manifest {
        let manifest = self.manifest(&mut Sources::default(), &mut vec![]);
        if let Some(name) = &manifest.name {
            self.name = name.clone();
        }
        manifest
    }
}
