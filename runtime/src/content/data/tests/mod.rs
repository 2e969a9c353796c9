//! Loads packs from memory against tables that are sketched in a line each.

mod cells;
mod encodings;
mod forms;
mod identities;
mod seating;

use fief_lang::program::{ColumnOutline, Outline, PackId, TableOutline};
use fief_lang::source::{Sources, Span};
use fief_stdlib::calendar::Date;
use fief_store::{
    Bounds, Column, ColumnId, Entity, Enum, EnumId, Link, Relation, Shape, Table, TableId, TableKind,
    ValueType, Variable,
};

use super::{StartingData, read};
use crate::content::pack::Pack;
use crate::content::pack::gather;
use crate::types::Diagnostics;

const MOST_ROWS: u32 = 1000;

/// A table is `Name WORD…: column TYPE WORD…, …`. The word `later` gives either to the second pack,
/// and `keyed by` makes keys of the first column.
fn outline(tables: &[&str], span: Span) -> Outline {
    let mut outline = Outline::default();
    let members = ["coptic", "old_norse"].map(Into::into).into();
    outline.schema.enums.push(Enum { name: "Faith".into(), members });
    let (owner, shape) = (Some(TableId(0)), Shape::Single(ValueType::Flag));
    outline.schema.variables.push(Variable {
        name: "era".into(),
        owner,
        shape,
        bounds: Bounds::None,
        was: None,
    });
    let table_named = |name| tables.iter().position(|line| line.split([' ', ':']).next() == Some(name));
    for (index, line) in tables.iter().enumerate() {
        let (head, columns) = line.split_once(':').unwrap();
        let head: Vec<_> = head.split(' ').collect();
        let first = outline.columns.len();
        for column in columns.split(',') {
            let words: Vec<_> = column.split_whitespace().collect();
            let ty = match words[1].trim_end_matches('?') {
                "int" => ValueType::Int,
                "num" => ValueType::Num,
                "flag" => ValueType::Flag,
                "date" => ValueType::Date,
                "text" => ValueType::Text,
                "Faith" => ValueType::Enum(EnumId(0)),
                target => ValueType::Entity(TableId::new(table_named(target).unwrap())),
            };
            let link = Link {
                optional: words[1].ends_with('?'),
                on_removal: None,
                collection: None,
                indexed: false,
            };
            outline.schema.columns.push(Column {
                name: words[0].into(),
                table: TableId::new(index),
                ty,
                bounds: if words.contains(&"0..9") { Bounds::Int(0, 9) } else { Bounds::None },
                link: matches!(ty, ValueType::Entity(_)).then_some(link),
                was: words.iter().find_map(|word| word.strip_prefix("was=")).map(Into::into),
            });
            let pack = PackId(words.contains(&"later").into());
            outline.columns.push(ColumnOutline { span, pack, has_default: words.contains(&"default") });
        }
        let (from, to) = (ColumnId::new(first), ColumnId::new(first + 1));
        outline.schema.tables.push(Table {
            name: head[0].into(),
            kind: match head.get(1) {
                Some(&"relation") => {
                    TableKind::Relation(Relation { from, to, symmetric: head.contains(&"between") })
                }
                Some(&"archive") => TableKind::Archive { of: TableId(0) },
                _ => TableKind::Plain,
            },
            columns: (first..outline.columns.len()).map(ColumnId::new).collect(),
            keyed: head.contains(&"keyed"),
            dynamic: false,
            grouped_by: None,
            archive: None,
        });
        let rows = head.iter().find_map(|word| word.strip_prefix("rows=")?.parse().ok()).unwrap_or(0);
        outline.tables.push(TableOutline {
            span,
            pack: PackId(head.contains(&"later").into()),
            rows,
            keyed_by: head.contains(&"by").then_some(from),
        });
    }
    outline
}

struct Loaded {
    outline: Outline,
    data: StartingData,
    reports: Vec<String>,
}

/// The packs are `base` and `mod`. A file is in `data/`, and a CSV file unless it has an extension.
fn load<Bytes: AsRef<[u8]>>(tables: &[&str], packs: &[&[(&str, Bytes)]]) -> Loaded {
    let file = |(name, bytes): &(&str, Bytes)| {
        (
            if name.contains('.') { name.to_string() } else { format!("data/{name}.csv") },
            bytes.as_ref().to_vec(),
        )
    };
    let packs: Vec<_> = packs
        .iter()
        .zip(["base", "mod"])
        .map(|(files, name)| Pack::from_files(name, files.iter().map(file)))
        .collect();
    let mut sources = Sources::default();
    let outline = outline(tables, Span { file: sources.add("a.fief", "table"), start: 0, end: 5 });
    let (packs, mut found) = gather(&packs, &crate::types::LoadLimits::default(), &mut sources);
    let (data, more) = read(&outline, &packs, MOST_ROWS, &mut sources);
    found.extend(more);
    let all = Diagnostics::new(found, &sources);
    assert!(all.iter().all(|report| report.draw(false).contains(&report.location().unwrap().path)));
    let reports = all.iter().map(|report| report.short().replacen("base/data/", "", 1)).collect();
    Loaded { outline, data, reports }
}

/// Loads one file, `T.csv`.
fn load_one(table: &str, bytes: impl AsRef<[u8]>) -> Loaded {
    load(&[table], &[&[("T", bytes)]])
}

impl Loaded {
    /// Each row as its key and its cells, with `_` for one that is not given and `@` before a seat.
    fn rows(&self, table: usize) -> Vec<String> {
        let (schema, data) = (&self.outline.schema, &self.data.tables[table]);
        let cell = |id: ColumnId, seat| {
            let word = data.columns.iter().find(|column| column.column == id)?.get(seat)?;
            Some(match schema[id].ty {
                ValueType::Int | ValueType::Flag => (word as i64).to_string(),
                ValueType::Num => f64::from_bits(word).to_string(),
                ValueType::Date => Date::from_word(word).printed(Default::default()).to_string(),
                ValueType::Duration => unreachable!("no column holds one"),
                ValueType::Text => self.data.texts[word as usize].to_string(),
                ValueType::Enum(id) => schema[id].members[word as usize].to_string(),
                ValueType::Entity(_) if word == 0 => "nobody".into(),
                ValueType::Entity(_) => format!("@{}", Entity(word).seat().0),
            })
        };
        let row = |seat| {
            let cells = schema.tables[table].columns.iter().map(|&id| cell(id, seat).unwrap_or("_".into()));
            data.keys
                .get(seat)
                .map(|key| key.to_string())
                .into_iter()
                .chain(cells)
                .collect::<Vec<_>>()
                .join("|")
        };
        (0..data.rows as usize).map(row).collect()
    }

    #[track_caller]
    fn clean_rows(&self, table: usize) -> Vec<String> {
        assert_eq!(self.reports, [""; 0]);
        self.rows(table)
    }
}
