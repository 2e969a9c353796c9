//! The versions of a function that have no name: those that `previous` calls, and those for one keyed row.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use smol_str::SmolStr;

use super::definitions::Definable;
use super::{Declarer, Global, Member, declared_twice};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::FunctionId;
use crate::syntax::Function;

#[derive(Debug, Default)]
pub struct Versions {
    /// What `previous` calls in an override.
    pub previous: HashMap<FunctionId, FunctionId>,
    /// By the function that has the name.
    pub by_row: IndexMap<FunctionId, ByRow>,
    /// The rows' overrides whose `previous` is the version for all other rows.
    of_general: HashSet<FunctionId>,
}

#[derive(Debug, Default)]
pub struct ByRow {
    pub rows: IndexMap<SmolStr, FunctionId>,
    /// The version for all other rows, which is known after the last pack.
    pub general: Option<FunctionId>,
}

impl Declarer {
    /// Keeps a function as it now stands, under an id that no name leads to.
    fn keep_version(&mut self, id: FunctionId) -> FunctionId {
        let (functions, versions) = (&mut self.declared.functions, &mut self.declared.versions);
        let kept = FunctionId::new(functions.len());
        functions.push(functions[id.index()].clone());
        let previous = versions.previous.remove(&id);
        versions.previous.extend(previous.map(|previous| (kept, previous)));
        if versions.of_general.remove(&id) {
            versions.of_general.insert(kept);
        }
        kept
    }

    /// Whether the word does not stand for something that a pack declares.
    fn calls_previous(&self, function: &Function, id: FunctionId) -> bool {
        let (names, pack) = (&self.declared.names, self.pack());
        let members = self.declared.functions[id.index()].table.map(|table| &names.members[table.index()]);
        function.says_previous
            && names.world.nearness("previous", pack, |_: Global| true).is_none()
            && members.is_none_or(|members| members.nearness("previous", pack, |_: Member| true).is_none())
    }

    pub(super) fn override_function(&mut self, function: Function) -> Option<()> {
        let (at, signature) = self.overridden(&function)?;
        self.override_version(FunctionId::new(at), function, signature)
    }

    fn override_version(
        &mut self,
        id: FunctionId,
        function: Function,
        signature: super::definitions::Signature,
    ) -> Option<()> {
        let calls_previous = self.calls_previous(&function, id);
        if calls_previous {
            let previous = self.keep_version(id);
            self.declared.versions.previous.insert(id, previous);
        } else {
            self.declared.versions.previous.remove(&id);
            self.declared.versions.of_general.remove(&id);
        }
        self.replace_at(id.index(), function, signature, calls_previous)
    }

    /// `fn Table.key.name`. It is kept as an override of a copy, so that it must have the same signature.
    pub(super) fn give_for_row(&mut self, function: Function, is_override: bool) -> Option<()> {
        let (key, signature) = (function.row.clone()?, self.signature(&function)?);
        let (name, pack) = (&function.name, self.pack());
        let found = Function::find(&self.declared.names, signature.0, name, pack).map_err(|ambiguous| {
            let path = format!("{}.{}", function.owner.as_ref()?.text, name.text);
            let members = self.declared.names.members[signature.0?.index()].visible(pack);
            let known = members.filter(|(_, member)| member.function().is_some()).map(|(name, _)| name);
            let unknown = self.declared.names.unknown(
                name,
                format!("there is no function `{path}` to give for one row"),
                known,
            );
            ambiguous
                .or(unknown.map(|error| error.help(format!("declare `fn {path}` for all other rows too"))))
        });
        let named = FunctionId::new(self.accept(found)?);
        let earlier =
            self.declared.versions.by_row.get(&named).and_then(|it| it.rows.get(&key.text)).copied();
        if let Some(id) = earlier {
            let rival = self.declared.functions[id.index()].current();
            if !is_override && self.declared.names.packs.builds_on(pack, rival.pack) {
                let error =
                    declared_twice(&format!("{}.{}", key.text, name.text), rival.syntax.name.span, name.span);
                self.report(if rival.pack == pack {
                    error
                } else {
                    error.help("to change the earlier pack's, write `override fn`")
                });
                return None;
            }
            return self.override_version(
                id,
                Function { says_previous: function.says_previous && is_override, ..function },
                signature,
            );
        }
        let mut copy = self.declared.functions[named.index()].clone();
        let kept_types = copy.params.len() == signature.1.len()
            && copy.params.iter().zip(&signature.1).all(|(a, b)| a == b || a.is_none() || b.is_none());
        if !kept_types {
            let message = format!("`{}` must have the same parameters for every row", name.text);
            let error = Diagnostic::error(codes::CHANGED_SIGNATURE, message).label(name.span, "these differ");
            let error = error.label(copy.original.syntax.name.span, "from those declared here");
            self.report(error.help("copy them from there"));
            return None;
        }
        let id = FunctionId::new(self.declared.functions.len());
        if is_override && self.calls_previous(&function, named) {
            self.declared.versions.of_general.insert(id);
        }
        copy.replacement = Some(self.written(function));
        self.declared.functions.push(copy);
        self.declared.versions.by_row.entry(named).or_default().rows.insert(key.text, id);
        Some(())
    }

    /// Comes after the last pack, which may override the version for all other rows.
    pub(super) fn dispatch_by_row(&mut self) {
        for position in 0..self.declared.versions.by_row.len() {
            let Some((&named, _)) = self.declared.versions.by_row.get_index(position) else { continue };
            let general = self.keep_version(named);
            let Versions { previous, by_row, of_general } = &mut self.declared.versions;
            by_row[position].general = Some(general);
            let firsts = by_row[position].rows.values().filter_map(|&last| {
                std::iter::successors(Some(last), |later| previous.get(later).copied()).last()
            });
            let firsts: Vec<_> = firsts.filter(|first| of_general.contains(first)).collect();
            previous.extend(firsts.into_iter().map(|first| (first, general)));
        }
    }
}
