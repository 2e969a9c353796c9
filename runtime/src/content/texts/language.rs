//! One language's messages, bound to what they translate.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::phrases::PhrasePart;
use fief_lang::qualified::bare;
use fief_lang::source::{Sources, Span};
use fief_stdlib::calendar::Date;
use fief_store::{ColumnId, Entity, EnumId, ValueType, Word};
use fluent_bundle::{FluentArgs, FluentResource, FluentValue};
use foldhash::HashMap;
use smol_str::{SmolStr, format_smolstr};
use unic_langid::{CharacterDirection, LanguageIdentifier};

use super::catalogue::{Catalogue, DATE, Entry, NOBODY, Subject};
use super::file::{self, File, SELECTING};
use super::numbers::{Numbers, selector};
use super::syntax::Source;
use super::variables::{self, Names, Path};
use super::{BAD_VARIABLE, Opened, UNKNOWN_ID};
use crate::exec::{Texts, Translator, Values, View, name_column, printed};

pub type Bundle = fluent_bundle::concurrent::FluentBundle<FluentResource>;

/// The messages that one text may be made of, since names can name each other in a circle.
const MOST_PARTS: u32 = 200;
const DEEPEST: u32 = 4;
/// Past these, a file's unknown ids are not told apart, nor compared with the known ones.
const MOST_UNKNOWN: usize = 20;

struct Variable {
    name: SmolStr,
    selects: bool,
    path: Path,
}

struct Message {
    bundle: usize,
    id: SmolStr,
    variables: Vec<Variable>,
}

pub struct Translations {
    bundles: Vec<Bundle>,
    numbers: Numbers,
    phrases: HashMap<Span, Arc<Message>>,
    /// By column and key, each with the text that it translates.
    cells: HashMap<(ColumnId, SmolStr), (SmolStr, Arc<Message>)>,
    members: HashMap<(EnumId, Word), Arc<Message>>,
    engines: HashMap<&'static str, Arc<Message>>,
    /// For a text that has been copied or passed on. Of equal texts, the first counts.
    by_text: HashMap<SmolStr, Arc<Message>>,
    clauses: HashSet<u32>,
}

impl Translations {
    /// A file for `pt-BR` comes before any for `pt`, and a later pack's before an earlier one's.
    pub fn new(
        catalogue: &Catalogue,
        tag: &LanguageIdentifier,
        mut opened: Vec<Opened>,
        sources: &Sources,
        found: &mut Vec<Diagnostic>,
    ) -> Translations {
        opened.sort_by_key(|file| std::cmp::Reverse((file.tag.to_string().split('-').count(), file.pack)));
        let read = |opened: &Opened| {
            File::read(Source { file: opened.file, text: &sources.file(opened.file).text }, found)
        };
        let files: Vec<File> = opened.iter().map(read).collect();
        let attributes: HashSet<&str> =
            files.iter().flat_map(|file| &file.messages).flat_map(|it| &it.attributes).copied().collect();
        let (bundles, phrases, cells, members, engines, by_text) = Default::default();
        let mut all = Translations {
            bundles,
            numbers: Numbers::of(tag),
            phrases,
            cells,
            members,
            engines,
            by_text,
            clauses: catalogue.clauses.clone(),
        };
        for (file, opened) in files.into_iter().zip(&opened) {
            let mut unknown = 0;
            for message in &file.messages {
                match catalogue.find(opened.pack, message.id) {
                    Ok(entries) => entries
                        .into_iter()
                        .for_each(|entry| all.bind(catalogue, entry, message, &attributes, found)),
                    Err(packs) if packs.is_empty() && (message.is_part || message.is_marked_unused) => {}
                    Err(packs) => {
                        unknown += 1;
                        found.extend(
                            (unknown <= MOST_UNKNOWN)
                                .then(|| unknown_id(catalogue, message, &packs, &opened.tag)),
                        );
                    }
                }
            }
            let mut bundle = Bundle::new_concurrent(vec![tag.clone()]);
            bundle.set_use_isolating(tag.character_direction() == CharacterDirection::RTL);
            all.numbers.add_functions(&mut bundle);
            // The library would overflow its stack on some of what has been refused.
            if !found.iter().any(Diagnostic::is_error) {
                bundle.add_resource_overriding(
                    FluentResource::try_new(file.rewritten).unwrap_or_else(|(resource, _)| resource),
                );
            }
            all.bundles.push(bundle);
        }
        all
    }

