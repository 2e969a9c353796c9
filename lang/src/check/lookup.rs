//! What a bare name, `a.b` and `a[b]` mean.

use fief_stdlib::registry;
use fief_store::{ColumnId, End, EnumId, Shape, TableId, TableKind, ValueType, VariableId, Word};

use super::body::{Body, Setting};
use super::built_in::{built_in_names, needs_no_arguments};
use super::call::Standing;
use super::codes;
use super::help::Use;
use super::term::{Term, constant, entity, node, or_nobody};
use crate::declare::{Found, Global, Member};
use crate::diagnostic::Diagnostic;
use crate::program::{Expr, ExprKind, Property, Source, SourceKind, Type};
use crate::qualified::{Nearness, bare};
use crate::source::Span;
use crate::syntax::{self, Name};

impl<'a> Body<'a> {
    pub fn this(&mut self, span: Span) -> Option<Expr> {
        self.outermost_used = 0;
        match self.this {
            Some(table) => Some(node(ExprKind::This, entity(table, false), span)),
            None => self.fail(
                Diagnostic::error(codes::UNKNOWN_NAME, "there is no `self` here")
                    .label(span, "this belongs to no table")
                    .help(match self.setting {
                        Setting::Rule | Setting::Event => {
                            "write `for Table` after the rule's or event's name"
                        }
                        Setting::Function(_) => "write `Table.` before the function's name",
                        _ => "name an entity, as in `Town.york` or `Town[0]`",
                    }),
            ),
        }
    }

    pub fn bare_name(&mut self, name: &Name, standing: Standing) -> Option<Term> {
        let span = name.span;
        let place = self.scope.place_of(&name.text);
        self.outermost_used = self.outermost_used.min(place.map_or(usize::MAX, |place| place + 1));
        if let Some(binding) = place.map(|place| &mut self.scope[place]) {
            binding.used = true;
            self.names.mentions.refer(span, || Some(binding.span));
            return Some(Term::Value(node(ExprKind::Local(binding.local), binding.ty?, span)));
        }
        match self.accept(self.meanings(name))? {
            (Some(member), None | Some(Global::Table(_) | Global::Enum(_))) => {
                let this = self.this(span)?;
                self.member_of(this, member, name, span, standing)
            }
            (Some(_), Some(_)) => self.ambiguous(name),
            (None, Some(global)) => self.global(global, name, standing),
            (None, None) => match self.this.and_then(|table| self.property(table, &name.text)) {
                Some((property, ty)) => Some(Term::Value(node(
                    ExprKind::Property(property, Box::new(self.this(span)?)),
                    ty,
                    span,
                ))),
                None if needs_no_arguments(&name.text) => self.built_in(name, &[], span),
                None if name.text == "previous" && self.previous.is_some() => {
                    self.previous(name, &[], span, standing)
                }
                None => self.unknown_name(name),
            },
        }
    }

    /// What a bare name means as a member of `self`, and as one of the world's names.
    pub fn meanings(&self, name: &Name) -> Found<(Option<Member>, Option<Global>)> {
        let (own, global) = self.nearest_meanings(name, |_| true, |_| true)?;
        // Unlike the world's other names, a table or an enum never hides a member.
        let member = || self.this.and_then(|table| self.declared_member(table, &name.text));
        Ok((if matches!(global, Some(Global::Table(_) | Global::Enum(_))) { member() } else { own }, global))
    }

