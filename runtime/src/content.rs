//! Packs, compiled together.

use std::sync::Arc;

use fief_lang::bytecode::Compiled;
use fief_lang::check::{self, Checked, codes};
use fief_lang::declare::{Declarations, PackSyntax, declare};
use fief_lang::diagnostic::Diagnostic;
use fief_lang::parse;
use fief_lang::plan::{self, Optimisations};
use fief_lang::program::Program;
use fief_lang::source::Sources;
use fief_stdlib::Vectors;
use fief_stdlib::calendar::Date;
use fief_store::{Schema, TableId};

use crate::data::{self, StartingData, TableData};
use crate::diagnostics::Diagnostics;
use crate::events::Roster;
use crate::pack::{LoadedPack, Pack, gather};
use crate::settings::Limits;
use crate::trial::Test;

/// Checked and compiled packs with their data, from which any number of worlds can be made.
/// Clones share all of it.
#[derive(Clone)]
pub struct Content(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub sources: Sources,
    pub packs: Vec<LoadedPack>,
    pub checked: Checked,
    pub compiled: Compiled,
    pub data: StartingData,
    pub roster: Roster,
    pub start: Date,
    pub seed: u64,
    pub optimisations: Optimisations,
    pub vectors: Vectors,
    warnings: Diagnostics,
}

impl Content {
    /// Loads packs in the order given, each after those it depends on.
    ///
    /// # Errors
    ///
    /// Every mistake that one run can find in their scripts and data, along with the warnings.
    pub fn load(packs: &[Pack]) -> Result<Content, Diagnostics> {
        Loaded::new(packs, Optimisations::ALL).map(|loaded| Content(Arc::new(loaded)))
    }

    /// What loads, but is probably a mistake.
    pub fn warnings(&self) -> &Diagnostics {
        &self.0.warnings
    }

    /// The tests of the packs that were named, and not of those that they only depend on.
    pub fn tests(&self) -> impl Iterator<Item = Test<'_>> {
        let tests = self.0.program().tests.iter().enumerate();
        tests
            .filter(|(_, test)| self.0.packs[test.pack.index()].named)
            .map(|(index, _)| Test { content: &self.0, index })
    }
}

fn has_errors(found: &[Diagnostic]) -> bool {
    found.iter().any(Diagnostic::is_error)
}

/// The packs in order, what they declare, and the mistakes so far.
pub(crate) fn declared(
    packs: &[Pack],
    sources: &mut Sources,
) -> Result<(Vec<LoadedPack>, Declarations, Vec<Diagnostic>), Diagnostics> {
    let (packs, mut found) = gather(packs, sources);
    // With a pack or a file left out, its names would be missed everywhere.
    if has_errors(&found) {
        return Err(Diagnostics::new(found, sources));
    }
    let syntax = packs.iter().map(|pack| {
        let files = pack.scripts.iter().map(|&id| {
            let (file, mistakes) = parse::file(id, &sources.file(id).text);
            found.extend(mistakes);
            file
        });
        PackSyntax { name: pack.name.clone(), files: files.collect(), depends: pack.depends.clone() }
    });
    let (declarations, mistakes) = declare(syntax.collect(), sources);
    found.extend(mistakes);
    Ok((packs, declarations, found))
}

impl Loaded {
    pub fn new(packs: &[Pack], optimisations: Optimisations) -> Result<Loaded, Diagnostics> {
        Loaded::with_rows(packs, optimisations, &|_, _| None)
    }

    /// `rows` may give a table's starting rows in place of the packs' data.
    pub fn with_rows(
        packs: &[Pack],
        optimisations: Optimisations,
        rows: &dyn Fn(&Schema, TableId) -> Option<TableData>,
    ) -> Result<Loaded, Diagnostics> {
        let mut sources = Sources::default();
        let (packs, declarations, mut found) = declared(packs, &mut sources)?;
        let (mut data, mut in_data) =
            data::read(declarations.outline(), &packs, Limits::default().rows, &mut sources);
        let schema = &declarations.outline().schema;
        for (table, read) in schema.table_ids().zip(&mut data.tables) {
            *read = rows(schema, table).unwrap_or_else(|| std::mem::take(read));
        }
        let starting = data.tables.iter_mut().map(|table| std::mem::take(&mut table.starting)).collect();
        let (checked, mut in_bodies) = check::program(declarations, starting, &sources);
        // A mistake at one stop would be reported again, as something else, by the next.
        if has_errors(&found) {
            in_data.clear();
        }
        if has_errors(&in_data) {
            in_bodies.retain(|mistake| ![codes::UNKNOWN_KEY, codes::EMPTY_TABLE].contains(&mistake.code));
        }
        found.extend(in_data.into_iter().chain(in_bodies));
        if has_errors(&found) {
            return Err(Diagnostics::new(found, &sources));
        }

        let rows: Vec<u32> = data.tables.iter().map(|table| table.rows).collect();
        let compiled = plan::compile(&checked.program, &rows, optimisations)
            .map_err(|errors| Diagnostics::new([found.clone(), errors].concat(), &sources))?;
        Ok(Loaded {
            warnings: Diagnostics::new(found, &sources),
            roster: Roster::of(&checked.program, &compiled),
            start: packs
                .iter()
                .rev()
                .find_map(|pack| pack.start)
                .or(Date::new(1000, 1, 1))
                .unwrap_or_default(),
            seed: packs.iter().rev().find_map(|pack| pack.seed).unwrap_or(0),
            sources,
            packs,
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
