//! How a mod changes what is declared: `override`, `disable` and `extend event`.

use super::definitions::{Definable, Signature};
use super::{Declarer, Written};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::qualified;
use crate::syntax::DeclKind;

impl Declarer {
    pub(super) fn replace<T: Definable>(&mut self, syntax: T) -> Option<usize> {
        let (at, signature) = self.overridden(&syntax)?;
        self.replace_at(at, syntax, signature, false).map(|()| at)
    }

    /// The position of what an override names.
    pub(super) fn overridden<T: Definable>(&mut self, syntax: &T) -> Option<(usize, Signature)> {
        let (name, pack, kind) = (syntax.header().name, self.pack(), T::KIND);
        let signature = self.signature(syntax)?;
        let found = T::find(&self.declared.names, signature.0, name, pack);
        let Ok(at) = found else {
            if let Err(Some(ambiguous)) = found {
                self.report(ambiguous);
                return None;
            }
            if !self.declared.names.is_unreadable(&name.text) {
                let known =
                    T::all(&mut self.declared).iter().map(|old| &*old.original.syntax.header().name.text);
                let message = format!("there is no {kind} `{}` to override", name.text);
                let error =
                    Diagnostic::error(codes::NOTHING_TO_OVERRIDE, message).did_you_mean(&name.text, known);
                self.report(error.label(name.span, "no pack so far declares this").help(
                    match qualified::split(&name.text).0 {
                        Some(pack) => format!("to declare a new {kind}, take out `override` and `{pack}::`"),
                        None => format!("to declare a new {kind}, take out `override`"),
                    },
                ));
            }
            self.give_up_on([name]);
            return None;
        };
        Some((at, signature))
    }

    /// `keeps_rival` if it calls what it replaces, which so is not lost.
    pub(super) fn replace_at<T: Definable>(
        &mut self,
        at: usize,
        syntax: T,
        (table, params): Signature,
        keeps_rival: bool,
    ) -> Option<()> {
        let (header, pack, kind) = (syntax.header(), self.pack(), T::KIND);
        let (name, old) = (header.name, &T::all(&mut self.declared)[at]);
        if let Some(was) = header.was.filter(|was| Some(&was.text) != old.origin.was.as_ref()) {
            self.ignore_was(was, "an override keeps the original's names");
        }
        let packs = self.declared.names.packs.clone();
        let old = &mut T::all(&mut self.declared)[at];
        let first = old.original.syntax.header();
        let same_types = old.params.iter().zip(&params).all(|(a, b)| a == b || a.is_none() || b.is_none());
        let same_names = first.params.iter().zip(header.params).all(|(a, b)| a.name.text == b.name.text);
        if old.table != table
            || old.params.len() != params.len()
            || !same_types
            || T::NAMED_ARGUMENTS && !same_names
        {
            let message = format!("an override of `{}` must keep its table and its parameters", name.text);
            self.diagnostics.push(
                Diagnostic::error(codes::CHANGED_SIGNATURE, message)
                    .label(name.span, "these differ")
                    .label(first.name.span, "from those declared here")
                    .help(format!("copy the original's first line, or declare a new {kind}")),
            );
            return None;
        }
        if let Some(priority) = header.priority
            && priority.value != first.priority.map_or(0, |priority| priority.value)
        {
            let message = format!("an override of `{}` keeps its place in the order", name.text);
            self.diagnostics.push(
                Diagnostic::warning(codes::IGNORED_WORD, message)
                    .label(priority.span, "this priority does nothing")
                    .help(format!("to move it, `disable` the {kind} and declare a new one")),
            );
        }
        let own_name = &packs.names[pack.index()];
        if let Some(rival) = &old.replacement
            && !packs.builds_on(pack, rival.pack)
            && !keeps_rival
        {
            let rival_name = &packs.names[rival.pack.index()];
            let message = format!("the packs `{rival_name}` and `{own_name}` both override `{}`", name.text);
            self.diagnostics.push(
                Diagnostic::warning(codes::RIVAL_OVERRIDES, message)
                    .label(name.span, "this one wins, since it loads later")
                    .label(rival.syntax.header().name.span, "this one is lost")
                    .help(match kind {
                        "function" => "to build on it, call `previous(…)`; if the loss is meant, let one pack depend on the other",
                        _ => "if that is meant, let one pack depend on the other",
                    }),
            );
        }
        for disabling in old.disablings.drain(..).filter(|it| !packs.builds_on(pack, it.pack)) {
            let other = &packs.names[disabling.pack.index()];
            let message =
                format!("the pack `{own_name}` overrides `{}`, which `{other}` had disabled", name.text);
            self.diagnostics.push(
                Diagnostic::warning(codes::DISABLE_UNDONE, message)
                    .label(name.span, "this switches it on again")
                    .label(disabling.syntax.span, "this is undone")
                    .help(format!("to keep it off, load `{other}` after `{own_name}`"))
                    .help(format!("if that is meant, let `{own_name}` depend on `{other}`")),
            );
        }
        old.replacement = Some(Written { pack, syntax });
        Some(())
    }

    pub(super) fn change(&mut self, kind: DeclKind) -> Option<()> {
        let (names, pack) = (&self.declared.names, self.pack());
        match kind {
            DeclKind::DisableRule(name) => {
                let rule = self.accept(names.find(&names.rules, "rule", &name, pack))?;
                self.declared.rules[rule.index()].disablings.push(Written { pack, syntax: name });
            }
            DeclKind::DisableEvent(name) => {
                let event = self.accept(names.event(&name, pack))?;
                self.declared.events[event.index()].disablings.push(Written { pack, syntax: name });
            }
            DeclKind::ExtendEvent { name, clauses } => {
                let event = self.accept(names.event(&name, pack));
                for clause in clauses {
                    self.patch(event, &name, clause);
                }
            }
            _ => {}
        }
        Some(())
    }
}
