//! Each script in `mistakes/` ends a line with `#! CODE` for each diagnostic that points at it.

use super::{NEXT_PACK, compile};
use crate::check::codes;

const SCRIPTS: [(&str, &str); 12] = [
    ("schema", include_str!("mistakes/schema.fief")),
    ("names", include_str!("mistakes/names.fief")),
    ("constants", include_str!("mistakes/constants.fief")),
    ("types", include_str!("mistakes/types.fief")),
    ("statements", include_str!("mistakes/statements.fief")),
    ("guards", include_str!("mistakes/guards.fief")),
    ("rules", include_str!("mistakes/rules.fief")),
    ("events", include_str!("mistakes/events.fief")),
    ("mods", include_str!("mistakes/mods.fief")),
    ("namesakes", include_str!("mistakes/namesakes.fief")),
    ("renames", include_str!("mistakes/renames.fief")),
    ("traps", include_str!("mistakes/traps.fief")),
];

/// `pack:line code` for each mark.
fn marks(script: &str) -> Vec<String> {
    let mut marks = vec![];
    for (pack, text) in script.split(NEXT_PACK).enumerate() {
        for (line, text) in (1..).zip(text.lines()) {
            let codes = text.split_once("#! ").into_iter().flat_map(|(_, codes)| codes.split(' '));
            marks.extend(codes.map(|code| format!("pack{pack}.fief:{line} {code}")));
        }
    }
    marks
}

#[test]
fn each_mistake_gives_one_diagnostic_on_its_line() {
    for (name, script) in SCRIPTS {
        let compiled = compile(script);
        let found = compiled.diagnostics.iter().map(|diagnostic| {
            format!("{} {}", compiled.sources.place(diagnostic.span().unwrap()), diagnostic.code.0)
        });
        assert_eq!(found.collect::<Vec<_>>(), marks(script), "{name}: {:#?}", compiled.short());
    }
}

#[test]
fn diagnostics_are_drawn_for_a_designer() {
    for (name, script) in SCRIPTS {
        let compiled = compile(script);
        let drawn = compiled.diagnostics.iter().map(|diagnostic| diagnostic.draw(&compiled.sources, false));
        insta::assert_snapshot!(name, format!("{script}\n{}", drawn.collect::<Vec<_>>().join("\n")));
    }
}

#[test]
fn every_code_has_an_example() {
    let marks: Vec<_> = SCRIPTS.iter().flat_map(|(_, script)| marks(script)).collect();
    for code in codes::ALL {
        assert!(marks.iter().any(|mark| mark.ends_with(code.0)), "no example of {}", code.0);
    }
}

#[test]
fn a_script_with_any_line_missing_still_checks_to_the_end() {
    for (name, script) in SCRIPTS {
        let lines: Vec<_> = script.split_inclusive('\n').collect();
        for missing in 0..lines.len() {
            let compiled = compile(&[&lines[..missing], &lines[missing + 1..]].concat().concat());
            let all_placed = compiled.diagnostics.iter().all(|diagnostic| diagnostic.span().is_some());
            assert!(all_placed && !compiled.diagnostics.is_empty(), "{name} without line {missing}");
        }
    }
}
