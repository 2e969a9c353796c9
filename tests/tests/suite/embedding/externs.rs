//! `extern`, and what routines can read and write.

use fief::{Error, Host, Uses};
use fief_tests::workloads::printed;

use super::hosted;
use crate::call::{Folder, project};

const PACK: &str = r#"
table Town rows 2 { sun: num }
extern fn sunshine(lat: num) -> num = 0.5
extern fn tide -> int
extern effect Town.ring(news: text, times: int)
rule shine for Town { sun = sunshine(seat) }
event feast for Town on demand { do { ring("sun {sun}", 2); log "feast" } }
"#;

#[test]
fn the_tools_run_stand_ins_and_show_effects() {
    let golden = "golden \"g\" { advance 1 day; fire feast on Town[1]; Town[0].ring(\"last\", 1) }\n";
    let folder = Folder::with(&[("p/a.fief", &format!("{PACK}{golden}"))]);
    folder.fief(&["test", "p", "--bless"]).succeeds();
    let shown = folder.read("p/golden/g.txt");
    let places = [
        "feast on Town[1]",
        "calls ring(Town[1], \"sun 0.5\", 2)",
        "02 feast",
        "calls ring(Town[0], \"last\", 1)",
    ];
    assert!(places.map(|text| shown.find(text).unwrap_or_else(|| panic!("{text} in {shown}"))).is_sorted());
    let answer = folder.fief_with_input(&["repl", "p"], "fn more = sunshine(1) + tide\nmore\n");
    assert!(
        answer.stdout == "0.5\n" && answer.stderr.contains("only the game has this routine"),
        "{}",
        answer.stderr
    );
    folder.write("mod.fief", "override fn sunshine(lat: num) -> num = 1\nconst NOON = tide\n");
    folder.fief(&["check", "p", "mod.fief"]).fails(1, &["H004", "NOON"]);
    let game = project("runtime/examples/game/pack");
    ["check", "test", "repl"]
        .iter()
        .for_each(|command| _ = folder.fief(&[command, game.to_str().unwrap()]).succeeds());
}

#[test]
fn a_game_must_have_each_routine_as_it_is_declared() -> Result<(), Error> {
    let sunshine = |header| {
        Host::new().function(header, Uses::new(), |call| call.result::<f64>().map(|result| result.fill(9.0)))
    };
    let errors = hosted(PACK, &sunshine("sunshine(latitude: num) -> num")).err().unwrap().to_string();
    for expected in
        ["no routine `tide`", "no routine `Town.ring`", "write `extern fn sunshine(latitude: num) -> num`"]
    {
        assert!(errors.contains(expected), "{errors}");
    }
    let mut world = hosted(PACK, &sunshine("sunshine(lat: num) -> num").stand_ins())?;
    world.eval("fn own = sunshine(0); advance 1 day")?;
    assert_eq!(printed(&mut world, "Town[1].sun + own"), "18");
    Ok(())
}

#[test]
fn a_system_reads_collections_writes_links_and_joins_a_stage() -> Result<(), Error> {
    let script = r#"
        table Realm rows 2 { hottest: Town?, warmth: num, early: num }
        table Town rows 4 { realm: Realm as towns = Realm[seat mod 2], heat: num = seat }
        stage weather priority -1 { rule first for Realm { early = 1 } }
        rule later for Realm { early += warmth }"#;
    let uses = Uses::new().collection("towns", ["heat"]).writes(["hottest", "warmth"]).in_stage("weather");
    let host = Host::new()
        .system("survey for Realm", uses, |call| {
            let last: Vec<_> = call.members("towns")?.iter().map(|towns| towns.last().copied()).collect();
            let heats = call.read_members::<f64>("towns", "heat")?;
            assert!(call.read_members::<i64>("towns", "heat").is_err() && call.members("others").is_err());
            call.write::<f64>("warmth")?
                .iter_mut()
                .zip(heats)
                .for_each(|(sum, heats)| *sum = heats.iter().sum());
            call.write_entities("hottest", &last)
        })
        .function("roman(n: int) -> text", Uses::new(), |call| {
            call.result_texts(call.read::<i64>("n")?.iter().map(|&n| "I".repeat(n as usize)).collect())
        });
    let mut world = hosted(script, &host)?;
    world.step();
    let code = r#""{Realm[1].hottest} {Realm[1].early} {roman(3)} {roman(2) == "II"}""#;
    assert_eq!(world.value(code)?, "Town[3] 5 III true".into());
    assert_eq!(world.faults().len(), 0);
    Ok(())
}
