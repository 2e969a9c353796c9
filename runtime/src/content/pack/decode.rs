//! From a file's bytes to its text, and back. The encoding is never guessed.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Sources, Span};

use super::{BAD_ENCODING, DataFile, about_file};

/// How the files of Excel and LibreOffice begin.
const WORKBOOK_MARKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];
const SAVE_AS_TEXT: &str = "save it as plain text in UTF-8; a spreadsheet calls that \"CSV UTF-8\"";

const RETYPE: &str = "open the file as UTF-8, type each damaged character again, and save it";

/// Why a file is not text in its encoding.
#[derive(Clone, Copy, PartialEq)]
enum Damage {
    Zeros,
    Foreign,
    /// Some of its characters beyond ASCII are UTF-8, which any other encoding would garble.
    Mixed,
}

/// Decodes a script, manifest or register, which has a byte-order mark or is UTF-8, and adds it to the sources.
pub(crate) fn add_source(path: &str, bytes: &[u8], sources: &mut Sources) -> Result<FileId, Diagnostic> {
    add_decoded(path, bytes, UTF_8, sources, |error, damage| {
        error.help(if damage == Damage::Mixed { RETYPE } else { "save the file as UTF-8" })
    })
}

/// The same for a data file, whose pack may name another encoding.
pub(crate) fn add_data(data: &DataFile, bytes: &[u8], sources: &mut Sources) -> Result<FileId, Diagnostic> {
    let stated = data.format.encoding;
    let setting = |label| format!("[data.{}]\nencoding = \"{label}\"", toml_key(&data.stem));
    let is_marked = Encoding::for_bom(bytes).is_some();
    // UTF-8 often fits an older encoding too, so a file that was saved again would be garbled unseen.
    let is_utf_8 = || !is_marked && !bytes.is_ascii() && str::from_utf8(bytes).is_ok();
    let outdated =
        stated.filter(|(encoding, _)| ![UTF_8, UTF_16LE, UTF_16BE].contains(encoding) && is_utf_8());
    let encoding = if outdated.is_some() { UTF_8 } else { data.format.encoding() };
    let file = add_decoded(&data.path, bytes, encoding, sources, |error, damage| {
        let error = error.help(if damage == Damage::Mixed { RETYPE } else { SAVE_AS_TEXT });
        match stated {
            _ if is_marked => error,
            _ if damage == Damage::Mixed => error
                .help("if the part in UTF-8 is garbled too, name the file's `encoding` under `[data]` in `pack.toml`"),
            Some((_, span)) => error.label(span, "the encoding is named here").help("or name the right one"),
            None if damage == Damage::Zeros => {
                error.help(format!("or, if it is UTF-16, add to `pack.toml`:\n{}", setting("utf-16le")))
            }
            None => error.help(
                "or add its encoding to `pack.toml`, such as `windows-1252` for Western Europe, `windows-1250` \
                 for Central Europe or `windows-1251` for Cyrillic:\n[data]\nencoding = \"windows-1252\"",
            ),
        }
    })?;
    if let Some((encoding, span)) = outdated
        && let Some(first) = place_of(file, sources, |character| !character.is_ascii())
    {
        let message = format!("the file is valid UTF-8, but its `encoding` is {}", encoding.name());
        let error = Diagnostic::error(BAD_ENCODING, message)
            .label(first, "this would be garbled")
            .label(span, "the encoding is named here")
            .help(format!("take that line out, or add to `pack.toml`:\n{}", setting("utf-8")));
        // Up to a quarter of the common Chinese and Korean characters are valid UTF-8 by chance.
        return Err(match encoding.is_single_byte() {
            true => error,
            false => error.help(format!(
                "a file with few characters beyond ASCII can be valid in both; if it is garbled above, open it as {} \
                 and save it as UTF-8 with a byte-order mark, which a spreadsheet calls \"CSV UTF-8\"",
                encoding.name()
            )),
        });
    }
    Ok(file)
}

fn toml_key(name: &str) -> String {
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_bare { name.into() } else { format!("\"{name}\"") }
}

