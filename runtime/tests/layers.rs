//! Each folder of the runtime imports only those before it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 6] = ["types", "exec", "content", "sim", "save", "api"];

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// The paths in a layer's file that lead to a later layer, or round by the crate's root. The file lies so many
/// modules below that.
fn breaches(layer: usize, depth: usize, code: &str) -> Vec<String> {
    let to_root = "super::".repeat(depth);
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = lines.flat_map(|line| line.split("crate::").skip(1).chain(line.split(&to_root).skip(1)));
    let is_allowed = |path: &&str| {
        LAYERS[..=layer]
            .iter()
            .any(|name| path.strip_prefix(name).is_some_and(|rest| rest.starts_with([':', ')'])))
    };
    paths.filter(|path| !is_allowed(path)).map(String::from).collect()
}

#[test]
fn no_layer_imports_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files_in(&source).into_iter().filter(|file| *file != source.join("lib.rs")) {
        let inner = file.strip_prefix(&source).unwrap();
        let layer = LAYERS.iter().position(|name| inner.starts_with(name));
        let layer = layer.unwrap_or_else(|| panic!("{} is in no layer", inner.display()));
        let depth = inner.components().count() - usize::from(inner.ends_with("mod.rs"));
        let found = breaches(layer, depth, &fs::read_to_string(&file).unwrap());
        assert!(found.is_empty(), "{} imports {found:?}", inner.display());
    }
}

#[test]
fn a_breach_is_found() {
    let of_exec = |code| breaches(1, 2, code);
    assert_eq!(of_exec("use crate::sim::Game;"), ["sim::Game;"]);
    assert_eq!(of_exec("use super::super::api::World;"), ["api::World;"]);
    assert_eq!(of_exec("use crate::{World, types::Date};").len(), 1);
    assert!(of_exec("use crate::types::Date;\nuse super::Machine;\n/// See [`crate::World`].").is_empty());
}
