//! Worlds: how they are made, played, copied and saved.

use std::ffi::c_char;
use std::sync::{RwLock, TryLockError};

use fief::{Save, Settings, Stopper, World};

use crate::host::FiefContent;
use crate::owners::{give_array, give_bytes, handle, open};
use crate::records::{FiefFault, FiefLine};
use crate::status::*;
use crate::values::FiefDate;

/// Any number of threads may use it through a const pointer, or else one through any.
pub struct FiefWorld {
    world: RwLock<World>,
    stopper: RwLock<Stopper>,
}

/// All zeros, like a null pointer to it, are the defaults.
#[repr(C)]
pub struct FiefSettings {
    pub seed: u64,
    /// Such as `de`, or null.
    pub language: *const c_char,
    pub has_seed: bool,
    /// Whether a save opens without what the packs no longer declare.
    pub drop_unknown: bool,
    /// Whether to generate no machine code.
    pub interpret: bool,
}

pub unsafe fn settings_of(given: *const FiefSettings) -> Outcome<Settings> {
    let mut settings = Settings::default();
    if let Some(given) = given.as_ref() {
        settings.language = optional_text(given.language, "language")?.map(String::from);
        settings.seed = given.has_seed.then_some(given.seed);
        (settings.drop_unknown, settings.interpret) = (given.drop_unknown, given.interpret);
    }
    Ok(settings)
}

pub fn given(world: World) -> *mut FiefWorld {
    handle(FiefWorld { stopper: world.stopper().into(), world: world.into() })
}

/// After a panic the world itself refuses what it must.
fn locked<G>(attempt: Result<G, TryLockError<G>>) -> Outcome<G> {
    match attempt {
        Ok(guard) => Ok(guard),
        Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => {
            Err(Failure(FiefStatus::Busy, "another call is using the world".into()))
        }
    }
}

pub fn reading(world: *const FiefWorld, work: impl FnOnce(&World) -> Outcome) -> FiefStatus {
    guard(|| work(&*locked(open(world, "world")?.world.try_read())?))
}

pub fn changing(world: *mut FiefWorld, work: impl FnOnce(&mut World) -> Outcome) -> FiefStatus {
    guard(|| work(&mut *locked(open(world, "world")?.world.try_write())?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_world_new(
    content: *const FiefContent,
    settings: *const FiefSettings,
    out: *mut *mut FiefWorld,
) -> FiefStatus {
    guard(|| place(out)?(given(World::new(&open(content, "content")?.0, &settings_of(settings)?)?)))
}

/// From a save's file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_world_open(
    content: *const FiefContent,
    path: *const c_char,
    settings: *const FiefSettings,
    out: *mut *mut FiefWorld,
) -> FiefStatus {
    guard(|| {
        place(out)?(given(World::load(
            &open(content, "content")?.0,
            &Save::open(text(path, "path")?)?,
            &settings_of(settings)?,
        )?))
    })
}

/// From a save's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_world_load(
    content: *const FiefContent,
    bytes: *const u8,
    length: usize,
    settings: *const FiefSettings,
    out: *mut *mut FiefWorld,
) -> FiefStatus {
    guard(|| {
        let save = Save::from_bytes(items(bytes, length, "bytes")?.into())?;
        place(out)?(given(World::load(&open(content, "content")?.0, &save, &settings_of(settings)?)?))
    })
}

/// In a copy for a preview, routines are told that nothing is real.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_world_clone(
    world: *const FiefWorld,
    is_preview: bool,
    out: *mut *mut FiefWorld,
) -> FiefStatus {
    reading(world, |world| {
        let (out, mut copy) = (place(out)?, world.clone());
        is_preview.then(|| copy.mark_as_preview());
        out(given(copy))
    })
}

