//! Scripts that try to take the game down, and the limits that stop them.

mod limits;

use fief::{Content, Host, Limits, LoadLimits, Pack, Settings, World};
use fief_tests::workloads::printed;

use crate::call::Folder;

fn on_a_small_stack<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(1 << 20).build().unwrap().install(work)
}

fn load(script: &str) -> Result<Content, fief::Diagnostics> {
    on_a_small_stack(|| Content::load(&[Pack::from_script("a", script)]))
}

fn play(script: &str, days: usize, limit: impl FnOnce(&mut Limits)) -> World {
    let (content, mut settings) = (load(script).unwrap(), Settings::default());
    limit(&mut settings.limits);
    on_a_small_stack(|| {
        let mut world = World::new(&content, &settings).unwrap();
        (0..days).for_each(|_| world.step());
        world
    })
}

fn nested(depth: usize) -> String {
    format!("var x: int\nrule r {{ x = {}x + 1{} }}", "(".repeat(depth), ")".repeat(depth))
}

fn sum(terms: usize) -> String {
    format!("var x: int\nrule r {{ x = 1{} }}", " + x".repeat(terms - 1))
}

fn arms(count: usize) -> String {
    format!("var x: int\nrule r {{ if x < 0 {{ }}{} }}", " else if x == 0 { x = 1 }".repeat(count - 1))
}

fn doubling(functions: usize) -> String {
    let calls: String =
        (1..=functions).map(|n| format!("fn f{n}(a: int) = f{0}(a) + f{0}(a + 1)\n", n - 1)).collect();
    format!("var x: int\nfn f0(a: int) = a + x\n{calls}rule r {{ x = min(1, f{functions}(1) + 1) }}")
}

#[test]
fn what_is_too_large_is_refused_in_a_screenful() {
    let path = format!("table T rows 1 {{ n: T? }}\nfn T.f = n{}", ".n".repeat(100_000));
    let rows = "table T rows 900_000_000_000 { a: int }".into();
    let ring = "const A = B\nconst B = A".into();
    let just_over = [nested(128), sum(10_001), arms(1001), doubling(16)];
    for script in [nested(100_000), sum(100_000), arms(50_000), doubling(40), path, rows, ring]
        .into_iter()
        .chain(just_over)
    {
        let errors = load(&script).err().expect(&script[..20]);
        assert!(errors.errors() == 1 && errors.to_string().len() < 2000, "{errors}");
    }
}

#[test]
fn what_is_just_within_the_limits_plays() {
    let blocks = format!("var x: int\nrule r {{ {}x = 1{} }}", "if x == 0 { ".repeat(120), " }".repeat(120));
    for script in [nested(127), sum(10_000), arms(1000), doubling(13), blocks] {
        assert_eq!(printed(&mut play(&script, 1, |_| {}), "x"), "1", "{}", &script[..40]);
    }
}

