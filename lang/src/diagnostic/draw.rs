//! Diagnostics as text for a terminal.
//!
//! ariadne never sees a source as it is, only an excerpt: the labelled lines, cut to size and
//! cleared of whatever a terminal would obey.

use super::{Diagnostic, Label, Severity};
use crate::source::{FileId, Sources};
use ariadne::{Color, Config, IndexType, Report, ReportKind, Source};
use std::ops::Range;

/// A line of more bytes than this is shown only around its labels.
const LONGEST_LINE: usize = 160;
/// The bytes shown on each side of a label's start and end in such a line.
const CONTEXT: usize = 30;
/// The most characters shown of a message, label or mend.
const LONGEST_REMARK: usize = 1000;
/// Ends an excerpt's name. ariadne adds a column that counts in the excerpt, which is cut off from here.
const NAME_END: char = '\u{1}';

impl Diagnostic {
    /// `file:line:column: error[CODE]: message`, on one line.
    pub fn short(&self, sources: &Sources) -> String {
        let place = self.labels.first().map(|label| place(sources, label) + ": ").unwrap_or_default();
        format!("{place}{}: {}", self.heading(), remark(&self.message).replace('\n', " "))
    }

    /// The message, the source under each label, and the mends. It ends with a line break.
    pub fn draw(&self, sources: &Sources, colour: bool) -> String {
        let (tint, escape) = match self.severity {
            Severity::Error => (Color::Red, "1;31"),
            Severity::Warning => (Color::Yellow, "1;33"),
        };
        let paint =
            |text: &str, escape| if colour { format!("\x1b[{escape}m{text}\x1b[0m") } else { text.into() };
        let mut out = format!("{}: {}\n", paint(&self.heading(), escape), remark(&self.message));
        let mut files: Vec<FileId> = vec![];
        for label in &self.labels {
            if !files.contains(&label.span.file) {
                files.push(label.span.file);
                out += &self.draw_file(sources, label, colour, tint);
            }
        }
        for help in &self.helps {
            out += &format!("  {}: {}\n", paint("help", "1;36"), remark(help).replace('\n', "\n        "));
        }
        out
    }

    fn heading(&self) -> String {
        let severity = if self.is_error() { "error" } else { "warning" };
        format!("{severity}[{}]", self.code.0)
    }

    /// Draws the labels that lie in the same file as `first`.
    fn draw_file(&self, sources: &Sources, first: &Label, colour: bool, tint: Color) -> String {
        let mut labels: Vec<_> =
            self.labels.iter().filter(|label| label.span.file == first.span.file).collect();
        labels.sort_by_key(|label| label.span.start);
        let excerpt = Excerpt::new(&sources.file(first.span.file).text, &labels);
        let name = format!("{}{NAME_END}", place(sources, first));
        let config = Config::default().with_color(colour).with_index_type(IndexType::Byte);
        let mut report =
            Report::build(ReportKind::Error, (&name, excerpt.ranges[0].clone())).with_config(config);
        for (label, range) in labels.into_iter().zip(excerpt.ranges) {
            let tint = if std::ptr::eq(label, &self.labels[0]) { tint } else { Color::Blue };
            let text = remark(&label.text).replace('\n', " ");
            report.add_label(ariadne::Label::new((&name, range)).with_message(text).with_color(tint));
        }
        let source = Source::from(excerpt.text);
        let mut bytes = vec![];
        if report.finish().write((&name, source), &mut bytes).is_err() {
            return String::new();
        }
        let mut out = String::new();
        // The first line is ariadne's own heading.
        for line in String::from_utf8_lossy(&bytes).lines().skip(1) {
            match line.split_once(NAME_END) {
                Some((name, rest)) => {
                    out.extend([name, rest.trim_start_matches(|c: char| c == ':' || c.is_ascii_digit())])
                }
                None => out += line.trim_end(),
            }
            out.push('\n');
        }
        out
    }
}

fn place(sources: &Sources, label: &Label) -> String {
    let position = sources.position(label.span);
    let path: String = sources.file(label.span.file).path.chars().map(harmless).collect();
    format!("{path}:{}:{}", position.line, position.column)
}

/// Messages quote scripts and data, so they are made safe as sources are.
fn remark(text: &str) -> String {
    let mut characters =
        text.chars().map(|character| if character == '\n' { character } else { harmless(character) });
    let mut shown: String = characters.by_ref().take(LONGEST_REMARK).collect();
    shown.extend(characters.next().map(|_| '…'));
    shown
}

