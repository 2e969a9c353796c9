//! Input that no person is typing.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;

use super::{Prompt, is_unfinished};
use crate::failure::{Failure, Outcome};

/// There is no screen to fill, but a table of millions of rows helps nobody.
const MOST_ROWS: usize = 50;

/// Whether the next line goes on from this one. It never waits for that line, since whoever writes it may be
/// waiting for an answer.
fn next_line_goes_on(input: &BufReader<impl Read>) -> bool {
    let mut words =
        input.buffer().trim_ascii_start().split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    matches!(words.next(), Some(b"and" | b"or" | b"then" | b"else" | b"where"))
}

pub fn converse(mut prompt: Prompt) -> Outcome {
    prompt.session.most_rows = Some(MOST_ROWS);
    let (console, mut input) = (prompt.screen.console, BufReader::with_capacity(1 << 20, io::stdin().lock()));
    let (mut bytes, mut has_failed) = (vec![], false);
    // It goes on when nobody reads its results, since a later line may fail or save.
    loop {
        let read = input.read_until(b'\n', &mut bytes);
        let has_ended = read.map_err(|error| Failure::Call(format!("cannot read the input: {error}")))? == 0;
        if !has_ended && next_line_goes_on(&input) {
            continue;
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}');
        if is_unfinished(text) && !has_ended {
            continue;
        }
        if is_unfinished(text) {
            let first = text.trim().lines().next().unwrap_or_default();
            console.error(format!(
                "the input ends in the middle of `{first}`, which was not run; close or finish it"
            ));
            has_failed = true;
        } else if str::from_utf8(&bytes).is_err() {
            console.error(format!("`{}` is not UTF-8, and was not run", text.trim()));
            has_failed = true;
        } else {
            match prompt.take(text) {
                ControlFlow::Continue(has_succeeded) => has_failed |= !has_succeeded,
                ControlFlow::Break(()) => break,
            }
        }
        bytes.clear();
        if has_ended {
            break;
        }
    }
    if prompt.has_unsaved_changes() {
        console.remark("leaving with unsaved changes; `:save FILE` would have kept them");
    }
    Failure::reported_if(has_failed)
}
