//! Tables, relations, enums and archives.

use fief_store::{
    Bounds, Column, ColumnId, End, Enum, EnumId, Link, OnRemoval, Relation, Table, TableId, TableKind,
    ValueType,
};
use smol_str::{SmolStr, format_smolstr};

use super::renames::Siblings;
use super::{Declarer, Global, Member};
use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::program::{ColumnOutline, Origin, TableOutline};
use crate::qualified;
use crate::syntax::{self, Decl, DeclKind, Ends, Name};

fn plain_table(name: &str) -> Table {
    Table {
        name: name.into(),
        kind: TableKind::Plain,
        columns: vec![],
        keyed: false,
        dynamic: false,
        grouped_by: None,
        archive: None,
    }
}

/// It has a space, so that no script can declare it.
fn archive_name(table: &str) -> SmolStr {
    match qualified::split(table) {
        (Some(pack), bare) => format_smolstr!("{pack}::archived {bare}"),
        (None, bare) => format_smolstr!("archived {bare}"),
    }
}

impl Declarer {
    /// Declares a pack's part of the schema. Every type is named before any column asks for one.
    pub(super) fn schema(&mut self, decls: &[Decl]) {
        let tables: Vec<_> = decls.iter().map(|decl| self.name_type(&decl.kind)).collect();
        for (decl, &id) in decls.iter().zip(&tables) {
            match &decl.kind {
                DeclKind::Table(table) => self.columns(id, &table.columns, &table.broken),
                DeclKind::Relation(relation) => {
                    self.relation_ends(id, relation);
                    self.columns(id, &relation.columns, &relation.broken);
                }
                _ => {}
            }
        }
        for decl in decls {
            match &decl.kind {
                DeclKind::ExtendTable { name, columns, broken } => {
                    let table = self.table_named(name);
                    self.columns(table, columns, broken);
                }
                DeclKind::ExtendEnum(added) => {
                    let names = &self.declared.names;
                    let found = names.global("enum", &added.name, self.pack(), &[], |global| match global {
                        Global::Enum(id) => Some(id),
                        _ => None,
                    });
                    let id = self.accept(found);
                    added.was.iter().for_each(|was| self.ignore_was(was, "`extend` cannot rename"));
                    self.enum_members(id, added);
                }
                DeclKind::Var(variable) => self.variable(variable),
                _ => {}
            }
        }
        for (decl, &id) in decls.iter().zip(&tables) {
            if let (DeclKind::Table(table), Some(id)) = (&decl.kind, id) {
                table.grouped_by.iter().for_each(|link| self.group(id, link));
                table.keyed_by.iter().for_each(|column| self.key_by(id, column));
            }
        }
    }

    fn name_type(&mut self, decl: &DeclKind) -> Option<TableId> {
        match decl {
            DeclKind::Table(table) => self.table(table),
            DeclKind::Relation(relation) => {
                let dynamic = relation.fixed.is_none();
                self.name_table(
                    &relation.name,
                    relation.was.as_ref(),
                    Table { dynamic, ..plain_table(&relation.name.text) },
                )
            }
            DeclKind::Enum(declared) => {
                self.enumeration(declared);
                None
            }
            DeclKind::Error(unfinished) => {
                self.give_up_on(unfinished.iter().map(|unfinished| &unfinished.name));
                None
            }
            _ => None,
        }
    }

    fn table(&mut self, table: &syntax::Table) -> Option<TableId> {
        let name = &table.name.text;
        let (keyed, dynamic) = (table.keyed.is_some(), table.dynamic.is_some());
        let id =
            self.name_table(&table.name, table.was.as_ref(), Table { keyed, dynamic, ..plain_table(name) })?;
        if let Some(span) = table.archived {
            self.archived.push(id);
            if !dynamic {
                let message = format!("`{name}` is not dynamic, so it has no removed rows to be archived");
                self.report(
                    Diagnostic::error(codes::BAD_TABLE, message)
                        .label(span, "nothing would ever be kept")
                        .help("write `dynamic archived`, or take out `archived`"),
                );
            }
        }
        if let Some(rows) = &table.rows {
            self.numbers.rows.push((id, self.written(rows.clone())));
        }
        Some(id)
    }

    fn name_table(&mut self, name: &Name, was: Option<&Name>, table: Table) -> Option<TableId> {
        let (id, pack) = (TableId::new(self.declared.outline.tables.len()), self.pack());
        let named = self.declared.names.world.insert(name, pack, Global::Table(id));
        self.accept(named)?;
        let origin = self.origin(pack, Siblings::Tables, name, was);
        Some(self.push_table(table, TableOutline { span: name.span, pack, rows: 0, keyed_by: None }, origin))
    }