/// Replaces what would move the cursor, break the line or turn the writing around.
fn harmless(character: char) -> char {
    match character {
        '\t' => character,
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}

/// The labelled lines of a file. The others are left empty, to keep the numbering.
#[derive(Default)]
struct Excerpt {
    text: String,

    /// Where each label lies in `text`. A label over several lines marks its first.
    ranges: Vec<Range<usize>>,
}

impl Excerpt {
    /// The labels are in the order of their starts.
    fn new(text: &str, labels: &[&Label]) -> Self {
        // A place at the very end belongs to the last line, not to an empty one after it.
        let text = text.strip_suffix('\n').unwrap_or(text);
        let clamp = |offset: u32| text.floor_char_boundary(offset as usize);
        let mut excerpt = Self::default();
        let (mut rest, mut done) = (labels, 0);
        while let Some(first) = rest.first() {
            let at = clamp(first.span.start);
            let start = text[..at].rfind('\n').map_or(0, |found| found + 1);
            let end = text[at..].find('\n').map_or(text.len(), |found| at + found);
            excerpt.text.extend(text[done..start].matches('\n'));
            let line = text[start..end].strip_suffix('\r').unwrap_or(&text[start..end]);
            let in_line = |offset| (clamp(offset).max(start) - start).min(line.len());
            let (here, later) = rest.split_at(rest.partition_point(|label| clamp(label.span.start) <= end));
            let marks: Vec<_> =
                here.iter().map(|label| [label.span.start, label.span.end].map(in_line)).collect();
            excerpt.add_line(line, &marks);
            (rest, done) = (later, end);
        }
        excerpt
    }

    fn add_line(&mut self, line: &str, marks: &[[usize; 2]]) {
        let is_shown = |at: usize| {
            line.len() <= LONGEST_LINE || marks.iter().flatten().any(|mark| mark.abs_diff(at) <= CONTEXT)
        };
        // Where each shown character lies in the line, and where in the excerpt.
        let mut shown: Vec<(usize, Range<usize>)> = vec![];
        let mut is_cut = false;
        // The last space gives a label at the end of the line something to point at.
        for (at, character) in line.char_indices().chain([(line.len(), ' ')]) {
            let was_cut = std::mem::replace(&mut is_cut, !is_shown(at));
            if !is_cut {
                let start = self.text.len();
                self.text.push(harmless(character));
                shown.push((at, start..self.text.len()));
            } else if !was_cut {
                self.text.push('…');
            }
        }
        let find = |offset| &shown[shown.partition_point(|&(at, _)| at < offset)].1;
        self.ranges.extend(
            marks.iter().map(|&[start, end]| find(start).start..find(end).start.max(find(start).end)),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Code;
    use crate::source::Span;

    fn error() -> Diagnostic {
        Diagnostic::error(Code("N001"), "`tax` is declared twice")
    }

    #[test]
    fn labels_in_two_files_and_every_mend_are_drawn() {
        let mut sources = Sources::default();
        let base = sources.add("base.fief", "# Größe\r\nconst tax = 1\r\n");
        let file = sources.add("mod.fief", "const größe = 1\n\n\nconst é = 2; const tax = 2");
        let error = error()
            .label(Span { file, start: 40, end: 43 }, "again here")
            .label(Span { file: base, start: 17, end: 20 }, "first here")
            .label(Span { file, start: 6, end: 22 }, "over several lines")
            .help("Rename one.")
            .help("Or write `override`.");
        assert_eq!(error.short(&sources), "mod.fief:4:20: error[N001]: `tax` is declared twice");
        insta::assert_snapshot!(error.draw(&sources, false));
        assert!(error.draw(&sources, true).contains('\x1b'));
    }

    #[test]
    fn a_diagnostic_needs_no_label() {
        let warning = Diagnostic::warning(Code("W001"), "no rules").help("Add one.");
        assert_eq!(warning.short(&Sources::default()), "warning[W001]: no rules");
        assert_eq!(warning.draw(&Sources::default(), false), "warning[W001]: no rules\n  help: Add one.\n");
    }

    #[test]
    fn a_long_line_is_cut_but_keeps_its_column() {
        let mut sources = Sources::default();
        let file = sources.add("long.fief", "é + ".repeat(100_000));
        let drawn = error().label(Span { file, start: 250_000, end: 400_000 }, "here").draw(&sources, false);
        assert!(drawn.contains("long.fief:1:200001 ") && drawn.len() < 1500, "{drawn}");
    }

    #[test]
    fn control_characters_are_replaced() {
        let mut sources = Sources::default();
        let file = sources.add("a\x1b.fief", "a\x1b[2J\u{9b}\r\u{202e}\x0cb");
        let error = Diagnostic::error(Code("S001"), "\x07")
            .label(Span { file, start: 0, end: 99 }, "\x1b")
            .help("\x08");
        for text in [error.draw(&sources, false), error.short(&sources)] {
            assert!(!text.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{text:?}");
        }
    }

    #[test]
    fn any_span_can_be_drawn() {
        for text in ["", "\n", "é\r\n\n人"] {
            let mut sources = Sources::default();
            let file = sources.add("a.fief", text);
            for (start, end) in (0..10).flat_map(|start| (0..10).map(move |end| (start, end))) {
                let drawn = error().label(Span { file, start, end }, "the label").draw(&sources, false);
                assert!(drawn.contains("the label"), "{text:?} {start}..{end}: {drawn}");
            }
        }
    }
}
