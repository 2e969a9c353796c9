//! Reading packs from disk.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf, is_separator};

use fief_lang::diagnostic::{Code, Diagnostic, nearest};

use super::Pack;
use super::files::{Contents, Dependency, File, Home, Role, is_hidden};
use super::{BAD_SYMLINK, TOO_LARGE, UNREADABLE};
use crate::types::LoadLimits;

const WHAT_A_PACK_IS: &str = "a `.fief` file, or a folder that holds scripts, `data/*.csv` or a `pack.toml`";

/// The pack at `path`, and then each pack that it depends on, directly or not.
pub(super) fn open_with_dependencies(
    path: &Path,
    limits: &LoadLimits,
    built_in: &dyn Fn(&str) -> Option<Pack>,
) -> Result<Vec<Contents>, String> {
    let mut members = vec![open(path, limits)?];
    let mut next = 0;
    while let Some(member) = members.get_mut(next) {
        let folder = member.home.as_ref().map(|home| home.folder.clone()).unwrap_or_default();
        for (entry, _) in member.take_name().depends {
            let path = shortened(folder.join(entry.replace('\\', "/")));
            let real = fs::canonicalize(&path).ok();
            let is_it = |member: &Contents| member.home.as_ref().map(|home| &home.real_path) == real.as_ref();
            let found = members.iter().position(is_it).map(Ok).unwrap_or_else(|| {
                members.push(open(&path, limits)?);
                Ok(members.len() - 1)
            });
            let named = if real.is_none() { built_in(&entry) } else { None };
            members[next].dependencies.push(match named {
                Some(pack) => Dependency::BuiltIn(pack),
                None => found.map_or_else(Dependency::Missing, Dependency::Member),
            });
        }
        next += 1;
    }
    Ok(members)
}

/// Turns `mods/a/../base` into `mods/base`, unless a symlink makes those two places.
fn shortened(path: PathBuf) -> PathBuf {
    let mut short = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && short.file_name().is_some() {
            short.pop();
        } else {
            short.push(part);
        }
    }
    let is_same = fs::canonicalize(&short).ok() == fs::canonicalize(&path).ok();
    if is_same && !short.as_os_str().is_empty() { short } else { path }
}

fn open(path: &Path, limits: &LoadLimits) -> Result<Contents, String> {
    let typed = path.to_string_lossy();
    let unreadable = |error: io::Error| format!("cannot read `{typed}`: {}", error.kind());
    let real_path = fs::canonicalize(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => missing(path),
        _ => unreadable(error),
    })?;
    if real_path.is_dir() {
        return open_folder(path, &real_path, entries(&real_path).map_err(unreadable)?, limits);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match Role::of(&name) {
        Some(Role::Script) => {
            let prefix = typed.strip_suffix(&*name).unwrap_or_default().to_owned();
            let home = Home { real_path, folder: folder.into() };
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let mut contents = Contents::new(&stem, prefix, Some(home));
            read_file(&mut contents, path, &name, Role::Script, limits).map_err(unreadable)?;
            Ok(contents)
        }
        Some(Role::Manifest) => {
            Err(format!("`{typed}` is not a pack; give its folder, `{}`", folder.display()))
        }
        _ => Err(format!("`{typed}` is not a pack; give {WHAT_A_PACK_IS}")),
    }
}

fn missing(path: &Path) -> String {
    let parent = path.parent().unwrap_or(path);
    let entries = entries(&Path::new(".").join(parent)).unwrap_or_default();
    let names = || entries.iter().map(|(name, _)| name.as_str());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let near = names().find(|&entry| entry == format!("{name}.fief")).or_else(|| nearest(&name, names()));
    let hint = near.map(|near| format!("; did you mean `{}`?", parent.join(near).display()));
    format!("there is no file or folder `{}`{}", path.display(), hint.unwrap_or_default())
}

fn open_folder(
    path: &Path,
    real_path: &Path,
    entries: Vec<(String, PathBuf)>,
    limits: &LoadLimits,
) -> Result<Contents, String> {
    let typed = path.to_string_lossy();
    let name = path.file_name().or(real_path.file_name()).unwrap_or_default().to_string_lossy();
    let prefix = format!("{}{MAIN_SEPARATOR}", typed.trim_end_matches(is_separator));
    let home = Home { real_path: real_path.into(), folder: path.into() };
    let contents = Contents::new(&name, prefix, Some(home));
    let mut walk =
        Walk { contents, trail: vec![real_path.into()], scripts: HashSet::new(), seen: 0, limits: *limits };
    walk.folder(entries, "");

    let contents = walk.contents;
    let has_content =
        contents.files.values().any(|file| file.role.size_limit(limits).is_some() || file.role == Role::Text);
    match contents.inner_packs.first() {
        _ if has_content || !contents.refused.is_empty() => Ok(contents),
        Some((manifest, _)) => {
            let inner = contents.shown(manifest.rsplit_once('/').map_or("", |(folder, _)| folder));
            Err(format!("`{typed}` is not a pack, but holds some; give one of them, such as `{inner}`"))
        }
        None => Err(format!("`{typed}` is not a pack; give {WHAT_A_PACK_IS}")),
    }
}

