use fief::{Save, Settings, Value, World};
use fief_tests::workloads::on_threads;

use super::*;

const TOWNS: &str = "table Town rows 3000 { x: num = seat, y: num = 5, other: num = 7 }
    rule work for Town { y = f(x) }";

fn world(script: &str, module: &str, settings: &Settings) -> World {
    World::new(&load(&format!("{EXTERN}{script}"), module).unwrap(), settings).unwrap()
}

fn number(world: &mut World, code: &str) -> f64 {
    let Value::Num(number) = world.value(code).unwrap() else { panic!("`{code}` is no num") };
    number
}

/// The faults of a day, and the sum of what it stored.
fn day(module: &str) -> (String, f64) {
    let mut settings = Settings::default();
    settings.limits.fuel_for_row = 10_000;
    let mut world = world(TOWNS, module, &settings);
    world.step();
    assert_eq!(number(&mut world, "sum(t in Town: t.other + t.x - t.seat)"), 21_000.0);
    let faults =
        Vec::from_iter(world.take_faults().iter().map(|fault| format!("{} {}", fault.place, fault.message)));
    (faults.join("\n"), number(&mut world, "sum(t in Town: t.y)"))
}

#[test]
fn each_type_crosses_in_rules_heads_and_events() {
    let module = format!(
        r#"(module (memory (export "memory") 2) {BUFFER}
          (func $at (param i32 i32) (result i32) (i32.add (local.get 0) (i32.shl (local.get 1) (i32.const 3))))
          (func (export "signed") (param $n i32) (param $out i32) (param $minus i32) (param $int i32)
            (loop (local.set $n (i32.sub (local.get $n) (i32.const 1)))
              (i64.store (call $at (local.get $out) (local.get $n)) (i64.mul (i64.load (call $at (local.get $int) (local.get $n)))
                (select (i64.const -1) (i64.const 1) (i32.load8_u (i32.add (local.get $minus) (local.get $n))))))
              (br_if 0 (local.get $n))))
          (func (export "is_odd") (param $n i32) (param $out i32) (param $int i32)
            (loop (local.set $n (i32.sub (local.get $n) (i32.const 1)))
              (i32.store8 (i32.add (local.get $out) (local.get $n)) (i32.shl (i32.load (call $at (local.get $int) (local.get $n))) (i32.const 7)))
              (br_if 0 (local.get $n)))))"#
    );
    let script = r#"extern fn signed(minus: flag, n: int) -> int from "f.wat"
        extern fn is_odd(n: int) -> flag from "f.wat"
        table Town rows 5000 { n: int, odd: flag, seen: int }
        rule work for Town { odd = is_odd(seat); if seat mod 3 > 0 { n = signed(odd, seat) } }
        event look for Town every day { when is_odd(seat); do { seen = signed(true, 4) } }"#;
    let mut world = World::new(&load(script, &module).unwrap(), &Settings::default()).unwrap();
    world.step();
    let right = "t.odd == (t.seat mod 2 == 1) and t.seen == (if t.odd then -4 else 0)
        and t.n == (if t.seat mod 3 == 0 then 0 else if t.odd then -t.seat else t.seat)";
    assert_eq!(world.value(&format!("count(t in Town where {right})")).unwrap(), Value::Int(5000));
    assert_eq!(world.value("sum(t in Town: signed(t.odd, t.seat))").unwrap(), Value::Int(-2500));
}

#[test]
fn a_runaway_is_a_fault_and_gives_zero() {
    for (parts, first, words) in [
        ("", "(loop (br 0))", "ran out of fuel"),
        ("", "(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 190000)) (br 0))", "ran out of fuel"),
        ("(func $r (call $r))", "(call $r)", "deeper than the limit"),
        ("(func $r (return_call $r))", "(call $r)", "ran out of fuel"),
        ("", "unreachable", "unreachable"),
        ("", "(drop (i32.div_s (i32.const 1) (local.get $n)))", "divide by zero"),
        ("", "(i32.store (i32.const -8) (i32.const 1))", "out of bounds"),
        ("", "(loop (drop (memory.grow (i32.const 100))) (br 0))", "grown past the limit"),
    ] {
        let (faults, sum) = day(&module(parts, first, "(f64.const 1)"));
        assert!(faults.contains("a.fief:1") && faults.contains(words) && sum == 0.0, "{first}: {faults}");
    }
}

#[test]
fn calls_go_exactly_as_deep_as_the_limit() {
    let down = "(func $down (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))";
    let depth = |calls| day(&module(down, &format!("(call $down (i32.const {calls}))"), "(f64.const 1)")).1;
    assert_eq!([depth(255), depth(256)], [3000.0, 0.0]);
}

#[test]
fn a_result_that_is_not_finite_is_a_fault_of_its_row_alone() {
    let (faults, sum) = day(&module("", "", "(f64.div (local.get $x) (local.get $x))"));
    assert!(faults.contains("not finite") && sum == 2999.0, "{faults} {sum}");
}

