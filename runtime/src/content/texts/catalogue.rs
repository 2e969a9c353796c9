//! The id of each thing that can be translated.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::PackId;
use fief_lang::program::phrases::{Owner, Phrase, PhrasePart, Role};
use fief_lang::qualified::bare;
use fief_lang::source::{FileId, Span};
use fief_stdlib::dice::of_name;
use fief_store::{ColumnId, EnumId, ValueType};
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::{Scripts, UNKNOWN_ID};

pub const DATE: &str = "fief-date";
pub const NOBODY: &str = "fief-nobody";

/// The engine's own words to players.
const ENGINES: [(&str, &str); 9] = [
    ("fief-cannot-run", "{ $reason }"),
    ("fief-choice-waits", "its choice is waiting"),
    ("fief-condition-fails", "{ $reason }"),
    ("fief-cooling-down", "it is cooling down"),
    (DATE, "{ $year }-{ NUMBER($month, minimumIntegerDigits: 2) }-{ NUMBER($day, minimumIntegerDigits: 2) }"),
    ("fief-gone", "its entity is leaving or removed"),
    ("fief-has-run", "it runs once, and has run"),
    ("fief-no-target", "none of its targets will do"),
    (NOBODY, "nobody"),
];

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Phrase(Span, &'a Phrase),
    /// With its row's key, and its text.
    Cell(ColumnId, &'a SmolStr, &'a SmolStr),
    Member(EnumId, usize),
    /// With its id, and its words as Fluent.
    Engine(&'static str, &'static str),
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub subject: Subject<'a>,
    /// The pack that declares the name in its id.
    namer: PackId,
    /// The pack whose words these are, which differs after an `override` or in a patch.
    pub writer: PackId,
}

pub struct Catalogue<'a> {
    pub scripts: Scripts<'a>,
    /// Packs that are unrelated may share an id, and so do equal texts of one body.
    pub entries: IndexMap<String, Vec<Entry<'a>>, foldhash::fast::RandomState>,
    /// The declared clauses that a pack wants translated.
    pub clauses: HashSet<u32>,
}

/// A name as Fluent can hold it.
pub fn escaped(name: &str) -> String {
    bare(name).chars().fold(String::new(), |mut out, letter| {
        let is_plain = letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
        let _ = if is_plain { out.write_char(letter) } else { write!(out, "u{:x}_", u32::from(letter)) };
        out
    })
}

/// An id or a variable must start with a letter.
pub fn with_initial(name: String) -> String {
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("u{name}") }
}

