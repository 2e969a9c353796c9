//! Translations change what players read, and nothing else.

mod files;

use fief::{Content, Pack, Settings, World};
use fief_tests::generator::Generated;
use fief_tests::workloads::{on_threads, printed};
use rayon::prelude::*;

use crate::call::{Folder, project};

const REALMS: &str = r#"
clause tooltip: text
clause picture: text
enum Sex { female, male }
table Ruler rows 2 { name: text = if seat == 0 then "Anne" else "Paul", sex: Sex = if seat == 0 then Sex.female else Sex.male }
table Realm keyed dynamic { name: text, motto: text, ruler: Ruler = Ruler[seat mod 2], armies: int = 1, gold: num = 1234.5 }
var Realm.friends: list<Realm>

fn Realm.record(line: text) { log "{line}" }
fn mood(is_glad: flag) = if is_glad then "glad" else "sad"

event strike for Realm on demand {
  when gold > 0 else "Needs gold"
  cooldown 1 year
  title "A strike in {name}"
  text "It has {gold:1} gold on {today}."
  text "{ruler} is {mood(armies > 1)}, and {ruler.sex}."
  tooltip "Hungry"
  picture "Hungry"
  asks self
  option crush "Send {armies} armies" { tell "They flee" { armies = 0 }; record("{self} is quiet, with {friends}.") }
}

event storm for Realm { title "Force {roll(1, 6)} in {name}" }
rule muster for Realm { armies += 1; if seat == 0 { log "Muster" } }
"#;

const RUSSIAN: &str = "
strike-title = Забастовка во { $name-prepositional }
strike-option-crush = { $ruler-sex ->
    [female] Королева
   *[male] Король
  } шлёт { $armies } { $armies ->
    [one] армию
    [few] армии
   *[many] армий
  }
Realm-france-name = Франция
  .prepositional = Франции
";

const GERMAN: &str = "
strike-title = Streik in { $name }
strike-text = Am { $today } hat es { $gold } Gold, rund { NUMBER($gold, maximumFractionDigits: 0) }.
strike-text-2 = { $ruler } ist { $arg1 } und { $ruler-sex }.
strike-tooltip = Hungrig
storm-title = Stärke { $arg1 } in { $name }
Realm-france-name = Frankreich
Realm-spain-name = Spanien
Realm-france-motto = Es lebe { $ruler }
Sex-female = weiblich
fief-date = { $day }.{ $month }.{ $year }
fief-cooling-down = Zu früh
";

fn pack(name: &str, files: &[(&str, &str)]) -> Pack {
    Pack::from_files(name, files.iter().map(|&(path, text)| (path.into(), text.into())))
}

fn base(texts: &[(&str, &str)]) -> Pack {
    let own = [
        ("pack.toml", "translate = ['tooltip']"),
        ("main.fief", REALMS),
        ("data/Realm.csv", "key,name,motto\nfrance,France,Long live {ruler}\nspain,Spain,\n"),
    ];
    pack("base", &[&own, texts].concat())
}

/// The id of the text with these words.
fn id_of(words: &str) -> String {
    let folder = Folder::with(&[("p/main.fief", REALMS)]);
    folder.fief(&["texts", "p", "--lang", "de"]).succeeds();
    let file = folder.read("p/text/de.ftl");
    file.lines()
        .find_map(|line| line.strip_prefix("# ")?.strip_suffix(&format!(" = {words}")))
        .unwrap()
        .into()
}

fn world_in(language: &str, packs: &[Pack]) -> World {
    let mut settings = Settings::default();
    settings.language = Some(language.into());
    World::new(&Content::load(packs).unwrap(), &settings).unwrap()
}

fn strike(world: &mut World) -> fief::Choice {
    world.eval("control Realm.france; fire strike on Realm.france").unwrap();
    world.choices().remove(0)
}

fn shown(world: &mut World, code: &str) -> Vec<String> {
    world.eval(code).unwrap();
    world.take_output().into_iter().map(|line| line.text).collect()
}

