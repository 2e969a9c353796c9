//! Events, choices and decisions.

use std::ffi::c_char;

use fief::{Entity, Event, Value, World};

use crate::owners::{give_array, give_one};
use crate::records::{FiefCandidate, FiefChoice, FiefDecision, FiefExplanation, FiefPreview};
use crate::status::*;
use crate::values::{FiefEntity, FiefNamed};
use crate::worlds::{FiefWorld, changing};

/// An event, with who it is for and its arguments.
#[repr(C)]
pub struct FiefFiring {
    pub event: *const c_char,
    pub on: FiefEntity,
    pub args: *const FiefNamed,
    pub arg_count: usize,
}

type Firing<'a> = (Event, Option<Entity>, Vec<(&'a str, Value)>);

impl FiefFiring {
    pub unsafe fn read<'a>(&self, world: &World) -> Outcome<Firing<'a>> {
        Ok((
            world.event(text(self.event, "event")?)?,
            self.on.owner(world)?,
            FiefNamed::read(self.args, self.arg_count, world)?,
        ))
    }
}

/// The choices that a controlled entity is asked wait for an answer.
#[unsafe(no_mangle)]
pub extern "C" fn fief_control(world: *mut FiefWorld, entity: FiefEntity, is_controlled: bool) -> FiefStatus {
    changing(world, |world| Ok(world.control(entity.someone(world)?, is_controlled)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_fire(world: *mut FiefWorld, firing: FiefFiring) -> FiefStatus {
    changing(world, |world| {
        firing.read(world).and_then(|(event, on, args)| Ok(world.fire(event, on, &args)?))
    })
}

/// Those that wait, oldest first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_choices(
    world: *mut FiefWorld,
    out: *mut *const FiefChoice,
    count: *mut usize,
) -> FiefStatus {
    changing(world, |world| give_array(out, count, || Ok(world.choices()), FiefChoice::of))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_answer(
    world: *mut FiefWorld,
    choice: u64,
    option: *const c_char,
) -> FiefStatus {
    changing(world, |world| {
        let choice = world.choice_by_id(choice)?;
        Ok(world.answer(&choice, text(option, "option")?)?)
    })
}

/// What the event and each option would change. Nothing does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_preview(
    world: *mut FiefWorld,
    firing: FiefFiring,
    out: *mut *const FiefPreview,
) -> FiefStatus {
    changing(world, |world| {
        let (event, on, args) = firing.read(world)?;
        give_one(out, || Ok(world.preview_tree(event, on, &args)?), FiefPreview::of)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_preview_choice(
    world: *mut FiefWorld,
    choice: u64,
    out: *mut *const FiefPreview,
) -> FiefStatus {
    changing(world, |world| {
        let choice = world.choice_by_id(choice)?;
        give_one(out, || Ok(world.preview_choice_tree(&choice)?), FiefPreview::of)
    })
}

/// Each clause of the event's head, down to the values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_why(
    world: *mut FiefWorld,
    firing: FiefFiring,
    out: *mut *const FiefExplanation,
) -> FiefStatus {
    changing(world, |world| {
        let (event, on, args) = firing.read(world)?;
        give_one(out, || Ok(world.why(event, on, &args)?), FiefExplanation::of)
    })
}

/// An expression, with all that it is worked out from.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_why_value(
    world: *mut FiefWorld,
    code: *const c_char,
    out: *mut *const FiefExplanation,
) -> FiefStatus {
    changing(world, |world| give_one(out, || Ok(world.why_value(text(code, "code")?)?), FiefExplanation::of))
}

/// Those that are not hidden.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_decisions(
    world: *mut FiefWorld,
    of: FiefEntity,
    out: *mut *const FiefDecision,
    count: *mut usize,
) -> FiefStatus {
    changing(world, |world| {
        give_array(out, count, || Ok(world.decisions(of.owner(world)?)?), FiefDecision::of)
    })
}

/// One with its targets. There is none if it is hidden.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_decision(
    world: *mut FiefWorld,
    firing: FiefFiring,
    out: *mut *const FiefDecision,
    count: *mut usize,
) -> FiefStatus {
    changing(world, |world| {
        let (event, of, args) = firing.read(world)?;
        give_array(out, count, || Ok(Vec::from_iter(world.decision(event, of, &args)?)), FiefDecision::of)
    })
}

/// Each combination of a decision's targets that is not hidden.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fief_candidates(
    world: *mut FiefWorld,
    decision: *const c_char,
    of: FiefEntity,
    out: *mut *const FiefCandidate,
    count: *mut usize,
) -> FiefStatus {
    changing(world, |world| {
        let (event, of) = (world.event(text(decision, "decision")?)?, of.owner(world)?);
        give_array(out, count, || Ok(world.candidates(event, of)?), FiefCandidate::of)
    })
}