    /// What an unrelated pack declares gives way to what this pack or its dependencies do. A name that several
    /// unrelated packs declare has no meaning, which leaves it to the built-ins.
    pub fn nearest_meanings(
        &self,
        name: &Name,
        is_member: impl Fn(Member) -> bool,
        is_global: impl Fn(Global) -> bool,
    ) -> Found<(Option<Member>, Option<Global>)> {
        let (names, pack, word) = (self.names, self.pack, &*name.text);
        let members = self.this.map(|table| &names.members[table.index()]);
        let of_members = members.and_then(|members| members.nearness(word, pack, &is_member));
        let of_world = names.world.nearness(word, pack, &is_global);
        let members = members.filter(|_| of_members >= of_world);
        let world = Some(&names.world).filter(|_| of_world >= of_members);
        let own = members.and_then(|members| members.entry(word, pack, &is_member)).map(|it| it.meaning);
        let global = world.and_then(|world| world.entry(word, pack, &is_global)).map(|it| it.meaning);
        let is_built_in = || ["seat", "key"].into_iter().chain(built_in_names()).any(|known| known == word);
        let ambiguous = (members.and_then(|members| names.ambiguous_in(members, name, pack, &is_member)))
            .or_else(|| names.ambiguous_in(world?, name, pack, &is_global));
        match ambiguous {
            Some(_) if of_members.max(of_world) == Some(Nearness::Unrelated) && is_built_in() => {
                Ok((None, None))
            }
            Some(error) => Err(Some(error)),
            None => Ok((own, global)),
        }
    }

    pub fn ambiguous<T>(&mut self, name: &Name) -> Option<T> {
        let (table, word) = (self.this?, &name.text);
        let message = format!("`{word}` could be the `{}`'s or the world's", self.schema[table].name);
        self.fail(
            Diagnostic::error(codes::AMBIGUOUS_NAME, message)
                .label(name.span, "which is meant?")
                .label(
                    self.names.members[table.index()].meanings(word, self.pack, |_| true).first()?.span,
                    "the entity's",
                )
                .label(self.names.world.meanings(word, self.pack, |_| true).first()?.span, "the world's")
                .help(format!("write `self.{word}` for the entity's, or rename one of them")),
        )
    }

    fn unknown_name<T>(&mut self, name: &Name) -> Option<T> {
        let (names, pack, word) = (self.names, self.pack, &name.text);
        if self.skipped.contains(&**word) {
            return None;
        }
        let locals = self.scope.iter().rev().map(|binding| &*binding.name);
        let members = self.this.map(|table| self.member_names(table)).unwrap_or_default();
        let candidates = locals.chain(members).chain(names.world.names(pack)).chain(["today", "start_date"]);
        // A slip for a built-in would have had its brackets, but the start of one has not got them yet.
        let candidates = candidates.chain(
            built_in_names().filter(|_| word == crate::diagnostic::CURSOR).map(|name| -> &str { name }),
        );
        let message = match self.this {
            Some(table) => {
                format!("`{}` has no `{word}`, and nothing else here has that name", self.schema[table].name)
            }
            None => format!("nothing here is called `{word}`"),
        };
        let error = match self.this.map(|table| &names.members[table.index()]) {
            Some(members) if members.declarations(word).next().is_some() => {
                names.unknown_in(members, name, pack, message, candidates)
            }
            _ => names.unknown_in(&names.world, name, pack, message, candidates),
        };
        let owning_enum = names.enum_members.iter().position(|members| members.get(word, pack).is_some());
        let help = if let Some(position) = owning_enum {
            Some(format!("for the enum's member, write `{}.{word}`", self.schema.enums[position].name))
        } else if self.locals.iter().any(|local| local.name == *word) {
            Some(format!(
                "the `{word}` declared above cannot be seen from here: a name lasts to the end of its block"
            ))
        } else {
            built_in_names()
                .any(|known| known == word)
                .then(|| format!("to call the built-in, write `{word}(…)`"))
        };
        self.accept(Err(error.map(|error| help.into_iter().fold(error, Diagnostic::help))))
    }

    fn global(&mut self, global: Global, name: &Name, standing: Standing) -> Option<Term> {
        self.names.mention(&self.names.world, name, self.pack);
        let source = |kind, member| Some(Term::Source(Source { kind, member, span: name.span }));
        match global {
            Global::Table(table) => source(SourceKind::Table(table), ValueType::Entity(table)),
            Global::Enum(id) => source(SourceKind::Enum(id), ValueType::Enum(id)),
            Global::Variable(variable) => Some(self.variable(variable, None, name.span)),
            Global::Constant(id) => self.use_constant(id, name.span),
            Global::Function(function) => self.call_function(function, None, name, &[], name.span, standing),
        }
    }

