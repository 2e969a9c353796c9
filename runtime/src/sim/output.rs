//! What scripts have printed, until the host takes it.

use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::Word;

use super::State;
use crate::exec::{LINE_BYTES, Origin, Subject};
use crate::types::{Date, Line};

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
    /// The limit counts the script's own text, so that no fault depends on the language.
    pub fn log(&mut self, text: Word, origin: Origin) {
        let (view, bytes) = (self.view(), origin.texts.get(&self.store, text).len());
        let read = |language| origin.texts.read(view, text, language).into_owned();
        let others = self.context.languages.0.iter().enumerate().skip(1);
        let translations =
            others.map(|(position, language)| (language.tag.clone(), read(position))).collect();
        self.push_line(
            Line { date: Some(self.today()), text: read(0), translations },
            bytes,
            origin.span,
            origin.subject,
        );
    }

    /// A line of the engine's, about something that happened today.
    pub fn report(&mut self, text: String) {
        self.push_own(Some(self.today()), text);
    }

    /// A line without a date.
    pub fn show(&mut self, text: String) {
        self.push_own(None, text);
    }

    fn push_own(&mut self, date: Option<Date>, text: String) {
        let bytes = text.len();
        self.push_line(Line { date, text, translations: vec![] }, bytes, self.host_span, None);
    }

    /// Kernels cannot print, so the calls that they have noted are printed before the next line.
    pub fn report_absent_calls(&mut self) {
        let Some(calls) = &self.context.absent_calls else { return };
        let calls = std::mem::take(&mut *crate::exec::blocks::lock(calls));
        calls.into_iter().for_each(|(day, text)| self.push_own(Some(self.view().date(day)), text));
    }

    fn push_line(&mut self, line: Line, bytes: usize, span: Span, subject: Subject) {
        self.report_absent_calls();
        let bytes = self.output.bytes + bytes + LINE_BYTES;
        if bytes > self.context.limits.log_bytes {
            self.raise(span, FaultKind::LogFull, subject, 1);
        } else {
            self.output.bytes = bytes;
            self.output.lines.push(line);
        }
    }
}
