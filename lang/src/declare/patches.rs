//! `extend event`: the clauses that mods add to an event, and what they do to its options.

use std::collections::HashMap;

use smol_str::SmolStr;

use super::renames::Siblings;
use super::{Declarer, Namespace, Written};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::{EventId, Origin, PackId};
use crate::syntax::{self, Clause, ClauseKind, Name};

/// Those since each event's last override, in the order of the packs.
pub type Patches = HashMap<EventId, Vec<Written<Clause>>>;

/// An event once every pack has had its say.
#[derive(Debug, Default)]
pub struct Patched {
    /// Its own, and then those that mods add.
    pub options: Vec<DeclaredOption>,
    /// All else that mods add.
    pub clauses: Vec<Written<Clause>>,
}

#[derive(Debug)]
pub struct DeclaredOption {
    /// As the program calls it.
    pub name: SmolStr,
    pub origin: Origin,
    pub written: Written<syntax::EventOption>,
    /// The last `disable` of it since its last override.
    pub disabling: Option<Written<Name>>,
    is_overridden: bool,
}

fn own_options(event: &syntax::Event) -> impl Iterator<Item = &syntax::EventOption> {
    event.clauses.iter().filter_map(|clause| match &clause.kind {
        ClauseKind::Option(option) => Some(option),
        _ => None,
    })
}

impl Declarer {
    pub(super) fn patch(&mut self, event: Option<EventId>, name: &Name, clause: Clause) {
        use ClauseKind::*;
        match (&clause.kind, event) {
            (Error, _) => {}
            (
                Let(_) | Chance(_) | MeanTime(_) | Once | Cooldown(_) | Weight(_) | Do(_) | Asks(_)
                | Timeout(_) | Otherwise(_),
                _,
            ) => {
                let table = event.and_then(|event| self.declared.events[event.index()].table);
                let owner = table.map(|table| format!(" for {}", self.declared.outline.schema[table].name));
                let (name, owner) = (&name.text, owner.unwrap_or_default());
                let help = match clause.kind {
                    Chance(_) | MeanTime(_) | Weight(_) => "to make it more or less likely, add a `factor`",
                    Do(_) => "to do more, add `after { }`",
                    _ => {
                        "a patch takes `when`, `shown when`, `factor`, `title`, `text`, `after`, declared clauses and options"
                    }
                };
                self.report(
                    Diagnostic::error(
                        codes::BAD_CLAUSE,
                        format!("`extend event {name}` cannot add this clause"),
                    )
                    .label(clause.span, "only the event itself has one")
                    .help(help)
                    .help(format!("to replace all of it, write `override event {name}{owner}`")),
                );
            }
            (_, Some(event)) => {
                let clause = self.written(clause);
                self.patches.entry(event).or_default().push(clause);
            }
            (Option(option), None) => self.give_up_on([&option.name]),
            (_, None) => {}
        }
    }

    /// For an event that this pack has just overridden.
    pub(super) fn drop_patches(&mut self, event: EventId) {
        let (packs, pack) = (&self.declared.names.packs, self.pack());
        let name = &self.declared.events[event.index()].current().syntax.name;
        for patch in
            self.patches.remove(&event).into_iter().flatten().filter(|it| !packs.builds_on(pack, it.pack))
        {
            let [own, other] = [pack, patch.pack].map(|pack| &packs.names[pack.index()]);
            let (kind, what, span) = match &patch.syntax.kind {
                ClauseKind::Option(option) => {
                    ("option", format!("the option `{}`", option.name.text), option.name.span)
                }
                _ => ("clause", "a clause".into(), patch.syntax.span),
            };
            let message =
                format!("the pack `{own}` overrides `{}`, which drops {what} that `{other}` adds", name.text);
            self.diagnostics.push(
                Diagnostic::warning(codes::OPTION_DROPPED, message)
                    .label(name.span, "this replaces the whole event")
                    .label(span, format!("this {kind} is lost"))
                    .help(format!("to keep the {kind}, load `{other}` after `{own}`"))
                    .help(format!("if that is meant, let `{own}` depend on `{other}`")),
            );
        }
    }

