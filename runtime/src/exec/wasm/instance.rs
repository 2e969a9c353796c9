//! One thread's copy of a module.

use std::ops::Range;
use std::sync::LazyLock;

use fief_lang::program::Type;
use fief_store::ValueType;
use wasmtime::{Config, Engine, Func, Global, Memory, ResourceLimiter, Store, Trap, Val};

use super::instrument::{DEPTH, MARKS, PAGE_SHIFT, WIDEST_STORE, global_export, instrumented, own_export};
use super::{BUFFER, Failure, MEMORY, MOST_CALLS, MOST_TABLE_ENTRIES, Outline, SET_UP_FUEL};

const ALIGNMENT: usize = 16;
/// What putting a module back costs, in fuel.
const BYTES_FOR_FUEL: usize = 8;
const FUEL_FOR_GLOBAL: u64 = 64;
const FUEL_FOR_INSTANCE: u64 = 200_000;

/// It is made only when a pack has a module.
static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
    let mut config = Config::new();
    // The stack has room for all that `MOST_CALLS` allows, and is well within a thread of 1 MB.
    config.consume_fuel(true).max_wasm_stack(384 << 10).wasm_backtrace_max_frames(None);
    // A file for each module's memory would use up a game's descriptors.
    config.memory_init_cow(false);
    Engine::new(&config).map_err(|error| error.to_string())
});

fn system(error: impl std::fmt::Display) -> Failure {
    Failure::System(format!("{error:#}"))
}

/// What instances are made from.
pub struct Template {
    compiled: wasmtime::Module,
    functions: Vec<String>,
    globals: Vec<u32>,
    buffer_bytes: usize,
    most_memory: usize,
}

impl Template {
    pub fn new(
        outline: &Outline,
        functions: Vec<String>,
        buffer_bytes: usize,
        most_memory: usize,
    ) -> Result<Template, Failure> {
        let binary = instrumented(outline, most_memory).map_err(system)?;
        let engine = ENGINE.as_ref().map_err(system)?;
        let compiled =
            crate::exec::with_compilers_stack(|| wasmtime::Module::new(engine, binary)).map_err(system)?;
        Ok(Template {
            compiled,
            functions,
            globals: outline.mutable_globals.clone(),
            buffer_bytes,
            most_memory,
        })
    }
}

/// The memory of an instance that has just been set up.
pub struct Image {
    memory: Vec<u8>,
    /// Of making another instance, in fuel.
    pub cost: u64,
}

struct Cap {
    most_memory: usize,
    was_passed: bool,
}

impl ResourceLimiter for Cap {
    fn memory_growing(
        &mut self,
        _: usize,
        wanted: usize,
        own_limit: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if own_limit.is_some_and(|limit| wanted > limit) {
            return Ok(false);
        }
        self.was_passed = wanted > self.most_memory;
        if self.was_passed { Err(wasmtime::Error::msg("past the limit")) } else { Ok(true) }
    }

    fn table_growing(&mut self, _: usize, wanted: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(wanted <= MOST_TABLE_ENTRIES)
    }
}

fn failure(error: wasmtime::Error, store: &mut Store<Cap>, depth: Option<Global>) -> Failure {
    let is_deep = depth.is_some_and(|depth| depth.get(&mut *store).i32() > Some(MOST_CALLS as i32));
    match error.downcast_ref::<Trap>() {
        _ if store.data().was_passed => Failure::Memory,
        _ if is_deep => Failure::Depth,
        Some(Trap::OutOfFuel) => Failure::Fuel,
        Some(&trap) => Failure::Trap(trap),
        None => system(error),
    }
}

pub struct Instance {
    store: Store<Cap>,
    memory: Memory,
    marks: Memory,
    depth: Global,
    /// Each with its value once set up.
    globals: Vec<(Global, Val)>,
    functions: Vec<Func>,
    buffer: usize,
    set_up_fuel: u64,
    /// The last batch's function and rows, and the end of its cells. Its arguments are still there.
    last: (usize, usize, usize),
    args: Vec<Val>,
    marked: Vec<Range<usize>>,
}

