//! Random functions, rules and events.

use super::schema::Table::*;
use super::schema::Type::*;
use super::schema::{PLAIN_TYPES, TABLES, Table, Type};
use super::{Body, Function, Writer};

impl Writer {
    pub(super) fn declarations(&mut self) {
        (0..self.noise.below(4)).for_each(|_| self.function());
        (0..self.noise.below(3)).for_each(|_| self.fired_event());
        for _ in 0..1 + self.noise.below(5) {
            if self.noise.one_in(8) {
                let name = self.fresh_name("s");
                self.line(format!("stage {name} {{"));
                (0..2).for_each(|_| self.rule(true));
                self.line("}");
            } else {
                self.rule(false);
            }
        }
        (0..self.noise.below(4)).for_each(|_| self.timed_event());
        (0..self.noise.below(2)).for_each(|_| self.decision());
    }

    fn start_body(&mut self, this: Option<Table>) {
        self.body = Body { this, turns: this.map_or(1, |table| self.schema.rows(table)), ..Body::default() };
    }

    fn subject_table(&mut self) -> (Option<Table>, String) {
        let table =
            self.noise.pick(&[None, Some(Realm), Some(Town), Some(Town), Some(Pop), Some(Pop), Some(Pop)]);
        (table, table.map_or(String::new(), |table| format!(" for {table:?}")))
    }

    fn function(&mut self) {
        let (name, receiver, result) = (
            self.fresh_name("f"),
            self.noise.pick(&TABLES),
            self.noise.pick(&[None, Some(Num), Some(Int), Some(Flag)]),
        );
        // Its requests are rare enough for any caller.
        self.body = Body { this: Some(receiver), turns: 2000, starts_nothing: true, ..Body::default() };
        self.declare("x", Num, false);
        self.nested(|writer| writer.function_body(format!("fn {receiver:?}.{name}(x: num)"), result));
        if receiver == Realm && self.schema.has_keys {
            self.function_body(format!("fn Realm.r1.{name}(x: num)"), result);
        }
        self.functions.push(Function { name, receiver, result, cost: 1 + self.body.most_turns / 2000 });
    }

    fn function_body(&mut self, header: String, result: Option<Type>) {
        match result {
            Some(ty) => {
                self.line(format!("{header} -> {} {{", ty.spelling()));
                self.define(false);
                let body = self.fill("if $f { return $_ }\nreturn $_\n}", ty, 2);
                self.line(body);
            }
            None => {
                self.line(header + " {\nself.purse += 0.25");
                self.statements(1);
                self.line("}");
            }
        }
    }

    fn rule(&mut self, is_in_stage: bool) {
        let ((table, subject), name) = (self.subject_table(), self.fresh_name("r"));
        let cadence = self.noise.pick(&[
            "",
            "",
            "",
            "",
            "",
            " every 2 days",
            " every 2 months",
            " on start",
            " priority -1",
        ]);
        self.start_body(table);
        (self.body.is_rule, self.body.keeps_own_row) = (true, is_in_stage);
        self.line(format!("rule {name}{subject}{} {{", if is_in_stage { "" } else { cadence }));
        if self.noise.one_in(3) {
            let condition = self.fill("when $f", Flag, 2);
            self.line(condition);
        }
        self.statements(2);
        self.line("}");
    }

    /// It fires only earlier ones, so every chain ends.
    fn fired_event(&mut self) {
        let (table, plain) = (self.noise.pick(&TABLES), self.noise.pick(&PLAIN_TYPES));
        let param = self.noise.pick(&[Maybe(Realm), One(Realm), One(Town), plain]);
        let number = self.events.len();
        self.body = Body { this: Some(table), turns: 20, ..Body::default() };
        self.declare("p", param, false);
        let has_options = self.event(format!("e{number}(p: {}) for {table:?}", param.spelling()), "", true);
        if has_options && self.noise.one_in(4) {
            self.line(format!("extend event e{number} {{ disable option no }}"));
        }
        for _ in 0..self.noise.below(3) {
            let name = self.fresh_name("l");
            self.body = Body { this: Some(table), turns: 20, starts_nothing: true, ..Body::default() };
            let weight = if self.noise.one_in(3) { String::new() } else { self.fill("\nweight $n", Num, 1) };
            let option = if has_options && self.noise.one_in(2) { ".yes" } else { "" };
            self.event(format!("{name} for {table:?} on e{number}{option}"), &weight, false);
        }
        self.events.push((table, param));
    }

