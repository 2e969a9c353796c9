//! Formulas in WebAssembly, which are not trusted.
//!
//! Every call finds its module just as it was once loaded. So it does not matter which thread's instance serves a
//! batch, or what was called before, and there is nothing to save.

mod instance;
mod instrument;
mod outline;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use fief_lang::program::Type;
use fief_lang::source::Span;
use fief_stdlib::tile::TILE;
use wasmtime::Trap;

use super::blocks::lock;
use instance::{Image, Instance, Template};
pub use outline::{BUFFER, MEMORY, Outline, Refusal};

/// Calls inside each other. A function counts as one for each `VALUES_FOR_CALL` values that it holds at once.
pub const MOST_CALLS: u32 = 256;
pub const VALUES_FOR_CALL: u32 = 32;
pub const MOST_GLOBALS: usize = 1000;
pub const MOST_TABLE_ENTRIES: usize = 100_000;
/// For the start function and `fief_buffer` together.
const SET_UP_FUEL: u64 = 100_000_000;
pub const FUEL_FOR_TURN: u64 = 16;

/// By the place of each `extern`'s name.
pub type Formulas = HashMap<Span, Formula>;

pub struct Formula {
    pub module: Arc<Module>,
    /// Its place among those that the module was compiled for.
    pub function: usize,
}

pub struct Module {
    template: Template,
    image: Image,
    /// Each with the thread that last used it, in whose cache it is.
    idle: Mutex<Vec<(ThreadId, Box<Instance>)>>,
}

#[derive(Debug)]
pub enum Failure {
    Fuel,
    Depth,
    Memory,
    Trap(Trap),
    /// What `fief_buffer` gave, and how many bytes it was asked for.
    Address(u32, usize),
    /// Of the machine, and not of the module.
    System(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Failure::Fuel => f.write_str("it ran out of fuel"),
            Failure::Depth => write!(f, "its calls went deeper than the limit of {MOST_CALLS}"),
            Failure::Memory => f.write_str("its memory would have grown past the limit"),
            Failure::Trap(trap) => write!(f, "{trap}"),
            Failure::Address(address, bytes) => write!(
                f,
                "`{BUFFER}` gave {address}, which is not the address of {bytes} bytes of its memory, aligned to 16"
            ),
            Failure::System(reason) => f.write_str(reason),
        }
    }
}

impl Module {
    /// Compiles it and sets it up, for these exports with so many arguments each.
    pub fn new(outline: &Outline, functions: &[(&str, usize)], most_memory: u64) -> Result<Module, Failure> {
        let columns = 1 + functions.iter().map(|&(_, args)| args).max().unwrap_or(0);
        let names = functions.iter().map(|&(name, _)| name.into()).collect();
        let template =
            Template::new(outline, names, columns * TILE * size_of::<u64>(), most_memory as usize)?;
        let mut instance = Instance::new(&template)?;
        let image = instance.image();
        Ok(Module { template, image, idle: Mutex::new(vec![(thread::current().id(), instance)]) })
    }
}

impl Formula {
    /// Runs one batch, and gives the fuel that it cost. The first of the `types` is the result's. `write` is given the
    /// cells of each other by its position, and `read` those of the result.
    pub fn call(
        &self,
        types: &[Type],
        rows: usize,
        fuel: u64,
        write: impl FnMut(usize, &mut [u8]),
        read: impl FnOnce(&[u8]),
    ) -> Result<u64, Failure> {
        thread_local!(static THREAD: ThreadId = thread::current().id());
        let (Module { template, image, idle }, thread) = (&*self.module, THREAD.with(|id| *id));
        if fuel == 0 {
            return Err(Failure::Fuel);
        }
        let found = {
            let mut idle = lock(idle);
            let own = idle.iter().position(|(user, _)| *user == thread).unwrap_or(0);
            (own < idle.len()).then(|| idle.swap_remove(own).1)
        };
        let mut instance = found.map_or_else(|| Instance::new(template), Ok)?;
        // A trap may leave a store half done, so the instance goes with it.
        let spent = instance.run(image, self.function, types, rows, fuel, write, read)?;
        let Some(restoring) = instance.restore(image) else { return Ok(spent.saturating_add(image.cost)) };
        lock(idle).push((thread, instance));
        Ok(spent.saturating_add(restoring))
    }
}
