//! What scripts have printed, until the host takes it.

use fief_lang::source::Span;
use fief_stdlib::FaultKind;

use super::State;
use crate::exec::{LINE_BYTES, Subject};
use crate::types::Line;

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

impl State {
    pub fn log(&mut self, text: String, span: Span, subject: Subject) {
        self.push_line(Line { date: Some(self.today()), text }, span, subject);
    }

    /// A line of the engine's, about something that happened today.
    pub fn report(&mut self, text: String) {
        self.log(text, self.host_span, None);
    }

    /// A line without a date.
    pub fn show(&mut self, text: String) {
        self.push_line(Line { date: None, text }, self.host_span, None);
    }

    fn push_line(&mut self, line: Line, span: Span, subject: Subject) {
        let bytes = self.output.bytes + line.text.len() + LINE_BYTES;
        if bytes > self.context.limits.log_bytes {
            self.raise(span, FaultKind::LogFull, subject, 1);
        } else {
            self.output.bytes = bytes;
            self.output.lines.push(line);
        }
    }
}
