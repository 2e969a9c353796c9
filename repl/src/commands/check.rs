//! `fief check`.

use std::path::PathBuf;

use fief::{Diagnostics, Report};
use serde_json::{Value, json};

use crate::console::{Console, counted};
use crate::failure::{Failure, Outcome};
use crate::packs;

#[derive(clap::Args)]
pub struct Check {
    /// Folders or .fief files, in the order of loading; `earth` is built in
    #[arg(value_name = "PACK", required = true)]
    packs: Vec<PathBuf>,
    /// How to show what is found
    #[arg(long, value_enum, default_value_t = Format::Drawn)]
    format: Format,
    /// Print a hash of all that affects play, by which players can compare their packs
    #[arg(long)]
    checksum: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// With the lines at fault and the help, on standard error
    Drawn,
    /// One a line, as `file:line:column: error[CODE]: message`
    Short,
    /// An array of objects
    Json,
}

impl Check {
    pub fn run(&self, console: &Console) -> Outcome {
        if self.checksum && matches!(self.format, Format::Json) {
            return Err(Failure::Call(
                "`--checksum` would spoil the JSON; ask for them one at a time".into(),
            ));
        }
        let found = match packs::compile(&packs::open(&self.packs)?) {
            Ok(content) => {
                if self.checksum {
                    console.result(format!("{:016x}", content.checksum()));
                }
                vec![content.warnings().clone(), content.check_languages()]
            }
            Err(mistakes) => vec![mistakes],
        };
        let (reports, errors) =
            (found.iter().flat_map(Diagnostics::iter), found.iter().map(Diagnostics::errors).sum::<usize>());
        match self.format {
            Format::Drawn => {
                found.iter().for_each(|found| console.diagnostics(found));
                let warnings: usize = found.iter().map(Diagnostics::warnings).sum();
                console.remark(format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")));
            }
            Format::Short => reports.for_each(|report| console.result(report.short())),
            Format::Json => console.json(&reports.map(as_json).collect()),
        }
        Failure::reported_if(errors > 0)
    }
}

fn as_json(report: Report) -> Value {
    let place = report.location();
    let place = place.as_ref();
    json!({
        "severity": if report.is_error() { "error" } else { "warning" },
        "code": report.code(),
        "message": report.message(),
        "mends": report.mends().collect::<Vec<_>>(),
        "file": place.map(|place| &place.path),
        "line": place.map(|place| place.line),
        "column": place.map(|place| place.column),
        "end_line": place.map(|place| place.end_line),
        "end_column": place.map(|place| place.end_column),
    })
}
