//! Packs, read and compiled together. Nothing here belongs to one world.

pub mod cell_text;
mod checksum;
pub mod data;
mod event_index;
pub mod explain;
pub mod formulas;
mod host;
pub mod keys;
pub mod pack;
pub mod texts;

use std::sync::{Arc, OnceLock};

use fief_lang::bytecode::Compiled;
use fief_lang::check::{self, Checked};
use fief_lang::checksum::{Checksum, of_scripts};
use fief_lang::codes;
use fief_lang::declare::{Declarations, PackKind, PackSyntax, declare};
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::optimisations::Optimisations;
use fief_lang::parse;
use fief_lang::plan;
use fief_lang::program::{PackId, Program};
use fief_lang::source::{FileId, Sources};
use fief_lang::syntax::File;
use fief_stdlib::Vectors;
use fief_stdlib::calendar::Date;
use fief_store::{Schema, TableId};
use smol_str::SmolStr;

use crate::exec::wasm::Formulas;
use crate::types::{Diagnostics, LoadLimits};
use data::{StartingData, TableData};
use event_index::EventIndex;
pub(crate) use host::link;
pub use host::{Host, Uses};
use keys::short_form;
use pack::{LoadedPack, Pack, gather};

const BAD_ROUTINE: Code = Code("H001");

/// What messages call the host's script, and its doings.
pub(crate) const HOST: &str = "the host";

/// Checked and compiled packs with their data, from which any number of worlds can be made.
/// Clones share all of it.
#[derive(Clone)]
pub struct Content(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub sources: Sources,
    pub packs: Vec<LoadedPack>,
    pub host: Host,
    pub host_script: Option<FileId>,
    pub formulas: Arc<Formulas>,
    pub checked: Checked,
    pub compiled: Compiled,
    pub data: StartingData,
    pub event_index: EventIndex,
    pub start: Date,
    pub seed: u64,
    pub optimisations: Optimisations,
    pub vectors: Vectors,
    warnings: Diagnostics,
    /// By `PackId`, and last the host's.
    script_checksums: Vec<Checksum>,
    /// Worked out when it is first asked for, since it reads every cell.
    checksum: OnceLock<u64>,
    languages: texts::Cache,
}

impl Content {
    /// Loads packs in the order given, each after those it depends on.
    ///
    /// # Errors
    ///
    /// Every mistake that one run can find in their scripts and data, along with the warnings.
    pub fn load(packs: &[Pack]) -> Result<Content, Diagnostics> {
        Content::load_with(packs, &Host::new())
    }

    /// Loads packs along with a game's own routines. Every pack sees those, and they see every pack.
    ///
    /// # Errors
    ///
    /// As for [`Content::load`], and mistakes in what the routines declare.
    pub fn load_with(packs: &[Pack], host: &Host) -> Result<Content, Diagnostics> {
        Loaded::with_rows(packs, host, Optimisations::ALL, &|_, _| None)
            .map(|loaded| Content(Arc::new(loaded)))
    }

    /// What loads, but is probably a mistake.
    pub fn warnings(&self) -> &Diagnostics {
        &self.0.warnings
    }
}

fn has_errors(found: &[Diagnostic]) -> bool {
    found.iter().any(Diagnostic::is_error)
}

/// The scripts of the packs, and last the host's.
pub(crate) fn parsed(
    packs: &[LoadedPack],
    host_script: Option<FileId>,
    limits: &LoadLimits,
    sources: &Sources,
    found: &mut Vec<Diagnostic>,
) -> Vec<PackSyntax> {
    let mut read = |&id: &FileId| {
        let (file, mistakes) = parse::file_within(id, &sources.file(id).text, limits.of_parser());
        found.extend(mistakes);
        file
    };
    let mut syntax: Vec<_> = packs
        .iter()
        .map(|pack| PackSyntax {
            name: pack.name.clone(),
            qualifier: qualifier(&pack.name),
            files: pack.scripts.iter().map(&mut read).collect(),
            depends: pack.depends.clone(),
            kind: PackKind::Plain,
            calendar: pack.calendar,
        })
        .collect();
    syntax.extend(host_script.map(|id| on_top_of(packs.len(), HOST, vec![read(&id)], PackKind::Host)));
    syntax
}

/// A last pack, which depends on all before it.
pub(crate) fn on_top_of(packs: usize, name: &str, files: Vec<File>, kind: PackKind) -> PackSyntax {
    let depends = (0..packs).map(PackId::new).collect();
    PackSyntax { name: name.into(), qualifier: qualifier(name), files, depends, kind, calendar: None }
}

/// What stands before the `::` of a pack's names.
fn qualifier(pack: &str) -> SmolStr {
    Some(short_form(pack)).filter(|short| !short.is_empty()).map_or("_".into(), SmolStr::from)
}

/// The packs in order, and the warnings so far.
fn gathered(
    packs: &[Pack],
    limits: &LoadLimits,
    sources: &mut Sources,
) -> Result<(Vec<LoadedPack>, Vec<Diagnostic>), Diagnostics> {
    let (packs, found) = gather(packs, limits, sources);
    // With a pack or a file left out, its names would be missed everywhere.
    if has_errors(&found) { Err(Diagnostics::new(found, sources)) } else { Ok((packs, found)) }
}

