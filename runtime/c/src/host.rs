//! Routines in C, and the packs that call them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::sync::{Mutex, PoisonError};

use fief::{Call, Content, Entity, Error, Host, Pack, Uses};

use crate::owners::{Arena, handle, open};
use crate::status::*;
use crate::values::FiefEntity;

pub struct FiefHost(Mutex<Host>);

pub struct FiefContent(pub Content);

/// A batch of rows. It and all that it gives are borrowed until the routine returns, and only on its thread.
pub struct FiefCall {
    call: *mut Call<'static>,
    arena: Arena,
    /// Those that it has been shown, and so may link to.
    seen: HashMap<FiefEntity, Entity>,
}

#[repr(C)]
pub enum FiefRoutineKind {
    Function,
    Effect,
    System,
}

/// It gives false if it has failed, which drops its writes and is a fault. A function or system is called on many
/// threads at once. No exception or `longjmp` may leave it.
pub type FiefRoutine = Option<unsafe extern "C" fn(call: *mut FiefCall, user: *mut c_void) -> bool>;

/// What a routine reads and writes, each as a script would write it. Any part may be zero.
#[repr(C)]
pub struct FiefUses {
    pub reads: *const *const c_char,
    pub read_count: usize,
    pub writes: *const *const c_char,
    pub write_count: usize,
    pub adds_to: *const *const c_char,
    pub adds_to_count: usize,
    pub when: *const c_char,
    pub stage: *const c_char,
}

#[repr(C)]
pub struct FiefPack {
    /// Its folder or file; or with a script, its name.
    pub path: *const c_char,
    /// Null, or all that it holds.
    pub script: *const c_char,
}

thread_local! {
    static RUNNING: RefCell<Vec<*mut FiefCall>> = const { RefCell::new(vec![]) };
}

/// With `stand_ins`, packs load even if it lacks their `extern` routines.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_host_new(stand_ins: bool, out: *mut *mut FiefHost) -> FiefStatus {
    guard(|| {
        place(out)?(handle(FiefHost(Mutex::new(if stand_ins {
            Host::new().stand_ins()
        } else {
            Host::new()
        }))))
    })
}

/// `kind` is a `FiefRoutineKind`, and `header` is as a script would write it. `uses` may be null. `user` must last as
/// long as any content or world that is made with this host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_host_add(
    host: *mut FiefHost,
    kind: u32,
    header: *const c_char,
    uses: *const FiefUses,
    routine: FiefRoutine,
    user: *mut c_void,
) -> FiefStatus {
    guard(|| {
        let (host, header, mut declared) = (open(host, "host")?, text(header, "header")?, Uses::new());
        let (routine, user) = (routine.ok_or_else(|| bad("`routine` is null"))?, user.expose_provenance());
        if let Some(uses) = uses.as_ref() {
            declared = declared
                .reads(texts(uses.reads, uses.read_count, "reads")?)
                .writes(texts(uses.writes, uses.write_count, "writes")?)
                .adds_to(texts(uses.adds_to, uses.adds_to_count, "adds_to")?);
            declared = optional_text(uses.when, "when")?.into_iter().fold(declared, Uses::when);
            declared = optional_text(uses.stage, "stage")?.into_iter().fold(declared, Uses::in_stage);
        }
        let work = move |call: &mut Call| {
            let mut lent = FiefCall {
                call: std::ptr::from_mut(call).cast(),
                arena: Arena::default(),
                seen: HashMap::new(),
            };
            let lent = &raw mut lent;
            RUNNING.with_borrow_mut(|running| running.push(lent));
            MESSAGE.set(c_string("it has failed"));
            let has_succeeded = routine(lent, std::ptr::with_exposed_provenance_mut(user));
            RUNNING.with_borrow_mut(Vec::pop);
            if has_succeeded {
                Ok(())
            } else {
                Err(Error::refused(MESSAGE.with_borrow(|it| it.to_string_lossy().into_owned())))
            }
        };
        let add = match kind {
            _ if kind == FiefRoutineKind::Function as u32 => Host::function,
            _ if kind == FiefRoutineKind::Effect as u32 => Host::effect,
            _ if kind == FiefRoutineKind::System as u32 => Host::system,
            _ => return Err(bad(format!("{kind} is not the kind of a routine"))),
        };
        let host = &mut *host.0.lock().unwrap_or_else(PoisonError::into_inner);
        *host = add(std::mem::take(host), header, declared, work);
        Ok(())
    })
}

