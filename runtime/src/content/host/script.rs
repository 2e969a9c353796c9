//! Writes a host's routines out as a script, whose bodies call back into Rust.

use fief_lang::program::HostKind;
use indexmap::IndexMap;

use super::{Host, Registered, Uses};
use crate::exec::{HostRoutine, HostWork, RESULT};

impl Registered {
    pub(super) fn new(kind: HostKind, header: &str, uses: Uses, work: Box<HostWork>) -> Registered {
        // A header with a mistake gives wrong names here, and an error when the script is read.
        let params =
            header.split_once('(').and_then(|(_, rest)| rest.split_once(')')).map_or("", |parts| parts.0);
        let params = params.split(',').filter_map(|param| Some(param.split_once(':')?.0.trim().to_string()));
        let mut names: Vec<String> =
            (kind == HostKind::Function).then(|| RESULT.into()).into_iter().collect();
        names.extend(uses.writes.iter().chain(&uses.additions).cloned());
        let outputs = names.len();
        names.extend(params.chain(uses.reads.iter().cloned()));
        Registered { kind, uses, routine: HostRoutine { header: header.into(), names, outputs, work }.into() }
    }

    fn script(&self, number: usize) -> String {
        let (HostRoutine { header, names, outputs, .. }, uses) = (&*self.routine, &self.uses);
        let zero = match header.rsplit("->").next().map(str::trim) {
            Some("num") => "0.0",
            Some("flag") => "false",
            Some("text") => "\"\"",
            _ => "0",
        };
        let result = (self.kind == HostKind::Function).then(|| zero.to_string());
        let zeros = uses.additions.iter().map(|place| format!("host_zero({place})"));
        let args = result.into_iter().chain(uses.writes.iter().cloned()).chain(zeros);
        let args = args.chain(names[*outputs..].iter().cloned());
        let args = args.fold(number.to_string(), |args, arg| format!("{args}, {arg}"));
        let (opening, call) = match self.kind {
            HostKind::Function => return format!("fn {header} = host_function({args})\n"),
            HostKind::Effect => ("fn", "host_effect"),
            HostKind::System => ("rule", "host_system"),
        };
        let conditions = uses.conditions.iter().map(|condition| match self.kind {
            HostKind::System => format!("  when {condition}\n"),
            _ => format!("  if not ({condition}) {{ return }}\n"),
        });
        let places = uses
            .writes
            .iter()
            .map(|place| (place, "="))
            .chain(uses.additions.iter().map(|place| (place, "+=")));
        let stores = places
            .enumerate()
            .map(|(n, (place, how))| format!("  {place} {how} host_output(host_results + {n}, {place})\n"));
        let body: String =
            conditions.chain([format!("  let host_results = {call}({args})\n")]).chain(stores).collect();
        format!("{opening} {header} {{\n{body}}}\n")
    }

    /// What its kind cannot have.
    fn misuse(&self) -> Option<String> {
        let uses = &self.uses;
        let mistake = match self.kind {
            HostKind::Function if self.routine.outputs > 1 => {
                "writes, so register it as an effect or a system"
            }
            HostKind::Function if !uses.conditions.is_empty() => {
                "has a `when`, which a function cannot; use `??` in what it reads"
            }
            HostKind::Function | HostKind::Effect if uses.stage.is_some() => {
                "is in a stage, which only a system can be"
            }
            _ => return None,
        };
        Some(format!("the host's `{}` {mistake}", self.routine.header))
    }
}

impl Host {
    /// The script, or what is wrong with the routines.
    pub(crate) fn script(&self) -> Result<String, Vec<String>> {
        let mistakes: Vec<String> = self.registered.iter().filter_map(|routine| routine.misuse()).collect();
        // A stage stands where its first system does.
        let mut parts: IndexMap<Result<&str, usize>, String> = IndexMap::new();
        for (number, routine) in self.registered.iter().enumerate() {
            *parts.entry(routine.uses.stage.as_deref().ok_or(number)).or_default() += &routine.script(number);
        }
        let parts = parts.into_iter().map(|(stage, body)| match stage {
            Ok(header) => format!("stage {header} {{\n{body}}}\n"),
            Err(_) => body,
        });
        if mistakes.is_empty() { Ok(parts.collect()) } else { Err(mistakes) }
    }
}