/// The packs in order, what they declare, and the mistakes so far.
pub(crate) fn declared(
    packs: &[Pack],
    host_script: Option<FileId>,
    limits: &LoadLimits,
    sources: &mut Sources,
) -> Result<(Vec<LoadedPack>, Declarations, Vec<Diagnostic>), Diagnostics> {
    let (packs, mut found) = gathered(packs, limits, sources)?;
    let (declarations, mistakes) =
        check::numbers(declare(parsed(&packs, host_script, limits, sources, &mut found), sources), sources);
    found.extend(mistakes);
    Ok((packs, declarations, found))
}

/// `rows` may give a table's starting rows in place of the packs' data.
pub(crate) fn check_with_data(
    packs: &[LoadedPack],
    declarations: Declarations,
    limits: &LoadLimits,
    sources: &mut Sources,
    found: &mut Vec<Diagnostic>,
    rows: &dyn Fn(&Schema, TableId) -> Option<TableData>,
) -> (Checked, StartingData) {
    let (mut data, mut in_data) = data::read(declarations.outline(), packs, limits.starting_rows, sources);
    let schema = &declarations.outline().schema;
    for (table, read) in schema.table_ids().zip(&mut data.tables) {
        *read = rows(schema, table).unwrap_or_else(|| std::mem::take(read));
    }
    let starting = data.tables.iter_mut().map(|table| std::mem::take(&mut table.starting)).collect();
    let (checked, mut in_bodies) = check::program(declarations, starting, sources);
    // A mistake at one stop would be reported again, as something else, by the next.
    if has_errors(found) {
        in_data.clear();
    }
    if has_errors(&in_data) {
        in_bodies.retain(|mistake| ![codes::UNKNOWN_KEY, codes::EMPTY_TABLE].contains(&mistake.code));
    }
    found.extend(in_data.into_iter().chain(in_bodies));
    (checked, data)
}

impl Loaded {
    /// `rows` may give a table's starting rows in place of the packs' data.
    pub fn with_rows(
        packs: &[Pack],
        host: &Host,
        optimisations: Optimisations,
        rows: &dyn Fn(&Schema, TableId) -> Option<TableData>,
    ) -> Result<Loaded, Diagnostics> {
        Loaded::new(packs, PackKind::Plain, host, optimisations, rows)
    }

    /// For a script that declares a save's schema, in which names may be qualified.
    pub fn of_saved_schema(
        pack: Pack,
        rows: &dyn Fn(&Schema, TableId) -> Option<TableData>,
    ) -> Result<Loaded, Diagnostics> {
        Loaded::new(&[pack], PackKind::SavedSchema, &Host::new(), Optimisations::ALL, rows)
    }

    fn new(
        packs: &[Pack],
        kind: PackKind,
        host: &Host,
        optimisations: Optimisations,
        rows: &dyn Fn(&Schema, TableId) -> Option<TableData>,
    ) -> Result<Loaded, Diagnostics> {
        let mut sources = Sources::default();
        let misuse = |message| Diagnostic::error(BAD_ROUTINE, message);
        let script =
            host.script().map_err(|all| Diagnostics::new(all.into_iter().map(misuse).collect(), &sources))?;
        let host_script = (!script.is_empty()).then(|| sources.add(HOST, script));
        let (packs, mut found) = gathered(packs, &host.limits, &mut sources)?;
        let mut syntax = parsed(&packs, host_script, &host.limits, &sources, &mut found);
        syntax[..packs.len()].iter_mut().for_each(|pack| pack.kind = kind);
        let mut script_checksums = Vec::from_iter(syntax.iter().map(|pack| of_scripts(&pack.files)));
        let modules = formulas::read(&packs, &syntax, &host.limits, &mut sources, &mut found);
        let formulas = modules.compile(&mut script_checksums, &host.limits, &mut found);
        link(&mut syntax, host.allows_stand_ins, &mut found);
        let (declarations, mistakes) = check::numbers(declare(syntax, &sources), &sources);
        found.extend(mistakes);
        let (checked, data) =
            check_with_data(&packs, declarations, &host.limits, &mut sources, &mut found, rows);
        if has_errors(&found) {
            return Err(Diagnostics::new(found, &sources));
        }

        let rows: Vec<u32> = data.tables.iter().map(|table| table.rows).collect();
        let compiled = plan::compile(&checked.program, &rows, optimisations, host.limits.expressions)
            .map_err(|errors| Diagnostics::new([found.clone(), errors].concat(), &sources))?;
        Ok(Loaded {
            warnings: Diagnostics::new(found, &sources),
            script_checksums,
            checksum: OnceLock::new(),
            languages: Default::default(),
            event_index: EventIndex::of(&checked.program, &compiled),
            start: packs
                .iter()
                .rev()
                .find_map(|pack| pack.start)
                .or(Date::new(1000, 1, 1, compiled.schema.calendar))
                .unwrap_or_default(),
            seed: packs.iter().rev().find_map(|pack| pack.seed).unwrap_or(0),
            sources,
            packs,
            host: host.clone(),
            host_script,
            formulas: Arc::new(formulas),
            checked,
            compiled,
            data,
            optimisations,
            vectors: Vectors::widest(),
        })
    }

    pub fn program(&self) -> &Program {
        &self.checked.program
    }
}
