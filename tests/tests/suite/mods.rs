//! Mods that know nothing of each other load together, and are told where they conflict.

use fief::{Content, Diagnostics, Pack, Session, Settings, World};
use fief_tests::workloads::printed;

use crate::call::Folder;

const BASE: &str = r#"
    enum Faith { old }
    table Land dynamic archived rows 2 { gold: int, faith: Faith }
    rule tax for Land every year { gold += 1 }
    event feast for Land on demand { asks self; option hold "Hold" { } }"#;

/// It declares one of every kind of name. `N` is the mod's own number.
const EVERY_KIND: &str = r#"
    const BONUS = N
    fn twice(n: int) = 2 * n + BONUS
    fn Land.worth = stock + cellar
    enum Grade { poor, fine }
    extend enum Faith { new }
    extend table Land { cellar: int = BONUS }
    table Ship dynamic archived grouped by port { port: Land cascade as ships, grade: Grade, crew: int }
    relation Route between Land as partners
    template raft for Ship { crew: BONUS }
    var Land.stock: int
    var fleet: list<Ship>
    var luck: int
    stage trade { rule gather for Land writes Land { stock += BONUS } }
    rule draw { luck = roll(1, 1_000_000) }
    event launch for Land on start { do { let ship = spawn raft { port: self }; fleet += ship; fire storm on self } }
    event storm for Land { once; do { faith = Faith.new; for other in Land where other != self { partners += other } } }
    extend event feast { option joust "Joust" { gold += twice(BONUS) } }
    test "works" only gather { advance 1 day; fire feast on Land[0] choose joust; expect Land[0].gold == 3 * N }"#;

fn pack(name: &str, depends: &[&str], script: &str) -> Pack {
    let manifest = format!("depends = {depends:?}");
    Pack::from_files(name, [("a.fief".into(), script.into()), ("pack.toml".into(), manifest.into())])
}

fn of_every_kind(name: &str, number: u32) -> Pack {
    pack(
        name,
        &["base"],
        &EVERY_KIND.replace("= N", &format!("= {number}")).replace("* N", &format!("* {number}")),
    )
}

fn fish_and_wine(last: &[Pack]) -> Result<Content, Diagnostics> {
    let first = [pack("base", &[], BASE), of_every_kind("fish", 2), of_every_kind("Fine Wine", 5)];
    Content::load(&[&first, last].concat())
}

fn after_a_day(content: &Content) -> World {
    let mut world = World::new(content, &Settings::default()).unwrap();
    world.step();
    world
}

#[test]
fn each_mod_sees_its_own_names_of_every_kind() {
    let content = fish_and_wine(&[]).unwrap();
    assert!(content.warnings().is_empty(), "{}", content.warnings());
    assert_eq!(
        content.tests().map(|test| test.run(&Settings::default()).failure.is_none()).collect::<Vec<_>>(),
        [true; 2]
    );
    let mut world = after_a_day(&content);
    for (pack, number) in [("fish", 2), ("fine_wine", 5)] {
        for (code, expected) in [
            ("P::BONUS", number),
            ("P::twice(1)", number + 2),
            ("Land[0].P::worth", 2 * number),
            ("sum(s in Land[1].P::ships: s.crew)", number),
            ("count(P::fleet) + count(P::Grade) + count(Land[0].P::partners) + count(P::Route)", 6),
            ("let ship: P::Ship = spawn P::raft { port: Land[0] }; remove ship; archived(ship).crew", number),
            ("let land = spawn Land { P::cellar: 9 }; remove land; archived(land).P::cellar", 9),
            (
                "let before = Land[0].gold; fire feast on Land[0] choose P::joust; Land[0].gold - before",
                3 * number,
            ),
        ] {
            let code = code.replace("P::", &format!("{pack}::"));
            assert_eq!(printed(&mut world, &code), expected.to_string(), "{code}");
        }
    }
    assert_eq!(
        printed(&mut world, "Land[0].faith == Faith.fine_wine::new and Faith.fish::new < Land[0].faith"),
        "true"
    );
}

#[test]
fn an_ambiguous_name_is_refused_with_both_spellings() {
    let mut world = after_a_day(&fish_and_wine(&[]).unwrap());
    for (code, name) in [
        ("BONUS", "BONUS"),
        ("twice(1)", "twice"),
        ("Land[0].worth", "worth"),
        ("Land[0].stock = 1", "stock"),
        ("count(Ship)", "Ship"),
        ("Grade.fine", "Grade"),
        ("Faith.new", "new"),
        ("Route(Land[0], Land[1])", "Route"),
        ("spawn raft { port: Land[0] }", "raft"),
        ("spawn Land { cellar: 1 }", "cellar"),
        ("fire storm on Land[0]", "storm"),
        ("fire feast on Land[0] choose joust", "joust"),
    ] {
        let error = world.eval(code).unwrap_err().to_string();
        assert!(error.contains(&format!("write `fish::{name}` or `fine_wine::{name}`")), "{code}: {error}");
    }
}

#[test]
fn a_third_mod_sees_its_dependency_and_names_the_other() {
    let script = r#"
        override const BONUS = 7
        override fn fish::twice(n: int) = 0
        extend table fish::Ship { nets: int = 4 }
        extend enum Grade { rare }
        disable rule fish::gather
        extend event fish::storm { }
        event wreck on storm { do { wrecks += 1 } }
        var wrecks: int"#;
    let mut world = after_a_day(&fish_and_wine(&[pack("patch", &["Fine Wine"], script)]).unwrap());
    let shown = "show fish::BONUS, fine_wine::BONUS, fish::twice(1), fish::Ship[0].nets, count(fine_wine::Grade), \
        Land[0].fish::stock, Land[0].fine_wine::stock, wrecks, patch::wrecks";
    assert_eq!(printed(&mut world, shown), "2 7 0 4 3 0 7 2 2");
}

