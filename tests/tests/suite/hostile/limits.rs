//! Limits stop runaways, and nothing else.

use fief::{Content, Limits, Pack, Settings, Value, World};
use fief_lang::optimisations::Optimisations;
use fief_stdlib::Vectors;
use fief_tests::workloads::{on_threads, printed};

use super::play;

const POPS: &str = "table Realm rows 2 { a: int, b: int }
    table Pop rows 20_000 GROUPING { realm: Realm as pops = Realm[seat mod 2], a: int, b: int }";

fn pops(rules: &str) -> [String; 2] {
    ["", "grouped by realm"].map(|grouping| format!("{}\n{rules}", POPS.replace("GROUPING", grouping)))
}

fn messages(world: &World) -> Vec<&str> {
    world.faults().map(|fault| &*fault.message).collect()
}

/// A day on 1, 2 and 5 threads, with and without optimisations. The threads must make no difference.
fn each_way(script: &str, limit: impl Fn(&mut Limits), check: impl Fn(&mut World)) {
    let mut settings = Settings::default();
    limit(&mut settings.limits);
    for optimisations in [Optimisations::ALL, Optimisations::NONE] {
        let packs = [Pack::from_script("a", script)];
        let content = fief::internals::load(&packs, optimisations, Vectors::widest()).unwrap();
        let outcomes = [1, 2, 5].map(|threads| {
            let mut world = World::new(&content, &settings).unwrap();
            on_threads(threads, || world.step());
            let outcome = (world.fingerprint(), world.faults().cloned().collect::<Vec<_>>());
            check(&mut world);
            outcome
        });
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{script}\n{outcomes:?}");
    }
}

#[test]
fn a_search_is_charged_for_the_members_that_it_visits() {
    let searches = [
        "any(p in realm.pops where p != self)",
        "not all(p in realm.pops: p == self)",
        "exists(first(p in Pop where p != self))",
        "count(p in realm.pops where p != self limit 1) == 1",
        "any(n in 1..1_000_000_000_000 where n > seat mod 2)",
    ];
    for script in
        searches.iter().flat_map(|search| pops(&format!("rule r for Pop {{ if {search} {{ a = 1 }} }}")))
    {
        let mut world =
            play(&script, 1, |limits| (limits.turns_for_entity, limits.turns_for_day) = (2, 40_000));
        assert_eq!((messages(&world).len(), total(&mut world, "a")), (0, Value::Int(20_000)), "{script}");
    }
}

#[test]
fn a_search_passes_the_limit_at_the_member_after_it() {
    for source in ["1..1_000_000", "0..299 limit 300"] {
        let (source, limit) = source.split_once(' ').unwrap_or((source, ""));
        let first: u64 = source[..1].parse().unwrap();
        let faults = [299, 300].map(|more| {
            let script = format!(
                "var x: flag\nrule r {{ x = any(n in {source} where n == {} {limit}) }}",
                first + more
            );
            play(&script, 1, |limits| {
                limits.turns_for_entity = if limit.is_empty() { 300 } else { 599 - more }
            })
            .faults()
            .len()
        });
        assert_eq!(faults, [0, 1], "{source}");
    }
}

#[test]
fn a_search_reaches_the_end_of_each_kind_of_long_source() {
    let script = "table T rows 3000 { boss: T? as staff = if seat > 0 then T[0] else nobody }
        relation Road from T as out to T as in_
        var known: list<T>
        var ranks: map<int, int>
        var found: int
        event fill on start { do { for t in T { known += t; ranks[t.seat] = 1; T[0].out += t } } }
        event look every day { do {
            found += first(t in T[0].staff where t.seat > 2998).seat ?? 0
            found += first(t in known where t.seat > 2998).seat ?? 0
            found += first(t in T[0].out where t.seat > 2998).seat ?? 0
            found += first(n in ranks where n > 2998) ?? 0
            found += count(t in known where t.seat mod 2 == 0 limit 1400)
        } }";
    assert_eq!(printed(&mut play(script, 1, |_| {}), "found"), (4 * 2999 + 1400).to_string());
}