#[test]
fn russian_has_its_plurals_a_gender_from_a_column_and_a_name_in_its_case() {
    let mut world = world_in("ru", &[base(&[("text/ru.ftl", RUSSIAN)])]);
    assert_eq!(strike(&mut world).title, "Забастовка во Франции");
    let labels = [1, 3, 11, 21].map(|armies| {
        world.eval(&format!("Realm.france.armies = {armies}")).unwrap();
        world.choices()[0].options[0].label.clone()
    });
    assert_eq!(
        labels,
        ["1 армию", "3 армии", "11 армий", "21 армию"].map(|armies| format!("Королева шлёт {armies}"))
    );
    world.eval("Realm.france.ruler = Ruler[1]; Realm.france.armies = 9_000_000_000_000_000_001").unwrap();
    assert!(world.choices()[0].options[0].label.starts_with("Король шлёт 9\u{a0}000"));
}

#[test]
fn all_that_a_player_reads_is_translated() {
    let more = [
        ("sad", "traurig"),
        ("They flee", "Sie fliehen"),
        ("Needs gold", "Braucht Gold"),
        ("Muster", "Heerschau: { $armies }"),
    ]
    .into_iter()
    .chain([("{ $self } is quiet, with { $friends }.", "{ $self } ist ruhig, mit { $friends }.")]);
    let german: String = more.map(|(words, german)| format!("{} = {german}\n", id_of(words))).collect();
    let mut world = world_in("de", &[base(&[("text/de.ftl", &(german + GERMAN))])]);
    world.eval("Realm.france.friends += Realm.spain; Realm.spain.gold = 0").unwrap();
    let choice = strike(&mut world);
    assert_eq!(choice.text, "Am 1.1.1000 hat es 1.234,5 Gold, rund 1.234.\nAnne ist traurig und weiblich.");
    assert_eq!(choice.clauses, [("tooltip".into(), "Hungrig".into()), ("picture".into(), "Hungry".into())]);
    assert_eq!(choice.options[0].label, "Send 1 armies");
    assert!(world.preview_choice(&choice).unwrap().iter().any(|line| line.trim() == "Sie fliehen"));
    assert_eq!(
        shown(&mut world, "choose strike.crush; advance 1 day"),
        ["Frankreich ist ruhig, mit [Spanien].", "Heerschau: 1"]
    );
    assert_eq!(shown(&mut world, "preview storm on Realm.spain")[1], "  | Stärke ? in Spanien");

    let [france, spain] =
        ["france", "spain"].map(|key| world.entity(world.table("Realm").unwrap(), key).unwrap());
    let reasons = [france, spain].map(|realm| world.decisions(realm).unwrap()[0].closed.clone().unwrap());
    assert_eq!(reasons, ["Zu früh", "Braucht Gold"]);
    assert_eq!(world.translated(world.field("Realm.motto").unwrap(), france).unwrap(), "Es lebe Anne");
    assert_eq!(
        (world.translated_name(spain), printed(&mut world, "Realm.spain.name")),
        ("Spanien".into(), "Spain".into())
    );
}

