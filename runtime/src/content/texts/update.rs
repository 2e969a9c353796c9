//! `fief texts`: brings a pack's file of one language up to date. It changes only the comments that it writes.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::program::PackId;
use fief_lang::program::phrases::PhrasePart;
use fief_lang::qualified::bare;
use fief_lang::source::{Sources, Span};

use super::catalogue::{Catalogue, Entry, Subject};
use super::file::{File, UNUSED};
use super::syntax::Source;
use super::variables::Names;
use super::{BAD_SYNTAX, Scripts, TOO_LARGE, UNREADABLE, parse_tag};
use crate::content::pack::edited;
use crate::types::Diagnostics;

const SOURCE: &str = "# Source: ";
const CHANGED: &str = "# Changed: delete this line once the translation fits again. It was: ";

/// What `fief texts` would write.
pub struct TextUpdate {
    /// The file.
    pub path: PathBuf,
    /// `None` if it is up to date.
    pub bytes: Option<Vec<u8>>,
    /// How many of the texts have a translation that fits.
    pub translated: usize,
    /// The ids that have no translation here, nor in a file that this one falls back to.
    pub missing: Vec<String>,
    /// Those whose source has changed since.
    pub stale: Vec<String>,
    /// Those whose source is gone.
    pub unused: Vec<String>,
}

/// A text on one line of Fluent. `is_first` and `is_last` say whether a space at that end would be lost.
fn as_fluent(text: &str, is_first: bool, is_last: bool) -> String {
    let letter = |(at, letter): (usize, char)| match letter {
        '{' | '}' => format!("{{ \"{letter}\" }}"),
        ' ' if is_first && at == 0 || is_last && at + 1 == text.len() => "{ \" \" }".into(),
        _ if letter.is_control() => format!("{{ \"\\u{:04X}\" }}", u32::from(letter)),
        _ => letter.into(),
    };
    text.char_indices().map(letter).collect()
}

fn source_of(catalogue: &Catalogue, entry: Entry) -> String {
    match entry.subject {
        Subject::Phrase(_, phrase) => {
            let mut names = Names::of(catalogue, entry).placeholders.into_iter();
            let part = |(at, part): (usize, &PhrasePart)| match part {
                PhrasePart::Plain(text) => as_fluent(text, at == 0, at + 1 == phrase.parts.len()),
                PhrasePart::Placeholder { .. } => {
                    format!("{{ ${} }}", names.next().map(|it| it.0).unwrap_or_default())
                }
            };
            phrase.parts.iter().enumerate().map(part).collect()
        }
        Subject::Cell(.., text) => as_fluent(text, true, true),
        Subject::Member(id, position) => {
            bare(&catalogue.scripts.program.schema()[id].members[position]).into()
        }
        Subject::Engine(_, words) => words.into(),
    }
}

/// The id and the words of a message that waits behind a `#`.
fn stub(line: &str) -> Option<(&str, &str)> {
    let (id, words) = line.strip_prefix("# ")?.split_once(" = ")?;
    id.chars()
        .all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-'))
        .then_some((id, words))
}

/// The comment above a message, with the source as it is now. Says whether the message is stale.
fn renew(comment: &mut Vec<String>, source: Option<&str>) -> bool {
    let unused = format!("# {UNUSED} no script has this text any more.");
    comment.retain(|line| *line != unused);
    let Some(source) = source else {
        comment.push(unused);
        return false;
    };
    let mut take = |prefix: &str| {
        comment
            .iter()
            .position(|line| line.starts_with(prefix))
            .map(|at| comment.remove(at)[prefix.len()..].to_string())
    };
    let (recorded, first) = (take(SOURCE), take(CHANGED));
    let translated = first.or(recorded).filter(|translated| translated.trim_end() != source.trim_end());
    comment.push(format!("{SOURCE}{source}"));
    comment.extend(translated.as_ref().map(|translated| format!("{CHANGED}{translated}")));
    translated.is_some()
}

