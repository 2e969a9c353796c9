//! Random statements.

use super::Writer;
use super::schema::Table::*;
use super::schema::Type::*;
use super::schema::{FIELDS, Field, PLAIN_TYPES, TABLES, Table};

/// How deep an expression goes.
const DEPTH: usize = 2;

impl Writer {
    pub(super) fn statements(&mut self, depth: usize) {
        for _ in 0..1 + self.noise.below(2 + depth) {
            self.statement(depth);
        }
    }

    /// A block after its opening line, and its closing one.
    pub(super) fn block(&mut self, opening: String, depth: usize) {
        self.line(opening + " {");
        self.nested(|writer| writer.statements(depth));
        self.line("}");
    }

    fn statement(&mut self, depth: usize) {
        if let Some(table) = self.body.this.filter(|_| self.body.is_rule && !self.body.keeps_own_row)
            && self.noise.one_in(5)
        {
            return self.own_arithmetic(table);
        }
        match self.noise.below(if depth == 0 { 15 } else { 24 }) {
            0 | 1 => self.define(true),
            2 => self.assign_local(),
            3..10 => self.write(),
            10 | 11 => self.change_collection(),
            12 => self.request(),
            13 => {
                let exit = if self.body.is_in_loop {
                    self.noise.pick(&["break", "continue", "return"])
                } else {
                    "return"
                };
                let condition = self.value(Flag, DEPTH);
                self.line(format!("if {condition} and chance(50%) {{ {exit} }}"));
            }
            14 if !self.body.keeps_own_row => {
                self.call(None, DEPTH).into_iter().for_each(|call| self.line(call))
            }
            15..19 => self.branch(depth - 1),
            19 => self.guarded(depth - 1),
            20 | 21 => self.repeat(depth - 1),
            22 => {
                self.line("one_of {");
                for _ in 0..2 {
                    let weight = self.value(Num, 1);
                    self.block(format!("{weight} =>"), 0);
                }
                self.line("}");
            }
            23 if self.body.is_event => {
                let opening = self.noise.pick(&["hidden", "tell \"{era}\""]);
                self.block(opening.into(), depth - 1);
            }
            _ => {}
        }
    }

    pub(super) fn define(&mut self, is_assignable: bool) {
        let ty = if self.noise.one_in(5) {
            self.noise.pick(&[Maybe(Realm), One(Town)])
        } else {
            self.noise.pick(&PLAIN_TYPES)
        };
        let (name, value) = (self.fresh_name("v"), self.value(ty, DEPTH + 1));
        self.line(format!("let {name}: {} = {value}", ty.spelling()));
        self.declare(&name, ty, is_assignable);
    }

    fn assign_local(&mut self) {
        let names: Vec<_> = self.body.names.iter().filter(|name| name.is_assignable).cloned().collect();
        if !names.is_empty() {
            let name = self.noise.pick(&names);
            let operator =
                if matches!(name.ty, Int | Num) { self.noise.pick(&["=", "+=", "-=", "*="]) } else { "=" };
            let value = self.value(name.ty, DEPTH);
            self.line(format!("{} {operator} {value}", name.text));
        }
    }

    fn subject(&mut self, table: Option<Table>) -> Option<(String, Table)> {
        let mut subjects = self.subjects();
        subjects.push((self.value(One(Town), 1), Town));
        subjects.retain(|subject| {
            table.is_none_or(|table| table == subject.1) && !(self.body.keeps_own_row && subject.0 == "self")
        });
        // An expression may turn out to be `self`.
        subjects
            .retain(|subject| !self.body.keeps_own_row || subject.1 != Town || self.body.this != Some(Town));
        (!subjects.is_empty()).then(|| self.noise.pick(&subjects))
    }

    fn write(&mut self) {
        if self.noise.one_in(12) && !self.body.keeps_own_row {
            let (operator, value) = (self.noise.pick(&["=", "+=", "+="]), self.exact(Int, DEPTH));
            return self.line(format!("era {operator} {value}"));
        }
        let Some((owner, table)) = self.subject(None) else { return };
        let fields: Vec<Field> = FIELDS.iter().copied().filter(|field| field.table == table).collect();
        let field = self.noise.pick(&fields);
        let may_add = field.is_exact()
            || self.body.is_event
            || owner == "self" && self.body.this == Some(table) && self.body.is_rule;
        let operator = match field.ty {
            _ if field.is_exact() => self.noise.pick(&["+=", "+=", "+=", "-=", "="]),
            Num if may_add => self.noise.pick(&["=", "+=", "+=", "-=", "*=", "/="]),
            Int if may_add => self.noise.pick(&["=", "+=", "-=", "*="]),
            Num => self.noise.pick(&["=", "*="]),
            _ => "=",
        };
        let value = match field.ty {
            Text if self.body.is_event => self.fill("\"{$i} of {$k}\"", Text, 0),
            ty if field.is_exact() => self.exact(ty, DEPTH),
            ty => self.value(ty, DEPTH + 1),
        };
        let timer = if field.is_variable() && operator == "=" && self.noise.one_in(2) {
            self.fill(" for clamp($i, 0, 3) days", Int, 0)
        } else {
            String::new()
        };
        self.line(format!("{owner}.{} {operator} {value}{timer}", field.name));
    }

