//! `keys.lock`: every key that a pack has ever given out.

use std::collections::BTreeMap;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Span};
use smol_str::SmolStr;

use super::BAD_REGISTER;

const PREAMBLE: &str =
    "# The key register, which `fief keys` writes. Keep it with the pack, and do not edit it.\n";
const FORMAT: &str = "format";
/// The latest format. Every earlier one must still be read.
const VERSION: u32 = 2;
/// Format 1 lacks the last column, and is still written where no key was renamed.
const HEADER: [&str; 7] = ["table", "key", "state", "stem", "name", "centre", "now"];

/// By table, and then by key.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Register(pub BTreeMap<SmolStr, BTreeMap<SmolStr, Record>>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    pub state: State,
    /// The short form of the name that its row had when the key was first seen.
    pub stem: SmolStr,
    /// Its row's, when last seen.
    pub name: SmolStr,
    pub centre: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum State {
    Live,
    Retired,
    /// With the key that its row has now, or had last.
    Renamed(SmolStr),
}

fn header(version: u32) -> &'static [&'static str] {
    &HEADER[..if version == 1 { 6 } else { 7 }]
}

impl Register {
    pub fn read(file: FileId, text: &str) -> Result<Register, Diagnostic> {
        let mut reader = csv::ReaderBuilder::new();
        let reader =
            reader.has_headers(false).flexible(true).comment(Some(b'#')).from_reader(text.as_bytes());
        let (mut register, mut lines, mut format) = (Register::default(), 0, VERSION);
        let error = |message: String, after: usize| {
            // The reader's position is that of the comments and blank lines before a row.
            let skipped =
                text[after..].split_inclusive('\n').take_while(|line| line.starts_with(['#', '\n']));
            let start = after + skipped.map(str::len).sum::<usize>();
            let end = text[start..].find('\n').map_or(text.len(), |length| start + length);
            Diagnostic::error(BAD_REGISTER, message)
                .label(Span { file, start: start as u32, end: end as u32 }, "this line")
        };
        let damaged = |at| {
            error("the key register is damaged".into(), at)
                .help("take the file back from version control; after a merge, keep the lines of both sides")
        };
        for row in reader.into_records().flatten() {
            let (cells, at): (Vec<&str>, _) =
                (row.iter().collect(), row.position().map_or(0, |position| position.byte() as usize));
            lines += 1;
            match (lines, &cells[..]) {
                (1, [FORMAT, version]) if let Ok(version @ 1..=VERSION) = version.parse() => format = version,
                (1, [FORMAT, version]) if version.parse().is_ok_and(|version: u32| version > VERSION) => {
                    return Err(error(format!("the key register has the newer format {version}"), at)
                        .help("use a later release of Fief"));
                }
                (2, cells) if cells == header(format) => {}
                // After a merge, lines of both formats may stand together.
                (3.., &[table, key, state, stem, name, centre, ref now @ ..]) => {
                    let state = match (state, now) {
                        ("live", [] | [""]) => State::Live,
                        ("retired", [] | [""]) => State::Retired,
                        ("renamed", &[now]) if !now.is_empty() => State::Renamed(now.into()),
                        _ => return Err(damaged(at)),
                    };
                    let centre = centre
                        .split_whitespace()
                        .map(str::parse)
                        .collect::<Result<_, _>>()
                        .map_err(|_| damaged(at))?;
                    let record = Record { state, stem: stem.into(), name: name.into(), centre };
                    if register.0.entry(table.into()).or_default().insert(key.into(), record).is_some() {
                        return Err(error(format!("the key register has `{key}` twice"), at)
                            .help("keep one of the two lines"));
                    }
                }
                _ => return Err(damaged(at)),
            }
        }
        if lines < 2 { Err(damaged(0)) } else { Ok(register) }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(PREAMBLE.as_bytes().to_vec());
        let has_renames = self.0.keys().any(|table| self.renamed(table).next().is_some());
        let version = if has_renames { VERSION } else { 1 };
        // Writing to memory cannot fail.
        let _ = writer.write_record([FORMAT, &version.to_string()]).and(writer.write_record(header(version)));
        for (table, records) in &self.0 {
            for (key, Record { state, stem, name, centre }) in records {
                let centre: Vec<String> = centre.iter().map(|coordinate| format!("{coordinate:?}")).collect();
                let (state, now) = match state {
                    State::Live => ("live", ""),
                    State::Retired => ("retired", ""),
                    State::Renamed(now) => ("renamed", now.as_str()),
                };
                let cells = [&**table, key, state, stem, name, &centre.join(" "), now];
                let _ = writer.write_record(&cells[..header(version).len()]);
            }
        }
        writer.into_inner().unwrap_or_default()
    }

    /// The same records under other names of their tables. Where two names become one, so do their records.
    pub fn with_table_names(&self, rename: impl Fn(&SmolStr) -> SmolStr) -> Register {
        let mut renamed = Register::default();
        for (table, records) in &self.0 {
            renamed.0.entry(rename(table)).or_default().extend(records.clone());
        }
        renamed
    }

    pub fn retired(&self, table: &str) -> impl Iterator<Item = &SmolStr> {
        let records = self.0.get(table).into_iter().flatten();
        records.filter(|(_, record)| record.state == State::Retired).map(|(key, _)| key)
    }

    /// Each former key, with the one that took its place.
    pub fn renamed(&self, table: &str) -> impl Iterator<Item = (&SmolStr, &SmolStr)> {
        self.0.get(table).into_iter().flatten().filter_map(|(key, record)| match &record.state {
            State::Renamed(now) => Some((key, now)),
            _ => None,
        })
    }
}
