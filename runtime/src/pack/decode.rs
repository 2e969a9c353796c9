//! From a file's bytes to its text, whichever editor or spreadsheet saved it.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::{FileId, Sources, Span};

use super::{BAD_ENCODING, about_file};

/// How the files of Excel and LibreOffice begin.
const WORKBOOK_MARKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];
const SAVE_AS_TEXT: &str = "save it as plain text in UTF-8; a spreadsheet calls that \"CSV UTF-8\"";

/// Decodes a file and adds it to the sources, with `\n` for every line end.
pub(crate) fn add_source(path: &str, bytes: &[u8], sources: &mut Sources) -> Result<FileId, Diagnostic> {
    let error = |message| Diagnostic::error(BAD_ENCODING, message);
    if WORKBOOK_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
        let workbook = error(format!("`{path}` is a workbook or an archive, not text"));
        return Err(about_file(workbook.mend(SAVE_AS_TEXT), path, sources));
    }
    let (encoding, mark) = encoding_of(bytes);
    let (decoded, damaged) = encoding.decode_without_bom_handling(&bytes[mark..]);
    // Tools that join or pad files leave second marks in front, and end-of-file marks behind.
    let text = decoded.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    let text = if text.contains('\r') { with_plain_line_ends(text) } else { text.to_owned() };
    let file = sources.add(path, text);
    let place_of = |character: char| {
        let start = sources.file(file).text.find(character)? as u32;
        Some(Span { file, start, end: start + character.len_utf8() as u32 })
    };
    if let Some(span) = place_of('\0') {
        let message = "the file has a zero byte, so it is not text in UTF-8, UTF-16 or Windows-1252";
        return Err(error(message.into()).label(span, "the first one").mend(SAVE_AS_TEXT));
    }
    match damaged.then(|| place_of(char::REPLACEMENT_CHARACTER)).flatten() {
        None => Ok(file),
        Some(span) => Err(error(format!("the file is in {}, but this character is not", encoding.name()))
            .label(span, "damaged, or in another encoding")
            .mend("type the character again, and save the file as UTF-8")),
    }
}

/// With the length of its byte-order mark.
fn encoding_of(bytes: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0))
}

/// A file with some stretches replaced, and every other byte as it was. The stretches are in order, and are
/// places in `text`, which [`add_source`] made of it. `None` if its encoding lacks a character.
pub(crate) fn edited(bytes: &[u8], text: &str, edits: &[(Span, String)]) -> Option<Vec<u8>> {
    let (encoding, mark) = encoding_of(bytes);
    let raw = encoding.decode_without_bom_handling(&bytes[mark..]).0;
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
    let encoded = if encoding == UTF_16LE || encoding == UTF_16BE {
        new.encode_utf16()
            .flat_map(if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes })
            .collect()
    } else {
        Some(encoding.encode(&new)).filter(|&(.., has_lost)| !has_lost)?.0.into_owned()
    };
    Some([&bytes[..mark], &encoded].concat())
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

/// The encoding of a file without a byte-order mark.
fn guess(bytes: &[u8]) -> &'static Encoding {
    let head = &bytes[..bytes.len().min(1024)];
    let pairs =
        |zero: usize| head.chunks_exact(2).filter(|pair| pair[zero] == 0 && pair[1 - zero] != 0).count();
    let (little, big) = (pairs(1), pairs(0));
    if little.max(big) > (head.len() / 8).max(1) {
        return if little >= big { UTF_16LE } else { UTF_16BE };
    }
    if str::from_utf8(bytes).is_ok() || is_damaged_utf8(bytes) { UTF_8 } else { WINDOWS_1252 }
}

/// Any bytes are valid Windows-1252, so one stray byte would silently garble each accent of a UTF-8 file.
fn is_damaged_utf8(bytes: &[u8]) -> bool {
    let (mut sound, mut stray) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars().filter(|character| !character.is_ascii()) {
            // These are `Ã` and a symbol in Windows-1252, which no language writes.
            if ('À'..='ÿ').contains(&character) {
                return true;
            }
            sound += 1;
        }
        stray += usize::from(!chunk.invalid().is_empty());
    }
    sound > stray
}
