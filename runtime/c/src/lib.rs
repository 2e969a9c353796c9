//! The C library, over the `fief` crate's public API.
//!
//! # Safety
//!
//! Every function may be given null or a stale handle. Any other pointer must be good for its type and count.

#![expect(unsafe_op_in_unsafe_fn, reason = "each function only passes its caller's promise on")]

mod cells;
mod events;
mod host;
mod lockstep;
mod owners;
mod records;
mod status;
mod values;
mod worlds;

#[test]
fn the_header_is_current() {
    let (folder, mut generated) = (std::path::Path::new(env!("CARGO_MANIFEST_DIR")), vec![]);
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    builder.generate().unwrap().write(&mut generated);
    if std::env::var_os("FIEF_UPDATE_HEADER").is_some() {
        std::fs::write(folder.join("fief.h"), &generated).unwrap();
    }
    let kept = std::fs::read_to_string(folder.join("fief.h")).unwrap().replace("\r\n", "\n");
    assert!(kept.as_bytes() == generated, "run this test with FIEF_UPDATE_HEADER=1");
}

#[test]
fn the_csharp_wrapper_has_every_function() {
    let (header, wrapper) = (include_str!("../fief.h"), include_str!("../csharp/Native.cs"));
    let declarations = header.split("\nenum FiefStatus ").skip(1);
    let names = Vec::from_iter(declarations.filter_map(|rest| Some(rest.lines().next()?.split_once('(')?.0)));
    assert!(names.len() > 50);
    assert_eq!(Vec::from_iter(names.iter().filter(|name| !wrapper.contains(&format!(" {name}(")))), [&""; 0]);
}
