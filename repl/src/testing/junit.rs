//! Verdicts as JUnit XML, with a suite for each pack.

use super::{Reason, Verdict};
use crate::console::harmless;

pub fn report(verdicts: &[Verdict]) -> String {
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", totals(verdicts));
    for suite in verdicts.chunk_by(|a, b| a.test.pack() == b.test.pack()) {
        xml += &format!("  <testsuite name=\"{}\" {}>\n", attribute(suite[0].test.pack()), totals(suite));
        xml.extend(suite.iter().map(case));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn totals(verdicts: &[Verdict]) -> String {
    let failures = verdicts.iter().filter(|verdict| verdict.failure.is_some()).count();
    let time: std::time::Duration = verdicts.iter().map(|verdict| verdict.time).sum();
    let (tests, time) = (verdicts.len(), time.as_secs_f64());
    format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"0\" time=\"{time:.3}\"")
}

fn case(verdict: &Verdict) -> String {
    let (test, place) = (verdict.test, verdict.test.place());
    let (file, line) = place.rsplit_once(':').unwrap_or_default();
    let [name, pack, file] = [test.name(), test.pack(), file].map(attribute);
    let mut xml = format!(
        "    <testcase name=\"{name}\" classname=\"{pack}\" file=\"{file}\" line=\"{line}\" time=\"{:.3}\">\n",
        verdict.time.as_secs_f64()
    );
    if let Some(reason) = &verdict.failure {
        let (message, detail) = match reason {
            Reason::Stopped(mistakes) => {
                (mistakes.iter().next().map_or("", |report| report.message()), mistakes.to_string())
            }
            Reason::Golden { message, diff } => (message.as_str(), diff.clone()),
        };
        xml += &format!("      <failure message=\"{}\">{}</failure>\n", attribute(message), text(&detail));
    }
    if !verdict.output.is_empty() {
        xml += &format!("      <system-out>{}</system-out>\n", text(&verdict.output.join("\n")));
    }
    xml + "    </testcase>\n"
}

/// XML has no way at all to hold most control characters, so they are spelt out as on a terminal.
fn text(text: &str) -> String {
    harmless(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn attribute(value: &str) -> String {
    text(value).replace('"', "&quot;").replace('\n', "&#10;").replace('\t', "&#9;")
}
