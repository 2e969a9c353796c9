//! The language that players read. It changes nothing else.

use fief_store::ValueType;

use super::World;
use crate::content::Content;
use crate::types::{Diagnostics, Entity};

impl Content {
    /// Those that some pack has a file for in `text/`, in order.
    pub fn languages(&self) -> Vec<String> {
        self.0.scripts().languages()
    }

    /// Reads the files of every language, and gives their errors and warnings. Loading reads none of them.
    pub fn check_languages(&self) -> Diagnostics {
        self.0.scripts().check_languages()
    }
}

impl World {
    /// Sets the language of choices, reasons, previews and later lines of the log. `None` is the scripts' own. A text
    /// that it lacks falls back from `pt-BR` to `pt` to the script's.
    ///
    /// # Errors
    ///
    /// It is no language's tag, or one of its files has a mistake.
    pub fn set_language<'a>(&mut self, language: impl Into<Option<&'a str>>) -> Result<(), Diagnostics> {
        self.game.state.context.languages.0[0] = self.content.language(language.into())?;
        Ok(())
    }

    /// Makes some calls in another language, as a server does for each of its players.
    ///
    /// # Errors
    ///
    /// As for [`World::set_language`].
    pub fn in_language<R>(
        &mut self,
        language: &str,
        calls: impl FnOnce(&mut World) -> R,
    ) -> Result<R, Diagnostics> {
        let asked = self.content.language(Some(language))?;
        let own = std::mem::replace(&mut self.game.state.context.languages.0[0], asked);
        let result = calls(self);
        self.game.state.context.languages.0[0] = own;
        Ok(result)
    }

    /// From now on each `log` is also put into these languages, for [`Line::in_language`](crate::Line::in_language).
    ///
    /// # Errors
    ///
    /// As for [`World::set_language`].
    pub fn log_in(&mut self, languages: &[&str]) -> Result<(), Diagnostics> {
        let others: Vec<_> =
            languages.iter().map(|&tag| self.content.language(Some(tag))).collect::<Result<_, _>>()?;
        self.game.state.context.languages.0.splice(1.., others);
        Ok(())
    }

    /// What a player calls an entity: its `name` column in the world's language, or else as [`World::name`] does.
    pub fn translated_name(&self, entity: Entity) -> String {
        self.game.state.read_value(self.alive(entity).unwrap_or_default().0, ValueType::Entity(entity.table))
    }
}