#[test]
fn each_limit_lets_through_its_count_and_no_more() {
    type Case = (&'static str, fn(&mut Limits));
    let cases: [Case; 10] = [
        ("rule r { for _ in 1..N { x += 1 } }", |limits| limits.turns_for_entity = 9),
        ("event e every day { do { for _ in 1..N { x += 1 } } }", |limits| limits.turns_for_day = 9),
        ("table T rows N { }\nrule r for T { log \"{seat}\" }", |limits| limits.messages = 9),
        (
            "event a on start { do { fire b } }\nevent b { do { for _ in 2..N { fire c } } }\nevent c { }",
            |limits| limits.events_in_chain = 9,
        ),
        ("event a on start { do { fire b } }\nevent b { do { x += 1; if x < N { fire b } } }", |limits| {
            limits.chain_length = 9
        }),
        ("event a every day { do { for _ in 1..N { fire b } } }\nevent b { }", |limits| {
            limits.events_in_day = 9
        }),
        ("event a on start { do { for _ in 1..N { fire b after 5 days } } }\nevent b { }", |limits| {
            limits.scheduled = 9
        }),
        ("event a on start { do { for _ in 1..N { fire a after 5 days } } }", |limits| limits.repeats = 9),
        ("table T dynamic { }\nevent a on start { do { for _ in 1..N { spawn T } } }", |limits| {
            limits.rows = 9
        }),
        ("var t: text\nevent a on start { do { for _ in 1..N { t = \"{t}a\" } } }", |limits| {
            limits.text_bytes = 9
        }),
    ];
    for (script, limit) in cases {
        let faults = ["9", "10"].map(|count| {
            play(&format!("var x: int\n{}", script.replace('N', count)), 1, limit).faults().len()
        });
        assert_eq!(faults, [0, 1], "{script}");
    }
}

#[test]
fn each_load_limit_lets_through_its_count_and_no_more() {
    type Case = (fn(usize) -> Vec<(String, String)>, fn(&mut LoadLimits));
    fn script(text: String) -> Vec<(String, String)> {
        vec![("p0/a.fief".into(), text)]
    }
    let cases: [Case; 10] = [
        (|n| script("#".repeat(n)), |limits| limits.script_bytes = 9),
        (
            |n| {
                [
                    script("table T { a: int }".into()),
                    vec![("p0/data/T.csv".into(), format!("a\n{}", "1".repeat(n - 2)))],
                ]
                .concat()
            },
            |limits| limits.data_bytes = 9,
        ),
        (|n| (0..n).map(|n| (format!("p0/{n}.fief"), String::new())).collect(), |limits| limits.files = 9),
        (|n| vec![(format!("p0/{}a.fief", "d/".repeat(n)), String::new())], |limits| limits.folder_depth = 9),
        (
            |n| {
                let manifest =
                    |next| if next < n { format!("depends = ['../p{next}']") } else { String::new() };
                (0..n).map(|pack| (format!("p{pack}/pack.toml"), manifest(pack + 1))).collect()
            },
            |limits| limits.depends = 9,
        ),
        (|n| script(format!("table T rows {n} {{ }}")), |limits| limits.starting_rows = 9),
        (|n| script(nested(n - 1)), |limits| limits.nesting = 9),
        (
            |n| script(format!("var x: int\nrule r {{ x = {}x }}", "- ".repeat(n - 2))),
            |limits| limits.depth = 9,
        ),
        (|n| script(arms(n)), |limits| limits.arms = 9),
        (
            |n| {
                script(
                    format!("var x: int\nrule r {{ x = {}x }}", "-(".repeat(n - 2))
                        .replace("x }", &format!("x{} }}", ")".repeat(n - 2))),
                )
            },
            |limits| limits.expressions = 9,
        ),
    ];
    for (files, limit) in cases {
        let mut limits = LoadLimits::default();
        limit(&mut limits);
        let host = Host::new().limits(limits);
        let errors = [9, 10].map(|count| {
            let folder = Folder::with(&[]);
            files(count).iter().for_each(|(name, text)| folder.write(name, text));
            let pack = Pack::open_with(folder.path("p0"), &host).unwrap();
            Content::load_with(&[pack], &host).err().map_or(0, |found| found.errors())
        });
        assert_eq!(errors, [0, 1], "{:?}", files(9));
    }
}

#[test]
fn a_host_may_raise_a_load_limit_and_holds_a_pack_from_memory_to_it() {
    let (pack, mut limits) = (Pack::from_script("a", &"#".repeat(17 << 20)), LoadLimits::default());
    assert!(Content::load(std::slice::from_ref(&pack)).err().unwrap().to_string().contains("16 MiB"));
    (limits.script_bytes, limits.nesting) = (u64::MAX, usize::MAX);
    let host = Host::new().limits(limits);
    assert!(Content::load_with(&[pack], &host).is_ok());
    assert!(Content::load_with(&[Pack::from_script("a", &nested(100_000))], &host).is_err());
}

/// Memory that runs out would abort the process, so this one is a child.
#[cfg(target_os = "linux")]
#[test]
fn the_command_survives_in_four_gigabytes_with_a_small_stack() {
    let rows = |count| format!("table T rows {count} {{ a: int, b: int, c: int, d: int, e: int, f: int }}");
    let breeding = "event e on start { do { fire e after 1 day; fire e after 1 day } }".into();
    let text = "var t: text = \"ab\"\nevent e every day { do { t = \"{t}{t}\" } }".into();
    let refused = [
        nested(100_000),
        sum(100_000),
        arms(50_000),
        doubling(40),
        rows("900_000_000_000"),
        rows("99_000_000"),
    ];
    for (script, status) in refused.into_iter().map(|script| (script, 1)).chain([(breeding, 0), (text, 0)]) {
        let folder = Folder::with(&[("a.fief", &script)]);
        let output = std::process::Command::new("sh")
            .args(["-c", "ulimit -v 4194304 && ulimit -s 1024 && exec \"$0\" run a.fief --days 100"])
            .arg(env!("CARGO_BIN_EXE_fief-under-test"))
            .current_dir(folder.path(""))
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && said.lines().count() < 24,
            "{}: {said}",
            &script[..30]
        );
    }
}

