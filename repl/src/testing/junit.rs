//! Verdicts as JUnit XML, with a suite for each pack.

use std::path::Path;
use std::{fs, io};

use fief::Diagnostics;
use fief::editor::Target;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Reason, Verdict};
use crate::console::harmless;
use crate::failure::{Failure, Outcome};
use crate::files;

const NAME: &str = "fief";
const KIND: &str = "a JUnit report";

/// Where a report goes.
pub struct ReportFile<'a> {
    path: &'a Path,
    /// `None` for a device or a pipe, which is written to and not replaced.
    target: Option<Target>,
}

impl<'a> ReportFile<'a> {
    /// Fails if a file of another kind is there.
    pub fn at(path: &'a Path) -> Outcome<ReportFile<'a>> {
        if fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            return Ok(ReportFile { path, target: None });
        }
        let target =
            Target::new(path).and_then(|it| it.replacing_only(KIND, is_report)?.outside_content(KIND));
        Ok(ReportFile { path, target: Some(target.map_err(|error| refused(path, &error))?) })
    }

    pub fn write(&self, report: &Report) -> Outcome {
        let written = report.to_string().map_err(io::Error::other).and_then(|xml| match &self.target {
            Some(target) => files::write(target, xml.as_bytes()),
            None => fs::write(self.path, xml),
        });
        written.map_err(|error| refused(self.path, &error))
    }
}

fn refused(path: &Path, error: &io::Error) -> Failure {
    Failure::Call(files::cannot_write(path, error))
}

fn is_report(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let mut tags = text.trim_start_matches('\u{feff}').trim_start().split('<');
    tags.next() == Some("")
        && tags.find(|tag| !tag.starts_with(['?', '!'])).is_some_and(|tag| tag.starts_with("testsuite"))
}

pub fn of_verdicts(verdicts: &[Verdict]) -> Report {
    let mut report = Report::new(NAME);
    for verdicts in verdicts.chunk_by(|a, b| a.test.pack() == b.test.pack()) {
        let mut suite = TestSuite::new(harmless(verdicts[0].test.pack()));
        suite.add_test_cases(verdicts.iter().map(case)).set_time(verdicts.iter().map(|it| it.time).sum());
        report.add_test_suite(suite);
    }
    report.set_time(verdicts.iter().map(|verdict| verdict.time).sum());
    report
}

/// The report of a run in which no test could start. It has one case, which is an error.
pub fn of_failure(failure: &Failure) -> Report {
    let status = match failure {
        Failure::Mistakes(mistakes) => stopped(NonSuccessKind::Error, mistakes),
        Failure::Content(message) | Failure::Call(message) => status(NonSuccessKind::Error, message, message),
        Failure::Reported | Failure::CallReported => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let (mut report, mut suite, mut case) =
        (Report::new(NAME), TestSuite::new(NAME), TestCase::new("the packs load", status));
    case.set_classname(NAME);
    suite.add_test_case(case);
    report.add_test_suite(suite);
    report
}

/// XML has no way at all to hold most control characters, so they are spelt out as on a terminal.
fn status(kind: NonSuccessKind, message: &str, detail: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(harmless(message)).set_description(harmless(detail));
    status
}

fn stopped(kind: NonSuccessKind, mistakes: &Diagnostics) -> TestCaseStatus {
    let first = mistakes.iter().find(|report| report.is_error()).or(mistakes.iter().next());
    status(kind, first.map_or("", |report| report.message()), &mistakes.to_string())
}

fn case(verdict: &Verdict) -> TestCase {
    let status = match &verdict.failure {
        None => TestCaseStatus::success(),
        Some(Reason::Stopped(mistakes)) => stopped(NonSuccessKind::Failure, mistakes),
        Some(Reason::Golden { message, diff }) => status(NonSuccessKind::Failure, message, diff),
    };
    let (mut case, place) = (TestCase::new(harmless(verdict.test.name()), status), verdict.test.place());
    let (file, line) = place.rsplit_once(':').unwrap_or_default();
    case.set_classname(harmless(verdict.test.pack())).set_time(verdict.time);
    case.extra.extend([("file".into(), harmless(file).into()), ("line".into(), line.into())]);
    if !verdict.output.is_empty() {
        case.set_system_out(harmless(&verdict.output.join("\n")));
    }
    case
}
