//! The formatter keeps comments and meaning, and a second run changes nothing.

use std::fs;

use fief_lang::source::FileId;
use fief_lang::{format, lex, parse};
use fief_stdlib::dice::fold;
use fief_tests::generator::Generated;
use rayon::prelude::*;

use crate::call::{Folder, project};

const FILE: FileId = FileId(0);

/// The tree without its places, and the comments.
fn meaning(text: &str) -> (String, Vec<&str>) {
    let (file, errors) = parse::file(FILE, text);
    assert!(errors.is_empty(), "{errors:?}\n{text}");
    let tree = format!("{:?}", file.decls);
    let tree = tree
        .split("Span {")
        .map(|part| part.split_once('}').filter(|_| part.starts_with(" file")).map_or(part, |parts| parts.1));
    (
        tree.collect(),
        file.comments.iter().map(|span| text[span.start as usize..span.end as usize].trim_end()).collect(),
    )
}

/// With more blanks wherever there are some between tokens, outside texts.
fn untidied(text: &str, seed: u64) -> String {
    let (mut untidy, mut end, mut open_texts) = (String::new(), 0, 0);
    for token in lex::tokens(FILE, text).tokens {
        let gap = &text[end..token.span.start as usize];
        untidy += gap;
        untidy += if gap.is_empty() || open_texts > 0 {
            ""
        } else {
            ["", " ", "\t  "][fold(seed, end as u64) as usize % 3]
        };
        untidy += token.text;
        open_texts +=
            i32::from(token.kind == lex::Kind::OpenText) - i32::from(token.kind == lex::Kind::CloseText);
        end = token.span.end as usize;
    }
    untidy + &text[end..]
}

#[test]
fn on_all_cases_packs_and_generated_programs() {
    let files = ["tests", "scripts", "repl/starter"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(project(folder)))
        .flatten();
    let files = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "fief"));
    let texts = files
        .filter_map(|file| fs::read_to_string(file.path()).ok())
        .chain((0..100).map(|seed| Generated::new(seed).script));
    let texts: Vec<String> = texts.filter(|text| parse::file(FILE, text).1.is_empty()).collect();
    assert!(texts.len() > 200);
    texts.par_iter().for_each(|text| {
        let tidy = format::file(FILE, text).unwrap();
        assert!(meaning(&tidy) == meaning(text), "{tidy}");
        assert_eq!(format::file(FILE, &tidy).unwrap(), tidy);
        assert_eq!(format::file(FILE, &untidied(text, 1)).unwrap(), tidy);
    });
}

#[test]
fn the_one_style() {
    let untidy = "\n\nvar T.m:map< T,int >\ntable T{a:int in-5 .. 5=1,b:T ?\nc:num in 0.. was d}\n\n\n## Doc.\nrule r for T priority -1{\n\nif a>1 and\nc<2{a-=-max (1,a- 2)#why\n}\nelse{log \"{a+1}\"}\n\n}";
    let tidy = "var T.m: map<T, int>\ntable T { a: int in -5..5 = 1, b: T?\n  c: num in 0.. was d }\n\n## Doc.\nrule r for T priority -1 {\n  if a > 1 and\n    c < 2 { a -= -max(1, a - 2)  #why\n  }\n  else { log \"{a+1}\" }\n}\n";
    assert_eq!(format::file(FILE, untidy).unwrap(), tidy);
}

#[test]
fn the_command_keeps_encodings_and_leaves_broken_files_alone() {
    let folder = Folder::with(&[("p/broken.fief", "rule  r {")]);
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    folder.write("p/a.fief", utf16("\u{feff}const  A=1 # León\r\n"));
    folder.fief(&["fmt", "--check", "p/a.fief"]).fails(1, &["a.fief", "1 of 1 file would change"]);
    folder.fief(&["fmt", "p"]).fails(1, &["broken.fief:1", "1 left alone"]);
    assert_eq!(fs::read(folder.path("p/a.fief")).unwrap(), utf16("\u{feff}const A = 1  # León\r\n"));
    assert_eq!(folder.read("p/broken.fief"), "rule  r {");
    folder.fief(&["fmt", "nowhere"]).fails(2, &["nowhere"]);
}

#[test]
fn the_shipped_packs_are_formatted() {
    let [scripts, starter] = ["scripts", "repl/starter"].map(|folder| project(folder).display().to_string());
    Folder::with(&[]).fief(&["fmt", "--check", &scripts, &starter]).succeeds();
}
