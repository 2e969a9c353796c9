//! Former keys, from `was` cells and from the register.

use std::collections::HashMap;

use fief_lang::diagnostic::Diagnostic;
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::identity::Key;
use super::mistakes::{BAD_RENAME, quoted};

/// For each former key of one table, the one that took its place, which may be a former one too.
#[derive(Clone, Default)]
pub(crate) struct Renames(IndexMap<SmolStr, SmolStr>);

impl Renames {
    pub fn extend<'a>(&mut self, recorded: impl IntoIterator<Item = (&'a SmolStr, &'a SmolStr)>) {
        self.0.extend(recorded.into_iter().map(|(former, now)| (former.clone(), now.clone())));
    }

    pub fn forget(&mut self, former: &str) {
        self.0.swap_remove(former);
    }

    /// The last key of the row that had this one.
    pub fn present<'a>(&'a self, mut key: &'a str) -> &'a str {
        // A careless merge of two registers can make a circle.
        for _ in 0..self.0.len() {
            let Some(next) = self.0.get(key) else { break };
            key = next;
        }
        key
    }

    pub fn is_former(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Each former key, with the last key of its row.
    pub fn iter(&self) -> impl Iterator<Item = (&SmolStr, &str)> {
        self.0.keys().map(|former| (former, self.present(former)))
    }

    /// Takes in one file's rows, each with its `was` cell. `is_live` tells the keys that rows have now.
    pub fn follow<'a>(
        &mut self,
        table: &str,
        rows: impl Iterator<Item = (&'a Key, Option<&'a Key>)> + Clone,
        is_live: impl Fn(&str) -> bool,
    ) -> Vec<Diagnostic> {
        let (mut errors, mut claims) = (vec![], HashMap::new());
        for (key, was) in rows.clone().filter_map(|(key, was)| Some((key, was?))) {
            let (former, last) = (quoted(&was.text), SmolStr::new(self.present(&was.text)));
            let error = |message| Diagnostic::error(BAD_RENAME, message).label(was.span, "this cell");
            if was.text == key.text {
                continue;
            } else if let Some(first) = claims.insert(&was.text, was.span) {
                let error = error(format!("two rows of `{table}` say that they were {former}"));
                errors.push(error.label(first, "and this one").help("empty the cell of the row that is new"));
            } else if is_live(&was.text) {
                let error =
                    error(format!("{former} cannot be a former key, since a row of `{table}` has it"));
                errors
                    .push(error.help("a key is never given to another row, so give that row a new key too"));
            } else if last != key.text && is_live(&last) {
                let error = error(format!("{former} is a former key of {} already", quoted(&last)));
                errors.push(error.help("empty this cell, if the row is new"));
            } else if last != key.text {
                // A row may go back to a key that it had before.
                if self.present(&key.text) == last {
                    self.forget(&key.text);
                }
                if !self.is_former(&key.text) {
                    self.0.insert(last, key.text.clone());
                }
            }
        }
        for (key, _) in rows.filter(|(key, _)| self.is_former(&key.text)) {
            let (former, last) = (quoted(&key.text), quoted(self.present(&key.text)));
            errors.push(
                Diagnostic::error(BAD_RENAME, format!("the key {former} of `{table}` was renamed to {last}"))
                    .label(key.span, "no other row may have it")
                    .help(format!(
                        "write another key; to take the renaming back, put {last} in the row's `was` cell"
                    )),
            );
        }
        errors
    }
}