/// Brings a clone up to date, at a cost that follows what has changed.
#[unsafe(no_mangle)]
pub extern "C" fn fief_world_refresh(
    copy: *mut FiefWorld,
    source: *const FiefWorld,
    is_preview: bool,
) -> FiefStatus {
    changing(copy, |world| {
        world.clone_from(&*locked(open(source, "source")?.world.try_read())?);
        is_preview.then(|| world.mark_as_preview());
        *open(copy, "copy")?.stopper.write().unwrap_or_else(|poisoned| poisoned.into_inner()) =
            world.stopper();
        Ok(())
    })
}

/// Plays the next day.
#[unsafe(no_mangle)]
pub extern "C" fn fief_step(world: *mut FiefWorld) -> FiefStatus {
    changing(world, |world| {
        world.step();
        let refusal = || {
            Failure(
                FiefStatus::Refused,
                "the world is half-played; load a save, or go on with a clone".into(),
            )
        };
        if world.is_half_played() { Err(refusal()) } else { Ok(()) }
    })
}

/// From any thread, ends the call that the world is in. It is then half-played, and refuses to step or be saved.
#[unsafe(no_mangle)]
pub extern "C" fn fief_stop(world: *const FiefWorld) -> FiefStatus {
    guard(|| {
        open(world, "world")
            .map(|it| it.stopper.read().unwrap_or_else(|poisoned| poisoned.into_inner()).stop())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_today(world: *const FiefWorld, out: *mut FiefDate) -> FiefStatus {
    reading(world, |world| place(out)?(FiefDate::of(Some(world.today()))))
}

/// A hash of all that the world holds, which is the same on any machine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_fingerprint(world: *mut FiefWorld, out: *mut u64) -> FiefStatus {
    changing(world, |world| place(out)?(world.fingerprint()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_bytes_in_use(world: *const FiefWorld, out: *mut usize) -> FiefStatus {
    reading(world, |world| place(out)?(world.bytes_in_use()))
}

/// That of all that players read from now on. Null is the scripts' own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_set_language(world: *mut FiefWorld, language: *const c_char) -> FiefStatus {
    changing(world, |world| Ok(world.set_language(optional_text(language, "language")?)?))
}

/// What scripts have logged since this was last called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_take_output(
    world: *mut FiefWorld,
    out: *mut *const FiefLine,
    count: *mut usize,
) -> FiefStatus {
    changing(world, |world| give_array(out, count, || Ok(world.take_output()), FiefLine::of))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_take_faults(
    world: *mut FiefWorld,
    out: *mut *const FiefFault,
    count: *mut usize,
) -> FiefStatus {
    changing(world, |world| give_array(out, count, || Ok(world.take_faults()), FiefFault::of))
}

/// It replaces only a save or an empty file, and leaves that whole if it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_save(world: *const FiefWorld, path: *const c_char) -> FiefStatus {
    reading(world, |world| {
        let path = text(path, "path")?;
        world.save(path).map_err(|error| Failure(FiefStatus::File, format!("cannot write `{path}`: {error}")))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_save_bytes(
    world: *const FiefWorld,
    out: *mut *const u8,
    length: *mut usize,
) -> FiefStatus {
    reading(world, |world| {
        give_bytes(out, length, || {
            let mut bytes = vec![];
            world.write_save(&mut bytes).map_err(|error| Failure(FiefStatus::Refused, error.to_string()))?;
            Ok(bytes)
        })
    })
}

/// Keeps the game's own data in the saves, outside the fingerprint. Null drops it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_set_blob(
    world: *mut FiefWorld,
    name: *const c_char,
    bytes: *const u8,
    length: usize,
) -> FiefStatus {
    changing(world, |world| {
        let given = Some(items(bytes, length, "bytes")?).filter(|_| !bytes.is_null());
        Ok(world.set_blob(text(name, "name")?, given)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_blob(
    world: *const FiefWorld,
    name: *const c_char,
    out: *mut *const u8,
    length: *mut usize,
) -> FiefStatus {
    reading(world, |world| {
        let name = text(name, "name")?;
        let unknown = || Failure(FiefStatus::UnknownName, format!("there is no blob `{name}`"));
        give_bytes(out, length, || world.blob(name).map(Vec::from).ok_or_else(unknown))
    })
}
