//! Each edit that a help suggests compiles, and means what was meant.
//!
//! The files in `helps/` hold cases, parted by blank lines. A case is a script that is added to [`WORLD`], with
//! each stretch that is to be edited in `«»`, and then these lines:
//!
//! - `help:` words that one of its helps must have.
//! - `edit:` what takes the place of each stretch, parted by `¦`. By default it is the first thing that the help quotes.
//! - `holds:` what is true of the edited script after a day. It may be left out.
//!
//! A further `help:` tries another edit of the same script.

use fief::{Content, Diagnostics, Pack, Settings, World};
use fief_tests::workloads::printed;

const WORLD: &str = r#"
enum Faith { old, new }
table Town keyed { name: text, people: int = 100, gold: num = 10, faith: Faith, liege: Town?, port: flag, founded: date = 0900-01-01 }
table Army dynamic rows 2 { home: Town as armies = Town.york, size: int = 5, foe: Town? }
var n: int
var x: num
var ok: flag
fn Town.pay(sum: num) { gold -= sum }
fn Town.take -> int { gold += 1; return 7 }
fn Town.lord = liege
"#;
const TOWNS: &str = "key,name,liege\nyork,York,\nhull,Hull,york\n6th,Sixth,\n";

/// Starts a pack that depends on the first.
const NEXT_PACK: &str = "# next pack\n";

fn load(script: &str) -> Result<Content, Diagnostics> {
    let script = format!("{WORLD}{script}");
    let pack = |(number, script): (usize, &str)| {
        let other = if number == 0 { ("data/Town.csv", TOWNS) } else { ("pack.toml", "depends = ['p0']") };
        Pack::from_files(
            &format!("p{number}"),
            [("a.fief", script), other].map(|(path, text)| (path.into(), text.into())),
        )
    };
    Content::load(&script.split(NEXT_PACK).enumerate().map(pack).collect::<Vec<_>>())
}

struct TestAction<'a> {
    help: &'a str,
    edit: Option<&'a str>,
    holds: Option<&'a str>,
}

impl TestAction<'_> {
    fn run(&self, script: &str) -> Result<(), String> {
        let found =
            load(&script.replace(['«', '»'], "")).map_or_else(|errors| errors, |it| it.warnings().clone());
        let is_helped =
            |report: &fief::Report| report.mends().chain([report.message()]).any(|it| it.contains(self.help));
        let code = found.iter().find(is_helped).ok_or(format!("there is no such help in:\n{found}"))?.code();

        let edit = self.edit.or(self.help.split('`').nth(1)).ok_or("the case has no edit")?;
        let mut edits = edit.split('¦').map(|edit| edit.trim().replace("\\n", "\n"));
        let pieces = script.split(['«', '»']).enumerate();
        let edited: String = pieces
            .map(|(at, piece)| if at % 2 == 0 { piece.into() } else { edits.next().unwrap() })
            .collect();
        let content = load(&edited).map_err(|errors| format!("the edit does not compile:\n{errors}"))?;
        if content.warnings().iter().any(|warning| warning.code() == code) {
            return Err(format!("the edit still draws {code}"));
        }
        let mut world = World::new(&content, &Settings::default()).unwrap();
        world.step();
        match self.holds.filter(|holds| printed(&mut world, holds) != "true") {
            Some(holds) => Err(format!("`{holds}` does not hold")),
            None => Ok(()),
        }
    }
}

fn try_all(cases: &str) {
    let (cases, mut failures) = (cases.replace('\r', ""), vec![]);
    for case in cases.split("\n\n") {
        let (mut script, mut trials) = (String::new(), Vec::<TestAction>::new());
        for line in case.lines() {
            match (line.split_once(':').map(|(word, rest)| (word, rest.trim())), trials.last_mut()) {
                (Some(("help", help)), _) => trials.push(TestAction { help, edit: None, holds: None }),
                (Some(("edit", edit)), Some(test)) => test.edit = Some(edit),
                (Some(("holds", holds)), Some(test)) => test.holds = Some(holds),
                _ => script += &format!("{line}\n"),
            }
        }
        assert!(!trials.is_empty(), "{case}");
        let failure = |test: &TestAction| {
            test.run(&script).err().map(|why| format!("{script}help: {}\n{why}\n", test.help))
        };
        failures.extend(trials.iter().filter_map(failure));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn for_syntax() {
    try_all(include_str!("helps/syntax.txt"));
}

#[test]
fn for_declarations() {
    try_all(include_str!("helps/declarations.txt"));
}

#[test]
fn for_values_and_statements() {
    try_all(include_str!("helps/bodies.txt"));
}

#[test]
fn for_guards() {
    try_all(include_str!("helps/guards.txt"));
}

#[test]
fn a_help_that_would_mislead_is_not_given() {
    for (script, misleading) in [
        ("rule r for Town { people *= 0.9 }", "round(0.9)"),
        ("rule r for Town { people += 0.3 }", "round("),
        ("rule r for Town { people /= 2.5 }", "div"),
        ("rule r for Town { liege.gold += 1 }", "?? value"),
        ("rule r for Town { liege.pay(1) }", "?? value"),
        ("event story.1 { }", "digit"),
        ("rule r for Town { for i in 1..3 { gold += 1 } }", "`i.`"),
        ("fn Town.f { liege.gold = 1 }", "`when"),
        ("event e for Town { do { liege.gold = 1 } }", "`when"),
        ("event e for Army { }\nrule r for Town { fire e }", "on self"),
        ("event e { option a \"A\" { } }", "asks self"),
        ("rule r { n = 3 days }", "`today + 3 days`"),
        ("rule r { if 1 < n < 3 { } }", ".."),
        ("rule r { if n =< 3 { } }", "=="),
        ("rule r { if n =! 3 { } }", "=="),
        ("fn f => 1", ">="),
        ("var g: in", "another name"),
        ("rule r { n = 1 if ok }", "line break"),
        ("# next pack\nvar n: int", "override"),
        ("fn f = later\n# next pack\nconst later = 1", "depends"),
    ] {
        let errors = load(script).err().expect(script);
        let mut helps = errors.iter().flat_map(|report| report.mends());
        assert!(!helps.any(|help| help.contains(misleading)), "{script}\n{errors}");
    }
}
