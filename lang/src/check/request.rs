//! `spawn`, `remove` and `fire`.

use std::collections::HashMap;
use std::hash::Hash;

use fief_store::{ColumnId, TableId};

use super::body::Body;
use super::codes;
use super::guard::Overwrite;
use super::summary::Change;
use super::term::{entity, node};
use crate::declare::{Global, Member, must_be_given, way_to_be_dynamic};
use crate::diagnostic::Diagnostic;
use crate::program::{
    EventId, Expr, ExprKind, Occasion, PackId, Spawn, State, StmtKind, TemplateId, TestAction, Type,
};
use crate::source::Span;
use crate::syntax::{self, EventCall, Field, Name};

impl Body<'_> {
    /// Notes that a table gains or loses a row.
    pub fn change_rows(&mut self, table: TableId, span: Span) -> Option<()> {
        self.write(State::Rows(table), None, Change::Request, span);
        let declared = &self.schema[table];
        let (problem, help) = match declared.relation() {
            _ if declared.dynamic => return Some(()),
            _ if self.is_archive(table) => ("is read-only", "take this out: a copy stays for good".into()),
            Some(_) => ("is fixed, so it takes its pairs from data only", way_to_be_dynamic(declared)),
            None => ("is not dynamic, so it cannot gain or lose rows", way_to_be_dynamic(declared)),
        };
        self.fail(
            Diagnostic::error(codes::FIXED_ROWS, format!("`{}` {problem}", declared.name))
                .label(span, "this would change its rows")
                .help(help),
        )
    }

    pub fn remove(&mut self, removed: &syntax::Expr, span: Span) -> Option<StmtKind> {
        if removed.kind == syntax::ExprKind::Nobody {
            return Some(StmtKind::If(vec![], vec![]));
        }
        let (removed, table) = self.any_entity(removed, "`remove`")?;
        self.change_rows(table, span)?;
        Some(StmtKind::Remove(removed))
    }

    pub fn spawn(&mut self, spawn: &syntax::Spawn, span: Span) -> Option<Expr> {
        self.summary.is_effect = true;
        let Some((table, template)) = self.spawned(&spawn.name) else {
            return self.each(&spawn.fields, |body, field| body.term(&field.value)).and(None);
        };
        let allowed = self.change_rows(table, span);
        let key = self.maybe(spawn.key.as_ref(), |body, key| match template {
            None => body.keyed(table, key, key.span).map(|_| key.text.clone()),
            Some(_) => body.fail(
                Diagnostic::error(codes::UNKNOWN_KEY, "a template has no keys")
                    .label(key.span, "a row that is brought back starts from its data")
                    .help(format!("write `spawn {}.{}`", body.schema[table].name, key.text)),
            ),
        });
        let ends = self.schema[table].relation().map(|ends| [ends.from, ends.to]);
        let is_end = |column| ends.is_some_and(|ends| ends.contains(&column));
        self.distinct_columns(table, &spawn.fields);
        let mut fields = vec![];
        let given = self.each(&spawn.fields, |body, field| {
            let column = body.field_column(table, &field.name);
            let ty = column.map(|column| body.column_type(column));
            let ty = ty.map(|ty| Type { optional: ty.optional || column.is_some_and(is_end), ..ty });
            let value = body.typed_if_known(&field.value, ty, &format!("`{}`", field.name.text));
            value.iter().for_each(|value| body.store_text(value));
            fields.extend(column.zip(value));
            column
        });
        let until = self
            .maybe(spawn.duration.as_ref(), |body, duration| body.due_date(duration, "`for`").map(Box::new));
        let in_template = template.map_or(Some(vec![]), |template| self.template_columns(template));
        if let (Some(()), Some(given), Some(in_template), None) = (allowed, given, in_template, &spawn.key) {
            let given = [given, in_template].concat();
            let others = if spawn.fields.is_empty() { "" } else { " …," };
            self.links_given(table, &given, &format!("{} {{{others}", spawn.name.text), span);
            // A pair that is there already has the given columns set.
            for column in given.into_iter().filter(|&column| ends.is_some() && !is_end(column)) {
                self.write(State::Column(column), None, Change::Request, span);
            }
        }
        // With nobody at an end, there is no pair.
        let optional = fields.iter().any(|(column, value)| is_end(*column) && value.ty.optional);
        Some(node(
            ExprKind::Spawn(Spawn { table, template, fields, key: key?, until: until? }),
            entity(table, optional),
            span,
        ))
    }

    fn spawned(&mut self, name: &Name) -> Option<(TableId, Option<TemplateId>)> {
        let (names, pack) = (self.names, self.pack);
        if let Some(table) = names.world.get_as(&name.text, pack, Global::table) {
            names.mention(&names.world, name, pack);
            return Some((table, None)).filter(|_| !names.is_unreadable(&name.text));
        }
        let of_tables = names.world.nearness(&name.text, pack, |global| global.table().is_some());
        if names.templates.nearness(&name.text, pack, |_| true) > of_tables {
            let template = self.accept(names.find(&names.templates, "template", name, pack))?;
            return Some((self.checker.declared.templates[template.index()].table?, Some(template)));
        }
        let templates: Vec<_> = names.templates.names(pack).collect();
        Some((self.accept(names.global("table or template", name, pack, &templates, Global::table))?, None))
    }

    /// `None` if the template names a column that is not there.
    fn template_columns(&self, template: TemplateId) -> Option<Vec<ColumnId>> {
        let definition = &self.checker.declared.templates[template.index()];
        let (table, written) = (definition.table?, definition.current());
        written
            .syntax
            .fields
            .iter()
            .map(|field| self.column_named(table, &field.name, written.pack))
            .collect()
    }

    fn column_named(&self, table: TableId, name: &Name, pack: PackId) -> Option<ColumnId> {
        self.names.mention(&self.names.members[table.index()], name, pack);
        self.names.members[table.index()].get_as(&name.text, pack, Member::column)
    }

    pub fn field_column(&mut self, table: TableId, name: &Name) -> Option<ColumnId> {
        self.accept(self.column_named(table, name, self.pack).ok_or_else(|| {
            let (declared, members) = (&self.schema[table], &self.names.members[table.index()]);
            let columns = declared.columns.iter().map(|&column| &*self.schema[column].name);
            let message = format!("`{}` has no column `{}`", declared.name, name.text);
            let error = self.names.unknown_in(members, name, self.pack, message, columns)?;
            Some(match members.get(&name.text, self.pack) {
                Some(_) => error.help("only columns are given here; set the rest once the row is made"),
                None => error,
            })
        }))
    }

    /// `stock` and `wine::stock` may be one column.
    pub fn distinct_columns(&mut self, table: TableId, fields: &[Field]) {
        let (members, pack) = (&self.names.members[table.index()], self.pack);
        self.distinct(fields, |name| members.get_as(name, pack, Member::column).ok_or(name));
    }

    fn distinct<'f, K: Eq + Hash>(&mut self, fields: &'f [Field], identity: impl Fn(&'f str) -> K) {
        let mut seen = HashMap::new();
        for Field { name, .. } in fields {
            if let Some(first) = seen.insert(identity(&name.text), name.span) {
                let message = format!("`{}` is given twice", name.text);
                let error =
                    Diagnostic::error(codes::DECLARED_TWICE, message).label(name.span, "given again here");
                self.report(error.label(first, "first given here").help("take one out"));
            }
        }
    }

    /// `written` is how a `spawn` that gives the missing links would start.
    pub fn links_given(&mut self, table: TableId, given: &[ColumnId], written: &str, span: Span) {
        let (name, outline) = (&self.schema[table].name, &self.checker.declared.outline);
        let is_missing = |&column: &ColumnId| {
            self.schema[column].link.as_ref().is_some_and(must_be_given)
                && !outline.columns[column.index()].has_default
                && !given.contains(&column)
        };
        let (own, added): (Vec<_>, Vec<_>) = (self.schema[table].columns.iter().copied().filter(is_missing))
            .partition(|column| outline.columns[column.index()].pack <= self.pack);
        for column in added {
            let link = &self.schema[column].name;
            let message = format!(
                "the link `{link}` needs a default, since an earlier pack spawns `{name}` without it"
            );
            self.report(
                Diagnostic::error(codes::LINK_NOT_GIVEN, message)
                    .label(outline.columns[column.index()].span, "this cannot be nobody")
                    .label(span, "spawned here")
                    .help("give it a default with `=`, or put `?` after its type"),
            );
        }
        if !own.is_empty() {
            let links: Vec<_> = own.iter().map(|&column| format!("`{}`", self.schema[column].name)).collect();
            let message = format!("a new `{name}` needs {}, which cannot be nobody", links.join(" and "));
            let fields: Vec<_> =
                own.iter().map(|&column| format!("{}: …", self.schema[column].name)).collect();
            let is_end = self.schema[table].relation().is_some_and(|ends| own[0] <= ends.to);
            let default = if is_end { "" } else { ", or give the column a default" };
            self.report(
                Diagnostic::error(codes::LINK_NOT_GIVEN, message)
                    .label(span, "not given here")
                    .help(format!("write `spawn {written} {} }}`{default}", fields.join(", "))),
            );
        }
    }

    pub fn fire(
        &mut self,
        call: &EventCall,
        after: Option<&syntax::Expr>,
        choose: Option<&Name>,
        span: Span,
    ) -> Option<StmtKind> {
        self.summary.is_effect = true;
        let (occasion, due) =
            (self.occasion(call), self.maybe(after, |body, after| body.due_date(after, "`after`")));
        if self.is_trial() {
            self.flow.overwrite(Overwrite::Everything, span);
        }
        let (occasion, due) = (occasion?, due?);
        occasion.args.iter().for_each(|arg| self.store_text(arg));
        self.checker.sightings.borrow_mut().fired.insert(occasion.event);
        if self.is_trial() && due.is_none() {
            let option = self.maybe(choose, |body, option| body.option_named(occasion.event, option))?;
            return Some(StmtKind::Test(Box::new(TestAction::FireNow(occasion, option))));
        }
        if let Some(option) = choose {
            return self.fail(
                Diagnostic::error(
                    codes::ONLY_IN_TESTS,
                    "`choose` works only in a test, on a `fire` without `after`",
                )
                .label(option.span, "the event's `asks` and weights decide this")
                .help("take out `choose`"),
            );
        }
        Some(StmtKind::Fire { occasion, due })
    }

    pub fn occasion(&mut self, call: &EventCall) -> Option<Occasion> {
        let Some(event) = self.accept(self.names.event(&call.event, self.pack)) else {
            let parts = call.args.iter().map(|arg| &arg.value).chain(&call.target);
            return self.each(parts, Self::term).and(None);
        };
        let (args, target) = (self.event_arguments(event, call), self.event_target(event, call));
        let definition = &self.checker.declared.events[event.index()];
        let (name, table) = (&call.event.text, definition.table);
        if let (Some(table), Some(key), None) = (table, &definition.current().syntax.row, &call.target) {
            let row = node(ExprKind::Key(table, key.text.clone()), entity(table, true), call.span);
            return Some(Occasion { event, args: args?, target: Some(row) });
        }
        if let (Some(table), None) = (table, &call.target) {
            let message =
                format!("`{name}` happens to {}, so it needs `on`", self.a(entity(table, false).value));
            return self.fail(
                Diagnostic::error(codes::BAD_ARGUMENTS, message).label(call.span, "to whom?").help(
                    match self.this == Some(table) {
                        true => format!("write `{} on self`, or name another entity", self.quote(call.span)),
                        false => format!("name the entity: `{} on …`", self.quote(call.span)),
                    },
                ),
            );
        }
        Some(Occasion { event, args: args?, target: target? })
    }

    pub fn event_target(&mut self, event: EventId, call: &EventCall) -> Option<Option<Expr>> {
        let name = &call.event.text;
        self.maybe(call.target.as_ref(), |body, target| {
            match body.checker.declared.events[event.index()].table {
                Some(table) => body.typed(target, entity(table, true), &format!("the event `{name}`")),
                None => body.fail(
                    Diagnostic::error(
                        codes::BAD_ARGUMENTS,
                        format!("`{name}` belongs to the world, so it takes no `on`"),
                    )
                    .label(target.span, "it happens to no entity")
                    .help("take out `on`, or declare the event `for` a table"),
                ),
            }
        })
    }

    fn event_arguments(&mut self, event: EventId, call: &EventCall) -> Option<Vec<Expr>> {
        let (name, definition) = (&call.event.text, &self.checker.declared.events[event.index()]);
        let params = &definition.original.syntax.params;
        self.distinct(&call.args, |name| name);
        let mut values = vec![None; params.len()];
        let given = self.each(&call.args, |body, arg| {
            let position = params.iter().position(|param| param.name.text == arg.name.text);
            body.names.mentions.refer(arg.name.span, || Some(params[position?].name.span));
            let position = body.accept(position.ok_or_else(|| {
                let message = format!("`{name}` has no parameter `{}`", arg.name.text);
                body.names.unknown(&arg.name, message, params.iter().map(|param| &*param.name.text))
            }));
            let ty = position.and_then(|position| definition.params[position]);
            let value = body.typed_if_known(&arg.value, ty, &format!("`{}` of `{name}`", arg.name.text));
            values[position?] = value;
            position.map(|position| &params[position].name.text)
        })?;
        let missing: Vec<_> =
            params.iter().map(|param| &param.name.text).filter(|name| !given.contains(name)).collect();
        if let Some(first) = missing.first() {
            let missing: Vec<_> = missing.iter().map(|name| format!("`{name}`")).collect();
            return self.fail(
                Diagnostic::error(
                    codes::BAD_ARGUMENTS,
                    format!("`{name}` needs a value for {}", missing.join(" and ")),
                )
                .label(call.span, "not given here")
                .help(format!("give each by name, as in `{name}({first}: …)`")),
            );
        }
        values.into_iter().collect()
    }

    /// The position of one of an event's options.
    pub fn option_named(&mut self, event: EventId, name: &Name) -> Option<usize> {
        let (names, options) = (self.names, &self.names.options[event.index()]);
        // A test may choose an option that a later pack adds.
        let pack =
            if options.nearness(&name.text, self.pack, |_| true).is_some() { self.pack } else { PackId::ALL };
        names.mention(options, name, pack);
        let found = options.get(&name.text, pack).ok_or_else(|| {
            let written = &self.checker.declared.events[event.index()].current().syntax;
            let is_whole = written.clauses.iter().all(|clause| clause.kind != syntax::ClauseKind::Error);
            let message = format!("`{}` has no option `{}`", written.name.text, name.text);
            names.unknown_in(options, name, pack, message, options.names(pack)).filter(|_| is_whole)
        });
        self.accept(found)
    }
}