#[test]
fn runaways_meet_a_fault_and_the_world_plays_on() {
    let pops = "table Pop rows 2_000_000 { w: num = seat }\n";
    for (script, days, fault) in [
        ("event e on start { do { fire e after 1 day; fire e after 1 day } }".into(), 100, "too many events"),
        ("var t: text = \"ab\"\nevent e every day { do { t = \"{t}{t}\" } }".into(), 100, "a text is past"),
        (format!("{pops}rule r for Pop {{ w = count(p in Pop where p.w > w) }}"), 1, "limit on turns"),
        (format!("{pops}rule r for Pop {{ for p in Pop where p.w > w {{ w += 1 }} }}"), 1, "limit on turns"),
        (
            format!(
                "{pops}event e every day {{ do {{ for a in Pop {{ for b in Pop {{ a.w += b.w }} }} }} }}"
            ),
            1,
            "limit on turns",
        ),
    ] {
        // A tenth of the turns shows the same, and keeps the tests short.
        let world = play(&script, days, |limits| limits.turns_for_day /= 10);
        assert!(world.faults().any(|met| met.message.contains(fault)), "{script}");
    }
}

#[test]
fn one_mistake_gives_one_error_and_ten_give_ten() {
    let event =
        |n: usize, body: &str| format!("event e{n} every day {{\n  do {{\n    x += {body}\n  }}\n}}\n");
    let events =
        |make: &dyn Fn(usize) -> String| format!("var x: int\n{}", (0..50).map(make).collect::<String>());
    let errors =
        load(&events(&|n| if n == 1 { event(n, "1").replacen("  }\n", "", 1) } else { event(n, "1") }))
            .err()
            .unwrap();
    let lines: Vec<u32> = errors.iter().map(|error| error.location().unwrap().line).collect();
    assert!(matches!(lines[..], [7..=10]), "{errors}");
    let mistakes = ["y", "1.5", "\"a\"", "1 +* 2", "f(1)", "x.y", "today", "(1", "abs()", "Town.york"];
    assert_eq!(
        load(&events(&|n| event(n, mistakes.get(n / 2).filter(|_| n % 2 == 0).unwrap_or(&"1"))))
            .err()
            .unwrap()
            .errors(),
        10
    );
}

#[test]
fn overflow_is_the_same_directly_through_a_sum_and_through_messages() {
    let mut world = play(
        "table T rows 3000 { big: int = 9_000_000_000_000_000_000, own: int }\nvar summed: int\nvar sent: int
        rule a for T { own = big + big }\nrule b { summed = sum(t in T: t.big) }\nrule c for T { sent += big }",
        1,
        |_| {},
    );
    assert_eq!(printed(&mut world, "show T[7].own, summed, sent"), format!("{0} {0} {0}", i64::MAX));
    assert_eq!(world.faults().filter(|fault| fault.message.contains("overflowed")).count(), 3);
}

