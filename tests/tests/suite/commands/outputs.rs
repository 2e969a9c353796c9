//! No output harms a file that is there, and no failure goes unseen.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::call::Folder;

const SCRIPT: &str =
    "table A rows 1 { n: int }\ntable B { n: int }\nrule r for A { n += 1 }\ntest \"t\" { expect true }";

fn pack() -> Folder {
    Folder::with(&[
        ("p/a.fief", SCRIPT),
        ("p/data/B.csv", "# mine\nn\n5\n"),
        ("notes.txt", "mine"),
        ("p/empty.fief", ""),
    ])
}

#[test]
fn an_output_replaces_only_its_own_kind() {
    let folder = pack();
    for _ in 0..2 {
        folder.fief(&["run", "p", "--days", "1", "--save", "out/s"]).succeeds();
        folder.fief(&["test", "p", "--junit", "out/j"]).succeeds();
        folder.fief(&["export", "p", "--to", "out"]).succeeds();
    }
    for (other, by_save, by_report) in [
        ("p/a.fief", true, true),
        ("p/empty.fief", true, true),
        ("notes.txt", true, true),
        ("out/j", true, false),
        ("out/s", false, true),
    ] {
        let before = fs::read(folder.path(other)).unwrap();
        if by_save {
            folder.fief(&["run", "p", "--days", "1", "--save", other]).fails(2, &[other, "a save"]);
            folder.fief_with_input(&["repl", "p"], &format!(":save {other}\n")).fails(1, &[other, "a save"]);
        }
        if by_report {
            folder.fief(&["test", "p", "--junit", other]).fails(2, &[other, "a JUnit report"]);
        }
        assert_eq!(fs::read(folder.path(other)).unwrap(), before);
    }
    fs::copy(folder.path("out/s"), folder.path("out/B.csv")).unwrap();
    folder.fief(&["export", "p", "--to", "out"]).fails(2, &["B.csv", "a CSV file"]);
}

#[test]
fn an_export_stays_out_of_packs() {
    let folder = pack();
    for to in ["p/data", "p", "p/new/deeper", "elsewhere/../p/data"] {
        folder.fief(&["export", "p", "--to", to]).fails(2, &["in the pack `p`"]);
    }
    folder.fief(&["run", "p", "--days", "0", "--save", "s"]).succeeds();
    folder.fief(&["export", "--load", "s", "--to", "p/data"]).fails(2, &["B.csv", "a pack's own data"]);
    assert_eq!(folder.names_in("p"), ["a.fief", "data", "empty.fief"]);
    assert_eq!(
        (folder.names_in("p/data"), folder.read("p/data/B.csv")),
        (vec!["B.csv".into()], "# mine\nn\n5\n".into())
    );
    folder.fief(&["export", "p/a.fief", "--to", "p/out"]).succeeds();
}

#[test]
fn a_failed_export_leaves_the_folder_as_it_was() {
    let folder = pack();
    folder.write("out/A.csv", "n\n7\n");
    fs::create_dir(folder.path("out/B.csv")).unwrap();
    folder.fief(&["export", "p", "--to", "out"]).fails(2, &["B.csv"]);
    assert_eq!((folder.names_in("out").len(), folder.read("out/A.csv")), (2, "n\n7\n".into()));
}

#[test]
fn a_read_only_file_is_left_alone() {
    let folder = Folder::with(&[
        ("p/a.fief", "table  T keyed { name: text }\ngolden \"g\" { show 1 }"),
        ("p/data/T.csv", "key,name\nur,Ur\n"),
        ("p/golden/g.txt", "old\n"),
        ("s", "FIEFSAVE"),
        ("j", "<testsuites/>"),
        ("out/T.csv", "key\n"),
    ]);
    for (file, call, status) in [
        ("s", "run p --days 0 --save s", 2),
        ("j", "test p --junit j", 2),
        ("out/T.csv", "export p --to out", 2),
        ("p/a.fief", "fmt p", 2),
        ("p/golden/g.txt", "test p --bless", 1),
        ("p/data/T.csv", "keys p", 2),
    ] {
        if call == "keys p" {
            folder.write(file, "name\nUr\n");
        }
        let (before, mut permissions) =
            (folder.read(file), fs::metadata(folder.path(file)).unwrap().permissions());
        permissions.set_readonly(true);
        fs::set_permissions(folder.path(file), permissions).unwrap();
        folder.fief(&Vec::from_iter(call.split(' '))).fails(status, &["read-only"]);
        assert_eq!(folder.read(file), before);
    }
    assert_eq!(folder.names_in("p"), ["a.fief", "data", "golden"]);
}

