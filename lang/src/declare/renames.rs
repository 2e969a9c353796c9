//! `was`: the former names by which old saves and data files know things.

use std::collections::HashMap;

use fief_store::{EnumId, TableId};
use smol_str::SmolStr;

use super::{Declarer, refuse_qualifier};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::{EventId, Origin, PackId};
use crate::source::Span;
use crate::syntax::Name;

/// The things among which a save looks for a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Siblings {
    Tables,
    Columns(TableId),
    Variables(Option<TableId>),
    Enums,
    Members(EnumId),
    Events,
    Options(EventId),
}

/// A name within one pack. A save knows each name's pack, so those of different packs are never confused.
type Key = (PackId, Siblings, SmolStr);

#[derive(Default)]
pub struct Renames {
    declared: HashMap<Key, Span>,
    /// Each former name, with the place of its `was` and the name of today.
    claims: Vec<(Key, Span, SmolStr)>,
}

impl Declarer {
    /// Notes a declaration that a save can hold.
    pub(super) fn origin(
        &mut self,
        pack: PackId,
        siblings: Siblings,
        name: &Name,
        was: Option<&Name>,
    ) -> Origin {
        self.renames.declared.insert((pack, siblings, name.text.clone()), name.span);
        let was = was.filter(|was| self.accept(refuse_qualifier(was)).is_some());
        let claim = was.map(|was| ((pack, siblings, was.text.clone()), was.span, name.text.clone()));
        self.renames.claims.extend(claim);
        Origin { pack, was: was.map(|was| was.text.clone()).filter(|was| *was != name.text) }
    }

    pub(super) fn ignore_was(&mut self, was: &Name, why: &str) {
        self.report(
            Diagnostic::warning(codes::IGNORED_WORD, format!("`was {}` does nothing: {why}", was.text))
                .label(was.span, "no save is read by this")
                .help(format!("take out `was {}`", was.text)),
        );
    }

    pub(super) fn check_renames(&mut self) {
        let Renames { declared, claims } = std::mem::take(&mut self.renames);
        let mut claimed = HashMap::new();
        for (key, span, name) in claims {
            let was = key.2.clone();
            let error = |message| Diagnostic::error(codes::AMBIGUOUS_WAS, message);
            if was == name {
                self.ignore_was(&Name { text: was, span }, "that is its name still");
            } else if let Some(&still) = declared.get(&key) {
                self.report(
                    error(format!(
                        "`{name}` was `{was}`, but `{was}` is declared too, so a save could mean either"
                    ))
                    .label(span, "this takes what was saved under that name")
                    .label(still, "and so does this")
                    .help(format!("give the new `{was}` another name, or take out `was {was}`")),
                );
            } else if let Some((first, rival)) = claimed.insert(key, (span, name.clone())) {
                self.report(
                    error(format!("both `{rival}` and `{name}` were `{was}`, so a save could mean either"))
                        .label(span, "this takes what was saved under that name")
                        .label(first, "and so does this")
                        .help(format!("take out one `was {was}`")),
                );
            }
        }
    }
}