    fn bind(
        &mut self,
        catalogue: &Catalogue,
        entry: Entry,
        message: &file::Message,
        attributes: &HashSet<&str>,
        found: &mut Vec<Diagnostic>,
    ) {
        let names = (!message.variables.is_empty()).then(|| Names::of(catalogue, entry));
        let variables = message.variables.iter().filter_map(|used| {
            let names = names.as_ref()?;
            let Some(path) = names.path(used.name, used.selects, |name| attributes.contains(name)) else {
                found.push(unknown_variable(names, message.id, used));
                return None;
            };
            Some(Variable {
                name: format_smolstr!("{}{}", used.name, if used.selects { SELECTING } else { "" }),
                selects: used.selects,
                path,
            })
        });
        let bound = Arc::new(Message {
            bundle: self.bundles.len(),
            id: message.id.into(),
            variables: variables.collect(),
        });
        let mut by_text = |text: &str| _ = self.by_text.entry(text.into()).or_insert_with(|| bound.clone());
        match entry.subject {
            Subject::Phrase(..) if !message.has_value => {}
            Subject::Phrase(_, phrase)
                if let (None, [PhrasePart::Plain(text)]) = (&phrase.scope, &phrase.parts[..]) =>
            {
                by_text(text)
            }
            Subject::Phrase(span, _) => _ = self.phrases.entry(span).or_insert(bound),
            Subject::Cell(column, key, text) => {
                by_text(text);
                self.cells.entry((column, key.clone())).or_insert((text.clone(), bound));
            }
            Subject::Member(id, position) => _ = self.members.entry((id, position as Word)).or_insert(bound),
            Subject::Engine(NOBODY, words) => by_text(words),
            Subject::Engine(id, _) => _ = self.engines.entry(id).or_insert(bound),
        }
    }

    fn writing<'a>(&'a self, view: View<'a>) -> Writing<'a> {
        Writing { of: self, view, parts: Cell::new(0), depth: Cell::new(0) }
    }
}

fn unknown_id(
    catalogue: &Catalogue,
    message: &file::Message,
    packs: &[&str],
    tag: &LanguageIdentifier,
) -> Diagnostic {
    let id = message.id;
    if let [first, ..] = packs {
        let error = Diagnostic::error(
            UNKNOWN_ID,
            format!("`{id}` could be that of any of these packs: {}", packs.join(", ")),
        );
        return error
            .label(message.span, "this id")
            .help(format!("put its pack first, as in `{first}--{id}`"));
    }
    let alike =
        catalogue.entries.keys().map(String::as_str).filter(|known| known.get(..2) == id.get(..2)).take(5000);
    Diagnostic::warning(UNKNOWN_ID, format!("no text has the id `{id}`"))
        .did_you_mean(id, alike)
        .label(message.span, "nobody will read this")
        .help(format!(
            "`fief texts PACK --lang {tag}` lists the ids, and marks those that are no longer used"
        ))
}

fn unknown_variable(names: &Names, id: &str, used: &file::Use) -> Diagnostic {
    let known = names.after(used.name);
    let listed: Vec<String> = known.iter().take(30).map(|name| format!("${name}")).collect();
    Diagnostic::error(BAD_VARIABLE, format!("`{id}` has no variable `${}`", used.name))
        .did_you_mean(used.name, known.iter().map(String::as_str))
        .label(used.span, "unknown here")
        .help(format!("it has {}", listed.join(", ")))
        .help("a function or constant is a variable only where the script's own text prints it, or a `let` holds it")
}

/// One text that is being put into words.
struct Writing<'a> {
    of: &'a Translations,
    view: View<'a>,
    parts: Cell<u32>,
    depth: Cell<u32>,
}