/// A byte-order mark overrules `encoding`.
fn add_decoded(
    path: &str,
    bytes: &[u8],
    encoding: &'static Encoding,
    sources: &mut Sources,
    help: impl Fn(Diagnostic, Damage) -> Diagnostic,
) -> Result<FileId, Diagnostic> {
    let error = |message| Diagnostic::error(BAD_ENCODING, message);
    if WORKBOOK_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
        let workbook = error(format!("`{path}` is a workbook or an archive, not text"));
        return Err(about_file(workbook.help(SAVE_AS_TEXT), path, sources));
    }
    let (decoded, encoding, is_damaged) = encoding.decode(bytes);
    // Tools that join or pad files leave second marks in front, and end-of-file marks behind.
    let text = decoded.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    let file = sources.add(path, if text.contains('\r') { with_plain_line_ends(text) } else { text.into() });
    if text.contains('\0')
        && let Some(span) = place_of(file, sources, |character| character == '\0')
    {
        let message =
            format!("the file has a zero byte, so it is not text in the encoding {}", encoding.name());
        return Err(help(error(message).label(span, "the first one"), Damage::Zeros));
    }
    if is_damaged && let Some(span) = place_of(file, sources, |it| it == char::REPLACEMENT_CHARACTER) {
        let message = format!("this character is not in the encoding {}", encoding.name());
        let error = error(message).label(span, "damaged, or in another encoding");
        return Err(match sound_part(file, sources).filter(|_| encoding == UTF_8) {
            Some(sound) => help(error.label(sound, "this part is UTF-8"), Damage::Mixed),
            None => help(error, Damage::Foreign),
        });
    }
    Ok(file)
}

/// The first stretch beyond ASCII in which no character is damaged.
fn sound_part(file: FileId, sources: &Sources) -> Option<Span> {
    let mut next = 0;
    sources.file(file).text.split(|character: char| character.is_ascii()).find_map(|part| {
        let span = Span { file, start: next, end: next + part.len() as u32 };
        next = span.end + 1;
        (!part.is_empty() && !part.contains(char::REPLACEMENT_CHARACTER)).then_some(span)
    })
}

fn place_of(file: FileId, sources: &Sources, is_it: impl Fn(char) -> bool) -> Option<Span> {
    let (start, character) =
        sources.file(file).text.char_indices().find(|&(_, character)| is_it(character))?;
    Some(Span { file, start: start as u32, end: (start + character.len_utf8()) as u32 })
}

/// A file with some stretches replaced, and every other byte as it was. The stretches are in order, and are
/// places in `text`, which was decoded from it under `encoding`. `None` if that cannot be done in its encoding.
pub(crate) fn edited(
    bytes: &[u8],
    encoding: &'static Encoding,
    text: &str,
    edits: &[(Span, String)],
) -> Option<Vec<u8>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((encoding, 0));
    let raw = encoding.decode_without_bom_handling(&bytes[mark..]).0;
    // Some East Asian encodings have two ways to write one character.
    encoded(&raw, encoding).filter(|again| *again == bytes[mark..])?;
    let (mut at, mut raw_at) = (0, raw.len() - raw.trim_start_matches('\u{feff}').len());
    let mut to_raw = |place: u32| {
        for &byte in &text.as_bytes()[at..place as usize] {
            let returns =
                raw.as_bytes()[raw_at..].iter().take_while(|&&raw| byte == b'\n' && raw == b'\r').count();
            raw_at += 1 + if raw.as_bytes().get(raw_at + returns) == Some(&b'\n') { returns } else { 0 };
        }
        at = place as usize;
        raw_at
    };
    let (mut new, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        new += &raw[copied..to_raw(span.start)];
        new += replacement;
        copied = to_raw(span.end);
    }
    new += &raw[copied..];
    Some([&bytes[..mark], &encoded(&new, encoding)?].concat())
}

fn encoded(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    // encoding_rs decodes UTF-16, but does not encode it.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let unit = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(unit).collect());
    }
    let (bytes, _, has_lost) = encoding.encode(text);
    (!has_lost).then(|| bytes.into_owned())
}

fn with_plain_line_ends(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        // A file that is converted twice ends its lines in `\r\r\n`.
        let body = line.strip_suffix('\n').map(|body| body.trim_end_matches('\r'));
        for part in body.unwrap_or(line).split('\r') {
            plain.extend([part, "\n"]);
        }
        if body.is_none() {
            plain.pop();
        }
    }
    plain
}
