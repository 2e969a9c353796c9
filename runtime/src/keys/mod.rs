//! The key register. A key is given once, and never to anything else.

mod assign;
mod short_form;

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::{Outline, PackId};
use fief_lang::source::Sources;
use smol_str::SmolStr;

pub use short_form::short_form;

use crate::content::declared;
use crate::data::{KeyFile, key_files};
use crate::diagnostics::Diagnostics;
use crate::pack::register::Record;
use crate::pack::{DataContent, LoadedPack, Pack, REGISTER, edited};
use assign::Assignment;

const NO_KEY: Code = Code("K002");
const NO_SUCH_TABLE: Code = Code("K003");
const CANNOT_ENCODE: Code = Code("K004");

const MOST_ERRORS: usize = 20;

/// What it takes to bring a pack's keys and its register up to date.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct KeyUpdate {
    /// Keys that rows had before, and still have.
    pub kept: usize,
    /// Keys that are new to the register.
    pub added: usize,
    /// Keys that no row has any more.
    pub retired: usize,
    /// The register comes first, so that a key is on record before any file has it.
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Pack {
    /// Works out a key for each row of its keyed tables that has none, and retires those that no row has.
    /// Nothing is written until [`KeyUpdate::write`].
    ///
    /// # Errors
    ///
    /// Its declarations or data files have mistakes, or a row cannot be given a key.
    pub fn update_keys(&self) -> Result<KeyUpdate, Diagnostics> {
        let mut sources = Sources::default();
        let (packs, declarations, mut found) =
            declared(std::slice::from_ref(self), None, &crate::LoadLimits::default(), &mut sources)?;
        let (outline, mut update) = (declarations.outline(), KeyUpdate::default());
        if !found.iter().any(Diagnostic::is_error) {
            let files = (0..packs.len()).map(|pack| {
                let (files, mistakes) = key_files(outline, (&packs, PackId::new(pack)), &mut sources);
                found.extend(mistakes);
                files
            });
            let files: Vec<Vec<KeyFile>> = files.collect();
            if !found.iter().any(Diagnostic::is_error) {
                update.work_out(outline, (&packs, &files), &sources, &mut found);
            }
        }
        found.retain(Diagnostic::is_error);
        if found.is_empty() { Ok(update) } else { Err(Diagnostics::new(found, &sources)) }
    }
}

impl KeyUpdate {
    /// The last pack is the one whose keys are kept.
    fn work_out(
        &mut self,
        outline: &Outline,
        (packs, files): (&[LoadedPack], &[Vec<KeyFile>]),
        sources: &Sources,
        found: &mut Vec<Diagnostic>,
    ) {
        let (Some((pack, earlier_packs)), Some((own, earlier_files))) =
            (packs.split_last(), files.split_last())
        else {
            return;
        };
        let (schema, mut register) = (&outline.schema, pack.register.clone().unwrap_or_default());
        let keyed = || schema.tables.iter().filter(|table| table.keyed).map(|table| table.name.as_str());
        for (table, span, _) in pack.centres.iter().filter(|(table, ..)| !keyed().any(|name| name == table)) {
            let error = Diagnostic::error(NO_SUCH_TABLE, format!("there is no keyed table `{table}`"));
            found.push(error.did_you_mean(table, keyed()).label(*span, "named here"));
        }
        for (table, records) in &register.0 {
            let is_missed = keyed().any(|name| name == table)
                && !own.iter().any(|file| schema[file.table].name == *table);
            if is_missed && records.values().any(|record| !record.is_retired) {
                let error = Diagnostic::error(
                    NO_SUCH_TABLE,
                    format!("the register has live keys of `{table}`, but there is no `data/{table}.csv`"),
                );
                found.push(error.mend("put the file back; to retire them all, leave only its header in it"));
            }
        }
        for file in own {
            let table = &schema[file.table].name;
            let of_earlier_rows = earlier_files
                .iter()
                .flatten()
                .filter(|other| other.table == file.table)
                .flat_map(|other| &other.rows);
            let retired = earlier_packs
                .iter()
                .flat_map(|pack| &pack.register)
                .flat_map(|register| register.retired(table));
            let earlier = retired
                .map(|key| (key.clone(), true))
                .chain(of_earlier_rows.filter_map(|row| Some((row.key.clone()?, false))))
                .collect();
            let (records, mut errors) = (register.0.entry(table.clone()).or_default(), vec![]);
            let keys = Assignment {
                table,
                rows: &file.rows,
                records,
                earlier: &earlier,
                has_centre: !pack.centre_of(table).is_empty(),
            }
            .keys(&mut errors);
            found.extend(errors.into_iter().take(MOST_ERRORS));
            self.record(file, &keys, (records, &earlier));
            found.extend(self.rewrite(pack, file, &keys, sources).err());
        }
        register.0.retain(|_, records| !records.is_empty());
        if register != pack.register.clone().unwrap_or_default() {
            self.files
                .insert(0, (pack.folder.clone().unwrap_or_default().join(REGISTER), register.to_bytes()));
        }
    }

