//! The order of the day, and what each rule and event touches and is compiled to.

use std::collections::BTreeSet;
use std::fmt::Write;

use fief_lang::bytecode::{Kernel, Listing, RuleCode};
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::program::{Cadence, EventId, PackId, RuleId, Stage, State, Timing};
use fief_store::{Schema, Shape, TableId, ValueType};

use crate::content::{Content, Loaded};
use crate::types::Diagnostics;

const UNKNOWN_NAME: Code = Code("X100");

impl Content {
    /// For people to read: the order of the day, and each rule and event with its bytecode. With a name, only
    /// that rule, stage or event. The form of the text may change between releases.
    ///
    /// # Errors
    ///
    /// Nothing has that name.
    pub fn explain(&self, name: Option<&str>) -> Result<String, Diagnostics> {
        let (loaded, program) = (&*self.0, self.0.program());
        // A bare name shows every pack's.
        let is_meant = |candidate: &str, pack: PackId| {
            name.is_none_or(|name| {
                !program.outline.meant_by(PackId::ALL, name, [((), candidate, pack)]).is_empty()
            })
        };
        let mut parts: Vec<String> = name.is_none().then(|| loaded.order_of_day()).into_iter().collect();
        for stage in &program.stages {
            let rules = stage.rules.iter().filter(|&&rule| {
                let pack = program[rule].origin.pack;
                stage.name.as_deref().is_some_and(|stage| is_meant(stage, pack))
                    || is_meant(&program[rule].name, pack)
            });
            parts.extend(rules.map(|&rule| loaded.explain_rule(rule)));
        }
        let events = program
            .event_order
            .iter()
            .filter(|&&event| is_meant(&program[event].name, program[event].origin.pack));
        parts.extend(events.map(|&event| loaded.explain_event(event)));
        match name.filter(|_| parts.is_empty()) {
            None => Ok(parts.join("\n")),
            Some(name) => {
                let names = program
                    .rules
                    .iter()
                    .map(|rule| &*rule.name)
                    .chain(program.events.iter().map(|event| &*event.name));
                let names = names.chain(program.stages.iter().filter_map(|stage| stage.name.as_deref()));
                let error =
                    Diagnostic::error(UNKNOWN_NAME, format!("there is no rule, stage or event `{name}`"));
                let error = error.did_you_mean(name, names).help("leave the name out to see them all");
                Err(Diagnostics::new(vec![error], &loaded.sources))
            }
        }
    }
}

fn cadence(cadence: Cadence) -> String {
    match cadence {
        Cadence::OnStart => "on start".into(),
        Cadence::Days(1) => "every day".into(),
        Cadence::Days(days) => format!("every {days} days"),
        Cadence::Months(1) => "every month".into(),
        Cadence::Months(months) => format!("every {months} months"),
        Cadence::Years(1) => "every year".into(),
        Cadence::Years(years) => format!("every {years} years"),
    }
}

/// A line on why a kernel is never compiled to machine code, if that is so.
#[cfg(feature = "native")]
fn obstacle(kernel: &Kernel) -> String {
    crate::exec::codegen::obstacle(kernel)
        .map_or(String::new(), |why| format!("always interpreted, since {why}\n"))
}

#[cfg(not(feature = "native"))]
fn obstacle(_: &Kernel) -> String {
    String::new()
}

impl Loaded {
    fn order_of_day(&self) -> String {
        let program = self.program();
        let mut out = String::new();
        for (heading, at_start) in [("When the world is made:", true), ("Each day, when due:", false)] {
            let mut steps = vec![];
            for Stage { name, rules, .. } in &program.stages {
                let rules =
                    rules.iter().filter(|&&rule| (program[rule].cadence == Cadence::OnStart) == at_start);
                let headers: Vec<String> = rules.map(|&rule| self.rule_header(rule)).collect();
                match name.as_ref().filter(|_| !headers.is_empty()) {
                    Some(name) => {
                        steps.push(format!("stage {name}, together:\n       {}", headers.join("\n       ")))
                    }
                    None => steps.extend(headers),
                }
            }
            steps.push("the rules' requests, and the events that they fire".into());
            steps.extend((!at_start).then(|| "scheduled events, and choices that time out".into()));
            let events = if at_start { &self.event_index.on_start } else { &self.event_index.polled };
            steps.extend(events.iter().map(|&event| self.event_header(event)));
            steps.push("the world settles".into());
            let _ = writeln!(out, "{heading}");
            (1..).zip(steps).for_each(|(number, step)| _ = writeln!(out, "{number:3}. {step}"));
        }
        out
    }

