//! An event's options: its own, and those that mods add.

use std::collections::HashMap;

use smol_str::SmolStr;

use super::renames::Siblings;
use super::{Declarer, Namespace, Written};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::{EventId, Origin};
use crate::syntax::{self, Clause, ClauseKind, Name};

/// What `extend event` has added since each event's last override.
pub type Added = HashMap<EventId, Vec<Written<syntax::EventOption>>>;

#[derive(Debug)]
pub struct DeclaredOption {
    /// As the program calls it.
    pub name: SmolStr,
    pub origin: Origin,
    pub written: Written<syntax::EventOption>,
}

fn own_options(event: &syntax::Event) -> impl Iterator<Item = &syntax::EventOption> {
    event.clauses.iter().filter_map(|clause| match &clause.kind {
        ClauseKind::Option(option) => Some(option),
        _ => None,
    })
}

impl Declarer {
    pub(super) fn add_option(&mut self, event: Option<EventId>, name: &Name, clause: Clause) {
        match (clause.kind, event) {
            (ClauseKind::Option(option), Some(event)) => {
                let option = self.written(option);
                self.added_options.entry(event).or_default().push(option);
            }
            (ClauseKind::Option(option), None) => self.give_up_on([&option.name]),
            (ClauseKind::Error, _) => {}
            _ => {
                let table = event.and_then(|event| self.declared.events[event.index()].table);
                let owner = table.map(|table| format!(" for {}", self.declared.outline.schema[table].name));
                let (name, owner) = (&name.text, owner.unwrap_or_default());
                self.report(
                    Diagnostic::error(
                        codes::BAD_CLAUSE,
                        format!("`extend event {name}` can only add options"),
                    )
                    .label(clause.span, "this is not an option")
                    .help(format!("to run after it, write a listener: `event NAME{owner} on {name}`"))
                    .help(format!("to replace all of it, write `override event {name}{owner}`")),
                );
            }
        }
    }

    /// For an event that this pack has just overridden.
    pub(super) fn drop_added_options(&mut self, event: EventId) {
        let (packs, pack) = (&self.declared.names.packs, self.pack());
        let name = &self.declared.events[event.index()].current().syntax.name;
        for option in self.added_options.remove(&event).unwrap_or_default() {
            if !packs.builds_on(pack, option.pack) {
                let [own, other] = [pack, option.pack].map(|pack| &packs.names[pack.index()]);
                let message = format!(
                    "the pack `{own}` overrides `{}`, which drops the option `{}` that `{other}` adds",
                    name.text, option.syntax.name.text
                );
                self.diagnostics.push(
                    Diagnostic::warning(codes::OPTION_DROPPED, message)
                        .label(name.span, "this replaces the whole event")
                        .label(option.syntax.name.span, "this option is lost")
                        .help(format!("to keep the option, load `{other}` after `{own}`"))
                        .help(format!("if that is meant, let `{own}` depend on `{other}`")),
                );
            }
        }
    }

    /// Comes after the last pack, which may override an event or add to it.
    pub(super) fn options(&mut self) {
        for id in (0..self.declared.events.len()).map(EventId::new) {
            let event = &self.declared.events[id.index()];
            let (first_pack, current) = (event.original.pack, event.current());
            let first: HashMap<_, _> = own_options(&event.original.syntax)
                .map(|it| (it.name.text.clone(), it.was.clone()))
                .collect();
            // An override's option is the original's, if it has the same name.
            let own = own_options(&current.syntax).map(|option| {
                let written = Written { pack: current.pack, syntax: option.clone() };
                (first.get(&option.name.text), written)
            });
            let added = self.added_options.remove(&id).into_iter().flatten().map(|written| (None, written));
            let (mut names, mut options) =
                (Namespace::new(&self.declared.names.packs, Some(first_pack)), vec![]);
            for (inherited, written) in own.chain(added).collect::<Vec<_>>() {
                let syntax::EventOption { name, was, .. } = &written.syntax;
                let pack = if inherited.is_some() { first_pack } else { written.pack };
                self.accept(names.insert(name, pack, options.len()));
                let was = inherited.and_then(Option::as_ref).or(was.as_ref());
                let origin = self.origin(pack, Siblings::Options(id), name, was);
                options.push(DeclaredOption { name: name.text.clone(), origin, written });
            }
            self.declared.names.options.push(names);
            self.declared.options.push(options);
        }
    }
}
