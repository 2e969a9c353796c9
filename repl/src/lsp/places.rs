//! The protocol's places: URIs, and positions that count in UTF-16.

use std::path::{Component, Path, PathBuf};

use fief::editor::real_path;
use fief_lang::source::{Sources, Span};
use gen_lsp_types::{Position, Range, Uri};
use url::Url;

/// `None` for a document that is no file, such as one that has no name yet.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    Url::parse(&uri.0).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// It keeps the symlinks through which the editor sees the file. `None` for a path that is not absolute.
pub fn uri_of(path: &Path) -> Option<Uri> {
    // In a URI, `..` takes back the folder before it even if that is a symlink.
    let goes_up = path.components().any(|part| part == Component::ParentDir);
    Some(Uri(Url::from_file_path(if goes_up { real_path(path) } else { path.into() }).ok()?.into()))
}

/// A position past its line's end, or the text's, is taken as that end.
pub fn offset(text: &str, Position { line, character }: Position) -> usize {
    let start: usize = text.split_inclusive('\n').take(line as usize).map(str::len).sum();
    let mut units = 0;
    let before = text[start..].chars().take_while(|&letter| {
        units += letter.len_utf16();
        units <= character as usize && letter != '\n'
    });
    start + before.map(char::len_utf8).sum::<usize>()
}

pub fn range(sources: &Sources, span: Span) -> Range {
    let position = |at: u32| {
        let before = sources.text(Span { start: 0, end: at, ..span });
        let line = sources.position(Span { start: at, end: at, ..span }).line - 1;
        Position { line, character: before.rsplit('\n').next().unwrap_or("").encode_utf16().count() as u32 }
    };
    Range { start: position(span.start), end: position(span.end) }
}