#[test]
fn traps_draw_a_warning_each_and_their_mends_draw_none() {
    let tables = "table Town rows 5000 { gold: num }\ntable Pop rows 9000 { home: Town as pops = Town[0], wage: num }\nvar zeal: int\n";
    for (code, trap, mended) in [
        (
            "W104",
            "rule r for Town { gold = sum(p in Pop where p.home == self: p.wage) }",
            "rule r for Town { gold = sum(p in pops: p.wage) / count(p in Pop where p.wage > 1) }",
        ),
        (
            "W104",
            "event e for Town every day { when any(p in Pop: p.wage > gold) }",
            "event e for Town every day { do { gold = count(p in Pop where p.wage > gold) } }",
        ),
        ("W105", "event e { }", "event e { }\nrule r { fire e }"),
        ("W106", "rule r for Town { gold = zeal }", "rule r for Town { gold = zeal }\nrule s { zeal = 1 }"),
        (
            "W107",
            "rule r for Town { when gold * 0.1 == 0.3; gold = 0 }",
            "rule r for Town { when gold * 0.1 ~= 0.3 or gold == 1; gold = 0 }",
        ),
        (
            "W108",
            "rule r { zeal = 1 for 2 days }\nrule s { zeal += 1 }",
            "rule r { zeal = 1 for 2 days }\nrule s { zeal = 2 }",
        ),
    ] {
        let codes = |script| {
            load(&format!("{tables}{script}"))
                .unwrap()
                .warnings()
                .iter()
                .map(|it| it.code().to_string())
                .collect::<Vec<_>>()
        };
        assert_eq!([codes(trap), codes(mended)], [vec![code], vec![]], "{trap}");
    }
}

#[test]
fn a_goldens_name_stays_inside_its_folder_and_control_characters_are_spelt_out() {
    let folder = Folder::with(&[(
        "p/a.fief",
        "golden \"../../out\" { log \"\u{1b}[2J\" }\nrule r { log \"\u{1b}[2J\" }",
    )]);
    folder.fief(&["test", "p", "--bless"]).succeeds();
    assert!(folder.path("p/golden/out.txt").exists());
    assert!(folder.fief(&["run", "p", "--days", "1"]).succeeds().contains("\\u{1b}[2J"));
}

#[cfg(unix)]
#[test]
fn json_and_junit_escape_a_packs_text() {
    let folder = Folder::with(&[
        ("p/a.fief", "test \"<a> & \\\"b\\\"\u{1b}\" { expect false, \"]]>\u{7}\" }"),
        ("q/\"\u{1b}.fief", "rule r { y = 1 }"),
    ]);
    folder.fief(&["test", "p", "--junit", "out.xml"]).fails(1, &[]);
    let report = folder.read("out.xml");
    assert!(report.contains("&lt;a&gt; &amp; &quot;b&quot;") && report.contains("]]&gt;"), "{report}");
    let json = folder.fief(&["check", "q", "--format", "json"]).stdout;
    assert!(
        !(report + &json).contains(|character: char| character.is_control() && !character.is_whitespace())
    );
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()[0]["file"], "q/\"\u{1b}.fief");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with(&[("a.fief", "table T rows 1000 { }\nrule r for T { log \"{seat}\" }")]);
    let mut fief = std::process::Command::new(env!("CARGO_BIN_EXE_fief-under-test"));
    let piped = std::process::Stdio::piped;
    let mut fief = fief
        .args(["run", "a.fief"])
        .current_dir(folder.path(""))
        .stdout(piped())
        .stderr(piped())
        .spawn()
        .unwrap();
    drop(fief.stdout.take());
    let output = fief.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
}
