//! Validates a module, and finds what it exports and how large its parts are.

use std::collections::BTreeMap;
use std::hash::Hasher;

use twox_hash::XxHash3_64;
use wasmparser::{
    BinaryReaderError, ExternalKind, FuncType, FuncValidator, FunctionBody, Operator, OperatorsReader,
    Parser, Payload, ValType, ValidPayload, Validator, ValidatorResources, WasmFeatures,
};

use super::{MOST_CALLS, MOST_GLOBALS, MOST_TABLE_ENTRIES, VALUES_FOR_CALL};
use crate::types::LoadLimits;

pub const MEMORY: &str = "memory";
pub const BUFFER: &str = "fief_buffer";

/// Without threads and relaxed vectors, whose results vary, and without a heap of objects.
const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::TAIL_CALL)
    .difference(WasmFeatures::GC_TYPES);

/// What is wrong with a module, and the mend.
pub struct Refusal(pub String, pub &'static str);

impl From<BinaryReaderError> for Refusal {
    fn from(error: BinaryReaderError) -> Refusal {
        Refusal(
            format!("is not valid: {}, at byte {}", error.message(), error.offset()),
            "build it again, for WebAssembly 2.0, without threads or relaxed vector instructions",
        )
    }
}

#[derive(Default)]
pub struct Outline {
    pub(super) binary: Vec<u8>,
    /// Of all but its custom sections, which hold names and notes.
    pub checksum: u64,
    pub exports_memory: bool,
    functions: BTreeMap<String, FuncType>,
    pub(super) globals: u32,
    pub(super) mutable_globals: Vec<u32>,
    pub(super) frames: Vec<Frame>,
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// With the parameters.
    pub locals: u32,
    /// What it counts as against the depth.
    pub calls: u32,
}

fn frame(mut validator: FuncValidator<ValidatorResources>, body: &FunctionBody) -> Result<Frame, Refusal> {
    let (mut reader, mut operands) = (body.get_binary_reader(), 0);
    validator.read_locals(&mut reader)?;
    let mut operators = OperatorsReader::new(reader);
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        validator.op(offset, &operator)?;
        operands = operands.max(validator.operand_stack_height());
        use Operator::*;
        if let TableSet { .. }
        | TableGrow { .. }
        | TableFill { .. }
        | TableCopy { .. }
        | TableInit { .. }
        | ElemDrop { .. }
        | DataDrop { .. } = operator
        {
            let reason = format!("changes a table or drops a segment, at byte {offset}");
            return Err(Refusal(reason, "a formula may change only its memory and its globals"));
        }
    }
    operators.finish()?;
    let (locals, most) = (validator.len_locals(), MOST_CALLS * VALUES_FOR_CALL);
    if locals + operands >= most {
        let reason = format!("has a function that holds {most} values or more at once");
        return Err(Refusal(reason, "split it, or build it with optimisation"));
    }
    Ok(Frame { locals, calls: 1 + (locals + operands) / VALUES_FOR_CALL })
}

impl Outline {
    pub fn read(binary: Vec<u8>, limits: &LoadLimits) -> Result<Outline, Refusal> {
        let (mut outline, mut exported, mut hasher) = (Outline::default(), vec![], XxHash3_64::new());
        let (mut validator, mut parser) = (Validator::new_with_features(FEATURES), Parser::new(0));
        let too_large = |what: String| Err(Refusal(format!("has {what}"), "make it smaller"));
        parser.set_features(FEATURES);
        for payload in parser.parse_all(&binary) {
            let payload = payload?;
            let valid = validator.payload(&payload)?;
            if let Some((id @ 1.., range)) = payload.as_section() {
                hasher.write(&[id]);
                hasher.write(binary.get(range).unwrap_or_default());
            }
            match (payload, valid) {
                (Payload::ImportSection(imports), _) => {
                    if let Some(import) = imports.into_imports().next().transpose()? {
                        let reason = format!(
                            "imports `{}.{}`",
                            import.module.escape_debug(),
                            import.name.escape_debug()
                        );
                        return Err(Refusal(
                            reason,
                            "a module can have no imports; build what it needs into it",
                        ));
                    }
                }
                (Payload::MemorySection(memories), _) => {
                    for memory in memories {
                        let (bytes, most) = (memory?.initial << 16, limits.module_memory_bytes);
                        if bytes > most {
                            return too_large(format!("{bytes} bytes of memory, and the limit is {most}"));
                        }
                    }
                }
                (Payload::TableSection(tables), _) => {
                    let entries = tables.into_iter().map(|table| table.map(|table| table.ty.initial));
                    if entries.sum::<Result<u64, _>>()? > MOST_TABLE_ENTRIES as u64 {
                        return too_large(format!("more than {MOST_TABLE_ENTRIES} entries in its tables"));
                    }
                }
                (Payload::GlobalSection(globals), _) => {
                    for global in globals {
                        outline.mutable_globals.extend(global?.ty.mutable.then_some(outline.globals));
                        outline.globals += 1;
                    }
                    if outline.mutable_globals.len() > MOST_GLOBALS {
                        return too_large(format!("more than {MOST_GLOBALS} mutable globals"));
                    }
                }
                (Payload::ExportSection(exports), _) => {
                    exported = exports.into_iter().collect::<Result<_, _>>()?
                }
                (Payload::CodeSectionStart { size, .. }, _) if u64::from(size) > limits.module_code_bytes => {
                    return too_large(format!(
                        "{size} bytes of code, and the limit is {}",
                        limits.module_code_bytes
                    ));
                }
                (_, ValidPayload::Func(function, body)) => {
                    outline.frames.push(frame(function.into_validator(Default::default()), &body)?);
                }
                (_, ValidPayload::End(types)) => {
                    for export in &exported {
                        outline.exports_memory |=
                            export.kind == ExternalKind::Memory && export.name == MEMORY;
                        if export.kind == ExternalKind::Func {
                            let ty = types[types.as_ref().core_function_at(export.index)].unwrap_func();
                            outline.functions.insert(export.name.into(), ty.clone());
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(Outline { checksum: hasher.finish(), binary, ..outline })
    }

    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().map(String::as_str)
    }

    /// As messages write it.
    pub fn signature(&self, function: &str) -> Option<String> {
        self.functions.get(function).map(|ty| signature(ty.params(), ty.results()))
    }

    /// That of a function that takes and gives so many addresses or counts.
    pub fn plain_signature(params: usize, results: usize) -> String {
        signature(&vec![ValType::I32; params], &vec![ValType::I32; results])
    }
}

fn signature(params: &[ValType], results: &[ValType]) -> String {
    let list = |types: &[ValType]| Vec::from_iter(types.iter().map(ValType::to_string)).join(", ");
    let arrow = if results.is_empty() { "" } else { " -> " };
    format!("({}){arrow}{}", list(params), list(results))
}
