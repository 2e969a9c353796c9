//! Commands and replays, as bytes.

use std::ffi::c_char;

use fief::{Command, Replay, World};

use crate::events::FiefFiring;
use crate::host::FiefContent;
use crate::owners::{give_bytes, open};
use crate::status::*;
use crate::values::{FiefEntity, FiefValue};
use crate::worlds::{FiefSettings, FiefWorld, changing, given, reading, settings_of};

unsafe fn command(
    world: *const FiefWorld,
    out: *mut *const u8,
    length: *mut usize,
    make: impl FnOnce(&World) -> Outcome<Command>,
) -> FiefStatus {
    reading(world, |world| give_bytes(out, length, || Ok(make(world)?.to_bytes())))
}

/// Each `fief_command_` gives bytes for `fief_apply`, and changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_command_fire(
    world: *const FiefWorld,
    firing: FiefFiring,
    out: *mut *const u8,
    length: *mut usize,
) -> FiefStatus {
    command(world, out, length, |world| {
        firing.read(world).and_then(|(event, on, args)| Ok(Command::fire(world, event, on, &args)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_command_answer(
    world: *mut FiefWorld,
    choice: u64,
    option: *const c_char,
    out: *mut *const u8,
    length: *mut usize,
) -> FiefStatus {
    changing(world, |world| {
        let choice = world.choice_by_id(choice)?;
        give_bytes(out, length, || Ok(Command::answer(world, &choice, text(option, "option")?)?.to_bytes()))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_command_control(
    world: *const FiefWorld,
    entity: FiefEntity,
    is_controlled: bool,
    out: *mut *const u8,
    length: *mut usize,
) -> FiefStatus {
    command(world, out, length, |world| Ok(Command::control(world, entity.someone(world)?, is_controlled)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_command_set(
    world: *const FiefWorld,
    field: *const c_char,
    owner: FiefEntity,
    value: FiefValue,
    out: *mut *const u8,
    length: *mut usize,
) -> FiefStatus {
    command(world, out, length, |world| {
        Ok(Command::set(world, world.field(text(field, "field")?)?, owner.owner(world)?, value.read(world)?)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_command_eval(
    world: *const FiefWorld,
    code: *const c_char,
    out: *mut *const u8,
    length: *mut usize,
) -> FiefStatus {
    command(world, out, length, |world| Ok(Command::eval(world, text(code, "code")?)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_apply(world: *mut FiefWorld, command: *const u8, length: usize) -> FiefStatus {
    changing(world, |world| Ok(world.apply(&Command::from_bytes(items(command, length, "command")?)?)?))
}

/// From now on, each day and each call that changes the world is kept for `fief_replay`.
#[unsafe(no_mangle)]
pub extern "C" fn fief_record(world: *mut FiefWorld) -> FiefStatus {
    changing(world, |world| Ok(world.record()?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_replay(
    world: *mut FiefWorld,
    out: *mut *const u8,
    length: *mut usize,
) -> FiefStatus {
    let refusal =
        || Failure(FiefStatus::Refused, "nothing is being recorded; call `fief_record` first".into());
    changing(world, |world| give_bytes(out, length, || Ok(world.replay().ok_or_else(refusal)?.to_bytes())))
}

/// Gives the world at a replay's end, or names the first day that differs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_replay_play(
    content: *const FiefContent,
    replay: *const u8,
    length: usize,
    settings: *const FiefSettings,
    out: *mut *mut FiefWorld,
) -> FiefStatus {
    guard(|| {
        let (out, replay) = (place(out)?, Replay::from_bytes(items(replay, length, "replay")?)?);
        out(given(replay.play(&open(content, "content")?.0, &settings_of(settings)?, |world| {
            drop(world.take_output())
        })?))
    })
}