    fn push_table(&mut self, table: Table, outline: TableOutline, origin: Origin) -> TableId {
        self.declared.outline.schema.tables.push(table);
        self.declared.outline.tables.push(outline);
        self.declared.outline.origins.tables.push(origin);
        let members = self.new_namespace();
        self.declared.names.members.push(members);
        TableId::new(self.declared.outline.tables.len() - 1)
    }

    fn enumeration(&mut self, declared: &syntax::Enum) {
        let (id, pack) = (EnumId::new(self.declared.outline.schema.enums.len()), self.pack());
        let named = self.declared.names.world.insert(&declared.name, pack, Global::Enum(id));
        let id = self.accept(named).map(|()| {
            self.declared
                .outline
                .schema
                .enums
                .push(Enum { name: declared.name.text.clone(), members: vec![] });
            let origin = self.origin(pack, Siblings::Enums, &declared.name, declared.was.as_ref());
            self.declared.outline.origins.enums.push(origin);
            self.declared.outline.origins.members.push(vec![]);
            let members = self.new_namespace();
            self.declared.names.enum_members.push(members);
            id
        });
        if declared.members.is_empty() && declared.broken.is_empty() {
            self.report(
                Diagnostic::error(
                    codes::BAD_TYPE,
                    format!("the enum `{}` has no members", declared.name.text),
                )
                .label(declared.name.span, "its first member would be its zero value")
                .help("give it at least one"),
            );
        }
        self.enum_members(id, declared);
    }

    fn enum_members(&mut self, id: Option<EnumId>, declared: &syntax::Enum) {
        self.give_up_on(&declared.broken);
        let Some(id) = id else { return self.give_up_on(&declared.members) };
        for (member, was) in declared.members.iter().zip(&declared.former_names) {
            let (position, pack) = (self.declared.outline.schema[id].members.len(), self.pack());
            let named = self.declared.names.enum_members[id.index()].insert(member, pack, position);
            if self.accept(named).is_some() {
                self.declared.outline.schema[id].members.push(member.text.clone());
                let origin = self.origin(pack, Siblings::Members(id), member, was.as_ref());
                self.declared.outline.origins.members[id.index()].push(origin);
            }
        }
    }

    /// A relation with an unknown end stays a plain table, and is marked as unreadable.
    fn relation_ends(&mut self, id: Option<TableId>, relation: &syntax::Relation) {
        let (from, to) = match &relation.ends {
            Ends::Directed { from, to } => (from, Some(to)),
            Ends::Between(both) => (both, None),
        };
        let from_table = self.table_named(&from.table);
        let to_table = match to {
            Some(to) if to.table.text != from.table.text => self.table_named(&to.table),
            _ => from_table,
        };
        let (Some(id), Some(from_table), Some(to_table)) = (id, from_table, to_table) else {
            self.give_up_on(from.collection.iter().chain(to.and_then(|to| to.collection.as_ref())));
            self.declared.names.unreadable.extend([relation.name.text.clone(), "from".into(), "to".into()]);
            return;
        };
        let schema = &self.declared.outline.schema;
        let dynamic_end = [from_table, to_table].into_iter().find(|&end| schema[end].dynamic);
        if let (Some(span), Some(end)) = (relation.fixed, dynamic_end) {
            let message =
                format!("`{}` cannot be fixed, since `{}` is dynamic", relation.name.text, schema[end].name);
            self.report(
                Diagnostic::error(codes::BAD_TABLE, message)
                    .label(span, "a pair goes when one of its ends does")
                    .help("take out `fixed`"),
            );
        }
        let ends = Relation {
            from: self.end_column(id, "from", from, from_table),
            to: self.end_column(id, "to", to.unwrap_or(from), to_table),
            symmetric: to.is_none(),
        };
        self.declared.outline.schema[id].kind = TableKind::Relation(ends);
        for (end, table, side) in [(Some(from), from_table, End::From), (to, to_table, End::To)] {
            if let Some(collection) = end.and_then(|end| end.collection.as_ref()) {
                self.name_member(table, collection, Member::Related(id, side));
            }
        }
    }