impl Scripts<'_> {
    /// For the last pack. One that has nothing but translations lists the texts of those that it depends on.
    pub fn update(self, language: &str) -> Result<TextUpdate, Diagnostics> {
        let (mut sources, mut found) = (self.sources.clone(), vec![]);
        self.try_update(language, &mut sources, &mut found).map_err(|error| {
            found.retain(Diagnostic::is_error);
            Diagnostics::new(found.into_iter().chain(error).collect(), &sources)
        })
    }

    fn try_update(
        self,
        language: &str,
        sources: &mut Sources,
        found: &mut Vec<Diagnostic>,
    ) -> Result<TextUpdate, Option<Diagnostic>> {
        let (tag, id) = (parse_tag(language)?, PackId::new(self.packs.len() - 1));
        let (pack, catalogue) = (&self.packs[id.index()], Catalogue::of(self));
        let Some(folder) =
            pack.folder.as_ref().filter(|_| pack.real_path.as_ref().is_some_and(|path| path.is_dir()))
        else {
            let error =
                Diagnostic::error(UNREADABLE, format!("`{}` is no folder, so it has no `text/`", pack.name));
            return Err(Some(error.help("put a script into a folder of its own; for a built-in pack, make a folder whose `pack.toml` `depends` on it")));
        };
        let opened = self.open(Some(&tag), sources, found);
        let own = opened.iter().find(|file| (file.pack, &file.tag) == (id, &tag)).map(|file| file.file);
        let own = own.unwrap_or_else(|| sources.add("", ""));
        let read = |file, found: &mut _| File::read(Source { file, text: &sources.file(file).text }, found);
        let (file, text) = (read(own, found), &sources.file(own).text);
        if found.iter().any(|mistake| {
            [BAD_SYNTAX, TOO_LARGE, UNREADABLE].contains(&mistake.code) || mistake.code.0.starts_with('P')
        }) {
            return Err(None);
        }
        let others: Vec<File> = opened
            .iter()
            .filter(|other| other.file != own)
            .map(|other| read(other.file, &mut vec![]))
            .collect();
        let elsewhere: HashSet<&str> =
            others.iter().flat_map(|file| &file.messages).map(|message| message.id).collect();

        let is_listed =
            |entry: &&Entry| entry.writer == id || pack.scripts.is_empty() && pack.data.is_empty();
        let listed = catalogue
            .entries
            .iter()
            .flat_map(|(name, entries)| entries.iter().filter(is_listed).map(move |entry| (name, *entry)));
        let listed: indexmap::IndexMap<String, String> = listed
            .map(|(name, entry)| (catalogue.id_for(id, name, entry), source_of(&catalogue, entry)))
            .collect();

        let on_disk =
            pack.texts.iter().find(|file| parse_tag(super::stem(file)).is_ok_and(|other| other == tag));
        let path =
            on_disk.map_or(folder.join("text").join(format!("{tag}.ftl")), |file| file.path.clone().into());
        let mut update =
            TextUpdate { path, bytes: None, translated: 0, missing: vec![], stale: vec![], unused: vec![] };
        let by_line: HashMap<u32, _> =
            file.messages.iter().map(|it| (sources.position(it.span).line, it)).collect();
        let translated: HashSet<&str> = file.messages.iter().map(|message| message.id).collect();
        let (mut lines, mut has_stub): (Vec<String>, HashSet<&str>) = Default::default();
        let mut old = (1..).zip(text.lines()).peekable();
        while let Some((number, line)) = old.next() {
            let is_untouched =
                |words: &str| lines.last().and_then(|last| last.strip_prefix(SOURCE)) == Some(words);
            if let Some((name, words)) = stub(line) {
                if is_untouched(words) {
                    lines.pop();
                    match listed.get(name).filter(|_| !translated.contains(name) && has_stub.insert(name)) {
                        Some(source) => {
                            lines.extend([format!("{SOURCE}{source}"), format!("# {name} = {source}")])
                        }
                        None => _ = old.next_if(|(_, next)| next.is_empty()),
                    }
                    continue;
                }
                has_stub.insert(name);
            }
            if let Some(message) = by_line.get(&number) {
                let meant = catalogue.find(id, message.id);
                let source =
                    meant.as_ref().ok().and_then(|entries| Some(source_of(&catalogue, *entries.first()?)));
                if source.is_some() || meant.is_err() && !message.is_part {
                    let start = lines
                        .iter()
                        .rposition(|line| line != "#" && !line.starts_with("# "))
                        .map_or(0, |at| at + 1);
                    let mut comment = lines.split_off(start);
                    match (renew(&mut comment, source.as_deref()), source) {
                        (true, _) => update.stale.push(message.id.into()),
                        (_, Some(_)) => update.translated += 1,
                        (_, None) => update.unused.push(message.id.into()),
                    }
                    lines.extend(comment);
                }
            }
            lines.push(line.into());
        }
        for (name, source) in listed.iter().filter(|(name, _)| !translated.contains(name.as_str())) {
            update.missing.extend((!elsewhere.contains(name.as_str())).then(|| name.clone()));
            if !has_stub.contains(name.as_str()) {
                lines.extend(lines.last().filter(|last| !last.is_empty()).map(|_| String::new()));
                lines.extend([format!("{SOURCE}{source}"), format!("# {name} = {source}")]);
            }
        }
        let new: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
        if new != *text {
            let bytes =
                on_disk.map(|file| super::bytes(file, self.most_bytes)).transpose()?.unwrap_or_default();
            let new = if bytes.contains(&b'\r') { new.replace('\n', "\r\n") } else { new };
            let whole = [(Span { file: own, start: 0, end: text.len() as u32 }, new)];
            update.bytes = edited(&bytes, encoding_rs::UTF_8, text, &whole);
        }
        Ok(update)
    }
}
