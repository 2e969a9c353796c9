//! No change to the packs moves a roll of a keyed entity.

use fief::{Content, Pack, Settings, World};
use fief_tests::workloads::printed;

const SCRIPT: &str = r#"
table Town keyed { luck: num = random(), rolls: int, fires: int, rebuilt: int, friend: Town? }
rule gamble for Town { rolls += roll(1, 1000) + 1000 * roll(1, 6) }
rule befriend for Town { friend = pick(t in Town where t.key < "n": 1 + t.luck) }
event blaze for Town every day {
  chance 9%
  do { fires += roll(1, 9) }
  asks self
  option rebuild "Rebuild" { rebuilt += roll(1, 50) }
  option leave "Leave it" { }
}"#;

const TOWNS: &str = "key\nbern\ncairo\nlima\noslo\nrome\n";

fn history(packs: &[&[(&str, &str)]]) -> String {
    let pack = |(number, files): (usize, &&[(&str, &str)])| {
        Pack::from_files(
            &format!("pack{number}"),
            files.iter().map(|&(name, text)| (name.to_string(), text.into())),
        )
    };
    let content = Content::load(&packs.iter().enumerate().map(pack).collect::<Vec<_>>()).unwrap();
    let towns = "[Town.bern, Town.cairo, Town.lima, Town.oslo, Town.rome]";
    let mut world = World::new(&content, &Settings::default()).unwrap();
    printed(
        &mut world,
        &format!("advance 200 days; show t in {towns}: t.luck, t.rolls, t.fires, t.rebuilt, t.friend"),
    )
}

#[test]
fn rules_events_mods_and_rows_change_no_roll() {
    let base = [("main.fief", SCRIPT), ("data/Town.csv", TOWNS)];
    let before = history(&[&base]);
    let more = "var noise: num\nrule early for Town priority -5 { noise += random() }\nevent omen for Town every day { chance 50%; do { noise += random() } }\n";
    let with_more = format!("{more}{SCRIPT}");
    assert_eq!(history(&[&[("main.fief", &with_more), base[1]]]), before);
    assert_eq!(history(&[&base, &[("mod.fief", more), ("data/Town.csv", "key\nzagreb\n")]]), before);
    assert_eq!(
        history(&[&[base[0], ("data/Town.csv", "key\nrome\nnantes\nlima\nbern\noslo\ncairo\n")]]),
        before
    );
    assert_ne!(history(&[&[base[0], base[1], ("pack.toml", "seed = 1")]]), before);
}
