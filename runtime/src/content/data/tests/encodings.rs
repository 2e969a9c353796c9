//! Which encoding a file is read in.

use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251};

use super::{Loaded, load};

const TEXT: &str = "name;n\r\nМосква;1\r\n";

fn under(manifest: &str, bytes: &[u8]) -> Loaded {
    load(&["T: name text, n int"], &[&[("pack.toml", manifest.as_bytes()), ("T", bytes)]])
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn a_mark_decides_and_then_the_manifest() {
    let (marked, cyrillic) = (format!("\u{feff}{TEXT}"), "[data]\nencoding = 'windows-1251'");
    for (manifest, bytes) in [
        ("", TEXT.into()),
        ("", marked.clone().into()),
        ("", utf16(&marked, u16::to_le_bytes)),
        (cyrillic, marked.clone().into()),
        (cyrillic, utf16(&marked, u16::to_be_bytes)),
        (cyrillic, WINDOWS_1251.encode(TEXT).0.into()),
        ("data.encoding = 'CP1251'", WINDOWS_1251.encode(TEXT).0.into()),
        ("[data]\nencoding = 'latin1'\n[data.T]\nencoding = 'utf-8'", TEXT.into()),
        ("[data.T]\nencoding = 'utf-16le'", utf16(TEXT, u16::to_le_bytes)),
        ("[data.T]\nencoding = 'shift_jis'", SHIFT_JIS.encode(TEXT).0.into()),
    ] {
        assert_eq!(under(manifest, &bytes).clean_rows(0), ["Москва|1"], "{manifest}");
    }
    assert_eq!(
        under("data.encoding = 'gbk'", &GBK.encode("name\n女\n北京").0).clean_rows(0),
        ["女|_", "北京|_"]
    );
    assert_eq!(under(cyrillic, b"name;n\nUr;1").clean_rows(0), ["Ur|1"]);
}

#[test]
fn bytes_that_do_not_fit_are_refused() {
    for (manifest, bytes, report) in [
        (
            "",
            WINDOWS_1251.encode(TEXT).0.into_owned(),
            "2:1: error[P004]: this character is not in the encoding UTF-8",
        ),
        ("", utf16(TEXT, u16::to_le_bytes), "1:2: error[P004]: the file has a zero byte"),
        (
            "data.encoding = 'shift_jis'",
            b"name\n\x81\n".into(),
            "2:1: error[P004]: this character is not in the encoding Shift_JIS",
        ),
        (
            "data.encoding = 'gbk'",
            "name\n北京\n".into(),
            "2:1: error[P004]: the file is valid UTF-8, but its `encoding` is GBK",
        ),
        (
            "data.encoding = 'shift_jis'",
            "name\n東京都\n".into(),
            "2:1: error[P004]: the file is valid UTF-8, but its `encoding` is Shift_JIS",
        ),
        (
            "data.encoding = 'cp1251'",
            TEXT.into(),
            "2:1: error[P004]: the file is valid UTF-8, but its `encoding` is windows-1251",
        ),
    ] {
        let reports = under(manifest, &bytes).reports;
        assert!(reports.len() == 1 && reports[0].starts_with(&format!("T.csv:{report}")), "{reports:?}");
    }
}

#[test]
fn a_mod_does_not_inherit_the_encoding() {
    let old = WINDOWS_1251.encode(TEXT).0;
    let base = [("pack.toml", &b"data.encoding = 'cp1251'"[..]), ("T", &old)];
    let with = |bytes| {
        load(&["T: name text, n int"], &[&base, &[("pack.toml", b"depends = ['../base']"), ("T", bytes)]])
    };
    assert_eq!(with(TEXT.as_bytes()).clean_rows(0), ["Москва|1", "Москва|1"]);
    assert!(with(&old).reports[0].starts_with("mod/data/T.csv:2:1: error[P004]"));
}
