//! Compiles a batch of kernels into one set of pages.

use std::sync::{Arc, Mutex, OnceLock};

use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};
use fief_lang::bytecode::Kernel;
use fief_store::Store;

use super::executable::{Function, Pages};
use crate::exec::blocks::lock;
use crate::exec::codegen::layout::Plan;
use crate::exec::codegen::scalar;

/// The addresses that a batch sets aside, so that its functions can call each other. Only those used take memory.
const RESERVED_BYTES: usize = 16 << 20;

/// `None` on a processor that Cranelift does not serve well.
fn processor() -> Option<OwnedTargetIsa> {
    static PROCESSOR: OnceLock<Option<OwnedTargetIsa>> = OnceLock::new();
    let describe = || {
        // Without it, rounding would call the system's library.
        #[cfg(target_arch = "x86_64")]
        is_x86_feature_detected!("sse4.1").then_some(())?;
        let mut flags = settings::builder();
        let chosen = [
            ("opt_level", "speed"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("unwind_info", "false"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ];
        chosen
            .into_iter()
            .try_for_each(|(name, value)| flags.set(name, value))
            .expect("Cranelift has these settings");
        cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()
    };
    PROCESSOR.get_or_init(describe).clone()
}

pub struct Batch {
    pages: Arc<Pages>,
    context: cranelift_codegen::Context,
    frontend: FunctionBuilderContext,
    trampoline: Option<FuncId>,
}

impl Batch {
    pub fn new() -> Option<Batch> {
        let mut builder = JITBuilder::with_isa(processor()?, default_libcall_names());
        builder.memory_provider(Box::new(ArenaMemoryProvider::new_with_size(RESERVED_BYTES).ok()?));
        let pages = Arc::new(Pages(Mutex::new(Some(JITModule::new(builder)))));
        Some(Batch {
            pages,
            context: cranelift_codegen::Context::new(),
            frontend: FunctionBuilderContext::new(),
            trampoline: None,
        })
    }

    pub fn add_bytes(&mut self, code: &[u8]) -> Option<FuncId> {
        let mut module = lock(&self.pages.0);
        let module = module.as_mut()?;
        let id = module.declare_anonymous_function(&module.make_signature()).ok()?;
        module.define_function_bytes(id, 64, code, &[]).ok().map(|()| id)
    }

    /// `in_vectors` are the addresses of the reductions that have vector code.
    pub fn add_scalar(
        &mut self,
        kernel: &Kernel,
        store: &Store,
        in_vectors: &[usize],
    ) -> Option<(FuncId, Plan)> {
        let plan = self.build_scalar(kernel, store, in_vectors)?;
        Some((self.define_built()?, plan))
    }

    /// The slow half of that, which needs no world.
    pub fn define_built(&mut self) -> Option<FuncId> {
        define(lock(&self.pages.0).as_mut()?, &mut self.context)
    }

    /// The quick half.
    pub fn build_scalar(&mut self, kernel: &Kernel, store: &Store, in_vectors: &[usize]) -> Option<Plan> {
        let Batch { pages, context, frontend, trampoline } = self;
        let mut module = lock(&pages.0);
        let module = module.as_mut()?;
        let (convention, target) = (module.isa().default_call_conv(), module.target_config());
        if trampoline.is_none() {
            context.func.signature = scalar::helper_signature(CallConv::PreserveAll);
            let mut builder = FunctionBuilder::new(&mut context.func, frontend);
            scalar::build_trampoline(&mut builder, convention);
            builder.finalize(target);
            *trampoline = define(module, context);
        }
        context.func.signature = scalar::signature(convention);
        let trampoline = module.declare_func_in_func((*trampoline)?, &mut context.func);
        let (builder, plan) = scalar::build(
            FunctionBuilder::new(&mut context.func, frontend),
            trampoline,
            kernel,
            store,
            in_vectors,
        );
        builder.finalize(target);
        Some(plan)
    }

    /// Makes its pages executable, unless the system refuses, and gives the way to its functions.
    pub fn finish(self) -> Option<impl Fn(FuncId, &Plan) -> Function> {
        let pages = self.pages;
        lock(&pages.0).as_mut()?.finalize_definitions().ok()?;
        Some(move |id, plan: &Plan| {
            let address =
                lock(&pages.0).as_ref().expect("it is kept until it is dropped").get_finalized_function(id);
            Function {
                address: address.expose_provenance(),
                slot_count: plan.slot_count,
                _pages: Arc::clone(&pages),
            }
        })
    }
}

fn define(module: &mut JITModule, context: &mut cranelift_codegen::Context) -> Option<FuncId> {
    let id = module.declare_anonymous_function(&context.func.signature).ok()?;
    let defined = crate::exec::with_compilers_stack(|| module.define_function(id, context).map_err(Box::new));
    debug_assert!(
        !defined
            .as_ref()
            .is_err_and(|error| matches!(**error, cranelift_module::ModuleError::Compilation(_))),
        "{defined:?}\n{}",
        context.func
    );
    context.clear();
    defined.ok().map(|()| id)
}