#[cfg(unix)]
#[test]
fn a_symlink_is_followed_and_a_file_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = pack();
    folder.write("real/a.csv", "n\n7\n");
    fs::set_permissions(folder.path("real/a.csv"), fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(folder.path("out")).unwrap();
    let links =
        [("out/A.csv", "../real/a.csv"), ("out/B.csv", "../real/b.csv"), ("s", "real/s"), ("j", "real/j")];
    links.iter().for_each(|(link, target)| symlink(target, folder.path(link)).unwrap());
    folder.fief(&["export", "p", "--to", "out"]).succeeds();
    folder.fief(&["run", "p", "--days", "0", "--save", "s"]).succeeds();
    folder.fief(&["test", "p", "--junit", "j"]).succeeds();
    assert!(links.iter().all(|(link, _)| folder.path(link).is_symlink()));
    assert_eq!(
        (folder.names_in("real").join(" "), folder.read("real/a.csv")),
        ("a.csv b.csv j s".into(), "n\n0\n".into())
    );
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("real/a.csv"), mode("real/b.csv")), (0o640, mode("notes.txt")));
    symlink("p/data", folder.path("inside")).unwrap();
    folder.fief(&["export", "p", "--to", "inside"]).fails(2, &["in the pack `p`"]);
}

#[test]
fn a_run_that_fails_writes_no_save() {
    let folder = Folder::with(&[("a.fief", "var a: num = 7\nvar b: num\nrule r { a = a / b }")]);
    folder.fief(&["run", "a.fief", "--days", "1", "--strict", "--save", "new/s"]).fails(1, &["--strict"]);
    folder.fief(&["run", "a.fief", "--days", "0", "--eval", "expect false", "--save", "new/s"]).fails(1, &[]);
    assert_eq!(folder.names_in(""), ["a.fief"]);
}

#[test]
fn a_closed_pipe_hides_no_failure() {
    let folder = Folder::with(&[("a.fief", "rule r { log \"hello\" }")]);
    for (args, input, status) in [
        (&["run", "a.fief", "--eval", "expect false"][..], "", 1),
        (&["run", "a.fief"], "", 0),
        (&["repl", "a.fief"], "1\n2\nexpect false\n", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut child =
            folder.command(args).stdin(Stdio::piped()).stdout(writer).stderr(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status), "{args:?}");
    }
}

#[test]
fn a_compile_error_is_an_error_in_the_report() {
    let folder = Folder::with(&[("a.fief", "test \"<a & \u{1b}>\" { expect 1 == 2 }")]);
    folder.fief(&["test", "a.fief", "--junit", "j.xml"]).fails(1, &[]);
    let report = folder.read("j.xml");
    assert!(
        report.contains(r#"name="&lt;a &amp; \u{1b}&gt;""#) && report.contains(r#"file="a.fief" line="1""#),
        "{report}"
    );
    folder.write("a.fief", "test \"t\" { expect gould }");
    folder.fief(&["test", "a.fief", "--junit", "j.xml"]).fails(1, &[]);
    let report = folder.read("j.xml");
    assert!(
        report.contains(r#"failures="0" errors="1""#)
            && report.contains("<error message=")
            && report.contains("gould"),
        "{report}"
    );
}

#[test]
fn a_golden_gets_a_name_that_windows_allows() {
    let folder = Folder::with(&[("p/a.fief", "golden \"Con\" { show \"é\" }")]);
    folder.fief(&["test", "p", "--bless"]).succeeds();
    assert_eq!(folder.names_in("p/golden"), ["con_.txt"]);
    let marked = format!("\u{feff}{}", folder.read("p/golden/con_.txt"));
    folder.write("p/golden/con_.txt", Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes)));
    folder.fief(&["test", "p"]).succeeds();
}

#[cfg(unix)]
#[test]
fn the_repl_takes_paths_as_tab_completes_them() {
    let folder = pack();
    let mut repl = assert_cmd::Command::from_std(folder.command(&["repl", "p"]));
    let input = ":save old\\ saves/a\\ 1\n:load \"old saves/a 1\n:save ~/b\n:load ~/b\n:save ~c\n";
    repl.env("HOME", folder.path("home")).write_stdin(input).assert().success();
    assert!(["old saves/a 1", "home/b", "~c"].iter().all(|name| folder.path(name).is_file()));
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_piped_repl() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    // A background job ignores the signal, and so would its child. With a handler here, the child gets the default.
    signal_hook::flag::register_conditional_default(
        signal_hook::consts::SIGINT,
        std::sync::Arc::new(true.into()),
    )
    .unwrap();
    let folder = pack();
    let mut child =
        folder.command(&["repl", "p"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"1\n").unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let kill = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().signal(), Some(2));
}
