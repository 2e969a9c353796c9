//! What scripts have printed, until the host takes it.

use fief_lang::source::Span;
use fief_stdlib::FaultKind;

use crate::faults::Culprit;
use crate::game::Game;
use crate::records::{Date, Line};

/// What a line counts as beside its text, against the limit.
pub const LINE_BYTES: usize = 32;

#[derive(Clone, Default)]
pub struct Output {
    lines: Vec<Line>,
    bytes: usize,
}

impl Output {
    pub fn take(&mut self) -> Vec<Line> {
        std::mem::take(self).lines
    }
}

impl Game {
    pub fn log(&mut self, text: String, span: Span, culprit: Culprit) {
        self.push_line(Line { date: Some(Date(self.facts.today)), text }, span, culprit);
    }

    /// A line of the engine's, about something that happened today.
    pub fn report(&mut self, text: String) {
        self.log(text, self.host_span, None);
    }

    /// A line without a date.
    pub fn show(&mut self, text: String) {
        self.push_line(Line { date: None, text }, self.host_span, None);
    }

    fn push_line(&mut self, line: Line, span: Span, culprit: Culprit) {
        let bytes = self.output.bytes + line.text.len() + LINE_BYTES;
        if bytes > self.facts.limits.log_bytes {
            self.fault(span, FaultKind::LogFull, culprit, 1);
        } else {
            self.output.bytes = bytes;
            self.output.lines.push(line);
        }
    }
}
