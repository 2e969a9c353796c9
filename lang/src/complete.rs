//! Completion. The word at the cursor is swapped for one that nothing declares, and the checker's error for it
//! lists all that could have stood there.

use crate::diagnostic::{CURSOR, Diagnostic};
use crate::qualified;

/// Words that start a statement or a value, and so are in no namespace.
pub const KEYWORDS: [&str; 24] = [
    "let", "if", "for", "spawn", "remove", "fire", "log", "one_of", "return", "not", "true", "false",
    "nobody", "self", "can", "advance", "expect", "show", "why", "preview", "control", "choose", "tell",
    "hidden",
];

/// What a statement may need after the cursor to be whole.
const ENDINGS: [&str; 6] = ["", " {}", " within 1 day", ".option", " days", " then 0 else 0"];

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// What follows the word that this text starts with.
pub fn after_word(text: &str) -> &str {
    text.trim_start_matches(is_in_word)
}

/// Where the word that ends this text starts.
pub fn word_start(before: &str) -> usize {
    before.trim_end_matches(is_in_word).len()
}

/// What could stand at the end of some statements, in order, given what checks them.
pub fn at_end(before: &str, mut check: impl FnMut(&str) -> Vec<Diagnostic>) -> Vec<String> {
    let (head, word) = before.split_at(word_start(before));
    let closers = closers(&format!("{head}{CURSOR}"));
    let (inner, outer) = closers.split_at(closers.rfind([')', ']', '"']).map_or(0, |last| last + 1));
    let attempts =
        ["", ": 0"].iter().flat_map(|value| ENDINGS.map(|ending| [*value, inner, ending, outer].concat()));
    let mut found = attempts.map(|rest| matching(check(&format!("{head}{CURSOR}{rest}")), head, word));
    found.find_map(|names| names).unwrap_or_default()
}

/// The names for the cursor that start with `word`. `None` if the checker never reached it.
pub fn matching(found: Vec<Diagnostic>, head: &str, word: &str) -> Option<Vec<String>> {
    let mut names = found
        .into_iter()
        .find(|error| error.message.contains(CURSOR) && !error.candidates.is_empty())?
        .candidates;
    if !head.ends_with('.') && names.iter().any(|name| name == "today") {
        names.extend(KEYWORDS.map(String::from));
    }
    // A key that is no name cannot follow a dot.
    names.retain(|name| {
        let bare = qualified::bare(name);
        (name.starts_with(word) || bare.starts_with(word))
            && word_start(bare) == 0
            && !bare.starts_with(char::is_numeric)
    });
    names.sort();
    names.dedup();
    Some(names)
}

/// What closes the brackets and texts that are open.
fn closers(text: &str) -> String {
    let mut open = vec![];
    for (letter, before) in text.chars().zip(std::iter::once(' ').chain(text.chars())) {
        match (letter, open.last()) {
            (_, Some('"')) if before == '\\' => {}
            (_, Some(&closer)) if letter == closer => _ = open.pop(),
            ('{', _) => open.push('}'),
            (_, Some('"')) => {}
            ('(', _) => open.push(')'),
            ('[', _) => open.push(']'),
            ('"', _) => open.push('"'),
            _ => {}
        }
    }
    open.into_iter().rev().collect()
}