    /// An archive's copy has only its original's columns, and the date of its removal.
    fn declared_member(&self, table: TableId, name: &str) -> Option<Member> {
        let TableKind::Archive { of } = self.schema[table].kind else {
            return self.names.members[table.index()].get(name, self.pack);
        };
        let copies = &self.schema[table].columns;
        let position = match self.declared_member(of, name) {
            Some(Member::Column(original)) => self.schema[of].columns.binary_search(&original).ok()?,
            _ if name == "removed_on" => copies.len() - 1,
            _ => return None,
        };
        Some(Member::Column(copies[position]))
    }

    fn property(&self, table: TableId, name: &str) -> Option<(Property, Type)> {
        match name {
            "seat" => Some((Property::Seat, Type::INT)),
            "key" if self.schema[table].keyed => Some((Property::Key, Type::TEXT)),
            _ => None,
        }
    }

    pub fn member_names(&self, table: TableId) -> Vec<&'a str> {
        let columns = self.schema[table].columns.iter().map(|&column| &*self.schema[column].name);
        let declared = self.names.members[table.index()].names(self.pack);
        let mut names: Vec<_> = columns.filter(|name| self.declared_member(table, name).is_some()).collect();
        names.extend(
            declared.chain(["seat", "key"].into_iter().filter(|name| self.property(table, name).is_some())),
        );
        names
    }

    pub fn member(
        &mut self,
        base: &syntax::Expr,
        name: &Name,
        span: Span,
        standing: Standing,
    ) -> Option<Term> {
        let mut base = self.resolve(base)?;
        match base {
            Term::Source(Source { kind: SourceKind::Enum(id), .. }) => {
                return self.enum_member(id, name, span);
            }
            Term::Source(Source { kind: SourceKind::Table(table), .. }) if !self.is_archive(table) => {
                return self.keyed(table, name, span).map(Term::Value);
            }
            _ => self.observe(&mut base),
        }
        let what = format!("`.{}`", name.text);
        let Term::Value(owner) = base else { return self.fail(self.mismatch(&base, &what, "one entity")) };
        let Some(table) = owner.ty.table() else {
            return match (owner.ty.value, registry::find(registry::DATE_PARTS, &name.text)) {
                (ValueType::Date, Some(part)) => {
                    Some(Term::Value(self.on_calendar(part.overloads[0], vec![owner], span)))
                }
                (ValueType::Date, None) => {
                    let parts = registry::DATE_PARTS.iter().map(|part| part.name);
                    let message =
                        format!("a date has a `year`, a `month` and a `day`, but no `{}`", name.text);
                    self.accept(Err(self.names.unknown(name, message, parts)))
                }
                (_, Some(_)) => self.fail(self.mismatch(&Term::Value(owner), &what, "a date")),
                (_, None) => self.fail(self.mismatch(&Term::Value(owner), &what, "an entity")),
            };
        };
        if let Some(member) = self.declared_member(table, &name.text) {
            return self.member_of(owner, member, name, span, standing);
        }
        let Some((property, ty)) = self.property(table, &name.text) else {
            return self.unknown_member(table, name);
        };
        Some(Term::Value(node(
            ExprKind::Property(property, Box::new(self.require_for(owner, Use::Read(span)))),
            ty,
            span,
        )))
    }

    pub fn unknown_member<T>(&mut self, table: TableId, name: &Name) -> Option<T> {
        let message = format!("`{}` has no `{}`", self.schema[table].name, name.text);
        if let TableKind::Archive { of } = self.schema[table].kind
            && let Some(error) =
                self.names.ambiguous_in(&self.names.members[of.index()], name, self.pack, |_| true)
        {
            return self.fail(error);
        }
        let members = &self.names.members[table.index()];
        let error = self.names.unknown_in(members, name, self.pack, message, self.member_names(table));
        self.accept(Err(error.map(|error| match self.is_archive(table) {
            true => {
                error.help("an archive's copy has only columns, and no collections, variables or functions")
            }
            false => error,
        })))
    }

    pub fn is_archive(&self, table: TableId) -> bool {
        self.schema[table].is_archive()
    }

    fn member_of(
        &mut self,
        owner: Expr,
        member: Member,
        name: &Name,
        span: Span,
        standing: Standing,
    ) -> Option<Term> {
        let source =
            |kind, table| Some(Term::Source(Source { kind, member: ValueType::Entity(table), span }));
        owner
            .ty
            .table()
            .into_iter()
            .for_each(|table| self.names.mention(&self.names.members[table.index()], name, self.pack));
        match member {
            Member::Column(column) => Some(Term::Value(self.column(column, owner, span))),
            Member::Variable(variable) => Some(self.variable(variable, Some(owner), span)),
            Member::Function(function) => {
                self.call_function(function, Some(owner), name, &[], span, standing)
            }
            Member::Linked(link) => source(SourceKind::Linked(link, owner), self.schema[link].table),
            Member::Related(relation, end) => {
                let ends = self.schema[relation].relation()?;
                let other = if end == End::From { ends.to } else { ends.from };
                source(SourceKind::Related(relation, end, owner), self.schema[other].target()?)
            }
        }
    }

    pub fn column_type(&self, column: ColumnId) -> Type {
        let column = &self.schema[column];
        Type { value: column.ty, optional: column.link.as_ref().is_some_and(|link| link.optional) }
    }

    pub fn column(&mut self, column: ColumnId, mut owner: Expr, span: Span) -> Expr {
        let mut ty = self.column_type(column);
        match ty.table() {
            Some(_) => ty.optional |= owner.ty.optional,
            None => owner = self.require_for(owner, Use::Read(span)),
        }
        node(ExprKind::Column(column, Box::new(owner)), ty, span)
    }

    fn variable(&mut self, variable: VariableId, owner: Option<Expr>, span: Span) -> Term {
        let member = match self.schema[variable].shape {
            Shape::Single(value) => {
                let ty = or_nobody(value);
                let owner = owner.map(|owner| {
                    Box::new(if ty.optional { owner } else { self.require_for(owner, Use::Read(span)) })
                });
                return Term::Value(node(ExprKind::Variable(variable, owner), ty, span));
            }
            Shape::List(table) => ValueType::Entity(table),
            Shape::Map { key, .. } => key,
        };
        Term::Source(Source { kind: SourceKind::Variable(variable, owner), member, span })
    }

    fn enum_member(&mut self, id: EnumId, name: &Name, span: Span) -> Option<Term> {
        let members = &self.names.enum_members[id.index()];
        self.names.mention(members, name, self.pack);
        let position = self.accept(members.get(&name.text, self.pack).ok_or_else(|| {
            let message = format!("`{}` has no member `{}`", self.schema[id].name, name.text);
            self.names.unknown_in(members, name, self.pack, message, members.names(self.pack))
        }))?;
        Some(Term::Value(constant(position as Word, Type::of(ValueType::Enum(id)), span)))
    }

    pub fn keyed(&mut self, table: TableId, key: &Name, span: Span) -> Option<Expr> {
        let (declared, word, pack) = (&self.schema[table], &key.text, self.pack);
        let rows = self.checker.rows.and_then(|rows| rows.get(table.index()));
        let is_known = rows.is_none_or(|rows| rows.keys.get(word).is_some_and(|&from| from <= pack));
        if declared.keyed && is_known {
            self.names.mentions.record(|seen| {
                _ = seen.referents.insert(key.span, crate::mentions::Referent::Key(table, word.clone()))
            });
            return Some(node(ExprKind::Key(table, word.clone()), entity(table, declared.dynamic), span));
        }
        let name = &declared.name;
        let error =
            |message| Diagnostic::error(codes::UNKNOWN_KEY, message).label(key.span, "no row has this key");
        self.fail(match rows.filter(|_| declared.keyed) {
            _ if self.declared_member(table, word).is_some() => error(format!(
                "`{word}` belongs to one `{name}`, but `{name}` is the whole table"
            ))
            .help(format!("say which, as in `{name}[0].{word}`, or go through all with `x in {name}`")),
            None => {
                error(format!("`{name}` is not keyed, so it has no row called `{word}`")).help(match declared
                    .relation()
                {
                    Some(_) => format!("find a pair by its ends: `{name}(a, b)`"),
                    None => format!("declare `table {} keyed`, or name a seat: `{name}[0]`", bare(name)),
                })
            }
            Some(rows) if rows.retired.contains(word) => {
                error(format!("the key `{word}` of `{name}` was retired"))
                    .help("its row is gone for good: name another")
            }
            Some(rows) if rows.keys.contains_key(word) => {
                error(format!("the key `{word}` of `{name}` comes from a pack that loads later"))
                    .help(self.names.way_to_see(rows.keys[word], pack))
            }
            Some(rows) => {
                let visible = rows.keys.iter().filter(|&(_, &from)| from <= pack).map(|(key, _)| &**key);
                error(format!("`{name}` has no row with the key `{word}`"))
                    .did_you_mean(word, visible)
                    .help(format!("the keys are in `data/{}.csv`", bare(name)))
            }
        })
    }

    pub fn index(&mut self, base: &syntax::Expr, index: &syntax::Expr, span: Span) -> Option<Expr> {
        let (base, index) = (self.resolve(base), self.term(index));
        match base? {
            Term::Source(Source { kind: SourceKind::Table(table), .. }) if !self.is_archive(table) => {
                self.row(table, index?, span)
            }
            Term::Source(Source { kind: SourceKind::Variable(map, owner), .. })
                if let Shape::Map { key, value } = self.schema[map].shape =>
            {
                let key =
                    self.coerce(index?, or_nobody(key), &format!("a key of `{}`", self.schema[map].name))?;
                let entry = ExprKind::Entry { map, owner: owner.map(Box::new), key: Box::new(key) };
                Some(node(entry, Type::of(value), span))
            }
            other => self.fail(self.mismatch(&other, "`[…]`", "a table or a map")),
        }
    }

    fn row(&mut self, table: TableId, index: Term, span: Span) -> Option<Expr> {
        let (name, dynamic) = (&self.schema[table].name, self.schema[table].dynamic);
        let seat = match index {
            Term::Value(Expr { kind: ExprKind::Text(text), span: key_span, .. }) => {
                return self.keyed(table, &Name { text, span: key_span }, span);
            }
            Term::Value(key) if key.ty == Type::TEXT => {
                return self.fail(
                    Diagnostic::error(
                        codes::NOT_CONSTANT,
                        format!("a key of `{name}` must be a constant text"),
                    )
                    .label(key.span, "this is known only in play")
                    .help(match self.schema[table].keyed {
                        true => format!(
                            "search for it: `first(x in {name} where x.key == {})`",
                            self.operand(key.span)
                        ),
                        false => format!("search by a column: `first(x in {name} where …)`"),
                    }),
                );
            }
            other => self.coerce(other, Type::INT, &format!("a seat of `{name}`"))?,
        };
        self.warn_of_seat_for_key(table, &seat);
        let is_empty =
            self.checker.rows.and_then(|rows| rows.get(table.index())).is_some_and(|rows| rows.count == 0);
        if is_empty && !dynamic && !self.checker.declared.uncounted.contains(&table) {
            return self.fail(
                Diagnostic::error(
                    codes::EMPTY_TABLE,
                    format!("`{name}` has no rows, so it has no seat to name"),
                )
                .label(span, "nothing is there")
                .help(match self.schema[table].relation() {
                    Some(_) => format!("fill `data/{}.csv`", bare(name)),
                    None => {
                        format!("write `rows N` after the table's name, or fill `data/{}.csv`", bare(name))
                    }
                }),
            );
        }
        Some(node(ExprKind::AtSeat(table, Box::new(seat)), entity(table, dynamic), span))
    }
}
