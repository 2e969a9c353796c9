//! Fluent files: `fief texts`, their mistakes, and `:reload`.

use std::fs;

use fief::Content;

use super::base;
use crate::call::Folder;

const TALES: &str = r#"table Town rows 1 { gold: int }
event fair for Town every day { title "A fair"; do { log "The fair opens." } }
event flood for Town every day { title "A flood"; text "{gold} gold is lost."; do { log "It rains." } }
"#;

fn update(folder: &Folder) -> String {
    folder.fief(&["texts", "p", "--lang", "de"]).succeeds();
    let first = folder.read("p/text/de.ftl");
    folder.fief(&["texts", "p", "--lang", "de"]).succeeds();
    assert_eq!(folder.read("p/text/de.ftl"), first);
    first
}

/// Takes the `#` off each message.
fn translated(file: &str) -> String {
    let line = |line: &str| {
        line.strip_prefix("# ")
            .filter(|rest| !rest.starts_with("Source"))
            .map_or(line.into(), |rest| format!("{rest} (de)"))
    };
    file.lines().map(|it| line(it) + "\n").collect()
}

#[test]
fn an_update_marks_only_what_changed_and_loses_nothing() {
    let folder = Folder::with(&[("p/main.fief", TALES)]);
    let whole = format!("### By a translator\n\n# Her note\n{}", translated(&update(&folder)));
    folder.write("p/text/de.ftl", &whole);
    assert_eq!(update(&folder), whole);
    let check = || folder.fief(&["texts", "p", "--lang", "de", "--check"]);
    check().succeeds();

    folder.write(
        "p/main.fief",
        TALES
            .replace("A flood", "A great flood")
            .replace("log \"It rains.\"", "log \"Clouds.\"; log \"It rains.\""),
    );
    let answer = check();
    let listed: Vec<_> =
        answer.stdout.lines().map(|line| line.trim_end_matches(|it: char| it.is_ascii_hexdigit())).collect();
    assert_eq!(
        (answer.status, &listed[..2], listed.len()),
        (Some(1), &["missing: flood-log-", "stale: flood-titl"][..], 3)
    );
    assert!(update(&folder).contains("# Source: A great flood\n# Changed: delete this line once the translation fits again. It was: A flood\nflood-title = A flood (de)\n"));

    folder.write("p/main.fief", TALES.lines().take(2).collect::<Vec<_>>().join("\n"));
    let without = update(&folder);
    assert_eq!(
        (without.matches("# Unused").count(), without.matches("(de)").count()),
        (3, whole.matches("(de)").count())
    );
    assert_eq!(folder.fief(&["check", "p", "--format", "short"]).succeeds(), "");

    folder.write("p/main.fief", TALES);
    assert_eq!(update(&folder).trim_end(), whole.trim_end());
}

#[test]
fn an_update_keeps_a_files_form_and_leaves_a_broken_one_alone() {
    let folder = Folder::with(&[
        ("p/main.fief", TALES),
        ("p/text/de.ftl", "\u{feff}fair-title = Markt\r\n# Source: A flood\r\n# flood-title = Flu\r\n"),
    ]);
    let file = update(&folder);
    assert!(
        file.starts_with(
            "\u{feff}# Source: A fair\r\nfair-title = Markt\r\n# Source: A flood\r\n# flood-title = Flu\r\n"
        ),
        "{file}"
    );
    assert_eq!(
        (file.matches('\n').count(), file.matches("flood-title").count()),
        (file.matches("\r\n").count(), 1)
    );
    folder.write("p/text/de.ftl", "fair-title = { Markt");
    folder.fief(&["texts", "p", "--lang", "de"]).fails(1, &["de.ftl:1"]);
    assert_eq!(fs::read_to_string(folder.path("p/text/de.ftl")).unwrap(), "fair-title = { Markt");
}

#[test]
fn a_broken_or_hostile_file_has_an_error_at_its_line() {
    let doubling: String = (0..40).map(|n| format!("m{n} = {{ m{0} }}{{ m{0} }}\n", n + 1)).collect();
    let chain: String = (0..20_000).map(|n| format!("m{n} = {{ m{} }}\n", n + 1)).collect();
    let cases = [
        ("strike-title = { $name".into(), "2:", "not valid Fluent"),
        ("strike-title =\nstrike-text = a".into(), "2:", "not valid Fluent"),
        ("strike-title\u{a0}= a".into(), "2:13", "no-break"),
        ("strike-title = a\n\u{a0}b".into(), "3:1", "no-break"),
        ("strike-title = a\n  { $ruler-sx }".into(), "3:6", "did you mean `ruler-sex`"),
        ("strike-title = { a }\na = { strike-title }".into(), "3:7", "refers to itself"),
        ("strike-title = { name }".into(), "2:18", "has no `name`"),
        ("strike-title = a\nstrike-title = b".into(), "3:1", "twice"),
        (format!("strike-title = {{ m0 }}\n{doubling}m40 = ha"), "", "100 placeables"),
        (format!("strike-title = {{ m0 }}\n{chain}m20000 = ha"), "", "references lead to"),
        (format!("strike-title = {}", "{".repeat(100_000)), "2:", "braces"),
        (format!("strike-title = {{ {}", "F(".repeat(100_000)), "2:", "braces"),
        ("strike-title = { \"\\uжж\" }".into(), "2:", "digits"),
        ("strike-title = { NUMBER($gold, minimumFractionDigits: 99999999999) }".into(), "2:", "0 to 9"),
        ("strike-title = { 99999999999999999999999 ->\n *[one] a\n }".into(), "2:", "digits"),
    ];
    for (text, place, phrase) in cases {
        let found = Content::load(&[base(&[("text/de.ftl", &format!("# A file\n{text}"))])])
            .unwrap()
            .check_languages();
        let errors: Vec<String> =
            found.iter().filter(|report| report.is_error()).map(|report| report.short()).collect();
        let is_it = |error: &String| {
            error.starts_with(&format!("base/text/de.ftl:{place}")) && error.contains(phrase)
        };
        assert!(errors.iter().any(is_it), "{phrase}: {:?}", errors.first());
    }
}

#[test]
fn reload_picks_up_a_translation() {
    let folder = Folder::with(&[
        ("p/main.fief", TALES),
        ("p/text/de.ftl", "fair-title = Markt"),
        ("next.ftl", "fair-title = Messe"),
    ]);
    let mut repl = folder.command(&["repl", "p", "--lang", "de"]);
    let mut repl =
        repl.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let (mut typed, mut lines) = (
        repl.stdin.take().unwrap(),
        std::io::BufRead::lines(std::io::BufReader::new(repl.stdout.take().unwrap())),
    );
    let mut title_after = |line: &str| {
        std::io::Write::write_all(&mut typed, format!("{line}\npreview fair on Town[0]\n").as_bytes())
            .unwrap();
        lines.by_ref().map(Result::unwrap).find(|line| line.starts_with("  | ")).unwrap()
    };
    assert_eq!(title_after(""), "  | Markt");
    fs::rename(folder.path("next.ftl"), folder.path("p/text/de.ftl")).unwrap();
    assert_eq!(title_after(":reload"), "  | Messe");
    drop(typed);
    assert!(repl.wait().unwrap().success());
}
