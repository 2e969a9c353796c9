//! Executable memory, and the calls into it and back out. All `unsafe` code of generated code is here.
//!
//! # Why it is sound
//!
//! 1. Code comes only from `codegen`, for bytecode that was validated. No value of a script becomes an address.
//! 2. It touches its slots, and the memory whose addresses `bind` has written to them. It tests every index that
//!    comes from a value against the length bound with it. It trusts only the store's own indexes and maps.
//! 3. `bind` asserts the widths and sizes that the code takes for granted. What it binds stays borrowed during the
//!    call, and a helper that may move any of it binds that again before it returns.
//! 4. In a pass it writes only its block's rows of the claimed columns, which its lease reserves. A routine's caller
//!    holds the whole world.
//! 5. Pages are writable until they are finished, and then executable, and never both. A [`Function`] keeps its pages.
//! 6. No panic unwinds through generated code: the helper catches it, and it goes on once that has returned.
//!    The one other function that it calls, `work_out`, only does arithmetic.
//!
//! Points 2 to 4 rest on the modules beside this one, which alone can make a call.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use cranelift_jit::JITModule;
use fief_store::Word;

use crate::exec::codegen::layout::slot;

/// The functions that were compiled together.
pub struct Pages(pub Mutex<Option<JITModule>>);

impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            // SAFETY: point 5. No function of it is left, so none is running.
            unsafe { module.free_memory() }
        }
    }
}

pub struct Function {
    pub(super) address: usize,
    pub(super) slot_count: usize,
    pub(super) _pages: Arc<Pages>,
}

/// Takes the slots, and the position of a helper in the plan.
pub type Serve<'a> = &'a mut dyn FnMut(&mut [Word], usize);

struct Environment<'a> {
    serve: Serve<'a>,
    slot_count: usize,
    panic: Option<Box<dyn Any + Send>>,
}

extern "C" fn helper(slots: *mut Word, position: u32) {
    // SAFETY: both come from `call_scalar`, which has not returned, and the code that holds them waits for this.
    let (environment, slots) = unsafe {
        let environment = &mut *std::ptr::with_exposed_provenance_mut::<Environment>(
            *slots.add(slot::ENVIRONMENT) as usize,
        );
        let slots = std::slice::from_raw_parts_mut(slots, environment.slot_count);
        (environment, slots)
    };
    if environment.panic.is_none() {
        environment.panic =
            catch_unwind(AssertUnwindSafe(|| (environment.serve)(slots, position as usize))).err();
    }
    if environment.panic.is_some() {
        // Code that goes on regardless finds no members and no values.
        slots[slot::RESULTS..slot::ARGS].fill(0);
        slots[slot::STOP] = 1;
    }
}

impl Function {
    #[inline]
    pub(super) fn call_scalar(&self, slots: &mut [Word], serve: Serve) -> u64 {
        let slots = &mut slots[..self.slot_count];
        let mut environment = Environment { serve, slot_count: slots.len(), panic: None };
        slots[slot::ENVIRONMENT] = (&raw mut environment).expose_provenance() as Word;
        (slots[slot::HELPER], slots[slot::STOP]) = (helper as *const () as Word, 0);
        // SAFETY: the points above. Cranelift has compiled it for the system's own way of calling.
        let status = unsafe {
            std::mem::transmute::<usize, extern "C" fn(*mut Word) -> u64>(self.address)(slots.as_mut_ptr())
        };
        environment.panic.map_or(status, |panic| resume_unwind(panic))
    }

    #[inline]
    pub(super) fn call_vector(&self, slots: &mut [Word]) {
        let slots = slots[..self.slot_count].as_mut_ptr();
        // SAFETY: the points above. It was compiled only since this processor has its instructions.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::mem::transmute::<usize, extern "sysv64" fn(*mut Word)>(self.address)(slots)
        }
        #[cfg(not(target_arch = "x86_64"))]
        unreachable!("there is no vector code to call with {slots:?}")
    }
}
