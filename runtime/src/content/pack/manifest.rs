//! `pack.toml`.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Sources, Span};
use fief_stdlib::calendar::Calendar;
use smol_str::SmolStr;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{BAD_SETTING, BAD_TOML, UNKNOWN_SETTING, add_source};

const SETTINGS: [&str; 9] =
    ["name", "version", "start", "months", "seed", "depends", "translate", "keys", "data"];

type Value<'a> = Spanned<DeValue<'a>>;

/// A table's name, where that is written, and the columns that place its rows.
pub(crate) type Centre = (String, Span, Vec<(String, Span)>);

#[derive(Default)]
pub(super) struct Manifest {
    pub name: Option<SmolStr>,
    pub version: Option<SmolStr>,
    /// As it is written, since what it means depends on the calendar of all packs.
    pub start: Option<(String, Span)>,
    pub months: Option<(Calendar, Span)>,
    pub seed: Option<u64>,
    pub depends: Vec<(String, Span)>,
    pub translate: Vec<(String, Span)>,
    pub centres: Vec<Centre>,
    /// What stands under `[data]`.
    pub format: Format,
    pub table_formats: Vec<TableFormat>,
}

/// How a data file is to be read. Each setting comes with its place in the manifest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Format {
    pub encoding: Option<(&'static Encoding, Span)>,
    /// The headings of a file that has no header.
    pub columns: Option<Vec<(SmolStr, Span)>>,
}

/// What stands under `[data.Table]`.
pub(super) struct TableFormat {
    pub table: String,
    pub span: Span,
    pub format: Format,
}

impl Format {
    /// That of a file without a byte-order mark.
    pub fn encoding(&self) -> &'static Encoding {
        self.encoding.map_or(UTF_8, |(encoding, _)| encoding)
    }
}

impl Manifest {
    pub fn read(path: &str, bytes: &[u8], sources: &mut Sources, found: &mut Vec<Diagnostic>) -> Manifest {
        match add_source(path, bytes, sources) {
            Ok(file) => Reader { file, text: &sources.file(file).text, found }.manifest(),
            Err(error) => {
                found.push(error);
                Manifest::default()
            }
        }
    }
}

struct Reader<'a> {
    file: FileId,
    text: &'a str,
    found: &'a mut Vec<Diagnostic>,
}