    fn end_column(&mut self, relation: TableId, name: &str, end: &syntax::End, target: TableId) -> ColumnId {
        let link = Link {
            optional: false,
            on_removal: self.declared.outline.schema[target].dynamic.then_some(OnRemoval::Cascade),
            collection: end.collection.as_ref().map(|name| name.text.clone()),
            indexed: end.collection.is_some(),
        };
        let column = Column {
            name: name.into(),
            table: relation,
            ty: ValueType::Entity(target),
            bounds: Bounds::None,
            link: Some(link),
            was: None,
        };
        let span = end.table.span;
        let id = self.push_column(column, ColumnOutline { span, pack: self.pack(), has_default: false });
        let name = Name { text: name.into(), span };
        self.name_member(relation, &name, Member::Column(id));
        self.origin(self.pack(), Siblings::Columns(relation), &name, None);
        id
    }

    fn group(&mut self, table: TableId, link: &Name) {
        let (schema, names) = (&self.declared.outline.schema, &self.declared.names);
        let members = &names.members[table.index()];
        let (owner, name) = (&schema[table].name, &link.text);
        let error = match members.get(name, self.pack()) {
            Some(Member::Column(column)) if schema[column].link.is_some() => {
                self.declared.outline.schema[table].grouped_by = Some(column);
                return;
            }
            Some(_) => Some(
                Diagnostic::error(codes::BAD_TABLE, format!("`{owner}` cannot be grouped by `{name}`"))
                    .label(link.span, "this is not a link")
                    .help("name a column that holds an entity"),
            ),
            None => {
                names.unknown(link, format!("`{owner}` has no link `{name}`"), members.names(self.pack()))
            }
        };
        self.diagnostics.extend(error);
    }

    fn key_by(&mut self, table: TableId, column: &Name) {
        let (schema, names, pack) = (&self.declared.outline.schema, &self.declared.names, self.pack());
        let members = &names.members[table.index()];
        names.mention(members, column, pack);
        let (owner, name) = (&schema[table].name, &column.text);
        let error = |label| {
            Diagnostic::error(codes::BAD_TABLE, format!("`{owner}` cannot be keyed by `{name}`"))
                .label(column.span, label)
        };
        let error = match members.get(name, pack) {
            Some(Member::Column(id)) if matches!(schema[id].ty, ValueType::Int | ValueType::Text) => {
                self.declared.outline.tables[table.index()].keyed_by = Some(id);
                return;
            }
            Some(_) => Some(
                error("this is no column of ints or texts")
                    .help("name a column that holds an `int` or a `text`"),
            ),
            None if name == "key" => Some(
                error("this is no column")
                    .help("to take the keys from the heading `key`, write `keyed` alone"),
            ),
            None => names
                .unknown(column, format!("`{owner}` has no column `{name}`"), members.names(pack))
                .map(|error| match error.candidates.is_empty() {
                    true => error.help(format!("declare it in the table: `{name}: int` or `{name}: text`")),
                    false => error,
                }),
        };
        self.diagnostics.extend(error);
    }

    /// Comes after the last pack, so that a copy has the columns that mods add.
    pub(super) fn archives(&mut self) {
        for of in std::mem::take(&mut self.archived) {
            let original = self.declared.outline.schema[of].clone();
            let outline =
                TableOutline { rows: 0, keyed_by: None, ..self.declared.outline.tables[of.index()] };
            let name = archive_name(&original.name);
            let was = self.declared.outline.origins.tables[of.index()].was.as_deref().map(archive_name);
            let archive =
                Table { kind: TableKind::Archive { of }, keyed: original.keyed, ..plain_table(&name) };
            let table = self.push_table(archive, outline.clone(), Origin { pack: outline.pack, was });
            self.declared.outline.schema[of].archive = Some(table);
            for id in original.columns {
                let column = self.declared.outline.schema[id].clone();
                let written =
                    ColumnOutline { has_default: false, ..self.declared.outline.columns[id.index()] };
                if qualified::bare(&column.name) == "removed_on" {
                    let message = format!("`removed_on` is taken: the archive of `{}` has it", original.name);
                    self.report(
                        Diagnostic::error(codes::DECLARED_TWICE, message)
                            .label(written.span, "declared again here")
                            .help("rename this column"),
                    );
                }
                let link = column.link.as_ref().map(|link| Link {
                    optional: link.optional || link.on_removal.is_some(),
                    on_removal: link.on_removal.map(|_| OnRemoval::Keep),
                    collection: None,
                    indexed: false,
                });
                self.push_column(Column { table, link, ..column }, written);
            }
            let removed_on = Column {
                name: "removed_on".into(),
                table,
                ty: ValueType::Date,
                bounds: Bounds::None,
                link: None,
                was: None,
            };
            self.push_column(
                removed_on,
                ColumnOutline { span: outline.span, pack: outline.pack, has_default: false },
            );
        }
    }
}