    fn record(
        &mut self,
        file: &KeyFile,
        keys: &[Option<SmolStr>],
        (records, earlier): (&mut std::collections::BTreeMap<SmolStr, Record>, &HashMap<SmolStr, bool>),
    ) {
        let rows: HashMap<_, _> =
            keys.iter().zip(&file.rows).filter_map(|(key, row)| Some((key.as_ref()?, row))).collect();
        for (_, record) in
            records.iter_mut().filter(|(key, record)| !record.is_retired && !rows.contains_key(key))
        {
            record.is_retired = true;
            self.retired += 1;
        }
        for (key, row) in rows {
            let (name, centre) = (row.name.clone(), row.centre.clone());
            match records.get_mut(key) {
                Some(record) => {
                    (record.name, record.centre) = (name, centre);
                    self.kept += 1;
                }
                // The row only changes one of an earlier pack's.
                None if earlier.contains_key(key) => {}
                None => {
                    records.insert(
                        key.clone(),
                        Record { is_retired: false, stem: short_form(&name).into(), name, centre },
                    );
                    self.added += 1;
                }
            }
        }
    }

    fn rewrite(
        &mut self,
        pack: &LoadedPack,
        file: &KeyFile,
        keys: &[Option<SmolStr>],
        sources: &Sources,
    ) -> Result<(), Diagnostic> {
        let missing = file.rows.iter().zip(keys).filter(|(row, _)| row.key.is_none());
        let mut edits: Vec<_> = missing
            .filter_map(|(row, key)| Some(row.with_key(key.as_ref()?)))
            .chain(file.headings.clone())
            .collect();
        edits.sort_by_key(|(span, _)| *span);
        let (Some(&(first, _)), DataContent::Bytes(bytes)) = (edits.first(), &file.file.content) else {
            return Ok(());
        };
        let bytes = edited(bytes, &sources.file(first.file).text, &edits).ok_or_else(|| {
            Diagnostic::error(
                CANNOT_ENCODE,
                format!("a key cannot be written in the encoding of `{}`", file.file.path),
            )
            .mend("save the file as UTF-8")
        })?;
        self.files.push((pack.folder.clone().unwrap_or_default().join(&file.file.relative), bytes));
        Ok(())
    }

    /// The files that would change. There are none if all is up to date.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, _)| path.as_path())
    }

    /// Replaces each file atomically. If it fails half-way, a second update finishes the work.
    ///
    /// # Errors
    ///
    /// A file cannot be written.
    pub fn write(&self) -> io::Result<()> {
        self.files.iter().try_for_each(|(path, bytes)| {
            let mut file = AtomicWriteFile::open(fs::canonicalize(path).unwrap_or_else(|_| path.clone()))?;
            file.write_all(bytes)?;
            file.commit()
        })
    }
}
