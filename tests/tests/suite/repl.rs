//! The REPL, piped and at a terminal.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use fief::Session;
use fief_tests::workloads::world_of;

use crate::call::{Folder, project};

fn transcript(folder: &Folder, args: &[&str], input: &str) -> String {
    let input: String = input.lines().map(|line| format!("{}\n", line.trim())).collect();
    let answer = folder.fief_with_input(&[&["repl"], args].concat(), &input);
    format!("{input}-- results\n{}-- remarks\n{}-- status {:?}", answer.stdout, answer.stderr, answer.status)
}

fn realm() -> Folder {
    let folder = Folder::with(&[]);
    for name in ["pack.toml", "realm.fief", "data/Country.csv", "data/Town.csv", "data/Road.csv"] {
        folder.write(
            &format!("realm/{name}"),
            std::fs::read(project(&format!("tests/fixtures/realm/{name}"))).unwrap(),
        );
    }
    folder.write("old.save", std::fs::read(project("tests/fixtures/format_1.save")).unwrap());
    folder
}

#[test]
fn asking_and_changing() {
    let input = "let c = Country.castile\nfn Town.size = sum(p in pops: p.size)\nconst BIG = 100
        show t in Town where t.size > BIG: t, t.size\nfn Town.size = count(pops)\nTown.leon.size
        :inspect c\n:inspect Town.leon\n:inspect\n:choices
        c.gold = 1\nc.gold = 2; expect c.gold == 3\nc.gold\nif c.gold > 0 {\n\"rich\"\n}\nelse { \"poor\" }
        let p = spawn Pop { home: Town.leon }\nlet word = \"a{c.gold}\"\n:undo\np\nword\n:undo\nc.gold\n:undo
        c.glod\nrule r { }\n:inspect 3\n:sav\n:save\n:load nothing\n:help sqrt\n:tables
        :plot c.gold, era == \"\" for 20 days\n:plot c.name for 1 day\ntoday\n:save new.save\n:load old.save\nc.gold\nTown.leon.size";
    insta::assert_snapshot!(transcript(&realm(), &["realm", "--load", "old.save"], input));
}

#[test]
fn watching() {
    let folder = Folder::with(&[(
        "a.fief",
        "table Realm dynamic rows 2 { gold: num in 0..5000 = 100, heir: Realm? clear = Realm[1] }
table Pop rows 40_000 { realm: Realm? clear = Realm[seat mod 2], wealth: num = 10 }
var Realm.ill: flag
var Realm.debts: map<Realm, int>
rule earn for Pop {
  wealth = wealth * 2 + 1
  if seat > 5 { wealth -= 4 }
}
stage levy {
  rule tax for Pop { if exists(realm) { realm.gold += 0.125 } }
  rule dole for Pop { if exists(realm) and seat < 4 { realm.gold -= 3 } }
}
fn Realm.spend(sum: num) { gold -= sum }
event feast for Realm every 2 days { once; do { spend(7); ill = true for 1 day; debts[self] += 2 } }
event fall every 3 days { do { remove Realm[1] } }",
    )]);
    let input = ":watch Realm[0].gold\n:watch Pop[30_000].wealth\n:watch Realm[0].ill\n:watch Realm[0].debts
        :watch Realm[0].heir\n:watch Realm[1].debts[Realm[1]]\n:watch 1 + 1\n:watch Realm[9].gold
        advance 3 days\n:undo\nadvance 1 day\n:unwatch\nadvance 1 day";
    insta::assert_snapshot!(transcript(&folder, &["a.fief"], input));
}

#[test]
fn a_watch_changes_no_result() {
    let folder = Folder::with(&[]);
    let saved = |watch: &str| {
        folder.fief_with_input(&["repl"], &format!("{watch}\nadvance 35 days\n:save a.save\n")).succeeds();
        std::fs::read(folder.path("a.save")).unwrap()
    };
    assert!(
        saved("") == saved(":watch Country.egypt.gold\n:watch Location.cairo.price\n:watch Pop[5].people")
    );
}

#[test]
fn tables_line_up_and_are_cut() {
    let folder = Folder::with(&[
        ("p/a.fief", "table T { name: text, n: int }\ntable Pop rows 2_000_000 { n: int = seat }"),
        ("p/data/T.csv", "name,n\n東京,1\nLeón,2\n"),
    ]);
    let shown = folder
        .fief_with_input(&["repl", "p"], "show t in T\nshow p in Pop where p.n >= 10 order by p.n desc\n")
        .succeeds();
    let lines: Vec<&str> = shown.lines().collect();
    assert_eq!(lines[..5], ["name  n", "東京  1", "León  2", "n", "1999999"]);
    assert!(lines[54].starts_with("… and 1999940 more") && lines.len() == 55);
}

#[test]
fn a_save_alone_is_open_to_look_and_edit() {
    let folder = realm();
    let input = "Town.leon.x = 9\ncount(Town.leon.pops)\n:save new.save\n";
    assert_eq!(folder.fief_with_input(&["repl", "--load", "old.save"], input).succeeds(), "4\n");
    folder.fief(&["diff", "old.save", "new.save"]).fails(1, &["Town.leon.x: 1 -> 9"]);
}

#[test]
fn unfinished_input_is_an_error() {
    for input in ["if true {\n", "1 +", "max(1,\n2"] {
        realm().fief_with_input(&["repl", "realm"], input).fails(1, &["the input ends in the middle"]);
    }
}

#[test]
fn a_reload_keeps_the_world_and_a_broken_one_loses_nothing() {
    let folder = Folder::with(&[("p/one.fief", "var n: int\nrule add { n += 1 }")]);
    let mut fief = Command::new(env!("CARGO_BIN_EXE_fief-under-test"));
    let fief =
        fief.args(["repl", "p"]).current_dir(folder.path("")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut fief = fief.stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) =
        (fief.stdin.take().unwrap(), BufReader::new(fief.stdout.take().unwrap()).lines());
    let mut ask = |lines: &str| writeln!(input, "{lines}").map(|()| output.next().unwrap().unwrap()).unwrap();
    assert_eq!(ask("let word = \"n is\"\nfn told = n\nadvance 1 day\nn"), "1");
    std::fs::remove_file(folder.path("p/one.fief")).unwrap();
    folder.write("p/two.fief", "var n: int\nrule add { n += 2 }");
    assert_eq!(ask(":reload\nadvance 1 day\n\"{word} {told}\""), "n is 3");
    folder.write("p/two.fief", "var n: int\nrule add { n += }");
    assert_eq!(ask(":reload\nadvance 1 day\n\"{word} {told}\""), "n is 5");
    drop(input);
    assert_eq!(fief.wait().unwrap().code(), Some(1));
}

#[test]
fn completion_knows_types() {
    let script = "enum Good { grain, gems }\ntable Town rows 1 { gold: num, good: Good, twin: Town? }
        event fair(size: int) for Town { asks self; option hold \"a\" { }; option halt \"b\" { } }";
    let mut session = Session::new(world_of(&[script]));
    session.world().eval("let town = Town[0]").unwrap();
    for (typed, names) in [
        ("town.g", "gold good"),
        ("sum(t in Town where t.twin.tw", "twin"),
        ("sum(t in Town: t.gol", "gold"),
        ("if town.good == Good.", "gems grain"),
        ("for t in To", "Town"),
        ("log \"{tow", "town"),
        ("today.m", "month"),
        ("why fa", "fair"),
        ("choose f", "fair"),
        ("choose fair.h", "halt hold"),
        ("fire fair(s", "size"),
        ("advance until town.gol", "gold"),
        ("adv", "advance"),
    ] {
        assert_eq!(session.completions(typed).1.join(" "), names, "`{typed}`");
    }
}

#[test]
fn a_new_pack_passes_its_tests_and_overwrites_nothing() {
    let folder = Folder::with(&[]);
    folder.fief(&["new", "mine"]).succeeds();
    assert!(folder.fief(&["test", "mine"]).succeeds().ends_with("3 passed, 0 failed\n"));
    folder.fief(&["new", "mine"]).fails(2, &["there already"]);
}

#[test]
fn a_new_pack_has_a_name_that_windows_allows() {
    let folder = Folder::with(&[]);
    for (name, words) in [
        ("con", "name it `con_`"),
        ("AUX.v2/mine", "name it `AUX_.v2`"),
        ("why?", "`?`"),
        ("etc.", "ends in a point"),
    ] {
        folder.fief(&["new", name]).fails(2, &["Windows does not allow", words]);
    }
    assert_eq!(folder.names_in(""), [""; 0]);
    folder.fief(&["new", "mods/con_"]).succeeds();
}

#[cfg(unix)]
#[test]
fn at_a_terminal() -> Result<(), rexpect::error::Error> {
    let folder = realm();
    let start = || {
        let mut fief = Command::new(env!("CARGO_BIN_EXE_fief-under-test"));
        fief.args(["repl", "realm"]).current_dir(folder.path(""));
        fief.env("XDG_STATE_HOME", folder.path("state")).env("TERM", "xterm").env_remove("NO_COLOR");
        // The limit only turns a hang into a failure.
        rexpect::session::spawn_command(fief, Some(120_000))
    };
    // Keys are sent once the editor has taken over the terminal, which it shows by asking for bracketed paste.
    let say = |terminal: &mut rexpect::session::PtySession, keys: &str, answer: &str| {
        terminal.exp_string("\x1b[?2004h")?;
        terminal.send(keys).and_then(|_| terminal.flush())?;
        terminal.exp_string(answer)
    };
    let terminal = &mut start()?;
    say(terminal, "Town.val\t.na\t\r", "Valencia")?;
    say(terminal, ":insp\t Town.bil\t\r", "Bilbao")?;
    assert!(say(terminal, "if true {\r6 * 7\r}\r", "42")?.contains("\x1b[35mif\x1b[0m"));
    say(terminal, "half a line\x03", "\n")?;
    say(terminal, "control Country.castile; advance 1 year\r", "stopped on 1444-11-12 for a choice")?;
    terminal.exp_string("choose demand.refuse  \"Refuse\"")?;
    say(terminal, "choose demand.ref\t\r", "Castile refuses")?;
    say(terminal, "advance 8000 years\r", "1445-")?;
    terminal.send_control('c')?;
    terminal.exp_string("stopped on")?;
    say(terminal, "if today.year in 1445..9000 then 111 * 3 else 0\r", "333")?;
    say(terminal, "\x04", "unsaved changes")?;
    say(terminal, "\x04", "\n")?;
    terminal.exp_eof()?;
    say(&mut start()?, "\x1b[A", "1445").map(drop)
}

#[test]
fn help_finds_commands_built_ins_and_the_manual() {
    let folder = realm();
    for (word, start) in [
        ("undo", ":undo"),
        ("lerp", "lerp(a, b, t)"),
        ("when", "## Events"),
        ("rule", "## Rules"),
        ("saves", "# Saves"),
    ] {
        let help = folder.fief_with_input(&["repl", "realm"], &format!(":help {word}")).succeeds();
        assert!(help.starts_with(start), "{help}");
    }
}