    fn change_collection(&mut self) {
        let Some((owner, table)) = self.subject(None) else { return };
        let forms: &[&str] = match table {
            Realm => &[
                "rivals += $R",
                "rivals += $R",
                "rivals += $R for clamp($i, 0, 3) days",
                "opinion[$R] = $i for 2 days",
                "allies += $R",
                "rivals -= $R",
                "rivals = []",
                "opinion[$R] += clamp($i, -3, 3)",
                "opinion[$R] = $i",
                "opinion -= $R",
                "patrons += $R",
                "allies -= $R",
            ],
            Town if !self.schema.has_fixed_roads && self.body.turns < 100 => {
                &["roads += $T", "roads -= $T", "stock[$k] += 1"]
            }
            Town => &[
                "stock[$k] += clamp($i, -3, 3)",
                "stock[$k] = $i",
                "stock[$k] = $i for clamp($i, 0, 3) days",
                "stock -= $k",
            ],
            Pop => return,
        };
        let form = self.noise.pick(forms);
        let change = self.fill(form, Int, 1);
        self.line(format!("{owner}.{change}"));
    }

    /// Each happens only a few times a day, however often it is reached.
    fn request(&mut self) {
        let mut forms = vec![
            "log \"{$i} {$n:2} {$n:+1%} {$R} {$T} {$t} {$d} {$f} {$R.rivals} {$T.stock}\"".to_string(),
            "remove $R".into(),
        ];
        forms.extend(self.schema.has_dynamic_pops.then(|| "remove $P".into()));
        if !self.body.starts_nothing {
            forms.extend(
                [
                    "spawn Realm { liege: $R, gold: $n }",
                    "spawn orphan",
                    "spawn orphan for clamp($i, 0, 3) days",
                    "spawn Pact { from: $R, to: $R } for 2 days",
                    "spawn Pact { from: $R, to: $R, tribute: $n }",
                ]
                .map(Into::into),
            );
            if self.schema.has_keys {
                forms.extend(
                    [
                        "spawn Realm.r0",
                        "spawn Realm.r1 { rank: $i } for 2 days",
                        "remove Realm.r0",
                        "remove Realm.r1",
                    ]
                    .map(Into::into),
                );
            }
            forms.extend(self.schema.has_dynamic_pops.then(|| "spawn Pop { town: $T, wealth: $n }".into()));
            for (number, (table, param)) in self.events.clone().into_iter().enumerate() {
                let arg = if param == One(Realm) {
                    self.subject(Some(Realm)).map(|realm| realm.0)
                } else {
                    Some(self.value(param, 1))
                };
                let (Some(arg), target) = (arg, self.value(Maybe(table), 1)) else { continue };
                let delay = self.noise.pick(&["", " after clamp($i, 0, 3) days"]);
                forms.push(format!("fire e{number}(p: {arg}) on {target}{delay}"));
            }
        }
        let form = self.noise.pick(&forms);
        let times = if form == "remove $P" { self.noise.pick(&[3, 300]) } else { 2 };
        let request = self.fill(&form, Int, 1);
        self.line(format!("if chance({times} / {}) {{ {request} }}", self.body.turns.max(3)));
    }

    fn branch(&mut self, depth: usize) {
        let mut opening = format!("if {} {{", self.value(Flag, DEPTH));
        for arm in 0..1 + self.noise.below(3) {
            self.line(&opening);
            self.nested(|writer| writer.statements(depth));
            let is_last = opening == "} else {";
            opening = if arm == 1 || self.noise.one_in(2) {
                "} else {".into()
            } else {
                format!("}} else if {} {{", self.value(Flag, DEPTH))
            };
            if is_last {
                break;
            }
        }
        self.line("}");
    }

    fn guarded(&mut self, depth: usize) {
        let table = self.noise.pick(&TABLES);
        let (name, value) = (self.fresh_name("g"), self.value(Maybe(table), DEPTH));
        self.line(format!("let {name}: {table:?}? = {value}"));
        self.nested(|writer| {
            writer.declare(&name, One(table), false);
            writer.block(format!("if exists({name})"), depth);
        });
    }

    fn repeat(&mut self, depth: usize) {
        self.nested(|writer| {
            let Some((name, selection)) = writer.selection(None, 1, true) else { return };
            let start = writer.script.len();
            writer.body.is_in_loop = true;
            writer.block(format!("for @ in {selection}"), depth);
            let name = if writer.script[start..].contains(&name) { &name } else { "_" };
            writer.script.replace_range(start + "for ".len()..start + "for @".len(), name);
        });
    }
}
