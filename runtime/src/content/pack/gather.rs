//! Puts packs in the order of loading, and their scripts into the sources.

use std::collections::BTreeSet;
use std::path::PathBuf;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::PackId;
use fief_lang::source::{Sources, Span};

use super::calendar::{Dates, set_dates};
use super::files::{Contents, Dependency, File, Role};
use super::manifest::{Format, Manifest};
use super::portable::{self, composed};
use super::unread::{Location, UnreadFile};
use super::{
    CYCLE, DataContent, DataFile, INNER_PACK, LoadedPack, MISSING_DEPENDENCY, Pack, TOO_LARGE, TWO_MANIFESTS,
    UNKNOWN_SETTING, about_file, add_source,
};
use crate::content::data::is_same_table;
use crate::content::pack::register::Register;
use crate::types::LoadLimits;

/// The packs in the order given, each once, and each after those that it depends on.
pub(crate) fn gather(
    packs: &[Pack],
    limits: &LoadLimits,
    sources: &mut Sources,
) -> (Vec<LoadedPack>, Vec<Diagnostic>) {
    let mut gathering = Gathering {
        given: packs,
        limits,
        sources,
        found: vec![],
        loaded: vec![],
        contents: vec![],
        dates: vec![],
        trail: vec![],
    };
    for pack in packs {
        gathering.load(pack, 0);
    }
    gathering.warn_of_inner_packs();
    set_dates(&mut gathering.loaded, gathering.dates, &mut gathering.found);
    (gathering.loaded, gathering.found)
}

struct Gathering<'a> {
    given: &'a [Pack],
    dates: Vec<Dates>,
    limits: &'a LoadLimits,
    sources: &'a mut Sources,
    found: Vec<Diagnostic>,
    loaded: Vec<LoadedPack>,
    /// By `PackId`.
    contents: Vec<&'a Contents>,
    /// The packs that wait for their dependencies, outermost first.
    trail: Vec<&'a Contents>,
}

fn real_path(contents: &Contents) -> Option<&PathBuf> {
    contents.home.as_ref().map(|home| &home.real_path)
}

fn is_same(a: &Contents, b: &Contents) -> bool {
    std::ptr::eq(a, b) || real_path(a).is_some_and(|path| Some(path) == real_path(b))
}

impl<'a> Gathering<'a> {
    fn load(&mut self, pack: &'a Pack, member: usize) -> PackId {
        // The caller's own route to a pack is the one that messages show.
        let given = self.given.iter().find(|given| is_same(&given.members[0], &pack.members[member]));
        let (pack, contents) =
            given.map_or((pack, &pack.members[member]), |given| (given, &given.members[0]));
        if let Some(index) = self.contents.iter().position(|loaded| is_same(loaded, contents)) {
            return PackId::new(index);
        }

        let manifest = contents.manifest(self.sources, &mut self.found);
        let mut depends = BTreeSet::new();
        self.trail.push(contents);
        for (index, (entry, span)) in manifest.depends.iter().enumerate() {
            let dependency = match contents.dependencies.get(index) {
                Some(Dependency::Member(member)) => self.load_dependency(pack, *member, *span),
                Some(Dependency::BuiltIn(pack)) => self.load_dependency(pack, 0, *span),
                Some(Dependency::Missing(reason)) => {
                    Err(Diagnostic::error(MISSING_DEPENDENCY, format!("cannot load `{entry}`: {reason}"))
                        .label(*span, "this pack")
                        .help("a path in `depends` starts from the folder that holds this `pack.toml`"))
                }
                None => self.earlier_pack(entry, *span),
            };
            match dependency {
                Ok(id) => depends.extend(self.loaded[id.index()].depends.iter().copied().chain([id])),
                Err(error) => self.found.push(error),
            }
        }
        self.trail.pop();

        self.report_refused(contents);
        for (relative, file) in &contents.files {
            let refusal = contents.too_large(relative, file.role, file.bytes.len() as u64, self.limits);
            self.found
                .extend(refusal.map(|refusal| about_file(refusal, &contents.shown(relative), self.sources)));
        }
        self.found.extend(portable::warnings(contents, self.sources));
        let (mut scripts, mut in_order) = (vec![], Vec::from_iter(contents.files_with(Role::Script)));
        in_order.sort_by_cached_key(|(relative, _)| composed(relative));
        for (relative, bytes) in in_order {
            match add_source(&contents.shown(relative), bytes, self.sources) {
                Ok(file) => scripts.push(file),
                Err(error) => self.found.push(error),
            }
        }
        let register = contents.files_with(Role::Register).next().and_then(|(relative, bytes)| {
            let file = add_source(&contents.shown(relative), bytes, self.sources);
            file.and_then(|file| Register::read(file, &self.sources.file(file).text))
                .map_err(|error| self.found.push(error))
                .ok()
        });
        let mut data = data_files(contents);
        set_formats(&mut data, &manifest, &mut self.found);
        self.contents.push(contents);
        self.dates.push(Dates { start: manifest.start, months: manifest.months });
        self.loaded.push(LoadedPack {
            name: contents.name.clone(),
            states_name: manifest.name.is_some(),
            version: manifest.version,
            named: given.is_some(),
            folder: contents.home.as_ref().map(|home| home.folder.clone()),
            real_path: real_path(contents).cloned(),
            depends: depends.into_iter().collect(),
            scripts,
            data,
            start: None,
            calendar: None,
            seed: manifest.seed,
            centres: manifest.centres,
            register,
            texts: unread_files(contents, Role::Text),
            modules: unread_files(contents, Role::Module),
            translated_clauses: manifest.translate,
        });
        PackId::new(self.loaded.len() - 1)
    }

