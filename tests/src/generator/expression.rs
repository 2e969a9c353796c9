//! Random expressions and selections.

use super::Writer;
use super::schema::Table::*;
use super::schema::Type::*;
use super::schema::{FIELDS, Field, PLAIN_TYPES, TABLES, Table, Type};

impl Writer {
    pub(super) fn value(&mut self, ty: Type, depth: usize) -> String {
        if depth == 0 || self.noise.one_in(6) {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        let general = match self.noise.below(12) {
            0 => Some(format!(
                "(if {} then {} else {})",
                self.value(Flag, depth),
                self.value(ty, depth),
                self.value(ty, depth)
            )),
            1 | 2 => self.aggregate(ty, depth),
            3 => self.read(ty, depth),
            4 => self.call(Some(ty), depth),
            _ => None,
        };
        general.unwrap_or_else(|| {
            let form = self.noise.pick(forms(ty));
            self.fill(form, ty, depth)
        })
    }

    /// Puts a value in place of each `$` and its letter.
    pub(super) fn fill(&mut self, form: &str, same: Type, depth: usize) -> String {
        let mut parts = form.split('$');
        let first = parts.next().unwrap_or_default().to_string();
        parts.fold(first, |text, part| {
            let ty = match &part[..1] {
                "i" => Int,
                "n" => Num,
                "f" => Flag,
                "d" => Date,
                "k" => Kind,
                "t" => Text,
                "R" => Maybe(Realm),
                "T" => One(Town),
                "P" => Maybe(Pop),
                _ => same,
            };
            text + &self.value(ty, depth) + &part[1..]
        })
    }

    /// A small int, or a num that is a small multiple of a quarter.
    pub(super) fn exact(&mut self, ty: Type, depth: usize) -> String {
        self.fill(
            if ty == Int { "clamp($i, -90, 90)" } else { "(floor(clamp($n, -90, 90) * 4) * 0.25)" },
            ty,
            depth,
        )
    }

    fn leaf(&mut self, ty: Type) -> String {
        let names: Vec<String> =
            self.body.names.iter().filter(|name| name.ty == ty).map(|name| name.text.clone()).collect();
        match self.noise.below(8) {
            0 | 1 if !names.is_empty() => return self.noise.pick(&names),
            0..6 if let Some(read) = self.read(ty, 0) => return read,
            _ => {}
        }
        match ty {
            Int if self.noise.one_in(12) => {
                self.noise.pick(&["9_223_372_036_854_775_807", "3_000_000_000", "(-4_503_599_627_370_497)"])
            }
            Int => self.noise.pick(&["0", "1", "2", "3", "7", "(-4)", "100", "era"]),
            Num if self.noise.one_in(12) => "1e308",
            Num => self.noise.pick(&["0.0", "0.5", "1.0", "2.5", "(-0.3)", "10%", "40.0"]),
            Flag => self.noise.pick(&["true", "false", "chance(0.5)"]),
            Date => self.noise.pick(&["today", "start_date", "0999-01-02", "date(-3, 1, 2)"]),
            Kind => self.noise.pick(&["Kind.farm", "Kind.port", "Kind.fort"]),
            Text => self.noise.pick(&["\"\"", "\"realm\"", "\"abbey\""]),
            One(table) if self.body.this == Some(table) => "self",
            Maybe(table) if self.body.this == Some(table) && self.noise.one_in(2) => "self",
            Maybe(Realm) if self.schema.has_keys && self.noise.one_in(2) => {
                self.noise.pick(&["Realm.r0", "Realm.r1", "Realm.r2"])
            }
            One(table) | Maybe(table) => {
                return format!("{table:?}[{}]", self.noise.below(self.schema.rows(table)));
            }
        }
        .into()
    }

    /// The entities that are known to be there, with the innermost more often than the others.
    pub(super) fn subjects(&self) -> Vec<(String, Table)> {
        let named = self.body.names.iter().filter_map(|name| {
            if let One(table) = name.ty { Some((name.text.clone(), table)) } else { None }
        });
        let mut subjects: Vec<_> =
            self.body.this.map(|table| ("self".to_string(), table)).into_iter().chain(named).collect();
        subjects.extend(subjects.last().cloned().into_iter().cycle().take(2));
        subjects.extend(
            subjects
                .clone()
                .iter()
                .filter(|subject| subject.1 == Pop)
                .take(1)
                .map(|pop| (format!("{}.town", pop.0), Town)),
        );
        subjects
    }

    /// A column or variable, of an entity at hand or at the end of a link.
    fn read(&mut self, ty: Type, depth: usize) -> Option<String> {
        let mut reads: Vec<String> = vec![];
        for (subject, table) in self.subjects() {
            let of = |table: Table| FIELDS.iter().filter(move |field| field.table == table);
            reads.extend(
                of(table).filter(|field| field.ty == ty).map(|field| format!("{subject}.{}", field.name)),
            );
            reads.extend((ty == Int).then(|| format!("{subject}.seat")));
        }
        let far: Vec<Field> = FIELDS.iter().copied().filter(|field| field.ty == ty).collect();
        if depth == 0 || far.is_empty() {
            return (!reads.is_empty()).then(|| self.noise.pick(&reads));
        }
        let Field { table, name, .. } = self.noise.pick(&far);
        let owner = self.entity(table, depth - 1);
        Some(match ty {
            _ if !self.schema.is_dynamic(table) => format!("{owner}.{name}"),
            Maybe(_) => format!("{owner}.{name}"),
            _ => format!("(({owner} ?? {table:?}[1]).{name} ?? {})", self.leaf(ty)),
        })
    }

    /// It is known to be there if its table is fixed.
    pub(super) fn entity(&mut self, table: Table, depth: usize) -> String {
        self.value(if self.schema.is_dynamic(table) { Maybe(table) } else { One(table) }, depth)
    }

    pub(super) fn call(&mut self, result: Option<Type>, depth: usize) -> Option<String> {
        let subjects = self.subjects();
        let calls = self.functions.iter().filter(|function| function.result == result).flat_map(|function| {
            subjects
                .iter()
                .filter(|subject| subject.1 == function.receiver)
                .map(move |subject| (subject.0.clone(), function.clone()))
        });
        let calls: Vec<_> = calls.collect();
        let (receiver, function) = (!calls.is_empty()).then(|| self.noise.pick(&calls))?;
        self.affords(function.cost)
            .then(|| format!("{receiver}.{}({})", function.name, self.value(Num, depth)))
    }

    /// A source, and the type of its members. The turns are multiplied by how many it may have.
    pub(super) fn source(&mut self, wanted: Option<Type>, depth: usize) -> Option<(String, Type)> {
        let [realms, towns, pops] = TABLES.map(|table| self.schema.rows(table) + 8);
        let roads = 200.min(2 * towns);
        let sources = [
            ("Realm", One(Realm), realms, realms),
            ("Town", One(Town), towns, towns),
            ("Pop", One(Pop), pops, pops),
            ("$T.pops", One(Pop), pops, pops / 2),
            ("$T.pops", One(Pop), pops, pops / 2),
            ("$R.subjects", One(Pop), pops, pops / 2),
            ("$R.towns", One(Town), towns, towns / 2),
            ("$T.roads", One(Town), roads, 8),
            ("$T.roads", One(Town), roads, 8),
            ("$R.vassals", One(Realm), realms, 4),
            ("$R.allies", One(Realm), realms, 4),
            ("$R.patrons", One(Realm), realms, 4),
            ("$R.rivals", One(Realm), 4, 4),
            ("$R.opinion", One(Realm), 4, 4),
            ("chain($R.liege)", One(Realm), 4, 4),
            ("[$R, $R, $R]", One(Realm), 3, 3),
            ("$T.stock", Kind, 4, 4),
            ("Kind", Kind, 4, 4),
            ("[$i, $i]", Int, 2, 2),
            ("1..clamp($i, 0, 5)", Int, 5, 5),
            ("-2..1", Int, 4, 4),
        ];
        let fitting: Vec<_> =
            sources.into_iter().filter(|source| wanted.is_none_or(|ty| ty == source.1)).collect();
        let (form, member, scanned, members) = (!fitting.is_empty()).then(|| self.noise.pick(&fitting))?;
        let source = self.affords(scanned).then(|| self.fill(form, member, depth.min(1)))?;
        self.body.turns *= members;
        Some((source, member))
    }

    /// `x in SOURCE …`, with the name declared. `may_order` allows `order` and `limit`.
    pub(super) fn selection(
        &mut self,
        wanted: Option<Type>,
        depth: usize,
        may_order: bool,
    ) -> Option<(String, String)> {
        let (linked_to, limit) = (self.fill("$R", Int, 0), self.fill("clamp($i, -1, 4)", Int, 0));
        let (mut text, member) = self.source(wanted, depth)?;
        let name = self.fresh_name("m");
        self.declare(&name, member, false);
        if text == "Pop" && self.noise.one_in(3) {
            text += &format!(" where {name}.lord == {linked_to} and {}", self.value(Flag, depth));
        } else if self.noise.one_in(2) {
            text += &format!(" where {}", self.value(Flag, depth));
        }
        if may_order && self.noise.one_in(4) {
            let (key, order) = (
                self.noise.pick(&PLAIN_TYPES),
                self.noise.pick(&["by $_", "by $_ desc, $i", "randomly", "randomly by $n"]),
            );
            text += &format!(" order {}", self.fill(order, key, depth));
        }
        if may_order && self.noise.one_in(5) {
            text += &format!(" limit {limit}");
        }
        Some((name, text))
    }

    fn aggregate(&mut self, ty: Type, depth: usize) -> Option<String> {
        let forms: &[&str] = match ty {
            Int => &["count", "sum", "sum", "min", "max", "first"],
            Num => &["sum", "sum", "avg", "min", "max"],
            Flag => &["any", "all", "in"],
            Date => &["min", "max"],
            Text => return None,
            _ => &["first", "best", "pick"],
        };
        let form = self.noise.pick(forms);
        if form == "in" {
            let (source, member) = self.nested(|writer| writer.source(None, depth))?;
            let operator = self.noise.pick(&["in", "not in"]);
            return Some(format!(
                "({} {operator} {source})",
                self.value(if let One(table) = member { Maybe(table) } else { member }, depth)
            ));
        }
        let member = ["first", "best", "pick"].contains(&form).then_some(if let Maybe(table) = ty {
            One(table)
        } else {
            ty
        });
        let text = self.nested(|writer| {
            let (name, selection) = writer.selection(member, depth, true)?;
            let value = match form {
                "count" | "first" => String::new(),
                "pick" if writer.noise.one_in(2) => String::new(),
                "pick" | "best" => format!(": {}", writer.value(Num, depth)),
                "sum" | "avg" if ty == Num => format!(": {}", writer.summand(&name, depth)),
                // Either would let a not-a-number win or lose by its place in a block.
                "min" | "max" if ty == Num => format!(": {}", writer.exact(Num, depth)),
                _ => format!(": {}", writer.value(ty, depth)),
            };
            let name = if (selection.clone() + &value).contains(&name) { name } else { "_".into() };
            Some(format!("{form}({name} in {selection}{value})"))
        })?;
        let may_be_missing = !["count", "sum", "any", "all"].contains(&form) && !matches!(ty, Maybe(_));
        Some(if may_be_missing { format!("({text} ?? {})", self.leaf(ty)) } else { text })
    }

    fn summand(&mut self, member: &str, depth: usize) -> String {
        let is_entity = self.body.names.last().is_some_and(|name| matches!(name.ty, One(_)));
        if is_entity && self.noise.one_in(2) { format!("{member}.purse") } else { self.exact(Num, depth) }
    }
}

fn forms(ty: Type) -> &'static [&'static str] {
    match ty {
        Int => &[
            "($i + $i)",
            "($i + $i)",
            "($i - $i)",
            "($i * $i)",
            "($i div $i)",
            "($i mod $i)",
            "($i div 7)",
            "($i mod 10)",
            "(-$i)",
            "abs($i)",
            "min($i, $i)",
            "max($i, $i)",
            "clamp($i, -5, $i)",
            "round($n)",
            "floor($n)",
            "ceil($n)",
            "sign($n)",
            "roll($i, 9)",
            "($d - $d)",
            "$d.day",
            "$d.year",
            "days_left($T.cursed)",
            "days_left($T.stock[$k])",
            "days_left($R in $R.rivals)",
            "days_left($R)",
            "($R.opinion[$R] ?? 0)",
            "$T.stock[$k]",
            "count($T.pops)",
            "(archived($R).rank ?? 0)",
            "count(archived(Realm))",
        ],
        Num => &[
            "($n + $n)",
            "($n + $n)",
            "($n - $n)",
            "($n - $n)",
            "($n * $n)",
            "($n * $n)",
            "($i * $n)",
            "($i * 0.25)",
            "($n / $n)",
            "($i / $i)",
            "(-$n)",
            "abs($n)",
            "min($n, $n)",
            "max($n, $n)",
            "clamp($n, 0, $n)",
            "sqrt($n)",
            "lerp($n, $n, 0.5)",
            "ln($n)",
            "($n mod $n)",
            "random()",
            "(Pact($R, $R).tribute ?? 0.0)",
        ],
        Flag => &[
            "($i < $i)",
            "($i >= $i)",
            "($i == $i)",
            "($i != $i)",
            "($n < $n)",
            "($n > $n)",
            "($n <= $n)",
            "($n ~= $n)",
            "($d < $d)",
            "($k == $k)",
            "($t < $t)",
            "($t == $t)",
            "($f and $f)",
            "($f and $f)",
            "($f or $f)",
            "(not $f)",
            "($R == $R)",
            "exists($R)",
            "leaving($R)",
            "exists($P)",
            "chance($n)",
            "chance(2%)",
            "($n in 0..$n)",
        ],
        Date => &["($d + clamp($i, -400, 400) days)", "max($d, $d)", "($d - 1 month)"],
        Maybe(Realm) => &["($R ?? $R)", "Realm[$i]", "$R.liege", "$T.owner"],
        Maybe(_) => &["($_ ?? $_)"],
        One(Town) => &["Town[$i]", "$_"],
        _ => &["$_"],
    }
}
