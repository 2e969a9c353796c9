//! The protocol's places: URIs, and positions that count in UTF-16.

use std::path::{Path, PathBuf};

use fief::editor::real_path;
use fief_lang::source::{Sources, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn path_of(uri: &str) -> PathBuf {
    let path = percent_decode_str(uri.strip_prefix("file://").unwrap_or(uri)).decode_utf8_lossy();
    real_path(if cfg!(windows) { path.trim_start_matches('/') } else { &path })
}

pub fn uri_of(path: &Path) -> String {
    let path = path.to_string_lossy().trim_start_matches(r"\\?\").replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}

/// A position past its line's end, or the text's, is taken as that end.
pub fn offset(text: &str, position: &Value) -> usize {
    let [line, character] = ["line", "character"].map(|part| position[part].as_u64().unwrap_or(0) as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let mut units = 0;
    let before = text[start..].chars().take_while(|&letter| {
        units += letter.len_utf16();
        units <= character && letter != '\n'
    });
    start + before.map(char::len_utf8).sum::<usize>()
}

pub fn range(sources: &Sources, span: Span) -> Value {
    let position = |at: u32| {
        let before = sources.text(Span { start: 0, end: at, ..span });
        let line = sources.position(Span { start: at, end: at, ..span }).line - 1;
        json!({ "line": line, "character": before.rsplit('\n').next().unwrap_or("").encode_utf16().count() })
    };
    json!({ "start": position(span.start), "end": position(span.end) })
}