#[test]
fn a_selection_past_the_limit_ends_the_body_where_it_stands() {
    let selections = [
        "count(n in 1..1000 where n > seat)",
        "count(n in 1..1000 where n > 0)",
        "count(n in 1..1000 where n > realm.a)",
        "max(n in 1..1000: n + seat) ?? 7",
        "first(n in 1..1000 order by n + seat desc) ?? 7",
        "count(m in 1..3 where any(n in 1..1000 where n + m < seat - 99_999))",
        "count(m in 1..3 where m > count(n in 1..1000 where n > seat))",
    ];
    for selection in selections {
        let body = format!("a += 1; if seat mod 100 != 1 {{ b = 5 + ({selection}) }}; a += 10");
        let bodies = [
            format!("rule r for Pop {{ {body} }}"),
            format!("event e for Pop every day {{ when seat < 200; do {{ {body} }} }}"),
        ];
        for (body, rows) in bodies.iter().zip([20_000, 200]) {
            each_way(
                &pops(body)[1],
                |limits| limits.turns_for_entity = 500,
                |world| {
                    assert!(
                        matches!(messages(world)[..], [message] if message.contains("no answer")),
                        "{body}"
                    );
                    world.take_faults();
                    let sums = [rows + rows / 10, 0].map(Value::Int);
                    assert_eq!(["a", "b"].map(|column| total(world, column)), sums, "{body}");
                },
            );
        }
    }
}

/// Without a selection, which a low limit would cut.
fn total(world: &mut World, column: &str) -> Value {
    Value::Int(
        world.column::<i64>(world.field::<i64>(&format!("Pop.{column}")).unwrap()).unwrap().iter().sum(),
    )
}

