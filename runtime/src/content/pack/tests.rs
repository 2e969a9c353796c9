use std::fs;

use tempfile::TempDir;

use super::*;
use crate::types::Diagnostics;

struct Disk(TempDir);

impl Disk {
    fn with(files: &[(&str, &str)]) -> Disk {
        let disk = Disk(TempDir::new().unwrap());
        for (path, text) in files {
            fs::create_dir_all(disk.path(path).parent().unwrap()).unwrap();
            fs::write(disk.path(path), text).unwrap();
        }
        disk
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn relative(&self, text: &str) -> String {
        text.replace(&*self.path("").to_string_lossy(), "").replace('\\', "/")
    }

    /// The packs, the paths of all their scripts, and the reports.
    fn gather(&self, paths: &[&str]) -> (Vec<LoadedPack>, Vec<String>, Vec<String>) {
        let packs: Vec<_> = paths.iter().map(|path| Pack::open(self.path(path)).unwrap()).collect();
        let (loaded, sources, reports) = gathered(&packs);
        let scripts = loaded.iter().flat_map(|pack| &pack.scripts);
        let scripts = scripts.map(|&file| self.relative(&sources.file(file).path)).collect();
        (loaded, scripts, reports.iter().map(|report| self.relative(report)).collect())
    }
}

fn gathered(packs: &[Pack]) -> (Vec<LoadedPack>, Sources, Vec<String>) {
    let mut sources = Sources::default();
    let (loaded, found) = gather(packs, &crate::types::LoadLimits::default(), &mut sources);
    let reports = Diagnostics::new(found, &sources).iter().map(|report| report.short()).collect();
    (loaded, sources, reports)
}

fn with_manifest(name: &str, manifest: &str) -> Pack {
    Pack::from_files(name, [("pack.toml".into(), manifest.into())])
}

#[test]
fn scripts_come_by_relative_path_without_hidden_files() {
    let names =
        ["p/b.FIEF", "p/a/z.fief", "p/a.fief", "p/.git/x.fief", "p/._a.fief", "p/data/~$T.csv", "p/x.md"];
    let (loaded, scripts, reports) = Disk::with(&names.map(|name| (name, ""))).gather(&["p/"]);
    assert_eq!(scripts, ["p/a.fief", "p/a/z.fief", "p/b.FIEF"]);
    assert_eq!((loaded[0].name.as_str(), loaded[0].data.len(), reports.len()), ("p", 0, 0));
}

#[test]
fn a_single_file_is_a_pack() {
    let disk = Disk::with(&[("p/one.fief", ""), ("p/two.fief", ""), ("p/pack.toml", "seed = 3")]);
    let (loaded, scripts, _) = disk.gather(&["p/one.fief"]);
    assert_eq!(scripts, ["p/one.fief"]);
    assert_eq!((loaded[0].name.as_str(), loaded[0].seed), ("one", None));
    assert_eq!(loaded[0].folder, Some(disk.path("p")));
}

#[test]
fn what_is_no_pack_does_not_open() {
    let disk = Disk::with(&[("all/base/pack.toml", ""), ("notes/a.txt", "")]);
    for (path, start) in [
        ("all/bsae", "there is no file or folder `all/bsae`; did you mean `all/base`?"),
        ("all", "`all` is not a pack, but holds some; give one of them, such as `all/base`"),
        ("all/base/pack.toml", "`all/base/pack.toml` is not a pack; give its folder, `all/base`"),
        ("notes", "`notes` is not a pack; give a `.fief` file, or a folder"),
        ("notes/a.txt", "`notes/a.txt` is not a pack; give a `.fief` file, or a folder"),
    ] {
        let message = disk.relative(&Pack::open(disk.path(path)).unwrap_err().to_string());
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn each_pack_loads_once_and_after_its_dependencies() {
    let disk = Disk::with(&[
        ("top/pack.toml", "depends = ['../right', '../left/']"),
        ("left/pack.toml", "depends = ['..\\base']"),
        ("right/pack.toml", "name = 'Right'\ndepends = ['../left/../base']"),
        ("base/a.fief", ""),
    ]);
    let (loaded, scripts, reports) = disk.gather(&["top", "left", "top"]);
    let order: Vec<_> =
        loaded.iter().map(|pack| (pack.name.as_str(), pack.named, pack.depends.len())).collect();
    assert_eq!(order, [("base", false, 0), ("Right", false, 1), ("left", true, 1), ("top", true, 3)]);
    assert_eq!((scripts, reports), (vec!["base/a.fief".to_owned()], vec![]));
}

#[test]
fn a_missing_or_circular_dependency_is_reported_at_its_entry() {
    let disk = Disk::with(&[
        ("a/pack.toml", "depends = ['../b', '../gone']"),
        ("b/pack.toml", "depends = ['../a']"),
    ]);
    let (loaded, _, reports) = disk.gather(&["a"]);
    assert_eq!(loaded.len(), 2);
    assert_eq!(
        reports,
        [
            "a/pack.toml:1:20: error[P008]: cannot load `../gone`: there is no file or folder `gone`",
            "b/pack.toml:1:12: error[P009]: packs depend on each other: a -> b -> a",
        ]
    );
}

#[test]
fn a_pack_inside_another_loads_only_as_a_dependency() {
    let disk = Disk::with(&[
        ("p/pack.toml", "depends = ['base']"),
        ("p/base/pack.toml", ""),
        ("p/base/a.fief", ""),
        ("p/extra/pack.toml", ""),
        ("p/extra/b.fief", ""),
    ]);
    let (_, scripts, reports) = disk.gather(&["p"]);
    assert_eq!(scripts, ["p/base/a.fief"]);
    let warning =
        "p/extra/pack.toml:1:1: warning[P011]: this folder is a pack of its own, so `p` leaves it out";
    assert_eq!(reports, [warning]);
}

#[cfg(unix)]
#[test]
fn symlinks_stay_inside_the_pack() {
    let disk = Disk::with(&[("p/a.fief", ""), ("other.fief", "")]);
    for (link, target) in
        [("p/b.fief", "a.fief"), ("p/loop", "."), ("p/out.fief", "../other.fief"), ("q", "p")]
    {
        std::os::unix::fs::symlink(target, disk.path(link)).unwrap();
    }
    let (_, scripts, reports) = disk.gather(&["p", "q"]);
    assert_eq!(scripts, ["p/a.fief"]);
    assert_eq!(
        reports,
        [
            "p/loop:1:1: error[P003]: `p/loop` is a symlink that leads round in a loop",
            "p/out.fief:1:1: error[P003]: `p/out.fief` is a symlink that leads outside the pack",
        ]
    );
}

#[test]
fn a_file_over_the_size_limit_is_refused() {
    let disk = Disk::with(&[("p/a.fief", "")]);
    fs::File::create(disk.path("p/a.fief")).unwrap().set_len((16 << 20) + 1).unwrap();
    let (_, scripts, reports) = disk.gather(&["p"]);
    assert!(scripts.is_empty());
    assert_eq!(reports, ["p/a.fief:1:1: error[P002]: `p/a.fief` is larger than the limit of 16 MiB"]);
}

#[test]
fn a_pack_from_memory_depends_on_an_earlier_one_by_name() {
    let (base, over) = (with_manifest("base", ""), with_manifest("mod", "depends = ['../base/']"));
    let (loaded, _, reports) = gathered(&[base.clone(), over.clone(), base.clone()]);
    assert_eq!((loaded.len(), &loaded[1].depends[..], reports.len()), (2, &[PackId(0)][..], 0));
    let error = "mod/pack.toml:1:12: error[P008]: no pack named `base` is loaded before this one";
    assert_eq!(gathered(&[over, base]).2, [error]);
}

#[test]
fn a_script_is_decoded_with_plain_line_ends() {
    let (loaded, sources, _) =
        gathered(&[Pack::from_files("p", [("a.fief".into(), "# León\r\na\rb".into())])]);
    let script = sources.file(loaded[0].scripts[0]);
    assert_eq!((script.path.as_str(), script.text.as_str()), ("p/a.fief", "# León\na\nb"));
}

#[test]
fn the_manifest_gives_name_start_and_seed() {
    for start in ["1444-11-11", "\"1444.11.11\""] {
        let manifest = format!(
            "\u{feff}name = 'Earth'\rversion = '1.0'\rstart = {start}\rseed = 1_000\r[keys.Town]\rcentre = ['x', 'y']"
        );
        let (loaded, _, reports) = gathered(&[with_manifest("p", &manifest)]);
        let pack = &loaded[0];
        assert_eq!(
            (pack.name.as_str(), pack.start, pack.seed),
            ("Earth", Date::new(1444, 11, 11, Default::default()), Some(1000))
        );
        assert_eq!(reports, [""; 0]);
    }
}

#[test]
fn a_mistake_in_the_manifest_has_its_place() {
    for (manifest, start) in [
        ("\nname = base", "2:8: error[P005]: this is not valid TOML"),
        ("name = 3", "1:8: error[P006]: `name` must be a name in quotes"),
        ("version = []", "1:11: error[P006]: `version` must be text or a number"),
        ("start = '1444-09-31'", "1:9: error[P006]: `1444-09-31` in `start` is not a day of the calendar"),
        ("start = 1444", "1:9: error[P006]: `1444` in `start` is not a date"),
        ("seed = -1", "1:8: error[P006]: `seed` must be a whole number from 0"),
        ("depends = [1]", "1:12: error[P006]: `depends` must be a list of paths in quotes"),
        ("keys = 1", "1:8: error[P006]: `keys` must have a heading for each table"),
        ("[keys.Town]\ncentre = []", "2:10: error[P006]: `centre` must name a column"),
        ("data = 1", "1:8: error[P006]: `data` must be a heading"),
        ("[data]\nencoding = 'ansi'", "2:12: error[P006]: there is no encoding `ansi`"),
        ("encoding = 'utf-8'", "1:1: warning[P007]: there is no setting `encoding` here"),
        ("[data.Town]", "1:7: warning[P007]: there is no `data/Town.csv` for these settings"),
        ("sead = 1", "1:1: warning[P007]: there is no setting `sead` here; did you mean `seed`?"),
        (
            "[keys.T]\ncenter = 1",
            "2:1: warning[P007]: there is no setting `center` here; did you mean `centre`?",
        ),
    ] {
        let reports = gathered(&[with_manifest("p", manifest)]).2;
        assert!(reports.len() == 1 && reports[0].starts_with(&format!("p/pack.toml:{start}")), "{reports:?}");
    }
}

#[test]
fn a_version_is_kept_as_written() {
    for manifest in ["version = 1.10", "version = '1.10'"] {
        assert_eq!(gathered(&[with_manifest("p", manifest)]).0[0].version.as_deref(), Some("1.10"));
    }
}

#[test]
fn a_script_is_never_read_in_the_encoding_of_the_data() {
    let files = [("pack.toml", &b"data.encoding = 'latin1'"[..]), ("a.fief", b"# Le\xf3n")];
    let pack = Pack::from_files("p", files.map(|(name, bytes)| (name.into(), bytes.into())));
    assert_eq!(
        gathered(&[pack]).2,
        ["p/a.fief:1:5: error[P004]: this character is not in the encoding UTF-8"]
    );
}

#[test]
fn scripts_come_in_one_order_however_their_accents_are_stored() {
    for name in ["é.fief", "e\u{301}.fief"] {
        let pack = Pack::from_files("p", [(name.into(), vec![]), ("f.fief".into(), vec![])]);
        let (loaded, sources, _) = gathered(&[pack]);
        assert_eq!(sources.file(loaded[0].scripts[0]).path, "p/f.fief");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_another_system_would_lose_draws_a_warning() {
    let names = ["p/War.fief", "p/war.fief", "p/con/a.fief", "p/data/Aux.csv", "p/why?.fief", "p/com10.fief"];
    assert_eq!(
        Disk::with(&names.map(|name| (name, ""))).gather(&["p"]).2,
        [
            "p/con/a.fief:1:1: warning[P012]: Windows does not allow the name `con`, which it keeps for a device",
            "p/data/Aux.csv:1:1: warning[P012]: Windows does not allow the name `Aux.csv`, which it keeps for a device",
            "p/war.fief:1:1: warning[P012]: `War.fief` and `war.fief` are one file on Windows and macOS",
            "p/why?.fief:1:1: warning[P012]: Windows does not allow `?` in the name of a file",
        ]
    );
}