#[test]
fn a_nan_has_the_same_bits_on_every_processor() {
    let nan = "(f64.div (f64.sub (local.get $x) (local.get $x)) (f64.const 0))";
    let lanes = "(f64x2.sqrt (f64x2.splat (f64.sub (f64.const -1) (local.get $x))))";
    for bits in [
        format!("(i64.reinterpret_f64 {nan})"),
        format!("(block (result i64) (f64.store (i32.const 0) {nan}) (i64.load (i32.const 0)))"),
        format!(
            "(i64.or (i64.const 0x7ff8000000000000) (i64.shl (i64.shr_u (i64.reinterpret_f64 (f64.copysign (f64.const 1) {nan})) (i64.const 63)) (i64.const 63)))"
        ),
        format!("(i64x2.extract_lane 1 {lanes})"),
        format!("(i64x2.extract_lane 1 (f64x2.splat {nan}))"),
    ] {
        let is_canonical = format!("(f64.convert_i32_u (i64.eq (i64.const 0x7ff8000000000000) {bits}))");
        assert_eq!(day(&module("", "", &is_canonical)), (String::new(), 3000.0), "{bits}");
    }
}

#[test]
fn nothing_that_a_call_does_is_left_for_the_next() {
    let count_at = |address| {
        format!("(i32.store {address} (local.tee $n (i32.add (i32.load {address}) (i32.const 1))))")
    };
    let peek =
        |address| format!("(local.set $n (i32.add (i32.load8_u (i32.const {address})) (i32.const 1)))");
    for (parts, first) in [
        (
            "(global $g (mut i32) (i32.const 0))",
            "(global.set $g (local.tee $n (i32.add (global.get $g) (i32.const 1))))".into(),
        ),
        ("", count_at("(i32.const 16)")),
        ("", count_at("offset=150000 (i32.const 16)")),
        ("", count_at("(local.get $out)")),
        ("", peek(4097) + "(i64.store (i32.const 4092) (i64.const -1))"),
        ("", peek(4097) + "(v128.store (i32.const 4082) (v128.const i64x2 -1 -1))"),
        ("", peek(24_577) + "(memory.fill (i32.const 4095) (i32.const 1) (i32.const 20483))"),
        (
            "(data (i32.const 0) \"x\")",
            peek(9000) + "(memory.copy (i32.const 9000) (i32.const 0) (i32.const 1))",
        ),
        ("(data $d \"x\")", peek(9000) + "(memory.init $d (i32.const 9000) (i32.const 0) (i32.const 1))"),
        ("", "(local.set $n (i32.sub (memory.grow (i32.const 1)) (i32.const 2)))".into()),
    ] {
        let module = module(parts, &first, "(f64.convert_i32_u (local.get $n))");
        assert_eq!(day(&module), (String::new(), 3000.0), "{first}");
    }
    // Past its one row lie the cells of the rule's batches.
    let mut world =
        world(TOWNS, &module("", "", "(f64.load offset=600 (local.get $in))"), &Settings::default());
    world.step();
    assert_eq!(number(&mut world, "f(1)"), 0.0);
}

#[test]
fn a_module_that_shows_its_batches_plays_alike_on_any_threads_and_across_a_save() {
    let module = module("", "", "(f64.add (local.get $x) (f64.convert_i32_u (local.get $rows)))");
    let script = "table Town dynamic rows 40_000 { y: num }
        var total: num
        rule work for Town { if random() < 0.7 { y = f(y) / 2 } }
        event fall for Town every day { when f(y) > 40; chance 2%; do { total += f(y); remove self } }
        event census every day { do { total += sum(t in Town: f(t.y)); spawn Town { } } }";
    let content = load(&format!("{EXTERN}{script}"), &module).unwrap();
    let play = |threads, interpret, looks| {
        let mut settings = Settings::default();
        settings.interpret = interpret;
        let mut world = World::new(&content, &settings).unwrap();
        on_threads(threads, || {
            for _ in 0..8 {
                world.step();
                if looks {
                    world.preview(world.event("census").unwrap(), None, &[]).unwrap();
                    let mut bytes = vec![];
                    world.write_save(&mut bytes).unwrap();
                    world = World::load(&content, &Save::from_bytes(bytes).unwrap(), &settings).unwrap();
                }
            }
        });
        assert!(number(&mut world, "total") > 0.0 && world.take_faults().is_empty());
        world.fingerprint()
    };
    assert_eq!(
        [play(2, false, false), play(5, true, false), play(3, false, true)],
        [play(1, false, false); 3]
    );
}

#[test]
fn fuel_counts_against_the_day_alike_on_any_threads() {
    let spin =
        "(loop (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 10000))))";
    let mut settings = Settings::default();
    (settings.limits.turns_for_day, settings.limits.fuel_for_row) = (100_000, 1000);
    let play = |threads| {
        let mut world =
            world(&TOWNS.replace("3000", "20_000"), &module("", spin, "(f64.const 1)"), &settings);
        on_threads(threads, || world.step());
        number(&mut world, "sum(t in Town: t.y)")
    };
    let served = play(1);
    assert!(0.0 < served && served < 20_000.0, "{served}");
    assert_eq!(play(4), served);
}
