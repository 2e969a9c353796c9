mod accepted;
mod mistakes;
mod origins;
mod scale;
mod schema;

use super::Checked;
use crate::declare::{PackKind, PackSyntax, declare};
use crate::diagnostic::Diagnostic;
use crate::parse;
use crate::program::{PackId, Program, StartingRows};
use crate::source::Sources;

/// Starts the next pack of a script. Each pack depends on the first.
const NEXT_PACK: &str = "# next pack\n";

struct Compiled {
    checked: Checked,
    diagnostics: Vec<Diagnostic>,
    sources: Sources,
}

/// Each keyed table has `cairo` and `paris` from the first pack and `oslo` from the second; `troy` is retired.
/// One that is keyed by a column has `7` too.
fn compile(script: &str) -> Compiled {
    let (mut sources, mut diagnostics, mut packs) = (Sources::default(), vec![], vec![]);
    for (position, text) in script.split(NEXT_PACK).enumerate() {
        let name = format!("pack{position}");
        let (file, errors) = parse::file(sources.add(format!("{name}.fief"), text), text);
        diagnostics.extend(errors);
        let depends = if position == 0 { vec![] } else { vec![PackId(0)] };
        packs.push(PackSyntax {
            qualifier: (&name).into(),
            name: name.into(),
            files: vec![file],
            depends,
            kind: PackKind::Plain,
            calendar: None,
        });
    }
    let (declarations, errors) = super::numbers(declare(packs, &sources), &sources);
    diagnostics.extend(errors);
    let outline = declarations.outline();
    let rows = outline.schema.tables.iter().zip(&outline.tables).map(|(table, written)| {
        let keys = [("cairo", 0), ("paris", 0), ("oslo", 1)].into_iter().filter(|_| table.keyed);
        let keys = keys.chain(written.keyed_by.map(|_| ("7", 0)));
        let keys: indexmap::IndexMap<_, _> = keys.map(|(key, pack)| (key.into(), PackId(pack))).collect();
        StartingRows { count: written.rows as u32 + keys.len() as u32, keys, retired: ["troy".into()].into() }
    });
    let rows = rows.collect();
    let (checked, errors) = super::program(declarations, rows, &sources);
    diagnostics.extend(errors);
    diagnostics.sort_by_key(Diagnostic::span);
    Compiled { checked, diagnostics, sources }
}

impl Compiled {
    fn short(&self) -> Vec<String> {
        self.diagnostics.iter().map(|diagnostic| diagnostic.short(&self.sources)).collect()
    }
}

#[track_caller]
/// A script here may leave its events unfired, and a pack may undo what another did.
fn accept(script: &str) -> Program {
    let mut compiled = compile(script);
    compiled
        .diagnostics
        .retain(|found| ![super::codes::NEVER_FIRED, super::codes::OPTION_DROPPED].contains(&found.code));
    assert_eq!(compiled.short(), [""; 0]);
    compiled.checked.program
}