impl<'a> Catalogue<'a> {
    pub fn of(scripts: Scripts<'a>) -> Catalogue<'a> {
        let wanted: HashSet<&str> =
            scripts.packs.iter().flat_map(|pack| &pack.translated_clauses).map(|(name, _)| &**name).collect();
        let clauses = (0..)
            .zip(&scripts.program.clauses)
            .filter(|(_, name)| wanted.contains(bare(name)))
            .map(|(id, _)| id);
        let mut catalogue = Catalogue { scripts, entries: IndexMap::default(), clauses: clauses.collect() };
        catalogue.add_phrases();
        catalogue.add_names();
        for (id, words) in ENGINES {
            catalogue.add(id.into(), Subject::Engine(id, words), PackId(0), PackId(0));
        }
        catalogue
    }

    fn add(&mut self, id: String, subject: Subject<'a>, namer: PackId, writer: PackId) {
        self.entries.entry(with_initial(id)).or_default().push(Entry { subject, namer, writer });
    }

    fn add_phrases(&mut self) {
        let Scripts { program, packs, sources, .. } = self.scripts;
        let pack_of: HashMap<FileId, PackId> = (0..)
            .map(PackId)
            .zip(packs)
            .flat_map(|(id, pack)| pack.scripts.iter().map(move |&file| (file, id)))
            .collect();
        let mut phrases = Vec::from_iter(&program.phrases);
        phrases.sort_by_key(|&(span, _)| span);
        let mut counts: HashMap<(Owner, String), usize> = HashMap::new();
        for (&span, phrase) in phrases {
            // The host's script is in no pack.
            let Some(&writer) = pack_of.get(&span.file) else { continue };
            let (mut id, namer, event) = match phrase.owner {
                Owner::Event(id) => (escaped(&program[id].name), program[id].origin.pack, Some(&program[id])),
                Owner::Rule(id) => (escaped(&program[id].name), program[id].origin.pack, None),
                Owner::Function(id) => {
                    let table =
                        program[id].receiver.map(|table| escaped(&program.schema()[table].name) + "-");
                    (table.unwrap_or_default() + &escaped(&program[id].name), writer, None)
                }
            };
            let option = |at: usize| {
                event.map_or(String::new(), |event| format!("-option-{}", escaped(&event.options[at].name)))
            };
            let is_patch = event.is_some_and(|event| pack_of.get(&event.span.file) != Some(&writer));
            let patch = if is_patch {
                format!("-{}", escaped(&program.outline.qualifiers[writer.index()]))
            } else {
                String::new()
            };
            // These have no name, and their number would change with an edit above them.
            let by_words = |kind: &str| {
                let words = phrase.parts.iter().map(|part| match part {
                    PhrasePart::Plain(text) => text,
                    PhrasePart::Placeholder { span, .. } => sources.text(*span),
                });
                format!("-{kind}-{:06x}", of_name(&words.collect::<Vec<_>>().join("\0")) >> 40)
            };
            id += &match phrase.role {
                Role::Title => patch + "-title",
                Role::Text => patch + "-text",
                Role::Label(at) => option(at),
                Role::Clause(_, clause) if !self.clauses.contains(&clause.0) => continue,
                Role::Clause(at, clause) => {
                    format!("{}-{}", at.map_or(patch, option), escaped(&program[clause]))
                }
                Role::Reason => by_words("reason"),
                Role::Tell => by_words("tell"),
                Role::Log => by_words("log"),
                Role::Passed => by_words("words"),
            };
            if matches!(phrase.role, Role::Title | Role::Text | Role::Label(_) | Role::Clause(..))
                && let count @ 2.. =
                    *counts.entry((phrase.owner, id.clone())).and_modify(|count| *count += 1).or_insert(1)
            {
                id += &format!("-{count}");
            }
            self.add(id, Subject::Phrase(span, phrase), namer, writer);
        }
    }

    fn add_names(&mut self) {
        let Scripts { program, data, .. } = self.scripts;
        let (schema, outline) = (program.schema(), &program.outline);
        for (id, declared) in (0..).map(EnumId).zip(&schema.enums) {
            for (position, (member, origin)) in
                declared.members.iter().zip(&outline.origins.members[id.index()]).enumerate()
            {
                let name = format!("{}-{}", escaped(&declared.name), escaped(member));
                self.add(name, Subject::Member(id, position), origin.pack, origin.pack);
            }
        }
        for (table, rows) in schema.table_ids().zip(&data.tables) {
            let is_words = |column: ColumnId| schema[column].ty == ValueType::Text;
            let name = escaped(&schema[table].name);
            for (seat, key) in rows.keys.iter().enumerate().filter(|(_, key)| !key.is_empty()) {
                let giver = seat.checked_sub(rows.plain_rows as usize).and_then(|row| rows.given_by.get(row));
                for cells in rows.columns.iter().filter(|cells| is_words(cells.column)) {
                    let Some(text @ 1..) = cells.get(seat) else { continue };
                    let pack =
                        outline.columns[cells.column.index()].pack.max(giver.copied().unwrap_or_default());
                    let id = format!(
                        "{name}-{}-{}",
                        escaped(&key.replace(':', " ")),
                        escaped(&schema[cells.column].name)
                    );
                    self.add(id, Subject::Cell(cells.column, key, &data.texts[text as usize]), pack, pack);
                }
            }
        }
    }

    fn sees(&self, pack: PackId, other: PackId) -> bool {
        pack == other || self.scripts.program.outline.depends[pack.index()].contains(&other)
    }

    /// What an id means in a file of this pack. `PACK--` before it picks among namesakes, and an error lists those packs.
    /// It means nothing if a pack that this one does not know has replaced the words.
    pub fn find(&self, pack: PackId, id: &str) -> Result<Vec<Entry<'a>>, Vec<&'a str>> {
        let outline = &self.scripts.program.outline;
        let qualifier = |entry: &Entry| &*outline.qualifiers[entry.namer.index()];
        let namesakes: Vec<Entry> = match (self.entries.get(id), id.split_once("--")) {
            (Some(entries), _) => entries.clone(),
            (None, Some((named, id))) => {
                let entries = self.entries.get(id).into_iter().flatten();
                entries.filter(|entry| with_initial(escaped(qualifier(entry))) == named).copied().collect()
            }
            (None, None) => return Err(vec![]),
        };
        let is_known = namesakes.iter().any(|entry| self.sees(pack, entry.namer));
        let mut meant: Vec<Entry> =
            namesakes.into_iter().filter(|entry| !is_known || self.sees(pack, entry.namer)).collect();
        if meant.iter().any(|entry| entry.namer == pack) {
            meant.retain(|entry| entry.namer == pack);
        }
        if meant.is_empty() || meant.iter().any(|entry| entry.namer != meant[0].namer) {
            return Err(meant.iter().map(qualifier).collect());
        }
        meant.retain(|entry| !is_known || self.sees(pack, entry.writer));
        Ok(meant)
    }

    /// The id that a file of this pack must use for an entry.
    #[cfg(feature = "editor")]
    pub fn id_for(&self, pack: PackId, id: &str, entry: Entry) -> String {
        if self.find(pack, id).is_ok_and(|meant| meant.iter().any(|other| other.namer == entry.namer)) {
            return id.into();
        }
        format!(
            "{}--{id}",
            with_initial(escaped(&self.scripts.program.outline.qualifiers[entry.namer.index()]))
        )
    }

    #[cfg(feature = "editor")]
    pub fn place(&self, entry: Entry) -> Option<Span> {
        match entry.subject {
            Subject::Phrase(span, _) => Some(span),
            Subject::Cell(column, ..) => Some(self.scripts.program.outline.columns[column.index()].span),
            Subject::Member(..) | Subject::Engine(..) => None,
        }
    }

    pub fn unknown_clauses(&self) -> impl Iterator<Item = Diagnostic> {
        let known = || self.scripts.program.clauses.iter().map(|name| bare(name));
        let wanted = self.scripts.packs.iter().flat_map(|pack| &pack.translated_clauses);
        wanted.filter(move |(name, _)| known().all(|other| other != name)).map(move |(name, span)| {
            let warning =
                Diagnostic::warning(UNKNOWN_ID, format!("there is no clause `{name}` to translate"))
                    .did_you_mean(name, known());
            warning
                .label(*span, "this has no effect")
                .help(format!("declare it in a script, as `clause {name}: text`"))
        })
    }
}