impl Instance {
    pub fn new(template: &Template) -> Result<Box<Instance>, Failure> {
        let cap = Cap { most_memory: template.most_memory, was_passed: false };
        let mut store = Store::new(template.compiled.engine(), cap);
        store.limiter(|cap| cap);
        store.set_fuel(SET_UP_FUEL).map_err(system)?;
        let instance = wasmtime::Instance::new(&mut store, &template.compiled, &[])
            .map_err(|error| failure(error, &mut store, None))?;
        let mut export = |name: &str| instance.get_export(&mut store, name);
        let exports = (|| {
            let functions = template.functions.iter().map(|name| export(&own_export(name))?.into_func());
            let functions: Vec<_> = functions.collect::<Option<_>>()?;
            let globals = template.globals.iter().map(|&index| export(&global_export(index))?.into_global());
            let globals: Vec<_> = globals.collect::<Option<_>>()?;
            let (memory, marks) =
                (export(&own_export(MEMORY))?.into_memory()?, export(MARKS)?.into_memory()?);
            Some((
                functions,
                globals,
                memory,
                marks,
                export(DEPTH)?.into_global()?,
                export(&own_export(BUFFER))?.into_func()?,
            ))
        })();
        let (functions, globals, memory, marks, depth, allocate) =
            exports.expect("the exports have been checked");

        let bytes = template.buffer_bytes;
        let address =
            allocate.typed::<u32, u32>(&store).and_then(|allocate| allocate.call(&mut store, bytes as u32));
        let address = address.map_err(|error| failure(error, &mut store, Some(depth)))?;
        let (buffer, len) = (address as usize, memory.data_size(&store));
        if buffer % ALIGNMENT != 0 || len.saturating_sub(buffer) < bytes {
            return Err(Failure::Address(address, bytes));
        }
        marks.data_mut(&mut store)[..len >> PAGE_SHIFT].fill(0);
        let globals = globals.into_iter().map(|global| (global, global.get(&mut store))).collect();
        let set_up_fuel = SET_UP_FUEL - store.get_fuel().map_err(system)?;
        let (last, args, marked) = ((0, 0, buffer), vec![], vec![]);
        Ok(Box::new(Instance {
            store,
            memory,
            marks,
            depth,
            globals,
            functions,
            buffer,
            set_up_fuel,
            last,
            args,
            marked,
        }))
    }

    pub fn image(&mut self) -> Image {
        let memory = self.memory.data(&self.store).to_vec();
        Image { cost: FUEL_FOR_INSTANCE + self.set_up_fuel + (memory.len() / BYTES_FOR_FUEL) as u64, memory }
    }

    /// As for [`Formula::call`](super::Formula::call).
    #[expect(clippy::too_many_arguments)]
    pub fn run(
        &mut self,
        image: &Image,
        function: usize,
        types: &[Type],
        rows: usize,
        fuel: u64,
        mut write: impl FnMut(usize, &mut [u8]),
        read: impl FnOnce(&[u8]),
    ) -> Result<u64, Failure> {
        let (memory, mut start) = (self.memory.data_mut(&mut self.store), self.buffer);
        let bytes = |ty: &Type| if ty.value == ValueType::Flag { rows } else { rows * size_of::<u64>() };
        if let (old_function, old_rows, end) = self.last
            && (old_function, old_rows) != (function, rows)
        {
            memory[start..end].copy_from_slice(&image.memory[start..end]);
        }
        self.args.clear();
        self.args.push(Val::I32(rows as i32));
        for (position, ty) in types.iter().enumerate() {
            self.args.push(Val::I32(start as i32));
            if position > 0 {
                write(position, &mut memory[start..][..bytes(ty)]);
            }
            start += bytes(ty).next_multiple_of(ALIGNMENT);
        }
        self.last = (function, rows, start);
        self.store.set_fuel(fuel).map_err(system)?;
        self.functions[function]
            .call(&mut self.store, &self.args, &mut [])
            .map_err(|error| failure(error, &mut self.store, Some(self.depth)))?;
        read(&self.memory.data(&self.store)[self.buffer..][..bytes(&types[0])]);
        Ok(fuel - self.store.get_fuel().map_err(system)?)
    }

    /// Undoes what a call has written, and gives what that cost. `None` if the memory has grown, since it cannot shrink.
    pub fn restore(&mut self, image: &Image) -> Option<u64> {
        let len = image.memory.len();
        if self.memory.data_size(&self.store) != len {
            return None;
        }
        // A memory is of whole pages of 64 KiB, which have sixteen marks each.
        let marks = self.marks.data_mut(&mut self.store)[..len >> PAGE_SHIFT].as_chunks_mut::<16>().0;
        for (at, marks) in marks.iter_mut().enumerate().filter(|(_, marks)| **marks != [0; 16]) {
            for (page, _) in (16 * at..).zip(std::mem::take(marks)).filter(|&(_, mark)| mark != 0) {
                self.marked.push(page << PAGE_SHIFT..len.min(((page + 1) << PAGE_SHIFT) + WIDEST_STORE));
            }
        }
        let (memory, mut bytes) = (self.memory.data_mut(&mut self.store), len >> PAGE_SHIFT);
        for range in self.marked.drain(..) {
            bytes += range.len();
            memory[range.clone()].copy_from_slice(&image.memory[range]);
        }
        for &(global, value) in &self.globals {
            global.set(&mut self.store, value).ok()?;
        }
        Some((bytes / BYTES_FOR_FUEL) as u64 + FUEL_FOR_GLOBAL * self.globals.len() as u64)
    }
}
