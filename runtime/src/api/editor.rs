//! What the `fief` command needs to edit packs and write files. Nothing here is promised to stay.

use std::path::{Path, PathBuf};

use fief_lang::check::Checked;
use fief_lang::declare::declare_for_editor;
use fief_lang::diagnostic::Diagnostic;
use fief_lang::mentions::Mentions;
use fief_lang::program::PackId;
use fief_lang::source::{FileId, Sources, Span};
use fief_store::TableId;

use crate::content::data::key_files;
pub use crate::content::pack::portable::{is_reserved, refusal_on_windows};
use crate::content::pack::writing::resolved;
pub use crate::content::pack::writing::{Batch, Target};
use crate::content::pack::{LoadedPack, Pack, edited, gather};
use crate::content::{check_with_data, parsed};
use crate::types::Diagnostics;

/// Packs that are read and checked, but not compiled.
pub struct Analysis {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub mentions: Mentions,
    packs: Vec<LoadedPack>,
    checked: Checked,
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
        for (path, text) in left.into_iter().filter(|(path, _)| is_own(path)) {
            let file = sources.add(path.display().to_string(), text);
            packs.last_mut().into_iter().for_each(|pack| pack.scripts.push(file));
        }
        let (declarations, mistakes) = fief_lang::check::numbers(
            declare_for_editor(parsed(&packs, None, &limits, &sources, &mut found), &sources),
            &sources,
        );
        found.extend(mistakes);
        let (checked, _) =
            check_with_data(&packs, declarations, &limits, &mut sources, &mut found, &|_, _| None);
        Analysis { mentions: checked.take_mentions(), diagnostics: found, sources, packs, checked }
    }

    pub fn script(&self, path: &Path) -> Option<FileId> {
        self.packs
            .iter()
            .flat_map(|pack| &pack.scripts)
            .copied()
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