    fn header(&self, what: String, table: Option<TableId>, timing: &str, disabled: bool) -> String {
        let table = table.map_or(String::new(), |table| format!(" for {}", self.compiled.schema[table].name));
        format!("{what}{table} {timing}{}", if disabled { " (disabled)" } else { "" })
    }

    fn rule_header(&self, rule: RuleId) -> String {
        let rule = &self.program()[rule];
        self.header(format!("rule {}", rule.name), rule.table, &cadence(rule.cadence), rule.disabled)
    }

    fn event_header(&self, event: EventId) -> String {
        let event = &self.program()[event];
        let timing = match event.timing {
            Timing::Fired => "when fired".into(),
            Timing::Every(every) if event.is_decision => format!("on demand {}", cadence(every)),
            Timing::Every(every) => cadence(every),
            Timing::OnSpawn => "on spawn".into(),
            Timing::OnRemove => "on remove".into(),
            Timing::OnDemand => "on demand".into(),
            Timing::Listener { to, option, .. } => {
                let heard = &self.program()[to];
                format!(
                    "on {}{}",
                    heard.name,
                    option.map_or(String::new(), |at| format!(".{}", heard.options[at].name))
                )
            }
        };
        let table = event.table.map(|table| &self.compiled.schema[table].name);
        if let Some((table, key)) = table.zip(event.row.as_ref()) {
            return self.header(
                format!("event {} for {table}.{key}", event.name),
                None,
                &timing,
                event.disabled,
            );
        }
        self.header(format!("event {}", event.name), event.table, &timing, event.disabled)
    }

    fn listing(&self) -> Listing<'_> {
        Listing { program: self.program(), compiled: &self.compiled }
    }

    fn routine(&self, kernel: &Kernel) -> String {
        self.listing().kernel(kernel) + &obstacle(kernel)
    }

    fn explain_rule(&self, id: RuleId) -> String {
        let rule = &self.program()[id];
        let mut out = format!("{}  ({})\n", self.rule_header(id), self.sources.place(rule.span));
        for (verb, states) in [
            ("reads", &rule.access.reads),
            ("writes", &rule.access.changes),
            ("sends to", &rule.access.sends),
        ] {
            if !states.is_empty() {
                let _ = writeln!(out, "{verb} {}", self.states(states));
            }
        }
        out + &match &self.compiled[id] {
            RuleCode::Rows(sweep) => self.listing().sweep(sweep) + &obstacle(&sweep.kernel),
            RuleCode::Once(kernel) => format!("once:\n{}", self.routine(kernel)),
        }
    }

    fn states(&self, states: &BTreeSet<State>) -> String {
        let schema = &self.compiled.schema;
        let names = states.iter().map(|&state| match state {
            State::Column(column) => schema.column_path(column),
            State::Variable(variable) => schema.variable_path(variable),
            State::Rows(table) => format!("the rows of {}", schema[table].name),
        });
        names.collect::<Vec<_>>().join(", ")
    }

    fn explain_event(&self, id: EventId) -> String {
        let (event, code) = (&self.program()[id], &self.compiled[id]);
        let mut out = format!("{}  ({})\n", self.event_header(id), self.sources.place(event.span));
        if let Some(poll) = &code.poll {
            poll.prefilter
                .iter()
                .for_each(|(_, chance)| _ = writeln!(out, "its chance of {chance} is rolled first"));
            out += &(self.listing().sweep(&poll.sweep) + &obstacle(&poll.sweep.kernel));
        }
        let _ = write!(out, "when it runs:\n{}", self.routine(&code.run));
        for (option, code) in event.options.iter().zip(&code.options) {
            let _ = write!(out, "option {}:\n{}", option.name, self.routine(&code.body));
        }
        out
    }
}

/// A variable's type, as a script writes it.
pub fn shape_name(schema: &Schema, shape: Shape) -> String {
    let (key, value) = (schema.type_name(shape.key()), schema.type_name(shape.value()));
    match shape {
        Shape::Single(ValueType::Entity(_)) => value + "?",
        Shape::Single(_) => value,
        Shape::List(_) => format!("list<{key}>"),
        Shape::Map { .. } => format!("map<{key}, {value}>"),
    }
}
