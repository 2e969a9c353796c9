//! Translations, in Fluent files. They are outside the checksum, and nothing that they say can reach a world.

mod catalogue;
mod file;
mod language;
mod numbers;
mod syntax;
#[cfg(feature = "editor")]
pub mod update;
mod variables;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::{PackId, Program};
use fief_lang::source::{FileId, Sources};
use unic_langid::LanguageIdentifier;

use super::Loaded;
use super::data::StartingData;
use super::pack::{LoadedPack, UnreadFile, about_file, add_source};
use crate::exec::Language;
use crate::exec::blocks::lock;
use crate::types::Diagnostics;
use catalogue::Catalogue;
use language::Translations;

const BAD_TAG: Code = Code("L001");
const UNREADABLE: Code = Code("L002");
const BAD_SYNTAX: Code = Code("L003");
const BAD_REFERENCE: Code = Code("L004");
const TOO_LARGE: Code = Code("L005");
const BAD_VARIABLE: Code = Code("L006");
const UNKNOWN_ID: Code = Code("L007");
const TWICE: Code = Code("L008");

/// The languages that have been asked for, by their tags.
pub type Cache = Mutex<HashMap<LanguageIdentifier, Option<Arc<Translations>>>>;

/// All that can be translated.
#[derive(Clone, Copy)]
pub struct Scripts<'a> {
    pub program: &'a Program,
    pub data: &'a StartingData,
    pub packs: &'a [LoadedPack],
    pub sources: &'a Sources,
    pub most_bytes: u64,
}

/// A pack's file of one language, once it is among the sources.
#[derive(Clone)]
pub struct Opened {
    pub pack: PackId,
    pub tag: LanguageIdentifier,
    pub file: FileId,
}

fn parse_tag(tag: &str) -> Result<LanguageIdentifier, Diagnostic> {
    let parsed = tag
        .parse::<LanguageIdentifier>()
        .ok()
        .filter(|parsed| (2..=3).contains(&parsed.language.as_str().len()));
    parsed.ok_or_else(|| {
        Diagnostic::error(
            BAD_TAG,
            format!("`{}` is not a language's tag", fief_lang::diagnostic::excerpt(tag)),
        )
        .help("use one such as `de`, `pt-BR` or `zh-Hant`; its file is `text/de.ftl`")
    })
}

/// Whether `general` is this tag, or what it falls back to.
fn covers(general: &LanguageIdentifier, tag: &LanguageIdentifier) -> bool {
    general.matches(tag, true, false)
}

impl Loaded {
    pub fn scripts(&self) -> Scripts<'_> {
        let (program, most_bytes) = (self.program(), self.host.limits.data_bytes);
        Scripts { program, data: &self.data, packs: &self.packs, sources: &self.sources, most_bytes }
    }

    /// It reads the files of this language, and of those that it falls back to, the first time.
    pub fn language(&self, asked: Option<&str>) -> Result<Language, Diagnostics> {
        let Some(asked) = asked else { return Ok(Language::default()) };
        let tag = parse_tag(asked).map_err(|error| Diagnostics::new(vec![error], &self.sources))?;
        let known = lock(&self.languages).get(&tag).cloned();
        let translations = match known {
            Some(known) => known,
            None => self.scripts().load(&tag)?.map(Arc::new),
        };
        // A server may be asked for any number of languages that no pack has.
        if translations.is_some() {
            lock(&self.languages).insert(tag, translations.clone());
        }
        Ok(Language { tag: asked.into(), translator: translations.map(|it| it as _) })
    }
}

/// What follows `text/`, without the extension.
fn stem(file: &UnreadFile) -> &str {
    &file.relative["text/".len()..file.relative.len() - ".ftl".len()]
}

fn bytes(file: &UnreadFile, most: u64) -> Result<Arc<Vec<u8>>, Diagnostic> {
    file.read(most).map_err(|why| {
        Diagnostic::error(UNREADABLE, format!("cannot read `{}`: {why}", file.path))
            .help("mend the file, or move some messages to a second pack")
    })
}

impl<'a> Scripts<'a> {
    fn files(self) -> impl Iterator<Item = (PackId, &'a UnreadFile)> {
        (0..).map(PackId).zip(self.packs).flat_map(|(id, pack)| pack.texts.iter().map(move |file| (id, file)))
    }

    pub fn languages(self) -> Vec<String> {
        let tags = self.files().filter_map(|(_, file)| parse_tag(stem(file)).ok());
        tags.map(|tag| tag.to_string()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Those for a language, or without one all.
    pub fn open(
        self,
        wanted: Option<&LanguageIdentifier>,
        sources: &mut Sources,
        found: &mut Vec<Diagnostic>,
    ) -> Vec<Opened> {
        let mut opened = vec![];
        for (pack, file) in self.files() {
            let tag = parse_tag(stem(file));
            if wanted.is_some_and(|wanted| !tag.as_ref().is_ok_and(|tag| covers(tag, wanted))) {
                continue;
            }
            match tag.and_then(|tag| Ok((tag, bytes(file, self.most_bytes)?))) {
                Ok((tag, bytes)) => match add_source(&file.path, &bytes, sources) {
                    Ok(file) => opened.push(Opened { pack, tag, file }),
                    Err(error) => found.push(error),
                },
                Err(error) => found.push(about_file(error, &file.path, sources)),
            }
        }
        opened
    }

    /// `None` if no pack has a file for it.
    fn load(self, tag: &LanguageIdentifier) -> Result<Option<Translations>, Diagnostics> {
        let (mut sources, mut found) = (self.sources.clone(), vec![]);
        let opened = self.open(Some(tag), &mut sources, &mut found);
        let translations = (!opened.is_empty())
            .then(|| Translations::new(&Catalogue::of(self), tag, opened, &sources, &mut found));
        if found.iter().any(Diagnostic::is_error) {
            Err(Diagnostics::new(found, &sources))
        } else {
            Ok(translations)
        }
    }

    pub fn check_languages(self) -> Diagnostics {
        let (mut sources, mut found) = (self.sources.clone(), vec![]);
        let opened = self.open(None, &mut sources, &mut found);
        self.check(&opened, &sources, &mut found);
        Diagnostics::new(found, &sources)
    }

    /// A file that several languages fall back to has its mistakes found for each.
    pub fn check(self, opened: &[Opened], sources: &Sources, found: &mut Vec<Diagnostic>) {
        if opened.is_empty() && self.packs.iter().all(|pack| pack.translated_clauses.is_empty()) {
            return;
        }
        let catalogue = Catalogue::of(self);
        found.extend(catalogue.unknown_clauses());
        for tag in opened.iter().map(|file| &file.tag).collect::<BTreeSet<_>>() {
            let files = opened.iter().filter(|file| covers(&file.tag, tag)).cloned().collect();
            Translations::new(&catalogue, tag, files, sources, found);
        }
    }

    /// Where the script or data that a message translates is declared, and the variables that may go on from a stem.
    #[cfg(feature = "editor")]
    pub fn about_message(
        self,
        pack: PackId,
        id: &str,
        stem: &str,
    ) -> Option<(Option<fief_lang::source::Span>, Vec<String>)> {
        let catalogue = Catalogue::of(self);
        let entry = *catalogue.find(pack, id).ok()?.first()?;
        Some((catalogue.place(entry), variables::Names::of(&catalogue, entry).after(stem)))
    }
}
