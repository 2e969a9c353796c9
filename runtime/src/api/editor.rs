//! What the `fief` command needs to edit packs and write files. Nothing here is promised to stay.

use std::path::{Path, PathBuf};

use fief_lang::check::Checked;
use fief_lang::declare::declare_for_editor;
use fief_lang::diagnostic::Diagnostic;
use fief_lang::mentions::Mentions;
use fief_lang::program::PackId;
use fief_lang::source::{FileId, Sources, Span};
use fief_store::TableId;

use crate::content::Content;
use crate::content::data::{StartingData, key_files};
pub use crate::content::pack::portable::{is_reserved, refusal_on_windows};
use crate::content::pack::writing::resolved;
pub use crate::content::pack::writing::{Batch, Target};
use crate::content::pack::{LoadedPack, Pack, edited, gather};
pub use crate::content::texts::update::TextUpdate;
use crate::content::texts::{Opened, Scripts};
use crate::content::{check_with_data, link, parsed};
use crate::types::Diagnostics;

/// Packs that are read and checked, but not compiled.
pub struct Analysis {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub mentions: Mentions,
    packs: Vec<LoadedPack>,
    checked: Checked,
    data: StartingData,
    translations: Vec<Opened>,
}

/// The path of a source, without any `..` or symlink. A source with a relative path is not on disk.
pub fn real_path(shown: impl AsRef<Path>) -> PathBuf {
    let shown = shown.as_ref();
    shown.is_absolute().then(|| resolved(shown).ok()).flatten().unwrap_or_else(|| shown.into())
}

impl Analysis {
    /// `unsaved` are scripts by their real paths. One of the pack's own that is not yet on disk is added to it.
    pub fn new(pack: &Pack, unsaved: &[(&Path, &str)], is_own: impl Fn(&Path) -> bool) -> Analysis {
        let mut sources = Sources::default();
        let limits = crate::types::LoadLimits::default();
        let (mut packs, mut found) = gather(std::slice::from_ref(pack), &limits, &mut sources);
        let mut left = unsaved.to_vec();
        for script in packs.iter_mut().flat_map(|pack| &mut pack.scripts) {
            let path = real_path(&sources.file(*script).path);
            for (_, text) in left.extract_if(.., |(open, _)| *open == path) {
                *script = sources.add(path.display().to_string(), text);
            }
        }
        let is_translation = |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("ftl"));
        for &(path, text) in left.iter().filter(|(path, _)| is_own(path) && !is_translation(path)) {
            let file = sources.add(path.display().to_string(), text);
            packs.last_mut().into_iter().for_each(|pack| pack.scripts.push(file));
        }
        let mut syntax = parsed(&packs, None, &limits, &sources, &mut found);
        crate::content::formulas::read(&packs, &syntax, &limits, &mut sources, &mut found);
        link(&mut syntax, true, &mut found);
        let (declarations, mistakes) =
            fief_lang::check::numbers(declare_for_editor(syntax, &sources), &sources);
        found.extend(mistakes);
        let (checked, data) =
            check_with_data(&packs, declarations, &limits, &mut sources, &mut found, &|_, _| None);
        let (before, mut translations) = (sources.clone(), vec![]);
        let scripts = Scripts {
            program: &checked.program,
            data: &data,
            packs: &packs,
            sources: &before,
            most_bytes: limits.data_bytes,
        };
        // A script with a mistake lacks some of its texts.
        if left.iter().any(|(path, _)| is_translation(path)) && !found.iter().any(Diagnostic::is_error) {
            translations = scripts.open(None, &mut sources, &mut found);
            for opened in &mut translations {
                let path = real_path(&sources.file(opened.file).path);
                if let Some((_, text)) = left.iter().find(|(open, _)| *open == path) {
                    opened.file = sources.add(path.display().to_string(), *text);
                }
            }
            scripts.check(&translations, &sources, &mut found);
        }
        Analysis {
            mentions: checked.take_mentions(),
            diagnostics: found,
            sources,
            packs,
            checked,
            data,
            translations,
        }
    }

    /// For a message of a translation: where its source is, and the variables that may complete this one.
    pub fn about_message(
        &self,
        file: FileId,
        id: &str,
        variable: &str,
    ) -> Option<(Option<Span>, Vec<String>)> {
        let Analysis { checked, data, packs, sources, .. } = self;
        let pack = self.translations.iter().find(|opened| opened.file == file)?.pack;
        Scripts { program: &checked.program, data, packs, sources, most_bytes: 0 }
            .about_message(pack, id, variable)
    }

    /// Or a translation.
    pub fn script(&self, path: &Path) -> Option<FileId> {
        self.packs
            .iter()
            .flat_map(|pack| &pack.scripts)
            .copied()
            .chain(self.translations.iter().map(|opened| opened.file))
            .find(|&id| real_path(&self.sources.file(id).path) == path)
    }

    /// The first row of a data file that has this key.
    pub fn row(&mut self, table: TableId, key: &str) -> Option<Span> {
        (0..self.packs.len()).find_map(|pack| {
            let files =
                key_files(&self.checked.program.outline, &self.packs, PackId::new(pack), &mut self.sources).0;
            let mut rows = files.iter().filter(|file| file.table == table).flat_map(|file| &file.rows);
            rows.find(|row| row.key.as_deref() == Some(key)).map(|row| row.span)
        })
    }
}

/// What would bring the last pack's file of a language up to date.
///
/// # Errors
///
/// That is no language's tag, the pack is no folder, or the file cannot be read as Fluent.
pub fn text_update(content: &Content, language: &str) -> Result<TextUpdate, Diagnostics> {
    content.0.scripts().update(language)
}

/// The text of a file that has a byte-order mark or is UTF-8, with `\n` for each line end.
///
/// # Errors
///
/// It cannot be decoded.
pub fn decoded(path: &str, bytes: &[u8]) -> Result<String, Diagnostics> {
    let mut sources = Sources::default();
    match crate::content::pack::add_source(path, bytes, &mut sources) {
        Ok(file) => Ok(sources.file(file).text.clone()),
        Err(error) => Err(Diagnostics::new(vec![error], &sources)),
    }
}

/// A script's bytes in the one style, with the encoding and line ends that it had.
///
/// # Errors
///
/// It cannot be decoded, or has a syntax error.
pub fn formatted(path: &str, bytes: &[u8]) -> Result<Vec<u8>, Diagnostics> {
    let mut sources = Sources::default();
    let file = crate::content::pack::add_source(path, bytes, &mut sources)
        .map_err(|error| Diagnostics::new(vec![error], &sources))?;
    let old = &sources.file(file).text;
    let new = fief_lang::format::file(file, old).map_err(|errors| Diagnostics::new(errors, &sources))?;
    if new == *old {
        return Ok(bytes.into());
    }
    let has_crlf = bytes.contains(&b'\r');
    let whole = (
        Span { file, start: 0, end: old.len() as u32 },
        if has_crlf { new.replace('\n', "\r\n") } else { new },
    );
    Ok(edited(bytes, encoding_rs::UTF_8, old, std::slice::from_ref(&whole)).unwrap_or(whole.1.into_bytes()))
}
