//! Errors and warnings as data. They are drawn only at the edge.

mod draw;

use crate::source::Span;

/// Names a kind of mistake. The letter tells the stop that finds it: `S` syntax, `N` names and
/// declarations, `T` types, `G` guards, `R` rules and effects, `P` packs, `D` data, `X` tests, `W` warnings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Code(pub &'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    /// One line that stands alone, since the short format shows nothing else.
    pub message: String,
    /// The first label is the place of the mistake.
    pub labels: Vec<Label>,
    /// What to write instead.
    pub helps: Vec<String>,
    /// For a wrong name, the one that was probably meant; or for the cursor of a completion, all that could be.
    pub candidates: Vec<String>,
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            labels: vec![],
            helps: vec![],
            candidates: vec![],
        }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push(Label { span, text: text.into() });
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.helps.push(text.into());
        self
    }

    /// Ends the message with the candidate nearest to `wrong`, if one is near.
    pub fn did_you_mean<'a>(mut self, wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        if wrong == CURSOR {
            self.candidates = candidates.into_iter().map(String::from).collect();
            return self;
        }
        self.suggest(nearest(wrong, candidates).map(String::from))
    }

    /// Ends the message with what was probably meant in place of the first label's text.
    pub fn suggest(mut self, meant: Option<String>) -> Self {
        if let Some(name) = meant {
            self.message += &format!("; did you mean `{name}`?");
            self.candidates = vec![name];
        }
        self
    }

    pub fn span(&self) -> Option<Span> {
        self.labels.first().map(|label| label.span)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// A piece of a script, cut to fit a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let start: String =
        text.chars().take_while(|letter| !['\r', '\n'].contains(letter)).take(LONGEST).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

/// Stands for the cursor in completion. An error about it lists all its candidates.
pub const CURSOR: &str = "__the_cursor__";

/// The candidate that `wrong` is most likely a slip for. The first of equals wins.
pub fn nearest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let folded = wrong.to_lowercase();
    let length = folded.chars().count();
    let allowed = (length / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|&name| name != wrong && name.chars().count().abs_diff(length) <= allowed)
        .map(|name| (strsim::osa_distance(&folded, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= allowed && distance < length)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}