#[test]
fn a_pack_cannot_declare_the_names_of_one_that_it_depends_on() {
    for script in ["const BONUS = 1", "var Land.stock: int", "extend enum Faith { new }", "stage trade { }"] {
        let errors = fish_and_wine(&[pack("patch", &["fish"], script)]).err().unwrap().to_string();
        assert!(errors.contains("declared twice"), "{script}: {errors}");
    }
}

#[test]
fn what_an_unrelated_mod_declares_gives_way_to_a_pack_of_its_own() {
    let first = "var Land.stock: int\nconst gold = 1\nfn round(n: num) = 0\nconst SHARED = 3";
    let second = "var stock: int\nfn round(n: num) = 0\nrule r for Land { stock += SHARED; gold = 8 }";
    let packs = [
        pack("base", &[], BASE),
        pack("1st mod", &["base"], first),
        pack("mod", &["base"], second),
        pack("last", &["base"], "var rounded: int = round(1.9)"),
    ];
    let mut world = after_a_day(&Content::load(&packs).unwrap());
    assert_eq!(
        printed(&mut world, "show mod::stock, Land[0].1st_mod::stock, Land[0].gold, rounded"),
        "6 0 8 2"
    );
}

#[test]
fn packs_of_one_name_cannot_share_another() {
    let packs = [pack("My Mod", &[], "const A = 1"), pack("my-mod", &[], "const A = 2")];
    assert!(Content::load(&packs).err().unwrap().to_string().contains("`my_mod::A` would mean both packs"));
}

#[test]
fn another_mod_changes_no_roll() {
    let alone = Content::load(&[pack("base", &[], BASE), of_every_kind("fish", 2)]).unwrap();
    let luck = |content| printed(&mut after_a_day(content), "fish::luck");
    assert_eq!(luck(&alone), luck(&fish_and_wine(&[]).unwrap()));
}

#[test]
fn the_host_names_them_as_a_script_does() {
    let content = fish_and_wine(&[]).unwrap();
    let mut world = after_a_day(&content);
    let (lands, faith) = (world.table("Land").unwrap(), world.field::<String>("Land.faith").unwrap());
    let land = world.spawn(lands, &[("fish::cellar", 3.into()), ("faith", "fish::new".into())]).unwrap();
    assert_eq!(world.get(faith, land).unwrap(), "fish::new");
    assert!(world.table("Ship").is_err() && world.field::<i64>("fish::Ship.crew").is_ok());
    assert!(world.field::<i64>("Land.stock").err().unwrap().to_string().contains("`fish::stock` or"));
    assert!(world.field::<i64>("Land.fish::stock").is_ok() && world.event("fine_wine::storm").is_ok());
    assert!(world.field::<i64>("base::Land.base::gold").is_ok() && world.event("base::feast").is_ok());
    let error = world.event("storm").err().unwrap().to_string();
    assert!(error.contains("`fish::storm` or `fine_wine::storm`"), "{error}");
    let headers = |name| content.explain(Some(name)).unwrap().matches("::gather for Land").count();
    assert_eq!([headers("gather"), headers("fish::trade")], [2, 1]);
}

#[test]
fn qualified_names_are_completed_formatted_and_left_plain() {
    let session = Session::new(after_a_day(&fish_and_wine(&[]).unwrap()));
    assert_eq!(session.completions("BON").1, ["fine_wine::BONUS", "fish::BONUS"]);
    assert_eq!(session.completions("1 + fish::BO"), (10, vec!["BONUS".into()]));
    assert_eq!(session.completions("Land[0].base::go").1, ["gold"]);
    assert!(Session::highlights("mod::show + 1444_start::on").is_empty());

    let folder =
        Folder::with(&[("a.fief", "var  mod::T.x:list< 1st::T >\nfn f=sum(s in a.b::c:b::d(s))-b::e\n")]);
    folder.fief(&["fmt", "a.fief"]).succeeds();
    assert_eq!(
        folder.read("a.fief"),
        "var mod::T.x: list<1st::T>\nfn f = sum(s in a.b::c: b::d(s)) - b::e\n"
    );
}

#[test]
fn an_override_tells_what_it_undoes_of_an_unrelated_mod() {
    let first = "extend event feast { option joust \"Joust\" { } }\ndisable rule tax";
    let second =
        "override event feast for Land on demand { asks self }\noverride rule tax for Land { gold += 2 }";
    let warnings = |depends: &[&str], is_first: bool| {
        let mut mods = [pack("more", &["base"], first), pack("less", depends, second)];
        mods.rotate_left(is_first.into());
        let mut packs = vec![pack("base", &[], BASE)];
        packs.extend(mods);
        let found = Content::load(&packs).map_or_else(|errors| errors, |content| content.warnings().clone());
        found.iter().filter(|it| !it.is_error()).map(|it| it.message().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(
        warnings(&["base"], false),
        [
            "the pack `less` overrides `feast`, which drops the option `joust` that `more` adds",
            "the pack `less` overrides `tax`, which `more` had disabled",
        ]
    );
    // Both helps work.
    assert!(warnings(&["more"], false).is_empty() && warnings(&["base"], true).is_empty());
}