    /// Comes after the last pack, which may override an event or add to it.
    pub(super) fn apply_patches(&mut self) {
        for id in (0..self.declared.events.len()).map(EventId::new) {
            let event = &self.declared.events[id.index()];
            let (first_pack, current) = (event.original.pack, event.current());
            let first: HashMap<_, _> = own_options(&event.original.syntax)
                .map(|it| (it.name.text.clone(), it.was.clone()))
                .collect();
            // An override's option is the original's, if it has the same name.
            let own = own_options(&current.syntax).map(|option| {
                (first.get(&option.name.text), Written { pack: current.pack, syntax: option.clone() })
            });
            let (mut options, mut changes) = (own.collect::<Vec<_>>(), vec![]);
            for Written { pack, syntax } in self.patches.remove(&id).into_iter().flatten() {
                match syntax.kind {
                    ClauseKind::Option(syntax) => options.push((None, Written { pack, syntax })),
                    _ => changes.push(Written { pack, syntax }),
                }
            }
            let (mut names, mut patched) =
                (Namespace::new(&self.declared.names.packs, Some(first_pack)), Patched::default());
            for (inherited, written) in options {
                let syntax::EventOption { name, was, .. } = &written.syntax;
                let pack = if inherited.is_some() { first_pack } else { written.pack };
                self.accept(names.insert(name, pack, patched.options.len()));
                let was = inherited.and_then(Option::as_ref).or(was.as_ref());
                let (name, origin) = (name.text.clone(), self.origin(pack, Siblings::Options(id), name, was));
                patched.options.push(DeclaredOption {
                    name,
                    origin,
                    written,
                    disabling: None,
                    is_overridden: false,
                });
            }
            self.declared.names.options.push(names);
            changes.into_iter().for_each(|change| _ = self.apply_patch(id, change, &mut patched));
            self.declared.patched.push(patched);
        }
    }

    fn apply_patch(
        &mut self,
        event: EventId,
        Written { pack, syntax }: Written<Clause>,
        patched: &mut Patched,
    ) -> Option<()> {
        match syntax.kind {
            ClauseKind::DisableOption(name) => {
                let position = self.patched_option(event, &name, pack)?;
                patched.options[position].disabling = Some(Written { pack, syntax: name });
            }
            ClauseKind::OverrideOption(option) => {
                let old = &mut patched.options[self.patched_option(event, &option.name, pack)?];
                self.warn_of_lost_patch(old, &option.name, pack);
                (old.written, old.disabling, old.is_overridden) =
                    (Written { pack, syntax: option }, None, true);
            }
            _ => patched.clauses.push(Written { pack, syntax }),
        }
        Some(())
    }

    fn patched_option(&mut self, event: EventId, name: &Name, pack: PackId) -> Option<usize> {
        let names = &self.declared.names;
        let found = names.find(&names.options[event.index()], "option of this event", name, pack);
        self.accept(found)
    }

    fn warn_of_lost_patch(&mut self, old: &DeclaredOption, name: &Name, pack: PackId) {
        let rival = old.is_overridden.then_some((
            codes::RIVAL_OVERRIDES,
            old.written.pack,
            &old.written.syntax.name,
            "overridden",
        ));
        let disabling =
            old.disabling.as_ref().map(|it| (codes::DISABLE_UNDONE, it.pack, &it.syntax, "disabled"));
        let packs = &self.declared.names.packs;
        for (code, other, lost, done) in
            rival.into_iter().chain(disabling).filter(|it| !packs.builds_on(pack, it.1))
        {
            let [own, other] = [pack, other].map(|pack| &packs.names[pack.index()]);
            let message =
                format!("the pack `{own}` overrides the option `{}`, which `{other}` had {done}", name.text);
            self.diagnostics.push(
                Diagnostic::warning(code, message)
                    .label(name.span, "this one wins, since it loads later")
                    .label(lost.span, "this one is lost")
                    .help("if that is meant, let one pack depend on the other"),
            );
        }
    }
}