#[test]
fn a_value_of_the_world_is_never_read_as_fluent() {
    let mut world = world_in("de", &[base(&[("text/de.ftl", GERMAN)])]);
    world.eval(r#"Realm.france.name = "\{ $gold } \{ strike-title }""#).unwrap();
    assert_eq!(strike(&mut world).title, "Streik in { $gold } { strike-title }");
}

#[test]
fn a_language_falls_back_and_can_be_asked_for_in_a_call() {
    let portuguese = [
        ("pack.toml", "depends = ['base']"),
        ("text/pt.ftl", "strike-title = Greve\nRealm-france-name = França"),
        ("text/pt_BR.ftl", "strike-title = Paralisação na { $name }"),
    ];
    let packs = [
        base(&[
            ("text/de.ftl", GERMAN),
            ("text/ar.ftl", "strike-title = إضراب { $name }"),
            ("text/fr.ftl", "broken {"),
        ]),
        pack("pt", &portuguese),
    ];
    assert_eq!(Content::load(&packs).unwrap().checksum(), Content::load(&[base(&[])]).unwrap().checksum());
    let mut world = world_in("de", &packs);
    strike(&mut world);
    let titles = ["pt-BR", "pt-PT", "ja", "ar"]
        .map(|tag| world.in_language(tag, |world| world.choices().remove(0).title).unwrap());
    assert_eq!(
        titles,
        ["Paralisação na França", "Greve", "A strike in France", "إضراب \u{2068}France\u{2069}"]
    );
    assert!(world.set_language("fr").is_err() && world.set_language("../x").is_err());
    assert_eq!(world.choices()[0].title, "Streik in Frankreich");

    world.log_in(&["pt", "en"]).unwrap();
    world.eval("choose strike.crush").unwrap();
    let line = world.take_output().remove(0);
    let names = [&line.text, line.in_language("pt"), line.in_language("en")]
        .map(|text| text.split(' ').next().unwrap());
    assert_eq!(names, ["Frankreich", "França", "France"]);
}

#[test]
fn a_mods_words_are_not_replaced_by_the_translation_of_those_that_it_overrides() {
    let script =
        "override event storm for Realm { title \"Calm\" }\nextend event strike { text \"It rains.\" }";
    let patch = pack(
        "rain",
        &[
            ("pack.toml", "depends = ['base']"),
            ("a.fief", script),
            ("text/de.ftl", "strike-rain-text = Es regnet."),
        ],
    );
    let mut world = world_in("de", &[base(&[("text/de.ftl", GERMAN)]), patch]);
    assert!(strike(&mut world).text.ends_with("\nEs regnet."));
    assert_eq!(shown(&mut world, "preview storm on Realm.spain")[1], "  | Calm");
}

fn assert_plays_alike(packs: &[Pack], days: u64, languages: &[&str], seed: u64) {
    let content = Content::load(packs).unwrap();
    let [mut plain, mut translated] = [(); 2].map(|()| World::new(&content, &Settings::default()).unwrap());
    translated.log_in(languages).unwrap();
    for day in 0..days {
        let language = languages.get(fief_stdlib::dice::fold(seed, day) as usize % (languages.len() + 1));
        translated.set_language(language.copied()).unwrap();
        on_threads(1, || plain.step());
        on_threads(2, || translated.step());
        assert_eq!(
            (plain.fingerprint(), plain.take_faults()),
            (translated.fingerprint(), translated.take_faults()),
            "{seed}"
        );
    }
    let [plain, translated] = [plain, translated].map(|world| {
        let mut bytes = vec![];
        world.write_save(&mut bytes).map(|()| bytes).unwrap()
    });
    assert_eq!(plain, translated, "{seed}");
}

#[test]
fn no_language_changes_a_fingerprint_or_a_byte_of_a_save() {
    assert_plays_alike(&[Pack::open(project("scripts/village")).unwrap()], 500, &["de", "ru"], 1);
    // Generated programs build, compare and store texts that have members and names in them.
    let words =
        "Kind-port = Hafen\nKind-mine = Grube\nKind-farm = Hof\nKind-fort = Burg\nfief-nobody = niemand";
    (0..30).into_par_iter().for_each(|seed| {
        assert_plays_alike(
            &[Generated::new(seed).pack(), pack("words", &[("text/de.ftl", words)])],
            6,
            &["de"],
            seed,
        )
    });
}

#[test]
fn the_village_is_whole_in_each_language() {
    let (folder, village) = (Folder::with(&[]), project("scripts/village"));
    let village = village.to_str().unwrap();
    assert_eq!(folder.fief(&["check", village, "--format", "short"]).succeeds(), "");
    for language in ["de", "ru"] {
        assert!(
            folder
                .fief(&["texts", village, "--lang", language, "--check"])
                .succeeds()
                .ends_with("0 missing, 0 stale, 0 unused\n")
        );
        assert!(
            folder.fief(&["test", village, "--lang", language]).succeeds().ends_with(" passed, 0 failed\n")
        );
    }
}
