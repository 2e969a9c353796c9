//! Reads, checks and compiles modules.

use std::sync::Arc;

use fief_lang::checksum::Checksum;
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::source::{Sources, Span};
use fief_stdlib::dice::{fold, of_name};
use wast::parser::{ParseBuffer, parse};

use super::{NO_MODULE, Wanted};
use crate::content::pack::add_source;
use crate::exec::wasm::{BUFFER, Failure, Formula, Formulas, MEMORY, Module, Outline, Refusal};
use crate::types::LoadLimits;

const BAD_MODULE: Code = Code("M002");
const BAD_EXPORT: Code = Code("M003");
const NO_START: Code = Code("M004");

pub struct Modules(Vec<(Wanted, Outline)>);

impl Wanted {
    fn error(&self, code: Code, fault: &str) -> Diagnostic {
        Diagnostic::error(code, format!("`{}` {fault}", self.file.path))
    }

    fn refused(&self, code: Code, fault: &str, help: &str) -> Diagnostic {
        self.error(code, fault).label(self.span, "this module").help(help)
    }

    fn binary(&self, limits: &LoadLimits, sources: &mut Sources) -> Result<Vec<u8>, Diagnostic> {
        let unreadable = |why| {
            self.refused(
                NO_MODULE,
                &format!("cannot be read: {why}"),
                "build it again, without debug information",
            )
        };
        let bytes = self.file.read(limits.script_bytes).map_err(unreadable)?;
        if !self.file.relative.to_ascii_lowercase().ends_with(".wat") {
            return match bytes.starts_with(b"\0asm") {
                true => Ok(Arc::unwrap_or_clone(bytes)),
                false => Err(self.refused(
                    BAD_MODULE,
                    "is not a WebAssembly binary",
                    "a module in the text format has the extension `.wat`",
                )),
            };
        }
        let file = add_source(&self.file.path, &bytes, sources)?;
        let text = &sources.file(file).text;
        ParseBuffer::new(text).and_then(|buffer| parse::<wast::Wat>(&buffer)?.encode()).map_err(|error| {
            let start = text.floor_char_boundary(error.span().offset());
            let word = text[start..].find([' ', '\r', '\n', ')']).unwrap_or(0);
            let span = Span { file, start: start as u32, end: (start + word) as u32 };
            self.error(BAD_MODULE, "has a mistake")
                .label(span, error.message())
                .label(self.span, "it is named here")
        })
    }

    fn outline(&self, limits: &LoadLimits, sources: &mut Sources) -> Result<Outline, Vec<Diagnostic>> {
        let binary = self.binary(limits, sources).map_err(|error| vec![error])?;
        let outline = Outline::read(binary, limits)
            .map_err(|Refusal(fault, help)| vec![self.refused(BAD_MODULE, &fault, help)])?;
        let check = |name: &str, span, wanted: String, meaning: &str| {
            let error = match outline.signature(name) {
                Some(signature) if signature == wanted => return None,
                Some(signature) => self.error(BAD_EXPORT, &format!("exports `{name}` as `{signature}`")),
                None => self
                    .error(BAD_EXPORT, &format!("exports no function `{name}`"))
                    .did_you_mean(name, outline.functions()),
            };
            Some(error.label(span, format!("this needs `{name}{wanted}`")).help(meaning))
        };
        let no_memory = || {
            self.refused(BAD_EXPORT, &format!("exports no `{MEMORY}`"), "export its memory under that name")
        };
        let mut errors = Vec::from_iter((!outline.exports_memory).then(no_memory));
        let meaning = "it takes a count of bytes, and gives the address of that much room, aligned to 16";
        errors.extend(check(BUFFER, self.span, Outline::plain_signature(1, 1), meaning));
        errors.extend(self.externs.iter().filter_map(|it| {
            let meaning =
                "it takes the count of rows, the address of the results, and an address for each argument";
            check(&it.name, it.span, Outline::plain_signature(2 + it.params, 0), meaning)
        }));
        if errors.is_empty() { Ok(outline) } else { Err(errors) }
    }
}

impl Modules {
    pub(super) fn read(
        wanted: Vec<Wanted>,
        limits: &LoadLimits,
        sources: &mut Sources,
        found: &mut Vec<Diagnostic>,
    ) -> Modules {
        let read = |wanted: Wanted| {
            let outline = wanted.outline(limits, sources).map_err(|errors| found.extend(errors)).ok()?;
            Some((wanted, outline))
        };
        Modules(wanted.into_iter().filter_map(read).collect())
    }

    /// Each module also goes into the checksum of its pack's scripts.
    pub fn compile(
        self,
        checksums: &mut [Checksum],
        limits: &LoadLimits,
        found: &mut Vec<Diagnostic>,
    ) -> Formulas {
        let mut formulas = Formulas::new();
        for (wanted, outline) in self.0 {
            let hash = &mut checksums[wanted.pack].hash;
            *hash = wanted
                .externs
                .iter()
                .fold(fold(*hash, outline.checksum), |hash, it| fold(hash, of_name(&it.name)));
            let functions = Vec::from_iter(wanted.externs.iter().map(|it| (it.name.as_str(), it.params)));
            match Module::new(&outline, &functions, limits.module_memory_bytes).map(Arc::new) {
                Ok(module) => formulas.extend(
                    (0..)
                        .zip(&wanted.externs)
                        .map(|(function, it)| (it.span, Formula { module: module.clone(), function })),
                ),
                Err(failure) => {
                    let help = match failure {
                        Failure::Address(..) => "give it a larger memory, or let that function grow it",
                        _ => "mend its start function or its `fief_buffer`",
                    };
                    found.push(wanted.refused(NO_START, &format!("cannot be set up: {failure}"), help));
                }
            }
        }
        formulas
    }
}