impl Reader<'_> {
    fn manifest(&mut self) -> Manifest {
        let mut manifest = Manifest::default();
        let table = match DeTable::parse(self.text) {
            Ok(table) => table.into_inner(),
            Err(error) => {
                self.not_toml(&error);
                return manifest;
            }
        };
        for (key, value) in table.iter() {
            match key.get_ref().as_ref() {
                "name" => manifest.name = self.name(value),
                "version" => manifest.version = self.version(value),
                "start" => manifest.start = Some(self.start(value)),
                "months" => manifest.months = self.months(value),
                "seed" => manifest.seed = self.seed(value),
                "depends" => manifest.depends = self.texts(value, "depends", "paths", r#"["../base"]"#),
                "translate" => {
                    manifest.translate = self.texts(value, "translate", "clauses", r#"["tooltip"]"#)
                }
                "keys" => manifest.centres = self.keys(value),
                "data" => self.data(value, &mut manifest),
                other => self.unknown(other, key.span(), value, &SETTINGS),
            }
        }
        manifest
    }

    fn span(&self, range: Range<usize>) -> Span {
        let offset = |at| self.text.floor_char_boundary(at) as u32;
        Span { file: self.file, start: offset(range.start), end: offset(range.end) }
    }

    fn not_toml(&mut self, error: &toml::de::Error) {
        let span = self.span(error.span().unwrap_or_default());
        let line_start = self.text[..span.start as usize].rfind('\n').map_or(0, |at| at + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        let help = if line.contains(['“', '”', '‘', '’', '„']) {
            "use straight quotes, as in `name = \"base\"`"
        } else if line.contains(['\u{a0}', '\u{200b}', '\u{202f}']) {
            "this line has a no-break or invisible space, as copied text often does; type it again"
        } else if line.contains('\\') {
            "write paths with `/`, as in `depends = [\"../base\"]`"
        } else if line.trim_start().starts_with("start") {
            "write a day of the calendar, as in `start = 1444-11-11`; one that is not Gregorian, or before the year 0, goes in quotes"
        } else {
            "write each setting once, on a line of its own, with text in quotes: `name = \"base\"`"
        };
        let message = format!("this is not valid TOML: {}", error.message().replace('\n', "; "));
        self.found.push(Diagnostic::error(BAD_TOML, message).label(span, "here").help(help));
    }

    fn wrong(&mut self, value: &Value, message: String, example: &str) {
        let error = Diagnostic::error(BAD_SETTING, message).label(self.span(value.span()), "this value");
        self.found.push(error.help(format!("write it as in `{example}`")));
    }

    fn unknown(&mut self, name: &str, at: Range<usize>, value: &Value, known: &[&'static str]) {
        let warning = Diagnostic::warning(UNKNOWN_SETTING, format!("there is no setting `{name}` here"))
            .did_you_mean(name, known.iter().copied())
            .label(self.span(at), "this has no effect");
        self.found.push(if name == "encoding" {
            warning.help("put it under the heading `[data]`")
        } else if name == "columns" {
            warning.help("put it under a table's own heading, such as `[data.Town]`")
        } else if SETTINGS.contains(&name) || value.get_ref().is_table() {
            warning.help("a pack's own settings go at the top, above any `[heading]`")
        } else {
            warning.help(format!("the settings here are: {}", known.join(", ")))
        });
    }

    fn name(&mut self, value: &Value) -> Option<SmolStr> {
        let name = value.get_ref().as_str().map(str::trim).filter(|name| !name.is_empty());
        if name.is_none() {
            self.wrong(value, "`name` must be a name in quotes".into(), "name = \"base\"");
        }
        name.map(SmolStr::new)
    }

    fn version(&mut self, value: &Value) -> Option<SmolStr> {
        match value.get_ref() {
            DeValue::String(text) => Some(text.trim().into()),
            // As written, since `1.10` is not `1.1`.
            DeValue::Integer(_) | DeValue::Float(_) => self.text.get(value.span()).map(SmolStr::new),
            _ => {
                self.wrong(value, "`version` must be text or a number".into(), "version = \"1.2.0\"");
                None
            }
        }
    }

    fn start(&mut self, value: &Value) -> (String, Span) {
        let written = value.get_ref().as_str().or(self.text.get(value.span())).unwrap_or_default().trim();
        (written.into(), self.span(value.span()))
    }

    fn months(&mut self, value: &Value) -> Option<(Calendar, Span)> {
        let days = |item: &Value| {
            item.get_ref().as_integer().and_then(|days| u8::from_str_radix(days.as_str(), days.radix()).ok())
        };
        let lengths: Option<Vec<u8>> =
            value.get_ref().as_array().and_then(|items| items.iter().map(days).collect());
        let calendar = lengths.and_then(|lengths| Calendar::of_months(&lengths));
        if calendar.is_none() {
            let message = format!(
                "`months` must list the days of each month: 1 to {0} months, of 1 to {0} days",
                Calendar::MOST
            );
            self.wrong(value, message, "months = [30, 30, 30, 30]");
        }
        Some((calendar?, self.span(value.span())))
    }

    fn seed(&mut self, value: &Value) -> Option<u64> {
        let seed = match value.get_ref() {
            DeValue::Integer(integer) => u64::from_str_radix(integer.as_str(), integer.radix()).ok(),
            DeValue::String(digits) => digits.trim().parse().ok(),
            _ => None,
        };
        if seed.is_none() {
            self.wrong(value, format!("`seed` must be a whole number from 0 to {}", u64::MAX), "seed = 7");
        }
        seed
    }

    fn texts(&mut self, value: &Value, setting: &str, what: &str, example: &str) -> Vec<(String, Span)> {
        let mut texts = vec![];
        // One text alone can only mean a list of one.
        for item in value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| items) {
            match item.get_ref().as_str().map(str::trim).filter(|text| !text.is_empty()) {
                Some(text) => texts.push((text.to_owned(), self.span(item.span()))),
                None => {
                    let message = format!("`{setting}` must be a list of {what} in quotes");
                    self.wrong(item, message, &format!("{setting} = {example}"));
                }
            }
        }
        texts
    }

    fn section<'v, 't>(&mut self, value: &'v Value<'t>) -> Option<&'v DeTable<'t>> {
        let table = value.get_ref().as_table();
        if table.is_none() {
            self.wrong(value, "`keys` must have a heading for each table".into(), "[keys.Location]");
        }
        table
    }

    fn keys(&mut self, value: &Value) -> Vec<Centre> {
        const CENTRE: &str = r#"["lon", "lat"]"#;
        let mut centres = vec![];
        for (name, table) in self.section(value).into_iter().flatten() {
            for (key, value) in self.section(table).into_iter().flatten() {
                if key.get_ref() != "centre" {
                    self.unknown(key.get_ref(), key.span(), value, &["centre"]);
                } else if value.get_ref().as_array().is_some_and(|columns| columns.is_empty()) {
                    self.wrong(value, "`centre` must name a column".into(), &format!("centre = {CENTRE}"));
                } else {
                    let columns = self.texts(value, "centre", "column names", CENTRE);
                    centres.push((name.get_ref().to_string(), self.span(name.span()), columns));
                }
            }
        }
        centres
    }

    fn data(&mut self, value: &Value, manifest: &mut Manifest) {
        let Some(section) = value.get_ref().as_table() else {
            return self.wrong(value, "`data` must be a heading".into(), "[data]");
        };
        for (key, value) in section {
            match (key.get_ref().as_ref(), value.get_ref().as_table()) {
                (table, Some(settings)) => {
                    let format = self.format(settings);
                    let span = self.span(key.span());
                    manifest.table_formats.push(TableFormat { table: table.into(), span, format });
                }
                ("encoding", None) => manifest.format.encoding = self.encoding(value),
                (other, None) => self.unknown(other, key.span(), value, &["encoding"]),
            }
        }
    }

    fn format(&mut self, settings: &DeTable) -> Format {
        let mut format = Format::default();
        for (key, value) in settings {
            match key.get_ref().as_ref() {
                "encoding" => format.encoding = self.encoding(value),
                "columns" => format.columns = self.columns(value),
                other => self.unknown(other, key.span(), value, &["encoding", "columns"]),
            }
        }
        format
    }

    fn encoding(&mut self, value: &Value) -> Option<(&'static Encoding, Span)> {
        let label = value.get_ref().as_str();
        let encoding = label.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        if encoding.is_none() {
            let message = match label {
                Some(label) => format!("there is no encoding `{label}`"),
                None => "`encoding` must be a name in quotes".into(),
            };
            self.wrong(value, message, "encoding = \"windows-1252\"");
        }
        Some((encoding?, self.span(value.span())))
    }

    /// An empty name stands for a column that is not read.
    fn columns(&mut self, value: &Value) -> Option<Vec<(SmolStr, Span)>> {
        let named =
            |item: &Value| Some((SmolStr::new(item.get_ref().as_str()?.trim()), self.span(item.span())));
        let columns = value.get_ref().as_array().and_then(|items| items.iter().map(named).collect());
        let columns = columns.filter(|columns: &Vec<_>| columns.iter().any(|(name, _)| !name.is_empty()));
        if columns.is_none() {
            let message = "`columns` must be a list of column names in quotes".into();
            self.wrong(value, message, r#"columns = ["name", "people"]"#);
        }
        columns
    }
}
