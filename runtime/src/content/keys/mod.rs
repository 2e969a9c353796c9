//! The key register. A key is given once, and never to anything else.

mod assign;
mod short_form;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::{Outline, PackId};
use fief_lang::qualified::bare;
use fief_lang::source::{Sources, Span};
use smol_str::SmolStr;

pub use short_form::short_form;

use crate::content::data::{Key, KeyFile, KeyRow, Renames, centre_of, key_files, register_of, table_meant};
use crate::content::declared;
use crate::content::pack::register::{Record, State};
use crate::content::pack::writing::{Batch, Target, about};
use crate::content::pack::{DataContent, LoadedPack, Pack, REGISTER, edited};
use crate::types::Diagnostics;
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
    /// Rows that have a new key, and their former one in a `was` cell.
    pub renamed: usize,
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
            declared(std::slice::from_ref(self), None, &crate::types::LoadLimits::default(), &mut sources)?;
        let (outline, mut update) = (declarations.outline(), KeyUpdate::default());
        if !found.iter().any(Diagnostic::is_error) {
            let files = (0..packs.len()).map(|pack| {
                let (files, mistakes) = key_files(outline, &packs, PackId::new(pack), &mut sources);
                found.extend(mistakes);
                files
            });
            let files: Vec<Vec<KeyFile>> = files.collect();
            if !found.iter().any(Diagnostic::is_error) {
                update.work_out(outline, &packs, &files, &sources, &mut found);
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
        packs: &[LoadedPack],
        files: &[Vec<KeyFile>],
        sources: &Sources,
        found: &mut Vec<Diagnostic>,
    ) {
        let (Some((pack, earlier_packs)), Some((own, earlier_files))) =
            (packs.split_last(), files.split_last())
        else {
            return;
        };
        let (schema, id) = (&outline.schema, PackId::new(earlier_packs.len()));
        let mut register = register_of(outline, packs, id).into_owned();
        let earlier_registers: Vec<_> =
            (0..id.index()).map(|pack| register_of(outline, packs, PackId::new(pack))).collect();
        let is_keyed = |name: &str| table_meant(outline, id, name).is_some_and(|table| schema[table].keyed);
        let keyed = || schema.tables.iter().filter(|table| table.keyed).map(|table| table.name.as_str());
        for (table, span, _) in pack.centres.iter().filter(|(table, ..)| !is_keyed(table)) {
            let error = Diagnostic::error(NO_SUCH_TABLE, format!("there is no keyed table `{table}`"));
            found.push(error.did_you_mean(table, keyed()).label(*span, "named here"));
        }
        for (table, records) in &register.0 {
            let file = own.iter().find(|file| schema[file.table].name == *table);
            let is_missed = is_keyed(table) && file.is_none_or(|file| file.is_empty);
            if is_missed && records.values().any(|record| record.state == State::Live) {
                let error = |fault| {
                    Diagnostic::error(
                        NO_SUCH_TABLE,
                        format!("the register has live keys of `{table}`, but {fault}"),
                    )
                };
                let error = match file {
                    None => error(format!("there is no `data/{table}.csv`")),
                    Some(file) => error(format!("`{}` is empty", file.file.path))
                        .label(Span { file: file.source, start: 0, end: 0 }, "this file"),
                };
                found.push(error.help("put the file back; to retire them all, leave only its header in it"));
            }
        }
        for file in own {
            let table = &schema[file.table].name;
            let of_earlier_rows = earlier_files
                .iter()
                .flatten()
                .filter(|other| other.table == file.table)
                .flat_map(|other| &other.rows);
            let retired = earlier_registers.iter().flat_map(|register| register.retired(table));
            let former = earlier_registers.iter().flat_map(|register| register.renamed(table));
            let former = former
                .map(|(key, _)| key)
                .chain(of_earlier_rows.clone().filter_map(|row| Some(&row.was.as_ref()?.text)));
            let live = of_earlier_rows.filter_map(|row| row.key.as_ref());
            let earlier = retired
                .map(|key| (key.clone(), true))
                .chain(former.chain(live.clone()).map(|key| (key.clone(), false)))
                .collect();
            let mut renames = Renames::default();
            renames.extend(register.renamed(table));
            let (records, mut errors) = (register.0.entry(table.clone()).or_default(), vec![]);
            let keys = Assignment {
                table,
                rows: &file.rows,
                records,
                earlier: &earlier,
                has_centre: !centre_of(outline, packs, id, file.table).is_empty(),
            }
            .keys(&mut errors);
            let rows = keys
                .iter()
                .zip(&file.rows)
                .filter_map(|(key, row)| Some((Key { text: key.clone()?, span: row.span }, row)));
            let rows: Vec<_> = rows.collect();
            let live: HashSet<&str> = live.chain(keys.iter().flatten()).map(SmolStr::as_str).collect();
            let claims = rows.iter().map(|(key, row)| (key, row.was.as_ref()));
            errors.extend(renames.follow(table, claims, |key| live.contains(key)));
            found.extend(errors.into_iter().take(MOST_ERRORS));
            self.record(&rows, &renames, records, &earlier);
            found.extend(self.rewrite(pack, file, &keys, sources).err());
        }
        register.0.retain(|_, records| !records.is_empty());
        // A bare name stays the same whatever other packs are loaded.
        let register = register.with_table_names(|name| {
            let is_enough = table_meant(outline, id, bare(name)) == table_meant(outline, id, name);
            if is_enough { bare(name).into() } else { name.clone() }
        });
        if register != pack.register.clone().unwrap_or_default() {
            self.files
                .insert(0, (pack.folder.clone().unwrap_or_default().join(REGISTER), register.to_bytes()));
        }
    }

    fn record(
        &mut self,
        rows: &[(Key, &KeyRow)],
        renames: &Renames,
        records: &mut BTreeMap<SmolStr, Record>,
        earlier: &HashMap<SmolStr, bool>,
    ) {
        let mut renamed = HashSet::new();
        for (former, last) in renames.iter() {
            let blank = || Record { state: State::Retired, stem: "".into(), name: "".into(), centre: vec![] };
            let record = records.entry(former.clone()).or_insert_with(blank);
            let state = State::Renamed(last.into());
            if std::mem::replace(&mut record.state, state.clone()) != state {
                renamed.insert(last);
            }
        }
        let present: HashSet<_> = rows.iter().map(|(key, _)| &key.text).collect();
        for (_, record) in
            records.iter_mut().filter(|(key, record)| record.state == State::Live && !present.contains(key))
        {
            record.state = State::Retired;
            self.retired += 1;
        }
        for (Key { text: key, .. }, row) in rows {
            let (name, centre) = (row.name.clone(), row.centre.clone());
            let count = match records.get_mut(key) {
                Some(record) => {
                    (record.state, record.name, record.centre) = (State::Live, name, centre);
                    &mut self.kept
                }
                // The row only changes one of an earlier pack's.
                None if earlier.contains_key(key) => continue,
                None => {
                    let stem = short_form(&name).into();
                    records.insert(key.clone(), Record { state: State::Live, stem, name, centre });
                    &mut self.added
                }
            };
            *if renamed.contains(key.as_str()) { &mut self.renamed } else { count } += 1;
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
        let (Some(_), DataContent::Bytes(bytes)) = (edits.first(), &file.file.content) else {
            return Ok(());
        };
        let bytes = edited(bytes, file.file.format.encoding(), &sources.file(file.source).text, &edits)
            .ok_or_else(|| {
                Diagnostic::error(
                    CANNOT_ENCODE,
                    format!("a key cannot be written in the encoding of `{}`", file.file.path),
                )
                .help("save the file as UTF-8")
            })?;
        self.files.push((pack.folder.clone().unwrap_or_default().join(&file.file.relative), bytes));
        Ok(())
    }

    /// The files that would change. There are none if all is up to date.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, _)| path.as_path())
    }

    /// Writes all the files under temporary names, and then renames them. If that stops half-way, a second
    /// update finishes the work.
    ///
    /// # Errors
    ///
    /// A file cannot be written, or is read-only. The message names it.
    pub fn write(&self) -> io::Result<()> {
        let mut batch = Batch::default();
        for (path, bytes) in &self.files {
            let added = Target::new(path).and_then(|target| batch.add(&target, |out| out.write_all(bytes)));
            added.map_err(|error| about(path, &error))?;
        }
        batch.commit()
    }
}
