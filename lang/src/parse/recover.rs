//! Going on after a mistake: a broken item is reported and passed over, and its neighbours are read.

use super::explain::explain;
use super::input::*;
use crate::lex::{Kind, kind_at};
use chumsky::prelude::*;

/// The kinds of list that a script is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Declarations,
    Rules,
    Clauses,
    Statements,
    Columns,
    Members,
    Fields,
    Arms,
}

impl List {
    pub fn takes_commas(self) -> bool {
        matches!(self, List::Columns | List::Members | List::Fields | List::Arms)
    }

    fn ends_item(self, kind: Kind) -> bool {
        kind.ends_statement() || kind == Kind::Comma && self.takes_commas()
    }

    /// The number of tokens in the broken item that `rest` starts with.
    fn broken_length(self, rest: Tokens) -> usize {
        let (mut braces, mut brackets) = (0, 0);
        for (index, token) in rest.iter().enumerate() {
            let ends = match token.kind {
                // A comma may also be the one in `map<K, V>`, so it counts only before a `name:`.
                Kind::Comma => {
                    self.takes_commas() && brackets <= 0 && kind_at(rest, index + 2) == Kind::Colon
                }
                kind => kind.ends_statement(),
            };
            match token.kind {
                _ if ends && braces == 0 && index > 0 => return index,
                Kind::OpenBrace => braces += 1,
                Kind::CloseBrace => braces -= 1,
                kind => brackets += i32::from(kind.opens()) - i32::from(kind.closes()),
            }
        }
        rest.len()
    }
}

fn report(reader: &mut Reader, list: List, start: usize, slip: Slip) {
    let state = reader.state();
    state.doomed = false;
    let error = explain(state.tokens, list, start, slip);
    state.errors.extend(error);
}

/// Reports why the item at `start` failed, and moves past it.
fn pass_over<'a>(reader: &mut Reader<'a, '_>, list: List, slip: Slip) -> Tokens<'a> {
    let (start, rest) = ahead(reader);
    report(reader, list, start, slip);
    let broken = &rest[..list.broken_length(rest)];
    broken.iter().for_each(|_| reader.skip());
    broken
}

/// The items up to a closing brace or the end. It never fails: `stand_in` makes an item of broken tokens.
pub fn items<'a, O: 'a>(list: List, item: Part<'a, O>, stand_in: fn(Tokens<'a>) -> O) -> Part<'a, Vec<O>> {
    // An arm ends with its block, so it needs nothing after it.
    let end =
        look(move |rest| list == List::Arms || list.ends_item(kind_at(rest, 0))).labelled(Want::ItemEnd);
    let item = item.labelled(Want::Item).then_ignore(end);
    custom(move |reader: &mut Reader<'a, '_>| {
        let mut items = vec![];
        loop {
            match kind_at(ahead(reader).1, 0) {
                Kind::CloseBrace | Kind::End => return Ok(items),
                kind if list.ends_item(kind) => reader.skip(),
                _ => {
                    let before = reader.save();
                    items.push(reader.parse(&item).unwrap_or_else(|slip| {
                        reader.rewind(before);
                        stand_in(pass_over(reader, list, slip))
                    }));
                }
            }
        }
    })
    .boxed()
}

/// [`items`] between braces.
pub fn braced<'a, O: 'a>(list: List, item: Part<'a, O>, stand_in: fn(Tokens<'a>) -> O) -> Part<'a, Vec<O>> {
    let open = token(Kind::OpenBrace).labelled(Want::Block);
    items(list, item, stand_in).delimited_by(open, token(Kind::CloseBrace)).boxed()
}

/// What stands between a keyword and its block. If it is broken but the block is there, it is reported
/// and gives nothing, so that mistakes in the block are found in the same run.
pub fn head<'a, O: 'a>(list: List, part: Part<'a, O>) -> Part<'a, Option<O>> {
    let part = part.then_ignore(look(|rest| kind_at(rest, 0) == Kind::OpenBrace).labelled(Want::Block));
    custom(move |reader: &mut Reader<'a, '_>| {
        let (before, (start, rest)) = (reader.save(), ahead(reader));
        reader.parse(&part).map(Some).or_else(|slip| {
            let mut line = rest.iter().take_while(|token| !token.kind.ends_statement());
            let length = line.position(|token| token.kind == Kind::OpenBrace).ok_or(slip)?;
            reader.rewind(before);
            report(reader, list, start - 1, slip);
            (0..length).for_each(|_| reader.skip());
            Ok(None)
        })
    })
    .boxed()
}
