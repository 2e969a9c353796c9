//! How one test went.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use fief::{Diagnostics, EventRecord, Line, Settings, Test};

use super::golden;
use crate::console::{Console, Tint, counted};

/// How much of its log is shown with a test that fails.
const LAST_LOGS: usize = 20;
/// As wide as a date and the space after it.
const DETAIL: &str = "           ";

pub struct Verdict<'a> {
    pub test: Test<'a>,
    pub failure: Option<Reason>,
    /// What it printed that is worth reading.
    pub output: Vec<String>,
    pub time: Duration,
    /// The golden file that was written.
    blessed: Option<PathBuf>,
}

pub enum Reason {
    /// It did not reach its end.
    Stopped(Diagnostics),
    /// Its golden file does not hold what it printed.
    Golden { message: String, diff: String },
}

impl<'a> Verdict<'a> {
    /// Runs a test, and also gives what became of each event in it.
    pub fn on(test: Test<'a>, settings: &Settings, bless: bool) -> (Verdict<'a>, Vec<EventRecord>) {
        let (start, outcome) = (Instant::now(), test.run(settings));
        let mut verdict =
            Verdict { test, failure: None, output: vec![], time: start.elapsed(), blessed: None };
        match (outcome.failure, golden::file_of(&test, settings.language.as_deref())) {
            (Some(mistakes), _) => {
                verdict.failure = Some(Reason::Stopped(mistakes));
                verdict.output = with_last_logs(&outcome.output);
            }
            (None, Some(path)) => match golden::compare(&path, &outcome.output, bless) {
                Ok(written) => verdict.blessed = written.then_some(path),
                Err(reason) => verdict.failure = Some(reason),
            },
            (None, None) => {
                let shown = outcome.output.into_iter().filter(|line| line.date.is_none());
                verdict.output = shown.map(|line| line.text).collect();
            }
        }
        (verdict, outcome.events)
    }

    pub fn print(&self, console: &Console) {
        let name = self.test.name();
        match (&self.failure, &self.blessed) {
            (Some(_), _) => {
                console.tinted_result(Tint::Red, "FAIL", format!("  {name}  ({})", self.test.place()))
            }
            (None, Some(path)) => {
                console.tinted_result(Tint::Yellow, "ok", format!("    {name}  (wrote {})", path.display()));
            }
            (None, None) => console.tinted_result(Tint::Green, "ok", format!("    {name}")),
        }
        for line in self.output.iter().flat_map(|text| text.lines()) {
            console.result(format!("      {line}"));
        }
        match &self.failure {
            None => return,
            Some(Reason::Stopped(mistakes)) => console.drawn_result(mistakes),
            Some(Reason::Golden { message, diff }) => {
                console.tinted_result(Tint::Red, "error", format!(": {message}"));
                for line in diff.lines() {
                    match line.chars().next() {
                        Some('-') => console.tinted_result(Tint::Red, line, ""),
                        Some('+') => console.tinted_result(Tint::Green, line, ""),
                        _ => console.result(line),
                    }
                }
            }
        }
        console.result("");
    }
}

/// The output from a few logged lines before its end, after all that was shown earlier.
fn with_last_logs(output: &[Line]) -> Vec<String> {
    let early = output.iter().filter(|line| line.date.is_some()).count().saturating_sub(LAST_LOGS);
    let mut kept =
        Vec::from_iter((early > 0).then(|| format!("({} left out)", counted(early, "earlier log line"))));
    let mut logs = 0;
    for line in output {
        logs += usize::from(line.date.is_some());
        // A golden indents the details of an event, and they go with it.
        if logs > early || line.date.is_none() && !line.text.starts_with(DETAIL) {
            kept.push(line.to_string());
        }
    }
    kept
}
