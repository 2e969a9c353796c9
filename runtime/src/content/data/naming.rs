//! Which table each of a pack's data files is for.

use std::collections::HashSet;

use fief_lang::diagnostic::{Diagnostic, nearest};
use fief_lang::program::PackId;
use fief_lang::qualified::bare;
use fief_lang::source::{Sources, Span};
use fief_store::{Schema, TableId, TableKind};

use super::Reading;
use super::lookup;
use super::mistakes::{DECLARED_LATER, MISPLACED_FILE, NO_SUCH_TABLE, TWO_FILES};
use crate::content::pack::portable::{caseless, is_reserved};
use crate::content::pack::{DataContent, DataFile, about_file};

/// A name without the letter case, spaces and hyphens that people add.
pub(super) fn folded(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| c.is_whitespace() || c == '-').filter(|w| !w.is_empty()).collect();
    caseless(&words.join("_"))
}

/// Whether a file of this name, without its extension, could be for this table.
pub(crate) fn is_same_table(stem: &str, table: &str) -> bool {
    folded(stem).trim_end_matches('_') == folded(table).trim_end_matches('_')
}

/// By `TableId`, the name of each table's file without its extension. It is the table's own name, with `_` added
/// where Windows would refuse the file or take it for an earlier table's. An archive has its table's.
pub(super) fn file_stems(schema: &Schema) -> Vec<String> {
    let (mut stems, mut taken) = (Vec::<String>::new(), HashSet::new());
    for table in &schema.tables {
        let mut stem = table.name.replace("::", ".");
        if let Some((pack, name)) = stem.split_once('.').filter(|_| is_reserved(&stem)) {
            stem = format!("{pack}_.{name}");
        }
        let is_anothers = |stem: &str| stem != table.name && schema.table_named(stem).is_some();
        while is_reserved(&stem) || is_anothers(&stem) || !taken.insert(caseless(&stem)) {
            stem.push('_');
        }
        stems.push(stem);
    }
    let original = |id: TableId| match schema[id].kind {
        TableKind::Archive { of } => of,
        _ => id,
    };
    schema.table_ids().map(|id| stems[original(id).index()].clone()).collect()
}

impl<'a> Reading<'a> {
    pub(super) fn files_by_table(
        &mut self,
        pack: PackId,
        sources: &mut Sources,
    ) -> Vec<(TableId, &'a DataFile)> {
        let is_misplaced =
            |file: &&DataFile| matches!(file.content, DataContent::Buried | DataContent::Stray);
        let (misplaced, placed): (Vec<_>, Vec<_>) =
            self.packs[pack.index()].data.iter().partition(is_misplaced);
        let mut chosen: Vec<(TableId, &DataFile)> = vec![];
        for file in placed {
            let mistake = match self.table_for(&file.stem, pack) {
                Ok(table) if self.outline.tables[table.index()].pack > pack => {
                    let declared = &self.outline.tables[table.index()];
                    let what = format!("the table `{}`", self.outline.schema[table].name);
                    let here = Span { file: sources.add(&file.path, ""), start: 0, end: 0 };
                    self.mistakes.add(self.declared_later(&what, here, declared.pack, declared.span));
                    continue;
                }
                Ok(table) => match chosen.iter().find(|(taken, _)| *taken == table) {
                    Some((_, first)) => {
                        let message = format!("`{}` and `{}` are for the same table", first.path, file.path);
                        Diagnostic::error(TWO_FILES, message).help("keep the rows in one file")
                    }
                    None => {
                        chosen.push((table, file));
                        continue;
                    }
                },
                Err(mistake) => mistake,
            };
            self.mistakes.add(about_file(mistake, &file.path, sources));
        }
        for file in misplaced {
            // A workbook beside the file that is saved from it is no mistake.
            let meant = self.table_for(file.stem.split('.').next().unwrap_or_default(), pack).ok();
            let unfilled = meant.filter(|&table| chosen.iter().all(|(taken, _)| *taken != table));
            if unfilled.is_some() || matches!(file.content, DataContent::Buried) {
                let table = meant.map_or("<Table>", |table| &self.stems[table.index()]);
                let warning = Diagnostic::warning(MISPLACED_FILE, format!("`{}` is not read", file.path))
                    .help(format!("starting rows are read only from `data/{table}.csv`"));
                self.mistakes.add(about_file(warning, &file.path, sources));
            }
        }
        chosen
    }

    pub(super) fn declared_later(&self, what: &str, here: Span, pack: PackId, declared: Span) -> Diagnostic {
        let name = self.packs.get(pack.index()).map_or("", |pack| &pack.name);
        Diagnostic::error(DECLARED_LATER, format!("{what} belongs to the pack `{name}`, which loads later"))
            .label(here, "used here")
            .label(declared, "declared here")
            .help(format!("move this data to `{name}`, or name that pack in `depends`"))
    }

    fn table_for(&self, stem: &str, pack: PackId) -> Result<TableId, Diagnostic> {
        let schema = &self.outline.schema;
        let tables = || schema.table_ids().filter(|&id| !schema[id].is_archive());
        let (lookup, wanted) = (lookup::tables(self.outline, pack, folded), folded(stem));
        // `:` is not allowed in the name of a file, so `wine::Ship` has `wine.Ship.csv`.
        let found = match lookup.find(&stem.replacen('.', "::", 1)) {
            Ok(Some(table)) if schema[table].name == stem => Ok(Some(table)),
            found => match tables().find(|table| self.stems[table.index()] == stem) {
                Some(table) if found == Ok(None) || stem.ends_with('_') => Ok(Some(table)),
                None if found == Ok(None) && is_reserved(stem.trim_end_matches('_')) => {
                    lookup.find(stem.trim_end_matches('_'))
                }
                _ => found,
            },
        };
        let error = |message| Diagnostic::error(NO_SUCH_TABLE, message);
        let is_variable =
            |name: &str| schema.variables.iter().any(|variable| folded(bare(&variable.name)) == name);
        match found {
            Ok(Some(table)) => Ok(table),
            Err([a, b]) if bare(a) == bare(b) => Err(error(format!("`{stem}` could be `{a}` or `{b}`"))
                .help(format!("put the pack in the file's name, as in `{}.csv`", a.replace("::", ".")))),
            Err([a, b]) => Err(error(format!("`{stem}` could be `{a}` or `{b}`"))
                .help("write the file's name in the same letter case as its table's")),
            _ if schema.table_named(stem).is_some() => {
                Err(error(format!("`{stem}` is an archive, and archives start empty"))
                    .help("remove the file"))
            }
            _ if is_variable(wanted.rsplit('.').next().unwrap_or_default()) => {
                Err(error(format!("`{stem}` is a variable, and variables have no data files"))
                    .help("set it in an `on start` event, or make it a column"))
            }
            _ => {
                let names = || tables().map(|table| bare(&schema[table].name));
                let singular = wanted.strip_suffix("ies").map(|root| format!("{root}y"));
                let message = format!("there is no table `{stem}` for this file to fill");
                // A near name is a slip. Any other may be a file that is kept for some other use.
                Err(match nearest(singular.as_deref().unwrap_or(stem), names()) {
                    Some(name) => error(format!("{message}; did you mean `{name}`?"))
                        .help(format!("name the file `{name}.csv`, or move it out of `data/`")),
                    None => Diagnostic::warning(NO_SUCH_TABLE, message)
                        .help("name the file after its table, or move it out of `data/`"),
                })
            }
        }
    }
}