    fn timed_event(&mut self) {
        let ((table, subject), name) = (self.subject_table(), self.fresh_name("t"));
        self.start_body(table);
        let has_hooks = table.is_some_and(|table| self.schema.is_dynamic(table));
        let timing = self.noise.pick(
            &["every day", "every day", "every 2 days", "on start", "on spawn", "on remove"]
                [..if has_hooks { 6 } else { 4 }],
        );
        self.body.starts_nothing = matches!(timing, "on spawn" | "on remove");
        let chance = self.noise.pick(&[
            "",
            "\nchance 1%",
            "\nchance 8%",
            "\nchance 30%",
            "\nchance $n * random()",
            "\nchance 2%\nfactor 3 when $f\nfactor 0.5 when $f",
            "\nchance 20%\nfactor $n",
        ]);
        let chance = self.fill(chance, Num, 1);
        let row =
            if table == Some(Realm) && self.schema.has_keys && self.noise.one_in(2) { ".r1" } else { "" };
        self.event(format!("{name}{subject}{row} {timing}"), &chance, false);
    }

    fn decision(&mut self) {
        let (table, name) = (self.noise.pick(&[Realm, Town]), self.fresh_name("d"));
        self.start_body(Some(table));
        let odds = self.noise.pick(&["", "\nchance 30%", "\nmean_time 4 days\nfactor 2 when $f"]);
        let (mut clauses, mut targets) = (self.fill(odds, Num, 1), vec![]);
        for _ in 0..self.noise.below(3) {
            let wanted = self.noise.pick(&[One(Realm), One(Town), Kind, Int]);
            let Some((source, ty)) = self.source(Some(wanted), 0) else { continue };
            let target = self.fresh_name("a");
            targets.push(format!("{target}: {} in {source}", ty.spelling()));
            self.declare(&target, ty, false);
        }
        clauses += &self.fill("\nshown when $f or $f\nweight $n", Num, 1);
        let targets = if targets.is_empty() { String::new() } else { format!("({})", targets.join(", ")) };
        self.event(format!("{name}{targets} for {table:?} on demand every day"), &clauses, false);
    }

    /// Says whether it has options.
    fn event(&mut self, header: String, clause: &str, is_fired: bool) -> bool {
        self.body.is_event = true;
        self.line(format!("event {header} {{{clause}"));
        if is_fired && self.noise.one_in(2) {
            self.nested(|writer| {
                // There, a parameter may be nobody.
                writer.body.names.retain(|name| !matches!(name.ty, One(_)));
                writer.block("otherwise".into(), 0);
            });
        }
        for _ in 0..self.noise.below(3) {
            if self.noise.one_in(3) {
                self.define(false);
            } else {
                let condition = self.fill("when $f or $f", Flag, 1);
                self.line(condition);
            }
        }
        let mark = self.noise.pick(&["", "", "once", "cooldown 2 days"]);
        self.line(mark);
        self.block("do".into(), 2);
        if self.noise.one_in(5) {
            let story = self.fill(
                "title \"{$i}\" when $f\ntext \"{$n}\" when $f\nelse text \"{$i}\"\npicture $i",
                Num,
                1,
            );
            self.line(story);
        }
        if self.noise.one_in(4) {
            self.block("after".into(), 1);
        }
        let has_options = self.body.this.is_some() && self.noise.one_in(3);
        if has_options {
            let timeout = 1 + self.noise.below(2);
            self.line(format!("asks self\ntimeout {timeout} days"));
            for name in ["yes", "no"] {
                let gate = self.fill("when $f\nweight $n\nfactor 2 when $f", Flag, 1);
                self.line(format!("option {name} \"{name}\" {{\n{gate}"));
                self.nested(|writer| writer.statements(1));
                self.line("}");
            }
        }
        self.line("}");
        has_options
    }
}