/// What a folder holds that is not hidden, by name.
fn entries(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut entries = vec![];
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !is_hidden(&name) {
            entries.push((name, entry.path()));
        }
    }
    entries.sort();
    Ok(entries)
}

fn read_file(
    contents: &mut Contents,
    path: &Path,
    relative: &str,
    role: Role,
    limits: &LoadLimits,
) -> io::Result<()> {
    let mut bytes = vec![];
    if let Some(limit) = role.size_limit(limits) {
        let metadata = fs::metadata(path)?;
        // Opening a pipe would wait for ever.
        if !metadata.is_file() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        if !contents.admits(relative, role, metadata.len(), limits) {
            return Ok(());
        }
        bytes.reserve(metadata.len() as usize);
        fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if contents.admits(relative, role, bytes.len() as u64, limits) {
        contents.files.insert(relative.into(), File { role, bytes: bytes.into() });
    }
    Ok(())
}

struct Walk {
    contents: Contents,
    /// The real paths of the folders being read, from the pack's own down.
    trail: Vec<PathBuf>,
    /// The real paths of the scripts read, since a symlink can lead to one a second time.
    scripts: HashSet<PathBuf>,
    seen: usize,
    limits: LoadLimits,
}

impl Walk {
    fn folder(&mut self, entries: Vec<(String, PathBuf)>, prefix: &str) {
        for (name, path) in entries {
            let relative = format!("{prefix}{name}");
            self.seen += 1;
            if self.seen - 1 == self.limits.files {
                let fault = format!("is past the limit of {} files and folders in a pack", self.limits.files);
                self.refuse(&relative, TOO_LARGE, &fault, "keep the pack in a folder of its own");
            }
            if self.seen > self.limits.files {
                return;
            }
            if let Err(error) = self.entry(path, &relative) {
                let fault = format!("cannot be read: {}", error.kind());
                self.refuse(&relative, UNREADABLE, &fault, "make it readable, or move it out of the pack");
            }
        }
    }

    fn entry(&mut self, path: PathBuf, relative: &str) -> io::Result<()> {
        let Some(path) = self.follow(path, relative) else { return Ok(()) };
        if !path.is_dir() {
            return match Role::of(relative) {
                Some(Role::Script) if !self.scripts.insert(path.clone()) => Ok(()),
                Some(role) => read_file(&mut self.contents, &path, relative, role, &self.limits),
                None => Ok(()),
            };
        }
        let entries = entries(&path)?;
        if let Some((manifest, _)) = entries.iter().find(|(name, _)| Role::of(name) == Some(Role::Manifest)) {
            self.contents.inner_packs.push((format!("{relative}/{manifest}"), path));
        } else if self.trail.len() > self.limits.folder_depth {
            let fault = format!("is more than {} folders deep", self.limits.folder_depth);
            self.refuse(relative, TOO_LARGE, &fault, "move its files further up");
        } else {
            self.trail.push(path);
            self.folder(entries, &format!("{relative}/"));
            self.trail.pop();
        }
        Ok(())
    }

    /// The real path of an entry, unless it is a symlink that must not be followed.
    fn follow(&mut self, path: PathBuf, relative: &str) -> Option<PathBuf> {
        if !path.is_symlink() {
            return Some(path);
        }
        let fault = match fs::canonicalize(&path) {
            Ok(real) if !real.starts_with(&self.trail[0]) => "leads outside the pack",
            Ok(real) if self.trail.contains(&real) => "leads round in a loop",
            Ok(real) => return Some(real),
            Err(error) if error.kind() == io::ErrorKind::NotFound => "leads nowhere",
            Err(_) => "leads round in a loop, or cannot be followed",
        };
        let help = "put the files themselves here, or make them a pack and name it in `depends`";
        self.refuse(relative, BAD_SYMLINK, &format!("is a symlink that {fault}"), help);
        None
    }

    fn refuse(&mut self, relative: &str, code: Code, fault: &str, help: &str) {
        let message = format!("`{}` {fault}", self.contents.shown(relative));
        self.contents.refused.insert(relative.into(), Diagnostic::error(code, message).help(help));
    }
}
