//! Every example in the manual works as shown.
//!
//! A `fief` block is a pack of its own, and a `fief more` block is added to the last one. Each must load without a
//! warning, and pass its tests. A `repl` block is a transcript on that pack, whose input starts with `> `.
//! A `wat` block is the module `formulas.wat`. A `c` or `csharp` block is a program that `.ci/c` runs.
//! A comment `<!-- run ARGS -->` calls the command, and `<!-- pack ARGS -->` names what the blocks below start from.

use std::fs;

use fief::Session;

use crate::call::{Folder, project};

fn check(page: &str, text: &str) {
    let (folder, mut packs, mut script) = (Folder::with(&[]), Vec::<&str>::new(), String::new());
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some((verb, args)) =
            line.strip_prefix("<!-- ").and_then(|rest| rest.strip_suffix(" -->")?.split_once(' '))
        {
            match verb {
                "run" => _ = folder.fief(&args.split(' ').collect::<Vec<_>>()).succeeds(),
                _ => (packs, script) = (args.split(' ').collect(), String::new()),
            }
        }
        let Some(kind) = line.strip_prefix("```") else { continue };
        let block: Vec<&str> = lines.by_ref().take_while(|line| *line != "```").collect();
        let call = |command, script: &str| {
            [vec![command], packs.clone(), Vec::from_iter((!script.is_empty()).then_some("example.fief"))]
                .concat()
        };
        match kind {
            "fief" | "fief more" => {
                script = format!("{}{}\n", if kind == "fief" { "" } else { &script }, block.join("\n"));
                folder.write("example.fief", &script);
                let answer =
                    folder.fief(&call(if script.contains("test \"") { "test" } else { "check" }, &script));
                assert!(
                    answer.status == Some(0) && !answer.stderr.contains("warning["),
                    "{page}: {}{}",
                    answer.stdout,
                    answer.stderr
                );
            }
            "wat" => folder.write("formulas.wat", block.join("\n")),
            "c" | "csharp" => {
                let built =
                    format!("runtime/c/examples/{}", if kind == "c" { "first.c" } else { "First.cs" });
                assert_eq!(
                    Vec::from_iter(fs::read_to_string(project(&built)).unwrap().lines()),
                    block,
                    "{page}"
                );
            }
            "repl" => {
                let input: String =
                    block.iter().filter_map(|line| Some(format!("{}\n", line.strip_prefix("> ")?))).collect();
                let shown: String = block
                    .iter()
                    .filter(|line| !line.starts_with("> "))
                    .map(|line| format!("{line}\n"))
                    .collect();
                let answer = folder.fief_with_input(&call("repl", &script), &input);
                assert!(
                    answer.status == Some(0) && answer.stdout == shown,
                    "{page}:\n{input}{}{}",
                    answer.stdout,
                    answer.stderr
                );
            }
            _ => assert!(!kind.is_empty(), "{page}: a block does not say what it holds"),
        }
    }
}

#[test]
fn examples_work_as_shown() {
    let pages = fs::read_dir(project("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([project("README.md")]);
    let pages: Vec<_> =
        pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    pages.iter().for_each(|page| check(&page.display().to_string(), &fs::read_to_string(page).unwrap()));
}

#[test]
fn the_built_ins_are_those_of_the_registry() {
    let rows: String = Session::built_ins().map(|(usage, doc)| format!("| `{usage}` | {doc} |\n")).collect();
    let page = format!(
        "# Built-ins\n\nThis page is made from the registry. A pack's own names hide these.\n\n| call | gives |\n|---|---|\n{rows}"
    );
    if std::env::var_os("INSTA_UPDATE").is_some_and(|how| how == "always") {
        fs::write(project("docs/built-ins.md"), &page).unwrap();
    }
    assert_eq!(fs::read_to_string(project("docs/built-ins.md")).unwrap().replace('\r', ""), page);
}
