use fief::{Host, LoadLimits};

use super::*;

#[track_caller]
fn refuses(script: &str, module: &str, words: &[&str]) {
    let error = load(script, module).err().expect("it loads").to_string();
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}

#[test]
fn a_module_that_does_not_fit_is_an_error_at_its_extern() {
    let sound = module("", "", "(local.get $x)");
    let on_line_2 = |line: &str| format!("{EXTERN}extern fn {line}");
    refuses(&on_line_2("g() -> num from \"f.wat\""), &sound, &["a.fief:2", "exports no function `g`"]);
    refuses(&on_line_2("g() -> num from \"g.wat\""), &sound, &["a.fief:2", "no module `g.wat`", "`f.wat`"]);
    refuses(&on_line_2("g() -> num from \"../f.wat\""), &sound, &["a.fief:2", "no module"]);
    refuses(
        &EXTERN.replace("x: num", "x: num, y: int"),
        &sound,
        &["a.fief:1", "as `(i32, i32, i32)`", "f(i32, i32, i32, i32)"],
    );
    refuses(&EXTERN.replace("x: num", "x: text"), &sound, &["a.fief:1", "only ints, nums and flags"]);
    refuses(EXTERN, &sound.replace("\"memory\"", "\"heap\""), &["a.fief:1", "exports no `memory`"]);
    refuses(EXTERN, &sound.replace("fief_buffer", "malloc"), &["a.fief:1", "no function `fief_buffer`"]);
    refuses(
        EXTERN,
        &sound.replace("(module", "(module (import \"env\" \"sin\" (func))"),
        &["a.fief:1", "imports `env.sin`"],
    );
    refuses(EXTERN, &sound.replace("f64.load", "f64.lode"), &["f.wat:5", "has a mistake"]);
    refuses(EXTERN, "", &["a.fief:1"]);
}

#[test]
fn what_could_differ_between_machines_or_outlast_a_call_is_refused() {
    let vector = "(v128.const i64x2 0 0)";
    for (parts, first, word) in [
        ("", format!("(drop (f64x2.relaxed_madd {vector} {vector} {vector}))"), "relaxed"),
        ("", "(drop (i32.atomic.load (i32.const 0)))".into(), "threads"),
        ("(memory 1)", String::new(), "memories"),
        ("(table 1 funcref)", "(table.set (i32.const 0) (ref.null func))".into(), "changes a table"),
        ("(data $d \"x\")", "(data.drop $d)".into(), "drops a segment"),
        ("(table 2000000 funcref)", String::new(), "entries in its tables"),
        (&format!("(func (local {}))", "i64 ".repeat(9000)), String::new(), "values or more"),
    ] {
        refuses(EXTERN, &module(parts, &first, "(local.get $x)"), &["a.fief:1", word]);
    }
}

#[test]
fn a_module_that_cannot_be_set_up_is_refused() {
    let sound = module("", "", "(local.get $x)");
    for address in ["8", "196608", "190000", "-16"] {
        refuses(EXTERN, &sound.replace("65536", address), &["a.fief:1", "which is not the address"]);
    }
    refuses(EXTERN, &module("(func $s (loop (br 0))) (start $s)", "", "(local.get $x)"), &["out of fuel"]);
    refuses(EXTERN, &sound.replace("(i32.const 65536)", "unreachable"), &["cannot be set up", "unreachable"]);
    refuses(EXTERN, &sound.replace("\") 3)", "\") 2000)"), &["bytes of memory, and the limit is"]);
    let mut limits = LoadLimits::default();
    limits.module_code_bytes = 10;
    let error = Content::load_with(&[pack(EXTERN, &sound)], &Host::new().limits(limits)).err().unwrap();
    assert!(error.to_string().contains("bytes of code, and the limit is 10"), "{error}");
}

#[test]
fn every_cut_or_changed_byte_of_a_binary_loads_or_is_an_error() {
    let sound = include_bytes!("../../../../scripts/market_days/market.wasm");
    let script = "extern fn clearing_price(a: num, b: num, c: num, d: num, e: num) -> num from \"m.wasm\"";
    let loads = |bytes: Vec<u8>| {
        Content::load(&[Pack::from_files(
            "mod",
            [("a.fief".into(), script.into()), ("m.wasm".into(), bytes)],
        )])
        .is_ok()
    };
    assert!(loads(sound.into()));
    for at in 0..sound.len() {
        let mut changed = sound.to_vec();
        changed[at] ^= 0x81;
        loads(changed);
        assert!(!loads(sound[..at].into()), "cut at {at}");
    }
}

#[test]
fn the_checksum_follows_the_code_and_not_its_layout() {
    let checksum = |module: &str| load(EXTERN, module).unwrap().checksum();
    let sound = module("", "", "(local.get $x)");
    assert_eq!(
        checksum(&sound),
        checksum(&format!("\u{feff};; A note\n{sound}").replace('\n', "\r\n").replace("$x", "$y"))
    );
    assert_ne!(checksum(&sound), checksum(&module("", "", "(f64.neg (local.get $x))")));
}

#[test]
fn a_lone_script_finds_its_module_beside_it_and_nowhere_above() {
    let folder = tempfile::tempdir().unwrap();
    let inner = folder.path().join("inner");
    std::fs::create_dir(&inner).unwrap();
    std::fs::write(folder.path().join("f.wat"), module("", "", "(local.get $x)")).unwrap();
    std::fs::write(folder.path().join("a.fief"), EXTERN).unwrap();
    std::fs::write(inner.join("a.fief"), EXTERN.replace("f.wat", "../f.wat")).unwrap();
    let loads = |path| Content::load(&[Pack::open(path).unwrap()]).is_ok();
    assert!(loads(folder.path().join("a.fief")) && !loads(inner.join("a.fief")) && !loads(inner));
}
