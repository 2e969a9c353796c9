//! Hashes of all in the packs that affects play. They never change for the same packs.

use fief_lang::program::PackId;
use fief_stdlib::dice::{fold, of_name};
use fief_store::{Calendar, ValueType};

use super::{Content, Loaded};

fn of_words(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, fold)
}

fn months(calendar: Calendar) -> impl Iterator<Item = u64> {
    calendar.months().into_iter().flat_map(|months| &months.lengths).map(|&days| days.into())
}

impl Content {
    /// A hash of all that affects play, for a lobby to compare: what the packs and the host declare, the order
    /// of the packs, their data and keys, the calendar, the start date and the seed. Comments, layout, paths, encodings and
    /// tests are left out. It is the same on every platform.
    ///
    /// It cannot see into a host's routines, and knows nothing of [`Settings`](crate::Settings).
    pub fn checksum(&self) -> u64 {
        *self.0.checksum.get_or_init(|| self.0.whole_checksum())
    }
}

impl Loaded {
    /// Of what one pack's own scripts, data and manifest say, whatever it is called and whatever else is loaded.
    pub fn pack_checksum(&self, id: PackId) -> u64 {
        let pack = &self.packs[id.index()];
        let settings = [pack.start.map(|start| start.word()), pack.seed];
        let settings = settings.into_iter().flat_map(|given| [given.is_some().into(), given.unwrap_or(0)]);
        of_words(
            self.scripts_and_data(id.index())
                .into_iter()
                .chain(settings)
                .chain(months(pack.calendar.unwrap_or_default())),
        )
    }

    fn whole_checksum(&self) -> u64 {
        let packs = of_words(self.playing_packs().flat_map(|at| self.scripts_and_data(at)));
        let words = [packs, self.naming_checksum(), self.data_checksum(), self.start.word(), self.seed];
        of_words(words.into_iter().chain(months(self.program().schema().calendar)))
    }

    /// Each is 0 where there is none. The host's script is the last pack.
    fn scripts_and_data(&self, pack: usize) -> [u64; 2] {
        [self.script_checksums[pack].hash, self.data.checksums.get(pack).copied().unwrap_or(0)]
    }

    /// The packs that bring anything, in order. So one that has only tests is left out.
    fn playing_packs(&self) -> impl Iterator<Item = usize> {
        (0..self.script_checksums.len()).filter(|&pack| self.scripts_and_data(pack) != [0, 0])
    }

    /// What the packs are called, and what they depend on, where that decides what a name means.
    fn naming_checksum(&self) -> u64 {
        let names_packs = self.script_checksums.iter().any(|scripts| scripts.names_packs);
        if !names_packs && !self.checked.declarations().has_namesakes() {
            return 0;
        }
        let (outline, playing) = (&self.program().outline, Vec::from_iter(self.playing_packs()));
        of_words(playing.iter().map(|&at| {
            let depends =
                playing.iter().map(|&other| outline.depends[at].contains(&PackId::new(other)).into());
            fold(of_name(&outline.qualifiers[at]), of_words(depends))
        }))
    }

    /// The starting rows as they are seated, once every pack has had its say.
    fn data_checksum(&self) -> u64 {
        let schema = self.program().schema();
        let texts: Vec<u64> = self.data.texts.iter().map(|text| of_name(text)).collect();
        of_words(self.data.tables.iter().map(|table| {
            let columns =
                table.columns.iter().filter(|data| data.given.iter().any(|&bits| bits != 0)).map(|data| {
                    let is_text = schema[data.column].ty == ValueType::Text;
                    let cells = (0..table.rows as usize).filter_map(|seat| {
                        let word = data.get(seat)?;
                        Some(fold(seat as u64, if is_text { texts[word as usize] } else { word }))
                    });
                    fold(of_name(&schema[data.column].name), of_words(cells))
                });
            of_words([
                table.rows.into(),
                of_words(table.keys.iter().map(|key| of_name(key))),
                of_words(columns),
            ])
        }))
    }
}
