//! What `why` finds, as a tree.

use std::fmt;

use super::Value;

/// A value or a condition with all that it was worked out from. It prints as `why` does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// What it is about.
    pub kind: ExplanationKind,
    /// A piece of the script, or the name of an event or a member.
    pub label: String,
    /// A flag for an event, a condition or a factor. `None` if it was not reached, since a guard before it failed.
    pub value: Option<Value>,
    /// The value as a script would print it.
    pub printed: String,
    /// Why an event or a condition fails, if there are words for that.
    pub reason: Option<String>,
    /// In the order of the script, but for a sum's members, of which the largest come first.
    pub parts: Vec<Explanation>,
}

/// What an [`Explanation`] is about.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ExplanationKind {
    /// Whether an event can run.
    Event,
    /// A `when` of its head.
    Condition,
    /// Whether a `factor` applies.
    Factor,
    /// An expression, a `let`, or a chance.
    Value,
    /// What this member adds to a sum.
    Member(Value),
    /// What so many further members add together.
    OtherMembers(u64),
}

impl Explanation {
    /// Whether its value is `true`.
    pub fn holds(&self) -> bool {
        self.value == Some(Value::Flag(true))
    }

    fn write(&self, f: &mut fmt::Formatter, indent: usize) -> fmt::Result {
        let Explanation { label, printed, .. } = self;
        write!(f, "{:indent$}", "")?;
        match self.kind {
            ExplanationKind::Condition if self.value.is_none() => write!(f, "-----  {label} is not reached"),
            ExplanationKind::Condition => {
                write!(f, "{}  {label}", if self.holds() { "holds" } else { "STOPS" })
            }
            _ if self.value.is_none() => write!(f, "{label} is not reached"),
            ExplanationKind::Event => write!(f, "{label}:"),
            ExplanationKind::Factor => {
                write!(f, "{label} {}", if self.holds() { "applies" } else { "does not apply" })
            }
            ExplanationKind::Value => write!(f, "{label} is {printed}"),
            ExplanationKind::Member(_) | ExplanationKind::OtherMembers(_) => write!(f, "{label}: {printed}"),
        }?;
        for part in &self.parts {
            // The text of each clause starts in one column, after the word for a condition.
            let is_after_word = self.kind == ExplanationKind::Condition
                || self.kind == ExplanationKind::Event && part.kind != ExplanationKind::Condition;
            writeln!(f)?;
            part.write(f, indent + if is_after_word { 9 } else { 2 })?;
        }
        match (&self.kind, &self.reason) {
            (ExplanationKind::Event, _) if self.holds() => write!(f, "\n  it can run"),
            (ExplanationKind::Event, Some(reason)) => write!(f, "\n  it cannot run: {reason}"),
            (ExplanationKind::Event, None) => write!(f, "\n  it cannot run"),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write(f, 0)
    }
}