#[test]
fn a_head_past_the_limit_fails_and_a_line_is_an_error() {
    let script = "var x: int
        event polled every day { when not any(n in 1..1000 where n < x); do { x += 1 } }
        event fired_ { when not any(n in 1..1000 where n < x); do { x += 10 }; otherwise { x -= 100 } }
        event long { do { x -= 1000; let n = count(n in 1..1000 where n > x) }; asks nobody; option a \"A\" { x += n } }
        event hears on long { do { x += 5 } }
        rule r { fire fired_; fire long }";
    let mut world = play(script, 1, |limits| limits.turns_for_entity = 500);
    assert_eq!(printed(&mut world, "x"), "-1100");
    assert!(world.value("any(n in 1..1000 where n < x)").unwrap_err().to_string().contains("no answer"));
    assert!(world.eval("if not any(n in 1..1000 where n < x) { x = 0 }").is_err());
    assert_eq!(printed(&mut world, "x"), "-1100");
}

#[test]
fn a_loop_past_the_limit_runs_no_turns_and_the_body_goes_on() {
    for source in
        ["1..1000", "1..1000 where n > 0", "1..1000 where n mod 400 == 0 limit 2", "1..1000 order by n"]
    {
        let script = format!("var x: int\nrule r {{ for n in {source} {{ x += n }}; x += 7 }}");
        let mut world = play(&script, 1, |limits| limits.turns_for_entity = 500);
        assert!(matches!(messages(&world)[..], [message] if message.contains("ran none")), "{source}");
        assert_eq!(printed(&mut world, "x"), "7", "{source}");
    }
}

#[test]
fn work_that_lies_in_a_few_rows_has_the_whole_limit() {
    for busy in ["seat < 10", "seat >= 19_990", "seat mod 2000 == 7"] {
        let bodies = [
            "rule r for Pop { if BUSY { a = count(n in 1..100 where n + seat > 0) } }",
            "rule r for Pop { if BUSY { for n in 1..100 { Pop[n].a = Pop[n].b + 10 } } }",
            "event e for Pop every day { when BUSY and count(n in 1..100 where n + seat > 0) > 0; do { a = 100 } }",
        ];
        for body in bodies.map(|body| body.replace("BUSY", busy)) {
            let limit = |limits: &mut Limits| (limits.turns_for_day, limits.messages) = (2000, 1000);
            each_way(&pops(&body)[0], limit, |world| {
                assert_eq!((messages(world).len(), total(world, "a")), (0, Value::Int(1000)), "{body}");
            });
        }
    }
    let nested = "event e on start { do { Pop[0].a = sum(p in Pop where p.seat < 10: count(n in 1..9000 where n > -p.seat)) } }";
    each_way(
        &pops(nested)[0],
        |limits| limits.turns_for_entity = 110_000,
        |world| {
            assert_eq!((messages(world).len(), total(world, "a")), (0, Value::Int(90_000)));
        },
    );
}

#[test]
fn a_rule_past_a_limit_is_cut_alike_on_any_threads() {
    let counts = "rule r for Pop { a = count(n in 1..seat mod 50 where n + seat > 0) }";
    each_way(
        &pops(counts)[0],
        |limits| limits.turns_for_day = 200_000,
        |world| {
            assert!(matches!(total(world, "a"), Value::Int(150_000..400_000)) && world.faults().len() == 1);
        },
    );
    let sends = "rule r for Pop { Pop[19_999 - seat].a = 1 }";
    each_way(
        &pops(sends)[0],
        |limits| limits.messages = 7000,
        |world| {
            assert_eq!((total(world, "a"), world.faults().next().unwrap().count), (Value::Int(7000), 13_000));
        },
    );
}

#[test]
fn repeats_are_runs_with_the_same_arguments() {
    let script = |argument: &str| {
        format!(
            "var n: int
            event tick(i: int, t: text) {{ do {{ n += 1; fire tick(i: i, t: t) after 2 days }} }}
            rule r on start {{ for i in 1..20 {{ fire tick({argument}) }} }}"
        )
    };
    for (argument, runs) in [
        ("i: i, t: \"\"", "40"),
        ("i: 0, t: if i > 10 then \"a\" else \"b\"", "30"),
        ("i: 0 * i, t: \"\"", "25"),
    ] {
        assert_eq!(printed(&mut play(&script(argument), 2, |limits| limits.repeats = 5), "n"), runs);
    }
}

#[test]
fn the_log_is_bounded_until_it_is_taken() {
    for body in [
        "rule r for Pop { log \"{10_000 + seat}\"; a = 1 }",
        "event e for Pop every day { do { log \"{10_000 + seat}\"; a = 1 } }",
    ] {
        each_way(
            &pops(body)[0],
            |limits| limits.log_bytes = 37 * 3000,
            |world| {
                assert_eq!(
                    (total(world, "a"), world.faults().map(|fault| fault.count).sum()),
                    (Value::Int(20_000), 17_000)
                );
                let lines = world.take_output();
                assert_eq!((lines.len(), &*lines[2999].text), (3000, "12999"));
                world.step();
                assert_eq!(world.take_output().len(), 3000);
            },
        );
    }
}

#[test]
fn fired_counts_from_the_start_or_says_that_it_cannot() {
    let script = "table T dynamic rows 70_000 { }
        event all for T every day { }
        event few for T every day { when seat mod 10_000 == 9999 }";
    let mut world = play(script, 3, |_| {});
    assert_eq!(
        printed(
            &mut world,
            "show fired(all), fired(all on T[5]), fired(few on T[69_999]), fired(few on T[0])"
        ),
        "210000 3 3 0"
    );

    let mut settings = Settings::default();
    settings.limits.fired_bytes = 300_000;
    let mut world =
        World::new(&Content::load(&[Pack::from_script("a", script)]).unwrap(), &settings).unwrap();
    world.step();
    assert_eq!(printed(&mut world, "show fired(all), fired(few on T[69_999])"), "70000 1");
    assert!(world.value("fired(all on T[5])").unwrap_err().to_string().contains("fired_bytes"));
}
