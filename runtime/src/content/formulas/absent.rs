//! Refuses every module, in a build without the feature `wasm`.

use fief_lang::checksum::Checksum;
use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::source::Sources;

use super::Wanted;
use crate::exec::wasm::Formulas;
use crate::types::LoadLimits;

const NO_WEBASSEMBLY: Code = Code("M005");

pub struct Modules;

impl Modules {
    pub(super) fn read(
        wanted: Vec<Wanted>,
        _: &LoadLimits,
        _: &mut Sources,
        found: &mut Vec<Diagnostic>,
    ) -> Modules {
        found.extend(wanted.iter().map(|module| {
            Diagnostic::error(NO_WEBASSEMBLY, "this game cannot run formulas in WebAssembly")
                .label(module.span, "the pack needs this module")
                .help("leave the pack out, or build the game with the feature `wasm` of `fief`")
        }));
        Modules
    }

    pub fn compile(self, _: &mut [Checksum], _: &LoadLimits, _: &mut Vec<Diagnostic>) -> Formulas {
        Formulas
    }
}
