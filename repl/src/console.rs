//! Standard output, for results, and standard error, for all else.
//!
//! Packs come from strangers, so whatever a terminal would obey is spelt out before it is written.

use std::env;
use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use fief::Diagnostics;

pub struct Console {
    colours_results: bool,
    colours_remarks: bool,
    /// Why standard output takes no more.
    closed: OnceLock<io::Error>,
}

#[derive(Clone, Copy)]
pub enum Tint {
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Console {
    pub fn new() -> Console {
        let wants_colour = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && env::var_os("TERM").is_none_or(|name| name != "dumb")
            // A Windows console shows escape codes as text, until it is told to obey them.
            && anstyle_query::windows::enable_ansi_colors() != Some(false);
        Console {
            colours_results: wants_colour && io::stdout().is_terminal(),
            colours_remarks: wants_colour && io::stderr().is_terminal(),
            closed: OnceLock::new(),
        }
    }

    pub fn has_colour(&self) -> bool {
        self.colours_results
    }

    /// Prints a result and a line break.
    pub fn result(&self, text: impl Display) {
        self.write_result(&(harmless(&text.to_string()) + "\n"));
    }

    /// Prints each on a line of its own, with few calls to the system and little memory.
    pub fn results(&self, lines: &[impl Display]) {
        for some in lines.chunks(256) {
            self.write_result(
                &some.iter().map(|line| harmless(&line.to_string()) + "\n").collect::<String>(),
            );
        }
    }

    /// Prints a result whose first part has a colour.
    pub fn tinted_result(&self, tint: Tint, first: &str, rest: impl Display) {
        self.write_result(&tinted_line(self.colours_results.then_some(tint), first, rest));
    }

    /// Prints diagnostics that are the result, as the reasons why a test failed are.
    pub fn drawn_result(&self, diagnostics: &Diagnostics) {
        diagnostics.iter().for_each(|report| self.write_result(&report.draw(self.colours_results)));
    }

    pub fn json(&self, value: &serde_json::Value) {
        // Only strings can hold such characters, and there JSON has an escape for them.
        self.write_result(&spelt_out(&format!("{value:#}\n"), |out, code| write!(out, "\\u{code:04x}")));
    }

    /// Prints a line on standard error.
    pub fn remark(&self, text: impl Display) {
        write_remark(&(harmless(&text.to_string()) + "\n"));
    }

    pub fn error(&self, message: impl Display) {
        self.headed_remark(Tint::Red, "error", message);
    }

    pub fn warning(&self, message: impl Display) {
        self.headed_remark(Tint::Yellow, "warning", message);
    }

    /// Draws errors and warnings on standard error.
    pub fn diagnostics(&self, diagnostics: &Diagnostics) {
        write_remark(&diagnostics.draw(self.colours_remarks));
    }

    /// Whether results go nowhere, as they do once `head` has seen enough.
    pub fn is_closed(&self) -> bool {
        self.closed.get().is_some()
    }

    /// Fails if results were lost that a reader wanted.
    pub fn finish(&self) -> Result<(), String> {
        match self.closed.get().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            Some(error) => Err(format!("cannot write to standard output: {}", error.kind())),
            None => Ok(()),
        }
    }

    fn headed_remark(&self, tint: Tint, heading: &str, message: impl Display) {
        write_remark(&tinted_line(self.colours_remarks.then_some(tint), heading, format!(": {message}")));
    }

    fn write_result(&self, text: &str) {
        if !self.is_closed()
            && let Err(error) = io::stdout().write_all(text.as_bytes())
        {
            let _ = self.closed.set(error);
        }
    }
}

fn write_remark(text: &str) {
    // If this fails there is nowhere left to say so.
    let _ = io::stderr().write_all(text.as_bytes());
}

fn tinted_line(tint: Option<Tint>, first: &str, rest: impl Display) -> String {
    let (first, rest) = (harmless(first), harmless(&rest.to_string()));
    match tint {
        Some(tint) => format!("\x1b[{}m{first}\x1b[0m{rest}\n", tint as u8),
        None => format!("{first}{rest}\n"),
    }
}

/// Writes what would move the cursor or turn the writing around as `\u{1b}`. Tabs and line breaks stay.
pub fn harmless(text: &str) -> String {
    spelt_out(text, |out, code| write!(out, "\\u{{{code:x}}}"))
}

fn spelt_out(text: &str, spell: impl Fn(&mut String, u32) -> std::fmt::Result) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        let is_obeyed = match character {
            '\n' | '\t' => false,
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => true,
            _ => character.is_control(),
        };
        if is_obeyed {
            let _ = spell(&mut out, character.into());
        } else {
            out.push(character);
        }
    }
    out
}

/// `1 test`, `2 tests`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