    fn load_dependency(&mut self, pack: &'a Pack, member: usize, span: Span) -> Result<PackId, Diagnostic> {
        let wanted = &pack.members[member];
        if let Some(first) = self.trail.iter().position(|waiting| is_same(waiting, wanted)) {
            let names: Vec<_> = self.trail[first..].iter().map(|waiting| waiting.name.as_str()).collect();
            let message = format!("packs depend on each other: {} -> {}", names.join(" -> "), wanted.name);
            return Err(Diagnostic::error(CYCLE, message)
                .label(span, "this closes the circle")
                .help("take this entry out, and move what the packs share into one that they depend on"));
        }
        if self.trail.len() >= self.limits.depends {
            let message =
                format!("a chain of `depends` is longer than the limit of {} packs", self.limits.depends);
            return Err(Diagnostic::error(TOO_LARGE, message).label(span, "this is one too many"));
        }
        Ok(self.load(pack, member))
    }

    /// A pack from memory has no folder to start from, so it finds its dependencies by name.
    fn earlier_pack(&self, entry: &str, span: Span) -> Result<PackId, Diagnostic> {
        let name = entry.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(entry);
        let stem = name.strip_suffix(".fief").unwrap_or(name);
        let by_name = self.contents.iter().rposition(|earlier| earlier.name == name);
        let by_folder = || self.contents.iter().rposition(|earlier| earlier.plain_name == stem);
        by_name.or_else(by_folder).map(PackId::new).ok_or_else(|| {
            Diagnostic::error(MISSING_DEPENDENCY, format!("no pack named `{name}` is loaded before this one"))
                .did_you_mean(name, self.contents.iter().map(|earlier| earlier.name.as_str()))
                .label(span, "this pack")
                .help("give that pack too, and give it first")
        })
    }

    fn report_refused(&mut self, contents: &Contents) {
        for (relative, error) in &contents.refused {
            self.found.push(about_file(error.clone(), &contents.shown(relative), self.sources));
        }
        for (relative, _) in contents.files_with(Role::Manifest).skip(1) {
            let error =
                Diagnostic::error(TWO_MANIFESTS, "the pack has two manifests, whose names differ in case")
                    .help("keep one, and name it `pack.toml`");
            self.found.push(about_file(error, &contents.shown(relative), self.sources));
        }
    }

    fn warn_of_inner_packs(&mut self) {
        for outer in &self.contents {
            for (manifest, folder) in &outer.inner_packs {
                if !self.contents.iter().any(|loaded| real_path(loaded) == Some(folder)) {
                    let message =
                        format!("this folder is a pack of its own, so `{}` leaves it out", outer.name);
                    let warning = Diagnostic::warning(INNER_PACK, message)
                        .help("name it in `depends`, move it out, or delete its `pack.toml`");
                    self.found.push(about_file(warning, &outer.shown(manifest), self.sources));
                }
            }
        }
    }
}

fn data_files(contents: &Contents) -> Vec<DataFile> {
    let read = contents.files.iter().filter_map(|(relative, file)| match file.role {
        Role::Data => Some((relative, DataContent::Bytes(file.bytes.clone()))),
        Role::BuriedData => Some((relative, DataContent::Buried)),
        Role::StrayData => Some((relative, DataContent::Stray)),
        Role::Manifest | Role::Register | Role::Script | Role::Text | Role::Module => None,
    });
    let refused = contents.refused.keys().filter(|relative| Role::of(relative) == Some(Role::Data));
    read.chain(refused.map(|relative| (relative, DataContent::Refused)))
        .map(|(relative, content)| {
            let name = relative.rsplit('/').next().unwrap_or(relative);
            let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            DataFile {
                path: contents.shown(relative),
                relative: relative.clone(),
                stem: composed(stem).into(),
                content,
                format: Format::default(),
            }
        })
        .collect()
}

fn set_formats(files: &mut [DataFile], manifest: &Manifest, found: &mut Vec<Diagnostic>) {
    files.iter_mut().for_each(|file| file.format = manifest.format.clone());
    for section in &manifest.table_formats {
        let is_exact = |file: &DataFile| file.stem == section.table;
        let has_exact = files.iter().any(is_exact);
        let is_meant = |file: &DataFile| {
            if has_exact { is_exact(file) } else { is_same_table(&file.stem, &section.table) }
        };
        if !files.iter().any(is_meant) {
            let message = format!("there is no `data/{}.csv` for these settings", section.table);
            found.push(
                Diagnostic::warning(UNKNOWN_SETTING, message)
                    .did_you_mean(&section.table, files.iter().map(|file| file.stem.as_str()))
                    .label(section.span, "this has no effect")
                    .help("a manifest's settings are only for the files of its own pack"),
            );
        }
        for file in files.iter_mut().filter(|file| is_meant(file)) {
            let encoding = section.format.encoding.or(manifest.format.encoding);
            file.format = Format { encoding, ..section.format.clone() };
        }
    }
}

fn unread_files(contents: &Contents, role: Role) -> Vec<UnreadFile> {
    let file = |(relative, file): (&String, &File)| UnreadFile {
        path: contents.shown(relative),
        relative: relative.clone(),
        content: match &contents.home {
            Some(home) => Location::Disk(home.real_path.join(relative)),
            None => Location::Memory(file.bytes.clone()),
        },
    };
    contents.files.iter().filter(|(_, file)| file.role == role).map(file).collect()
}
