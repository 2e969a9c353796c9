//! Formulas in WebAssembly, sound and hostile.

use fief::{Content, Diagnostics, Pack};

const BUFFER: &str = r#"(func (export "fief_buffer") (param i32) (result i32) (i32.const 65536))"#;
const EXTERN: &str = "extern fn f(x: num) -> num from \"f.wat\"\n";

/// A module whose `f` runs `first`, and then gives each row the value of `result`, which may read `$x`.
fn module(parts: &str, first: &str, result: &str) -> String {
    format!(
        r#"(module (memory (export "memory") 3) {BUFFER} {parts}
          (func (export "f") (param $rows i32) (param $out i32) (param $in i32) (local $x f64) (local $n i32)
            {first}
            (loop $next
              (local.set $x (f64.load (local.get $in)))
              (f64.store (local.get $out) {result})
              (local.set $out (i32.add (local.get $out) (i32.const 8)))
              (local.set $in (i32.add (local.get $in) (i32.const 8)))
              (br_if $next (local.tee $rows (i32.sub (local.get $rows) (i32.const 1)))))))"#
    )
}

fn pack(script: &str, module: &str) -> Pack {
    Pack::from_files("mod", [("a.fief".into(), script.into()), ("f.wat".into(), module.into())])
}

fn load(script: &str, module: &str) -> Result<Content, Diagnostics> {
    Content::load(&[pack(script, module)])
}

#[cfg(not(feature = "wasm"))]
#[test]
fn a_build_without_the_feature_says_so() {
    let error = load(EXTERN, &module("", "", "(local.get $x)")).err().unwrap().to_string();
    assert!(error.contains("a.fief:1") && error.contains("the feature `wasm`"), "{error}");
}

#[cfg(feature = "wasm")]
mod loading;
#[cfg(feature = "wasm")]
mod playing;
