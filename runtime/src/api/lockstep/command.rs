//! A call that can be sent to other players.

use serde::{Deserialize, Serialize};

use super::action::{Action, Wire};
use super::envelope::Envelope;
use crate::api::{Choice, Event, Field, World};
use crate::content::Content;
use crate::types::{Entity, Error, ErrorKind, FieldType, Value};

const ENVELOPE: Envelope = Envelope { mark: b"FIEFCMD", noun: "command" };

/// A call for [`World::apply`]. Making one changes nothing. Worlds that apply the same ones in the same order on the
/// same days stay equal, also where one is refused.
///
/// Each maker refuses a handle that is stale or of another world. All else is checked when it is applied.
#[derive(Clone, Debug, PartialEq)]
pub struct Command(Body);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Body {
    checksum: u64,
    action: Action,
}

impl Command {
    fn new<'a>(
        world: &World,
        values: impl IntoIterator<Item = &'a Value>,
        action: impl FnOnce(&dyn Fn(&Value) -> Wire) -> Action,
    ) -> Result<Command, Error> {
        for value in values {
            if let &Value::Entity(Some(entity)) = value {
                world.alive(entity)?;
            }
        }
        let action = action(&|value| Wire::of(value, world.game.state.store.schema()));
        Ok(Command(Body { checksum: world.checksum(), action }))
    }

    /// For [`World::fire`].
    pub fn fire(
        world: &World,
        event: Event,
        on: impl Into<Option<Entity>>,
        args: &[(&str, Value)],
    ) -> Result<Command, Error> {
        world.owns(event.world, "event")?;
        let (on, name) = (on.into(), &world.content.program()[event.id].name);
        Command::new(world, args.iter().map(|arg| &arg.1).chain([&on.into()]), |wire| {
            Action::fire(name, on, args, wire)
        })
    }

    /// For [`World::answer`].
    pub fn answer(world: &World, choice: &Choice, option: &str) -> Result<Command, Error> {
        world.waiting(choice)?;
        Command::new(world, [], |_| Action::Answer(choice.id, option.into()))
    }

    /// For [`World::control`].
    pub fn control(world: &World, entity: Entity, is_controlled: bool) -> Result<Command, Error> {
        Command::new(world, [&entity.into()], |wire| Action::Control(wire(&entity.into()), is_controlled))
    }

    /// For [`World::set`].
    pub fn set<T: FieldType>(
        world: &World,
        field: Field<T>,
        owner: impl Into<Option<Entity>>,
        value: T,
    ) -> Result<Command, Error> {
        let (owner, value) = (owner.into(), value.into());
        world.owner_of(field, owner)?;
        let path = field.target.path(world.game.state.store.schema());
        Command::new(world, [&value], |wire| Action::Set(path, [&owner.into(), &value].map(wire)))
    }

    /// For [`World::eval`]. It takes along the `let`s and declarations that this world has now, and leaves none behind.
    /// It can do all that a script can, so a server takes it only from those whom it trusts.
    pub fn eval(world: &World, code: &str) -> Command {
        Command(Body { checksum: world.checksum(), action: world.action_of_line(code) })
    }

    /// For [`Command::from_bytes`], on any platform.
    pub fn to_bytes(&self) -> Vec<u8> {
        ENVELOPE.seal(&self.0)
    }

    /// It refuses bytes that are cut short, damaged or of another kind.
    pub fn from_bytes(bytes: &[u8]) -> Result<Command, Error> {
        ENVELOPE.open(bytes).map(Command)
    }
}

impl World {
    pub(super) fn checksum(&self) -> u64 {
        Content(self.content.clone()).checksum()
    }

    /// Makes a command's call.
    ///
    /// # Errors
    ///
    /// Those of the call, or the command was made under other packs.
    pub fn apply(&mut self, command: &Command) -> Result<(), Error> {
        check_content("command", command.0.checksum, self.checksum())?;
        self.perform(&command.0.action, None)
    }
}

pub(super) fn check_content(noun: &str, made_under: u64, own: u64) -> Result<(), Error> {
    let message =
        || format!("the {noun} is for packs with the checksum {made_under:016x}, and these have {own:016x}");
    if made_under == own { Ok(()) } else { Err(Error::new(ErrorKind::OtherContent, message())) }
}
