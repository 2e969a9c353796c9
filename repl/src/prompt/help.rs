//! `:help`.

use fief::Session;

use crate::manual;

pub struct Command {
    pub name: &'static str,
    pub takes: &'static str,
    does: &'static str,
}

macro_rules! commands {
    ($($name:literal $takes:literal $does:literal)*) => { &[$(Command { name: $name, takes: $takes, does: $does }),*] };
}

pub const COMMANDS: &[Command] = commands! {
    "help" "[WORD]" "a command, a built-in, or the manual on a word"
    "tables" "" "the tables, with their rows, columns and variables"
    "inspect" "[ENTITY]" "all that an entity holds, or the world itself"
    "choices" "" "the choices that wait for a player"
    "watch" "PLACE" "print each change to a place, and what made it"
    "unwatch" "" "end all watches"
    "plot" "EXPR, … for DURATION" "advance, and chart the values"
    "profile" "DURATION" "advance, and list the costliest rules and events"
    "undo" "" "take back the last line that changed the world"
    "save" "FILE" "save the world"
    "record" "[FILE]" "start to record a replay, or write the one so far"
    "load" "FILE [--drop-unknown]" "go on from a save"
    "reload" "[--drop-unknown]" "read the packs again, and keep the world"
    "quit" "" "leave"
};

const STATEMENTS: &str = "\
An expression prints its value. A `let`, `fn` or `const` lasts. Beside a script's statements, there are:
  advance 1 month                  advance until COND within 1 year
  expect COND                      show x in Table where COND: x.a, x.b
  why EVENT on x                   preview EVENT on x
  fire EVENT on x choose OPTION    can(EVENT on x), fired(EVENT)
  control x                        choose EVENT.OPTION";

fn name_of(usage: &str) -> &str {
    usage.split('(').next().unwrap_or(usage)
}

fn line(command: &Command) -> String {
    format!("{:<30}{}", format!(":{} {}", command.name, command.takes), command.does)
}

/// What `:help` can be asked about, apart from the manual's own words.
pub fn words() -> Vec<String> {
    let commands = COMMANDS.iter().map(|command| command.name);
    let mut words: Vec<String> = commands
        .chain(Session::built_ins().map(|(usage, _)| name_of(usage)))
        .map(String::from)
        .chain(manual::pages())
        .collect();
    words.sort();
    words.dedup();
    words
}

pub fn overview() -> String {
    let commands: Vec<String> = COMMANDS.iter().map(line).collect();
    let pages = manual::pages().join(", ");
    format!(
        "{STATEMENTS}\n\n{}\n\n`:help WORD` takes a word of the language, or a page of the manual:\n  {pages}",
        commands.join("\n")
    )
}

pub fn about(word: &str) -> Option<String> {
    let commands = COMMANDS.iter().filter(|command| command.name == word.trim_start_matches(':')).map(line);
    let built_ins = Session::built_ins()
        .filter(|(usage, _)| name_of(usage) == word)
        .map(|(usage, doc)| format!("{usage}\n  {doc}"));
    let found: Vec<String> = commands.chain(built_ins).collect();
    if found.is_empty() { manual::look_up(word) } else { Some(found.join("\n")) }
}

/// `; did you mean …?`, if a word is near.
pub fn hint(wrong: &str, mark: &str, words: impl Iterator<Item = String>) -> String {
    let near = words
        .map(|word| (strsim::osa_distance(wrong, &word), word))
        .min()
        .filter(|(distance, _)| *distance <= 2);
    near.map_or(String::new(), |(_, word)| format!("; did you mean `{mark}{word}`?"))
}