impl Writing<'_> {
    /// `None` if it lacks that part, or one of its variables cannot be read.
    fn message(&self, message: &Message, attribute: Option<&str>, values: Values) -> Option<String> {
        if self.parts.replace(self.parts.get() + 1) >= MOST_PARTS || self.depth.get() >= DEEPEST {
            return None;
        }
        self.depth.update(|depth| depth + 1);
        let args: Option<Vec<_>> =
            message.variables.iter().map(|it| Some((&*it.name, self.variable(it, values)?))).collect();
        self.depth.update(|depth| depth - 1);
        self.formatted(message, attribute, &args?.into_iter().collect())
    }

    fn formatted(&self, message: &Message, attribute: Option<&str>, args: &FluentArgs) -> Option<String> {
        let bundle = &self.of.bundles[message.bundle];
        let found = bundle.get_message(&message.id)?;
        let pattern =
            attribute.map_or(found.value(), |name| found.get_attribute(name).map(|it| it.value()))?;
        let mut text = bundle.format_pattern(pattern, Some(args), &mut vec![]).into_owned();
        text.truncate(text.floor_char_boundary(self.view.context.limits.text_bytes.saturating_mul(4)));
        Some(text)
    }

    /// That of a name or a member. A row's may use the row.
    fn name(
        &self,
        message: Option<&Arc<Message>>,
        row: Option<Entity>,
        attribute: Option<&str>,
    ) -> Option<String> {
        let words = row.map(|row| row.0);
        self.message(
            message?,
            attribute,
            Values { words: words.as_slice(), unknown: 0, texts: &Texts::default(), language: 0 },
        )
    }

    /// Play may have renamed the row.
    fn cell(&self, column: ColumnId, entity: Entity, attribute: Option<&str>) -> Option<String> {
        let store = self.view.store;
        let (text, key) = (
            store.text(variables::cell(self.view, column, entity)?),
            store.key(store.schema()[column].table, entity),
        );
        match self.of.cells.get(&(column, store.text(key).into())) {
            Some((translated, message)) if translated == text => {
                self.name(Some(message), Some(entity), attribute)
            }
            _ => self.name(self.of.by_text.get(text), None, attribute),
        }
    }

    fn variable(
        &self,
        Variable { name, selects, path }: &Variable,
        values: Values,
    ) -> Option<FluentValue<'static>> {
        if path.given().is_some_and(|at| values.unknown >> at & 1 != 0) {
            return Some("?".into());
        }
        let (store, found) = (self.view.store, path.read(self.view, values.words)?);
        let (word, mut plain) = (found.word, String::new());
        match path.ty {
            ValueType::Int => path.style.int(&mut plain, word as i64),
            ValueType::Num => path.style.num(&mut plain, f64::from_bits(word)),
            _ => {
                return self
                    .words(path, *selects, word, found.cell, values)
                    .map(FluentValue::from)
                    .or_else(|| Some(printed(store, word, path.ty).into()));
            }
        }
        Some(if *selects {
            selector(&plain)
        } else {
            self.of.numbers.written(&plain, !name.ends_with("year")).into()
        })
    }

    /// Any value but a number. `None` where it prints as in a script.
    fn words(
        &self,
        path: &Path,
        selects: bool,
        word: Word,
        cell: Option<(ColumnId, Entity)>,
        values: Values,
    ) -> Option<String> {
        let (store, attribute) = (self.view.store, path.attribute.as_deref());
        let (cell, source) = match path.ty {
            ValueType::Text => (cell, values.texts.get(store, word)),
            ValueType::Enum(id) => (None, bare(store.schema()[id].members.get(word as usize)?)),
            ValueType::Entity(table) if store.seats(table).row_of(Entity(word)).is_none() => (None, "nobody"),
            ValueType::Entity(table) if selects && attribute.is_none() => {
                (None, store.text(store.key(table, Entity(word))))
            }
            ValueType::Entity(table) => {
                let column = name_column(store.schema(), table)?;
                (Some((column, Entity(word))), store.text(variables::cell(self.view, column, Entity(word))?))
            }
            ValueType::Date if !selects => {
                let (year, month, day) = Date::from_word(word).parts(store.schema().calendar);
                let words = &[year, month, day].map(i64::cast_unsigned);
                return self.message(
                    self.of.engines.get(DATE)?,
                    None,
                    Values { words, unknown: 0, ..values },
                );
            }
            _ => return None,
        };
        let translated = |attribute| match (path.ty, cell) {
            (_, Some((column, entity))) => self.cell(column, entity, attribute),
            (ValueType::Enum(id), _) => self.name(self.of.members.get(&(id, word)), None, attribute),
            (ValueType::Text, _) if Texts::is_built(word) && attribute.is_none() => {
                Some(values.texts.read(self.view, word, values.language).into())
            }
            _ => self.name(self.of.by_text.get(source), None, attribute),
        };
        let special = attribute.and_then(|attribute| translated(Some(attribute)));
        special.or_else(|| (!selects).then(|| translated(None)).flatten()).or(Some(source.into()))
    }
}

impl Translator for Translations {
    fn phrase(&self, view: View, span: Span, values: Values) -> Option<String> {
        self.writing(view).message(self.phrases.get(&span)?, None, values)
    }

    fn text(&self, view: View, text: &str) -> Option<String> {
        self.writing(view).name(self.by_text.get(text), None, None)
    }

    fn member(&self, view: View, word: Word, ty: ValueType) -> Option<String> {
        let ValueType::Enum(id) = ty else { return None };
        self.writing(view).name(self.members.get(&(id, word)), None, None)
    }

    fn cell(&self, view: View, column: ColumnId, entity: Entity) -> Option<String> {
        self.writing(view).cell(column, entity, None)
    }

    fn words(&self, view: View, id: &str, variable: &str) -> Option<String> {
        let (message, writing) = (self.engines.get(id)?, self.writing(view));
        let nothing = Values { words: &[], unknown: 0, texts: &Texts::default(), language: 0 };
        let value = |it: &Variable| {
            if it.path.given().is_some() { Some(variable.into()) } else { writing.variable(it, nothing) }
        };
        let args: Option<Vec<_>> = message.variables.iter().map(|it| Some((&*it.name, value(it)?))).collect();
        writing.formatted(message, None, &args?.into_iter().collect())
    }

    fn has_clause(&self, clause: u32) -> bool {
        self.clauses.contains(&clause)
    }
}