/// `host` may be null, and may be freed afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_content_load(
    host: *const FiefHost,
    packs: *const FiefPack,
    count: usize,
    out: *mut *mut FiefContent,
) -> FiefStatus {
    guard(|| {
        let (out, host) = (place(out)?, (!host.is_null()).then(|| open(host, "host")).transpose()?);
        let host = host
            .map(|host| host.0.lock().unwrap_or_else(PoisonError::into_inner).clone())
            .unwrap_or_default();
        let packs = items(packs, count, "packs")?.iter().map(|pack| {
            match (text(pack.path, "path")?, optional_text(pack.script, "script")?) {
                (name, Some(script)) => Ok(Pack::from_script(name, script)),
                (path, None) => {
                    Pack::open_with(path, &host).map_err(|error| Failure(FiefStatus::File, error.to_string()))
                }
            }
        });
        out(handle(FiefContent(Content::load_with(&packs.collect::<Outcome<Vec<_>>>()?, &host)?)))
    })
}

/// A hash of all that affects play, for a lobby to compare.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_content_checksum(content: *const FiefContent, out: *mut u64) -> FiefStatus {
    guard(|| place(out)?(open(content, "content")?.0.checksum()))
}

unsafe fn in_call(
    lent: *mut FiefCall,
    work: impl FnOnce(&mut Call<'static>, &mut FiefCall) -> Outcome,
) -> FiefStatus {
    guard(|| match RUNNING.with_borrow(|running| running.last() == Some(&lent)) {
        true => work(&mut *(*lent).call, &mut *lent),
        false => Err(bad("`call` is not that of the routine which this thread is in")),
    })
}

/// Each array of the call has so many items. In a preview, an effect must do nothing outside the world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_about(
    call: *mut FiefCall,
    rows: *mut usize,
    is_preview: *mut bool,
) -> FiefStatus {
    in_call(call, |call, _| {
        let (rows, is_preview) = (place(rows)?, place(is_preview)?);
        rows(call.rows()).and(is_preview(call.is_preview()))
    })
}

/// Says what the fault is to say, if the routine then gives false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_fail(call: *mut FiefCall, message: *const c_char) -> FiefStatus {
    in_call(call, |_, _| text(message, "message").map(|message| MESSAGE.set(c_string(message))))
}

/// A parameter, or one of its `reads`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_read_nums(
    call: *mut FiefCall,
    name: *const c_char,
    out: *mut *const f64,
) -> FiefStatus {
    in_call(call, |call, _| place(out)?(call.read::<f64>(text(name, "name")?)?.as_ptr()))
}

/// Also flags, and the positions of an enum's members.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_read_ints(
    call: *mut FiefCall,
    name: *const c_char,
    out: *mut *const i64,
) -> FiefStatus {
    in_call(call, |call, _| place(out)?(call.read::<i64>(text(name, "name")?)?.as_ptr()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_read_texts(
    call: *mut FiefCall,
    name: *const c_char,
    out: *mut *const *const c_char,
) -> FiefStatus {
    in_call(call, |call, lent| {
        place(out)?(lent.arena.each(&call.texts(text(name, "name")?)?, |text, arena| arena.text(text)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_read_entities(
    call: *mut FiefCall,
    name: *const c_char,
    out: *mut *const FiefEntity,
) -> FiefStatus {
    in_call(call, |call, lent| {
        let entities = call.entities(text(name, "name")?)?;
        lent.seen.extend(entities.iter().flatten().map(|&entity| (FiefEntity::of(Some(entity)), entity)));
        place(out)?(lent.arena.each(&entities, |&entity, _| FiefEntity::of(entity)))
    })
}

unsafe fn output<T: fief::Number>(call: *mut FiefCall, name: *const c_char, out: *mut *mut T) -> FiefStatus {
    in_call(call, |call, _| {
        let (out, name) = (place(out)?, optional_text(name, "name")?);
        out(if let Some(name) = name { call.write::<T>(name) } else { call.result::<T>() }?.as_mut_ptr())
    })
}

/// One of its `writes` or `adds_to`, or with a null name a function's result. Each is given once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_write_nums(
    call: *mut FiefCall,
    name: *const c_char,
    out: *mut *mut f64,
) -> FiefStatus {
    output(call, name, out)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_write_ints(
    call: *mut FiefCall,
    name: *const c_char,
    out: *mut *mut i64,
) -> FiefStatus {
    output(call, name, out)
}

/// One for each row: nobody, or an entity that this call has read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_write_entities(
    call: *mut FiefCall,
    name: *const c_char,
    links: *const FiefEntity,
) -> FiefStatus {
    in_call(call, |call, lent| {
        let known = |link: &FiefEntity| {
            lent.seen.get(link).copied().ok_or_else(|| bad("this call has not read that entity"))
        };
        let links = items(links, call.rows(), "links")?
            .iter()
            .map(|link| (link.id != 0).then(|| known(link)).transpose());
        Ok(call.write_entities(text(name, "name")?, &links.collect::<Outcome<Vec<_>>>()?)?)
    })
}

/// A function's result, one for each row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_call_result_texts(
    call: *mut FiefCall,
    results: *const *const c_char,
) -> FiefStatus {
    in_call(call, |call, _| {
        Ok(call
            .result_texts(texts(results, call.rows(), "results")?.into_iter().map(String::from).collect())?)
    })
}
