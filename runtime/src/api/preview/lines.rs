//! A preview's lines, which are kept flat so that they can be counted and cut, and at last become a tree.

use std::iter::Peekable;

use crate::exec::View;
use crate::types::{Entity, Preview, PreviewKind, Value};

#[derive(Clone)]
pub struct Line {
    depth: usize,
    kind: PreviewKind,
    pub text: String,
}

impl Line {
    pub fn new(kind: PreviewKind, text: String) -> Line {
        Line { depth: 0, kind, text }
    }

    pub fn other(text: impl ToString) -> Line {
        Line::new(PreviewKind::Other, text.to_string())
    }
}

pub fn indented(lines: Vec<Line>) -> impl Iterator<Item = Line> {
    lines.into_iter().map(|line| Line { depth: line.depth + 1, ..line })
}

/// The world must have been rolled back.
pub fn tree(heading: String, lines: Vec<Line>, view: View) -> Preview {
    Preview {
        kind: PreviewKind::Event,
        text: heading,
        parts: parts(&mut lines.into_iter().peekable(), 0, view),
    }
}

fn parts(lines: &mut Peekable<impl Iterator<Item = Line>>, depth: usize, view: View) -> Vec<Preview> {
    let next = || {
        let Line { mut kind, text, .. } = lines.next_if(|line| line.depth >= depth)?;
        forget_unborn(&mut kind, view);
        Some(Preview { kind, text, parts: parts(lines, depth + 1, view) })
    };
    std::iter::from_fn(next).collect()
}

/// The handle of a row that only the preview has spawned would name whoever is spawned next.
fn forget_unborn(kind: &mut PreviewKind, view: View) {
    let forget =
        |entity: &mut Option<Entity>| _ = entity.take_if(|it| view.handle(it.table, it.bits).is_none());
    let forget_in = |value: &mut Option<Value>| {
        if let Some(Value::Entity(entity)) = value {
            forget(entity);
        }
    };
    match kind {
        PreviewKind::Changes(changes) => changes.iter_mut().for_each(|change| {
            forget(&mut change.entity);
            [&mut change.key, &mut change.before, &mut change.after].into_iter().for_each(forget_in);
        }),
        PreviewKind::Spawn { cells, .. } => cells.iter_mut().for_each(|(_, value)| forget_in(value)),
        PreviewKind::Removal(entity) | PreviewKind::Fire { on: entity, .. } => forget(entity),
        _ => {}
    }
}
